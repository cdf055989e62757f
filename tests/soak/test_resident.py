"""Resident memory stays within 1.25 times --memory and a base, whatever takes the cap in turn."""

import contextlib
import itertools

import pytest
from harness import until
from redis_servers import Redis
from soak_node import MIB

BASE = 16 * MIB  # as docs/operating.md states it for one thread
CHUNK = 1000

POLICY = """
rules:
  - {name: buckets, match: {b: "*"}, key: [b], limit: 1000000/400d, sharing: local}
  - {name: logs, match: {l: "*"}, key: [l], limit: 99/400d, algorithm: sliding_log, sharing: local}
  - {name: slots, match: {s: "*"}, key: [s], limit: 99, algorithm: concurrency, hold_for: 1h,
     sharing: local}
  - {name: shared, match: {r: "*"}, key: [r], limit: 1/400d}
"""


def send(wire, commands):
    """Returns how many were allowed."""
    wire.send(commands + b"PING\n")
    replies = bytearray()
    while not replies.endswith(b"+PONG\r\n"):
        data = wire.input.read1(MIB)
        assert data
        replies += data
    assert b"\n-ERR" not in b"\n" + replies
    return replies.count(b"*8\r\n:1\r\n")


def each(command, keys):
    return b"".join(command % key for key in keys)


def fill(wire, attribute, times=1):
    """Checks new keys until many are refused, and returns how many it tried."""
    for first in itertools.count(0, CHUNK):
        commands = each(b"RATION.CHECK " + attribute + b" %d\n", range(first, first + CHUNK))
        if min(send(wire, commands) for _ in range(times)) < CHUNK * 0.9:
            return first + CHUNK


def thin_out(wire, attribute, rule, count):
    """Resets seven keys in eight, so that what is freed lies scattered."""
    for first in range(0, count, CHUNK):
        send(wire, each(b"RATION.RESET rules " + rule + b" " + attribute + b" %d\n",
                        (key for key in range(first, first + CHUNK) if key % 8)))


@pytest.mark.parametrize("store, order", [("memory", "tables first"), ("redis", "tables first"),
                                          ("state", "logs first")])
def test_what_one_kind_of_key_frees_serves_another(start, tmp_path, full_size, store, order):
    cap = (64 if full_size else 12) * MIB
    with contextlib.ExitStack() as stack:
        flags = ["--state", tmp_path / "db"] if store == "state" else []
        if store == "redis":
            flags = ["--redis", stack.enter_context(Redis(tmp_path)).url, "--redis-timeout=15s"]
        node = start("--memory", str(cap), "--threads=1", *flags, policy=POLICY)
        if not node.has_true_sizes:
            pytest.skip("a sanitizer's sizes say nothing")
        wire = stack.enter_context(contextlib.closing(node.connect("resp")))
        idle = node.resident_bytes()
        if store == "redis":
            for first in range(0, 20 * CHUNK, CHUNK):
                send(wire, each(b"RATION.CHECK r %d\n", range(first, first + CHUNK)))
            print(f"{node.metrics()['memory_bytes'] / (20 * CHUNK):.0f} bytes a remembered key")

        if order == "tables first":
            thin_out(wire, b"b", b"buckets", fill(wire, b"b"))
        else:
            thin_out(wire, b"l", b"logs", fill(wire, b"l", times=5))
        until(lambda: node.metrics()["memory_bytes"] < cap / 2)
        fill(wire, b"s" if order == "tables first" else b"b")

        resident, used = node.resident_bytes(), node.metrics()["memory_bytes"]
        print(f"{store}, {order}: {idle / MIB:.1f} MiB idle, {resident / MIB:.1f} MiB with "
              f"{used / MIB:.1f} of {cap // MIB} MiB in use")
        assert resident <= 1.25 * cap + BASE
        # Tables move to close their gaps, which logs cannot. The rest is a huge page, spare slabs,
        # the requests themselves and SQLite's cache.
        most_held, least_used = (1.05, 0.85) if order == "tables first" else (1.2, 0.3)
        assert resident - idle <= most_held * cap + (9 if store == "state" else 5) * MIB
        assert used > least_used * cap
