"""What all middleware shares: from a request to its turn, or to a refusal."""

from __future__ import annotations

import functools
import inspect
import ipaddress
import json
import os
from collections.abc import Awaitable, Callable, Mapping
from http import HTTPStatus
from typing import Any, Generic, TypeVar, Union
from urllib.parse import quote

from ._calls import Attributes, Call, Outcome, Rules
from ._chores import log
from ._client import AsyncRation, Ration
from ._decision import Decision
from ._errors import RationError, RationUnavailable
from ._session import Session
from ._settings import DEFAULT_TIMEOUT_S, Authorities
from ._turn import AsyncTurn, Turn

Request = TypeVar("Request")
T = TypeVar("T")
Option = Callable[[Request], Union[T, Awaitable[T]]]

_MOST_VALUE_BYTES = 8192
_STATUS_IF_TOO_LONG = {"path": 414, "host": 431, "ip": 431, "method": 431}


class Refusal:
    """The response to a request that may not go ahead."""

    def __init__(self, status: int, detail: str | None, headers: Mapping[str, str]) -> None:
        self.status = status
        self.title = HTTPStatus(status).phrase
        self.detail = detail
        self.limit_headers = {**headers, "Cache-Control": "no-store"}
        self.body = json.dumps({"type": "about:blank", "title": self.title, "status": status,
                                "detail": detail}).encode()
        self.headers = {**self.limit_headers, "Content-Type": "application/problem+json",
                        "Content-Length": str(len(self.body))}


HUNG_UP = Refusal(408, "The client hung up.", {})


def describe(ip: str | None, method: str, path: bytes, host: str | None) -> Attributes:
    """`path` is decoded, as routers see it. Ration decodes once, so it is encoded again."""
    return {"ip": ip or None, "method": method, "path": quote(path, safe="/!$&'()*+,:;=@"),
            "host": host}


def _has_lost_peer(scope: Mapping[str, Any]) -> bool:
    """After a reset, an ASGI server knows only its own end of a TCP connection.

    A Unix socket has no IP address at either end. Some releases of Starlette's TestClient name no
    client either, and are known by their extension.
    """
    if scope.get("client") or "http.response.debug" in (scope.get("extensions") or {}):
        return False
    try:
        return bool(ipaddress.ip_address((scope.get("server") or [""])[0]))
    except ValueError:
        return False


@functools.cache
def _shared_client(url: str | None, token: str | None, timeout: float | None, ca: str | None,
                   _variables: object) -> Ration:
    """Guards with the same settings share their connections, and learn of an outage together."""
    return Ration(url, token=token, timeout=DEFAULT_TIMEOUT_S if timeout is None else timeout,
                  ca=ca)


def _value(option: object, request: object) -> Any:
    return option(request) if callable(option) else option


async def _awaited_value(option: object, request: object) -> Any:
    value = _value(option, request)
    return await value if inspect.isawaitable(value) else value


class Guard(Generic[Request]):
    def __init__(self, *, url: str | None = None, token: str | None = None,
                 timeout: float | None = None, ca: Authorities = None,
                 client: Ration | AsyncRation | None = None,
                 attributes: Option[Request, Attributes | None] | None = None,
                 cost: int | Option[Request, int] | None = None, rules: Rules = None,
                 fail_closed: bool = False) -> None:
        """`attributes` and `cost` get the request, and may be async where the app is."""
        if client and (url, token, timeout, ca) != (None,) * 4:
            raise ValueError("url, token, timeout and ca do not go with client; give them to it")
        self._client = client or _shared_client(
            url, token, timeout, os.fspath(ca) if ca else None,
            frozenset(item for item in os.environ.items() if item[0].startswith("RATION_")))
        self._attributes = attributes
        self._cost = cost
        self._rules = rules
        self._fails_closed = fail_closed

    def _admit(self, request: Request, described: Attributes,
               scope: Mapping[str, Any] | None = None) -> Turn | Refusal:
        """The turn's delay is still to be waited out."""
        session = self._client._session
        check = self._check(described, _value(self._attributes, request),
                            _value(self._cost, request), scope)
        if isinstance(check, Refusal):
            return check
        verdict = self._judge(session, session.call(check))
        return verdict if isinstance(verdict, Refusal) else Turn(session, check, verdict)

    async def _admit_async(self, request: Request, described: Attributes,
                           scope: Mapping[str, Any] | None) -> AsyncTurn | Refusal:
        session = self._client._session
        check = self._check(described, await _awaited_value(self._attributes, request),
                            await _awaited_value(self._cost, request), scope)
        if isinstance(check, Refusal):
            return check
        verdict = self._judge(session, await session.call_async(check))
        return verdict if isinstance(verdict, Refusal) else AsyncTurn(session, check, verdict)

    def _check(self, described: Attributes, added: Any, cost: Any,
               scope: Mapping[str, Any] | None) -> Call | Refusal:
        attributes = {**described, **(added or {})}
        # Else a client could shed its address, and with it its limit or ban, by hanging up at once.
        if scope and not attributes["ip"] and _has_lost_peer(scope):
            return HUNG_UP
        for name, status in _STATUS_IF_TOO_LONG.items():
            value = attributes[name]
            if isinstance(value, str) and len(value.encode("utf-8", "replace")) > _MOST_VALUE_BYTES:
                return Refusal(status, f"The {name} is too long.", {})
        try:
            return Call("check", attributes, cost, self._rules)
        except RationError as error:
            return self._failure(error)

    def _judge(self, session: Session, outcome: Outcome) -> Decision | Refusal:
        if isinstance(outcome, RationError):
            return self._failure(outcome)
        if isinstance(outcome, RationUnavailable):
            session.link.log_outage(
                "requests get 503" if self._fails_closed else "requests pass unlimited")
            if self._fails_closed:
                return Refusal(503, "The rate limiter is unavailable.", {"Retry-After": "1"})
            return Decision.without_server(uncounted=True)
        if outcome.allowed:
            return outcome
        return Refusal(503 if outcome.status == 503 else 429, outcome.message, outcome.headers)

    @staticmethod
    def _failure(error: RationError) -> Refusal:
        """Never fails open, or a client could pass by sending what Ration refuses."""
        log.error("Ration refused a check: %s", error)
        return Refusal(500, "The rate limiter could not check this request.", {})
