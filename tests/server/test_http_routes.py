"""What each route does with good input."""

import json
import re
import select
import socket
import subprocess
import time
from pathlib import Path

import pytest
from harness import FORM, PATIENCE_SECONDS, post, request, until


def test_an_answer_has_every_field(server):
    reply = server.post("/v1/check", {"attributes": {"user": "fields"}, "cost": 2})
    waits = {"remaining": 3, "retry_after": 0, "reset_after": 34560}
    assert (reply.status, reply.headers["Content-Type"]) == (200, "application/json")
    assert reply.json == {"allowed": True, **waits, "delay": 0, "degraded": False,
                          "denied_by": [], "shadow_denied_by": [],
                          "rules": [{"name": "user", "limit": 5, "used": 2, **waits}]}


def test_remaining_is_null_when_no_rule_applies(server):
    reply = server.post("/v1/check")
    assert (reply.status, reply.json["remaining"], reply.json["rules"]) == (200, None, [])
    assert "RateLimit" not in reply.headers and "RateLimit-Policy" not in reply.headers


def test_a_denial_passes_after_its_retry_after(serve):
    server = serve("--limit", "1/s", policy=None)
    connection = server.connect()
    connection.send(post("/v1/check", "key=ann") * 2)
    allowed, denied = connection.read(), connection.read()
    assert (allowed.status, denied.status) == (200, 429)
    assert (denied.json["reason"], denied.json["denied_by"]) == ("limit", ["default"])
    assert "default" in denied.json["message"]
    assert server.post("/v1/check", "key=bob").status == 200
    assert denied.headers["Retry-After"] == "1"
    time.sleep(1)  # the very wait that the server asked for
    assert server.post("/v1/check", "key=ann").status == 200


def test_peek_charge_refund_and_reset(server):
    def remaining(operation, form=""):
        reply = server.post(f"/v1/{operation}", f"user=ops&{form}")
        assert reply.status == 200
        return reply.json["remaining"]

    assert [remaining("peek"), remaining("charge", "cost=4"), remaining("refund", "cost=2"),
            remaining("check", "cost=0"), remaining("report", "latency=0.25&ok=false"),
            remaining("charge", "cost=9"), remaining("peek"),
            remaining("reset", "rules=user")] == [5, 1, 3, 3, 3, 0, 0, 5]


def test_a_peek_that_says_no_is_200(server):
    server.post("/v1/check", "user=spent&cost=5")
    reply = server.ask(request("GET", "/v1/peek?user=spent"))
    assert (reply.status, reply.json["allowed"]) == (200, False)


def test_a_ticket_releases_its_slot(server):
    ticket = server.post("/v1/check", "job=a").json["ticket"]
    assert server.post("/v1/check", "job=a").status == 429
    assert server.post("/v1/release", {"ticket": ticket}).status == 200
    assert server.post("/v1/check", "job=a").status == 200


def test_rules_narrow_an_operation(server):
    def names(content):
        return [rule["name"] for rule in server.post("/v1/peek", content).json["rules"]]

    attributes = {"user": "n", "team": "n", "job": "n"}
    assert names({"attributes": attributes, "rules": ["team"]}) == ["team"]
    assert names("user=n&team=n&job=n&rules=slots,+user") == ["user", "slots"]
    assert names("user=n&team=n&job=n&rules=team&rules=user") == ["user", "team"]


def test_every_way_to_write_a_request_reaches_one_counter(server):
    as_json = json.dumps({"attributes": {"team": "é &1"}, "cost": 2})
    as_form = "team=%C3%a9+%261&cost=2"
    ways = [
        post("/v1/check", as_form),
        post("/v1/check", "&team=é %261&&cost=2\r\n"),
        post(f"/v1/check?{as_form}"),
        post("/v1/check?cost=2", "team=%C3%A9%20%261"),
        post("/v1/check?cost=2.0", "team=%C3%A9%20%261"),
        post("/v1/check", "team=%C3%A9%20%261&cost=0.2e1"),
        post("/v1/check?cost=2", {"attributes": {"team": "é &1"}}),
        post("/v1/check", {"attributes": {"team": "é &1"}, "cost": 2.0}),
        post("/v1/check", f"{as_form}&latency=x&ok=x&op=x"),
        request("POST", "/v1/check", as_form),
        request("POST", "/v1/check", as_json),
        request("POST", "/v1/check", f"\ufeff \n{as_json}\r\n", {"Content-Type": FORM}),
        request("POST", "/v1/check", as_json, {"content-type": "Application/JSON; charset=utf-8"}),
        request("POST", f"http://localhost:1/v1/check?{as_form}"),
    ]
    counts = [server.ask(way).json["remaining"] for way in ways]
    assert counts == [1000 - 2 * (i + 1) for i in range(len(ways))]


