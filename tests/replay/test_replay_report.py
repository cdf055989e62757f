"""The figures, against plain models of the algorithms, and the three forms of the report."""

import json
import os
from collections import Counter, defaultdict
from fractions import Fraction
from html.parser import HTMLParser

import pytest
from replay_logs import START, line, lines, notes, traffic

# Over 1,000 clients, so that 99.9% is not all, and more requests than --suggest keeps in memory.
REQUESTS = sorted(traffic(150) + [(i, f"10.1.{i // 250}.{i % 250}") for i in range(950)])
LOG = lines(REQUESTS)
COUNT, PERIOD = 10, 60
ALGORITHMS = ["token_bucket", "leaky_bucket", "fixed_window", "sliding_log", "sliding_window"]


def in_use(algorithm, granted, now):
    """From the times of a key's granted requests alone. START is a multiple of the period."""
    window = Counter(then // PERIOD for then in granted)
    if algorithm == "fixed_window":
        return window[now // PERIOD]
    if algorithm == "sliding_window":
        share = 1 - Fraction(now % PERIOD, PERIOD)
        return window[now // PERIOD] + window[now // PERIOD - 1] * share
    if algorithm == "sliding_log":
        return sum(then > now - PERIOD for then in granted)
    return max([0] + [(len(granted) - i) * PERIOD - (now - then) * COUNT
                      for i, then in enumerate(granted)]) / PERIOD


def model(algorithm):
    granted = defaultdict(list)
    verdicts = []
    for now, ip in REQUESTS:
        verdicts.append(in_use(algorithm, granted[ip], now) + 1 <= COUNT)
        granted[ip] += [now] * verdicts[-1]
    return verdicts, granted


def peak(times):
    return max(sum(now - PERIOD < then <= now for then in times) for now in set(times))


def test_the_comparison_agrees_with_models_and_with_replays(replay):
    log = replay.save("a.log", LOG)
    rows = replay.json("--limit", "10/min", "--compare", log)["rules"][0]["compare"]
    assert [row["algorithm"] for row in rows] == ALGORITHMS
    exact = model("sliding_log")[0]
    for row in rows:
        verdicts, granted = model(row["algorithm"])
        hit = {ip for (_, ip), allowed in zip(REQUESTS, verdicts) if not allowed}
        assert (row["denied"], row["clients_denied"]) == (verdicts.count(False), len(hit))
        assert row["most_in_period"] == max(map(peak, granted.values()))
        assert row["differs_from_sliding_log"] == sum(a != b for a, b in zip(verdicts, exact))
        alone = replay.json("--limit", "10/min", "--algorithm", row["algorithm"], log)
        assert all(alone[name] == row[name] for name in ("denied", "delayed", "clients_denied"))


def test_worst_keys_busiest_moments_peaks_and_timeline(replay):
    report = replay.json("--limit", "12/min", "--compare", replay.save("a.log", LOG))
    rule = report["rules"][0]
    for part, length in ((report, 1), (rule, PERIOD)):
        busiest = Counter(now // length for now, _ in REQUESTS).most_common(5)
        assert [moment["requests"] for moment in part["busiest"]] == [n for _, n in busiest]
    times = defaultdict(list)
    for now, ip in REQUESTS:
        times[f"ip={ip}"].append(now)
    denials = [key["denied"] for key in rule["worst_keys"]]
    assert len(denials) == 10 and denials == sorted(denials, reverse=True)
    for key in rule["worst_keys"]:
        assert (key["requests"], key["peak"]) == (len(times[key["key"]]), peak(times[key["key"]]))
    peaks = [peak(own) for own in times.values()]
    assert [part["to"] for part in rule["peaks"]][:6] == [1, 2, 5, 10, 12, 20]
    assert sum(part["clients"] for part in rule["peaks"]) == len(peaks) == report["clients"]
    for part in rule["peaks"]:
        assert part["clients"] == sum(part["from"] <= own <= part["to"] for own in peaks)
    steps = Counter(now // report["timeline"]["seconds"] for now, _ in REQUESTS)
    assert [step["requests"] for step in report["timeline"]["steps"]] == [
        steps[i] for i in range(min(steps), max(steps) + 1)]
    assert sum(step["denied"] for step in report["timeline"]["steps"]) == report["denied"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_suggestion_holds_and_cannot_be_lowered(replay, algorithm):
    log = replay.save("a.log", LOG)
    flags = ("--algorithm", algorithm, log)
    suggestions = replay.json("--limit", "10/min", "--suggest", *flags)["rules"][0]["suggestions"]
    assert [one["untouched"] for one in suggestions] == ["99%", "99.9%"]
    for one, most in zip(suggestions, (11, 1)):
        confirmed = replay.json(replay.save("suggested.yaml", one["yaml"]), log)
        assert confirmed["clients_denied"] == one["clients_denied"] <= most
        count, burst = int(one["limit"].removesuffix("/min")), one.get("burst")
        for lower in [(count - 1, burst)] + [(count, burst - 1) for _ in range(bool(burst))]:
            terms = ["--limit", f"{lower[0]}/min"] + ["--burst", str(lower[1])] * bool(burst)
            assert replay.json(*terms, *flags)["clients_denied"] > most


@pytest.mark.parametrize("peer, proxies, clients", [("10.0.0.1", "10.0.0.0/8, fd00::/8", 9),
                                                    ("127.0.0.1", "", 1)])
def test_a_suggested_policy_trusts_the_same_proxies(replay, peer, proxies, clients):
    log = replay.save("a.log", [line(0, peer) + f' "192.0.2.{i}"' for i in range(9)])
    report = replay.json("--limit", "1/min", "--trusted-proxies", proxies, "--suggest", log)
    policy = replay.save("suggested.yaml", report["rules"][0]["suggestions"][0]["yaml"])
    confirmed = replay.json(policy, log)
    assert (confirmed["clients"], confirmed["denied"]) == (clients, 0)


def test_a_steady_client_needs_no_burst_and_tiers_have_no_say(replay):
    log = [line(second) for second in range(0, 3600, 2)] + [line(0, "10.0.0.1")] * 500
    rule = {"name": "r", "key": "ip", "limit": "5/min",
            "tiers": [{"match": {"ip": "10.0.0.1"}, "limit": "1000/min"}]}
    suggestion = replay.under([rule], log, "--suggest")["rules"][0]["suggestions"][0]
    assert suggestion["yaml"] == "limit: 30/min\nburst: 1\n"
    assert (suggestion["clients"], suggestion["clients_at_stake"]) == (2, 1)


def test_suggesting_without_room_for_its_file_is_an_error(replay):
    error = replay.error("--limit", "1/min", "--suggest", replay.save("a.log", LOG),
                         env={**os.environ, "TMPDIR": str(replay.folder / "absent")})
    assert "set TMPDIR" in error


def test_rules_count_apart_and_decide_together(replay):
    rules = [{"name": "login", "match": {"path": "/login"}, "key": "ip", "limit": "2/h"},
             {"name": "site", "limit": "4/h", "max_delay": "15min"},
             {"name": "trial", "key": "ip", "limit": "1/h", "shadow": True},
             {"name": "idle", "match": {"path": "/none"}, "limit": "1/h"}]
    log = [line(0, request="POST /login HTTP/1.1")] * 5 + [line(0, "192.0.2.2")] * 4
    report = replay.under(rules, log)
    fields = ("requests", "allowed", "delayed", "denied", "clients", "clients_denied")
    assert [[part[name] for name in fields] for part in [report, *report["rules"]]] == [
        [9, 5, 1, 4, 2, 2], [5, 2, 0, 3, 1, 1], [9, 8, 1, 1, 1, 1], [9, 2, 0, 7, 2, 2], [0] * 6]
    text = " ".join(replay.text("policy.yaml", "access.log").split())
    assert "Denied 4 44.4% from 2 clients" in text and "trial (shadow) 9 7 2 0 2 2" in text
    assert "Rule idle: 1/h, burst 1, token_bucket, one counter It applied to no request" in text


def test_a_calendar_quota_renews_and_its_moments_are_days(replay):
    rule = {"name": "r", "algorithm": "fixed_window", "limit": "1/month"}
    report = replay.under([rule], [line(day * 86400) for day in (-1, 0, 0, 1)])["rules"][0]
    assert report["denied"] == 2
    assert report["busiest"][0].items() >= {"time": "2027-03-01T00:00:00Z", "requests": 2}.items()


def test_a_cost_comes_from_the_log(replay):
    log = [line(size=600), line(size="-"), line(size=600)]
    report = replay.under([{"name": "r", "limit": "1kB/h", "cost": "bytes"}], log)
    assert (report["allowed"], report["denied"], report["skipped"]) == (2, 1, 0)
    log = [json.dumps({"time": 1, "tokens": tokens}) for tokens in (5, "many")]
    report = replay.under([{"name": "r", "limit": "9/h", "cost": "tokens"}], log)
    assert (report["requests"], report["skipped"], report["skipped_lines"][0]["line"]) == (1, 1, 2)
    assert "which is missing" in replay.error("policy.yaml", replay.save("a.log", [line()]))


def test_coarse_times_and_missing_attributes_are_noted(replay):
    rules = [{"name": "fast", "limit": "1/100ms"},
             {"name": "keyed", "key": ["ip", "plan"], "limit": "1/min"}]
    attributes = {"plan": {"lookup": {"a": "b"}, "by": "api_key"}}
    report = replay.under(rules, [line()], attributes=attributes)
    assert [note["kind"] for note in report["notes"]] == ["coarse_time", "missing_attribute"]
    assert "coarser than the 100ms period of the rule fast" in report["notes"][0]["message"]
    assert 'keyed needs the attribute "api_key"' in report["notes"][1]["message"]
    log = [json.dumps({"time": f"{START}.{ms}", "ip": "192.0.2.1", "api_key": "a"})
           for ms in ("000", "099", "100")]
    report = replay.under(rules, log, attributes=attributes)
    assert (report["notes"], report["rules"][0]["denied"]) == ([], 1)


def test_rules_that_a_log_cannot_drive_are_noted(replay):
    slots = {"name": "slots", "algorithm": "concurrency", "limit": 1}
    adaptive = {"name": "r", "limit": "3/min", "adaptive": {"min": "1/min", "target_latency": "1s"}}
    report = replay.under([slots, adaptive], [line()] * 5, "--compare", "--suggest")
    assert (report["allowed"], [rule["replayed"] for rule in report["rules"]]) == (3, [False, True])
    assert [note["kind"] for note in report["notes"]] == ["not_replayed", "adaptive"]
    policy = replay.save("p.yaml", {"rules": [slots]})
    assert "only concurrency" in replay.error(policy, "access.log")


def test_denials_for_want_of_memory_are_told_apart(replay):
    log = replay.save("a.log", [line(0, f"10.0.{i // 250}.{i % 250}") for i in range(5000)])
    report = replay.json("--limit", "1/h", "--memory", "64KiB", log)
    assert report["denied"] == report["denied_for_capacity"] > 0
    assert "for want of memory" in notes(report, "capacity")[0]
    assert replay.json("--limit", "1/h", log)["denied"] == 0


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data + " "


def test_the_page_has_its_parts_and_needs_nothing_else(replay):
    report = replay.json("--limit", "10/min", "--suggest", "--html", "a.html",
                         replay.save("a.log", LOG))
    page = Page(replay.folder / "a.html")
    rule = report["rules"][0]
    for part in (f"denied {report['denied']:,} of {len(LOG):,} requests", "Traffic and denials",
                 "Limit 10/min", rule["worst_keys"][0]["key"], rule["suggestions"][1]["yaml"],
                 *ALGORITHMS):
        assert part in page.text
    assert not page.attributes & {"src", "href"} and "url(" not in page.text


def test_log_text_stays_text(replay):
    markup = "<img src=x onerror=alert(1)>&amp;</table>"
    log = [line(agent=markup), line(agent="\\x1b[2J\\x00\\xff\u202e\x9b"), f"<script>{markup}"]
    policy = replay.save("p.yaml", {"rules": [{"name": "r", "key": "user_agent", "limit": "1/h"}]})
    text = replay.text(policy, replay.save("<u>\x1b.log", log), "--html", "a.html")
    page = Page(replay.folder / "a.html")
    assert not page.tags & {"img", "script", "u"} and page.text.count(markup) == 2
    for shown in (text, page.text):
        assert markup in shown and not set(shown) & set("\x1b\0\u202e\x9b")


def test_a_secret_is_never_shown_whole(replay):
    secret = "sk-0123456789abcdefghij"
    log = [line(request=f"GET /?key={secret} HTTP/1.1"), f"junk {secret}"]
    report = replay.under([{"name": "r", "key": "key", "limit": "1/h"}], log, "--html", "a.html",
                          attributes={"key": {"query": "key", "secret": True}})
    assert report["skipped"] == 1
    for shown in (json.dumps(report), (replay.folder / "a.html").read_text(),
                  replay.text("policy.yaml", "access.log")):
        assert "key=sk-" in shown and secret[:12] not in shown
