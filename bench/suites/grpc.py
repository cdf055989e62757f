"""Server CPU for one call to Envoy's rate limit service."""

import json
import random
import re
import socket
import struct
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

from runner import build, peers, process
from runner.machine import cores
from runner.model import Failure, Row, Subject
from runner.process import LOOPBACK
from suites.auth import ration_auth
from suites.http import CONNECTIONS, KEYS

STREAMS = 32
LIMIT = 4_000_000_000
METHOD = "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit"
CONFIG = f"""
domain: edge
descriptors:
  - key: remote_address
    rate_limit: {{name: per-address, unit: year, requests_per_unit: {LIMIT}}}
"""
# What Envoy sends. After a connection's first call each is one byte, an index into HPACK's table.
HEADERS = {":method": "POST", ":scheme": "http", ":path": METHOD, ":authority": "ration",
           "te": "trailers", "grpc-timeout": "20m", "content-type": "application/grpc",
           "x-envoy-internal": "true", "x-forwarded-for": "10.0.0.1",
           "x-envoy-expected-rq-timeout-ms": "20"}
DATA_FRAME, HEADERS_FRAME, SETTINGS_FRAME, WINDOW_FRAME = 0, 1, 4, 8
END_STREAM, END_HEADERS = 1, 4

Load = Callable[[int, Path, Sequence[int]], None]  # makes a call for each key, on a port


def _sized(data: bytes) -> bytes:
    return bytes([len(data)]) + data


def _address(key: int) -> str:
    return socket.inet_ntoa(struct.pack(">I", 10 << 24 | key))


def _message(key: int) -> bytes:
    entry = b"\x0a" + _sized(b"remote_address") + b"\x12" + _sized(_address(key).encode())
    request = b"\x0a" + _sized(b"edge") + b"\x12" + _sized(b"\x0a" + _sized(entry))
    return struct.pack(">BI", 0, len(request)) + request


def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return struct.pack(">IBI", len(payload) << 8 | kind, flags, stream) + payload


class _Connection(ExitStack):
    """As much of HTTP/2 as it takes to send different messages, which h2load cannot."""

    def __init__(self, port: int) -> None:
        super().__init__()
        self._socket = self.enter_context(socket.create_connection((LOOPBACK, port), timeout=10))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input = self.enter_context(self._socket.makefile("rb"))
        self._socket.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + _frame(SETTINGS_FRAME, 0, 0, b"")
                             + _frame(WINDOW_FRAME, 0, 0, struct.pack(">I", 1 << 30)))
        self._stream, self._unanswered = 1, 0

    def send(self, keys: Sequence[int]) -> None:
        frames, head = [], bytes(range(0xBD + len(HEADERS), 0xBD, -1))
        for key in keys:
            frames += [_frame(HEADERS_FRAME, END_HEADERS, self._stream,
                              head if self._stream > 1 else self._first_head()),
                       _frame(DATA_FRAME, END_STREAM, self._stream, _message(key))]
            self._stream += 2
        self._socket.sendall(b"".join(frames))
        self._unanswered = len(keys)

    @staticmethod
    def _first_head() -> bytes:
        return b"".join(b"\x40" + _sized(name.encode()) + _sized(value.encode())
                        for name, value in HEADERS.items())

    def await_replies(self) -> None:
        while self._unanswered:
            size_and_kind, flags, _ = struct.unpack(">IBI", self._input.read(9))
            self._input.read(size_and_kind >> 8)
            self._unanswered -= size_and_kind & 255 == HEADERS_FRAME and flags & END_STREAM


def _own_load(port: int, _folder: Path, keys: Sequence[int]) -> None:
    try:
        with ExitStack() as stack:
            connections = [stack.enter_context(_Connection(port)) for _ in range(CONNECTIONS)]
            for turn, start in enumerate(range(0, len(keys), STREAMS)):
                connections[turn % CONNECTIONS].await_replies()
                connections[turn % CONNECTIONS].send(keys[start:start + STREAMS])
            for connection in connections:
                connection.await_replies()
    except (OSError, struct.error) as error:
        raise Failure(f"the server did not answer: {error!r}") from error


def _h2load(port: int, folder: Path, keys: Sequence[int]) -> None:
    (folder / "body").write_bytes(_message(keys[0]))
    headers = [f"--header={name}: {value}" for name, value in HEADERS.items() if name[0] != ":"]
    output = process.run(process.pinned(cores(2)[1:], [
        peers.program("h2load"), "--requests", str(len(keys)),
        "--clients", str(CONNECTIONS), "--max-concurrent-streams", str(STREAMS),
        "--data", str(folder / "body"), *headers, f"http://{LOOPBACK}:{port}{METHOD}"]))
    if not re.search(rf"\b{len(keys)} succeeded", output):
        raise Failure(f"some calls went wrong: {output}")


def _prove_that_it_counted(http_port: int, key: int, calls: int) -> None:
    entries = [{"key": "remote_address", "value": _address(key)}]
    with closing(HTTPConnection(LOOPBACK, http_port, timeout=10)) as connection:
        connection.request("POST", "/json", json.dumps(
            {"domain": "edge", "descriptors": [{"entries": entries, "hitsAddend": 0}]}))
        counted = LIMIT - json.load(connection.getresponse())["statuses"][0]["limitRemaining"]
    if counted != calls:
        raise Failure(f"the server counted {counted} of a key's {calls} calls")


def _cpu_us_per_call(load: Load, key_count: int, calls: int) -> float:
    warm_up = [number % key_count for number in range(KEYS)]
    keys = random.Random(1).choices(range(key_count), k=calls)
    with process.scratch() as folder:
        port, http_port = process.free_port(), process.free_port()
        (folder / "limits").mkdir()
        (folder / "limits" / "edge.yaml").write_text(CONFIG)
        command = [str(build.ration()), "serve", "--envoy-config", str(folder / "limits"),
                   "--threads", "1", "--grpc", f"{LOOPBACK}:{port}",
                   "--http", f"{LOOPBACK}:{http_port}", "--admin", "off"]
        with process.serving(process.pinned(cores(2)[:1], command), port) as pid:
            load(port, folder, warm_up)
            before_s = process.cpu_seconds(pid)
            load(port, folder, keys)
            spent_s = process.cpu_seconds(pid) - before_s
            _prove_that_it_counted(http_port, keys[-1], (warm_up + keys).count(keys[-1]))
            return spent_s * 1e6 / calls


def rows(quick: bool) -> list[Row]:
    auth = ration_auth(quick)

    def row(work: str, load: Load, key_count: int) -> Row:
        subject = Subject("ration serve, gRPC", "µs", lambda: _cpu_us_per_call(
            load, key_count, 200_000 if quick else 640_000))
        return Row(f"Server CPU per gRPC call, {STREAMS} streams a connection, {work}", subject,
                   auth, most_cost=1.0)

    return [row(f"{KEYS:,} keys", _own_load, KEYS), row("one key, from h2load", _h2load, 1)]
