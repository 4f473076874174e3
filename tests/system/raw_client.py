"""A client that speaks to the daemon with no library, and so can misbehave."""

import mmap
import os
import resource
import socket
import struct
from collections import namedtuple

from harness import PATIENCE, eventually

OK, UNKNOWN_PEER, TOO_MANY_CONNECTIONS, GROUP_FULL, TOO_MANY_GROUPS, TOO_DEEP = range(6)

Header = namedtuple("Header", "magic version header_size copy_size budget_size limits_size "
                    "policy_size machine_size cpu_size cpu_capacity sequence heartbeat")
Budget = namedtuple("Budget", "generation source threads threads_ceil group_threads cpus cores "
                    "fill guesses quota_us period_us")


def connect(daemon):
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", PATIENCE, 0))
    connection.connect(str(daemon.socket))
    connection.settimeout(PATIENCE)
    return connection


def allow_descriptors(count):
    """Returns whether this process, and so the daemon, may hold that many."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    return hard >= count


class RawClient:
    """Connects as a member of `cgroup`, or with None of the cgroup that it was last in."""

    def __init__(self, daemon, cgroup=None, keep_segment=True):
        if cgroup:
            daemon.root.place(os.getpid(), cgroup)
        self.connection = connect(daemon)
        greeting, descriptors, _, _ = socket.recv_fds(self.connection, 64, 4)
        self.status = struct.unpack("3I", greeting)[2]
        self.segment = None
        if descriptors:
            self.segment = open(descriptors[0], "rb", buffering=0)
        if descriptors and not keep_segment:
            self.segment.close()

    def header(self):
        return Header(*struct.unpack("12I", os.pread(self.segment.fileno(), 48, 0)))

    def budget(self):
        while True:
            header = self.header()
            offset = header.header_size + header.sequence % 2 * header.copy_size
            fields = struct.unpack("Q8I2Q", os.pread(self.segment.fileno(), 56, offset))
            if self.header().sequence == header.sequence:
                return Budget(*fields)

    def map(self, access):
        return mmap.mmap(self.segment.fileno(), 0, access=access)

    def await_check(self):
        """Returns once a whole once-a-second check has run, however slow the machine is."""
        for _ in range(2):
            beat = self.header().heartbeat
            eventually(lambda: self.header().heartbeat != beat)

    def close(self):
        self.connection.close()
        if self.segment:
            self.segment.close()


def holdings(daemon):
    """The daemon's descriptors, inotify watches, mappings and heap in KiB."""
    proc = f"/proc/{daemon.process.pid}"
    descriptors, watches = os.listdir(f"{proc}/fd"), 0
    for descriptor in descriptors:
        try:
            with open(f"{proc}/fdinfo/{descriptor}") as info:
                watches += info.read().count("inotify wd:")
        except FileNotFoundError:
            continue
    with open(f"{proc}/maps") as maps, open(f"{proc}/status") as status:
        heap = next(int(line.split()[1]) for line in status if line.startswith("RssAnon"))
        return dict(descriptors=len(descriptors), watches=watches,
                    segments=maps.read().count("memfd:"), heap=heap)
