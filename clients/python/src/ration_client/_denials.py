"""Remembers who was denied, so that an outage lets none of them through."""

from __future__ import annotations

import math
import threading
import time
from collections import Counter, OrderedDict
from typing import NamedTuple, Optional

from ._answer import Answer
from ._calls import Call

_MOST_KEYS = 10_000
_MOST_COSTS = 4  # of one key

# The attributes on which a denial depends, and the `rules` of its call
_Shape = tuple[tuple[str, ...], Optional[frozenset[str]]]
_Key = tuple[_Shape, int]


class _Denial(NamedTuple):
    cost: int
    until: float
    answer: Answer


def _key(shape: _Shape, call: Call) -> _Key:
    """Holds a hash, as the values may be long or secret. Python seeds it at random."""
    return shape, hash(tuple(call.attributes.get(name, "") for name in shape[0]))


def _rules(call: Call) -> frozenset[str] | None:
    return None if call.rules is None else frozenset(call.rules)


class Denials:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._denials: OrderedDict[_Key, list[_Denial]] = OrderedDict()  # the oldest first
        self._shapes: Counter[_Shape] = Counter()

    def _keys_of(self, call: Call) -> list[_Key]:
        rules = _rules(call)
        return [key for shape in self._shapes
                if shape[1] == rules and (key := _key(shape, call)) in self._denials]

    def _replace(self, key: _Key, denials: list[_Denial]) -> None:
        shape = key[0]
        self._shapes[shape] += bool(denials) - bool(self._denials.pop(key, None))
        if denials:
            self._denials[key] = denials
        elif not self._shapes[shape]:
            del self._shapes[shape]

    def note(self, call: Call, answer: Answer) -> None:
        """Takes the server's answer to a check."""
        if not answer.allowed:
            self._remember(call, answer)
        elif self._denials:
            with self._lock:
                for key in self._keys_of(call):
                    self._replace(key, [old for old in self._denials[key] if old.cost > call.cost])

    def _remember(self, call: Call, answer: Answer) -> None:
        names = call.attributes if answer.denied_on is None else answer.denied_on
        key = _key((tuple(names), _rules(call)), call)
        now = time.monotonic()
        until = math.inf if answer.retry_after is None else now + answer.retry_after
        with self._lock:
            denials = [old for old in self._denials.get(key, ())
                       if old.cost != call.cost and old.until > now]
            self._replace(key, sorted([*denials, _Denial(call.cost, until, answer)])[:_MOST_COSTS])
            if len(self._denials) > _MOST_KEYS:
                self._replace(next(iter(self._denials)), [])

    def recall(self, call: Call) -> Answer | None:
        """The longest denial that still holds for the call, with what is left of its wait."""
        with self._lock:
            longest = max((denial for key in self._keys_of(call) for denial in self._denials[key]
                           if denial.cost <= call.cost), key=lambda old: old.until, default=None)
        if longest is None or (left_s := longest.until - time.monotonic()) <= 0:
            return None
        if left_s == math.inf:
            return longest.answer
        return Answer({**vars(longest.answer), "retry_after": left_s,
                       "headers": {"Retry-After": str(math.ceil(left_s))}})
