"""Remembers who was denied, so that an outage lets none of them through."""

from __future__ import annotations

import math
import threading
import time
from collections import Counter, OrderedDict
from typing import Any, NamedTuple, Optional

from ._calls import Call
from ._decision import Decision

_MOST_KEYS = 10_000
_MOST_COSTS = 4  # of one key
_KEPT_FIELDS = ("status", "reason", "message", "denied_by", "rules")

# The attributes on which a denial depends, and the `rules` of its call
_Shape = tuple[tuple[str, ...], Optional[frozenset[str]]]
_Key = tuple[_Shape, int]


class _Denial(NamedTuple):
    cost: int
    until: float
    fields: tuple[Any, ...]  # those of _KEPT_FIELDS
    policy: str | None  # tells a turn that it waits for a slot, which may come free much sooner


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

    def note(self, call: Call, decision: Decision) -> None:
        """Takes the server's answer to a check."""
        if not decision.allowed:
            self._remember(call, decision)
        elif self._denials:
            with self._lock:
                for key in self._keys_of(call):
                    self._replace(key, [old for old in self._denials[key] if old.cost > call.cost])

    def _remember(self, call: Call, decision: Decision) -> None:
        names = call.attributes if decision.denied_on is None else decision.denied_on
        key = _key((tuple(names), _rules(call)), call)
        now = time.monotonic()
        until = math.inf if decision.retry_after is None else now + decision.retry_after
        denial = _Denial(call.cost, until, tuple(getattr(decision, name) for name in _KEPT_FIELDS),
                         decision.headers.get("RateLimit-Policy"))
        with self._lock:
            denials = [old for old in self._denials.get(key, ())
                       if old.cost != call.cost and old.until > now]
            self._replace(key, sorted([*denials, denial])[:_MOST_COSTS])
            if len(self._denials) > _MOST_KEYS:
                self._replace(next(iter(self._denials)), [])

    def recall(self, call: Call) -> Decision | None:
        """The longest denial that still holds for the call, with what is left of its wait."""
        with self._lock:
            longest = max((denial for key in self._keys_of(call) for denial in self._denials[key]
                           if denial.cost <= call.cost), key=lambda old: old.until, default=None)
        if longest is None or (left_s := longest.until - time.monotonic()) <= 0:
            return None
        ends = left_s < math.inf
        headers = {"Retry-After": str(math.ceil(left_s))} if ends else {}
        if longest.policy:
            headers["RateLimit-Policy"] = longest.policy
        return Decision.without_server(
            allowed=False, remembered=True, remaining=0, retry_after=left_s if ends else None,
            headers=headers, **dict(zip(_KEPT_FIELDS, longest.fields)))
