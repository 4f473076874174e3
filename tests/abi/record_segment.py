"""Saves the greeting and the segment that the built daemon sends for a generated machine.

    PYTHONPATH=tests/system python3 tests/abi/record_segment.py tests/abi/version-N

Record a format version once, when it is released: its files stand for the daemons of that release.
"""

import os
import socket
import sys
import tempfile
from pathlib import Path

from harness import CPU, Daemon, Root


def make_root(path):
    """As few fields as possible are 0, or equal to their neighbours."""
    root = Root(path).machine(sizes=("48K", "1280K", "12288K")).mount_cgroup2()
    root.write("proc/cpuinfo", "cpu family : 6")
    root.write(f"{CPU}/online", "0-4,6-7")
    root.write(f"{CPU}/cpu6/cache/index0/size", "")
    root.write("sys/devices/cpu_core/cpus", "0-3")
    root.write("sys/devices/cpu_atom/cpus", "4-7")
    root.write("etc/cachebudget.conf", "[budget]\nfill = 50\n[cache]\nl4 = 96M")
    root.cgroup("/job", cpus="1-7", quota=1)
    root.place(os.getpid(), "/job")
    return root


def record(daemon, output):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
        client.connect(str(daemon.socket))
        greeting, [segment], _, _ = socket.recv_fds(client, 4096, 1)
        daemon.root.cgroup("/job", quota=2.5)  # so that the two copies differ
        client.recv(1)
        output.mkdir()
        (output / "greeting").write_bytes(greeting)
        (output / "segment").write_bytes(os.pread(segment, os.fstat(segment).st_size, 0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        daemon = Daemon(make_root(Path(scratch) / "root"), scratch).start()
        try:
            record(daemon, Path(sys.argv[1]))
        finally:
            daemon.close()
