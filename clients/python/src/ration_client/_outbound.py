"""Waiting for a turn to call a vendor."""

from __future__ import annotations

import asyncio
import math
import random
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from ._calls import Call, decision_of
from ._decision import Decision
from ._errors import RationDenied
from ._session import Session
from ._turn import AsyncTurn, Turn

_FIRST_POLL_S = 0.02
_LONGEST_POLL_S = 0.5


def _sure_wait_s(denial: Decision, retry_after: float) -> float:
    """A concurrency rule tells when a slot runs out, but most are released long before."""
    policies = denial.headers.get("RateLimit-Policy", "").split(",")
    slots = {policy.split('"')[1] for policy in policies if "concurrent-requests" in policy}
    if denial.reason != "limit" or not slots:
        return retry_after
    waits = (rule["retry_after"] or 0 for rule in denial.rules
             if rule["name"] in denial.denied_by and rule["name"] not in slots)
    # In a remembered denial, only the whole wait is up to date.
    return min(max(waits, default=0), retry_after)


class _Queueing:
    """Says how long to sleep after a denial, or raises RationDenied."""

    def __init__(self, max_wait_s: float | None) -> None:
        self._deadline = math.inf if max_wait_s is None else time.monotonic() + max_wait_s
        self._poll_s = _FIRST_POLL_S

    def _left_s(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def sleep_s(self, denial: Decision) -> float:
        left_s = self._left_s()
        if denial.retry_after is None or not left_s:
            raise RationDenied(denial)
        sure_s = _sure_wait_s(denial, denial.retry_after)
        if sure_s > left_s and not denial.fair:  # the wait for a fair share is an estimate
            raise RationDenied(denial)
        self._poll_s = min(self._poll_s * 1.5, _LONGEST_POLL_S)
        return min(sure_s or self._poll_s * random.uniform(0.5, 1), left_s)

    def admit(self, turn: Turn | AsyncTurn) -> None:
        if turn.decision.delay > self._left_s():
            turn.settle(0)
            raise RationDenied(turn.decision)


def _retry_after(error: Exception) -> str | None:
    """That of a vendor's 429 or 503, in an exception of requests, httpx, urllib or aiohttp.

    An app's own HTTPException has neither a response nor a URL, and pauses nobody.
    """
    is_reply = hasattr(error, "url") or hasattr(error, "request_info")
    reply = getattr(error, "response", error if is_reply else None)
    if getattr(reply, "status_code", getattr(reply, "status", None)) not in (429, 503):
        return None
    headers = getattr(reply, "headers", None) or {}
    return headers.get("retry-after") or headers.get("Retry-After")


@contextmanager
def take_turn(session: Session, check: Call, max_wait_s: float | None) -> Iterator[Turn]:
    queueing = _Queueing(max_wait_s)
    while not (decision := decision_of(session.call(check))):
        time.sleep(queueing.sleep_s(decision))
    turn = Turn(session, check, decision)
    try:
        queueing.admit(turn)
        turn._wait_out_delay()
        yield turn
    except Exception as error:
        turn.pause(_retry_after(error))
        raise
    finally:
        turn.end()


@asynccontextmanager
async def take_turn_async(session: Session, check: Call,
                          max_wait_s: float | None) -> AsyncIterator[AsyncTurn]:
    queueing = _Queueing(max_wait_s)
    while not (decision := decision_of(await session.call_async(check))):
        await asyncio.sleep(queueing.sleep_s(decision))
    turn = AsyncTurn(session, check, decision)
    try:
        queueing.admit(turn)
        await turn._wait_out_delay()
        yield turn
    except Exception as error:
        await turn.pause(_retry_after(error))
        raise
    finally:
        await turn.end()
