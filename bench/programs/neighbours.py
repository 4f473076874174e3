"""Servers beside neighbours that use the CPUs without always taking them."""

from __future__ import annotations

import statistics
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

import fleet
import server
import table
import traffic
from fleet import BARE, ONE, RUN, RUN_ALONE, percentile
from process import busy_loop


class Case(NamedTuple):
    title: str
    servers: int = 1
    workers: int = 1
    rate: float = 0  # of each server's requests; 0 for one client that never pauses
    loop: tuple[str, ...] = ()  # what starts a busy loop, before the servers
    is_pinned: bool = False


CASES = [
    Case("two servers, 12 requests a second each", servers=2, rate=12),
    Case("gunicorn with 3 workers, one client", workers=3),
    Case("beside a loop at nice 19", loop=("nice", "-n", "19")),
    Case("beside a loop at `SCHED_IDLE`", loop=("chrt", "--idle", "0")),
    Case("two workers with `OMP_PROC_BIND=true`", servers=2, is_pinned=True),
    Case("two servers, one client each", servers=2),
]


def print_header() -> None:
    table.print_header(["PyTorch", "way"], ["throughput / bare", "/ best fixed", "p50 / bare",
                                            "p99 / bare"])


def print_rows(case: Case, latencies: fleet.Latencies) -> None:
    def speed(way: str, to: str, at_least: float) -> str:
        ratio = statistics.mean(latencies[to]) / statistics.mean(latencies[way])
        return "" if case.rate else table.ratio_cell(ratio, at_least)

    def latency(way: str, percent: int) -> str:
        ratio = percentile(latencies[way], percent) / percentile(latencies[BARE], percent)
        return table.latency_cell(ratio, table.MOST_OF_BARE)

    best = min(BARE, ONE, key=lambda way: statistics.mean(latencies[way]))
    for way in RUN, RUN_ALONE:
        table.print_row(case.title if way == RUN else "", way,
                        speed(way, BARE, 2 - table.MOST_OF_BARE),
                        speed(way, best, table.LEAST_OF_BEST), latency(way, 50), latency(way, 99))


def compare(case: Case, conda: Path, daemon_socket: Path, seconds: float, rounds: int) -> None:
    offer: fleet.Traffic = traffic.back_to_back
    if case.rate:
        offer = partial(traffic.at_random, case.rate)
    with ExitStack() as stack:
        if case.loop:
            stack.enter_context(busy_loop(*case.loop))
        servers = fleet.start(stack, server.pytorch(conda, case.workers), case.servers,
                              daemon_socket, **{"OMP_PROC_BIND": "true"} if case.is_pinned else {})
        print_rows(case, fleet.measure(servers, offer, seconds, rounds))
