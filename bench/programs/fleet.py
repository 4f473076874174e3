"""The same servers, started in each way that is compared. The ways take turns."""

from __future__ import annotations

import random
import statistics
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from harness import CLI
from process import NO_DAEMON
from server import Server, Service

WAYS = BARE, ONE, RUN, RUN_ALONE = "bare", "one thread", "`run`", "`run`, no daemon"

# To `run`, the turn before its own was other work, which it takes this long to forget.
SETTLE_SECONDS = 0.7

Fleet = dict[str, list[Server]]
Latencies = dict[str, list[float]]
Traffic = Callable[[list[Server], float, int], list[float]]  # of servers, seconds and a seed


def start(stack: ExitStack, service: Service, count: int, daemon_socket: Path,
          **variables: str) -> Fleet:
    def start_one(way: str) -> Server:
        own = {ONE: {"OMP_NUM_THREADS": "1", "LLAMA_ARG_THREADS": "1"},
               RUN: {"CACHEBUDGET_SOCKET": str(daemon_socket)},
               RUN_ALONE: {"CACHEBUDGET_SOCKET": NO_DAEMON}}.get(way, {})
        prefix = [str(CLI), "run", "--"] if way in (RUN, RUN_ALONE) else []
        server = stack.enter_context(closing(Server(service, prefix, variables | own)))
        server.warm_up()
        return server

    return {way: [start_one(way) for _ in range(count)] for way in WAYS}


def measure(fleet: Fleet, traffic: Traffic, seconds: float, rounds: int) -> Latencies:
    """All ways of a round get the same traffic, in an order that is drawn anew."""
    latencies: Latencies = {way: [] for way in fleet}
    for number in range(rounds):
        for way in random.Random(number).sample(list(fleet), len(fleet)):
            if way in (RUN, RUN_ALONE):
                traffic(fleet[way], SETTLE_SECONDS, rounds + number)
            latencies[way] += traffic(fleet[way], seconds, number)
    return latencies


def percentile(latencies: list[float], percent: int) -> float:
    return statistics.quantiles(latencies, n=100, method="inclusive")[percent - 1]
