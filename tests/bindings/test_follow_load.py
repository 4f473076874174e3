"""`threads_now` in each binding, from a daemon that the test plays."""

import os
import socket
import struct
import sys

import pytest

from harness import BUILD, MAX_WAIT, PROJECT, Lines, eventually
from mock_daemon import SEALS, memfd

FOLLOW_MAGIC = 0x4c464243
RECORDING = PROJECT / "tests/abi/version-2"  # 2 threads on the CPUs 1 to 7
ONLINE = 0b11011111

PYTHON_FOLLOWER = """
import cachebudget, dataclasses, json, sys
for budget in cachebudget.watch(ignore_affinity=True, follow_load="follow-load" in sys.argv):
    print(json.dumps(dataclasses.asdict(budget)), flush=True)
"""


@pytest.fixture(params=["go", "rust", "python"])
def program(request, monkeypatch):
    if request.param != "python":
        return [request.getfixturevalue(f"{request.param}_programs") / "follow"]
    monkeypatch.setenv("PYTHONPATH", str(PROJECT / "bindings/python"))
    monkeypatch.setenv("CACHEBUDGET_LIBRARY", str(BUILD / "libcachebudget.so.0"))
    return [sys.executable, "-c", PYTHON_FOLLOWER]


@pytest.fixture
def connect(mock_daemon, program):
    """Gives a follower, and the daemon's end of its connection."""
    followers = []

    def connect(*options):
        mock_daemon.serve(*((RECORDING / name).read_bytes() for name in ("greeting", "segment")))
        followers.append(Lines([*program, "ignore-affinity", *options]))
        followers[-1].until(source="daemon", threads=2, threads_now=2)
        connection = eventually(lambda: mock_daemon.connections)[-1]
        connection.settimeout(MAX_WAIT)
        return followers[-1], connection

    yield connect
    for follower in followers:
        follower.stop()


def reply(connection, offset, *files):
    socket.send_fds(connection, [struct.pack("2I", FOLLOW_MAGIC, offset)],
                    [file.fileno() for file in files])


def test_follows_its_share_and_asks_again_after_a_hang_up(connect, mock_daemon):
    follower, connection = connect("follow-load")
    magic, threads, cpus = struct.unpack_from("2IQ", connection.recv(4096))
    assert (magic, threads, cpus & ONLINE) == (FOLLOW_MAGIC, 2, 0b11111110 & ONLINE)

    with memfd(bytes(32) + struct.pack("I", 1).ljust(4064, b"\0")) as shares:
        reply(connection, 32, shares)
        follower.until(threads=2, threads_now=1)
        for share, expected in (7, 2), (1, 1):
            os.pwrite(shares.fileno(), struct.pack("I", share), 32)
            connection.send(b"\0")
            follower.until(threads=2, threads_now=expected)

    mock_daemon.hang_up()
    again = eventually(lambda: mock_daemon.connections)[-1]
    again.settimeout(MAX_WAIT)
    assert struct.unpack_from("2I", again.recv(4096)) == (FOLLOW_MAGIC, 2)
    with memfd(struct.pack("I", 2).ljust(4096, b"\0")) as shares:
        reply(again, 0, shares)
    follower.until(threads=2, threads_now=2)


@pytest.mark.parametrize("program", ["go"], indirect=True)
@pytest.mark.parametrize("offset, seals", [(64, SEALS), (2 ** 32 - 16, SEALS), (2, SEALS), (0, 0)])
def test_a_damaged_reply_is_ignored(connect, mock_daemon, offset, seals):
    follower, connection = connect("follow-load")
    connection.recv(4096)
    with memfd(struct.pack("I", 1) * 16, seals) as shares:
        reply(connection, offset, shares)

    # The next change shows that it has read the reply, and has not taken the share.
    mock_daemon.serve(b"x", None)
    assert follower.until()["source"] == "stale"


@pytest.mark.parametrize("program", ["go"], indirect=True)
def test_asks_only_if_it_follows(connect):
    follower, connection = connect()
    follower.process.kill()
    assert connection.recv(4096) == b""
