"""The exceptions. None derives from another, so catching an outage never hides an error."""

from __future__ import annotations

from ._decision import Decision


class RationError(Exception):
    """Ration answered with an error, which has an HTTP `status`."""

    def __init__(self, detail: str, status: int) -> None:
        super().__init__(detail, status)
        self.detail = detail
        self.status = status

    def __str__(self) -> str:
        return f"{self.detail} (status {self.status})"


class RationUnavailable(Exception):
    """Ration cannot be reached, or has not answered in time."""


class RationDenied(Exception):
    """No wait helps, or none that is as short as the caller wants."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision

    def __str__(self) -> str:
        return self.decision.message or f"The turn would come only after {self.decision.delay:g} s."
