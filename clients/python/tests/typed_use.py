"""Never run: mypy checks that typed programs can use the package, and that it catches misuse."""

import asyncio

from fastapi import Depends, FastAPI, Request

from ration_client import AsyncRation, AsyncTurn, Ration, asgi, wsgi
from ration_client.fastapi import RateLimit

api = FastAPI()
limit = RateLimit(attributes=lambda request: {"key": request.headers.get("x-api-key")}, cost=2)
asgi.RationMiddleware(api, attributes=lambda scope: {"key": Request(scope).headers.get("x")})
wsgi.RationMiddleware(lambda environ, start: [], cost="two")  # type: ignore[arg-type]


@api.get("/")
async def route(turn: AsyncTurn = Depends(limit)) -> bool:
    client = AsyncRation()
    async with client.turn({"model": "large"}, 4000, max_wait=5) as vendor:
        await vendor.pause("5")
    await client.check(cost="two")  # type: ignore[arg-type]
    return (await asyncio.create_task(client.check({"user": 7}))).allowed


def job() -> float:
    with Ration().turn(rules=["vendor"]) as turn:
        turn.settle(5)
    return Ration().peek().delay
