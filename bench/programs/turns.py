"""Ways of running a program take turns, so that a change in the machine's speed meets them all.

Each way has two processes, which are stopped outside their turn. They alternate from round to
round, since where its memory lies can make one process faster than another for its whole life.
"""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from process import Process

# For threads to wake and caches to fill.
WARM_SECONDS = 0.08

Pairs = dict[str, list[Process]]
Round = dict[str, float]  # each way's steps a second


def start_pairs(stack: ExitStack, ways: list[str], create: Callable[[str], Process]) -> Pairs:
    pairs: Pairs = {way: [] for way in ways}
    for way in ways * 2:
        pairs[way].append(stack.enter_context(closing(create(way))))
        pairs[way][-1].start()
    return pairs


def order_for(round_number: int, pairs: Pairs) -> list[tuple[str, list[Process]]]:
    """Every other round goes backwards, and has the other process of each pair first."""
    step = -1 if round_number % 2 else 1
    return [(way, pair[::step]) for way, pair in pairs.items()][::step]


def take_turn(processes: list[Process], seconds: float, settle: float = WARM_SECONDS) -> float:
    """The steps a second of all the processes together."""
    for each in processes:
        each.resume()
    time.sleep(settle)
    for each in processes:
        each.drain()
    start = time.monotonic()
    time.sleep(seconds)
    elapsed = time.monotonic() - start
    rate = sum(each.rate(elapsed) for each in processes)
    for each in processes:
        each.stop()
    return rate


def divide(rate: float, by: float) -> float:
    return rate / by if by else math.inf if rate else 0


def mean_rate(rounds: list[Round], way: str) -> float:
    return statistics.mean(rates[way] for rates in rounds)


def median_ratio(rounds: list[Round], way: str, to: str) -> float:
    """Within each round, so that a slow round cancels out."""
    return statistics.median(divide(rates[way], rates[to]) for rates in rounds)
