"""The table for a host that seems to have 32 CPUs and gives two.

Programs count 32 CPUs and run on two. Only the daemon, on a made-up root, sees a quota of 2.
Nothing is throttled, and that root has no load to follow. The right count is that of the bare
program on a host that seems to have two CPUs. `exec` sets the same, so their ratio is a check.
"""

from __future__ import annotations

import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import table
import turns
from harness import Daemon, Root
from process import Process
from programs import PROGRAMS

NAMES = [name for name in PROGRAMS if name != "torch-training"]
SECONDS, ROUNDS = 0.5, 10

HOST_CPUS, QUOTA = 32, 2
CGROUP = "/pod"
WAYS = BARE, RUN, EXEC, RIGHT = "bare", "`run`", "`exec --for all`", "right count"
# A shared host's speed drifts within seconds, so ways that are compared are neighbours.
ORDER = [BARE, RUN, RIGHT, EXEC]
LEAST_OF_RIGHT = 0.9
# Neither llama-bench nor DuckDB takes a count from a variable, so `exec` is no check for them.
BEYOND_EXEC = {"llama", "duckdb"}


def start_daemon(stack: ExitStack) -> Daemon:
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cachebudget-")))
    root = Root(scratch / "root").machine(packages=1, cores=HOST_CPUS, threads=1).mount_cgroup2()
    root.cgroup(CGROUP, quota=QUOTA)
    return stack.enter_context(closing(Daemon(root, scratch))).start()


def create(way: str, command: list[str], build: Path, daemon: Daemon) -> Process:
    tool = str(build / "cachebudget")
    prefix = {RUN: [tool, "run", "--"], EXEC: [tool, "exec", "--for", "all", "--"]}.get(way, [])
    host = [str(build / "tests/large-host"), str(QUOTA if way == RIGHT else HOST_CPUS)]
    process = Process(host + prefix + command, str(daemon.socket))
    daemon.root.place(process.pid, CGROUP)
    return process


def print_header() -> None:
    table.print_header(["program"],
                       [*WAYS, "`run` / bare", "`run` / right", "check: `exec` / right"])


def print_row(name: str, rounds: list[turns.Round]) -> None:
    rates = {way: turns.mean_rate(rounds, way) for way in WAYS}
    check = table.check_cell(turns.median_ratio(rounds, EXEC, RIGHT))
    table.print_row(PROGRAMS[name].title, *map(table.rate_cell, rates.values()),
                    # Over all rounds, since a bare step may take longer than a turn.
                    table.ratio_cell(turns.divide(rates[RUN], rates[BARE])),
                    table.ratio_cell(turns.median_ratio(rounds, RUN, RIGHT), LEAST_OF_RIGHT),
                    "no variable" if name in BEYOND_EXEC else check)


def compare(name: str, command: list[str], build: Path, seconds: float, round_count: int) -> None:
    with ExitStack() as stack:
        daemon = start_daemon(stack)
        pairs = turns.start_pairs(stack, ORDER, lambda way: create(way, command, build, daemon))
        rounds = [{way: turns.take_turn(pair[:1], seconds)
                   for way, pair in turns.order_for(number, pairs)}
                  for number in range(round_count)]
    print_row(name, rounds)
