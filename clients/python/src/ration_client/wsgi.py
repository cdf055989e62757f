"""Middleware for Flask, Django and any other WSGI app."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ._calls import Attributes, Rules
from ._client import AsyncRation, Ration
from ._guard import Guard, Refusal, describe
from ._settings import Authorities
from ._turn import Turn

__all__ = ["RationMiddleware"]

Environ = dict[str, Any]


def _describe(environ: Environ) -> Attributes:
    # Servers pass on a path that lacks its first slash, and Flask routes it as if it had one.
    path = environ.get("SCRIPT_NAME", "") + "/" + environ.get("PATH_INFO", "").lstrip("/")
    host = environ.get("HTTP_HOST", environ.get("SERVER_NAME"))
    return describe(environ.get("REMOTE_ADDR"), environ["REQUEST_METHOD"],
                    path.encode("latin-1", "replace"), host)


class _Body:
    """The server closes a body when it has been sent, has failed, or the client has gone."""

    def __init__(self, chunks: Iterable[bytes], turn: Turn) -> None:
        self._chunks = chunks
        self._turn = turn

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._chunks)

    def close(self) -> None:
        try:
            getattr(self._chunks, "close", lambda: None)()
        finally:
            self._turn.end()


class RationMiddleware(Guard[Environ]):
    """`attributes` and `cost` get the environ. The turn is `environ["ration"]`."""

    def __init__(self, app: Callable[[Environ, Any], Iterable[bytes]], *, url: str | None = None,
                 token: str | None = None, timeout: float | None = None, ca: Authorities = None,
                 client: Ration | AsyncRation | None = None,
                 attributes: Callable[[Environ], Attributes | None] | None = None,
                 cost: int | Callable[[Environ], int] | None = None, rules: Rules = None,
                 fail_closed: bool = False) -> None:
        super().__init__(url=url, token=token, timeout=timeout, ca=ca, client=client,
                         attributes=attributes, cost=cost, rules=rules, fail_closed=fail_closed)
        self.app = app

    def __call__(self, environ: Environ, start_response: Callable[..., Any]) -> Iterable[bytes]:
        turn = self._admit(environ, _describe(environ))
        if isinstance(turn, Refusal):
            start_response(f"{turn.status} {turn.title}", list(turn.headers.items()))
            return [] if environ["REQUEST_METHOD"] == "HEAD" else [turn.body]
        turn._wait_out_delay()
        limit_headers = turn.decision.headers.items()

        def start_with_limits(status: str, headers: list[tuple[str, str]],
                              exc_info: Any = None) -> Any:
            return start_response(status, [*headers, *limit_headers], exc_info)

        environ["ration"] = turn
        try:
            chunks = self.app(environ, start_with_limits)
        except BaseException:
            turn.end()
            raise
        return _Body(chunks, turn) if turn.decision.ticket else chunks
