"""Processes on a made-up root, with the record of core/pools/record.h in their memory."""

import re
import struct

from harness import PROJECT

HEADER = (PROJECT / "core/pools/record.h").read_text()
REASONS = [name.lower() for name in re.findall(r"^    REASON_(\w+),", HEADER, re.M)]
STATES = ["live", "start", "alone"]
PRELOAD_MAP = "1000-2000 rw-p 00000000 00:01 5 /lib/libcachebudget-preload.so"


def entry(name, state, reason, own=0, threads=0, budget=0, detail=b"", dry_run=False):
    """`state` and `reason` are names, or else any numbers."""
    state = STATES.index(state) if state in STATES else state
    reason = REASONS.index(reason) if reason in REASONS else reason
    return struct.pack("3H2BI?3x16s64s", own, threads, budget, state, reason, 0, dry_run,
                       name if isinstance(name, bytes) else name.encode(), detail)


def add_process(root, pid, cgroup, *entries, maps=PRELOAD_MAP, runnable=0, address=0x2000):
    root.place(pid, cgroup)
    procs = root.path / f"sys/fs/cgroup{cgroup}/cgroup.procs"
    procs.parent.mkdir(parents=True, exist_ok=True)
    with procs.open("a") as file:
        print(pid, file=file)
    root.write(f"proc/{pid}/comm", f"program{pid}")
    root.write(f"proc/{pid}/maps", maps)
    record = (bytes(0x1100) + b"cachebudget rec1" + struct.pack("Q", address)).ljust(0x2000, b"\0")
    (root.path / f"proc/{pid}/mem").write_bytes(record + b"".join(entries).ljust(32 * 96, b"\0"))
    for thread in range(pid, pid + runnable):
        root.write(f"proc/{pid}/task/{thread}/stat", "")
        root.write(f"proc/{thread}/task/{thread}/stat", f"{thread} (a) R 1")
