"""Clients that send descriptors whose last close would block whoever does it."""

import contextlib
import os
import select
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from harness import MAX_WAIT, eventually
from raw_client import (GROUP_FULL, OK, UNKNOWN_PEER, RawClient, connect, holdings,
                        holdings_without_groups)

REQUEST = struct.pack("IIQ", 0x4c464243, 1, 1)
SO_PASSRIGHTS = 83
DESCRIPTOR_LIMIT = 300  # gives a group room for a little over 100 connections
BLOCK_SECONDS = 3 * MAX_WAIT  # longer than a test waits, yet a failed one leaves nothing stuck


@pytest.fixture
def listener(daemon):
    """Of a started daemon, taking descriptors as any does before Linux 6.16."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)  # as a unit's drop-in may
        listener.bind(str(daemon.socket))
        listener.listen()
        script = f'ulimit -n {DESCRIPTOR_LIMIT}; LISTEN_PID=$$ exec "$@" 3<&0'
        command = ["sh", "-c", script, "sh", *daemon.command()]
        daemon.command = lambda: command
        daemon.start(stdin=listener, env=dict(LISTEN_FDS="1"))
        with contextlib.suppress(OSError):
            listener.setsockopt(socket.SOL_SOCKET, SO_PASSRIGHTS, 1)
        yield listener


@pytest.fixture
def lingering():
    """Makes sockets with data that they can never send, so that their close blocks."""
    with socket.socket() as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        server.bind(("127.0.0.1", 0))
        server.listen(1000)

        def make():
            sender = socket.create_connection(server.getsockname())
            sender.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 8192)
            linger = struct.pack("ii", 1, BLOCK_SECONDS)
            sender.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
            sender.setblocking(False)
            sender.send(bytes(1 << 16))
            return sender
        yield make


@contextlib.contextmanager
def stopped(daemon):
    """So that the sender's own close is not the last."""
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, daemon.process.pid, os.WSTOPPED)
    yield
    daemon.process.send_signal(signal.SIGCONT)


def send(connection, message, file):
    with file:
        socket.send_fds(connection, [message], [file.fileno()])


def assert_nothing_is_left(daemon, before):
    assert RawClient(daemon, "/").status == OK
    eventually(lambda: holdings_without_groups(daemon)["descriptors"] == before["descriptors"])
    eventually(lambda: len(os.listdir(f"/proc/{daemon.process.pid}/task")) == 1)


@pytest.mark.parametrize("messages", [[REQUEST], [b""], [b"junk", REQUEST], [b"", b""]],
                         ids=["request", "empty", "after junk", "empty after empty"])
@pytest.mark.parametrize("then", ["stays", "leaves", "is refused", "never reads"])
def test_no_lingering_socket_makes_another_client_wait(daemon, listener, lingering, messages, then):
    before = holdings(daemon)
    daemon.root.place(os.getpid(), "/missing" if then == "is refused" else "/")
    is_greeted = then in ("stays", "leaves")
    connections = [RawClient(daemon).connection for _ in range(100 * is_greeted)]
    with stopped(daemon):
        connections = connections or [connect(daemon) for _ in range(100)]
        for connection in connections:
            for message in messages[:-1]:
                connection.send(message)
            send(connection, messages[-1], lingering())
            if then == "leaves":
                connection.close()

    assert RawClient(daemon).status == (UNKNOWN_PEER if then == "is refused" else OK)
    for connection in connections:
        if then == "stays":
            assert connection.recv(1) == b""
        connection.close()
    assert_nothing_is_left(daemon, before)
    assert ("carries descriptors" in daemon.log()) == (
        then in ("stays", "never reads") and len(messages) == 1)


@contextlib.contextmanager
def stuck_pipe(count):
    """Yields files of a pipe, which nobody can close while a splice from it waits for room."""
    (reader, writer), (full, peer) = os.pipe(), socket.socketpair()
    files = [open(f"/proc/self/fd/{writer}", "wb") for _ in range(count)]
    with contextlib.suppress(BlockingIOError):
        while full.send(bytes(4096), socket.MSG_DONTWAIT):
            continue
    os.write(writer, b"x")
    splice = f"import os, signal; signal.alarm({BLOCK_SECONDS}); os.splice(0, 1, 1)"
    splicer = subprocess.Popen([sys.executable, "-c", splice], stdin=reader, stdout=full)
    with full, peer, open(reader), open(writer, "wb"):
        try:
            eventually(lambda: "sock_alloc_send" in Path(f"/proc/{splicer.pid}/wchan").read_text())
            yield files
        finally:
            splicer.kill()
            splicer.wait()


def test_a_close_that_no_signal_ends_holds_up_no_other(daemon, listener, lingering):
    before = holdings(daemon)
    first, second = RawClient(daemon, "/"), RawClient(daemon)
    with stuck_pipe(1) as [file]:
        with stopped(daemon):
            send(first.connection, REQUEST, file)
            send(second.connection, REQUEST, lingering())
        assert RawClient(daemon).status == OK
        assert select.select([second.connection], [], [], MAX_WAIT)[0]
        tasks = Path(f"/proc/{daemon.process.pid}/task")
        eventually(lambda: len(os.listdir(tasks)) == 2 and "D" in (
            path.read_text().split()[2] for path in tasks.glob("*/stat")))
    assert_nothing_is_left(daemon, before)


def test_connections_that_cannot_be_emptied_fill_only_their_own_group(daemon, root, listener):
    before = holdings(daemon)
    root.cgroup("/tenant")
    clients = []
    while (client := RawClient(daemon, "/tenant", keep_segment=False)).status == OK:
        clients.append(client)
    with stuck_pipe(len(clients)) as files:
        with stopped(daemon):
            for client, file in zip(clients, files):
                send(client.connection, REQUEST, file)
                client.close()
        other = RawClient(daemon, "/")
        assert other.status == OK
        other.await_check()
        other.close()
        assert RawClient(daemon, "/tenant").status == GROUP_FULL
    assert_nothing_is_left(daemon, before)


def test_credentials_and_a_half_close_are_no_bad_request(daemon, listener):
    client = RawClient(daemon, "/")
    client.connection.send(REQUEST)
    assert client.connection.recv(64).startswith(REQUEST[:4])
    client.connection.shutdown(socket.SHUT_WR)
    eventually(lambda: client.connection.recv(64) == b"")
    assert "hung up" not in daemon.log()


def test_a_client_that_sends_its_own_end_does_not_stay_for_ever(daemon, listener):
    before = holdings(daemon)
    daemon.root.place(os.getpid(), "/")
    with stopped(daemon):
        connection = connect(daemon)
        connection.send(b"junk")
        send(connection, REQUEST, connection)
    assert_nothing_is_left(daemon, before)


def test_where_the_kernel_can_it_refuses_descriptors(daemon):
    client = RawClient(daemon.start(), "/")
    try:
        client.connection.getsockopt(socket.SOL_SOCKET, SO_PASSRIGHTS)
    except OSError:
        pytest.skip("SO_PASSRIGHTS needs Linux 6.16")
    with pytest.raises(PermissionError):
        socket.send_fds(client.connection, [REQUEST], [0])