@pytest.mark.parametrize("value, text", [(42, "42"), (-2**63, str(-2**63)), ("a\0b", "a%00b"),
                                         ("[" * 40 + '"{' * 40, "[" * 40 + '"{' * 40)])
def test_a_json_value_is_read_as_its_text(server, value, text):
    server.post("/v1/check", {"attributes": {"user": value}})
    assert server.remaining(f"user={text}") == 4


def test_a_batch_is_decided_in_order_and_each_item_alone(server):
    ann = {"attributes": {"user": "batch"}}
    reply = server.post("/v1/batch", [
        ann | {"cost": 5}, ann, ann | {"rules": ["nope"]}, ann | {"op": "refund", "cost": 2},
        ann | {"op": "peek"}, ann | {"op": "report", "latency": 1e-3, "ok": True}])
    assert reply.status == 200
    assert [(item.get("allowed"), item.get("remaining")) for item in reply.json] == [
        (True, 0), (False, 0), (None, None), (True, 2), (True, 2), (True, 2)]
    assert reply.json[2]["status"] == 400 and "nope" in reply.json[2]["detail"]


def test_a_batch_may_be_empty_or_full(server):
    assert server.post("/v1/batch", []).json == []
    reply = server.post("/v1/batch", [{"attributes": {"team": "full"}}] * 1000)
    assert [item["remaining"] for item in reply.json] == list(range(999, -1, -1))


def test_a_new_key_without_room_is_503(serve):
    server = serve("--memory", "64KiB")
    users = ({"attributes": {"user": number}} for number in range(100_000))

    def first_refused():
        batch = [next(users) for _ in range(1000)]
        answers = server.post("/v1/batch", batch).json
        return next((item for item, answer in zip(batch, answers) if not answer["allowed"]), None)

    reply = server.post("/v1/check", until(first_refused))
    assert (reply.status, reply.json["reason"]) == (503, "capacity")


def test_limits_describes_the_policy_without_lookups_or_secrets(serve):
    server = serve(policy="""
attributes:
  api_key: {secret: true}
  plan: {lookup: {key-of-a-customer: pro}, by: api_key, default: free}
rules:
  - name: api
    match: {path: [/api/*, /v2/*]}
    except: {api_key: key-of-an-operator}
    key: [api_key]
    limit: 10/s
    burst: 20
    max_delay: 250ms
    degrade_at: 80%
    tiers:
      - {match: {plan: pro}, limit: 100/s, cost: 2}
      - {match: {plan: free}, limit: unlimited}
  - {name: month, algorithm: fixed_window, limit: 9/month, timezone: Europe/Tallinn, cost: size,
     block_for: 1h, message: "Say \\"when\\""}
  - {name: slots, algorithm: concurrency, limit: 3, shadow: true}
""")
    store = {"sharing": "exact", "on_store_error": "local"}
    assert server.ask(request("GET", "/v1/limits")).json == {"rules": [
        {"name": "api", "algorithm": "token_bucket", "shadow": False, "key": ["api_key"],
         "match": {"path": ["/api/*", "/v2/*"]}, "except": {"api_key": ["key-..."]}, "limit": 10,
         "burst": 20, "period": 1, "max_delay": 0.25, "degrade_at": 0.8,
         "tiers": [{"match": {"plan": ["pro"]}, "limit": 100, "burst": 100, "cost": 2},
                   {"match": {"plan": ["free"]}, "limit": None}], **store},
        {"name": "month", "algorithm": "fixed_window", "shadow": False, "key": [], "limit": 9,
         "cost": "size", "period": 2592000, "calendar": "month", "timezone": "Europe/Tallinn",
         "block_for": 3600, "message": 'Say "when"', "tiers": [], **store},
        {"name": "slots", "algorithm": "concurrency", "shadow": True, "key": [], "limit": 3,
         "hold_for": 60, "tiers": [], **store}]}


