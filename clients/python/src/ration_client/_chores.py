"""Work for a thread that lives only while there is some."""

from __future__ import annotations

import logging
import threading
import weakref
from collections.abc import Callable

log = logging.getLogger("ration_client")

_PAUSE_S = 0.1


class Chore:
    """Calls a method ten times a second, for as long as that returns True.

    The thread keeps neither the process nor the method's object alive.
    """

    def __init__(self, name: str, work: Callable[[], bool]) -> None:
        self._name = name
        self._work = weakref.WeakMethod(work)
        self._lock = threading.Lock()
        self._alarm = threading.Event()
        self._is_wanted = self._is_running = False

    def start(self, at_once: bool = False) -> None:
        """The method will be called at least once more."""
        with self._lock:
            self._is_wanted = True
            if at_once:
                self._alarm.set()
            if not self._is_running:
                try:
                    threading.Thread(target=self._run, name=self._name, daemon=True).start()
                    self._is_running = True
                except RuntimeError as error:
                    log.warning("Cannot start the thread %s: %s", self._name, error)

    def _work_once(self) -> bool:
        work = self._work()
        try:
            return work is not None and work()
        except Exception:
            log.exception("The thread %s failed, and will try again", self._name)
            return True

    def _run(self) -> None:
        while True:
            self._is_wanted = False
            self._alarm.clear()
            has_more = self._work_once()
            self._alarm.wait(_PAUSE_S)
            with self._lock:
                if not (has_more or self._is_wanted):
                    self._is_running = False
                    return
