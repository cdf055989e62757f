"""Text that a client chooses does not change who the client is taken to be."""

import json

import pytest
from replay_logs import START, line

IP, PROXY, FORGED = "203.0.113.7", "127.0.0.1", "192.0.2.66"
USERS = [f"{FORGED} - x", f"[{FORGED}] - x", f"{FORGED} - -", "Acme - Sales", "- 1", "a [b"]
HEADERS = ["#", "# a", "{", "a=b", "a b", "x | y", "web-0 nginx", "2027-03-01T10:00:00Z stdout P x",
           line(ip=FORGED) + " ", f"x | {FORGED}", f"x | {line(ip=FORGED)} "]
CARRIERS = [str, "web-1  | {}".format, lambda text: json.dumps({"log": text, "stream": "stdout"})]


def clients(replay, logs):
    """The requests of each client in the logs, bare and in carriers, and the lines skipped."""
    names = [replay.save(f"{i}-{j}.log", [carry(text) for text in log])
             for i, log in enumerate(logs) for j, carry in enumerate(CARRIERS)]
    report = replay.json("--limit", "1M/h", *names)
    return ({key["key"]: key["requests"] / len(CARRIERS) for key in report["worst_keys"]},
            report["skipped"] / len(CARRIERS))


def as_user(text, user):
    return text.replace(" - - ", f" - {user} ", 1)


def test_a_user_name_is_only_that(replay):
    behind = line(ip=PROXY) + f' "{IP}"'
    logs = [[as_user(behind, user), behind, as_user(behind, user)] for user in USERS]
    assert clients(replay, logs) == ({f"ip={IP}": 3 * len(USERS)}, 0)
    plain = line(ip=PROXY)
    log = [plain, *(as_user(plain, user) + end for user in USERS for end in ("", " 0.1"))]
    assert clients(replay, [log, [f"example.org {text}" for text in log[:1] + log[1::2]]]) == (
        {f"ip={PROXY}": len(log) + 1 + len(USERS)}, 0)
    assert set(replay.values(["user"], log)[1]["user"]) >= set(USERS)


@pytest.mark.parametrize("start", [f"{IP} {PROXY}", f"{IP}, {PROXY}"], ids=["before", "instead"])
def test_x_forwarded_for_at_the_start_is_only_that(replay, start):
    headers = [header for header in HEADERS if "," not in start or "[" not in header]
    log = [line(ip=start), *(line(ip=f"{header}, {start}") for header in headers)]
    assert clients(replay, [log]) == ({f"ip={IP}": len(log)}, 0)


def test_even_in_the_first_line_it_is_no_comment(replay):
    log = ["# " + line(), line(ip=f"#, {IP} {PROXY}")]
    assert clients(replay, [log]) == ({f"ip={IP}": 1}, 0)


def test_a_host_is_no_comment(replay):
    log = [line(ip=f"{host} {IP}") for host in ("example.org", "#x", "{x")]
    assert clients(replay, [log]) == ({f"ip={IP}": 3}, 0)


def test_an_address_as_the_first_host_does_not_sway_the_rest(replay):
    hosts = [FORGED, "example.org", "example.org", FORGED]
    logs = [[line(ip=f"{host} {IP if i == 0 else PROXY}") for i, host in enumerate(hosts)]]
    assert clients(replay, logs) == ({f"ip={IP}": 1, f"ip={PROXY}": 3}, 0)


def test_a_line_with_two_readings_is_skipped(replay):
    logs = [[line(ip=f"{IP} {PROXY}"), line(ip=f"{FORGED} {PROXY} - x, {IP} {PROXY}")],
            [line(ip=f"{IP} unix:"), as_user(line(ip=f"{IP} unix:"), f"x {FORGED} - y")],
            [line(ip=f"{IP} {PROXY}"),
             as_user(line(ip=f"1 - x, {IP} {PROXY}"), f"{FORGED} {PROXY} - -")],
            [line(ip=IP), line(ip=f"{FORGED} - x, {IP}")],
            [line(ip=f"{PROXY} - {IP}"), line(ip=f"{PROXY} - {FORGED} - x, {IP}")]]
    assert clients(replay, logs) == ({f"ip={IP}": 5}, 5)


def test_words_in_a_value_with_no_quotes_are_not_the_header(replay):
    ends = [f"{FORGED} x, {IP}", f"a=b, {IP}", f"xff={FORGED} xff=x, {IP}",
            f'ua=x xff={FORGED} xff="{IP}"', f'"{IP}" cookie=a x, {FORGED} xff={FORGED}']
    log = [f"{line(ip=PROXY)} {end}" for end in ends]
    assert clients(replay, [log]) == ({f"ip={IP}": len(log)}, 0)


def test_a_logged_header_counts_only_under_its_own_name(replay):
    names = ["X-Forwardedfor", "x.forwarded.for", "X_Forwarded_For"]
    headers = {**dict.fromkeys(names, FORGED), "X-Forwarded-For": IP}
    traefik = {f"request_{name}": FORGED for name in (
        "Client-Ip", "Ip", "Remote_ip", "Uri", "Method", "Headers.x-Forwarded-For")}
    log = [{"ts": START, "request": {"remote_ip": PROXY, "uri": "/a", "headers": headers}},
           {"time": START, "req": {"headers": headers, "url": "/a", "remoteAddress": PROXY}},
           {"time": START, "ip": IP, "path": "/a", "headers": {"X-Realip": FORGED}},
           {"time": START, "ip": PROXY, "path": "/a", "headers": {"x_forwarded_for": IP}},
           {**traefik, "StartUTC": START, "ClientHost": PROXY, "RequestPath": "/a",
            "request_X-Forwarded-For": IP}]
    values = replay.values(["ip", "path", "method"], [json.dumps(record) for record in log],
                           attributes={"ip": {"header": "X-Real-IP"}})[1]
    assert values == {"ip": {IP: 5}, "path": {"/a": 5}, "method": {"": 5}}
