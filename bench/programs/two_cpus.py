"""The table for a machine of two CPUs, whose situation changes. There is no daemon.

Bare and `exec` run the same count here, so their ratio shows the noise.
"""

from __future__ import annotations

import os
from contextlib import ExitStack, nullcontext
from pathlib import Path

import table
import turns
from process import Process, busy_loop
from programs import PROGRAMS

NAMES = ["llama", "torch-inference", "torch-training", "xgboost", "sklearn", "numpy-openblas",
         "numpy-mkl", "lightgbm", "faiss"]
SECONDS, ROUNDS = 0.45, 4

SITUATIONS = ALONE, TAKEN, GIVEN, LOOP, WORKERS = (
    "alone", "a CPU taken away", "given back", "beside a busy loop", "two workers")
WAYS = BARE, EXEC, PASSIVE, ONE, RUN = "bare", "`exec`", "passive", "one thread", "`run`"
# A shared host's speed drifts within seconds, so ways that are compared are neighbours.
ORDER = [ONE, RUN, BARE, EXEC, PASSIVE]

# Without the daemon, `run` needs over a second to see a change. The others have nothing to see.
RUN_SETTLE_SECONDS = 1.6
# Alone, a difference of 2% matters. It shows only in turns much shorter than the host's drift.
ALONE_TURNS, ALONE_SETTLE_SECONDS = 8, 0.03
LEAST_OF_BARE_ALONE = 0.98


def create(way: str, name: str, command: list[str], build: Path) -> Process:
    prefixes: dict[str, list[str]] = {
        BARE: [],
        EXEC: [str(build / "cachebudget"), "exec", "--"],
        PASSIVE: ["env", "OMP_WAIT_POLICY=passive", "OPENBLAS_THREAD_TIMEOUT=4"],
        ONE: ["env", "OMP_NUM_THREADS=1"],
        RUN: [str(build / "cachebudget"), "run", "--"],
    }
    return Process(prefixes[way] + command + (["-t", "1"] if (name, way) == ("llama", ONE) else []))


def take_turn(way: str, pair: list[Process], situation: str, seconds: float) -> float:
    cpus = sorted(os.sched_getaffinity(0))
    running = pair if situation == WORKERS else pair[:1]
    for each in running:
        each.set_cpus(cpus[:1] if situation == TAKEN else cpus)
    with busy_loop() if situation == LOOP else nullcontext():
        return turns.take_turn(running, seconds,
                               RUN_SETTLE_SECONDS if way == RUN else turns.WARM_SECONDS)


def print_header() -> None:
    table.print_header(["program", "situation"],
                       [*WAYS, "`run` / bare", "`run` / best fixed", "check: `exec` / bare"])


def print_row(title: str, situation: str, rounds: list[turns.Round]) -> None:
    to_bare = turns.median_ratio(rounds, RUN, BARE)  # which is the fixed count of two
    to_best = min(to_bare, turns.median_ratio(rounds, RUN, ONE))
    table.print_row(title if situation == ALONE else "", situation,
                    *(table.rate_cell(turns.mean_rate(rounds, way)) for way in WAYS),
                    table.ratio_cell(to_bare, LEAST_OF_BARE_ALONE if situation == ALONE else 0),
                    table.ratio_cell(to_best, table.LEAST_OF_BEST),
                    table.check_cell(turns.median_ratio(rounds, EXEC, BARE)))


def compare(name: str, command: list[str], build: Path, seconds: float, round_count: int) -> None:
    rounds: dict[str, list[turns.Round]] = {situation: [] for situation in SITUATIONS}
    with ExitStack() as stack:
        pairs = turns.start_pairs(stack, ORDER, lambda way: create(way, name, command, build))
        for number in range(round_count * ALONE_TURNS):
            rounds[ALONE].append({way: turns.take_turn(pair[:1], seconds / 3, ALONE_SETTLE_SECONDS)
                                  for way, pair in turns.order_for(number, pairs)})
        for number in range(round_count):
            for situation in SITUATIONS[1:]:
                rounds[situation].append({way: take_turn(way, pair, situation, seconds)
                                          for way, pair in turns.order_for(number, pairs)})
    for situation in SITUATIONS:
        print_row(PROGRAMS[name].title, situation, rounds[situation])
