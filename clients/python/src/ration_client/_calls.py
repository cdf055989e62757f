"""Calls, and the JSON of a batch of them."""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Union
from uuid import UUID

from ._decision import Decision
from ._errors import RationError, RationUnavailable

Attributes = Mapping[str, Union[str, int, float, bool, UUID, None]]
Rules = Union[str, Sequence[str], None]
TrueCost = Union[int, Attributes]  # the attributes are those from which rules take their cost
Outcome = Union[Decision, RationError, RationUnavailable]

_MOST_CALLS = 1000
_MOST_BYTES = 2**20 - _MOST_CALLS * 64  # leaves room for commas and idempotency keys
_MOST_NUMBER = 10**15
_COUNTING = ("check", "charge", "refund")  # repeating any other does no harm

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def _text(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return int.__repr__(value)  # an enum's would be its name
    if isinstance(value, float):
        return str(int(value) if value.is_integer() else value)
    if isinstance(value, UUID):
        return str(value)
    raise TypeError(f"the attribute {name!r} must be a str, number, bool, UUID or None, "
                    f"not {type(value).__name__}")


def _texts(attributes: Attributes | None) -> dict[str, str]:
    """The attributes as Ration reads them."""
    return {name: value if isinstance(value, str) else _text(name, value)
            for name, value in (attributes or {}).items() if value is not None}


class Call:
    """One item of a batch. What would spoil the JSON of the whole batch is refused here."""

    __slots__ = ("op", "attributes", "cost", "rules", "ticket", "json")

    def __init__(self, op: str, attributes: Attributes | None = None, cost: int | None = None,
                 rules: Rules = None, **more: str | float) -> None:
        self.op = op
        self.ticket = more.get("ticket", "")
        self.attributes = _texts(attributes)
        self.cost = 1 if cost is None else cost
        self.rules = None if rules is None else (rules,) if isinstance(rules, str) else tuple(rules)

        if not "".join(self.attributes).isprintable():
            raise RationError("the name of an attribute must be printable text", 400)
        if isinstance(cost, str):
            raise RationError('"cost" must be a number, not text', 400)
        if cost is not None:
            more["cost"] = cost
        for name, value in more.items():
            if not isinstance(value, str) and not (
                    isinstance(value, (int, float)) and 0 <= value <= _MOST_NUMBER):
                raise RationError(f'"{name}" cannot be {value!r}', 400)
        item: dict[str, Any] = {"op": op, "attributes": self.attributes, **more}
        if self.rules is not None:
            item["rules"] = [rule if isinstance(rule, str) else repr(rule) for rule in self.rules]
        self.json = _encode(item).encode("utf-8", "replace")
        if len(self.json) > _MOST_BYTES:
            raise RationError("the call is too large for a request of 1 MiB", 413)

    @property
    def ends_ticket(self) -> bool:
        return self.op in ("release", "settle")


def settlement(ticket: str, used: TrueCost) -> Call:
    if isinstance(used, Mapping):
        return Call("settle", used, ticket=ticket)
    return Call("settle", cost=used, ticket=ticket)


def batches(calls: Iterable[Call]) -> Iterator[list[Call]]:
    """Splits the calls so that each part is within the server's limits."""
    batch: list[Call] = []
    size = 0
    for call in calls:
        size += len(call.json)
        if len(batch) == _MOST_CALLS or size > _MOST_BYTES:
            yield batch
            batch, size = [], len(call.json)
        batch.append(call)
    if batch:
        yield batch


def encode_batch(calls: Sequence[Call], may_repeat: bool) -> bytes:
    """An idempotency key takes the server's memory, so only what may be sent twice gets one."""
    return b"[%b]" % b",".join(
        b'%b,"idempotency_key":"%b"}' % (call.json[:-1], secrets.token_urlsafe(16).encode())
        if may_repeat and call.op in _COUNTING else call.json for call in calls)


def decode_batch(items: Any, count: int) -> list[Outcome]:
    try:
        if isinstance(items, list) and len(items) == count:
            return [Decision(item) if "allowed" in item
                    else RationError(item["detail"], item["status"]) for item in items]
    except (KeyError, TypeError):
        pass
    raise RationError("the reply is not Ration's; check the URL", 502)


def decision_of(outcome: Outcome) -> Decision:
    if isinstance(outcome, Decision):
        return outcome
    # A whole batch may have failed with one exception, and each caller needs its own traceback.
    raise type(outcome)(*outcome.args)
