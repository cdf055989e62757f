"""What carried a line to the file is taken off it."""

import json

import pytest
from replay_logs import START, line, notes

IP, IPV6 = "203.0.113.7", "2001:db8::"
TIME = "2027-03-01T10:00:09.000000001Z"
INSIDE = [line(0, IP, "GET /a HTTP/1.1"), line(0, IPV6, "GET /a HTTP/1.1"),
          "example.org:443 " + line(0, IP, "GET /a HTTP/1.1"),
          json.dumps({"time": START, "ip": IP, "path": "/a"})]

PREFIXES = [
    f"{TIME} stdout F ", "2027-03-01T11:00:09.1+01:00 stderr F ", f"{TIME} ",
    "[pod/web-5d9c/nginx] ", f"[pod/web-5d9c/nginx] {TIME} ", "web-5d9c7-x2x4k nginx ",
    "shop web-0 nginx ", "web-1  | ", "shop_web_1 | ", f"web-1  | {TIME} ",
    "\x1b[36mweb-1  | \x1b[0m", "web.1.k3j2@node-1    | ", "0|app  | ", "10:00:09 web.1 | ",
    f"{TIME} env=prod,team=shop ", "Mar  1 10:00:09 web1 nginx: ",
    "Mar 01 10:00:09.123456 web1 docker/0a1b[77]: ", "<190>Mar  1 10:00:09 nginx: ",
    "Mar  1 10:00:09 10.0.0.9 nginx: ", "2027-03-01T10:00:09+0000 web1 nginx[7]: ",
    "Mon 2027-03-01 10:00:09 UTC web1 nginx.service[7]: ", "1803895209.000001 web1 nginx[7]: ",
    "[   12.000001] web1 nginx[7]: ", f"<190>1 {TIME} web1 nginx 7 - - \ufeff",
    f'212 <190>1 {TIME} web1 nginx - - [meta a="\\]"][b@1 c="d e"] ',
    f"<190>1 {TIME} host app web.1 - ", f"{TIME} app[web.1]: ", f"{TIME} app[0a1b] ams [info]",
    f"   {TIME} [APP/PROC/WEB/0] OUT ", "[web] [2027-03-01 10:00:09] ", f"web {TIME} ",
    f"{TIME} ecs/web/0a1b ", "access.log.1:", "/var/log/nginx/access.log.2.gz:",
    "(standard input):", "\x1b[35m\x1b[Kaccess.log\x1b[m\x1b[K:", f"web/0.log:{TIME} stdout F ",
    "0|my app | ", "0|app  | 2027-03-01 10:00 +00:00: ", "0|app  | 2027-03-01 11:00:09 +01:00: ",
    "2027-03-01 05:00 -05:00: ", "web-0 nginx 03-01 10:00:09 ", "nginx nginx ",
    "shop api-minikube api 03-01 10:00:09 ", f"nginx nginx {TIME} ",
    "syslog.1:Mar  1 10:00:09 web1 nginx: "]

ENVELOPES = [
    lambda text: {"log": text + "\n", "stream": "stdout", "time": TIME},
    lambda text: {"date": START + 9.5, "log": f"{TIME} stdout F {text}", "kubernetes": {}},
    lambda text: {"MESSAGE": text, "__REALTIME_TIMESTAMP": f"{START + 9}000000"},
    lambda text: {"textPayload": text, "timestamp": TIME},
    lambda text: {"jsonPayload": {"message": text}, "timestamp": TIME},
    lambda text: {"@timestamp": TIME, "host": "web1", "path": "/var/log/a.log", "message": text},
    lambda text: {"_source": {"@timestamp": TIME, "message": text}},
    lambda text: {"line": text, "timestamp": TIME, "labels": {}}]


def check(replay, logs, *flags):
    rules = [{"name": "r", "key": ["ip", "path"], "limit": "1M/h"}]
    names = [replay.save(f"{i}.log", log) for i, log in enumerate(logs)]
    report = replay.json(replay.save("policy.yaml", {"rules": rules}), *names, *flags)
    assert (report["skipped_lines"], report["end"]) == ([], "2027-03-01T10:00:00Z")
    return {key["key"]: key["requests"] for key in report["rules"][0]["worst_keys"]}


@pytest.mark.parametrize("text", INSIDE, ids=["combined", "ipv6", "vhost", "json"])
def test_each_carrier_comes_off(replay, text):
    ((key, _),) = check(replay, [[text]]).items()
    logs = [[prefix + text] * 2 for prefix in PREFIXES]
    logs += [[json.dumps(wrap(text))] * 2 for wrap in ENVELOPES]
    assert check(replay, logs) == {key: 2 * len(logs)}
    assert check(replay, [[text, *log, text] for log in logs]) == {key: 4 * len(logs)}


