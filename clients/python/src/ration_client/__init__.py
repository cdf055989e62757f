"""A client for the Ration rate limiter.

The middleware is in `ration_client.asgi`, `.wsgi`, `.fastapi` and `.django`.
"""

from ._answer import Answer, RuleAnswer
from ._calls import Attributes
from ._client import AsyncRation, Ration
from ._errors import RationDenied, RationError, RationUnavailable
from ._turn import AsyncTurn, Turn

__all__ = ["Answer", "AsyncRation", "AsyncTurn", "Attributes", "Ration", "RationDenied",
           "RationError", "RationUnavailable", "RuleAnswer", "Turn"]
