"""An allowed check, from its answer to the end of its work."""

from __future__ import annotations

import asyncio
import time

from ._answer import Answer
from ._calls import Attributes, Call, Outcome, Rules, answer_of
from ._chores import log
from ._errors import RationError
from ._renewals import Hold
from ._session import Session


class _BaseTurn:
    def __init__(self, session: Session, check: Call, answer: Answer) -> None:
        self.answer = answer
        self._session = session
        self._check = check
        self._settlement: Call | None = None
        self._hold = Hold(answer.ticket, answer) if answer.ticket else None
        if self._hold:
            session.renewals.add(self._hold)

    def settle(self, cost: int | None = None, attributes: Attributes | None = None) -> None:
        """Notes the true cost, which is sent when the turn ends. The last one counts."""
        if self._hold and (cost is not None or attributes):
            self._settlement = Call("settle", attributes, cost, ticket=self._hold.ticket)

    def _ending(self) -> Call | None:
        """Gives the call only once, and only in the process that took the turn."""
        hold, self._hold = self._hold, None
        if hold is None or self._session.is_inherited:
            return None
        self._session.renewals.remove(hold)
        return self._settlement or Call("release", ticket=hold.ticket)

    def _ended(self, call: Call, outcome: Outcome) -> None:
        """Raises nothing, as the work is done and its result must not be lost."""
        if isinstance(outcome, RationError) and outcome.status == 503:
            self._session.link.owe(call)
        elif isinstance(outcome, RationError):
            log.error("Cannot %s a ticket: %s", call.op, outcome)
            if call.op == "settle" and self.answer.ticket:
                self._session.link.owe(Call("release", ticket=self.answer.ticket))

    def _pausing(self, retry_after: str | float | None, rules: Rules) -> Call | None:
        rules = rules or [rule["name"] for rule in self.answer.rules]
        if retry_after is None or not rules:
            return None
        return Call("pause", self._check.attributes, rules=rules, duration=retry_after)


class Turn(_BaseTurn):
    """Leave to go ahead. Its ticket, if it has one, is renewed until it ends."""

    def pause(self, retry_after: str | float | None, rules: Rules = None) -> None:
        """Passes on a vendor's Retry-After, by default to every rule that applied."""
        if call := self._pausing(retry_after, rules):
            answer_of(self._session.call(call))

    def end(self) -> None:
        """Settles if the true cost is known, or else releases. A second call does nothing."""
        if call := self._ending():
            self._ended(call, self._session.call(call))

    def _wait_out_delay(self) -> None:
        try:
            if self.answer.delay:
                time.sleep(self.answer.delay)
        except BaseException:
            self.settle(0)
            self.end()
            raise


class AsyncTurn(_BaseTurn):
    """A `Turn` for asyncio."""

    async def pause(self, retry_after: str | float | None, rules: Rules = None) -> None:
        if call := self._pausing(retry_after, rules):
            answer_of(await self._session.call_async(call))

    async def end(self) -> None:
        if call := self._ending():
            self._ended(call, await self._session.call_async(call))

    def end_soon(self) -> None:
        """Ends the turn from any thread, without waiting for the server."""
        if call := self._ending():
            self._session.link.owe(call)

    async def _wait_out_delay(self) -> None:
        try:
            if self.answer.delay:
                await asyncio.sleep(self.answer.delay)
        except BaseException:
            self.settle(0)
            self.end_soon()
            raise
