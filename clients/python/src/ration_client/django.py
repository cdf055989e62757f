"""A decorator, which limits single views of a Django app."""

from __future__ import annotations

import asyncio
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from django.http import HttpResponse

from ._calls import Attributes
from ._guard import Guard, Refusal, describe
from ._turn import AsyncTurn, Turn

__all__ = ["rate_limit"]

View = TypeVar("View", bound=Callable[..., Any])


def _is_async(view: Any) -> bool:
    """Before Python 3.12, Django marks async class-based views in a way that inspect misses."""
    marker = getattr(asyncio.coroutines, "_is_coroutine", object())
    return inspect.iscoroutinefunction(view) or getattr(view, "_is_coroutine", None) is marker


def _describe(request: Any) -> Attributes:
    return describe(request.META.get("REMOTE_ADDR"), request.method,
                    request.path.encode("utf-8", "replace"), request.get_host())


def _refuse(refusal: Refusal) -> Any:
    return HttpResponse(refusal.body, status=refusal.status, headers=refusal.headers)


def _hand_over(response: Any, turn: Turn | AsyncTurn, end: Callable[[], None]) -> bool:
    """Sets the headers. True if the response streams, and so will call `end` itself."""
    for name, value in turn.decision.headers.items():
        response.setdefault(name, value)
    if not (response.streaming and turn.decision.ticket):
        return False
    close = response.close

    def close_and_end() -> None:
        try:
            close()
        finally:
            end()

    response.close = close_and_end
    return True


class rate_limit(Guard[Any]):
    """For `@rate_limit(...)` on a sync or async view. The turn is `request.ration`."""

    def __call__(self, view: View) -> View:
        wrapper = self._around_async(view) if _is_async(view) else self._around(view)
        return cast(View, functools.wraps(view)(wrapper))

    def _around(self, view: Callable[..., Any]) -> Callable[..., Any]:
        def limited(request: Any, *args: Any, **kwargs: Any) -> Any:
            turn = self._admit(request, _describe(request), getattr(request, "scope", None))
            if isinstance(turn, Refusal):
                return _refuse(turn)
            turn._wait_out_delay()
            request.ration = turn
            streams = False
            try:
                response = view(request, *args, **kwargs)
                streams = response is not None and _hand_over(response, turn, turn.end)
                return response
            finally:
                if not streams:
                    turn.end()
        return limited

    def _around_async(self, view: Callable[..., Any]) -> Callable[..., Any]:
        async def limited(request: Any, *args: Any, **kwargs: Any) -> Any:
            turn = await self._admit_async(request, _describe(request),
                                           getattr(request, "scope", None))
            if isinstance(turn, Refusal):
                return _refuse(turn)
            await turn._wait_out_delay()
            request.ration = turn
            streams = False
            try:
                response = await view(request, *args, **kwargs)
                streams = response is not None and _hand_over(response, turn, turn.end_soon)
                return response
            finally:
                if not streams:
                    await turn.end()
        return limited
