"""The rate limit and health services, as stock clients see them."""

import re
import signal
import subprocess
import time
from pathlib import Path

import grpc
import pytest
from envoy_wire import (CHECK, CONFIG, DAY, GOAWAY, METHOD, OK, OVER_LIMIT, PING, RST_STREAM, YEAR,
                        Http2, call, descriptor, field, frame, grpc_address, prefixed, whole_call)
from harness import PATIENCE_SECONDS, post, request
from redis_servers import Redis
from tls_peer import make_identity

SERVING, NOT_SERVING, SERVICE_UNKNOWN = 1, 2, 3
INADEQUATE_SECURITY = 12


def test_a_client_is_limited(server):
    first, second, third = (server.client.ask(descriptor(user="ann")) for _ in range(3))
    assert [reply.code for reply in (first, second, third)] == [OK, OK, OVER_LIMIT]
    [status] = first.statuses
    assert (status.code, status.limit, status.remaining) == (OK, (2, YEAR, "per-user"), 1)
    assert first.headers == {"RateLimit-Policy": '"per-user";q=2;w=31536000',
                             "RateLimit": f'"per-user";r=1;t={status.reset};a=1;w={status.reset}'}
    assert third.statuses[0].code == OVER_LIMIT
    assert int(third.headers["Retry-After"]) == third.statuses[0].reset > 0


def test_each_descriptor_gets_a_status_in_order(server):
    reply = server.client.ask(descriptor(free="x"), descriptor(other="x"), descriptor(bulk="order"),
                              descriptor(any="x", limit=(9, YEAR)), hits=4)
    assert reply.remaining == [2**32 - 1, 0, 996, 5]
    assert [status.limit for status in reply.statuses] == [
        None, None, (1000, YEAR, ""), (9, YEAR, "")]


def test_a_descriptor_has_hits_of_its_own(server):
    def remaining(**terms):
        return server.client.ask(descriptor(bulk="hits", **terms), hits=7).remaining
    assert [remaining(hits=100), remaining(hits=0), remaining(hits=30, refund=1), remaining()] == [
        [900], [900], [930], [923]]


def test_values_are_any_bytes(server):
    for value in b"n\0a", b"n\0b", b"\xff" * 8192:
        assert server.client.ask(descriptor(user=value)).remaining == [1]


def test_the_largest_request_is_served(server):
    entries = {f"k{i}": "v" * 40 for i in range(63)}
    reply = server.client.ask(*(descriptor(n=str(n), limit=(5, YEAR), **entries)
                                for n in range(256)))
    assert reply.remaining == [4] * 256


def test_other_domains_go_to_the_policy(server):
    def ask(**terms):
        return server.client.ask(descriptor(user="bob"), descriptor(user="bob", path="/"),
                                 domain="native", **terms)
    allowed, denied = ask(hits=2), ask(hits=2)
    assert (allowed.code, allowed.remaining, allowed.body) == (OK, [1, 1], "")
    assert allowed.statuses[0].limit == (3, DAY, "api")
    assert (denied.code, denied.body) == (OVER_LIMIT, "Slow down.")
    assert 0 < int(denied.headers["Retry-After"]) <= 8 * 3600
    assert server.remaining("domain=native&user=bob") == 1


def test_the_app_hears_of_a_degraded_answer(server):
    replies = [server.client.ask(descriptor(team="a"), domain="x", hits=hits) for hits in (1, 2)]
    assert [reply.upstream_headers for reply in replies] == [{}, {"Ration-Degraded": "1"}]
    assert (replies[1].statuses[0].limit, replies[1].remaining) == (None, [1])


def test_either_source_of_limits_serves_alone(serve):
    unknown = serve().client.ask(descriptor(k="1"), descriptor(k="2"), domain="unknown")
    assert (unknown.code, unknown.remaining) == (OK, [0, 0])
    server = serve("--limit", "1/day", config=None)
    assert [server.client.ask(descriptor(key="a")).code for _ in range(2)] == [OK, OVER_LIMIT]
    assert server.ask(request("GET", "/healthcheck")).status == 404


def test_shadow_denies_nothing(serve):
    client = serve("--shadow").client
    for _ in range(3):
        reply = client.ask(descriptor(user="a"), descriptor(model="a"), descriptor(model="b"),
                           descriptor(parked="a"))
        assert [reply.code] + [status.code for status in reply.statuses] == [OK] * 5
    assert (reply.remaining[:3], reply.headers) == ([0, 0, 0], {})


def test_a_held_reply_holds_up_no_other(server):
    connection = Http2(server)
    parked, paced = call(descriptor(parked="a")), call(descriptor(paced="a"))
    calls = [parked, parked, paced, paced, paced, call(descriptor(free="x"))]
    start = time.monotonic()
    connection.send(b"".join(whole_call(2 * i + 1, message) for i, message in enumerate(calls)))
    waited = {connection.response()[0]: time.monotonic() - start for _ in range(5)}
    assert waited.keys() == {1, 5, 7, 9, 11}
    assert waited[7] >= 0.2 and waited[9] >= 0.4
    connection.send(whole_call(13, call(descriptor(free="x"))))
    assert connection.response()[0] == 13
    connection.send(frame(RST_STREAM, bytes(4), 3))


def test_h2load_gets_exact_counts(server, tmp_path):
    (tmp_path / "body").write_bytes(prefixed(call(descriptor(bulk="load"))))
    output = subprocess.run(
        ["h2load", "-n", "900", "-c", "4", "-m", "32", "-d", tmp_path / "body", "-H",
         "content-type: application/grpc", f"http://{grpc_address(server)}{METHOD}"],
        capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=True).stdout
    assert "900 succeeded" in output
    assert server.client.ask(descriptor(bulk="load")).remaining == [99]


