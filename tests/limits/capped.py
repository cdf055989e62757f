"""The real program under a cap on its memory, and a way to ask at each of its listeners."""

import contextlib
import functools
import re
import struct

from envoy_wire import DATA, END_STREAM, HEADERS, WINDOW_UPDATE, Http2, frame, head, prefixed
from harness import Connection, launcher
from resp_wire import Wire

KIB, MIB = 2**10, 2**20
FRAME_SIZE = 16 * KIB

POLICY = """
attributes:
  user: {header: X-User, fold: true}
  session: {cookie: session}
  page: {query: page}
rules:
  - {name: r, key: [user, session, page, ip, path], limit: 1000000000/s}
"""
CONFIG = """
domain: edge
descriptors: [{key: user, rate_limit: {unit: second, requests_per_unit: 1000000000}}]
"""


@functools.cache
def is_sanitized(program):
    return bool(re.search(rb"__[at]san_init", program.read_bytes()))


def cap(program, size):
    """What to put before a command. A sanitizer maps terabytes, so such a build goes uncapped."""
    return [] if is_sanitized(program) else ["prlimit", f"--data={size}", "--core=0"]


@contextlib.contextmanager
def capped_server(program, folder, size, prefix=None):
    """One serving thread, with every listener on."""
    (folder / "envoy").mkdir(exist_ok=True)
    (folder / "envoy" / "edge.yaml").write_text(CONFIG)
    listeners = [f"--{name}=127.0.0.1:0" for name in ("admin", "resp", "grpc")]
    with launcher(program, folder) as launch:
        yield launch(*listeners, "--threads=1", "--memory=1MiB", "--envoy-config", folder / "envoy",
                     policy=POLICY, prefix=prefix or cap(program, size))


def connect(server, listener):
    """A connection to "http", "admin" or "resp", which is closed with the server."""
    if listener == "http":
        return server.connect()
    name, kind = {"admin": ("dashboard", Connection), "resp": ("Redis", Wire)}[listener]
    server.connections.append(kind(server.await_log(rf"{name} .*on (\S+)")[1]))
    return server.connections[-1]


def grpc_outcome(server, message, frame_size=FRAME_SIZE):
    """Sends one call in frames of that size. True if it gets a message, and not just a status."""
    data = prefixed(message)
    pieces = [frame(DATA, data[at:at + frame_size], 1) for at in range(0, len(data), frame_size)]
    with contextlib.closing(Http2(server)) as connection:
        connection.send(b"".join([frame(WINDOW_UPDATE, struct.pack(">I", 2**30)), head(1), *pieces,
                                  frame(DATA, b"", 1, END_STREAM)]))
        is_answered = False
        for found in connection.frames():
            is_answered |= found.kind == DATA
            if found.kind == HEADERS and found.flags & END_STREAM:
                return is_answered
    raise AssertionError("the connection ended before the call did")