def test_limits_writes_plain_exact_decimals_and_leaves_texts_alone(serve):
    server = serve(policy="""
rules:
  - {name: a, limit: 1/min, max_delay: 50us, degrade_at: 10%, block_for: 36000d1us, message: "5e-5"}
""")
    body = server.ask(request("GET", "/v1/limits")).body
    assert b'"period":60,"max_delay":0.00005,"degrade_at":0.1,' in body
    assert b'"block_for":3110400000.000001,' in body
    assert b'"message":"5e-5"' in body


def test_limits_shows_durable_and_adaptive_rules(serve):
    with socket.socket() as no_redis:
        no_redis.bind(("127.0.0.1", 0))
        server = serve("--redis", "redis://127.0.0.1:%d" % no_redis.getsockname()[1], policy="""
rules:
  - {name: quota, limit: 9/day, durable: true}
  - {name: search, limit: 1000/s, adaptive: {min: 10/s, target_latency: 200ms}}
""")
        quota, search = server.ask(request("GET", "/v1/limits")).json["rules"]
    assert (quota["durable"], quota["on_store_error"], "adaptive" in quota) == (True, "deny", False)
    assert ("durable" in search, search["adaptive"]) == (False, {"min": 10, "target_latency": 0.2})


def test_the_manual_has_every_flag_and_its_variable(run):
    manual = (Path(__file__).parents[2] / "docs/http.md").read_text()
    flags = set(re.findall(r"^ +(?:-\w, )?--([a-z-]+)", run("serve", "--help").stdout, re.M))
    assert "limit" in flags
    for flag in flags - {"help"}:
        variable = "RATION_" + flag.upper().replace("-", "_")
        assert re.search(rf"`--{flag}[ `].*`{variable}`", manual), f"docs/http.md lacks --{flag}"


@pytest.mark.parametrize("target", ["/healthz", "/v1/limits", "/v1/peek?user=head", "/nothing"])
def test_head_is_get_without_the_body(server, target):
    connection = server.connect()
    head = connection.ask(request("HEAD", target))
    get = connection.ask(request("GET", target))
    assert (head.status, int(head.headers["Content-Length"])) == (get.status, len(get.body))
    assert get.status == (404 if target == "/nothing" else 200)


@pytest.mark.parametrize("number, flags", enumerate([
    ["-d", "user=curl0"],
    ["-d", '{"attributes": {"user": "curl1"}}'],
    ["--json", '{"attributes": {"user": "curl2"}}'],
    ["--http2", "-d", "user=curl3"],
    ["--http1.0", "-d", "user=curl4"],
    ["-H", "Transfer-Encoding: chunked", "-H", "Expect: 100-continue", "-d", "user=curl5"],
]))
def test_curl(server, number, flags):
    url = f"{server.address}/v1/check"
    output = subprocess.run(["curl", "-q", "--noproxy", "*", "-sS", *flags, url, url], check=True,
                            capture_output=True, timeout=PATIENCE_SECONDS).stdout
    assert [json.loads(line)["remaining"] for line in output.splitlines()] == [4, 3]
    assert server.remaining(f"user=curl{number}") == 3


def test_listing_many_limits_holds_up_no_decision(serve):
    rules = "".join(f"- {{name: r{n}, match: {{k: v{n}}}, limit: 5/day}}\n" for n in range(10000))
    server = serve("--threads", "1", policy="rules:\n" + rules)
    lister, other = server.connect(), server.connect()
    lister.send(request("GET", "/v1/limits"))
    answered = 0
    while not select.select([lister.socket], [], [], 0)[0]:
        answered += other.ask(request("GET", "/v1/peek")).status == 200
    assert len(lister.read().json["rules"]) == 10000
    assert answered > 3
