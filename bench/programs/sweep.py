"""The latency of servers that get requests at random times, from a light load to a full one.

A load of 100% is what the servers can answer with one thread each.
"""

from __future__ import annotations

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

import fleet
import table
import traffic
from fleet import BARE, ONE, RUN, RUN_ALONE, WAYS, Latencies, percentile
from server import Service

SERVER_COUNTS = [2, 4]
LOADS = [10, 30, 50, 70, 85, 100]
PERCENTILES = [50, 99]
CAPACITY_SECONDS = 3


class Sweep(NamedTuple):
    title: str
    latencies: dict[int, Latencies]  # by load


def print_header() -> None:
    table.print_header(["servers", "load", "latency"],
                       [*WAYS, "`run` / bare", "no daemon / bare", "`run` / best fixed",
                        "no daemon / best fixed"])


def print_rows(title: str, load: int, latencies: Latencies) -> None:
    for percent in PERCENTILES:
        ms = {way: 1000 * percentile(latencies[way], percent) for way in WAYS}
        best = min(ms[BARE], ms[ONE])
        table.print_row(title, f"{load}%", f"p{percent}", *(f"{each:.0f}" for each in ms.values()),
                        *(table.latency_cell(ms[way] / ms[BARE], table.MOST_OF_BARE)
                          for way in (RUN, RUN_ALONE)),
                        *(table.latency_cell(ms[way] / best, 1 / table.LEAST_OF_BEST)
                          for way in (RUN, RUN_ALONE)))


def compare(service: Service, count: int, daemon_socket: Path, seconds: float,
            rounds: int) -> Sweep:
    sweep = Sweep(f"{count} × {service.title}", {})
    with ExitStack() as stack:
        servers = fleet.start(stack, service, count, daemon_socket)
        for load in LOADS:
            # Each time, as a shared host's speed drifts.
            capacity = len(traffic.back_to_back(servers[ONE], CAPACITY_SECONDS)) / CAPACITY_SECONDS
            offer = partial(traffic.at_random, capacity / count * load / 100)
            sweep.latencies[load] = fleet.measure(servers, offer, seconds, rounds)
            print_rows(sweep.title, load, sweep.latencies[load])
    return sweep
