"""Saves what the built release sends and stores for a generated machine.

    PYTHONPATH=tests/system python3 tests/abi/record.py tests/abi/version-N

Record a format version once, when it is released: its files stand for that release.
"""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import CPU, Daemon, Root, cli

CONFIG = "[budget]\nfill = 60\n[cache]\nl4 = 96M\n[group a]\ncgroup = /job\nfill = 50\n"

# What each segment has beside the machine: its `max_threads`, and its isolated CPUs.
SEGMENTS = {"segment": (5, "7"), "segment-capped": (1, "7"), "segment-isolated": (5, "2-7")}


def make_root(path):
    """As few fields as possible are 0, or equal to their neighbours."""
    root = Root(path).machine(sizes=("48K", "1280K", "12288K")).mount_cgroup2()
    root.write("proc/cpuinfo", "cpu family : 6")
    root.write(f"{CPU}/online", "0-4,6-7")
    root.write(f"{CPU}/cpu6/cache/index0/size", "")
    root.write("sys/devices/cpu_core/cpus", "0-3")
    root.write("sys/devices/cpu_atom/cpus", "4-7")
    root.write("etc/cachebudget.conf", CONFIG)
    root.cgroup("/job", cpus="1-7", quota=2.5)
    root.place(os.getpid(), "/job")
    return root


def greeting_and_segment(name, directory):
    root, (max_threads, isolated) = make_root(directory / name), SEGMENTS[name]
    root.write("etc/cachebudget.conf", f"{CONFIG}max_threads = {max_threads}")
    root.write(f"{CPU}/isolated", isolated)
    root.cgroup("/job", quota=1)
    daemon = Daemon(root, directory).start()
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
            client.connect(str(daemon.socket))
            greeting, [segment], _, _ = socket.recv_fds(client, 4096, 1)
            root.cgroup("/job", quota=2.5)  # so that the two copies differ
            client.recv(1)
            with open(segment, "rb") as file:
                return greeting, file.read()
    finally:
        daemon.close()


def record_messages(output, scratch):
    for name in SEGMENTS:
        greeting, segment = greeting_and_segment(name, scratch)
        (output / name).write_bytes(segment)
    (output / "greeting").write_bytes(greeting)


def record_capture(output, scratch):
    """With its configuration, and with what the release says of it."""
    saved = scratch / "saved"
    saved.mkdir()
    cli("capture", saved / "root", "--root", make_root(scratch / "root"), "--cgroup=/job")
    for command in "explain", "topology":
        (saved / f"{command}.json").write_text(
            cli(command, "--json", "--root=root", cwd=saved).stdout)
    subprocess.run(["tar", "--owner=0", "--group=0", "-caf", output / "capture.tar.xz",
                    "-C", saved, "."], check=True)


if __name__ == "__main__":
    output = Path(sys.argv[1])
    output.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        record_messages(output, Path(scratch))
        record_capture(output, Path(scratch))
