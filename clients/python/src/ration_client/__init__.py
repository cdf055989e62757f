"""A client for the Ration rate limiter.

The middleware is in `ration_client.asgi`, `.wsgi`, `.fastapi` and `.django`.
"""

from ._calls import Attributes
from ._client import AsyncRation, Ration
from ._decision import Decision, RuleDecision
from ._errors import RationDenied, RationError, RationUnavailable
from ._turn import AsyncTurn, Turn

__all__ = ["AsyncRation", "AsyncTurn", "Attributes", "Decision", "Ration", "RationDenied",
           "RationError", "RationUnavailable", "RuleDecision", "Turn"]
