"""What a suite describes: subjects to measure, and rows that compare them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass


class Failure(Exception):
    """A benchmark did not do the work that it claims to measure."""


class Skipped(Exception):
    """Something that a subject needs is absent. The message says how to get it."""


@dataclass(frozen=True, eq=False)
class Subject:
    """One thing to measure, at a cost where less is better. A suite's rows may share one."""

    name: str
    unit: str
    measure: Callable[[], float]
    once: bool = False  # the figure hardly varies, or one run is long enough to settle it


class Readings:
    """A run that gives several figures, each for a subject. A round runs it only once."""

    def __init__(self, run: Callable[[], Mapping[str, float]]) -> None:
        self._run = run
        self._unread: dict[str, float] = {}

    def subject(self, name: str, unit: str, figure: str, once: bool = False) -> Subject:
        def measure() -> float:
            if figure not in self._unread:
                self._unread = dict(self._run())
            return self._unread.pop(figure)
        return Subject(name, unit, measure, once)


@dataclass(frozen=True)
class Row:
    """A line of the table, with at most one target."""

    work: str
    ration: Subject
    peer: Subject | None = None
    least_speed: float | None = None  # the peer's cost over Ration's
    most_cost: float | None = None  # Ration's cost over the peer's; with no peer, in its own unit
    has_ratio: bool = True  # false where the figures only stand side by side
