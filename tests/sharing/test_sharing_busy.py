"""A busy node is no outage: callers wait their turn for a Redis that keeps answering. Each load is
many timeouts of work for Redis."""

import re
import socket

import pytest
from cpu_waits import Starvation
from harness import PATIENCE_SECONDS, launcher, post, request
from sharing_load import admitted, ask_admin, together

DEFAULT_TIMEOUT_SECONDS = 0.05
POLICY = "rules:\n" + "".join(
    f"  - {{name: r{number}, key: [k], algorithm: sliding_window, limit: 100/400d}}\n"
    for number in range(10))


def large_batches(node):
    def ask(connection, key):
        return connection.ask(post("/v1/batch", [{"attributes": {"k": key}}] * 1000)).json

    for answers in together(ask, [node.connect() for _ in range(8)], "abcdefgh"):
        assert admitted(answers[:100]) == admitted(answers) == 100


def many_deep_pipelines(node):
    host, port = node.await_log(r"protocol on \S*(127\.0\.0\.1):(\d+)").groups()
    clients = [socket.create_connection((host, int(port)), PATIENCE_SECONDS) for _ in range(200)]
    for client in clients:
        client.sendall(b"RATION.CHECK k one\r\n" * 64 + b"QUIT\r\n")
    replies = b""
    for client in clients:
        with client, client.makefile("rb") as stream:
            replies += stream.read()
    verdicts = re.findall(rb"\*\d+\r\n:([01])\r", replies)
    assert (len(verdicts), verdicts.count(b"1")) == (200 * 64, 100)
    metrics = ask_admin(node, request("GET", "/metrics")).body.decode()
    assert set(re.findall(r"^ration_fallbacks_total\S* (\d+)", metrics, re.M)) == {"0"}


@pytest.mark.parametrize("load", [large_batches, many_deep_pipelines])
def test_none_falls_back_at_the_default_timeout(program, tmp_path, own_store, load):
    """A Redis that the machine keeps from running is truly silent. Only after that is the load
    tried again, with a timeout that it still exceeds."""
    def start(*flags):
        return launch("--redis", own_store.url, "--resp", "127.0.0.1:0", "--admin", "127.0.0.1:0",
                      *flags, policy=POLICY)

    with launcher(program, tmp_path) as launch:
        try:
            with Starvation(own_store.process.pid, DEFAULT_TIMEOUT_SECONDS) as starvation:
                load(start())
        except AssertionError:
            if starvation.seconds < DEFAULT_TIMEOUT_SECONDS / 2:
                raise
            print(f"Redis waited {starvation.seconds * 1000:.0f} ms for a core")
            load(start("--redis-timeout", "400ms", "--redis-prefix", "again:"))
