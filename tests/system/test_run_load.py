"""A pool under `cachebudget run`, beside real neighbours on two of this machine's CPUs.

These hold however busy the machine is. The guest's tests have those that need quiet CPUs.
"""

import json
from contextlib import closing
from pathlib import Path

import pytest

from harness import BUILD, Daemon, Lines, eventually
from run_harness import RUN, needs_two_cpus

pytestmark = [needs_two_cpus,
              pytest.mark.skipif(not Path("/proc/self/schedstat").exists(),
                                 reason="the kernel does not say how long threads wait")]

POOL = [*RUN, "--follow", "lockstep", "--", BUILD / "tests/vm/programs/lockstep"]
LOOP = ["sh", "-c", "while :; do :; done"]


@pytest.fixture(params=["daemon", "local"])
def start(request, scratch):
    def start(*command):
        programs.append(Lines(["taskset", "-c", "0,1", *command], env=daemon.env))
        return programs[-1]

    programs = []
    with closing(Daemon("/", scratch)) as daemon:
        if request.param == "daemon":
            daemon.start()
        yield start
        for program in programs:
            program.stop()


def holds(pool, team):
    """For two seconds on end, which is longer than a share takes to change."""
    return eventually(lambda: all(json.loads(pool.line())["team"] == team for _ in range(4)))


def test_a_pool_gives_way_to_a_busy_loop(start):
    start(*LOOP)
    holds(start(*POOL), 1)


def test_two_pools_divide_the_cpus(start):
    for pool in [start(*POOL), start(*POOL)]:
        holds(pool, 1)


def test_a_pool_that_ignores_the_load_keeps_its_threads(start):
    start(*LOOP)
    holds(start(*RUN, "--ignore-load", *POOL[len(RUN):]), 2)


def test_pinned_pools_keep_their_threads(start):
    for pool in [start("env", "OMP_PROC_BIND=true", *POOL) for _ in range(2)]:
        holds(pool, 2)
