"""All that a client has in one process."""

from __future__ import annotations

import asyncio
import atexit
import os
import weakref

from ._batcher import Batcher
from ._calls import Call, Outcome
from ._link import Link
from ._renewals import Renewals
from ._settings import Settings

_sessions: weakref.WeakSet[Session] = weakref.WeakSet()


@atexit.register
def _pay_before_exit() -> None:
    for session in list(_sessions):
        if not session.is_inherited:
            session.link.pay_before_exit()


class Session:
    """Any thread and any event loop may call. A forked child must make its own."""

    def __init__(self, settings: Settings) -> None:
        self._process = os.getpid()
        self.link = Link(settings)
        self.renewals = Renewals(self.link)
        self._batchers: dict[asyncio.AbstractEventLoop, Batcher] = {}
        _sessions.add(self)

    @property
    def is_inherited(self) -> bool:
        # Servers that fork in C, such as uWSGI, do not run the hooks of os.register_at_fork().
        return self._process != os.getpid()

    def for_this_process(self) -> Session:
        return Session(self.link.settings) if self.is_inherited else self

    def call(self, call: Call) -> Outcome:
        return self.link.send([call])[0]

    async def call_async(self, call: Call) -> Outcome:
        loop = asyncio.get_running_loop()
        batcher = self._batchers.get(loop)
        if batcher is None:
            for other in self._batchers.copy():
                if other.is_closed():
                    self._batchers.pop(other, None)
            batcher = self._batchers[loop] = Batcher(self.link, loop)
        return await batcher.call(call)
