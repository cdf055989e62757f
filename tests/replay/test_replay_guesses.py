"""--field, the flags that a refusal offers, and the notes on doubtful clients."""

import json
import shlex

import pytest
from replay_logs import START, line, notes

IP = "203.0.113.7"
TIME = "2027-03-01T10:00:00Z"
RULES = [{"name": "r", "key": ["ip", "path"], "match": {"method": "GET"}, "limit": "9/h"}]


def test_field_names_any_place_and_wins_over_known_names(replay):
    log = [json.dumps({"at": START, "time": 5, "ip": "192.0.2.1", "hops": [{"addr": "::1"}],
                       "via": IP, "org": {"slug": "acme"}, "tenant": "other"})]
    flags = ["--field", "time=at", "--field", "ip=.hops[0].addr", "--field", "forwarded_for=via",
             "--field", "tenant=absent", "--field", "tenant=org.slug", "--field", "method=verb"]
    report, values = replay.values(["ip", "tenant"], log, *flags)
    assert values == {"ip": {IP: 1}, "tenant": {"acme": 1}}
    assert (report["start"], report["notes"]) == (TIME, [])


def test_a_field_that_no_line_has_is_noted(replay):
    log = [json.dumps({"time": START, "ip": IP})]
    report = replay.under(RULES, log, "--field", "ip=typo")
    assert report["clients"] == 0 and '"ip=typo"' in notes(report, "missing_field")[0]


@pytest.mark.parametrize("log, flag", [
    ([json.dumps({"n": 5, "when": TIME, "who": {"addr": IP}, "how": "GET", "what": "/a"})],
     "--field time=when --field ip=who.addr --field method=how --field path=what"),
    (["Seen at,Visitor's address,method,path", f"{TIME},{IP},GET,/a"], "--field 'time=Seen at'"),
    ([f"when={START} who={IP} method=GET path=/a"], "--field time=when --field ip=who"),
    (["starting", f'{IP} [01/Mar/2027:10:00:00 +0000] "GET /a HTTP/1.1" 200 "an agent"'],
     """--nginx-format '$remote_addr [$time_local] "$request" $_'"""),
    ([f"2027-03-01 11:00:00 +01:00 INFO {IP} GET /a"], "'$date $time_and_zone $_ "),
    ([f"2027-03-01 10:00:00 | INFO | {IP} | GET /a | 3ms"], "--nginx-format '$date $time | $_ |")])
def test_a_refusal_shows_the_first_line_and_flags_that_read_it(replay, log, flag):
    error = replay.error("--limit", "1/h", replay.save("a.log", log))
    assert f"Line 1 is unreadable:\n    {log[0]}\n" in error and flag in error
    report = replay.under(RULES, log, *shlex.split(error.splitlines()[-1]))
    assert report["rules"][0]["worst_keys"][0]["key"] == f"ip={IP} path=/a"
    assert (report["start"], report["notes"]) == (TIME, [])


def test_a_list_deep_in_a_document_is_pointed_out(replay):
    log = replay.save("a.json", [json.dumps({"took": 1, "hits": {"hits": [{"time": TIME}]}})])
    assert "jq -c '.hits.hits[]'" in replay.error("--limit", "1/h", log)


def test_an_ambiguous_date_is_named(replay):
    log = replay.save("a.csv", ["time,ip", f"3/1/2027 10:00:00,{IP}"])
    assert 'Its time "3/1/2027 10:00:00" is' in replay.error("--limit", "1/h", log)


def test_a_refusal_shows_no_secret_and_no_control_character(replay):
    policy = replay.save("policy.yaml", {"rules": [{"name": "r", "key": "key", "limit": "1/h"}],
                                         "attributes": {"key": {"secret": True}}})
    error = replay.error(policy, replay.save("a.log", [f'{START} hunter2 "hunter2" {IP}']))
    assert "--nginx-format" in error and "hunter2" not in error
    log = replay.save("a.log", [json.dumps({"a\x1b[2J": TIME}), f"{START} (\x1b) {IP}"])
    assert "\x1b" not in replay.error("--limit", "1/h", log)
    log = replay.save("a.log", b"\xffwhen,who\n" + f"{TIME},x\n".encode())
    assert "--field time=" not in replay.error("--limit", "1/h", log)


