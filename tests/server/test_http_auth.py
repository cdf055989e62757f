"""Proxy auth and the token, byte by byte. tests/proxies has the real proxies."""

import socket
import struct
import time

import pytest
from harness import launcher, request

LONG_MESSAGE = "a" + "é" * 2000
POLICY = f"""
trusted_proxies: [127.0.0.1, 10.0.0.0/8, "fd00::/8"]
attributes:
  api_key: {{header: X-API-Key}}
  term: {{query: a b}}
  session: {{cookie: id}}
  size: {{header: X-Size}}
rules:
  - {{name: ip, match: {{path: /ip/*}}, key: [path, ip], limit: 5/day}}
  - {{name: parts, match: {{path: /parts/*}}, key: [path, api_key, term, session], limit: 5/day}}
  - {{name: where, match: {{method: PUT, host: a.example}}, limit: 1/day, message: "No\\r\\nX: é"}}
  - {{name: long, match: {{path: /long}}, limit: 0/s, message: {LONG_MESSAGE}}}
  - {{name: soft, match: {{path: /soft}}, algorithm: sliding_log, limit: 4/day, degrade_at: 50%}}
  - {{name: sized, match: {{path: /sized}}, limit: 9/day, cost: size}}
  - {{name: queue, match: {{path: /queue/*}}, key: [path], algorithm: leaky_bucket,
     limit: 100/s, burst: 100000}}
"""


@pytest.fixture(scope="module")
def server(program, tmp_path_factory):
    with launcher(program, tmp_path_factory.mktemp("auth")) as launch:
        yield launch("--threads", "1", policy=POLICY)


def auth(uri, *lines, route="/v1/auth", method="GET"):
    head = request(method, route, headers={"X-Forwarded-Uri": uri})
    return head[:-2] + "".join(f"{line}\r\n" for line in lines).encode() + b"\r\n"


def remaining(server, **attributes):
    return server.post("/v1/peek", {"attributes": attributes}).json["remaining"]


@pytest.mark.parametrize("lists, client", [
    ([], "127.0.0.1"), ([" , "], "127.0.0.1"), (["192.0.2.1"], "192.0.2.1"),
    (["192.0.2.9, 192.0.2.1, 10.1.1.1,fd00::1"], "192.0.2.1"),
    (["192.0.2.9", "192.0.2.1:555", "10.1.1.1"], "192.0.2.1"),
    (["10.0.0.1, 10.0.0.2"], "10.0.0.1"), (["192.0.2.9, unknown, 10.0.0.1"], "unknown"),
    (["[2001:db8::1]:80, ::ffff:10.0.0.1"], "2001:db8::2")])
def test_the_client_is_the_rightmost_untrusted_address(server, request, lists, client):
    path = f"/ip/{request.node.callspec.id}"
    reply = server.ask(auth(path, *(f"x-forwarded-for: {items}" for items in lists)))
    assert (reply.status, reply.body) == (200, b"")
    assert remaining(server, path=path, ip=client) == 4


@pytest.mark.parametrize("query, lines, attributes", [
    ("", ["x-api-key:  k ", "X-API-Key: k"], {"api_key": "k"}),
    ("?x=%&a+%62=1+%32%z&a+b=1%202%z", [], {"term": "1 2%z"}),
    ("?a+b=1#more", [], {"term": "1"}),
    ("?a+b", ["Cookie: ID=no; xid=no; id"], {}),
    ("", ["Cookie: a=1", 'Cookie: b=2; id="%61+b=" ; id=second'], {"session": "a+b="}),
    ("?api_key=no&session=no&x=" + "y" * 9000, ["Term: no", "Session: no"], {})])
def test_attributes_come_from_where_the_policy_says(server, request, query, lines, attributes):
    path = f"/parts/{hash(request.node.name)}"
    assert server.ask(auth(path + query, *lines, route="/v1/auth?cost=3&term=no")).status == 200
    assert remaining(server, path=path, **attributes) == 4


def test_a_denial_in_both_forms_keeps_the_connection(server):
    where = ["X-Forwarded-Method: GET", "X-Forwarded-Method: put", "X-Forwarded-Host: A.example:1"]
    connection = server.connect()
    assert connection.ask(auth("/", *where, method="PATCH")).status == 200
    denied = connection.ask(auth("/", *where))
    assert denied.problem(429) == "No\r\nX: é"
    nginx = connection.ask(auth("/", *where, route="/v1/auth/nginx"))
    assert (nginx.status, nginx.body, nginx.headers["Ration-Reason"]) == (403, b"", "limit")
    assert nginx.headers["Ration-Message"] == "No  X: é"
    assert all(86000 < int(reply.headers["Retry-After"]) <= 86400 for reply in (denied, nginx))


