"""A program that can be stopped and continued, and whose steps are counted."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

LLAMA_STEP = b"generation run"
NO_DAEMON = "/nonexistent/socket"


def use_two_cpus() -> None:
    if len(cpus := sorted(os.sched_getaffinity(0))) < 2:
        sys.exit("needs two CPUs")
    os.sched_setaffinity(0, cpus[:2])


@contextmanager
def busy_loop(*prefix: str) -> Iterator[None]:
    with subprocess.Popen([*prefix, "sh", "-c", "while :; do :; done"]) as loop:
        try:
            yield
        finally:
            loop.kill()


class Process:
    """It prints the time after each step, or, as llama-bench does, a line of progress."""

    def __init__(self, command: list[str], socket: str = NO_DAEMON) -> None:
        """The command does not begin before start(), so that its pid can be put in a cgroup."""
        self.command = command
        self.is_llama = any(word.endswith("/llama-bench") for word in command)
        self.output, writer = os.pipe()
        self.process = subprocess.Popen(
            ["sh", "-c", 'read go && exec "$@"', "sh", *command], stdin=subprocess.PIPE,
            stdout=writer, stderr=writer if self.is_llama else None,
            preexec_fn=os.setpgrp,  # or a stopped one gets SIGHUP when our own shell ends
            env={"PATH": os.environ["PATH"], "CACHEBUDGET_SOCKET": socket})
        self.pid = self.process.pid
        os.close(writer)

    def start(self) -> None:
        """Returns after the first step, with the program stopped."""
        assert self.process.stdin
        with self.process.stdin as go:
            go.write(b"\n")
        while select.select([self.output], [], []):
            if (LLAMA_STEP if self.is_llama else b"\n") in self.drain():
                break
        self.stop()

    def stop(self) -> None:
        self.process.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def drain(self) -> bytes:
        if not select.select([self.output], [], [], 0)[0]:
            return b""
        if not (text := os.read(self.output, 1 << 20)):
            sys.exit(f"ended with {self.process.wait()}: {self.command!r}")
        return text

    def rate(self, seconds: float) -> float:
        """Steps a second since the last drain(), which was that long ago."""
        text = self.drain()
        if self.is_llama:
            return text.count(LLAMA_STEP) / seconds
        times = list(map(float, text.split()))
        return (len(times) - 1) / (times[-1] - times[0]) if len(times) > 2 else len(times) / seconds

    def set_cpus(self, cpus: list[int]) -> None:
        for task in os.listdir(f"/proc/{self.pid}/task"):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(task), cpus)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.output)
