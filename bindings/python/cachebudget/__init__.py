"""How many threads to run, and how many bytes of each CPU cache a thread may plan on.

    budget = cachebudget.get()
    run_batch(budget.threads, budget.l2.budget)

Every function works with or without the daemon, in any thread, and in a forked child. With
`ignore_affinity` the CPUs are not narrowed to the main thread's, for programs that pin that thread.
With `follow_load`, `threads_now` is how many threads can keep running beside all other work.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable, Iterator

from ._budget import Budget, Level
from ._handle import shared_handle
from ._place import Worker, place
from ._pools import follow
from ._tile import (AttentionTiles, Device, GemmTiles, HistogramLaunch, HistogramTiles,
                    tile_attention, tile_gemm, tile_histogram, tile_histogram_device)

__version__ = "0.2.1"
__all__ = [
    "Budget", "Level", "fallback_reason", "for_cpus", "get", "wait", "watch", "watch_async",
    "follow", "Worker", "place",
    "AttentionTiles", "Device", "GemmTiles", "HistogramLaunch", "HistogramTiles",
    "tile_attention", "tile_gemm", "tile_histogram", "tile_histogram_device",
]


def get(*, ignore_affinity: bool = False, follow_load: bool = False) -> Budget:
    """The current budget. It is cheap enough to ask for before every batch."""
    return shared_handle(ignore_affinity, follow_load).get()


def wait(seen: Budget, timeout: float | None = None, *, ignore_affinity: bool = False,
         follow_load: bool = False) -> Budget:
    """Blocks until the budget is no longer `seen`, and returns the new one.

    Raises TimeoutError after `timeout` seconds. Pass the options that gave `seen`.
    """
    handle = shared_handle(ignore_affinity, follow_load)
    handle.wait(seen.generation, timeout)
    return handle.get()


def watch(*, ignore_affinity: bool = False, follow_load: bool = False) -> Iterator[Budget]:
    """Yields the current budget, then each change. A slow follower skips to the newest."""
    budget = get(ignore_affinity=ignore_affinity, follow_load=follow_load)
    while True:
        yield budget
        budget = wait(budget, ignore_affinity=ignore_affinity, follow_load=follow_load)


async def watch_async(*, ignore_affinity: bool = False,
                      follow_load: bool = False) -> AsyncIterator[Budget]:
    """watch() for asyncio. It starts no thread."""
    from ._followers import wait_async  # asyncio takes longer to import than all the rest

    handle = shared_handle(ignore_affinity, follow_load)
    while True:
        budget = handle.get()
        yield budget
        await wait_async(handle, budget.generation)


def for_cpus(cpus: Iterable[int]) -> Budget:
    """The budget that these CPUs would have under the current quota. Offline ones are left out.

    Raises ValueError if a number is not from 0 to 8191, or if none is online.
    """
    return shared_handle().for_cpus(cpus)


def fallback_reason(*, ignore_affinity: bool = False, follow_load: bool = False) -> str | None:
    """Why the source is not the daemon; None while it is."""
    return shared_handle(ignore_affinity, follow_load).fallback_reason()
