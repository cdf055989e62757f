"""HTTP/1.1 over a pool of kept connections."""

from __future__ import annotations

import json
import re
import time
import weakref
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ._calls import Call, Outcome, decode_batch, encode_batch
from ._connection import Connection
from ._errors import RationError
from ._settings import Settings
from ._waiting import Steps

_MOST_KEPT = 64
# Even a server that is stopping leaves a connection open for a second after its last reply.
_SURELY_OPEN_S = 0.5
# A firewall may forget a connection, and then drop what is sent on it without a word.
_KEEP_S = 30

_STATUS = re.compile(rb"http/1\.[01] (\d{3})")
_LENGTH = re.compile(rb"\ncontent-length:\s*(\d+)")
_CHUNKED = re.compile(rb"\ntransfer-encoding:\s*chunked")
_CLOSING = re.compile(rb"^http/1\.0|\nconnection:\s*close")


class _Reply(NamedTuple):
    status: int
    head: bytes  # in lower case
    body: bytes

    def read_json(self) -> Any:
        """Raises RationError for Ration's errors, and ConnectionError for a proxy's."""
        is_problem = b"application/problem+json" in self.head
        if self.status in (502, 503, 504) and not is_problem:
            raise ConnectionError(f"a proxy answered {self.status}")
        with suppress(ValueError, KeyError, TypeError):
            if self.status == 200:
                return json.loads(self.body)
            raise RationError(json.loads(self.body)["detail"], self.status)
        raise RationError("the reply is not Ration's; check the URL", self.status)


def _read_chunks(connection: Connection) -> Steps[bytes]:
    chunks = []
    while size := int((yield from connection.read_through(b"\r\n")).split(b";")[0], 16):
        chunks.append((yield from connection.read(size + 2))[:-2])
    while (yield from connection.read_through(b"\r\n")).strip():
        pass
    return b"".join(chunks)


def _read_reply(connection: Connection) -> Steps[_Reply]:
    try:
        head = (yield from connection.read(5)).lower()
        if head == b"http/":  # another protocol may never send an empty line
            head += (yield from connection.read_through(b"\r\n\r\n")).lower()
        if status := _STATUS.match(head):
            if _CHUNKED.search(head):
                return _Reply(int(status[1]), head, (yield from _read_chunks(connection)))
            if length := _LENGTH.search(head):
                return _Reply(int(status[1]), head, (yield from connection.read(int(length[1]))))
            return _Reply(int(status[1]), head + b"connection: close", b"")
    except ValueError:
        pass
    raise RationError("the reply is not HTTP; check the URL", 502)


def _close_oldest(idle: deque[Connection], keep_count: int = 0) -> None:
    with suppress(IndexError):
        while len(idle) > keep_count:
            idle.popleft().close()


class Pool:
    """Safe for threads without a lock, as each use of the deque is atomic."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._idle: deque[Connection] = deque()
        weakref.finalize(self, _close_oldest, self._idle)

    def take(self) -> Connection | None:
        with suppress(IndexError):
            while True:
                connection = self._idle.pop()
                if time.monotonic() - connection.used_at < _KEEP_S and connection.is_quiet():
                    return connection
                connection.close()
        return None

    def keep(self, connection: Connection) -> None:
        self._idle.append(connection)
        _close_oldest(self._idle, _MOST_KEPT)

    def close(self) -> None:
        _close_oldest(self._idle)


class Exchange:
    """One request and its reply. The steps raise OSError if the server is unavailable."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.awaits_reply = False

    def get(self, path: str) -> Steps[Any]:
        return (yield from self._request(self._pool.take(), "GET", path, b"")).read_json()

    def batch(self, calls: Sequence[Call]) -> Steps[list[Outcome]]:
        """Only a connection that has lain idle can turn out stale, so only then is there a retry.

        Nobody can tell whether the server had read the first try.
        """
        kept = self._pool.take()
        may_repeat = kept is not None and time.monotonic() - kept.used_at > _SURELY_OPEN_S
        request = "POST", "/v1/batch?separate=true", encode_batch(calls, may_repeat)
        try:
            reply = yield from self._request(kept, *request)
        except OSError:
            if not may_repeat:
                raise
            reply = yield from self._request(None, *request)
        return decode_batch(reply.read_json(), len(calls))

    def _request(self, kept: Connection | None, method: str, path: str,
                 body: bytes) -> Steps[_Reply]:
        settings = self._pool.settings
        head = (f"{method} {settings.path_prefix}{path} HTTP/1.1\r\n{settings.header_lines}"
                f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n")
        connection = kept or (yield from Connection.open(settings))
        connection.used_at = time.monotonic()  # a busy process may read the reply much later
        try:
            yield from connection.write(head.encode() + body)
            self.awaits_reply = True
            reply = yield from _read_reply(connection)
        except BaseException:
            connection.close()
            raise
        finally:
            self.awaits_reply = False
        if _CLOSING.search(reply.head):
            connection.close()
        else:
            self._pool.keep(connection)
        return reply
