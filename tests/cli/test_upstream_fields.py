"""Reservations, pauses, shares, distinct values and growing blocks in lint, docs and test."""

import json
import random

import pytest

POLICY = """\
rules:
  - name: tokens
    limit: 60/s
    reserve: true
    fair_by: tenant
    weight: 2
    tiers:
      - {match: {plan: pro}, weight: 3}
      - {match: {plan: own}, weight: share}
      - {match: {plan: small}, burst: 8}
  - {name: accounts, key: ip, algorithm: distinct, of: user, limit: 3/h,
     block_for: [1min, 15min, 1d], forgive_after: 12h}
"""


def test_lint_sums_each_up(ration, write):
    lines = ration("lint", write("p.yaml", POLICY)).stdout.splitlines()
    assert lines[0] == "p.yaml: 2 rules, no mistakes"
    assert "3 values in any 1h" in lines[6]
    assert lines[7:] == [
        "  tokens reserves for 10min; its most is of settled costs, if none is above its estimate",
        '  tokens shares each key\'s limit among the values of "tenant", with weight 2, or 3 in '
        'tier 1, or from "share" in tier 2',
        '  accounts counts the different values of "user", however many requests each makes',
        "  accounts blocks a key for 1min, then 15min, then 1d each time, until it has had no "
        "block for 12h"]
    report, = json.loads(ration("lint", "--json", "p.yaml").stdout)["files"]
    tokens, accounts = report["rules"]
    assert (tokens["reserve"], tokens["fair_by"], tokens["weight"]) == (True, "tenant", 2)
    assert [tier["weight"] for tier in tokens["tiers"]] == [3, "share", 2]
    assert (accounts["of"], accounts["at_most"], accounts["burst"]) == ("user", 3, None)
    assert "warnings" not in report


@pytest.mark.parametrize("rule, worth", [
    ({"algorithm": "distinct", "of": "who"}, lambda allowed: len(set(allowed))),
    ({"fair_by": "who"}, len),
], ids=["distinct", "fair"])
def test_the_most_is_reached_and_never_exceeded(ration, write, rule, worth):
    policy = write("p.yaml", {"rules": [{"name": "r", "limit": "8/s", **rule}]})
    at_most = json.loads(ration("lint", "--json", policy).stdout)["files"][0]["rules"][0]["at_most"]
    chance = random.Random(1)
    traffic = [(max(i - 7, 0) * 125, f"new{i}") for i in range(16)]
    traffic += [(ms, str(chance.randrange(20))) for ms in range(2000, 5000, 5)]
    steps = [{"time": ms / 1000, "attributes": {"who": who}} for ms, who in traffic]
    printed = ration("test", "--print", write("s.yaml", {"policy": policy, "steps": steps})).stdout
    allowed = [request for request, line in zip(traffic, printed.splitlines(), strict=True)
               if json.loads(line)["allowed"]]
    assert at_most == max(worth([who for ms, who in allowed if start <= ms < start + 1000])
                          for start, _ in allowed)


PROXY = "{api_key: {header: X-Key}, org: {header: x-key}, team: {query: team}}"
LOOKUP = "{org: {by: user, lookup: {ann: acme}}}"


@pytest.mark.parametrize("attributes, fields, warning", [
    ("{}", "fair_by: t, cost: 30", "a burst of 100 makes shares rough"),
    ("{}", "fair_by: t, burst: 3", "at least 4 for two tenants, and 2 more"),
    ("{}", "fair_by: t, cost: 30, tiers: [{match: {a: b}, weight: 2}]", "r: a burst of 100"),
    ("{}", "fair_by: t, tiers: [{match: {a: b}, cost: 26}]", "in tier 1, a burst of 100"),
    ("{}", "fair_by: t, cost: 25, tiers: [{match: {a: b}, limit: 0/s}]", None),
    ("{}", "burst: 1", None),
    ("{}", "fair_by: t, weight: 5", "every tenant has weight 5"),
    ("{}", "fair_by: t, weight: 5, tiers: [{match: {a: b}, weight: 1}]", None),
    ("{}", "block_for: [1min, 1d, 15min]", "a block of 15min follows one of 1d"),
    ("{}", "block_for: [1min, 1min, 1h]", None),
    ("{}", "fair_by: true", '"true" is taken for the name of an attribute'),
    ("{}", "fair_by: t, match: {t: acme}", 'takes only one "t", so each key has one tenant'),
    ("{}", "fair_by: t, match: {t: 'acme-*'}", None),
    ("{}", "fair_by: t, match: {t: [acme, globex]}", None),
    ("{}", "fair_by: ip, match: {ip: 10.0.0.0/8}", None),
    ("{}", "algorithm: distinct, of: user, key: ip", None),
    (LOOKUP, "fair_by: org, key: user", '"org" follows from "user", which is in the key'),
    (LOOKUP, "algorithm: distinct, of: org, key: user", "so each key has one value"),
    (LOOKUP, "fair_by: user, key: org", None),
    (PROXY, "fair_by: org, key: api_key", '"org" follows from "api_key"'),
    (PROXY, "algorithm: distinct, of: user, key: api_key", 'proxy auth cannot find "user"'),
    (PROXY, "algorithm: distinct, of: user, key: ip, match: {action: login}", None),
    (PROXY, "algorithm: distinct, of: ip, key: api_key", None),
    (PROXY, "fair_by: team, key: api_key", None),
])
def test_lint_warns_only_of_what_cannot_be_meant(ration, write, attributes, fields, warning):
    write("p.yaml", f"{{attributes: {attributes}, rules: [{{name: r, limit: 100/s, {fields}}}]}}")
    done = ration("lint", "p.yaml")
    report = json.loads(ration("lint", "--json", "p.yaml").stdout)
    assert (done.returncode, report["valid"]) == (0, True)
    if warning:
        sentence, = report["files"][0]["warnings"]
        assert warning in sentence and done.stdout.endswith(f"  warning: {sentence}\n")
    assert done.stdout.startswith(f"p.yaml: 1 rule, {'1 warning' if warning else 'no mistakes'}\n")


