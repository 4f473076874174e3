"""Pools under `cachebudget run`, beside neighbours that the guest's scheduler really weighs."""

import json

import pytest

from guest import MAX_WAIT, PROGRAMS, eventually

POOL = ["cachebudget", "run", "--follow", "lockstep", "--", PROGRAMS / "lockstep"]
LOOP = ["sh", "-c", "while :; do :; done"]
TWO = range(2)


@pytest.fixture
def start(cgroups):
    group = cgroups.make()
    return lambda *command: cgroups.start_command(group, command, TWO)


def holds(pool, **expected):
    """From now on for two seconds, which is longer than a share takes to change."""
    while pool.line(0.05):
        continue
    eventually(lambda: all(expected.items() <= json.loads(pool.line(MAX_WAIT)).items()
                           for _ in range(4)))


def test_pools_shrink_while_a_quota_makes_them_wait(cgroups):
    group = cgroups.make(quota=2)
    first, second = (cgroups.start_command(group, POOL) for _ in range(2))
    for pool in first, second:
        holds(pool, team=1)
    second.stop()
    holds(first, team=2)


@pytest.mark.parametrize("priority", [["nice", "-n", "19"], ["chrt", "--idle", "0"]],
                         ids=["nice", "idle"])
def test_only_a_loop_of_the_same_priority_takes_a_thread(start, priority):
    start(*priority, *LOOP)
    pool = start(*POOL)
    holds(pool, team=2)
    loop = start(*LOOP)
    holds(pool, team=1)
    loop.stop()
    holds(pool, team=2)


@pytest.mark.parametrize("setting, spin_ms", [([], 4), (["KMP_BLOCKTIME=200"], 200)],
                         ids=["default", "set"])
def test_llvms_workers_spin_briefly_among_followers_unless_told_otherwise(start, setting, spin_ms):
    command = "env", "LD_PRELOAD=libomp.so.5", *setting, *POOL
    first = start(*command)
    holds(first, team=2, spin_ms=200)
    start(*command)
    holds(first, team=1, spin_ms=spin_ms)
