"""A busy node is no outage: callers wait their turn for a Redis that keeps answering."""

import re
import socket

import pytest
from harness import PATIENCE_SECONDS, launcher, post, request
from sharing_load import admitted, ask_admin, together

POLICY = "rules:\n" + "".join(
    f"  - {{name: r{number}, key: [k], algorithm: sliding_window, limit: 100/400d}}\n"
    for number in range(10))


@pytest.fixture
def node(program, tmp_path, own_store):
    """Each load is several timeouts of work for Redis."""
    with launcher(program, tmp_path) as launch:
        yield launch("--redis", own_store.url, "--redis-timeout", "400ms", "--resp", "127.0.0.1:0",
                     "--admin", "127.0.0.1:0", policy=POLICY)


def test_large_batches(node):
    def ask(connection, key):
        return connection.ask(post("/v1/batch", [{"attributes": {"k": key}}] * 1000)).json

    for answers in together(ask, [node.connect() for _ in range(8)], "abcdefgh"):
        assert admitted(answers[:100]) == admitted(answers) == 100


def test_many_deep_pipelines(node):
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
