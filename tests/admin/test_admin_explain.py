"""/v1/explain and /v1/denials."""

import json

import pytest
from admin_peer import FREE, POLICY, PRO
from harness import post, request
from redis_servers import Redis


def test_a_denial_is_explained(admin):
    admin.check(5, api_key=FREE, path="/api/items")
    reply = admin.explain(api_key=FREE, path="/api/items", plan="pro", apikey=FREE)
    assert reply["decision"]["denied_by"] == ["api"]
    assert [each for each in reply["attributes"] if each["source"] != "missing"] == [
        {"name": "api_key", "value": "sk_l...62201", "source": "request"},
        {"name": "plan", "value": "free", "source": "lookup", "by": "api_key",
         "ignored_for": "api_key"},
        {"name": "path", "value": "/api/items", "source": "request"},
        {"name": "apikey", "value": None, "source": "unused"}]
    rule = reply["rules"]["api"]
    assert (rule["status"], rule["key"], rule["limit"]) == (
        "denies", "api_key=sk_l...62201", "2/day")
    assert rule["why"] == [
        'path is "/api/items", which matches /api/*', 'not excepted: plan is "free", not anonymous',
        'not tier 1: path is "/api/items", not /api/free/*', 'not tier 2: plan is "free", not pro']
    assert rule["use"] == {
        "size": 2, "used": 2, "remaining": 0, "cost": 1, "reason": "limit",
        "retry_after": pytest.approx(43200, abs=600), "reset_after": pytest.approx(86400, abs=600)}
    [run] = rule["denials"]
    assert (run["count"], run["reason"], run["key_id"]) == (3, "limit", rule["key_id"])
    assert FREE not in json.dumps([reply, admin.get("/v1/denials")])

    without_path = admin.explain(api_key=FREE)["rules"]["api"]
    assert (without_path["status"], without_path["denials"]) == ("unmatched", [run])


@pytest.mark.parametrize("attributes, status, tier, why", [
    ({}, "unmatched", None, "path is missing, and must match /api/*"),
    ({"path": "/x"}, "unmatched", None, 'path is "/x", not /api/*'),
    ({"path": "/api/x"}, "unmatched", None,
     'excepted: plan is "anonymous", which matches anonymous'),
    ({"path": "/api/x", "api_key": PRO}, "allows", 2, 'tier 2: plan is "pro", which matches pro'),
    ({"path": "/api/free/x", "api_key": PRO}, "unlimited", 1,
     'tier 1: path is "/api/free/x", which matches /api/free/*'),
    ({"path": "/api/free/../x", "api_key": PRO}, "allows", 2,
     'not tier 1: the path has "..", so the stricter terms hold'),
])
def test_why_a_rule_applies_or_not(admin, attributes, status, tier, why):
    rule = admin.explain(**attributes)["rules"]["api"]
    assert (rule["status"], rule["tier"]) == (status, tier)
    assert why in rule["why"]


def test_explaining_changes_nothing(serve):
    admin = serve()
    login = {"action": "login", "who": "ann", "ip": "2001:db8::1"}
    assert admin.check(**login) == [True]
    assert admin.check(user="bob") == [True]  # a rule's first use, even a peek, makes its table
    before = admin.metrics()
    for _ in range(3):
        rule = admin.explain(**login, user="ann")["rules"]["login"]
        assert (rule["use"]["reason"], rule["denials"]) == ("limit", [])
    assert admin.metrics() == before
    admin.check(2, **login)
    rule = admin.explain(**login)["rules"]["login"]
    assert (rule["key"], rule["use"]["used"]) == ("who=ann ip=2001:db8::/64", None)
    assert sorted(run["reason"] for run in rule["denials"]) == ["blocked", "limit"]


@pytest.mark.parametrize("sharing", ["exact", "lease"])
def test_use_and_overrides_on_another_node_are_explained(serve, tmp_path, sharing):
    policy = f"rules: [{{name: user, key: [user], limit: 2/day, sharing: {sharing}}}]"
    with Redis(tmp_path) as redis:
        one, other = [serve("--redis", redis.url, "--redis-timeout", "10s", policy=policy)
                      for _ in range(2)]
        assert one.check(2, user="ann") == [True, True]
        rule = other.explain(user="ann")["rules"]["user"]
        assert (rule["status"], rule["use"]["used"]) == ("denies", 2)
        assert other.explain(user="bob")["rules"]["user"]["use"]["used"] == 0
        assert one.check(2, user="bob") == [True, True]
        assert other.override(key_id=rule["key_id"], key=rule["key"], limit="3/day").status == 200
        assert other.check(2, user="ann") == [True, False]


