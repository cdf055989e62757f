"""Middleware for FastAPI, Starlette, Quart, Django and any other ASGI app on asyncio."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from contextlib import suppress
from typing import Any

from ._calls import Attributes, Rules
from ._client import AsyncRation, Ration
from ._guard import HUNG_UP, Guard, Option, Refusal, describe
from ._settings import Authorities
from ._turn import AsyncTurn

__all__ = ["RationMiddleware"]

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

_STARTS = ("http.response.start", "websocket.accept", "websocket.http.response.start")


def describe_scope(scope: Scope) -> Attributes:
    # Servers and routers differ on whether `path` includes the prefix of a mounted app.
    root, path = scope.get("root_path", "").rstrip("/"), scope["path"]
    if not f"{path}/".startswith(f"{root}/"):
        path = root + path
    # Starlette's routes end in "$", so /login%0A reaches the handler of /login.
    path = path.removesuffix("\n")
    host = next((value.decode("latin-1") for name, value in scope["headers"] if name == b"host"),
                None)
    return describe((scope.get("client") or [None])[0], scope.get("method", "GET"),
                    path.encode("utf-8", "replace"), host)


def _encoded(headers: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
    return [(name.lower().encode(), value.encode()) for name, value in headers.items()]


async def _refuse(scope: Scope, send: Send, refusal: Refusal) -> None:
    kind = "http.response" if scope["type"] == "http" else "websocket.http.response"
    if scope["type"] == "http" or kind in (scope.get("extensions") or {}):
        await send({"type": f"{kind}.start", "status": refusal.status,
                    "headers": _encoded(refusal.headers)})
        await send({"type": f"{kind}.body", "body": refusal.body})
    else:
        await send({"type": "websocket.close"})  # the server answers 403


async def _answer_nobody(scope: Scope, send: Send) -> None:
    """The client has gone, but middleware further out raises unless it sees a response."""
    if scope["type"] == "http":
        with suppress(OSError):
            await _refuse(scope, send, HUNG_UP)


async def _wait_out_delay(delay_s: float, receive: Receive) -> Receive | None:
    """Gives None if the client hangs up meanwhile, and else what the app must receive from."""
    heard: list[Message] = []

    async def hears_hang_up() -> bool:
        # Stops at a body that comes in parts, which could be too large to hold.
        heard.append(await receive())
        if not (heard[0].get("more_body") or heard[0]["type"].endswith(".disconnect")):
            heard.append(await receive())
        return bool(heard[-1]["type"].endswith(".disconnect"))

    async def replay() -> Message:
        return heard.pop(0) if heard else await receive()

    loop = asyncio.get_running_loop()
    due = loop.time() + delay_s
    with suppress(asyncio.TimeoutError):
        if await asyncio.wait_for(hears_hang_up(), delay_s):
            return None
    await asyncio.sleep(due - loop.time())
    return replay


class RationMiddleware(Guard[Scope]):
    """`attributes` and `cost` get the scope. The turn is `request.state.ration`."""

    def __init__(self, app: Callable[[Any, Any, Any], Awaitable[None]], *, url: str | None = None,
                 token: str | None = None, timeout: float | None = None, ca: Authorities = None,
                 client: Ration | AsyncRation | None = None,
                 attributes: Option[Scope, Attributes | None] | None = None,
                 cost: int | Option[Scope, int] | None = None, rules: Rules = None,
                 fail_closed: bool = False) -> None:
        super().__init__(url=url, token=token, timeout=timeout, ca=ca, client=client,
                         attributes=attributes, cost=cost, rules=rules, fail_closed=fail_closed)
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] not in ("http", "websocket"):
            return await self.app(scope, receive, send)
        turn = await self._admit_async(scope, describe_scope(scope), scope)
        if turn is HUNG_UP:
            return await _answer_nobody(scope, send)
        if isinstance(turn, Refusal):
            return await _refuse(scope, send, turn)
        try:
            await self._serve(turn, scope, receive, send)
        finally:
            await turn.end()

    async def _serve(self, turn: AsyncTurn, scope: Scope, receive: Receive, send: Send) -> None:
        if turn.decision.delay:
            replay = None
            try:
                replay = await _wait_out_delay(turn.decision.delay, receive)
            finally:
                if replay is None:
                    turn.settle(0)
            if replay is None:
                return await _answer_nobody(scope, send)
            receive = replay

        async def send_with_limits(message: Message) -> None:
            if message["type"] in _STARTS:
                headers = [*message.get("headers", ()), *_encoded(turn.decision.headers)]
                message = {**message, "headers": headers}
            await send(message)
            # The app may go on with background tasks, which are no part of the response.
            if message["type"] == "http.response.body" and not message.get("more_body"):
                await turn.end()

        scope.setdefault("state", {})["ration"] = turn
        await self.app(scope, receive, send_with_limits)
