"""Runs the steps of an exchange to their end, by blocking or on an event loop.

The work on sockets is written once, as generators that yield whenever they would block.
Only this module knows how to wait.
"""

from __future__ import annotations

import asyncio
import selectors
import socket
import time
from collections.abc import Generator
from typing import TypeVar

T = TypeVar("T")
READ, WRITE = selectors.EVENT_READ, selectors.EVENT_WRITE
Wait = tuple[socket.socket, int]
Steps = Generator[Wait, None, T]

_SLICES = 20


class Patience:
    """A timeout that leaves out the time in which this process was too busy to look.

    It waits in slices, and counts little of one from which it woke late. So a blocked event
    loop, or a thread that holds the GIL, is not mistaken for a dead server.
    """

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = self._left_s = timeout_s
        self._looked_at = time.monotonic()

    def next_slice_s(self) -> float:
        """Raises TimeoutError when the time is up."""
        slice_s = self._timeout_s / _SLICES
        now = time.monotonic()
        self._left_s -= min(now - self._looked_at, 2 * slice_s)
        self._looked_at = now
        if self._left_s <= 0:
            raise TimeoutError(f"no answer within {self._timeout_s:g} s")
        return min(slice_s, self._left_s)


def is_ready(sock: socket.socket, event: int, timeout_s: float) -> bool:
    # select() cannot take a descriptor above 1,023, but Windows has nothing else.
    with getattr(selectors, "PollSelector", selectors.SelectSelector)() as selector:
        selector.register(sock, event)
        return bool(selector.select(timeout_s))


async def _becomes_ready(sock: socket.socket, event: int, timeout_s: float) -> bool:
    loop = asyncio.get_running_loop()
    ready: asyncio.Future[bool] = loop.create_future()

    def wake(result: bool) -> None:
        if not ready.done():
            ready.set_result(result)

    watch, unwatch = ((loop.add_reader, loop.remove_reader) if event == READ
                      else (loop.add_writer, loop.remove_writer))
    try:
        watch(sock.fileno(), wake, True)
    except NotImplementedError:  # the default loop of Windows
        return await asyncio.to_thread(is_ready, sock, event, timeout_s)
    timer = loop.call_later(timeout_s, wake, False)
    try:
        return await ready
    finally:
        timer.cancel()
        unwatch(sock.fileno())


def block_on(steps: Steps[T], patience: Patience) -> T:
    """After a TimeoutError the steps can still be taken up again."""
    try:
        while True:
            sock, event = next(steps)
            while not is_ready(sock, event, patience.next_slice_s()):
                pass
    except StopIteration as end:
        result: T = end.value
        return result


async def wait_on(steps: Steps[T], patience: Patience) -> T:
    """The same, without blocking the event loop."""
    try:
        while True:
            sock, event = next(steps)
            while not await _becomes_ready(sock, event, patience.next_slice_s()):
                pass
    except StopIteration as end:
        result: T = end.value
        return result
