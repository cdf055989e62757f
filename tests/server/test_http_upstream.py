"""Settlements, pauses, fair shares, distinct values and growing blocks, in memory and in Redis."""

import base64
import time
from urllib.parse import urlencode

import pytest
from harness import PATIENCE_SECONDS, launcher, request, until
from redis_servers import Redis

POLICY = """
attributes: {vendor: {header: Vendor}, model: {header: Model}, source: {header: Source},
             user: {header: User}, pool: {header: Pool}, tenant: {header: Tenant}}
rules:
  - {name: tokens, match: {model: "*"}, key: [model], limit: 1000/400d, reserve: true}
  - {name: words, match: {text: "*"}, key: [text], limit: 1000/400d, cost: duration, reserve: true}
  - {name: brief, match: {brief: "*"}, limit: 1000/400d, reserve: true, hold_for: 1ms}
  - {name: slots, match: {job: "*"}, key: [job], algorithm: concurrency, limit: 1, cost: 1}
  - {name: vendor, match: {vendor: "*"}, key: [vendor], algorithm: sliding_log, limit: 10/h}
  - {name: accounts, match: {source: "*"}, key: [source], algorithm: distinct, of: user, limit: 2/h}
  - {name: shared, match: {pool: "*"}, key: [pool], limit: 10/day, fair_by: tenant, weight: 2,
     tiers: [{match: {plan: pro}, weight: seats}]}
  - {name: login, match: {login: "*"}, key: [login], algorithm: sliding_log, limit: 1/min,
     block_for: [50ms, 1h], forgive_after: 2h}
"""
RATE_HEADERS = {"Retry-After", "RateLimit", "RateLimit-Policy", "X-RateLimit-Remaining"}


def flags_for(store):
    return ["--redis", store.url, "--redis-timeout", f"{PATIENCE_SECONDS}s"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("store")) as started:
        yield started


@pytest.fixture(scope="module")
def memory(program, tmp_path_factory):
    with launcher(program, tmp_path_factory.mktemp("memory")) as launch:
        yield launch("--legacy-headers", policy=POLICY)


@pytest.fixture(scope="module")
def shared(program, tmp_path_factory, store):
    with launcher(program, tmp_path_factory.mktemp("shared")) as launch:
        yield launch("--legacy-headers", *flags_for(store), policy=POLICY)


