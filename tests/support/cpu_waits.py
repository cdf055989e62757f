"""How long a busy machine has kept a process from running, so that a test of a real timeout can
tell that from a fault."""

import contextlib
import os
import threading
import time
from pathlib import Path


def waited_seconds(*pids):
    """The time that their threads have been ready and had no core, and that a hypervisor has taken.
    Only differences mean anything."""
    total = int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")
    for pid in pids:
        for path in Path(f"/proc/{pid}/task").glob("*/schedstat"):
            with contextlib.suppress(OSError):
                total += int(path.read_text().split()[1]) / 1e9
    return total


class Starvation(contextlib.AbstractContextManager):
    """Watches a process. Afterwards `seconds` is at least the most that it waited within any span
    of the given length."""

    def __init__(self, pid, span_seconds):
        self._pid, self._span_seconds = pid, span_seconds
        self._samples = []
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def _sample(self):
        self._samples.append((time.monotonic(), waited_seconds(self._pid), time.monotonic()))

    def _watch(self):
        while not self._is_over.wait(self._span_seconds / 10):
            self._sample()

    def __enter__(self):
        self._sample()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_over.set()
        self._thread.join()
        self._sample()
        self.seconds, first = 0, 0
        for (began, _, _), (_, waited, _) in zip(self._samples, self._samples[1:]):
            while self._samples[first + 1][2] <= began - self._span_seconds:
                first += 1
            self.seconds = max(self.seconds, waited - self._samples[first][1])
