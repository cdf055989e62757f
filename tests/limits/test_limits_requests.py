"""Requests far past each limit are refused by name, by a server with little memory to spare, and
those at the limit are served. Each protocol's own tests have its other edges."""

import json
import struct

import pytest
from capped import KIB, MIB, capped_server, connect, grpc_outcome
from envoy_wire import (DATA, END_STREAM, HEADERS, Client, Http2, call, descriptor, field, frame,
                        head)
from harness import post, request
from resp_wire import command

CAP = 96 * MIB  # mostly the stacks of threads
FAR = 2**40


@pytest.fixture(scope="module")
def server(program, tmp_path_factory):
    with capped_server(program, tmp_path_factory.mktemp("limits"), CAP) as started:
        yield started


def names(count):
    return {f"a{number}": "x" for number in range(count)}


def form(attributes):
    return "&".join(f"{name}={value}" for name, value in attributes.items())


def envoy_json(attributes):
    entries = [{"key": name, "value": value} for name, value in attributes.items()]
    return post("/json", {"domain": "edge", "descriptors": [{"entries": entries}]})


ATTRIBUTE_WAYS = {
    "JSON": ("http", lambda given: post("/v1/check", {"attributes": given})),
    "form": ("http", lambda given: post("/v1/check", form(given))),
    "query": ("http", lambda given: post("/v1/check?" + form(given))),
    "batch": ("http", lambda given: post("/v1/batch", [{"attributes": given}])),
    "/json": ("http", envoy_json),
    "explain": ("admin", lambda given: post("/v1/explain", {"attributes": given})),
}


@pytest.mark.parametrize("way", ATTRIBUTE_WAYS)
def test_attributes_over_http(server, way):
    listener, make = ATTRIBUTE_WAYS[way]
    ask = connect(server, listener).ask
    assert ask(make(names(64))).status == 200
    assert ask(make({"user": "x" * 8 * KIB})).status == 200
    for count in 65, 7000:
        assert "at most 64" in ask(make(names(count))).problem(400)
    for size in 8 * KIB + 1, 60 * KIB:
        assert "8 KiB" in ask(make({"user": "x" * size})).problem(400)


@pytest.mark.parametrize("size", [64, 65, 8 * KIB])
def test_long_names_are_repeated_only_when_equal(server, size):
    first, second = "1".zfill(size), "2".zfill(size)
    assert server.ask(post("/v1/check", f"{first}=x&{second}=x")).status == 200
    assert "repeated" in server.ask(post("/v1/check", f"{first}=x&a=x&{first}=y")).problem(400)


@pytest.mark.parametrize("header, start", [
    ("X-User", ""), ("Cookie", "session="), ("X-Forwarded-Uri", "/?page="),
    ("X-Forwarded-Uri", ""), ("X-Forwarded-For", "")])
def test_a_value_in_proxy_auth(server, header, start):
    def ask(size):
        return server.ask(request("GET", "/v1/auth", "", {header: start + "x" * size}))

    assert ask(8 * KIB).status == 200
    for size in 8 * KIB + 1, 60 * KIB:
        assert "8192 bytes" in ask(size).problem(400)


def test_a_value_in_an_override(server):
    def ask(size):
        key = dict.fromkeys(["user", "session", "page", "path"], "x" * size) | {"ip": "192.0.2.1"}
        return connect(server, "admin").ask(post("/v1/overrides", {
            "rule": "r", "attributes": key, "kind": "exempt", "duration": "1h"}))

    assert ask(8 * KIB).status == 200
    assert "8192 bytes" in ask(8 * KIB + 1).problem(400)


BODY_ROUTES = [("http", "/v1/check"), ("http", "/v1/batch"), ("http", "/json"),
               ("admin", "/v1/explain"), ("admin", "/v1/overrides")]


@pytest.mark.parametrize("listener, route", BODY_ROUTES)
def test_a_body_is_refused_before_it_comes(server, listener, route):
    announced = request("POST", route, "", {"Content-Length": FAR})
    chunked = request("POST", route, "", {"Transfer-Encoding": "chunked"}) + b"%x\r\n" % FAR
    for data in announced, chunked:
        assert "1 MiB" in connect(server, listener).ask(data).problem(413)


