"""Each suggestion, written into its policy and replayed, does what it says."""

import json
import os
import random

import pytest
from replay_logs import START, line

ALGORITHMS = ["token_bucket", "leaky_bucket", "fixed_window", "sliding_log", "sliding_window"]
SEEDS = int(os.environ.get("RATION_SUGGESTION_SEEDS", "6"))  # for each algorithm
MATCHES = [{"method": "POST"}, {"plan": "pro"}, {"path": "/search/*"},
           {"plan": "free", "method": "GET"}]


def random_log(chance):
    """Most clients keep to one plan, but mix methods and paths. One path has two readings."""
    requests = []
    for client in range(260):
        own = {"ip": f"10.0.{client // 250}.{client % 250}",
               "plan": chance.choice(["free", "pro", "team"]),
               "quota": chance.choice(["", "", "", "", "4", "30", "9/min", "unlimited"]),
               "size": chance.choice(["", "", "", "6"]),
               "renews": chance.choice(["", str(START + 17)])}
        start, length = chance.randrange(600), chance.choice([1, 30, 200])
        requests += [own | {"time": f"{START + start + chance.random() * length:.2f}",
                            "method": chance.choice(["GET", "GET", "POST"]),
                            "uri": chance.choice(["/", "/", "/", "/search/a", "/search/../b"]),
                            "tokens": chance.randrange(4)}
                     for _ in range(min(int(2 * chance.paretovariate(1.2)), 60))]
    return [json.dumps(request) for request in requests]


def some_of(chance, share, fields):
    return {name: value for name, value in fields.items() if chance.random() < share}


def random_rule(chance, algorithm):
    is_bucket = algorithm.endswith("bucket")
    changes = [{"limit": "8/min"}, {"limit": f"{chance.randrange(1, 40)}/min"}, {"cost": 3},
               {"limit": "unlimited"}, {"limit": "0/s"}, {"cost": "tokens"}, {"soft": True}]
    changes += is_bucket * [{"burst": 3}, {"burst": 8}, {"burst": 20, "cost": 2},
                            {"limit": "90/h", "burst": 7}, {"limit": "2/s"}]
    options = {"block_for": "2min", "limit_from": "quota", "cost": "tokens", "shadow": True,
               "adaptive": {"min": "7/min", "target_latency": "1s"}}
    options |= {"burst": 5, "burst_from": "size"} if is_bucket else {}
    options |= {"token_bucket": {"max_delay": "10s"},
                "fixed_window": {"anchor": "renews", "history": 2}}.get(algorithm, {})
    return {"name": "r", "key": "ip", "algorithm": algorithm, "limit": "8/min",
            "tiers": [{"match": match} | chance.choice(changes)
                      for match in chance.sample(MATCHES, chance.randint(1, 3))],
            **some_of(chance, 0.3, options)}


def terms_of(suggestion):
    return dict(row.split(": ") for row in suggestion["yaml"].splitlines())


def replayed(replay, rules, *flags):
    policy = replay.save("policy.yaml", {"rules": rules})
    return replay.json(policy, "a.log", "--top", "1000", *flags)["rules"][0]


def keys_with(rule, field):
    return {key["key"] for key in rule["worst_keys"] if key[field]}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_suggestions_for_random_tiered_policies_hold(replay, algorithm):
    replay.save("a.log", random_log(random.Random(algorithm)))
    tried = 0
    for seed in range(SEEDS):
        rule = random_rule(random.Random(f"{algorithm} {seed}"), algorithm)
        before = replayed(replay, [rule], "--suggest", "--compare")
        assert before["as_written"].items() >= {
            name: before[name] for name in ("denied", "delayed", "clients_denied")}.items(), rule
        assert before["compare_leaves_out"] or before["as_written"] in before["compare"], rule

        highest = {"limit": "1000T/min"} | ({"burst": "1000T"} if "burst" in before else {})
        lost = keys_with(replayed(replay, [rule | highest]), "denied")
        for one, one_in in zip(before["suggestions"], (100, 1000)):
            after = replayed(replay, [rule | terms_of(one)])
            denied = keys_with(after, "denied")
            assert (one["clients"], one["clients_denied"], one["clients_denied_anyway"],
                    one["others_delayed"]) == (after["clients"], len(denied), len(denied & lost),
                                               len(keys_with(after, "delayed") - denied)), rule
            if "max_delay" not in rule and not any("soft" in tier for tier in rule["tiers"]):
                assert len(denied - lost) <= one["clients_at_stake"] // one_in, rule
            tried += 1
        if before["suggestions"]:
            beside = replayed(replay, [rule | terms_of(one), {"name": "site", "limit": "1/s"}])
            assert keys_with(beside, "denied") <= denied, rule
    assert tried > SEEDS


