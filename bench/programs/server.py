"""An HTTP server of PyTorch or llama.cpp on a Unix socket, which can be stopped and continued."""

from __future__ import annotations

import asyncio
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from programs import HERE, make_model

START_SECONDS = 120
WARM_REQUESTS = 10


class Service(NamedTuple):
    title: str
    command: list[str]  # in which {} is the socket
    body: str = ""


def pytorch(conda: Path, workers: int = 1) -> Service:
    return Service("PyTorch", [str(conda / "bin/gunicorn"), "--pythonpath", str(HERE), "--bind",
                               "unix:{}", "--timeout", "0", "--workers", str(workers),
                               "encoder_app"])


def llama(conda: Path, scratch: Path) -> Service:
    """The grammar keeps out bytes that are no text, which the server would refuse to send."""
    return Service("llama.cpp",
                   [str(conda / "bin/llama-server"), "--model", make_model(conda, scratch),
                    "--host", "{}", "--parallel", "1", "--cache-ram", "0", "--log-disable"],
                   json.dumps({"prompt": "Hello", "n_predict": 4, "temperature": 0,
                               "cache_prompt": False, "grammar": "root ::= [a-z]{99}"}))


class Server:
    def __init__(self, service: Service, prefix: list[str], variables: dict[str, str]) -> None:
        self.service = service
        self.directory = tempfile.TemporaryDirectory(prefix="cachebudget-")
        self.socket = f"{self.directory.name}/http.sock"
        self.process = subprocess.Popen(
            [*prefix, *(word.replace("{}", self.socket) for word in service.command)],
            env={"PATH": os.environ["PATH"], "HOME": self.directory.name, **variables},
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, preexec_fn=os.setpgrp)

    async def request(self) -> None:
        reader, writer = await asyncio.open_unix_connection(self.socket)
        try:
            writer.write(f"POST /completion HTTP/1.1\r\nHost: bench\r\nConnection: close\r\n"
                         f"Content-Length: {len(self.service.body)}\r\n\r\n"
                         f"{self.service.body}".encode())
            reply = await reader.read()
        finally:
            writer.close()
        if not reply.startswith(b"HTTP/1.1 200"):
            raise ConnectionError(reply)

    def warm_up(self) -> None:
        """Returns once it has served some requests, with the server stopped."""
        deadline, served = time.monotonic() + START_SECONDS, 0
        while served < WARM_REQUESTS:
            try:
                asyncio.run(self.request())
                served += 1
            except OSError as error:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{self.service.command[0]} does not serve: {error}")
                time.sleep(0.1)
        self.stop()

    def stop(self) -> None:
        os.killpg(self.process.pid, signal.SIGSTOP)

    def resume(self) -> None:
        os.killpg(self.process.pid, signal.SIGCONT)

    def close(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.directory.cleanup()
