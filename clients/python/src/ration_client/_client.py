"""The two clients, which differ only in whether a call is awaited."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any, Generic, TypeVar

from ._calls import Attributes, Call, Rules, TrueCost, decision_of, settlement
from ._decision import Decision
from ._outbound import take_turn, take_turn_async
from ._session import Session
from ._settings import DEFAULT_TIMEOUT_S, Authorities, Settings
from ._turn import AsyncTurn, Turn

Result = TypeVar("Result")


class _Client(ABC, Generic[Result]):
    def __init__(self, url: str | None = None, *, token: str | None = None,
                 timeout: float = DEFAULT_TIMEOUT_S, ca: Authorities = None) -> None:
        """Connects only when it is first used. `timeout` is seconds; `ca` is PEM, or its file."""
        self._latest_session = Session(Settings(url, token, timeout, ca))

    @property
    def _session(self) -> Session:
        self._latest_session = self._latest_session.for_this_process()
        return self._latest_session

    @abstractmethod
    def _call(self, make: Callable[[], Call]) -> Result:
        """Makes the call itself, so that a bad argument raises where the result is awaited."""

    def check(self, attributes: Attributes | None = None, cost: int | None = None,
              rules: Rules = None) -> Result:
        """Decides, and charges if allowed. It is for the caller to wait out the `delay`."""
        return self._call(lambda: Call("check", attributes, cost, rules))

    def peek(self, attributes: Attributes | None = None, cost: int | None = None,
             rules: Rules = None) -> Result:
        """Says whether a check would be allowed, and changes nothing."""
        return self._call(lambda: Call("peek", attributes, cost, rules))

    def charge(self, attributes: Attributes | None = None, cost: int | None = None,
               rules: Rules = None) -> Result:
        """Records a cost that is known afterwards. It may overdraw."""
        return self._call(lambda: Call("charge", attributes, cost, rules))

    def refund(self, attributes: Attributes | None = None, cost: int | None = None,
               rules: Rules = None) -> Result:
        """Gives back up to the cost."""
        return self._call(lambda: Call("refund", attributes, cost, rules))

    def reset(self, attributes: Attributes | None, rules: Rules) -> Result:
        """Forgets the key, its block and its pause."""
        return self._call(lambda: Call("reset", attributes, rules=rules))

    def release(self, ticket: str) -> Result:
        """Frees the ticket's slots."""
        return self._call(lambda: Call("release", ticket=ticket))

    def settle(self, ticket: str, used: TrueCost) -> Result:
        """Replaces the ticket's estimate with the true cost, and frees its slots."""
        return self._call(lambda: settlement(ticket, used))

    def renew(self, ticket: str) -> Result:
        """Makes the ticket good for `hold_for` from now."""
        return self._call(lambda: Call("renew", ticket=ticket))

    def pause(self, attributes: Attributes | None, duration: str | float, rules: Rules) -> Result:
        """Denies the key for a number of seconds, or as a Retry-After header says."""
        return self._call(lambda: Call("pause", attributes, rules=rules, duration=duration))

    def report(self, attributes: Attributes | None = None, latency: float = 0, ok: bool = True,
               rules: Rules = None) -> Result:
        """Tells adaptive rules how a request went."""
        return self._call(lambda: Call("report", attributes, None, rules, latency=latency, ok=ok))

    def close(self) -> None:
        """Closes the idle connections. That is never needed, and the client stays usable."""
        self._session.link.pool.close()


class Ration(_Client[Decision]):
    """A client that blocks. Threads may share it, and it survives a fork."""

    def _call(self, make: Callable[[], Call]) -> Decision:
        return decision_of(self._session.call(make()))

    def turn(self, attributes: Attributes | None = None, cost: int | None = None,
             rules: Rules = None, *, max_wait: float | None = None) -> AbstractContextManager[Turn]:
        """For `with`: waits until allowed, holds the ticket, and ends it after the block."""
        return take_turn(self._session, Call("check", attributes, cost, rules), max_wait)


class AsyncRation(_Client[Coroutine[Any, Any, Decision]]):
    """A client for asyncio. Event loops may share it, and it survives a fork."""

    async def _call(self, make: Callable[[], Call]) -> Decision:
        return decision_of(await self._session.call_async(make()))

    def turn(self, attributes: Attributes | None = None, cost: int | None = None,
             rules: Rules = None, *,
             max_wait: float | None = None) -> AbstractAsyncContextManager[AsyncTurn]:
        """For `async with`: waits until allowed, holds the ticket, and ends it after the block."""
        return take_turn_async(self._session, Call("check", attributes, cost, rules), max_wait)
