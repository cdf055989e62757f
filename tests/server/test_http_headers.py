"""The headers of a reply, and the request headers that keep browsers out."""

import re
import time
from email.utils import parsedate_to_datetime

import pytest
from harness import request
from redis_servers import Redis

PLAIN_HEADERS = {"Date", "Content-Type", "Content-Length", "Cache-Control"}


def rate_headers(reply):
    return {name: value for name, value in reply.headers.items() if name not in PLAIN_HEADERS}


def test_every_reply_has_the_date(server):
    before = int(time.time()) - 1  # the server reads a coarse clock
    date = server.ask(request("GET", "/healthz")).headers["Date"]
    assert date.endswith(" GMT")
    assert before <= parsedate_to_datetime(date).timestamp() <= time.time()


def test_an_allowed_check_lists_its_rules_tightest_first(server):
    assert rate_headers(server.post("/v1/check", "team=a&user=a&job=a")) == {
        "RateLimit-Policy": '"slots";q=1;qu="concurrent-requests", "user";q=5;w=86400, '
                            '"team";q=1000;w=34560000',
        "RateLimit": '"slots";r=0;t=60;a=0;w=60, "user";r=4;t=17280;a=4;w=17280, '
                     '"team";r=999;t=34560;a=999;w=34560'}


def test_a_denial_lists_only_the_denying_rules_with_their_waits(server):
    server.post("/v1/check", "user=b&cost=4")
    reply = server.post("/v1/check", "team=b&user=b&cost=2")
    wait = -int(-reply.json["retry_after"] // 1)
    assert 17200 < wait <= 17280
    assert rate_headers(reply) == {
        "Retry-After": str(wait),
        "RateLimit-Policy": '"user";q=5;w=86400, "team";q=1000;w=34560000',
        "RateLimit": f'"user";r=1;t={wait};a=1;w={wait}'}


@pytest.mark.parametrize("sharing", ["local", "exact", "lease"])
def test_the_last_allowed_request_says_when_the_next_will_pass(serve, tmp_path, sharing):
    with Redis(tmp_path) as store:
        server = serve("--legacy-headers", "--redis", store.url, "--redis-timeout", "20s",
                       policy=f"rules: [{{name: daily, limit: 5000/day, sharing: {sharing}}}]")
        start = time.monotonic()
        server.post("/v1/check", "cost=4700")
        batch = server.post("/v1/batch", [{}] * 100).json
        replies = [server.post("/v1/check") for _ in range(200)]
        least = 17.28 - (time.monotonic() - start)
        assert all(answer["allowed"] for answer in batch)
        for reply in replies:
            found = re.fullmatch(r'"daily";r=(\d+);t=(\d+);a=\1;w=\2', reply.headers["RateLimit"])
            assert least <= int(found[2]) <= 18
        last = [reply for reply in replies if reply.status == 200][-1]
        assert int(last.headers["X-RateLimit-Reset"]) > 86000
        server.stop()


def test_of_names_that_are_equal_ignoring_case_the_tightest_is_listed(serve):
    server = serve(policy="""
rules:
  - {name: api, limit: 9/day}
  - {name: other, limit: 7/day}
  - {name: API, limit: 5/day}
  - {name: Api, limit: 6/day}
""")
    headers = server.post("/v1/check").headers
    assert headers["RateLimit-Policy"] == '"API";q=5;w=86400, "other";q=7;w=86400'
    assert headers["RateLimit"].split('"')[1::2] == ["API", "other"]


def test_a_request_that_can_never_pass_has_no_wait(server):
    reply = server.post("/v1/check", "user=c&cost=6")
    assert (reply.status, reply.json["retry_after"]) == (429, None)
    assert rate_headers(reply) == {"RateLimit-Policy": '"user";q=5;w=86400',
                                   "RateLimit": '"user";r=5;a=5'}


def test_odd_limits_fit_structured_fields(serve):
    server = serve(policy="""
rules:
  - {name: fast, limit: 5/100ms}
  - {name: uneven, limit: 3/1500ms}
  - {name: huge, limit: 1000000000000000/ms}
  - {name: watch, limit: 0/s, shadow: true}
""")
    reply = server.post("/v1/peek")
    most = "9" * 15
    assert reply.json["shadow_denied_by"] == ["watch"]
    assert rate_headers(reply) == {
        "RateLimit-Policy": f'"uneven";q=4;w=2, "fast";q=50;w=1, "huge";q={most};w=1',
        "RateLimit": '"uneven";r=3;t=0;a=3;w=0, "fast";r=5;t=0;a=5;w=0, '
                     f'"huge";r={most};t=0;a={most};w=0'}


@pytest.mark.parametrize("padding, listed", [(0, 8), (250, 4)])
def test_many_rules_keep_the_headers_small(serve, padding, listed):
    names = [f"{'r' * padding}n{number}" for number in range(500)]
    server = serve(policy="rules:\n" + "".join(
        f"  - {{name: {name}, limit: {500 - number}/day}}\n" for number, name in enumerate(names)))
    reply = server.post("/v1/check")
    assert len(reply.json["rules"]) == 500
    assert reply.headers["RateLimit"].split('"')[1::2] == names[::-1][:listed]
    assert len(str(reply.headers)) < 4000


def test_legacy_headers_follow_the_tightest_rule(serve):
    headers = serve("--legacy-headers").post("/v1/check", "team=a&user=a").headers
    assert [headers[f"X-RateLimit-{name}"] for name in ("Limit", "Remaining", "Reset")] == [
        "5", "4", "17280"]


def test_client_text_reaches_no_header_and_no_log_line(server):
    text = "x%0d%0aSet-Cookie:+planted%1b%ff"
    replies = [server.post("/v1/check", form) for form in
               (f"user={text}&cost=6", f"rules={text}", f"{text}=1&{text}=2", b"\r\nplanted\xff=%")]
    assert [reply.status for reply in replies] == [429, 400, 400, 400]
    for reply in replies:
        assert "planted" not in str(reply.headers)
        assert reply.json.get("detail", "").isprintable()
    assert "planted" not in server.log


@pytest.mark.parametrize("headers, cause", [
    ({"Sec-Fetch-Site": "cross-site"}, "cross-site"),
    ({"Sec-Fetch-Site": "same-site"}, "cross-site"),
    ({"Origin": "http://site.example"}, "cross-site"),
    ({"Origin": "http://localhost:3000"}, "cross-site"),
    ({"Origin": "null"}, "cross-site"),
    ({"Host": "site.example:7429"}, "Host"),
    ({"Host": "localhost.site.example"}, "Host"),
    ({"Host": "127.0.0.1.site.example"}, "Host"),
    ({"Host": "[2001:db8::1]"}, "Host"),
    ({"Host": ""}, "Host"),
    ({"Host": "site.example", "Sec-Fetch-Site": "same-origin"}, "Host"),
])
def test_a_web_page_is_refused(server, headers, cause):
    assert cause in server.ask(request("POST", "/v1/check", "user=page", headers)).problem(403)
    assert cause in server.ask(request("GET", "/v1/limits", "", headers)).problem(403)
    assert server.remaining("user=page") == 5


@pytest.mark.parametrize("headers", [
    {"Sec-Fetch-Site": "none"}, {"Sec-Fetch-Site": "same-origin"},
    {"Host": "localhost:7429", "Origin": "http://LOCALHOST:7429"},
    {"Host": "LocalHost"}, {"Host": "127.0.0.2:80 "}, {"Host": "[::1]:7429"},
])
def test_a_local_caller_is_served(server, headers):
    assert server.ask(request("GET", "/healthz", "", headers)).json == {"status": "ok"}
