"""What explain, lint, docs, replay and test make of a plan's fields."""

import json

import pytest
from table_peer import run

POLICY = """
rules:
  - {name: rate, key: [ip], limit: 5/s, burst_from: size,
     tiers: [{match: {plan: slow}, limit: 6/min}]}
  - name: monthly
    key: [ip]
    algorithm: fixed_window
    limit: 2/month
    limit_from: quota
    anchor: renews
    history: 13
    notify_at: [50%, 100%]
    tiers: [{match: {plan: pro}, limit: 3/month, soft: true}]
  - {name: fiscal, algorithm: fixed_window, limit: 1M/year, anchor: 2020-04-06}
attributes:
  plan: {lookup: {192.0.2.1: pro}, by: ip}
  quota: {lookup: {192.0.2.2: "4"}, by: ip}
"""


@pytest.fixture
def ration(program, tmp_path):
    (tmp_path / "policy.yaml").write_text(POLICY)
    return lambda *words, text=None: run(program, *words, text=text, folder=tmp_path)


def assert_holds(text, *parts):
    assert [part for part in parts if part not in " ".join(text.split())] == [], text


def test_explain_says_where_the_terms_come_from(ration):
    assert_holds(
        ration("explain", "--policy", "policy.yaml", "ip=192.0.2.2", "renews=2020-01-15").stdout,
        "limit 4/month", 'limit_from: quota is "4"', 'anchor: renews is "2020-01-15"',
        "-15T00:00:00Z", "burst_from: size is missing", "-04-06T00:00:00Z")
    assert_holds(ration("explain", "--policy", "policy.yaml", "ip=192.0.2.1").stdout, "is soft")


def test_lint_shows_each_field(ration):
    assert_holds(ration("lint", "policy.yaml").stdout, "11 in any 1min", "unlimited (soft)",
                 'limit from "quota"', 'burst from "size"', 'anchor from "renews"',
                 "13 past windows", "at 50%, 100% of", "windows from 2020-04-06T00:00:00Z")
    _, monthly, _ = json.loads(ration("lint", "policy.yaml", "--json").stdout)["files"][0]["rules"]
    assert monthly.items() >= {"limit_from": "quota", "anchor": "renews", "history": 13,
                               "notify_at": [0.5, 1]}.items()
    assert monthly["tiers"] == [{"limit": "3/month", "burst": None, "at_most": None, "soft": True}]


def test_docs_tell_customers_their_terms(ration):
    page = ration("docs", "policy.yaml").stdout
    assert_holds(page, "6 requests per minute", "3 requests per month included; more is allowed",
                 "Every month, counted from your own renewal date", "At 50% and 100% of the limit",
                 "A limit that has been agreed", "Every year, counted from 2020-04-06T00:00:00Z")
    assert "first day" not in page and "1 January" not in page
    rate, monthly, _ = json.loads(ration("docs", "policy.yaml", "--json").stdout)["rules"]
    assert (rate["period"], rate["tiers"][0]["period"]) == (1, 60) and monthly["tiers"][0]["soft"]


def test_replay_follows_each_keys_terms_and_counts_overage_and_events(ration):
    line = '192.0.2.{} - - [01/Jan/2027:00:00:0{} +0000] "GET / HTTP/1.1" 200 1\n'
    log = "".join(line.format(client, second) for second in range(5) for client in (1, 2, 3))
    report = json.loads(ration("replay", "policy.yaml", "--compare", "--json", text=log).stdout)
    monthly = report["rules"][1]
    assert monthly["denied"] == 0 + 1 + 3
    assert {each["denied"] for each in monthly["compare"]} == {2 + 1 + 3}
    assert_holds(" ".join(note["message"] for note in report["notes"]),
                 "allowed 2 requests past a soft limit", "would have made 6 events",
                 'needs the attribute "renews"')


@pytest.mark.parametrize("events, code, words", [
    ("[{rule: monthly, share: 100%}, {rule: monthly, share: 50%}]", 0, "passed"),
    ("[{rule: monthly, share: 50%}]", 1, 'got [{"rule": "monthly", "share": "100%"}, {'),
    ("[]", 1, "events: expected []"), ("[{rule: monthly}]", 2, "write an event like")])
def test_a_scenario_expects_the_events_of_a_whole_step(ration, tmp_path, events, code, words):
    (tmp_path / "s.yaml").write_text(
        f"policy: policy.yaml\nsteps: [{{repeat: 3, expect: {{events: {events}}}}}]")
    done = ration("test", "s.yaml")
    assert done.returncode == code and words in done.stdout + done.stderr