@pytest.fixture(params=["memory", "shared"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def key(request):
    """A value that no other test uses."""
    return str(hash(request.node.nodeid))


def ticket_for(server, form):
    return server.post("/v1/check", form).json["ticket"]


def assert_expired(reply):
    assert (reply.status, reply.json["allowed"], reply.json["reason"]) == (200, False, "expired")
    assert reply.json["retry_after"] is None and "nothing was changed" in reply.json["message"]
    assert not RATE_HEADERS & reply.headers.keys()


def pause(server, key, duration):
    return server.post("/v1/pause", {"attributes": {"vendor": key}, "rules": ["vendor"],
                                     "duration": duration})


def wait_of(server, key):
    return server.post("/v1/peek", f"vendor={key}").json["retry_after"]


def auth(server, route="/v1/auth", **headers):
    return server.ask(request("GET", route, headers=headers))


@pytest.mark.parametrize("syntax", ["json", "form", "query"])
def test_a_ticket_is_renewed_and_settled_once(server, key, syntax):
    def send(op, **fields):
        if syntax == "query":
            return server.post(f"/v1/{op}?{urlencode(fields)}")
        return server.post(f"/v1/{op}", fields if syntax == "json" else urlencode(fields))

    ticket = ticket_for(server, f"model={key}&job={key}&cost=400")
    assert send("renew", ticket=ticket).json["allowed"]
    assert "true cost" in send("settle", ticket=ticket).problem(400)
    settled = send("settle", ticket=ticket, cost=100)
    assert (settled.status, settled.json["allowed"]) == (200, True)
    assert '"tokens";r=900;' in settled.headers["RateLimit"]
    assert_expired(send("settle", ticket=ticket, cost=0))
    assert_expired(send("renew", ticket=ticket))
    assert [server.remaining(f"{name}={key}") for name in ("model", "job")] == [900, 1]


def test_after_a_release_the_rest_is_settled_and_the_slot_is_in_no_header(server, key):
    ticket = ticket_for(server, f"model={key}&job={key}&cost=400")
    server.post("/v1/release", {"ticket": ticket})
    settled = server.post("/v1/settle", {"ticket": ticket, "cost": 700})
    assert (settled.json["allowed"], settled.json["denied_by"]) == (True, ["slots"])
    assert settled.headers["RateLimit-Policy"] == '"tokens";q=1000;w=34560000'
    assert settled.headers["X-RateLimit-Remaining"] == "300"


def test_a_ticket_runs_out(server):
    ticket = ticket_for(server, "brief=a&cost=400")
    until(lambda: not server.post("/v1/renew", {"ticket": ticket}).json["allowed"])
    assert_expired(server.post("/v1/settle", {"ticket": ticket, "cost": 0}))
    assert server.remaining("brief=a") == 600


def test_duration_is_an_attribute_in_every_other_operation(server, key):
    ticket = ticket_for(server, f"text={key}&duration=400")
    assert server.post("/v1/settle", f"ticket={ticket}&duration=30").json["remaining"] == 970
    assert "goes with pause" in server.post("/v1/check", {"duration": 1}).problem(400)


def test_a_changed_ticket_changes_nothing_and_says_so(server, key):
    ticket = ticket_for(server, f"model={key}&job={key}&cost=400")
    raw = base64.urlsafe_b64decode(ticket + "==")
    changed = [raw[:at] + bytes([raw[at] ^ 1 << at % 8]) + raw[at + 1:] for at in range(len(raw))]
    changed += [bytes(len(raw)), raw + raw[-32:], raw[::-1]]
    bad = [base64.urlsafe_b64encode(each).decode().rstrip("=") for each in changed]
    bad += [ticket[:size] for size in range(1, len(ticket))] + [f"{ticket} ", "é", "\0"]
    for op in ("settle", "renew"):
        answers = server.post("/v1/batch", [{"op": op, "ticket": each, "cost": 0} for each in bad])
        assert {(each["status"], each["detail"][:21]) for each in answers.json} == {
            (400, "the ticket is damaged")}
    assert [server.remaining(f"{name}={key}") for name in ("model", "job")] == [600, 0]
    assert server.post("/v1/settle", {"ticket": ticket, "cost": 1}).json["allowed"]


def test_a_foreign_ticket_changes_nothing_and_says_so(memory, shared, serve, key):
    tickets = {each: ticket_for(each, f"model={key}&job={key}&cost=400")
               for each in (memory, shared)}
    other = serve(policy="rules: [{name: other, limit: 1/s, reserve: true}]")
    for asked, ticket in [(memory, tickets[shared]), (shared, tickets[memory]),
                          (memory, ticket_for(other, "a=b"))]:
        assert_expired(asked.post("/v1/renew", {"ticket": ticket}))
        for cost in (0, 900):
            assert_expired(asked.post("/v1/settle", {"ticket": ticket, "cost": cost}))
        assert [asked.remaining(f"{name}={key}") for name in ("model", "job")] == [600, 0]


def test_another_node_settles_and_obeys_a_pause(shared, serve, store, key):
    second = serve(*flags_for(store), policy=POLICY)
    ticket = ticket_for(shared, f"model={key}&cost=400")
    assert second.post("/v1/settle", {"ticket": ticket, "cost": 1}).json["remaining"] == 999
    pause(shared, key, 60)
    assert second.post("/v1/check", f"vendor={key}").json["reason"] == "paused"


def test_a_batch_settles_renews_and_pauses(server, key):
    ticket = ticket_for(server, f"model={key}&cost=400")
    vendor = {"attributes": {"vendor": key}}
    paused = vendor | {"op": "pause", "rules": ["vendor"]}
    refused = server.post("/v1/batch", [vendor, paused]).problem(400)
    assert refused.startswith('item 2 of 2: pause needs "duration"')
    answers = server.post("/v1/batch", [
        {"op": "renew", "ticket": ticket}, {"op": "settle", "ticket": ticket, "cost": 1},
        {"op": "renew", "ticket": ticket}, vendor, paused | {"duration": "1min"}, vendor]).json
    assert [(each["remaining"], each.get("reason")) for each in answers] == [
        (600, None), (999, None), (999, "expired"), (9, None), (0, None), (0, "paused")]


def test_a_paused_key_is_429_until_the_latest_end_or_a_reset(server, key):
    for form in ("duration=3600", "duration=1s", "duration=0"):
        done = server.post(f"/v1/pause?rules=vendor&{form}", f"vendor={key}")
        assert (done.status, done.json["allowed"], done.json["remaining"]) == (200, True, 0)
    denied = server.post("/v1/check", f"vendor={key}")
    assert (denied.status, denied.json["reason"]) == (429, "paused")
    wait = denied.headers["Retry-After"]
    assert 3600 - PATIENCE_SECONDS < int(wait) <= 3600
    assert denied.headers["RateLimit"] == f'"vendor";r=0;t={wait};a=0;w={wait}'
    assert denied.headers["X-RateLimit-Reset"] == wait
    assert server.post("/v1/check", f"vendor={key}+else").status == 200
    server.post("/v1/reset", f"vendor={key}&rules=vendor")
    assert server.post("/v1/check", f"vendor={key}").status == 200


@pytest.mark.parametrize("duration, seconds", [
    (120, 120), (90.25, 90.25), ("120", 120), (" 90.25\t\r\n", 90.25), ("1.2e2", 120),
    ("2min", 120), (" 1h30m ", 5400), ("31d", 31 * 86400), (0, 0), ("0", 0), ("0ms", 0),
    ("Sun, 06 Nov 1994 08:49:37 GMT", 0), ("Sunday, 06-Nov-94 08:49:37 GMT", 0),
    ("Sun Nov  6 08:49:37 1994", 0), ("Sat, 31 Dec 2016 23:59:60 GMT", 0)])
def test_a_duration_is_seconds_a_duration_or_a_date(memory, key, duration, seconds):
    assert pause(memory, key, duration).json["reset_after"] == seconds


@pytest.mark.parametrize("form", [
    "%a, %d %b %Y %H:%M:%S GMT", " %A, %d-%b-%y %H:%M:%S GMT\r\n", "%a %b %e %H:%M:%S %Y"])
def test_a_date_is_by_the_system_clock_in_any_zone(serve, form):
    server = serve(policy=POLICY, env={"TZ": "JST-9"})
    end = int(time.time()) + 3600
    before = time.time()
    length = pause(server, "a", time.strftime(form, time.gmtime(end))).json["reset_after"]
    assert end - time.time() - 0.001 <= length <= end - before + 0.001


@pytest.mark.parametrize("duration, cause", [
    (-1, "negative"), ("-0.5s", "negative"), (31 * 86400 + 0.001, "too long"), ("32d", "too long"),
    ("1e999", "too long"), ("Fri, 31 Dec 9999 23:59:59 GMT", "too long"), ("", "must be seconds"),
    (True, "must be seconds"), (None, "must be seconds"), ([5], "must be seconds"),
    *((junk, "malformed") for junk in [
        " ", "soon", "min", "5 5", "5x", "0x10", "nan", "inf", "1,5", "5\0", "9" * 100, "Sun",
        "1994-11-06T08:49:37Z", "Sun, 31 Feb 1994 08:49:37 GMT", "Sun, 06 Nov 1994 24:49:37 GMT",
        "Sun, 06 Nov 1994 08:49:37", "Sun, 06 Nov 1994 08:49:37 EST", "Sun Nov  6 08:49:37 20",
        "Sun, 06 Nov 1994 08:49:37 GMT+1", "Sun, 06 Nov 1994 08:49:37 GMT\0"])])
def test_a_bad_duration_is_named_and_pauses_nothing(memory, key, duration, cause):
    assert cause in pause(memory, key, duration).problem(400)
    assert wait_of(memory, key) == 0


@pytest.mark.parametrize("target, form, cause", [
    ("/v1/pause", "rules=vendor", 'needs "duration"'), ("/v1/pause", "duration=5", "needs rules"),
    ("/v1/pause?duration=1", "rules=vendor&duration=5", "twice"),
    ("/v1/pause", "rules=nope&duration=5", "nope"), ("/v1/settle", "cost=1", "needs a ticket"),
    ("/v1/renew", "", "needs a ticket")])
def test_what_is_missing_is_named(memory, target, form, cause):
    assert cause in memory.post(target, f"vendor=missing&{form}").problem(400)
    assert wait_of(memory, "missing") == 0


def test_beside_an_older_node_a_pause_is_503(serve, store):
    def beat():
        store.client.zadd("older:1:{nodes}", {"node": store.client.time()[0] * 1000})
    beat()
    server = serve(*flags_for(store), "--redis-prefix", "older:", policy=POLICY)
    keys = map(str, range(10**9))

    def refused():
        beat()
        key = next(keys)
        reply = pause(server, key, 60)
        return reply.status != 200 and (key, reply)
    key, reply = until(refused)
    assert "upgrade" in reply.problem(503)
    assert wait_of(server, key) == 0


def test_they_need_the_token(serve):
    server = serve("--token", "sesame", policy=POLICY)
    token = {"Ration-Token": "sesame"}
    ticket = server.ask(request("POST", "/v1/check?model=a", headers=token)).json["ticket"]
    for target in (f"/v1/renew?ticket={ticket}", f"/v1/settle?ticket={ticket}&cost=1",
                   "/v1/pause?vendor=a&rules=vendor&duration=1"):
        assert "token" in server.post(target).problem(401)
        assert server.ask(request("POST", target, headers=token)).json["allowed"]


def test_distinct_values_have_a_unit_of_their_own_in_the_headers(server, key):
    replies = [server.post("/v1/check", f"source={key}&user={user}&cost=7") for user in "abac"]
    assert [(each.status, each.json["remaining"]) for each in replies] == [
        (200, 1), (200, 0), (200, 0), (429, 0)]
    for reply in replies:
        assert reply.headers["RateLimit-Policy"] == '"accounts";q=2;qu="distinct-values";w=3600'
        _, left, wait, *_ = reply.headers["RateLimit"].split(";")
        assert left == f"r={reply.json['remaining']}"
        assert 3600 - PATIENCE_SECONDS < int(wait.removeprefix("t=")) <= 3600
    server.post("/v1/refund", f"source={key}&user=b")
    assert server.post("/v1/check", f"source={key}&user=c").status == 200


def test_a_greedy_tenant_is_denied_and_leaves_room_for_another(server, key):
    greedy = [server.post("/v1/check", f"pool={key}&tenant=a") for _ in range(10)]
    assert (greedy[0].status, "fair" in greedy[0].json) == (200, False)
    assert (greedy[-1].status, greedy[-1].json["fair"]) == (429, True)
    assert greedy[-1].headers["RateLimit"].startswith('"shared";r=0;')
    assert server.post("/v1/check", f"pool={key}&tenant=b").status == 200
    assert "seats" in server.post("/v1/check", f"pool={key}&plan=pro&seats=x").problem(400)
    server.post("/v1/check", f"job={key}")
    assert "fair" not in server.post("/v1/peek", f"pool={key}&tenant=a&job={key}").json


def test_blocks_grow(server, key):
    def check():
        return server.post("/v1/check", f"login={key}").json
    assert [check()["allowed"] for _ in range(2)] == [True, False]
    assert until(lambda: (wait := check()["retry_after"]) > 60 and wait) <= 3600


def test_proxy_auth_counts_and_denies_by_the_same_rules(server, key):
    pause(server, key, 3600)
    denied, for_nginx = auth(server, Vendor=key), auth(server, "/v1/auth/nginx", Vendor=key)
    assert "is paused" in denied.problem(429)
    assert (for_nginx.status, for_nginx.headers["Ration-Reason"]) == (403, "paused")
    assert min(int(each.headers["Retry-After"]) for each in (denied, for_nginx)) > 3500
    assert [auth(server, Source=key, User=user).status for user in "abca"] == [200, 200, 429, 200]
    assert [auth(server, Pool=key, Tenant=name).status for name in "a" * 10 + "b"][-2:] == [
        429, 200]
    assert auth(server, Model=key).status == 200
    assert server.remaining(f"model={key}") == 999


def test_limits_shows_each_field_only_where_it_is_set(memory):
    fields = {"reserve", "hold_for", "fair_by", "weight", "of", "cost", "block_for",
              "block_lengths", "forgive_after"}
    rules = {rule["name"]: rule for rule in memory.ask(request("GET", "/v1/limits")).json["rules"]}
    assert {name: {field: rule[field] for field in fields & rule.keys()}
            for name, rule in rules.items()} == {
        "tokens": {"reserve": True, "hold_for": 600},
        "words": {"reserve": True, "hold_for": 600, "cost": "duration"},
        "brief": {"reserve": True, "hold_for": 0.001}, "vendor": {},
        "slots": {"hold_for": 60, "cost": 1},
        "accounts": {"of": "user"}, "shared": {"fair_by": "tenant", "weight": 2},
        "login": {"block_for": 0.05, "block_lengths": [0.05, 3600], "forgive_after": 7200}}
    assert [tier["weight"] for tier in rules["shared"]["tiers"]] == ["seats"]
    assert (rules["accounts"]["algorithm"], rules["accounts"]["period"]) == ("distinct", 3600)