@pytest.mark.parametrize("listener, route", [*BODY_ROUTES, ("http", "/v1/auth")])
def test_headers_are_refused_before_they_end(server, listener, route):
    endless = f"POST {route} HTTP/1.1\r\n".encode() + b"a:\r\n" * 64 * KIB
    assert "64 KiB" in connect(server, listener).ask(endless).problem(431)


@pytest.mark.parametrize("listener, route", BODY_ROUTES)
def test_json_is_refused_before_it_is_built(server, listener, route):
    def refusal(text):
        return connect(server, listener).ask(request("POST", route, text)).problem(400)

    assert "nesting" not in refusal('{"a":' * 32 + "1" + "}" * 32)
    assert "at most 32 deep" in refusal('{"a":' * 33 + "1" + "}" * 33)
    assert "at most 32 deep" in refusal("[" * MIB)
    assert "20000 objects and lists" in refusal('{"a":[' + "{}," * (MIB // 3 - 9) + "{}]}")
    assert "at most 1000 items" in refusal("[" + "0," * (MIB // 2 - 9) + "0]")
    assert "at most 1000 fields" in refusal(json.dumps(names(1001)))


def test_items_of_a_batch(server):
    assert len(server.post("/v1/batch", [{}] * 1000).json) == 1000
    for count in 1001, 19_000:
        assert "at most 1000 items" in server.post("/v1/batch", [{}] * count).problem(400)


def test_a_body_at_its_limit(server):
    assert server.post("/v1/check", "&" * MIB).status == 200
    announced = request("POST", "/v1/check", "", {"Content-Length": MIB + 1})
    assert "1 MiB" in server.ask(announced).problem(413)


def test_headers_near_their_limit(server):
    def ask(size):
        return server.ask(request("GET", "/v1/peek", "", {"X-Padding": "x" * size}))

    assert ask(63 * KIB).status == 200
    assert "64 KiB" in ask(64 * KIB).problem(431)


def test_the_json_with_the_most_objects_is_served(server):
    item = {"entries": [{"key": "k", "value": "v"}] * 64,
            "limit": {"requests_per_unit": 999, "unit": "SECOND"}}
    assert server.post("/json", {"domain": "edge", "descriptors": [item] * 256}).status == 200


def test_the_framing_of_chunks_is_limited(server):
    start = request("POST", "/v1/check", "", {"Transfer-Encoding": "chunked"})
    assert server.ask(start + b"1\r\n&\r\n" * MIB + b"0\r\n\r\n").status == 200
    for endless in b"1;" + b"x" * 8 * MIB, b"0" * 8 * MIB:
        assert "8 MiB with the framing" in server.ask(start + endless).problem(413)


def test_attributes_over_resp(server):
    def check(attributes):
        return connect(server, "resp").ask(
            "RATION.CHECK", *[word for pair in attributes.items() for word in pair])

    assert check(names(64))[0] == check({"user": "x" * 8 * KIB})[0] == 1
    for count in 65, 500:
        assert "at most 64 attributes" in check(names(count))


@pytest.mark.parametrize("start, cause", [
    (b"*%d\r\n" % FAR, "1000 arguments"), (b"*2\r\n$4\r\nECHO\r\n$%d\r\n" % FAR, "8 KiB"),
    (command("DEL", *["k" * 8 * KIB] * 999)[:2 * MIB], "1 MiB"), (b"ECHO " * 64 * KIB, "64 KiB")],
    ids=["arguments", "value", "command", "inline"])
def test_a_resp_command_is_refused_before_it_ends(server, start, cause):
    wire = connect(server, "resp")
    wire.send(start)
    assert cause in wire.read()


def test_attributes_over_grpc(server):
    client = Client(server)
    with client.channel:
        assert client.ask(descriptor(**names(64))).code == 1
        assert client.ask(descriptor(**names(63)), domain="native").code == 1
        assert "at most 64" in client.refusal(call(descriptor(**names(7000))))[1]
        assert "8 KiB" in client.refusal(call(descriptor(user="x" * (MIB - KIB))))[1]


def test_a_grpc_message_is_refused_before_it_comes(server):
    def padded(size):
        start = call(descriptor(user="a"))
        return start + field(15, bytes(size - len(start) - 4))

    assert len(padded(MIB)) == MIB and grpc_outcome(server, padded(MIB))
    connection = Http2(server)
    connection.send(head(1) + frame(DATA, struct.pack(">BI", 0, MIB + 1), 1))
    assert connection.next(HEADERS).flags & END_STREAM
