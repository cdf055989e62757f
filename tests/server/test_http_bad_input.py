"""Bad input gets a problem that names the cause, and changes no counter."""

import json

import pytest
from harness import post, request

CHECK = "/v1/check?user=ann"
ANN = {"attributes": {"user": "ann"}}
START = f"POST {CHECK} HTTP/1.1\r\nHost: localhost\r\n".encode()
CHUNKED = START + b"Transfer-Encoding: chunked\r\n\r\n"
KIB = 1024


def raw_json(text, target=CHECK):
    return request("POST", target, text, {"Content-Type": "application/json"})


def attributes(count):
    return {f"a{number}": "x" for number in range(count)}


# After these the connection serves on.
BAD_REQUESTS = [
    (post("/v1/chek"), 404, "/v1/check"),
    (request("OPTIONS", "*"), 404, "nothing is at"),
    (request("CONNECT", "localhost:1"), 404, "nothing is at"),
    (request("POST", CHECK, "a", {"Content-Type": "text/plain"}), 415, "text/plain"),
    (request("POST", "/v1/batch", "[]", {"Content-Type": "text/xml"}), 415, "text/xml"),
    (request("POST", CHECK, "a=b", {"Content-Encoding": "gzip"}), 415, "gzip"),
    (raw_json('{"cost": '), 400, "line 1"),
    (raw_json("{} {}"), 400, "bad JSON"),
    (raw_json('{"cost": 1\0}'), 400, "NUL byte"),
    (raw_json("cost=1"), 400, "bad JSON"),
    (raw_json(b'{"attributes": {"a": "\xff"}}'), 400, "bad JSON"),
    (raw_json('{"cost": 1, "cost": 1}'), 400, "duplicate"),
    (raw_json('{"attributes": {"a": "1", "a": "2"}}'), 400, "duplicate"),
    (raw_json('{"cost": 99999999999999999999}'), 400, "too big"),
    (raw_json("[" * 33 + "]" * 33), 400, "nesting"),
    (raw_json('{"a":' * 100_000), 400, "nesting"),
    (post(CHECK, '{"attributes": {"user": "ann"'), 400, "bad JSON"),
    (post(CHECK, "'{attributes: {}}'"), 400, "NAME=VALUE"),
    (post(CHECK, [ANN]), 400, "/v1/batch"),
    (post(CHECK, {"user": "ann"}), 400, 'unknown field "user"'),
    (post(CHECK, {"op": "peek"}), 400, 'unknown field "op"'),
    (post(CHECK, {"attributes": []}), 400, "must be an object"),
    *[(post(CHECK, {"attributes": {"a": value}}), 400, "must be a string, a number")
      for value in ([], {})],
    *[(post(CHECK, {"cost": cost}), 400, '"cost" must be')
      for cost in (-1, 1.5, "1", None, True, 10**15 + 1, 1e300)],
    *[(post(CHECK, f"cost={cost}"), 400, '"cost" must be')
      for cost in ("", "-1", "1.5", "1x", "0x10", "1e", "1e16", "1e999", "1%00", 10**15 + 1,
                   2**64 + 1)],
    *[(post(CHECK, {"rules": rules}), 400, '"rules" must be')
      for rules in ([], "user", [1], [""], None)],
    *[(post(CHECK, f"rules={rules}"), 400, '"rules" must be') for rules in ("", "user,")],
    *[(post("/v1/report", f"latency={latency}"), 400, '"latency" must be')
      for latency in ("-1", "nan", "200ms", "1e10", "1" * 99)],
    (post("/v1/report", "ok=maybe"), 400, '"ok" must be'),
    (post("/v1/report", {"ok": "true"}), 400, '"ok" must be'),
    (post(CHECK, {"latency": 1}), 400, "goes with report"),
    (post(CHECK, "ticket=a"), 400, "goes with release"),
    (post(f"{CHECK}&cost=1", {"cost": 1}), 400, "twice"),
    (post(CHECK, "user=bob"), 400, "repeated"),
    (post(CHECK, {"attributes": {"cost": "2"}}), 400, "reserved"),
    (post(CHECK, "rules=nope"), 400, "nope"),
    (post("/v1/reset?user=ann"), 400, "rules"),
    (post("/v1/release"), 400, "ticket"),
    *[(post(CHECK, form), 400, "NAME=VALUE") for form in ("flag", "=x")],
    *[(post(CHECK, form), 400, "%25") for form in ("a=%", "a=%4", "a=%zz", "%=a")],
    (post(CHECK, {"attributes": attributes(64)}), 400, "64 attributes"),
    (post(CHECK, "a=x&" * 200_000), 400, "64 attributes"),
    (post(CHECK, "a=" + "x" * (8 * KIB + 1)), 400, "8 KiB"),
    (post(CHECK, {"attributes": {"x" * (8 * KIB + 1): ""}}), 400, "8 KiB"),
    (post("/v1/batch"), 400, "bad JSON"),
    (post("/v1/batch", ANN), 400, "list"),
    (post("/v1/batch?cost=2", [ANN]), 400, "query"),
    (post("/v1/batch", [ANN] * 1001), 400, "1000 items"),
    (post("/v1/batch", [ANN, 7]), 400, "item 2 of 2"),
    (post("/v1/batch", [ANN, {"cost": -1}, ANN]), 400, 'item 2 of 3: "cost"'),
    *[(post("/v1/batch", [ANN, {"op": op}]), 400, '"op" must be') for op in ("take", 0, None)],
]

