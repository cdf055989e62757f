"""What the report says in words and colours is true of the policy that was replayed."""

import html
import re

import pytest
from replay_logs import line, lines, notes, traffic

RULE = {"name": "r", "key": "ip", "limit": "2/min"}
STEADY = [line(second) for second in range(0, 300, 5)]
DAY = 86400


def forms(replay, rules, log):
    """The JSON, and the text and the page with their white space as single spaces."""
    report = replay.under(rules, log, "--html", "a.html")
    text = replay.text("policy.yaml", "access.log", "--compare")
    page = re.sub(r"<style>.*</style>|<.*?>", " ", (replay.folder / "a.html").read_text(),
                  flags=re.DOTALL)
    return report, " ".join(text.split()), " ".join(html.unescape(page).split())


@pytest.mark.parametrize("fields, others, left_out", [
    ({"block_for": "1h"}, [], ["block_for"]),
    ({"max_delay": "1min"}, [], ["max_delay"]),
    ({"soft": True}, [], ["soft"]),
    ({"algorithm": "fixed_window", "anchor": "2027-03-01T09:59:30Z"}, [], ["anchor"]),
    ({"block_for": "1s"}, [{"name": "site", "limit": "1/h"}], ["block_for", "other rules"])])
def test_the_row_of_this_rule_has_its_real_figures(replay, fields, others, left_out):
    report, text, page = forms(replay, [RULE | fields, *others], STEADY)
    rule = report["rules"][0]
    bare, = [row for row in rule["compare"] if row["algorithm"] == rule["algorithm"]]
    assert rule["as_written"]["denied"] == rule["denied"] != bare["denied"]
    assert rule["compare_leaves_out"] == left_out
    assert f"as written {rule['denied']} " in text
    assert f"as written this rule {rule['denied']} " in page
    assert f"{rule['algorithm']} this rule" not in page.split("Rule site")[0]
    for shown in (text, page):
        assert f"leave out {' and '.join(left_out)}." in shown


def test_a_plain_rule_is_one_of_the_rows_also_with_a_tier_in_another_period(replay):
    rule = RULE | {"limit": "9/min", "tiers": [{"match": {"method": "POST"}, "limit": "61/h"}]}
    log = [line(second, request=f"{'GET' if second % 7 else 'POST'} / HTTP/1.1")
           for second in range(300)]
    report, text, page = forms(replay, [rule], log)
    assert f"token_bucket this rule {report['denied']} " in page
    assert "as written" not in text + page and len(notes(report, "scaled_tiers")) == 1
    window = {"algorithm": "sliding_log", "tiers": [rule["tiers"][0] | {"limit": "2/min"}]}
    scaled = replay.under([rule | window], log)
    assert report["rules"][0]["compare"][3]["denied"] == scaled["denied"]


def test_only_clients_that_were_denied_are_red(replay):
    log = [line(0, "10.0.0.1")] * 9 + [line(0, "10.0.0.2")] * 30 + [line(0, "10.0.0.3")]
    log += [line(0, "10.0.0.4", "POST / HTTP/1.1")]
    rule = RULE | {"burst": 10, "tiers": [{"match": {"method": "POST"}, "limit": "0/s"}]}
    report, _, page = forms(replay, [rule], log)
    assert [(each["to"], each["clients"], each["clients_denied"])
            for each in report["rules"][0]["peaks"] if each["clients"]] == [
        (1, 2, 1), (10, 1, 0), (50, 1, 1)]
    chart = (replay.folder / "a.html").read_text().split("<div class=peaks>")[1].split("</sec")[0]
    assert [re.findall(r"<i class=(\w+)", row) for row in chart.splitlines() if "<i" in row] == [
        ["allowed", "denied"], ["allowed"], ["denied"]]
    assert "The rule's own limit: 2/min, burst 10" in page


