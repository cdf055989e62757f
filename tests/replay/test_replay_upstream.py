"""Replaying rules that count values, share fairly, reserve, or grow their blocks."""

import json
import random

from replay_logs import START, line, notes

DISTINCT = {"name": "r", "key": "ip", "algorithm": "distinct", "of": "user", "limit": "3/min"}
FAIR = {"name": "r", "limit": "20/s", "fair_by": "tenant"}


def entry(second, **fields):
    return json.dumps({"time": f"{START + second:.3f}", "ip": "192.0.2.1", **fields})


def test_distinct_values_are_denied_as_a_plain_model_denies_them(replay):
    chance = random.Random(1)
    requests = [(second, f"10.0.0.{chance.randrange(3)}", f"u{chance.randrange(6)}")
                for second in range(0, 1200, 2)]
    seen, denied = {}, 0
    for second, ip, user in requests:
        live = {name for (at, name), last in seen.items() if at == ip and last > second - 60}
        if user in live or len(live) < 3:
            seen[ip, user] = second
        else:
            denied += 1
    report = replay.under([DISTINCT], [entry(s, ip=ip, user=user) for s, ip, user in requests])
    assert report["denied"] == denied > 0
    assert (report["rules"][0]["of"], report["notes"]) == ("user", [])


def test_tenants_get_their_weighted_shares_and_are_listed(replay):
    log = [entry(tick / 100, tenant=tenant, share=share) for tick in range(6000)
           for tenant, share in [("big", "3"), ("small", "1")]]
    rule, = replay.under([FAIR | {"weight": "share"}], log)["rules"]
    small, big = rule["worst_tenants"]
    assert (rule["tenants"], small["key"], big["key"]) == (2, "tenant=small", "tenant=big")
    assert small["allowed"] + big["allowed"] == rule["allowed"] >= 0.97 * 1200
    assert 2.8 < big["allowed"] / small["allowed"] < 3.2
    text = replay.text("policy.yaml", "access.log")
    assert "shared fairly by tenant" in text and "Worst tenants\n  Tenant" in text


def test_a_tenant_is_named_with_its_key_as_text_and_never_as_a_whole_secret(replay):
    secret = "<b>0123456789abcdefghij"
    log = [entry(0, model=model, tenant=secret) for model in "aab"]
    report = replay.under([FAIR | {"key": "model"}], log, "--html", "a.html",
                          attributes={"tenant": {"secret": True}})
    assert [(each["key"], each["requests"]) for each in report["rules"][0]["worst_tenants"]] == [
        ("model=a tenant=<b>0...e038f8", 2), ("model=b tenant=<b>0...e038f8", 1)]
    page = (replay.folder / "a.html").read_text()
    assert "Busiest tenants" in page and "tenant=&lt;b&gt;0..." in page and "012345" not in page


def test_a_reserving_rule_is_replayed_at_its_estimates_and_keeps_no_tickets(replay):
    plain = {"name": "r", "limit": "1M/min", "cost": "bytes"}
    log = [line(i // 100, size=400) for i in range(10_000)]
    expected = replay.under([plain], log, "--compare", "--suggest")
    report = replay.under([plain | {"reserve": True}], log, "--compare", "--suggest",
                          "--memory", "64KiB")
    assert report["rules"][0] == expected["rules"][0] | {"reserve": True}
    assert report["denied"] > report["denied_for_capacity"] == 0
    assert [note["kind"] for note in report["notes"]] == ["unsettled"]


def test_blocks_grow(replay):
    rule = {"name": "r", "algorithm": "sliding_log", "limit": "1/2s", "block_for": ["10s", "1min"]}
    assert replay.under([rule], [line(second) for second in range(72)])["allowed"] == 2


def test_studies_that_would_be_false_are_left_out_with_a_note(replay):
    rules = [DISTINCT, FAIR | {"name": "fair"}]
    log = [entry(0.001, user="ann", tenant="acme")] * 5
    report = replay.under(rules, log, "--suggest", "--html", "a.html")
    distinct, fair = report["rules"]
    assert not distinct.keys() & {"peaks", "compare", "suggestions"}
    assert "peak" not in distinct["worst_keys"][0]
    assert fair["worst_keys"][0]["peak"] == 5 and not fair.keys() & {"compare", "suggestions"}
    assert ["no comparison or suggestion" in note for note in notes(report, "not_studied")] == [
        True, True]
    assert (replay.folder / "a.html").read_text().count("Keys by peak rate") == 1
    text = replay.text("policy.yaml", "access.log", "--suggest")
    assert "3/min, distinct values of user, by ip" in text and "No suggestion" not in text
    assert replay.under(rules, log)["notes"] == []


def test_a_log_that_lacks_the_value_the_tenant_or_the_weight_is_noted(replay):
    rules = [DISTINCT, FAIR | {"name": "fair", "weight": "share"}]
    report = replay.under(rules, [line()], attributes={"tenant": {"by": "key", "lookup": {}}})
    value, tenant, weight = notes(report, "missing_attribute")
    assert '"user"' in value and value.endswith("They all counted as one value.")
    assert '"key"' in tenant and tenant.endswith("They were all one tenant's.")
    assert '"share"' in weight