# After these the server cannot tell where the next request starts.
BAD_FRAMES = [
    (b"\x16\x03\x01\x02\x00\x01", 400, "method"),
    (b"GET /healthz\r\n", 400, "HTTP/1.1"),
    (b"GET /healthz HTTP/0.9\r\n\r\n", 400, "HTTP/1.1"),
    (b"GET /healthz HTTP/2.0\r\n\r\n", 505, "HTTP/1.1"),
    (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 505, "HTTP/1.1"),
    (request("POST", CHECK + "\x01"), 400, "percent-encode"),
    (request("POST", CHECK, "", {"Host": None}), 400, "Host"),
    (START + b"Host: localhost\r\n\r\n", 400, "repeated"),
    (START + b"A: b\r\n c\r\n\r\n", 400, "folded"),
    (START + b"A:\r\n\tc\r\n\r\n", 400, "folded"),
    (START + b"A : b\r\n\r\n", 400, "malformed"),
    (START + b"A: b\0\r\n\r\n", 400, "malformed"),
    (START + b"A: b\nC: d\r\n\r\n", 400, "malformed"),
    (START + b"Content-Length: -1\r\n\r\n", 400, "Content-Length"),
    (START + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400, "Content-Length"),
    (START + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400, "Length"),
    (START + b"Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", 400, "chunked"),
    (CHUNKED.replace(b"1.1", b"1.0") + b"0\r\n\r\n", 400, "chunked"),
    (CHUNKED + b"xyz\r\n", 400, "chunk size"),
    (START + b"Expect: more\r\n\r\n", 417, "100-continue"),
    (START + b"Expect: 100-continue\r\nContent-Length: 1048577\r\n\r\n", 413, "1 MiB"),
    (post(CHECK, "&" * (8 * KIB * KIB)), 413, "1 MiB"),
    (CHUNKED + b"100001\r\n", 413, "1 MiB"),
    (CHUNKED + (b"400\r\n" + b"&" * KIB + b"\r\n") * (KIB + 1), 413, "1 MiB"),
    (post(CHECK + "&" * 64 * KIB), 414, "64 KiB"),
    (START + b"A: " + b"b" * 64 * KIB, 431, "64 KiB"),
    (START + b"A:" + b" " * 64 * KIB, 431, "64 KiB"),
    (START + b"A: b\r\n" * 11 * KIB, 431, "64 KiB"),
    (CHUNKED + b"0\r\nA: " + b"b" * 64 * KIB, 431, "64 KiB"),
]


def short_id(value):
    return ascii(value[-24:]) if isinstance(value, bytes) else None


@pytest.fixture(scope="module")
def bystander(server):
    return server.connect()


@pytest.mark.parametrize("data, status, cause", BAD_REQUESTS, ids=short_id)
def test_a_bad_request(server, data, status, cause):
    connection = server.connect()
    peek = post("/v1/peek", "user=ann&rules=user")
    connection.send(peek + data + peek)
    assert connection.read().json["remaining"] == 5
    assert cause in connection.read().problem(status)
    assert connection.read().json["remaining"] == 5


@pytest.mark.parametrize("data, status, cause", BAD_FRAMES, ids=short_id)
def test_a_bad_frame(server, bystander, data, status, cause):
    connection = server.connect()
    reply = connection.ask(data)
    assert cause in reply.problem(status)
    assert reply.headers["Connection"] == "close"
    assert connection.has_ended()
    assert bystander.ask(post("/v1/peek", "user=ann")).json["remaining"] == 5


@pytest.mark.parametrize("method, path, allowed", [
    ("GET", "/v1/check", "POST"), ("HEAD", "/v1/batch", "POST"), ("POST", "/healthz", "GET, HEAD"),
    ("PUT", "/v1/peek", "GET, HEAD, POST")])
def test_a_wrong_method(server, method, path, allowed):
    reply = server.ask(request(method, path))
    assert (reply.status, reply.headers["Allow"]) == (405, allowed)


def test_input_at_each_limit_is_served(server):
    def padded_head(size):
        return request("GET", "/healthz", "", {"A": "b" * size})

    head_room = 64 * KIB - len(padded_head(0))
    assert server.ask(padded_head(head_room + 1)).status == 431
    for data in [padded_head(head_room),
                 post("/v1/check", {"attributes": attributes(64)}),
                 post("/v1/check", {"attributes": {"n" * 8 * KIB: "v" * 8 * KIB}}),
                 post("/v1/check", {"cost": 10**15}),
                 raw_json(json.dumps({"cost": 0}).ljust(KIB * KIB), "/v1/check"),
                 post("/v1/batch", [{"attributes": attributes(64)}] * 1000)]:
        assert server.ask(data).status == 200
