"""Keeps 64 checks in flight from one asyncio process, and prints the microseconds for each.

Usage: python_checks.py ration|limits-1|limits-3 PORT SECONDS
"""

import asyncio
import itertools
import sys
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from importlib import import_module  # each side needs only its own package
from typing import NamedTuple

IN_FLIGHT = 64
USERS = [f"user:{number:08}" for number in range(10_000)]
ROOMY = 100_000_000


class Side(NamedTuple):
    check: Callable[[str], Awaitable[bool]]
    uses: Callable[[str], Awaitable[list[int]]]  # under each rule, of which the third is shared


def ration(port: str) -> Side:
    client = import_module("ration_client").AsyncRation(f"http://127.0.0.1:{port}", timeout=10)

    async def check(user: str) -> bool:
        return bool(await client.check({"user": user, "path": "/api/orders", "method": "GET"}))

    async def uses(user: str) -> list[int]:
        answer = await client.peek({"user": user, "path": "/api/orders", "method": "GET"})
        return [rule["used"] for rule in answer.rules]

    return Side(check, uses)


def limits(port: str, count: int) -> Side:
    storage = import_module("limits.aio.storage").RedisStorage(
        f"async+redis://127.0.0.1:{port}", implementation="redispy")
    limiter = import_module("limits.aio.strategies").FixedWindowRateLimiter(storage)
    rules = [(import_module("limits").parse(f"{ROOMY}/{period}"), is_shared)
             for period, is_shared in [("hour", False), ("month", False), ("day", True)][:count]]

    async def check(user: str) -> bool:
        for limit, is_shared in rules:
            if not await limiter.hit(limit, "everyone" if is_shared else user):
                return False
        return True

    async def uses(user: str) -> list[int]:
        return [ROOMY - (await limiter.get_window_stats(limit, "everyone" if is_shared else user))
                .remaining for limit, is_shared in rules]

    return Side(check, uses)


async def measure(name: str, port: str, seconds: float) -> float:
    rule_count = 1 if name == "limits-1" else 3
    side = ration(port) if name == "ration" else limits(port, rule_count)
    users = itertools.cycle(USERS)
    sent: Counter[str] = Counter()

    async def work(until: float) -> None:
        while time.monotonic() < until:
            user = next(users)
            sent[user] += 1
            if not await side.check(user):
                sys.exit("a check was denied")

    async def us_per_check(span_s: float) -> float:
        started, before = time.monotonic(), sum(sent.values())
        await asyncio.gather(*(work(started + span_s) for _ in range(IN_FLIGHT)))
        return (time.monotonic() - started) * 1e6 / (sum(sent.values()) - before)

    await us_per_check(seconds / 4)
    figure = await us_per_check(seconds)
    for user in USERS[::100]:
        if await side.uses(user) != [sent[user], sent[user], sum(sent.values())][:rule_count]:
            sys.exit("some rule has not counted every check")
    return figure


if __name__ == "__main__":
    print(asyncio.run(measure(sys.argv[1], sys.argv[2], float(sys.argv[3]))))
