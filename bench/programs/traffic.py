"""Sends requests to servers, and gives the latency of each in seconds."""

from __future__ import annotations

import asyncio
import random
import time
from collections.abc import Coroutine
from typing import Any

from server import Server

Client = Coroutine[Any, Any, list[float]]


def arrivals(rate: float, seconds: float, seed: str) -> list[float]:
    """Random times, whose number is exactly the rate's."""
    draw = random.Random(seed)
    return sorted(draw.uniform(0, seconds) for _ in range(max(1, round(rate * seconds))))


async def send(server: Server, times: list[float]) -> list[float]:
    """One at a time, so the queue is here. Its wait counts."""
    start, latencies = time.monotonic(), []
    for arrival in times:
        await asyncio.sleep(start + arrival - time.monotonic())
        await server.request()
        latencies.append(time.monotonic() - start - arrival)
    return latencies


async def send_back_to_back(server: Server, seconds: float) -> list[float]:
    end, latencies = time.monotonic() + seconds, []
    while (start := time.monotonic()) < end:
        await server.request()
        latencies.append(time.monotonic() - start)
    return latencies


def take_turn(servers: list[Server], clients: list[Client]) -> list[float]:
    async def all_clients() -> list[list[float]]:
        return await asyncio.gather(*clients)

    for server in servers:
        server.resume()
    latencies = asyncio.run(all_clients())
    for server in servers:
        server.stop()
    return sum(latencies, [])


def at_random(rate: float, servers: list[Server], seconds: float, seed: int) -> list[float]:
    """Each server gets `rate` requests a second. One seed gives the same times."""
    return take_turn(servers, [send(server, arrivals(rate, seconds, f"{seed} {number}"))
                               for number, server in enumerate(servers)])


def back_to_back(servers: list[Server], seconds: float, seed: int = 0) -> list[float]:
    """Each server has one client, which sends a request when it has the last one's answer."""
    return take_turn(servers, [send_back_to_back(server, seconds) for server in servers])
