"""Requests as proxies and programs really spell them."""

import pytest
from harness import launcher, request

POLICY = """
trusted_proxies: [127.0.0.1]
attributes:
  api_key: {header: Authorization, secret: true}
  plan: {lookup: {key-1: pro}, by: api_key, default: anonymous}
  user: {query: user}
  n: {query: n}
  quota: {lookup: {/quota/small: 2, /quota/big: 1000}, by: path}
rules:
  - {name: login, match: {method: POST, path: /login}, key: [ip], limit: 2/day}
  - {name: shop, match: {host: shop.example}, key: [ip], limit: 1/day}
  - {name: page, match: {path: /page/*}, key: [path, user], limit: 2/day}
  - {name: all, match: {path: /page/*}, key: [ip], limit: 9/day}
  - {name: spray, match: {path: /spray}, algorithm: distinct, of: user, limit: 2/day}
  - {name: api, match: {path: /api}, key: [api_key], limit: 1/day,
     tiers: [{match: {plan: pro}, limit: 3/day}]}
  - {name: open, match: {path: /open/*}, limit: 1/day,
     tiers: [{match: {path: /open/wide}, limit: 9/day}]}
  - {name: cost, match: {path: /cost/*}, limit: 100/day, cost: n,
     tiers: [{match: {path: /cost/slow}, limit: 90/day}]}
  - {name: quota, match: {path: /quota/*}, limit: 2/day, limit_from: quota}
  - {name: fair, match: {path: /fair}, limit: 8/day, fair_by: user}
  - {name: json, match: {kind: json}, key: [value], limit: 9/day, cost: size}
"""


@pytest.fixture(scope="module")
def server(program, tmp_path_factory):
    with launcher(program, tmp_path_factory.mktemp("input")) as launch:
        yield launch(policy=POLICY)


def ask(server, *lines):
    head = request("GET", "/v1/auth")
    return server.ask(head[:-2] + "".join(f"{line}\r\n" for line in lines).encode() + b"\r\n")


def statuses(server, count, *lines):
    return [ask(server, *(line.format(number) for line in lines)).status for number in range(count)]


def test_a_bearer_token_gets_its_plan_and_one_counter(server):
    replies = [ask(server, "X-Forwarded-Uri: /api", f"Authorization: {spelling}")
               for spelling in ("Bearer key-1", "bearer  key-1", "key-1", "BEARER key-1")]
    assert [reply.status for reply in replies] == [200, 200, 200, 429]


@pytest.mark.parametrize("client, lies", enumerate([
    [], ["X-Forwarded-Uri: /free/{}"], ["X-Forwarded-Method: GET"],
    ["X-Forwarded-Uri: /login?{}", "X-Forwarded-Method: PUT", "X-Forwarded-Host: {}.example"]]))
def test_ingress_nginx_is_understood_whatever_the_client_adds(server, client, lies):
    lines = [f"X-Forwarded-For: 192.0.2.{client}", "X-Original-URL: https://a.example/login?a=b",
             "X-Original-Method: POST", *lies]
    assert statuses(server, 4, *lines) == [200, 200, 429, 429]


def test_the_host_and_the_tier_cannot_be_chosen_either(server):
    assert statuses(server, 2, "X-Forwarded-For: 192.0.2.20", "X-Original-URL: http://shop.example",
                    "X-Forwarded-Host: {}.example") == [200, 429]
    assert statuses(server, 2, "X-Forwarded-Uri: /open/wide",
                    "X-Original-URL: /open/narrow") == [200, 429]


@pytest.mark.parametrize("truth, lie, allowed", [
    ("/cost/x?n=60", "/cost/slow?n=0", 1), ("/quota/small", "/quota/big", 2)])
def test_nor_can_the_cost_or_a_keys_own_limit(server, truth, lie, allowed):
    assert statuses(server, 4, f"X-Original-URL: {truth}",
                    f"X-Forwarded-Uri: {lie}").count(200) == allowed


