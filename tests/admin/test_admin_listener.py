"""Who may use the admin listener, and the log."""

import contextlib
import json
import re
import subprocess

import pytest
from admin_peer import FREE, POLICY
from harness import PATIENCE_SECONDS, Connection, Server, environment, post, request, until
from redis_servers import Redis
from tls_peer import make_identity

GUARDED = [("GET", "/v1/status"), ("GET", "/v1/denials"), ("GET", "/v1/shares"),
           ("GET", "/v1/limits"), ("POST", "/v1/explain"), ("GET", "/v1/overrides"),
           ("POST", "/v1/overrides"), ("DELETE", "/v1/overrides"), ("DELETE", "/v1/overrides/1"),
           ("POST", "/v1/reload")]


def statuses(admin, headers=None, routes=GUARDED):
    return {admin.ask(request(*route, headers=headers)).status for route in routes}


def test_off_loopback_only_metrics_are_served_without_a_token(serve):
    admin = serve("--admin", "0.0.0.0:0")
    admin.address = admin.address.replace("0.0.0.0", "127.0.0.1")
    assert statuses(admin) == {403}
    assert "--admin-token" in admin.ask(request("GET", "/v1/status")).problem(403)
    assert statuses(admin, routes=[("GET", "/metrics"), ("GET", "/healthz")]) == {200}
    assert "there is no --admin-token" in admin.server.log


def test_each_token_opens_only_its_own_listener(serve):
    admin = serve("--admin-token", "for-admins", "--token", "for-services")
    assert statuses(admin) == statuses(admin, {"Ration-Token": "for-services"}) == {401}
    assert statuses(admin, {"Authorization": "Bearer for-admins"}) == {200, 400}
    assert statuses(admin, routes=[("GET", "/metrics"), ("GET", "/healthz")]) == {200}
    check = request("POST", "/v1/check", headers={"Ration-Token": "for-admins"})
    assert (admin.server.ask(check).status, admin.ask(check).status) == (401, 404)


@pytest.mark.parametrize("headers", [
    {"Host": "example.com"}, {"Sec-Fetch-Site": "cross-site"}, {"Origin": "http://example.com"}])
def test_a_foreign_page_is_refused(admin, headers):
    assert statuses(admin, headers) == {403}


def test_another_site_may_link_to_the_dashboard_and_do_no_more(admin):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    page = [("GET", "/")]
    assert statuses(admin, link, page) == {200}
    assert statuses(admin, link, [*GUARDED, ("GET", "/metrics")]) == {403}
    for change in [{"Host": "example.com"}, {"Sec-Fetch-Dest": "iframe"}, {"Sec-Fetch-Dest": None}]:
        assert statuses(admin, link | change, page) == {403}


@pytest.mark.parametrize("flag, refused", [
    ("--http", "the only operations are check and peek"), ("--resp", "RATION.CHARGE"),
    ("--grpc", "refunds to the policy")])
def test_the_log_says_what_a_listener_lacks_without_a_token(serve, flag, refused):
    [notice] = re.findall("is not a loopback address.*", serve(flag, "0.0.0.0:0").server.log)
    assert f"there is no --token, so {refused}" in notice


def test_both_listeners_describe_the_rules_as_the_store_has_them(serve, tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as redis:
        admin = serve("--redis", redis.url, policy="rules: [{name: a, limit: 1/s, durable: true}]")
        assert admin.get("/v1/limits") == admin.server.ask(request("GET", "/v1/limits")).json


def test_tls(serve, program, tmp_path):
    identity = make_identity(tmp_path)
    admin = serve(*identity.flags)
    assert admin.address.startswith("https://")
    done = subprocess.run(
        [program, "override", "list", "--server", admin.address, "--ca-file", identity.flags[1]],
        capture_output=True, text=True, timeout=PATIENCE_SECONDS, env=environment(), check=False)
    assert (done.stdout, done.stderr) == ("There are no overrides.\n", "")


def test_pipelined_calls_are_answered_in_order(admin):
    users = [f"u{number}" for number in range(10)]
    with contextlib.closing(Connection(admin.address)) as connection:
        connection.send(b"".join(post("/v1/explain", f"user={user}") for user in users))
        assert [connection.read().json["rules"][1]["key"] for _ in users] == [
            f"user={user}" for user in users]
        connection.send(request("GET", "/metrics") * 10)


@pytest.mark.parametrize("query", ["limit=0", "limit=1001", "limit=", "rule=api"])
def test_a_wrong_query(admin, query):
    assert "limit=N" in admin.ask(request("GET", "/v1/denials?" + query)).problem(400)


@pytest.mark.parametrize("flag, value", [
    ("--log-format", "xml"), ("--log-denials", "-1"), ("--admin", "7430"), ("--admin-token", "")])
def test_a_wrong_flag(program, flag, value):
    command = [program, "serve", "--limit", "1/s", "--http", "127.0.0.1:0", flag, value]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS,
                          env=environment(), check=False)
    assert done.returncode == 2 and flag.lstrip("-") in done.stderr


def test_denial_lines_are_capped_and_account_for_every_denial(serve):
    admin = serve("--log-denials", "3")
    batch = [{"attributes": {"user": f"u{number}"}} for number in range(300)]
    admin.server.post("/v1/batch", batch * 3)
    until(lambda: sum(map(int, re.findall(r" count=(\d+)", admin.server.log))) == 300)
    lines = re.findall(r'denied rule="user" key="user=u\d+" reason="limit" count=1 ',
                       admin.server.log)
    assert 3 <= len(lines) <= 6  # the batch may fall into two seconds
    assert "info denials left out count=" in admin.server.log


def test_denial_lines_can_be_off(serve):
    admin = serve("--log-denials", "0")
    admin.check(3, user="ann")
    admin.server.stop()
    assert "denied" not in admin.server.log and "left out" not in admin.server.log


def test_a_json_log_needs_no_admin_listener(program, tmp_path):
    (tmp_path / "policy.yaml").write_text(POLICY)
    server = Server([program, "serve", tmp_path / "policy.yaml", "--http", "127.0.0.1:0",
                     "--log-format", "json"], tmp_path / "log", {})
    try:
        server.address = server.await_log(r'listening on (\S+)"')[1]
        attributes = {"api_key": FREE, "path": "/api/x", "user": 'a"\n\u2028', "action": "watch"}
        server.post("/v1/batch", [{"attributes": attributes}] * 5)
    finally:
        server.process.terminate()
        assert server.process.wait(PATIENCE_SECONDS) == 0
    events = [json.loads(line) for line in server.log.splitlines()]
    assert all(list(event)[:3] == ["time", "level", "message"] for event in events)
    assert {(event["message"], event["rule"], event["key"], event["count"], event["reason"])
            for event in events if "rule" in event} == {
        ("denied", "api", "api_key=sk_l...62201", 3, "limit"),
        ("would deny", "watch", "", 4, "limit"),
        ("denied", "user", r'user=a\"\n\u2028', 3, "limit")}
