"""Sends together the calls that an event loop makes in one tick."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from copy import copy
from functools import partial
from typing import Any

from ._calls import Call, Outcome, batches, settlement
from ._decision import Decision
from ._errors import RationUnavailable
from ._link import Link
from ._waiting import Patience

# Past this many batches under way, calls gather for the next, so a slow server gets no flood.
_MOST_UNDER_WAY = 8

_Waiters = dict[Call, "asyncio.Future[Outcome]"]


class Batcher:
    """Belongs to one event loop. A caller that is cancelled leaves the others unharmed."""

    def __init__(self, link: Link, loop: asyncio.AbstractEventLoop) -> None:
        self._link = link
        self._loop = loop
        self._waiters: _Waiters | None = None
        self._gathering: asyncio.Task[None] | None = None
        self._sending: set[asyncio.Task[None]] = set()

    async def call(self, call: Call) -> Outcome:
        if self._waiters is None:
            self._waiters = {}
            self._gathering = self._start(self._gather(self._waiters), self._waiters)
        waiter: asyncio.Future[Outcome] = self._loop.create_future()
        self._waiters[call] = waiter
        try:
            return await waiter
        except asyncio.CancelledError:
            if waiter.done() and not waiter.cancelled():
                self._give_back(waiter.result())
            raise

    def _start(self, work: Coroutine[Any, Any, None], waiters: _Waiters) -> asyncio.Task[None]:
        # Not create_task(), as under an eager task factory nothing would gather.
        task = asyncio.Task(work, loop=self._loop)
        task.add_done_callback(partial(self._end, waiters))
        return task

    def _end(self, waiters: _Waiters, task: asyncio.Task[None]) -> None:
        """A task that was cancelled, as when its loop shuts down, must leave nobody waiting."""
        self._sending.discard(task)
        if task.cancelled() or task.exception():
            if waiters is self._waiters:
                self._waiters = None
            cause = "it was cancelled" if task.cancelled() else repr(task.exception())
            self._fail(waiters, f"The call to Ration did not finish: {cause}")

    async def _gather(self, waiters: _Waiters) -> None:
        patience = Patience(self._link.settings.timeout_s)
        try:
            while len(self._sending) >= _MOST_UNDER_WAY:
                await asyncio.wait(self._sending, timeout=patience.next_slice_s(),
                                   return_when=asyncio.FIRST_COMPLETED)
        except TimeoutError:
            pass  # sending will find the time up, and say so
        self._waiters = None
        for calls in batches(call for call, waiter in waiters.items()
                             if call.ends_ticket or not waiter.cancelled()):
            part = {call: waiters[call] for call in calls}
            self._sending.add(self._start(self._send(part, copy(patience)), part))

    async def _send(self, waiters: _Waiters, patience: Patience) -> None:
        self._deliver(waiters, await self._link.send_async(list(waiters), patience))

    def _fail(self, waiters: _Waiters, message: str) -> None:
        self._deliver(waiters, self._link.failed(list(waiters), RationUnavailable(message)))

    def _deliver(self, waiters: _Waiters, outcomes: list[Outcome]) -> None:
        for waiter, outcome in zip(waiters.values(), outcomes):
            if waiter.done():
                self._give_back(outcome)
            else:
                waiter.set_result(outcome)

    def _give_back(self, outcome: Outcome) -> None:
        """The caller has gone, so the work of its ticket will never be done."""
        if isinstance(outcome, Decision) and outcome.ticket:
            self._link.owe(settlement(outcome.ticket, 0))
