"""The C and the Go reader on the same segments: recorded, from today's daemon, and damaged."""

import dataclasses
import importlib
import json
import os
import random
import socket
import struct

import pytest

from harness import BUILD, PROJECT, Lines, eventually
from raw_client import Header, connect

RECORDINGS = sorted(path.parent for path in PROJECT.glob("tests/abi/version-*/segment"))
BAD_SEGMENT = "the daemon's segment is not understood"
BAD_GREETING = "the daemon's greeting is not understood"
GUESSES = "sizes", "cpus", "limits", "shares"

# Offsets in a budget.
THREADS, CEIL, CPUS, CORES, FILL, PERIOD, LOCAL, LAST = 12, 16, 24, 28, 32, 48, 56, 64
L1D, L2 = 72, 136


def comparable(value):
    """Go's names and C's differ only in case and underscores."""
    if not isinstance(value, dict):
        return value
    return {key.replace("_", "").lower(): comparable(item) for key, item in value.items()}


@pytest.fixture
def read_in_c(mock_daemon, monkeypatch):
    monkeypatch.syspath_prepend(PROJECT / "bindings/python")
    monkeypatch.setenv("CACHEBUDGET_LIBRARY", str(BUILD / "libcachebudget.so.0"))
    binding = importlib.import_module("cachebudget._handle")

    def read():
        handle = binding.Handle(binding.IGNORE_AFFINITY)
        eventually(lambda: "not answered" not in (handle.fallback_reason() or ""))
        reason, budget = handle.fallback_reason(), dataclasses.asdict(handle.get())
        binding.library.cachebudget_close(handle.client)
        del budget["generation"], budget["source"], budget["cores"]
        quota = budget["quota"] and pytest.approx(budget["quota"], rel=1e-12)
        return reason or comparable({**budget, "cpus": len(budget["cpus"]), "quota": quota})
    return read


@pytest.fixture
def read_in_go(mock_daemon, go_programs):
    reader = Lines([go_programs / "read"])

    def read():
        reader.process.stdin.write(b"\n")
        budget = comparable(json.loads(reader.line()))
        if isinstance(budget, str):
            return budget
        del budget["generation"], budget["source"]
        absent = {level: None for level in ("l3", "l4") if not budget[level]["instances"]}
        guesses = tuple(name for bit, name in enumerate(GUESSES) if budget["guesses"] >> bit & 1)
        return {**budget, **absent, "guesses": guesses, "quota": budget["quota"] or None}
    yield read
    reader.stop()


@pytest.fixture
def read(mock_daemon, read_in_c, read_in_go):
    """Gives each reader's budget, or its reason to refuse."""
    def read(*offer):
        mock_daemon.serve(*offer)
        return read_in_c(), read_in_go()
    return read


class Recording:
    def __init__(self, greeting, segment):
        self.greeting, self.segment = greeting, segment
        self.header = header = Header(*struct.unpack_from("12I", segment))
        self.budget = header.header_size + header.sequence % 2 * header.copy_size
        self.limits = self.budget + header.budget_size

    def changed(self, offset, kind, *values):
        segment = bytearray(self.segment)
        struct.pack_into(kind, segment, offset, *values)
        return bytes(segment)

    def with_header(self, **fields):
        return self.changed(0, "12I", *self.header._replace(**fields))

    def grown(self, by):
        """As a later version would write it, with more bytes at the end of every struct."""
        old, filler = self.header, b"\xa5" * by
        sizes = [*old[4:8], *[old.cpu_size] * old.cpu_capacity]
        copy, at = b"", self.budget
        for size in sizes:
            copy, at = copy + self.segment[at:at + size] + filler, at + size
        header = old.magic, 99, 48 + by, len(copy), *(size + by for size in old[4:9]), *old[9:]
        return struct.pack("12I", *header) + filler + 2 * copy


@pytest.fixture
def today(daemon):
    daemon.root.place(os.getpid(), "/job")
    with connect(daemon.start()) as connection:
        greeting, [fd], _, _ = socket.recv_fds(connection, 4096, 1)
        with open(fd, "rb") as file:
            return Recording(greeting, file.read())


@pytest.fixture(params=[*RECORDINGS, None], ids=lambda path: path.name if path else "today")
def recording(request):
    if not request.param:
        return request.getfixturevalue("today")
    return Recording(*((request.param / name).read_bytes() for name in ("greeting", "segment")))


def test_a_whole_segment(read, recording):
    in_c, in_go = read(recording.greeting, recording.segment)
    assert in_c == in_go
    assert (in_go["threads"], in_go["threadsceil"], in_go["quota"]) == (2, 3, 2.5)


