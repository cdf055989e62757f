"""An allowed check, from its answer to the end of its work."""

from __future__ import annotations

import asyncio
import time

from ._calls import Call, Outcome, Rules, TrueCost, settlement
from ._chores import log
from ._decision import Decision
from ._renewals import Hold
from ._session import Session


class _BaseTurn:
    def __init__(self, session: Session, check: Call, decision: Decision) -> None:
        self.decision = decision
        self._session = session
        self._check = check
        self._settlement: Call | None = None
        self._hold = Hold(decision.ticket, decision) if decision.ticket else None
        if self._hold:
            session.renewals.add(self._hold)

    def settle(self, used: TrueCost) -> None:
        """Notes the true cost, which is sent when the turn ends, or now if it has ended."""
        if self.decision.ticket and not self._session.is_inherited:
            self._settlement = settlement(self.decision.ticket, used)
            if self._hold is None:
                self._session.link.owe(self._settlement)

    def _ending(self) -> Call | None:
        """Gives the call only once, and only in the process that took the turn."""
        hold, self._hold = self._hold, None
        if hold is None or self._session.is_inherited:
            return None
        self._session.renewals.remove(hold)
        return self._settlement or Call("release", ticket=hold.ticket)

    def _pausing(self, retry_after: str | float | None, rules: Rules) -> Call | None:
        rules = rules or [rule["name"] for rule in self.decision.rules]
        if not (retry_after and rules):
            return None
        return Call("pause", self._check.attributes, rules=rules, duration=str(retry_after))

    @staticmethod
    def _paused(outcome: Outcome) -> None:
        """Raises nothing, as that would take the place of the vendor's own answer."""
        if not isinstance(outcome, Decision):
            log.warning("Cannot pause: %s", outcome)


class Turn(_BaseTurn):
    """Leave to go ahead. Its ticket, if it has one, is renewed until it ends."""

    def pause(self, retry_after: str | float | None, rules: Rules = None) -> None:
        """Passes on a vendor's Retry-After, by default to every rule that applied."""
        if call := self._pausing(retry_after, rules):
            self._paused(self._session.for_this_process().call(call))

    def end(self) -> None:
        """Settles if the true cost is known, or else releases. A second call does nothing."""
        if call := self._ending():
            self._session.link.follow_up(call, self._session.call(call))

    def _wait_out_delay(self) -> None:
        try:
            if self.decision.delay:
                time.sleep(self.decision.delay)
        except BaseException:
            self.settle(0)
            self.end()
            raise


class AsyncTurn(_BaseTurn):
    """A `Turn` for asyncio."""

    async def pause(self, retry_after: str | float | None, rules: Rules = None) -> None:
        if call := self._pausing(retry_after, rules):
            self._paused(await self._session.for_this_process().call_async(call))

    async def end(self) -> None:
        if call := self._ending():
            self._session.link.follow_up(call, await self._session.call_async(call))

    def end_soon(self) -> None:
        """Ends the turn from any thread, without waiting for the server."""
        if call := self._ending():
            self._session.link.owe(call)

    async def _wait_out_delay(self) -> None:
        try:
            if self.decision.delay:
                await asyncio.sleep(self.decision.delay)
        except BaseException:
            self.settle(0)
            self.end_soon()
            raise
