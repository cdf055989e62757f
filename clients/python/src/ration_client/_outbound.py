"""Waiting for a turn to call a vendor."""

from __future__ import annotations

import asyncio
import math
import random
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from ._answer import Answer
from ._calls import Call, answer_of
from ._errors import RationDenied, RationError, RationUnavailable
from ._session import Session
from ._turn import AsyncTurn, Turn

_FIRST_POLL_S = 0.02
_LONGEST_POLL_S = 0.5


def _lacks_only_slots(answer: Answer) -> bool:
    policies = answer.headers.get("RateLimit-Policy", "").split(",")
    slots = {policy.split('"')[1] for policy in policies if "concurrent-requests" in policy}
    return answer.reason == "limit" and slots.issuperset(answer.denied_by)


class _Queueing:
    """Says how long to sleep after a denial, or raises RationDenied."""

    def __init__(self, max_wait_s: float | None) -> None:
        self._deadline = math.inf if max_wait_s is None else time.monotonic() + max_wait_s
        self._poll_s = _FIRST_POLL_S

    def _left_s(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def sleep_s(self, denial: Answer) -> float:
        left_s = self._left_s()
        if denial.retry_after is None or not left_s:
            raise RationDenied(denial)
        if _lacks_only_slots(denial):
            # retry_after is when a slot runs out, but most are released long before.
            self._poll_s = min(self._poll_s * 1.5, _LONGEST_POLL_S)
            return min(self._poll_s * random.uniform(0.5, 1), denial.retry_after, left_s)
        if denial.retry_after > left_s:
            raise RationDenied(denial)
        return denial.retry_after

    def admit(self, turn: Turn | AsyncTurn) -> None:
        if turn.answer.delay > self._left_s():
            turn.settle(0)
            raise RationDenied(turn.answer)


def _retry_after(error: Exception) -> str | None:
    """That of a 429 or 503, in an exception of urllib, requests, httpx, aiohttp or the like."""
    for reply in (getattr(error, "response", None), error):
        if getattr(reply, "status_code", getattr(reply, "status", None)) in (429, 503):
            headers = getattr(reply, "headers", None) or {}
            return headers.get("retry-after") or headers.get("Retry-After")
    return None


@contextmanager
def take_turn(session: Session, check: Call, max_wait_s: float | None) -> Iterator[Turn]:
    queueing = _Queueing(max_wait_s)
    while not (answer := answer_of(session.call(check))):
        time.sleep(queueing.sleep_s(answer))
    turn = Turn(session, check, answer)
    try:
        queueing.admit(turn)
        turn._wait_out_delay()
        yield turn
    except Exception as error:
        with suppress(RationError, RationUnavailable):
            turn.pause(_retry_after(error))
        raise
    finally:
        turn.end()


@asynccontextmanager
async def take_turn_async(session: Session, check: Call,
                          max_wait_s: float | None) -> AsyncIterator[AsyncTurn]:
    queueing = _Queueing(max_wait_s)
    while not (answer := answer_of(await session.call_async(check))):
        await asyncio.sleep(queueing.sleep_s(answer))
    turn = AsyncTurn(session, check, answer)
    try:
        queueing.admit(turn)
        await turn._wait_out_delay()
        yield turn
    except Exception as error:
        with suppress(RationError, RationUnavailable):
            await turn.pause(_retry_after(error))
        raise
    finally:
        await turn.end()