def test_advice_shows_no_name_that_could_be_a_secret(replay):
    policy = replay.save("policy.yaml", {"rules": [{"name": "r", "key": "ip", "limit": "1/h"}],
                                         "attributes": {"key": {"secret": True}}})
    for log in ([json.dumps({"when": TIME, "keys": {"hunter2": IP}})],
                ["hunter2,a", f"{TIME},{IP}"],
                [json.dumps({"a": 1, "keys": {"hunter2": [{"time": TIME}]}})],
                [json.dumps({"time": TIME, "keys": {"hunter2": IP}})]):
        done = replay.run(policy, replay.save("a.log", log))
        assert "PATH" in done.stdout + done.stderr and "hunter2" not in done.stdout + done.stderr


def test_a_small_number_yields_to_any_other_time(replay):
    request = {"time": 0.012, "ip": IP}
    logs = [[json.dumps({**request, name: TIME})] for name in ("date", "datetime")]
    logs += [["date,ip,time", f"2027-03-01 10:00:00,{IP},3"], [f"{TIME} ip={IP} time=12.5"],
             [f"ts=1 ip={IP} time={TIME}"],
             [json.dumps({"log": json.dumps(request), "stream": "stdout", "time": TIME})]]
    report = replay.json("--limit", "1/h", *(replay.save(f"{i}", x) for i, x in enumerate(logs)))
    assert (report["requests"], report["start"], report["end"]) == (len(logs), TIME, TIME)
    assert report["notes"] == []


@pytest.mark.parametrize("log, flags, end, reading", [
    ([json.dumps({"time": 5, "ts": 7, "ip": IP})], [], "1970-01-01T00:00:07Z", "Unix time"),
    ([f"{TIME} ip={IP} at=7"], ["--field", "time=at"], "1970-01-01T00:00:07Z", "Unix time"),
    (["time,ip", f"0,{IP}", f"43200,{IP}"], [], "1970-01-01T12:00:00Z", "Unix time"),
    (["time,ip", f"46447.4166666667,{IP}"], [], TIME, "days"),
    (["date;ip", f"46447,4166666667;{IP}"], [], TIME, "days")])
def test_a_small_number_that_is_the_only_time_is_noted(replay, log, flags, end, reading):
    report = replay.json("--limit", "1/h", replay.save("a.log", log), *flags)
    assert report["end"] == end and reading in notes(report, "doubtful_time")[0]


def test_an_address_under_an_unknown_name_is_pointed_out(replay):
    for log in ([json.dumps({"time": TIME, "who": IP})], ["time,who", f"{TIME},{IP}"]):
        assert "add --field ip=who." in notes(replay.under(RULES, log), "unknown_field")[0]


def test_an_ip_that_is_no_address_is_noted(replay):
    log = [line(ip=ip) for ip in (IP, "b.example", "a.example", "b.example")]
    (note,) = notes(replay.under(RULES, log), "not_an_address")
    assert "In 3 requests" in note and '"b.example"' in note
    assert replay.under([{"name": "all", "limit": "1/h"}], log)["notes"] == []


def test_a_log_of_trusted_proxies_alone_is_noted(replay):
    log = [line(ip="127.0.0.1"), line(ip="::1")]
    report = replay.under(RULES, log, "--suggest")
    assert [note["kind"] for note in report["notes"]] == ["only_proxies", "no_suggestion"]
    assert replay.under(RULES, [*log, line(ip=IP)])["notes"] == []
    assert replay.under(RULES, log, trusted_proxies=[])["notes"] == []


def test_a_log_that_lacks_the_key_gives_no_suggestion(replay):
    rules = [{"name": "keyed", "key": ["ip", "api_key"], "limit": "1/h"}, *RULES]
    report = replay.under(rules, [line()], "--suggest")
    assert ["suggestions" in rule for rule in report["rules"]] == [False, True]
    (note,) = notes(report, "no_suggestion")
    assert "rule keyed" in note and '"api_key"' in note


@pytest.mark.parametrize("log, has_suggestion", [
    ([line(ip="example.com")] * 3, False),
    ([json.dumps({"time": TIME, "user": "ann"})] * 3 + [line()], False),
    ([line(ip="127.0.0.1")] * 3 + [line()], False),
    ([line(ip="example.com"), line(), line()], True),
    ([line(ip=f"host{i}.example.com") for i in range(100)], True)])
def test_nor_does_one_that_mostly_lacks_addresses(replay, log, has_suggestion):
    report = replay.json("--limit", "5/min", "--suggest", replay.save("a.log", log))
    assert ("suggestions" in report["rules"][0]) == has_suggestion
    assert bool(notes(report, "no_suggestion")) != has_suggestion
