"""What Ration answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict


class RuleDecision(TypedDict):
    name: str
    limit: int
    used: int
    remaining: int
    retry_after: float | None
    reset_after: float


class Decision:
    """The fields of the HTTP API's answer. Times are seconds. It is true if it is allowed."""

    allowed: bool
    remaining: int | None
    retry_after: float | None
    reset_after: float
    delay: float
    degraded: bool
    denied_by: Sequence[str]
    shadow_denied_by: Sequence[str]
    rules: Sequence[RuleDecision]

    # The server leaves these out when they have nothing to say.
    status: int = 200
    headers: Mapping[str, str] = {}
    reason: str | None = None
    message: str | None = None
    denied_on: Sequence[str] | None = None
    ticket: str | None = None
    fair: bool = False
    fell_back: bool = False
    uncounted: bool = False
    repeated: bool = False

    remembered: bool = False  # the server is unavailable, and gave this denial earlier

    def __init__(self, fields: dict[str, Any]) -> None:
        self.__dict__ = fields

    @classmethod
    def without_server(cls, **fields: Any) -> Decision:
        """One that the client gives in an outage."""
        return cls({"allowed": True, "remaining": None, "retry_after": 0, "reset_after": 0,
                    "delay": 0, "degraded": False, "denied_by": (), "shadow_denied_by": (),
                    "rules": (), **fields})

    def __bool__(self) -> bool:
        return self.allowed

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in vars(self).items() if name != "ticket")
        return f"Decision({', '.join(shown)})"
