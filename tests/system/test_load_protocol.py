"""What the daemon says to followers, and to the clients that do not follow, on a made-up root."""

import mmap
import os
import select
import socket
import struct
import threading
import time
from pathlib import Path

import pytest

from harness import eventually
from raw_client import RawClient, holdings

MAGIC = 0x4c464243
UNKNOWN, NONE, GROUP, QUOTA, NEIGHBOURS = range(5)


def request(client, threads=8, cpus=0xff):
    client.connection.send(struct.pack("IIQ", MAGIC, threads, cpus))


class RawFollower(RawClient):
    def __init__(self, daemon, cgroup, **fields):
        super().__init__(daemon, cgroup)
        request(self, **fields)
        reply, descriptors, _, _ = socket.recv_fds(self.connection, 64, 4)
        magic, self.offset = struct.unpack("II", reply)
        assert magic == MAGIC
        self.table = open(descriptors[0], "rb", buffering=0)

    def share(self):
        """threads, allowance, others, cause"""
        return struct.unpack("4I", os.pread(self.table.fileno(), 16, self.offset))

    def close(self):
        super().close()
        self.table.close()


@pytest.fixture
def busy_host(root):
    """All 8 CPUs are in use by the cgroup /other, as of whenever the daemon looks."""
    def advance():
        while not stop.wait(0.005):
            now = time.monotonic()
            root.write("proc/stat", "cpu  0\n" + "\n".join(
                f"cpu{cpu} {int(now * 100)} 0 0 7 0 0 0 0 0 0" for cpu in range(8)))
            root.write("sys/fs/cgroup/other/cpu.stat", f"usage_usec {int(now * 8e6)}")

    stop = threading.Event()
    root.cgroup("/other")
    thread = threading.Thread(target=advance)
    thread.start()
    yield
    stop.set()
    thread.join()


def wake_ups(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(status.split("\nvoluntary_ctxt_switches:")[1].split()[0])


def test_a_follower_gets_its_weights_share_and_nobody_else_is_woken(root, daemon, busy_host):
    root.cgroup("/job")
    root.write("sys/fs/cgroup/job/cpu.weight", 300)
    plain = RawClient(daemon.start(), "/job")
    sequence = plain.header().sequence
    follower = RawFollower(daemon, "/job")

    eventually(lambda: follower.share() == (6, 6, 0, NEIGHBOURS))
    assert len(follower.connection.recv(64)) == 1
    root.write("sys/fs/cgroup/other/cpu.weight", 900)
    eventually(lambda: follower.share() == (2, 2, 0, NEIGHBOURS))
    assert plain.header().sequence == sequence
    assert not select.select([plain.connection], [], [], 0)[0]


@pytest.mark.parametrize("counters",
                         [None, "cpu  0\ncpu0 0 0 0 0 0 0 0 0", "cpu\ncpu0\ncpu99999 1 x"],
                         ids=["missing", "standing still", "garbage"])
def test_without_counters_the_share_is_the_threads(root, daemon, counters):
    if counters:
        root.write("proc/stat", counters)
    follower = RawFollower(daemon.start(), "/", threads=5)
    follower.await_check()
    assert follower.share() == (5, 0, 0, UNKNOWN)


def test_a_request_is_kept_within_the_machine(daemon):
    follower = RawFollower(daemon.start(), "/", threads=0xffffffff, cpus=1 << 63)
    eventually(lambda: follower.share()[0] == 8)
    request(follower, threads=0, cpus=0)
    eventually(lambda: follower.share()[0] == 1)


def test_a_pid_that_is_by_now_in_another_group_is_refused(root, daemon):
    root.cgroup("/a")
    client = RawClient(daemon.start(), "/a")
    root.place(os.getpid(), "/b")
    request(client)
    assert socket.recv_fds(client.connection, 64, 4)[:2] == (struct.pack("II", MAGIC, 0), [])


def test_each_group_has_a_table_of_its_own_that_nobody_can_write(root, daemon):
    root.cgroup("/a")
    root.cgroup("/b")
    daemon.start()
    first, second, other = (RawFollower(daemon, name) for name in ("/a", "/a", "/b"))

    assert os.path.sameopenfile(first.table.fileno(), second.table.fileno())
    assert not os.path.sameopenfile(first.table.fileno(), other.table.fileno())
    assert first.offset != second.offset
    with pytest.raises(PermissionError):
        mmap.mmap(first.table.fileno(), 0, access=mmap.ACCESS_WRITE)


def test_the_reply_waits_until_the_greeting_is_taken(root, daemon):
    """Descriptors in a client's queue count against the daemon's limit."""
    observer = RawClient(daemon.start(), "/")
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.connect(str(daemon.socket))
        for threads in range(1, 5):
            connection.send(struct.pack("II", MAGIC, threads))
        observer.await_check()
        info = Path(f"/proc/self/fdinfo/{connection.fileno()}").read_text()
        assert "scm_fds: 1\n" in info
        assert [len(connection.recv(64)) for _ in range(2)] == [16, 8]


def test_sampling_and_its_memory_end_with_the_last_follower(daemon):
    plain = RawClient(daemon.start(), "/")
    before = holdings(daemon)
    followers = [RawFollower(daemon, "/") for _ in range(3)]
    assert holdings(daemon)["segments"] == before["segments"] + 1
    for follower in followers:
        follower.close()
    eventually(lambda: holdings(daemon)["descriptors"] == before["descriptors"])
    assert holdings(daemon)["segments"] == before["segments"]

    def wake_ups_in_two_checks():
        start = wake_ups(daemon)
        plain.await_check()
        return wake_ups(daemon) - start

    eventually(lambda: wake_ups_in_two_checks() <= 3)
