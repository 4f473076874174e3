"""Followers on LLVM's OpenMP shorten their workers' spinning while they share real CPUs."""

from contextlib import ExitStack, closing

import pytest

from harness import Daemon, Lines, eventually
from job import NATIVE, RUN
from run_harness import needs_two_cpus

pytestmark = needs_two_cpus

# On request, it starts teams for a second, and prints how long workers then spin.
SCRIPT = f"""
import ctypes, sys, time
teams = ctypes.CDLL("{NATIVE}/libteams-clang.so")
for line in sys.stdin:
    end = time.monotonic() + 1
    while time.monotonic() < end:
        teams.default_team()
    print(teams.kmp_get_blocktime(), flush=True)
"""


def spin_of(workers):
    for worker in workers:
        worker.process.stdin.write(b"\n")
    return [int(worker.line()) for worker in workers]


@pytest.mark.parametrize("variables, shared_ms", [({}, 4), ({"KMP_BLOCKTIME": "200"}, 200)])
def test_spinning_is_short_among_followers_unless_the_user_chose_it(tmp_path, variables, shared_ms):
    with ExitStack() as stack:
        daemon = stack.enter_context(closing(Daemon("/", tmp_path))).start()
        workers = [Lines(["taskset", "-c", "0,1", *RUN, "/usr/bin/python3", "-c", SCRIPT],
                         env={**daemon.env, "CACHEBUDGET_FOLLOW": "libteams*", **variables})
                   for _ in range(2)]
        for worker in workers:
            stack.callback(worker.stop)
        assert spin_of(workers[:1]) == [200]
        eventually(lambda: spin_of(workers) == spin_of(workers) == [shared_ms] * 2)