def test_the_sequence_picks_the_copy(read):
    first = Recording(*((RECORDINGS[0] / name).read_bytes() for name in ("greeting", "segment")))
    in_c, in_go = read(first.greeting, first.with_header(sequence=first.header.sequence + 1))
    assert in_c == in_go and in_go["quota"] == 1


@pytest.mark.parametrize("by", [1, 8, 200])
def test_a_later_version(read, today, by):
    greeting = today.greeting[:4] + struct.pack("I", 99) + today.greeting[8:] + b"\xa5" * by
    _, whole = read(today.greeting, today.segment)
    assert read(greeting, today.grown(by)) == (whole, whole)


@pytest.mark.parametrize("name", ["segment-capped", "segment-isolated"])
def test_the_caps_of_the_released_daemon_hold(read, name):
    in_c, in_go = read(*((RECORDINGS[0] / file).read_bytes() for file in ("greeting", name)))
    assert in_c == in_go and (in_go["threads"], in_go["threadsceil"]) == (1, 1)


def test_a_damaged_layout_is_refused(read, recording):
    header, segment = recording.header, recording.segment
    fields = [("magic", 0), ("version", 1), ("header_size", 44), ("budget_size", 0),
              ("copy_size", header.copy_size - 1), ("copy_size", header.copy_size + 1),
              ("copy_size", 1 << 31), ("cpu_capacity", 8193),
              *((name, 2 ** 32 - 1) for name in Header._fields[2:10])]
    damaged = {f"{name}={value}": recording.with_header(**{name: value}) for name, value in fields}
    damaged |= {f"{size} bytes": segment[:size] for size in (0, 47, 48, 1000, len(segment) - 1)}
    damaged |= {"too long": segment.ljust((2 << 20) + 1, b"\0"), "zeros": bytes(len(segment))}

    for name, segment in damaged.items():
        assert read(recording.greeting, segment) == (BAD_SEGMENT,) * 2, name
    assert read(recording.greeting, recording.segment, 0) == (BAD_SEGMENT,) * 2, "unsealed"


def test_a_budget_out_of_bounds_is_refused(read, recording):
    for offset, kind, value in [
            (THREADS, "I", 0), (CEIL, "I", 1), (CPUS, "I", 2), (CPUS, "I", 8193), (CORES, "I", 0),
            (CORES, "I", 99), (FILL, "I", 0), (FILL, "I", 101), (PERIOD, "Q", 0), (LOCAL, "Q", 0),
            (LAST, "Q", 1 << 41), (L1D, "64s", b""), (L2, "64s", b""), (L2 + 48, "I", 0),
            (L2 + 48, "I", 99), (L2 + 52, "I", 0), *((L2 + 8 * i, "Q", 1 << 62) for i in range(6))]:
        segment = recording.changed(recording.budget + offset, kind, value)
        assert read(recording.greeting, segment) == (BAD_SEGMENT,) * 2, (offset, value)


def test_a_damaged_greeting_is_refused(read, recording):
    magic, version, _ = struct.unpack_from("3I", recording.greeting)
    for greeting in (recording.greeting[:15], b"x", struct.pack("4I", 0, version, 0, 0),
                     struct.pack("4I", magic, 1, 0, 0)):
        assert read(greeting, recording.segment) == (BAD_GREETING,) * 2, greeting
    assert read(recording.greeting, None) == (BAD_GREETING,) * 2

    for status in *range(1, 10), 2 ** 32 - 1:
        in_c, in_go = read(struct.pack("4I", magic, version, status, 0), recording.segment)
        assert in_c == in_go and isinstance(in_go, str), status


def test_random_damage(read, recording):
    """C also checks the parts that Go leaves unread, so it may refuse more, but never less."""
    generator, outcomes = random.Random(13), set()
    _, whole = read(recording.greeting, recording.segment)
    end = recording.budget + recording.header.copy_size

    for _ in range(300):
        offset = generator.choice([generator.randrange(48),
                                   generator.randrange(recording.budget, recording.limits),
                                   generator.randrange(len(recording.segment))])
        value = recording.segment[offset] ^ 1 << generator.randrange(8)
        in_c, in_go = read(recording.greeting, recording.changed(offset, "B", value))
        outcomes.add((in_c == BAD_SEGMENT, in_go == BAD_SEGMENT, in_go == whole))

        if offset >= 48 and not recording.budget <= offset < end:
            assert in_go == whole, (offset, value)
        if in_c != BAD_SEGMENT:
            assert in_go == in_c, (offset, value)
        elif in_go != BAD_SEGMENT:
            assert 1 <= in_go["threads"] <= in_go["threadsceil"] <= in_go["cpus"] <= 8192
    assert len(outcomes) >= 4