def test_docs_describe_each(ration, write):
    page = ration("docs", write("p.yaml", POLICY)).stdout
    for words in (
            "first counted at an estimate",
            "each tenant gets a share in proportion to its weight below",
            "| When | Limit | Weight |\n|---|---|---|\n",
            "| If the plan is `pro` | 60 requests per second, in bursts of up to 60 | 3 |",
            "in bursts of up to 60 | As agreed with you |",
            "**Limit:** 3 different user values per hour",
            "A value stops counting 1 hour after its last allowed request",
            "all are refused for 1 minute.",
            "**Further blocks:** 15 minutes, then 1 day each time. After 12 hours without a block",
            "may also be paused"):
        assert words in page


@pytest.mark.parametrize("fields, words", [
    ("limit: 9/s, fair_by: api_key, weight: 4", "each API key gets an equal share"),
    ("limit: 9/s, fair_by: org, weight: size", "in proportion to the weight agreed for it"),
    ("limit: 9/s, reserve: true, cost: 1", "may be given back if it comes to nothing"),
    ("limit: 1/d, algorithm: distinct, of: ip", "**Limit:** 1 IP address value per day"),
    ("limit: 1/d, algorithm: distinct, of: '<b>'", "1 &#60;b&#62; value"),
])
def test_docs_follow_the_terms(ration, write, fields, words):
    assert words in ration("docs", write("p.yaml", f"rules: [{{name: r, {fields}}}]")).stdout


def scenario(*steps):
    return ("policy: {rules: [{name: r, algorithm: sliding_log, limit: 10/h, reserve: true}]}\n"
            "steps:\n" + "".join(f"  - {step}\n" for step in steps))


def test_a_scenario_settles_renews_and_pauses(ration, write):
    done = ration("test", write("s.yaml", scenario(
        "{cost: 8, expect: {ticket: 1, remaining: 2}}",
        "{time: 500, op: renew, ticket: 1, expect: {allowed: true}}",
        "{time: 1000, op: settle, ticket: 1, cost: 3, expect: {remaining: 7, ticket: null}}",
        "{op: settle, ticket: 1, cost: 0, expect: {reason: expired, retry_after: null}}",
        "{op: pause, rules: r, duration: 1.5min, expect: {allowed: true, remaining: 0}}",
        "{time: 1030, expect: {reason: paused, retry_after: 60}}",
        "{time: 1090, expect: {ticket: 2}}")))
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


@pytest.mark.parametrize("step, message", [
    ("{op: settle, ticket: 1}", "settle needs the true cost"),
    ("{op: settle, ticket: 2, cost: 1}", "that took slots or made a reservation"),
    ("{op: renew}", "a renew needs a ticket"),
    ("{op: pause, rules: r}", "a pause needs a duration"),
    ("{op: pause, duration: 5}", "rules"),
    ("{op: pause, rules: r, duration: 32d}", "31 days"),
    ("{op: pause, rules: r, duration: -5}", "write seconds such as"),
    ("{duration: 5}", 'duration needs "op: pause"'),
])
def test_a_wrong_step_is_named(ration, write, step, message):
    done = ration("test", write("s.yaml", scenario("{}", step)))
    assert done.returncode == 2
    assert done.stderr.startswith("s.yaml:4:") and message in done.stderr
