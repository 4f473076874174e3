"""A cgroup on a made-up root whose quota a test changes, and the programs that run in it."""

import itertools
import json
import os
import re
import signal
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from harness import BUILD, CLI, PROJECT, Daemon, Lines, Root, cli_json, eventually

HERE = Path(__file__).resolve().parent
NATIVE = BUILD / "tests/programs"
RUN = [CLI, "run", "--"]
RUN_FIXED = [CLI, "run", "--fixed", "--"]

# Importing PyTorch on a busy machine is slow. This only bounds a failing test.
MAX_WAIT = 180

# So that a thread with no work uses no CPU time.
SLEEPING_POOLS = {"OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4"}

# Four threads, although programs run on two CPUs.
FOUR_THREADS = {"LD_PRELOAD": str(NATIVE / "libfour_cpus.so"), "OMP_NUM_THREADS": "4",
                "MKL_DYNAMIC": "false"}


class Program(Lines):
    def __init__(self, command, env, log_file):
        self.log_file = log_file
        with log_file.open("wb") as log:
            super().__init__(command, env=env, stderr=log, cwd=log_file.parent,
                             start_new_session=True)

    def log(self):
        return self.log_file.read_text(errors="replace")

    def counts(self, pool=r"\S+"):
        """Each count that the log says an adapter gave a pool."""
        line = rf" {pool}: \w+, threads (\d+), .*budget \d+: (?!counts once|tells scripts)"
        return list(map(int, re.findall(line, self.log())))

    def pools(self):
        """What `ps` says, as the names, states and threads."""
        [process] = cli_json("ps", "--pid", self.pid)["processes"]
        return {(pool["name"], pool["state"], pool["threads"]) for pool in process["pools"]}

    def send(self, line):
        self.process.stdin.write(f"{line}\n".encode())

    def ask(self, code):
        """Runs a line in worker.py."""
        self.send(code)
        answer = self.line(MAX_WAIT)
        assert answer, f"{code} hangs"
        return json.loads(answer)

    def stop(self):
        if self.process.poll() is None:
            os.killpg(self.pid, signal.SIGKILL)
        super().stop()


def answered_in_time(start):
    """For tests of a first count. `start` gives a program that has chosen one. It waits only
    100 ms for the daemon, so on a busy machine this tries again."""
    def attempt():
        program = start()
        eventually(program.counts, MAX_WAIT)
        if "has not answered" in program.log():
            program.stop()
            return None
        return program

    return eventually(attempt, MAX_WAIT)


class Job:
    def __init__(self, directory):
        self.directory = directory
        self.root = Root(directory / "root").machine(cores=4, threads=1).mount_cgroup2()
        self.root.cgroup("/job", quota=4)
        self.daemon = Daemon(self.root, directory).start()
        self.watcher = self.daemon.watch("/job")
        self.quota = self.watcher.until(source="daemon")["threads"]
        self.programs = []

    def set_quota(self, cpus):
        """Returns once the daemon has published it."""
        if cpus != self.quota:
            self.root.cgroup("/job", quota=cpus)
            self.quota = self.watcher.until(threads=cpus)["threads"]

    @contextmanager
    def flipping(self):
        """Changes the quota twenty times a second, through every change between 1 and 4."""
        def flip():
            for cpus in itertools.cycle([1, 2, 1, 3, 1, 4, 2, 3, 2, 4, 3, 4]):
                if done.wait(0.05):
                    return
                self.set_quota(cpus)

        done, flipper = threading.Event(), threading.Thread(target=flip)
        flipper.start()
        try:
            yield
        finally:
            done.set()
            flipper.join()

    def start(self, *command, cpus="0,1", **variables):
        path = [variables.pop("PYTHONPATH", HERE), PROJECT / "tests/system",
                PROJECT / "bindings/python"]
        env = {"PATH": os.environ["PATH"], "HOME": str(self.directory), **SLEEPING_POOLS,
               "PYTHONPATH": ":".join(map(str, path)), "TEST_ROOT": str(self.root),
               "CACHEBUDGET_LIBRARY": str(BUILD / "libcachebudget.so.0"),
               "CACHEBUDGET_SOCKET": str(self.daemon.socket), "CACHEBUDGET_LOG": "1", **variables}
        program = Program(["taskset", "-c", cpus, "sh", "-c", 'read go && exec "$@"', "sh",
                           *command], env, self.directory / f"program{len(self.programs)}.log")
        self.programs.append(program)
        self.root.place(program.pid, "/job")
        program.send("go")
        return program

    def worker(self, stack, prefix=RUN, **options):
        python, variables = stack
        return self.start(*prefix, python, HERE / "worker.py", **variables, **options)

    def expect(self, observe, threads):
        """For each quota in turn, waits until `observe` gives its count twice running."""
        for quota, expected in threads:
            self.set_quota(quota)
            seen, deadline = [], time.monotonic() + 10
            while seen[-2:] != [expected] * 2:
                assert len(seen) < 8 or time.monotonic() < deadline, f"quota {quota}: {seen[-8:]}"
                seen.append(observe())

    def close(self):
        for program in self.programs:
            program.stop()
        self.daemon.close()