def test_a_long_message_is_cut_only_in_a_header(server):
    assert server.ask(auth("/long")).problem(429) == LONG_MESSAGE
    nginx = server.ask(auth("/long", route="/v1/auth/nginx"))
    assert nginx.headers["Ration-Message"] == LONG_MESSAGE[:512]


def test_degraded(server):
    assert [server.ask(auth("/soft")).headers.get("Ration-Degraded") for _ in range(5)] == [
        None, "1", "1", "1", None]


def test_a_request_that_cannot_be_decided_is_400(server):
    assert "size" in server.ask(auth("/sized")).problem(400)
    assert "too long" in server.ask(auth("/" + "a" * 9000, route="/v1/auth/nginx")).problem(400)
    assert "r=5;" in server.ask(auth("/sized", "X-Size: 4")).headers["RateLimit"]


@pytest.mark.parametrize("announcement", ["Content-Length: 9999999", "Transfer-Encoding: chunked"])
def test_it_waits_for_no_body_and_takes_none_for_a_request(server, announcement):
    connection = server.connect()
    reply = connection.ask(auth("/", announcement, "Expect: 100-continue") + auth("/"))
    assert (reply.status, reply.headers["Connection"]) == (200, "close")
    assert connection.has_ended()


def test_an_end_users_headers_are_not_held_against_it(server):
    reply = server.ask(auth("/", "Origin: http://a.example", "Origin: null", "Host: b.example",
                            "Sec-Fetch-Site: cross-site", "Expect: more", "Content-Length: 0"))
    assert (reply.status, reply.headers.get("Connection")) == (200, None)


def test_a_held_reply_keeps_its_place_and_holds_up_nobody_else(server):
    start = time.monotonic()
    server.post("/v1/charge", "path=/queue/short&cost=20")
    server.post("/v1/charge", "path=/queue/long&cost=50000")
    held = server.connect()
    held.send(auth("/long") + auth("/queue/short") + auth("/long") + auth("/queue/long"))
    assert [held.read().status for _ in range(3)] == [429, 200, 429]
    assert time.monotonic() - start >= 0.2
    assert server.ask(auth("/")).status == 200
    held.socket.setblocking(False)
    assert held.input.peek() == b""
    held.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    held.close()


def test_only_a_trusted_caller_may_ask(serve, tmp_path):
    policy = "trusted_proxies: [10.0.0.1]\nrules: [{name: a, key: [ip], limit: 5/day}]"
    server = serve(policy=policy)
    for route in ("/v1/auth", "/v1/auth/nginx"):
        detail = server.ask(auth("/", "X-Forwarded-For: 10.0.0.1", route=route)).problem(403)
        assert "127.0.0.1" in detail and "trusted_proxies" in detail
    assert remaining(server, ip="10.0.0.1") == 5
    assert serve("--http", f"unix:{tmp_path}/s", policy=policy).ask(auth("/")).status == 200


def test_one_limit_is_keyed_by_address(serve):
    server = serve("--limit", "5/day", policy=None)
    for client in ("192.0.2.1", "[::ffff:192.0.2.1]:80", "2001:db8::1", "2001:DB8::2", "192.0.2.2"):
        assert server.ask(auth("/", f"X-Forwarded-For: {client}")).status == 200
    assert [remaining(server, key=key) for key in ("192.0.2.1", "2001:db8::/64", "192.0.2.2")] == [
        3, 3, 4]


def test_a_token(serve):
    server = serve("--token", "sesame")

    def status(target, method="POST", **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return server.ask(request(method, target, headers=named)).status

    refused = server.post("/v1/check", "user=ann")
    assert "Ration-Token" in refused.problem(401)
    assert refused.headers["WWW-Authenticate"].startswith("Bearer")
    for target in ("/v1/check?user=ann", "/v1/auth", "/v1/auth/nginx"):
        for wrong in ("", "sesam", "sesame2", "SESAME"):
            assert status(target, Ration_Token=wrong, Authorization="Bearer sesame") == 401
            assert status(target, Authorization=f"Bearer {wrong}") == 401
        assert status(target, Authorization="Basic sesame") == 401
        assert status(target, Authorization="bearer  sesame") == 200
        assert status(target, Ration_Token="sesame", Authorization="Bearer the-users") == 200
    assert [status(path, "GET") for path in ("/v1/limits", "/healthz")] == [401, 200]
    anywhere = {"Ration-Token": "sesame", "Host": "a.example", "Origin": "http://b.example"}
    assert server.ask(request("GET", "/v1/peek?user=ann", headers=anywhere)).json["remaining"] == 3
