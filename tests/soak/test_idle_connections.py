"""Many open connections that say nothing cost little, and stay usable."""

import contextlib
import itertools
import ssl
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from envoy_wire import OK, PREFACE, SETTINGS, call, descriptor, frame, whole_call
from harness import post, until
from resp_wire import command
from soak_node import KIB, MIB

RETURN_SECONDS = 21  # within which the manual says that freed memory goes back
REUSE_SECONDS = 60  # a slow machine must not let HTTP's idle timeout pass

# Newer OpenSSL keeps two record layers and a post-quantum key for each connection.
TLS_KIB = 26 if ssl.OPENSSL_VERSION_INFO < (3, 2) else 36

# With long requests, so that a buffer which is kept afterwards shows.
PADDING = {f"a{number}": "x" * 4000 for number in range(3)}


def use_http(connection):
    assert connection.ask(post("/v1/peek", {"attributes": PADDING})).status == 200


def use_resp(connection):
    connection.send(b"".join(command("ECHO", text) for text in PADDING.values()))
    assert [connection.read() for _ in PADDING] == list(PADDING.values())


def use_grpc(connection):
    stream = next(connection.streams)
    opening = PREFACE + frame(SETTINGS) if stream == 1 else b""
    connection.send(opening + whole_call(stream, call(descriptor(**PADDING))))
    assert connection.response()[1].code == OK


def open_many(pool, open_one, use, count):
    connections, used_at = [], time.monotonic()
    while len(connections) < count:
        connections += pool.map(open_one, range(min(count, 500)))
        if time.monotonic() - used_at > REUSE_SECONDS:
            list(pool.map(use, connections))
            used_at = time.monotonic()
    return connections


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
@pytest.mark.parametrize("listener, use, most_kib", [
    ("http", use_http, 1), ("resp", use_resp, 1), ("grpc", use_grpc, 32)],
    ids=["http", "resp", "grpc"])
def test_idle_connections_are_cheap(start, full_size, listener, use, most_kib, tls):
    count = 10_000 if full_size else 64
    node = start(tls=tls, prefix=["prlimit", "--nofile=50:"])  # it must raise the soft limit
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(16 if full_size else 1))

        def open_one(_):
            connection = stack.enter_context(contextlib.closing(node.connect(listener)))
            connection.streams = itertools.count(1, 2)
            use(connection)
            return connection

        list(map(open_one, range(8)))  # each thread makes its buffers
        bytes_before, descriptors_before = node.resident_bytes(), node.descriptor_count()
        connections = open_many(pool, open_one, use, count)
        each_kib = (node.resident_bytes() - bytes_before) / count / KIB
        cpu_share = node.cpu_share(5 if full_size else 0.1)
        print(f"{listener}{' in TLS' * tls}: {each_kib:.1f} KiB each, {cpu_share:.1%} of a core")
        if node.has_true_sizes:
            assert each_kib <= most_kib + TLS_KIB * tls
        if full_size:
            assert cpu_share < 0.02
        assert node.ask(post("/v1/check", "user=other"), "http").json["remaining"] == 4
        list(pool.map(use, connections))
    until(lambda: node.descriptor_count() == descriptors_before - 8)
    if full_size and node.has_true_sizes:
        time.sleep(RETURN_SECONDS)
        kept = node.resident_bytes() - bytes_before
        print(f"{kept / MIB:.1f} MiB stay once they have closed")
        assert kept < 16 * MIB
