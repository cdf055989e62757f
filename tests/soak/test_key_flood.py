"""Far more keys than the memory cap has room for forgive nobody, and starve no other rule."""

import contextlib

import pytest
from soak_node import MIB

CHUNK = 2000
POLICY = """
rules:
  - {name: flooded, match: {k: "*"}, key: [k], algorithm: %s, limit: 2/400d}
  - {name: other, match: {o: "*"}, key: [o], limit: 2/400d}
"""


def flood(wire, first):
    """Checks a chunk of new keys, and returns how many were allowed."""
    wire.send(b"".join(b"RATION.CHECK k %d\n" % key for key in range(first, first + CHUNK))
              + b"PING\n")
    replies = bytearray()
    while not replies.endswith(b"+PONG\r\n"):
        data = wire.input.read1(MIB)
        assert data
        replies += data
    assert replies.count(b"*8\r\n") == CHUNK
    return replies.count(b"*8\r\n:1\r\n")


def checks(wire, attribute, key, times):
    return [wire.ask("RATION.CHECK", attribute, key)[0] for _ in range(times)]


@pytest.mark.parametrize("algorithm", ["token_bucket", "sliding_log"])
def test_a_flood_of_keys_forgives_nobody(start, full_size, algorithm):
    key_count, cap = (10_000_000, 64 * MIB) if full_size else (100_000, MIB)
    node = start("--memory", str(cap), policy=POLICY % algorithm)
    with contextlib.closing(node.connect("resp")) as wire:
        assert checks(wire, "k", "before", 3) == [1, 1, 0]
        exhausted, let_in = ["before"], 0
        bytes_before = node.resident_bytes()
        for first in range(0, key_count, CHUNK):
            # While there is room, a key of each chunk is exhausted. Later ones are never let in.
            answers = checks(wire, "k", f"during-{first}", 3)
            assert answers in ([1, 1, 0], [0, 0, 0])
            if answers[0]:
                exhausted.append(f"during-{first}")
            let_in += flood(wire, first)
            assert checks(wire, "k", "before", 1) == [0]
        grown = node.resident_bytes() - bytes_before
        metrics = node.metrics()
        print(f"{algorithm}: {let_in:,} of {key_count:,} keys let in, "
              f"{grown / MIB:.1f} MiB more memory, {len(exhausted)} exhausted keys")

        assert 1 < len(exhausted) < key_count // CHUNK
        assert metrics["keys"] == let_in + len(exhausted)
        assert metrics["memory_bytes"] <= cap
        if node.has_true_sizes:
            assert grown <= 1.1 * cap + 4 * MIB
        for key in exhausted:
            assert node.server.post("/v1/check", f"k={key}").json["reason"] == "limit"
        for key in range(cap // 64 // 100):
            assert checks(wire, "o", key, 3) == [1, 1, 0]
