"""What the apps have in common. Each serves /GUARD/ACTION, where the guard picks the options."""

import asyncio
import os
import time

from ration_client import Ration

client = Ration(os.environ["POLICY_SERVER"], timeout=20)
client.check()  # so that workers inherit a connection
down = Ration(os.environ["DOWN_SERVER"])


def guards(header):
    """`header` reads a header of the request, given the request and a name."""
    return {
        "up": {"client": client, "cost": lambda request: int(header(request, "cost") or 1),
               "attributes": lambda request: {name: header(request, name)
                                              for name in ("case", "user")}},
        "unknown": {"client": client, "rules": ["nonesuch"]},
        "open": {"client": down},
        "closed": {"client": down, "fail_closed": True},
        "default": {},
    }


def act(action, turn):
    if action == "throw":
        raise KeyError("as the test asked")
    if action == "settle":
        turn.settle(150)
    return f"{turn.decision.remaining} left"


def stream(turn, count):
    for _ in range(count):
        yield b"." * 100
        time.sleep(0.02)
    turn.settle(150)


async def stream_async(turn, count):
    for _ in range(count):
        yield b"." * 100
        await asyncio.sleep(0.02)
    turn.settle(150)