def test_a_form_and_bad_input(admin):
    form = "\ufeffuser=eve&action=watch&rules=user\r\n"
    rules = admin.post("/v1/explain?cost=3", form).json["rules"]
    assert (rules[1]["key"], rules[1]["use"]["retry_after"]) == ("user=eve", None)
    assert rules[3]["why"] == ["the request names other rules"]
    assert "absent" in admin.post("/v1/explain", "rules=absent").problem(400)
    assert "JSON" in admin.post("/v1/explain", "{").problem(400)


def test_any_bytes_stay_text(admin):
    form = "user=%3Cb%3E%ff%00%0a%22" + "%C3%A4" * 2000
    for _ in range(3):
        admin.server.post("/v1/check", form)
    rule = admin.post("/v1/explain", form).json["rules"][1]
    assert rule["key"].startswith(r'user=<b>\xff\x00\n\"ää') and rule["key"].endswith("...")
    assert rule["denials"][0]["key"] == rule["key"]


def test_denials_are_listed_by_count_and_by_time(serve):
    admin = serve()
    admin.check(9, user="ann")
    admin.check(4, user="bob")
    admin.check(2, action="watch")
    denials = admin.get("/v1/denials")
    assert [(key["key"], key["count"], key["shadow"]) for key in denials["top"]] == [
        ("user=ann", 7, False), ("user=bob", 2, False), ("", 1, True)]
    assert [run["rule"] + run["key"] for run in denials["recent"]] == [
        "watch", "useruser=bob", "useruser=ann"]
    assert len(admin.get("/v1/denials?limit=1")["top"]) == 1


def test_a_denial_has_the_attributes_of_the_headers_that_led_to_it(serve):
    admin = serve(policy="rules: [{name: r, match: {path: /login}, key: [ip], limit: 0/s}]")
    admin.server.ask(request("GET", "/v1/auth", "", {
        "X-Forwarded-For": "192.0.2.1", "X-Forwarded-Uri": "/", "X-Original-URL": "/login?a=b"}))
    assert admin.get("/v1/denials")["top"][0]["request"] == {
        "tier": None, "cost": 1,
        "attributes": [{"name": "path", "value": "/login", "is_whole": True}]}


def test_a_key_that_becomes_secret_is_no_longer_shown(serve, tmp_path):
    admin = serve()
    admin.check(3, user="+3725550000")
    admin.override(rule="user", attributes={"user": "+3725550001"}, kind="ban")
    policy = POLICY.replace("attributes:", "attributes:\n  user: {secret: true}")
    (tmp_path / "policy.yaml").write_text(policy)
    admin.post("/v1/reload")
    assert admin.get("/v1/denials")["recent"] == []
    admin.check(user="+3725550000")
    assert [key["key"] for key in admin.get("/v1/denials")["top"]] == ["user=+3...aa0"]
    for user in "+3725550002", "\t\"\x01ä" * 9, "ab":
        admin.override(rule="user", attributes={"user": user}, kind="ban")
    blank = admin.explain(user="")["rules"]["user"]
    admin.override(key_id=blank["key_id"], key=blank["key"], kind="ban")
    assert {each["key"] for each in admin.get("/v1/overrides")["overrides"]} == {
        "(holds a secret)", "user=+3...88e", r"user=\t\"\x01...570a32", "user=...be", "user="}


@pytest.mark.parametrize("value", [f'"{FREE}', f'"a" "{FREE}"', f'"{FREE}\\q"', f'"{FREE}\n"'])
def test_an_error_does_not_quote_a_secret(admin, value):
    body = '{"attributes": {"api_key": ' + value
    for reply in admin.ask(post("/v1/explain", body)), admin.server.ask(post("/v1/check", body)):
        assert "bad JSON at line 1" in reply.problem(400) and FREE.encode() not in reply.body
    assert FREE not in admin.ask(request("GET", f"/v1/denials?api_key={FREE}")).problem(400)