def promise(replay):
    text = replay.text("policy.yaml", "access.log", "--suggest", "--html", "a.html")
    comments = text.split("\n# ", 1)[1].split("\nlimit:")[0].replace("\n# ", " ")
    assert comments in " ".join((replay.folder / "a.html").read_text().split()).replace(
        "&apos;", "'").replace("&#39;", "'")
    return comments


def test_a_tier_with_the_rules_limit_keeps_its_own_and_its_denials_are_told(replay):
    log = [line(0, "192.0.2.1", "POST / HTTP/1.1")] * 21 + [line(0, "192.0.2.2")] * 3
    rule = {"name": "r", "key": "ip", "limit": "20/min",
            "tiers": [{"match": {"method": "POST"}, "limit": "20/min"}]}
    one = replay.under([rule], log, "--suggest")["rules"][0]["suggestions"][0]
    assert one["yaml"] == "limit: 1/min\nburst: 3\n"
    assert promise(replay) == (
        "Leaves 99% of the 1 client at stake untouched: denies 1 of 2 "
        "A tier or a key's own terms deny 1 of those, however high this limit is")


def test_a_tier_with_only_a_burst_needs_the_rules_rate(replay):
    log = [line(second, "192.0.2.1", "POST / HTTP/1.1") for second in range(600)] + [line()]
    rule = {"name": "r", "key": "ip", "limit": "20/min",
            "tiers": [{"match": {"method": "POST"}, "burst": 2}]}
    one = replay.under([rule], log, "--suggest")["rules"][0]["suggestions"][0]
    assert (one["limit"], one["clients_denied"]) == ("60/min", 0)


@pytest.mark.parametrize("fields, others, words", [
    ({"algorithm": "leaky_bucket"}, [],
     "Lets 99% of clients through: denies 1 of 100, delays 9 more"),
    ({"max_delay": "1h"}, [], "Leaves 99% of clients untouched: denies 0 of 100, delays 1 more"),
    ({"soft": True}, [],
     "Leaves 99% of clients untouched: denies 0 of 100, puts 1 past a soft limit"),
    ({"key": ["ip", "method"]}, [{"name": "site", "limit": "1/h"}],
     "Leaves 99% of keys untouched: denies 1 of 100 "
     "That is this rule alone; other rules may deny more")])
def test_a_promise_says_all_that_happens(replay, fields, others, words):
    log = [line(0, f"10.0.0.{i}") for i in [*range(100), *range(10), *[0] * 20]]
    replay.under([{"name": "r", "key": "ip", "limit": "5/min"} | fields, *others], log)
    assert promise(replay) == words


@pytest.mark.parametrize("limit, words", [("5/min", "every key"), ("unlimited", "unlimited")])
def test_no_suggestion_comes_with_its_reason(replay, limit, words):
    rule = {"name": "r", "limit": limit, "tiers": [{"match": {"method": "GET"}, "limit": "1/min"}]}
    report = replay.under([rule], [line()], "--suggest", "--html", "a.html")
    assert report["rules"][0]["suggestions"] == []
    for shown in (replay.text("policy.yaml", "access.log", "--suggest"),
                  (replay.folder / "a.html").read_text()):
        assert words in shown.split("No suggestion: ")[1].splitlines()[0]