def test_carriers_come_off_a_format_that_was_given(replay):
    text = f'{IP} [{START}] "/a"'
    logs = [[prefix + text] for prefix in PREFIXES] + [[json.dumps(ENVELOPES[0](text))]]
    assert check(replay, logs, "--nginx-format", '$remote_addr [$msec] "$uri"') == {
        f"ip={IP} path=/a": len(logs)}


def test_a_line_number_is_told_from_the_start_of_an_address(replay):
    logs = [[f"{name}{number}:{text}" for number in (7, 2345) for text in INSIDE]
            for name in ("", "a.log:")]
    assert check(replay, logs) == {f"ip={IP} path=/a": 12, f"ip={IPV6}/64 path=/a": 4}
    report = replay.json("--limit", "1/h", replay.save("a.log", ["10:00 starting", INSIDE[1]]))
    assert report["worst_keys"][0]["key"] == f"ip={IPV6}/64"
    assert check(replay, [[line(0, "1234:5::1")]]) == {"ip=1234:5::/64 path=/": 1}


def test_kubernetes_parts_are_joined_by_stream(replay):
    start, end = INSIDE[0].split("HTTP/")
    log = [f"{TIME} stdout P {start[:5]}", f"{TIME} stdout P {start[5:]}",
           f"{TIME} stderr F {INSIDE[0]}", f"{TIME} stdout F HTTP/{end}",
           f"{TIME} stdout P {INSIDE[0]}", f"{TIME} stdout F", f"{TIME} stdout F ",
           f"{TIME} stdout P {start}"]
    assert check(replay, [log]) == {f"ip={IP} path=/a": 3}


def test_dockers_parts_are_joined_up_to_the_longest_line(replay):
    texts = [line(agent="a" * size) + "\n" for size in (40_000, 200_000, 1)]
    log = [json.dumps({"log": text[at:at + 16384], "stream": "stdout", "time": TIME})
           for text in texts for at in range(0, len(text), 16384)]
    report = replay.json("--limit", "1/h", replay.save("a.log", log))
    assert report["requests"] == 2
    assert [one["problem"] for one in report["skipped_lines"]] == ["longer than 128 KiB"]


def test_a_carriers_other_lines_are_no_requests(replay):
    logs = [replay.save(f"{i}.log", [json.dumps(wrap(text)) for text in (line(), "ready", line())])
            for i, wrap in enumerate(ENVELOPES)]
    logs.append(replay.save("docker.log", [json.dumps(ENVELOPES[0](x)) for x in ("up", line())]))
    policy = replay.save("policy.yaml", {"rules": [{"name": "r", "key": "path", "limit": "1/h"}]})
    report = replay.json(policy, *logs)
    assert (report["requests"], report["skipped"]) == (2 * len(logs) - 1, len(logs))


def test_an_envelope_with_no_request_does_not_hide_those_after_it(replay):
    log = [json.dumps(ENVELOPES[5](text)) for text in ("ready", line(), line())]
    assert replay.values(["ip"], log)[1]["ip"]["192.0.2.1"] == 2


def test_a_request_of_its_own_is_not_taken_for_an_envelope(replay):
    log = [json.dumps({"time": START, "tenant": "acme", "message": line()})]
    assert replay.values(["tenant"], log)[1]["tenant"] == {"acme": 1}


def test_herokus_router_has_its_carriers_time_and_its_app_would_count_twice(replay):
    router = (f'{TIME} heroku[router]: at=info method=GET path="/a" host=example.org fwd="{IP}" '
              "dyno=web.1 connect=1ms service=18ms status=200 bytes=13")
    report, values = replay.values(["ip", "path"], [router])
    assert (report["start"], report["notes"]) == ("2027-03-01T10:00:09Z", [])
    assert values == {"ip": {IP: 1}, "path": {"/a": 1}}
    report = replay.values(["ip"], [router, f"{TIME} app[web.1]: {line()}"])[0]
    assert "logfmt and combined" in notes(report, "mixed_formats")[0]


def test_requests_beside_a_carriers_would_count_twice(replay):
    own = json.dumps({"timestamp": TIME, "httpRequest": {"remoteIp": IP}})
    carried = json.dumps(ENVELOPES[3](line()))
    for log in ([own, carried], [carried, own]):
        assert "combined and json" in notes(replay.values(["ip"], log)[0], "mixed_formats")[0]
    assert replay.values(["ip"], [line(), carried])[0]["notes"] == []
