"""A few bytes of request can match a thousand rules. They take little memory, and stall nobody."""

import contextlib
import json
import re
import select
import socket
import struct
from pathlib import Path

import pytest
from capped import MIB, cap, connect, is_sanitized
from envoy_wire import DATA, END_STREAM, HEADERS, WINDOW_UPDATE, Http2, call, descriptor, frame
from envoy_wire import head, prefixed
from harness import launcher, post, request, until
from redis_servers import Redis
from resp_wire import command

BURST = 900
ITEM = {"attributes": {"u": "a"}}


@pytest.fixture
def rule_count(program):
    return 100 if is_sanitized(program) else 1000


@pytest.fixture
def start(program, tmp_path, rule_count):
    def start_server(*flags, count=rule_count, terms=f"limit: 1/400d, burst: {BURST}"):
        policy = "rules:\n" + "".join(f"- {{name: r{number}, key: [u], {terms}}}\n"
                                      for number in range(count))
        return launch("--threads=1", "--resp=127.0.0.1:0", "--grpc=127.0.0.1:0", "--memory=16MiB",
                      *flags, policy=policy, prefix=cap(program, 192 * MIB))
    with launcher(program, tmp_path) as launch:
        yield start_server


@pytest.fixture
def growth_below(program):
    @contextlib.contextmanager
    def watch(server, most):
        def peak():
            status = Path(f"/proc/{server.process.pid}/status").read_text()
            return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024
        before = peak()
        yield
        assert is_sanitized(program) or peak() - before < most
    return watch


def remaining(server):
    return server.post("/v1/peek", "u=a&rules=r0").json["remaining"]


def expected(count):
    return [(number < BURST, max(BURST - number - 1, 0)) for number in range(count)]


def verdicts(body):
    found = re.findall(rb'[\[,]{"allowed":(true|false),"remaining":(\d+)', body)
    return [(allowed == b"true", int(left)) for allowed, left in found]


def test_a_batch_is_answered_in_order_in_little_memory(start, growth_below, rule_count):
    server = start()
    connection = server.connect()
    with growth_below(server, 32 * MIB):
        connection.send(post("/v1/batch", [ITEM] * 1000) + request("GET", "/healthz"))
        reply = connection.read()
    assert verdicts(reply.body) == expected(1000)
    assert reply.body.count(b'{"name":') == 1000 * rule_count
    assert connection.read().status == 200


def test_others_are_served_in_the_middle_of_a_transaction(start):
    server = start(terms="limit: 1/400d, burst: 5000")
    wire, other = connect(server, "resp"), server.connect()
    peek = post("/v1/peek", "u=a&rules=r0")
    wire.send(command("MULTI") + command("RATION.CHECK", "u", "a") * 1000)
    assert [wire.read() for _ in range(1001)][-1] == "QUEUED"
    wire.send(command("EXEC"))
    other.send((peek + request("GET", "/v1/limits/none")) * 600)
    seen = {other.read().json.get("remaining") for _ in range(1200)}
    assert [answer[1] for answer in wire.read()] == list(range(4999, 3999, -1))
    assert seen - {None, 5000, 4000}


@pytest.mark.parametrize("item_count, is_chunked", [(100, False), (1000, True)])
@pytest.mark.parametrize("store", ["memory", "state", "redis"])
def test_every_store_gives_the_answers_of_one_piece(start, tmp_path, store, item_count, is_chunked):
    with Redis(tmp_path) if store == "redis" else contextlib.nullcontext() as redis:
        flags = {"memory": [], "state": ["--state", tmp_path / "db"],
                 "redis": redis and ["--redis", redis.url, "--redis-timeout=15s"]}[store]
        server = start(*flags, count=30, terms=f"limit: 1/400d, burst: {BURST}"
                       + ", durable: true" * (store == "state"))
        reply = server.ask(post("/v1/batch", [ITEM] * item_count))
        assert ("Content-Length" not in reply.headers) == is_chunked
        assert [(item["allowed"], item["remaining"]) for item in reply.json] == expected(item_count)
        assert not any("fell_back" in item for item in reply.json)
        server.stop()


def test_a_long_reply_to_http_1_0_ends_with_the_connection(start):
    connection = start(count=30).connect()
    connection.send(request("POST", "/v1/batch", json.dumps([ITEM] * 1000),
                            {"Connection": "keep-alive"}).replace(b"HTTP/1.1", b"HTTP/1.0", 1))
    assert connection.read().headers["Connection"] == "close"
    assert len(json.loads(connection.input.read())) == 1000


def test_a_batch_is_counted_whole_though_its_client_leaves(start):
    server = start()
    connection = server.connect()
    connection.send(post("/v1/batch", [ITEM] * 800))
    assert select.select([connection.socket], [], [], 60)[0]
    connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()
    until(lambda: remaining(server) == BURST - 800)


def test_pipelines_keep_their_order(start, growth_below):
    server = start()
    wire, connection = connect(server, "resp"), server.connect()
    with growth_below(server, 32 * MIB):
        wire.send((command("RATION.CHECK", "u", "a") + command("DEL", "x", "y")
                   + command("ECHO", "e")) * 300)
        for number in range(300):
            assert (wire.read()[1], wire.read(), wire.read()) == (BURST - number - 1, 0, "e")
        connection.send((post("/v1/check", "u=b") + request("GET", "/healthz")) * 100)
        for number in range(100):
            assert connection.read().json["remaining"] == BURST - number - 1
            assert connection.read().status == 200


def test_many_connections_take_turns(start, growth_below):
    server = start()
    wires = [connect(server, "resp") for _ in range(300)]
    with growth_below(server, 80 * MIB):
        for wire in wires:
            wire.send(command("RATION.CHECK", "u", "a") * 3)
        assert sorted(wire.read()[1] for wire in wires for _ in range(3)) == list(range(BURST))


@pytest.mark.parametrize("terms, count", [
    (f"limit: 1/400d, burst: {BURST}", 250),
    (f"limit: 100/s, burst: {BURST}, algorithm: leaky_bucket", 30)], ids=["plain", "delayed"])
def test_grpc_calls_of_one_read(start, growth_below, terms, count):
    server = start(terms=terms)
    message = prefixed(call(descriptor(u="a"), domain="policy"))
    with contextlib.closing(Http2(server)) as connection, growth_below(server, 32 * MIB):
        connection.send(frame(WINDOW_UPDATE, struct.pack(">I", 2**30)) + b"".join(
            head(stream) + frame(DATA, message, stream, END_STREAM)
            for stream in range(1, 2 * count, 2)))
        answered, ended = set(), 0
        for found in connection.frames():
            if found.kind == DATA:
                answered.add(found.stream)
            ended += found.kind == HEADERS and found.flags & END_STREAM
            if ended == count:
                break
    assert len(answered) == count
    assert "leaky" in terms or remaining(server) == BURST - count
