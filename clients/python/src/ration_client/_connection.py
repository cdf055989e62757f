"""One socket to the server. It never blocks, so any thread or event loop may use it next."""

from __future__ import annotations

import errno
import os
import socket
import ssl
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from ._settings import Settings
from ._waiting import READ, WRITE, Steps, is_ready

T = TypeVar("T")
_Address = tuple[int, Any]  # a family, and what connect() takes for it


def _resolve(host: str, port: int, flags: int = 0) -> list[_Address]:
    """IPv4 comes first, as that is what the server listens on if its name has both."""
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=flags)
    return sorted(((family, address) for family, _, _, _, address in found),
                  key=lambda pair: pair[0] != socket.AF_INET)


def _addresses(settings: Settings) -> Steps[list[_Address]]:
    if settings.socket_path:
        return [(socket.AF_UNIX, settings.socket_path)]
    try:
        return _resolve(settings.host, settings.port, socket.AI_NUMERICHOST)
    except socket.gaierror:
        pass

    # Looking a name up blocks, with no timeout. A thread does it, and then closes its bell.
    found: Future[list[_Address]] = Future()
    ear, bell = socket.socketpair()

    def look_up() -> None:
        with bell:
            try:
                socket.socket().close()  # with no file to spare, a look-up would blame the name
                found.set_result(_resolve(settings.host, settings.port))
            except Exception as error:
                found.set_exception(error)

    with ear:
        threading.Thread(target=look_up, name="ration-lookup", daemon=True).start()
        yield ear, READ
    return found.result()


class Connection:
    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock
        self._input = bytearray()
        self.used_at = time.monotonic()

    @classmethod
    def open(cls, settings: Settings) -> Steps[Connection]:
        failures = []
        for family, address in (yield from _addresses(settings)):
            try:
                connection = cls(socket.socket(family))
                yield from connection._connect(address, settings)
                return connection
            except OSError as failure:
                failures.append(failure)
        raise failures[0]

    def _connect(self, address: Any, settings: Settings) -> Steps[None]:
        try:
            self._socket.setblocking(False)
            code = self._socket.connect_ex(address)
            if code in (errno.EINPROGRESS, errno.EWOULDBLOCK):
                yield self._socket, WRITE
                code = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
            if code:
                raise OSError(code, os.strerror(code))
            if not settings.socket_path:
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if settings.tls:
                self._socket = secure = settings.tls.wrap_socket(
                    self._socket, server_hostname=settings.host, do_handshake_on_connect=False)
                yield from self._when_ready(READ, secure.do_handshake)
        except BaseException:
            self.close()
            raise

    def _when_ready(self, event: int, operation: Callable[..., T], *arguments: Any) -> Steps[T]:
        while True:
            try:
                return operation(*arguments)
            except BlockingIOError:
                awaited = event
            except ssl.SSLWantReadError:
                awaited = READ
            except ssl.SSLWantWriteError:
                awaited = WRITE
            yield self._socket, awaited

    def write(self, data: bytes) -> Steps[None]:
        rest = memoryview(data)
        while rest:
            rest = rest[(yield from self._when_ready(WRITE, self._socket.send, rest)):]

    def _receive(self) -> Steps[None]:
        data = yield from self._when_ready(READ, self._socket.recv, 65536)
        if not data:
            raise ConnectionError("the connection was closed before the answer")
        self._input += data

    def read(self, count: int) -> Steps[bytes]:
        while len(self._input) < count:
            yield from self._receive()
        data = bytes(self._input[:count])
        del self._input[:count]
        return data

    def read_through(self, end: bytes, most_bytes: int = 65536) -> Steps[bytes]:
        while (index := self._input.find(end)) < 0:
            if len(self._input) > most_bytes:
                raise ValueError("a line is too long")
            yield from self._receive()
        return (yield from self.read(index + len(end)))

    def is_quiet(self) -> bool:
        """False if the server has closed it, or has sent what nobody asked for."""
        return not self._input and not is_ready(self._socket, READ, 0)

    def close(self) -> None:
        """Tells the server nothing, so a forked child may close its copy."""
        self._socket.close()
