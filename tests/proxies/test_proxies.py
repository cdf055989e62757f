"""What an end user sees through each proxy. Set TRAEFIK to its program to include Traefik."""

import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from cpu_waits import waited_seconds
from harness import freeze, launcher, until
from proxy_rig import EXAMPLES, NAMES, App, Relay, Silence, reserved_port, running, serving

MESSAGE = 'Slow down, "José": $5 & {more} later.'
POLICY = f"""
trusted_proxies: [127.0.0.1]
attributes:
  api_key: {{header: X-API-Key}}
  page: {{query: page}}
  session: {{cookie: session}}
rules:
  - {{name: address, match: {{path: /address}}, key: [ip], limit: 2/day, message: '{MESSAGE}'}}
  - {{name: key, match: {{api_key: "*"}}, key: [api_key], limit: 10/day, degrade_at: 15%}}
  - {{name: exact, key: [page, session], limit: 1/day,
     match: {{method: POST, host: shop.example, path: /cart}}}}
  - {{name: queue, match: {{path: /queue}}, algorithm: leaky_bucket, limit: 100/s, burst: 999}}
"""


def port_of(server):
    return int(server.address.rpartition(":")[2])


@pytest.fixture(scope="module", params=NAMES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def app():
    with serving(App) as server:
        yield server


@pytest.fixture(scope="module")
def ration(name, program, tmp_path_factory):
    with launcher(program, tmp_path_factory.mktemp(name)) as launch:
        yield launch(policy=POLICY)


@pytest.fixture(scope="module")
def relay(ration):
    with serving(Relay, ("127.0.0.1", port_of(ration))) as server:
        yield server


@pytest.fixture(scope="module")
def proxy(name, relay, app, tmp_path_factory):
    with running(name, tmp_path_factory.mktemp(name), relay.port, app.port) as started:
        yield started


def test_the_end_user_gets_429_a_wait_and_the_message(proxy, app):
    replies = [proxy.ask("/address?first", client="127.0.1.1") for _ in range(2)]
    denied = proxy.ask("/address?denied", client="127.0.1.1")
    assert [reply.status for reply in replies] + [denied.status] == [200, 200, 429]
    assert 43000 < int(denied.headers["Retry-After"]) <= 43200
    assert denied.headers["RateLimit"].startswith('"address";r=0;t=')
    message = denied.body.decode().strip() if proxy.name == "nginx" else denied.json["detail"]
    assert message == MESSAGE
    assert "/address?denied" not in app.seen
    assert proxy.ask("/address", client="127.0.1.2").status == 200


def test_a_script_of_the_named_site_may_read_a_denial(proxy):
    *allowed, own, other = [
        proxy.ask("/address", {"Origin": f"https://{site}.example"}, client="127.0.1.3")
        for site in ("app", "app", "app", "other")]
    assert [reply.status for reply in (*allowed, own, other)] == [200, 200, 429, 429]
    assert own.headers["Access-Control-Allow-Origin"] == "https://app.example"
    assert "Retry-After" in own.headers["Access-Control-Expose-Headers"]
    assert "Retry-After" in own.headers
    assert not any("Access-Control-Allow-Origin" in reply.headers for reply in (*allowed, other))


def test_an_allowed_reply_says_what_is_left(proxy):
    reply = proxy.ask("/", {"X-API-Key": "left"})
    assert "Retry-After" not in reply.headers
    if proxy.name == "traefik":
        assert "RateLimit" not in reply.headers
    else:
        assert reply.headers["RateLimit"].startswith('"key";r=9;')
        assert reply.headers["RateLimit-Policy"] == '"key";q=10;w=86400'
    assert "RateLimit" not in proxy.ask("/").headers


def test_a_client_cannot_forge_its_request(proxy, ration):
    statuses = [proxy.ask("/address", {
        "X-Forwarded-For": f"198.51.100.{number}", "X-Real-Ip": f"198.51.100.{number}",
        "Forwarded": f"for=198.51.100.{number}", "X-Forwarded-Uri": "/free",
        "X-Original-URL": f"/free/{number}",
        "Connection": "X-Forwarded-For, X-Forwarded-Uri" if number % 2 else "keep-alive",
    }, client="127.0.2.1").status for number in range(4)]
    assert statuses == [200, 200, 429, 429]
    assert ration.remaining("path=/address&ip=127.0.2.1") == 0


def assert_the_app_gets_no_forged_header(proxy):
    forged = {f"X-Forwarded-{name}": "forged"
              for name in ("For", "Host", "Proto", "Method", "Port", "Prefix", "Uri")}
    reply = proxy.ask("/", forged | {"Ration-Degraded": "forged", "Host": "shop.example"})
    assert b"forged" not in reply.body
    assert [reply.json["headers"][f"x-forwarded-{name}"] for name in ("for", "host", "proto")] == [
        "127.0.0.2", "shop.example", "http"]


def test_a_client_cannot_forge_what_the_app_is_told(proxy):
    assert_the_app_gets_no_forged_header(proxy)


def test_method_host_path_query_and_cookie_reach_the_policy(proxy):
    def post(target, session="a", **headers):
        headers = {"Host": "Shop.example:8080", "Cookie": f"x=1; session={session}"} | headers
        return proxy.ask(target, headers, "POST", "an=order")

    first = post("/cart?page=1&cost=9&rules=none")
    assert (first.json["method"], first.json["body"]) == ("POST", "an=order")
    assert first.json["target"] == "/cart?page=1&cost=9&rules=none"
    forged = {"X-Forwarded-Method": "GET", "X-Forwarded-Host": "other.example"}
    assert post("/c%61rt?page=1", **forged).status == 429
    assert [post("/cart?page=2").status, post("/cart?page=1", "b").status] == [200, 200]


def test_only_ration_tells_the_app_to_degrade(proxy):
    headers = {"X-API-Key": "degraded", "Ration-Degraded": "forged"}
    seen = [proxy.ask("/", headers).json["headers"].get("ration-degraded") for _ in range(2)]
    assert seen == [None, "1"]


def test_connections_to_ration_are_kept_alive(proxy, relay):
    before = len(relay.seen)
    statuses = [proxy.ask("/", {"X-API-Key": "alive"}, "POST", "body").status for _ in range(30)]
    assert statuses == [200] * 10 + [429] * 20
    assert len(relay.seen) - before <= 4


def test_a_delayed_request_waits_and_is_charged_once(proxy, ration):
    start = time.monotonic()
    ration.post("/v1/check", "path=/queue&cost=30")
    with ThreadPoolExecutor() as pool:
        held = pool.submit(proxy.ask, "/queue", {"X-API-Key": "held"})
        until(lambda: ration.remaining("api_key=held") < 10)
        assert proxy.ask("/").status == 200
        assert held.result().status == 200
    assert time.monotonic() - start >= 0.3
    assert ration.remaining("api_key=held") == 9


def test_the_apps_own_failures_are_its_own(proxy, app):
    assert proxy.ask("/forbidden").status == 403
    assert proxy.ask(f"/crash/{proxy.name}", method="POST").status == 502
    assert app.seen.count(f"/crash/{proxy.name}") == 1


@pytest.mark.parametrize("headers", [
    {"X-API-Key": "k" * 9000}, {f"X-{number}": "v" * 7000 for number in range(10)},
    {f"X-{number}": "v" for number in range(96)}, {"X-Large": "v" * 15000},
    {"Origin": "http://other.example", "Sec-Fetch-Site": "cross-site"},
    {"Connection": "Upgrade", "Upgrade": "websocket"}, {"Expect": "100-continue"},
], ids=["long value", "large head", "many", "full buffer", "cross-site", "upgrade", "expect"])
def test_odd_headers_do_not_fail_open(proxy, ration, app, headers):
    ration.post("/v1/check", "path=/address&ip=127.0.3.1&cost=2")
    assert proxy.ask("/address?odd", headers, client="127.0.3.1").status >= 400
    assert "/address?odd" not in app.seen


def test_unusual_but_proper_requests_pass(proxy):
    assert proxy.ask("/", {"X-Empty": "", "Cookie": "a=" + "b" * 4000}).status == 200
    assert proxy.ask("/?" + "q" * 4000, {"Sec-Fetch-Site": "cross-site"}).status == 200
    assert len(proxy.ask("/", method="POST", body="b" * 500000).json["body"]) == 500000


def test_an_internal_redirect_of_nginx_is_charged_once(serve, app, tmp_path):
    (tmp_path / "static").mkdir()
    (tmp_path / "static" / "index.html").write_text("home")
    ration = serve(policy=POLICY)
    with running("nginx", tmp_path, port_of(ration), app.port) as nginx:
        reply = nginx.ask("/static/", {"X-API-Key": "index"})
        assert (reply.body, ration.remaining("api_key=index")) == (b"home", 9)
        assert reply.headers["RateLimit"].startswith('"key";r=9;')
        assert nginx.ask("/.ration").status == 404


def fail_closed(text):
    """Does what the example's comment says."""
    text = re.sub(r".*# Fail open\. Remove this line.*\n", "", text)
    return text.replace("allow # Fail open. Write deny", "deny #")


def test_one_line_says_what_happens_when_ration_is_down(name, app, tmp_path):
    with reserved_port() as nobody:
        with running(name, tmp_path, nobody, app.port) as proxy:
            reply = proxy.ask("/down?open", method="POST", body="an=order")
            assert (reply.json["target"], reply.json["body"]) == ("/down?open", "an=order")
            assert_the_app_gets_no_forged_header(proxy)
        with running(name, tmp_path, nobody, app.port, fail_closed) as proxy:
            assert proxy.ask(f"/down?{name}").status in (500, 502, 503)
    assert f"/down?{name}" not in app.seen


def test_a_hung_ration_holds_a_request_for_less_than_a_second(name, serve, app, tmp_path):
    """Every request: on a connection to Ration that was kept alive, and on new ones."""
    ration = serve(policy=POLICY)

    def seconds_to_pass(_):
        start = time.monotonic()
        assert proxy.ask("/hung").json["target"] == "/hung"
        return time.monotonic() - start

    with running(name, tmp_path, port_of(ration), app.port, patient=False) as proxy:
        freeze(ration.process)
        try:
            with ThreadPoolExecutor(4) as pool:
                before = waited_seconds(proxy.pid, os.getpid())
                waits = list(pool.map(seconds_to_pass, range(4)))
                starved = max(waited_seconds(proxy.pid, os.getpid()) - before, 0)
        finally:
            ration.process.send_signal(signal.SIGCONT)
    assert 0.5 < min(waits) and max(waits) < 1 + starved


def test_a_call_that_times_out_is_not_repeated(name, app, tmp_path):
    with serving(Silence) as ration:
        with running(name, tmp_path, ration.port, app.port, patient=False) as proxy:
            assert proxy.ask("/slow").status == 200
            until(lambda: any(b"/slow" in call for call in ration.seen))
        assert sum(b"/slow" in call for call in ration.seen) == 1


def with_token(text):
    text = re.sub(r'(Ration-Token:? )""', r"\1sesame", text)
    return re.sub(r"# (.*Ration-Token)", r"\1", text)


def test_a_token_goes_to_ration_and_the_users_own_to_the_app(name, serve, app, tmp_path):
    ration = serve("--token", "sesame", policy=(EXAMPLES / "policy.yaml").read_text())
    with running(name, tmp_path, port_of(ration), app.port, with_token) as proxy:
        replies = [proxy.ask("/login", {"Authorization": "Bearer mine"}, "POST")
                   for _ in range(6)]
    assert [reply.status for reply in replies] == [200] * 5 + [429]
    assert replies[0].json["headers"]["authorization"] == "Bearer mine"
    assert b"sesame" not in replies[0].body


def test_a_proxy_that_is_not_trusted_shows_what_to_write(name, serve, app, tmp_path):
    ration = serve(policy=POLICY.replace("127.0.0.1", "10.0.0.1"))
    with running(name, tmp_path, port_of(ration), app.port) as proxy:
        reply = proxy.ask("/untrusted")
    assert (reply.status, "/untrusted" in app.seen) == (403, False)
    assert b"trusted_proxies: ['127.0.0.1']" in reply.body