def test_health(server):
    assert [server.client.health(name) for name in ("", "ratelimit")] == [SERVING] * 2
    assert server.client.refusal(field(1, "other"), CHECK)[0] == "NOT_FOUND"
    watch = server.client.watch("other")
    assert next(watch) == SERVICE_UNKNOWN
    assert watch.cancel()


def test_stopping_tells_watchers_and_idle_clients(serve):
    server = serve()
    watch = server.client.watch("ratelimit")
    assert next(watch) == SERVING
    idle = Http2(server)
    idle.send(frame(PING, bytes(8)))
    idle.next(PING)
    server.process.send_signal(signal.SIGTERM)
    assert list(watch) == [NOT_SERVING]
    assert idle.last_error() == 0


def test_stopping_answers_a_call_that_has_begun(serve):
    server = serve()
    connection = Http2(server)
    data = whole_call(1, call(descriptor(user="a")))
    connection.send(frame(PING, bytes(8)) + data[:-1])
    connection.next(PING)
    server.process.send_signal(signal.SIGTERM)
    connection.next(GOAWAY)
    connection.send(data[-1:])
    assert connection.response()[1].remaining == [1]


def test_a_reload_keeps_use_and_a_bad_folder_keeps_the_config(serve, tmp_path):
    server = serve()
    assert server.client.ask(descriptor(bulk="a"), hits=10).remaining == [990]
    (tmp_path / "limits/edge.yaml").write_text(CONFIG.replace("1000", "500"))
    (tmp_path / "limits/new.yaml").write_text("domain: new")
    server.process.send_signal(signal.SIGHUP)
    server.await_log("2 domains, 6 limits")
    assert server.client.ask(descriptor(bulk="a")).remaining == [489]

    (tmp_path / "limits/edge.yaml").write_text("domain: new")
    server.process.send_signal(signal.SIGHUP)
    server.await_log(r'new.yaml:1:9: the domain "new" is in .*\n.*keeping the old Envoy config')
    assert server.client.ask(descriptor(bulk="a")).remaining == [488]


def test_reloads_during_calls_lose_no_count(serve):
    server = serve()
    calls = []
    for number in range(400):
        calls.append(server.client.method.future(call(descriptor(bulk="a")), PATIENCE_SECONDS))
        if number % 10 == 0:
            server.process.send_signal(signal.SIGHUP)
    assert sorted(each.result().remaining[0] for each in calls) == list(range(600, 1000))


def test_a_token_over_tls(serve, tmp_path):
    identity = make_identity(tmp_path)
    server = serve("--token", "sesame", *identity.flags,
                   credentials=grpc.ssl_channel_credentials(identity.cert.read_bytes()))
    client, message = server.client, call(descriptor(bulk="a"))
    right, wrong = ("authorization", "Bearer sesame"), ("ration-token", "sesam")
    for metadata in [], [wrong], [wrong, right], [right, wrong], [("authorization", "sesame")]:
        assert client.refusal(message, metadata=metadata)[0] == "UNAUTHENTICATED"
    assert client.ask(descriptor(bulk="a"), metadata=[right]).remaining == [999]
    assert client.ask(descriptor(bulk="a"),
                      metadata=[("ration-token", "sesame")]).remaining == [998]
    watch = client.watch("")
    assert next(watch) == SERVING
    server.process.send_signal(signal.SIGTERM)
    assert list(watch) == [NOT_SERVING]


def test_plain_text_is_told_of_tls(serve, tmp_path):
    last = list(Http2(serve(*make_identity(tmp_path).flags)).frames())[-1]
    assert (last.kind, last.payload[7], last.payload[8:]) == (
        GOAWAY, INADEQUATE_SECURITY, b"this port needs TLS")


def test_two_nodes_share_redis(serve, tmp_path):
    with Redis(tmp_path) as redis:
        one, two = (serve("--redis", redis.url, "--redis-timeout", "20s") for _ in range(2))
        calls = [node.client.method.future(call(descriptor(bulk="a"), hits=20), PATIENCE_SECONDS)
                 for node in (one, two) * 40]
        assert sorted(each.result().code for each in calls) == [OK] * 50 + [OVER_LIMIT] * 30

        quotas = descriptor(user="a"), descriptor(model="x"), descriptor(model="y")
        assert [one.client.ask(*quotas).code for _ in range(2)] == [OK, OVER_LIMIT]
        body = {"domain": "edge", "descriptors": [{"entries": [{"key": "user", "value": "a"}]}]}
        assert [one.ask(post("/json", body)).status, two.ask(post("/json", body)).status] == [
            200, 429]
        assert not redis.keys_without_expiry()


@pytest.mark.parametrize("descriptors, limit", [
    ([{"remote_address": "192.0.2.1"}], "per-address"),
    ([{"generic_key": "login", "remote_address": "10.0.0.1"}], "login"),
    ([{"api_key": "k"}, {"remote_address": "10.0.0.1"}], "per-key")])
def test_the_example(serve, descriptors, limit):
    example = Path(__file__).parents[2] / "examples/envoy"
    server = serve("--envoy-config", example / "limits", config=None)
    [domain] = re.findall(r"domain: (\w+)", (example / "envoy.yaml").read_text())
    reply = server.client.ask(*(descriptor(**entries) for entries in descriptors), domain=domain)
    assert [status.limit[2] for status in reply.statuses if status.limit] == [limit]
