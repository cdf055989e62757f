"""/v1/shares."""

import json
import re
from pathlib import Path

import pytest
from admin_peer import launch_admin
from harness import launcher, request
from redis_servers import Redis

POLICY = """
attributes:
  api_key: {secret: true}
rules:
  - {name: vendor, match: {model: "*"}, key: [model], limit: 10000/day, reserve: true,
     fair_by: tenant, weight: seats}
  - {name: trial, match: {api_key: "*"}, limit: 1/day, fair_by: api_key, shadow: true}
  - {name: plain, limit: 1000000/day}
"""


def reserve(admin, cost, tenant, model="large", fields=None, **attributes):
    content = {"attributes": {"model": model, "tenant": tenant} | attributes, "cost": cost}
    return admin.server.post("/v1/check", content | (fields or {})).json.get("ticket")


def settle(admin, ticket, cost):
    assert admin.server.post("/v1/settle", {"ticket": ticket, "cost": cost}).json["allowed"]


def granted(admin):
    [key] = admin.get("/v1/shares")["keys"]
    return {tenant["tenant"]: tenant["granted"] for tenant in key["tenants"]}


def test_tenants_come_by_key_as_the_docs_show(serve):
    admin = serve(policy=POLICY)
    assert admin.get("/v1/shares")["keys"] == []
    assert reserve(admin, 100, "initech") and not reserve(admin, 20000, "initech")
    settle(admin, reserve(admin, 50, "acme", seats="3"), 300)
    assert reserve(admin, 7, "acme", "small")
    admin.check(3, api_key="sk_live_0123456789")

    shares = admin.get("/v1/shares")
    large, small, trial = shares["keys"]
    assert large.items() >= {"rule": "vendor", "key": "model=large", "tenant_count": 2,
                             "granted": 400, "allowed": 2, "denied": 1}.items()
    assert large["tenants"] == [
        {"tenant": "acme", "weight": 3, "granted": 300, "allowed": 1, "denied": 0},
        {"tenant": "initech", "weight": 1, "granted": 100, "allowed": 1, "denied": 1}]
    assert large["key_id"] == admin.explain(model="large")["rules"]["vendor"]["key_id"]
    assert 2999 < shares["time"] - large["since"] < 3601
    assert (small["key"], small["granted"]) == ("model=small", 7)
    assert trial["tenants"] == [
        {"tenant": "sk_l...7ca9e5", "weight": 1, "granted": 1, "allowed": 1, "denied": 2}]

    few = admin.get("/v1/shares?limit=1")
    assert few["key_count"] == 3
    assert [(key["granted"], len(key["tenants"])) for key in few["keys"]] == [(400, 1), (1, 1)]

    page = (Path(__file__).resolve().parents[2] / "docs/admin.md").read_text()
    shown = json.loads(re.search(r"### Shares\n.*?```json\n(.*?)```", page, re.S)[1])
    assert shown.keys() == shares.keys() and shown["keys"][0].keys() == large.keys()
    assert shown["keys"][0]["tenants"][0].keys() == large["tenants"][0].keys()


def test_a_tenant_that_is_long_or_no_text_is_cut_and_escaped(serve):
    admin = serve(policy=POLICY)
    admin.server.post("/v1/check", "model=large&tenant=%FF%0A%22")
    reserve(admin, 2, "€" * 2000)
    long, odd = granted(admin)
    assert long.startswith("€€") and long.endswith("...") and len(long.encode()) < 256
    assert odd == r'\xff\n\"'


@pytest.mark.parametrize("query", ["limit=0", "limit=2049", "limit=few", "rule=vendor"])
def test_a_bad_query_is_refused(admin, query):
    assert "limit=N" in admin.ask(request("GET", f"/v1/shares?{query}")).problem(400)


def test_with_redis_a_node_corrects_only_the_checks_that_it_decided(program, tmp_path):
    with Redis(tmp_path) as redis, launcher(program, tmp_path) as launch:
        flags = "--redis", redis.url, "--redis-timeout", "10s"
        one, other = (launch_admin(launch, *flags, policy=POLICY) for _ in range(2))
        settle(one, reserve(one, 400, "acme"), 100)
        settle(one, reserve(one, 40, "acme", fields={"idempotency_key": "once"}), 10)
        reserve(other, 5, "initech")
        settle(other, reserve(one, 200, "initech"), 50)
        assert granted(one) == {"acme": 110, "initech": 200}
        assert granted(other) == {"initech": 5}
