"""A dependency, which limits single routes of a FastAPI app."""

# FastAPI reads the annotations of __call__ at run time, so they must not be postponed.

import asyncio
from collections.abc import AsyncIterator
from typing import cast

from fastapi import HTTPException, Request, Response, WebSocketException, __version__
from fastapi.requests import HTTPConnection

from ._guard import Guard, Refusal
from ._turn import AsyncTurn
from .asgi import describe_scope

__all__ = ["RateLimit"]

_ENDS_DEPENDENCIES_BEFORE_RESPONSE = (
    (0, 106) <= tuple(map(int, __version__.split(".")[:2])) < (0, 118))


class RateLimit(Guard[Request]):
    """For `Depends(RateLimit(...))`, whose value is the turn. The request may be a WebSocket."""

    async def __call__(self, request: HTTPConnection,
                       response: Response) -> AsyncIterator[AsyncTurn]:
        turn = await self._admit_async(cast(Request, request), describe_scope(request.scope),
                                       request.scope)
        if isinstance(turn, Refusal):
            if request.scope["type"] == "websocket":
                raise WebSocketException(1013)  # "try again later"; the server answers 403
            raise HTTPException(turn.status, turn.detail, turn.limit_headers)
        await turn._wait_out_delay()
        for name, value in turn.decision.headers.items():
            response.headers.append(name, value)
        try:
            yield turn
        except BaseException:
            await turn.end()
            raise
        task = asyncio.current_task()
        if _ENDS_DEPENDENCIES_BEFORE_RESPONSE and task:
            end_soon = turn.end_soon
            task.add_done_callback(lambda _: end_soon())
        else:
            await turn.end()