def test_lies_make_no_new_tenants(server):
    assert statuses(server, 8, "X-Original-URL: /fair?user=x",
                    "X-Forwarded-Uri: /fair?user={}").count(200) < 8
    assert ask(server, "X-Original-URL: /fair?user=y").status == 200


def test_each_key_that_either_header_gives_is_charged_once_or_none_is(server):
    assert statuses(server, 4, "X-Forwarded-For: 192.0.2.30", "X-Forwarded-Uri: /page/{}",
                    "X-Original-URL: http://a.example/page/a?user=ann") == [200, 200, 429, 429]
    assert [server.remaining(f"rules={form}") for form in (
        "page&path=/page/a&user=ann", "page&path=/page/1", "page&path=/page/2",
        "all&path=/page/a&ip=192.0.2.30")] == [0, 1, 2, 7]
    assert statuses(server, 3, "X-Forwarded-Uri: /spray?user=same",
                    "X-Original-URL: /spray?user={}") == [200, 200, 429]


def test_a_repeat_with_another_value_is_refused_by_name(server):
    reply = ask(server, "X-Forwarded-Uri: /api", "Authorization: secret-a", "authorization: b")
    assert 'the header "Authorization" is repeated' in reply.problem(400)
    assert b"secret" not in reply.body
    reply = ask(server, "X-Forwarded-Uri: /page/x?user=a&user=%61&us%65r=b")
    assert 'the query parameter "user" is repeated' in reply.problem(400)
    assert ask(server, "X-Forwarded-Uri: /page/x?user=a&user=%61&b=1&b=2").status == 200
    assert server.remaining("rules=page&path=/page/x&user=a") == 1


@pytest.mark.parametrize("header, lines", [
    ("Forwarded", ['for="1.1.1.{}', 'for="[64:ff9b::192.0.2.1]:4{}";by=_a, for=127.0.0.1']),
    ("X-Forwarded-For", ["1.1.1.{}", "192.0.2.1:4{}, 127.0.0.1"]),
    ("CF-Connecting-IP", ["192.0.2.1"])])
def test_the_address_may_come_from_another_header(serve, header, lines):
    server = serve(policy=f"attributes: {{ip: {{header: {header}}}}}\n"
                          "rules: [{name: r, key: [ip], limit: 2/day}]")
    assert statuses(server, 3, *(f"{header}: {line}" for line in lines)) == [200, 200, 429]
    assert server.remaining("ip=192.0.2.1") == 0
    assert "a proxy asked" not in server.log
    assert statuses(server, 3) == [200, 200, 429]
    server.await_log(f"without the client's address.* have it send {header}")
    assert server.log.count("a proxy asked") == 1


def test_a_lone_limit_tells_translated_visitors_apart(serve):
    server = serve("--limit", "1/day", policy=None)
    assert statuses(server, 2, "X-Forwarded-For: 64:ff9b::192.0.2.{}") == [200, 200]
    assert statuses(server, 3, "X-Forwarded-For: 192.0.2.{}") == [429, 429, 200]


@pytest.mark.parametrize("written, text", [
    ("null", ""), ("true", "true"), ("3.0", "3"), ("1e3", "1000"), ("0.1", "0.1"), ("-0.0", "0"),
    ("1e15", "1000000000000000")])
def test_json_values_are_read_as_a_form_has_them(server, written, text):
    body = f'{{"attributes": {{"kind": "json", "value": {written}, "size": 2.0}}}}'
    assert server.post("/v1/check", body).json["remaining"] == 7
    assert server.remaining(f"kind=json&size=1.00&value={text}") == 7


@pytest.mark.parametrize("body", [{"cost": 0.5}, "cost=1.25", "kind=json&size=0.25",
                                  {"attributes": {"kind": "json", "size": 2.5}}])
def test_a_fractional_cost_is_told_to_use_a_smaller_unit(server, body):
    assert "count in a smaller unit" in server.post("/v1/check", body).problem(400)