@pytest.mark.parametrize("rules, headline", [
    ([RULE | {"shadow": True}], "This policy's shadow rule would have denied 3 of 5 requests"),
    ([RULE | {"shadow": True}, {"name": "site", "limit": "4/h"}],
     "This policy would have denied 1 of 5 requests; its shadow rule would have denied 2 more"),
    ([RULE | {"algorithm": "leaky_bucket", "burst": 9}],
     "This policy would have denied none of 5 requests and delayed 4"),
    ([RULE, {"name": "slots", "algorithm": "concurrency", "limit": 1}],
     "Concurrency aside, this policy would have denied 3 of 5 requests")])
def test_the_headline(replay, rules, headline):
    assert f"replay {headline} access.log" in forms(replay, rules, [line()] * 5)[2]


def test_a_shadows_denials_are_in_the_overall_figures(replay):
    log = [line()] * 5 + [line(second * 60, "10.0.0.1") for second in range(9)]
    report, text, _ = forms(replay, [RULE | {"shadow": True}], log)
    assert (report["denied"], report["shadow_denied"], report["clients_shadow_denied"]) == (0, 3, 1)
    assert report["timeline"]["steps"][0]["shadow_denied"] == 3
    assert "Shadow 3 21.4% from 1 client" in text
    assert "Worst clients Key Requests Denied Shadow denied ip=192.0.2.1 5 0 3" in text


def test_keys_are_not_called_clients_and_a_rules_terms_are_named(replay):
    rules = [{"name": "site", "limit": "40/h", "cost": "bytes", "block_for": ["1min", "1h"]},
             RULE | {"key": "path", "max_delay": "30s"}]
    report, text, page = forms(replay, rules, [line(0, f"10.0.0.{i}") for i in range(5)])
    assert [rule["denied_by_others"] for rule in report["rules"]] == [0, 0]
    for shown in (text, page):
        site, by_path = shown.split("Rule site")[1].split("Rule r")
        assert "one counter, cost from bytes, blocks for 1 min at first" in site
        assert "by path, delays up to 30 s" in by_path and "from 1 key" in by_path
        assert "client" not in (site + by_path).lower()
    report, text, page = forms(replay, [RULE, rules[0]], [line(0, f"10.0.0.{i}") for i in range(5)])
    assert report["rules"][0]["denied_by_others"] == 2
    assert all("including 2 that other rules denied" in shown for shown in (text, page))


def test_a_stray_date_is_noted_and_does_not_squeeze_the_chart(replay):
    log = lines(traffic(200))
    usual = replay.under([RULE], log)
    strays = [re.sub(r"\[.*?\]", f"[01/Jan/{year}:00:00:00 +0000]", line())
              for year in (2099, 2001, 1970)]
    report, text, page = forms(replay, [RULE], log[:9] + strays + log[9:])
    assert report["timeline"] == usual["timeline"] | {"left_out": 3}
    assert (usual["notes"], report["requests"]) == ([], len(log) + 3)
    early, late = notes(report, "outlying_date")
    assert "2 requests are dated long before" in early and "1970-01-01" in early
    assert "(access.log:12)" in early and "(access.log:10)" in late
    assert early in text and late in page and "without 3 dated far from the rest" in page


@pytest.mark.parametrize("seconds, left_out", [
    ([0, 1, -400 * DAY], 1), ([*range(300)] * 4 + [36000], 1), ([0] * 20 + [36000], 0),
    ([week * 7 * DAY for week in range(9)], 0), ([0, 1, 2, 90 * DAY, 90 * DAY], 0),
    ([i * i for i in range(3000)], 0)])
def test_only_a_few_far_dates_are_strays(replay, seconds, left_out):
    timeline = replay.under([RULE], [line(second) for second in seconds])["timeline"]
    assert timeline["left_out"] == left_out and len(timeline["steps"]) <= 240
    assert sum(step["requests"] for step in timeline["steps"]) == len(seconds) - left_out


def test_the_events_of_a_log_of_years_are_all_counted(replay):
    rule = RULE | {"algorithm": "fixed_window", "limit": "1/day", "notify_at": ["100%"]}
    report = replay.under([rule], [line(i * 50 * DAY) for i in range(30)])
    assert notes(report, "events") == ["The rule r would have made 30 events."]
