"""/metrics, /v1/status, /v1/reload and the example alerts."""

import contextlib
import json
import re
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from admin_peer import FREE, POLICY
from harness import PATIENCE_SECONDS, Connection, until
from redis_servers import Redis

ROOT = Path(__file__).resolve().parents[2]
ALERTS = ROOT / "examples/prometheus/alerts.yml"


def promtool(*arguments, text=None):
    done = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True,
                          timeout=3 * PATIENCE_SECONDS, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def outcomes(metrics, rule):
    names = "allowed", "degraded", "delayed", "denied", "shadow"
    return [metrics[f"decisions_total{{rule={rule},outcome={name}}}"] for name in names]


def test_each_outcome_is_counted_under_its_rule(serve):
    admin = serve(policy="""rules:
      - {name: soft, match: {a: "*"}, key: [a, b], limit: 4/day, degrade_at: 70%}
      - {name: wide, match: {a: "*"}, limit: 100/day}
      - {name: watch, match: {a: "*"}, limit: 1/day, shadow: true}
      - {name: queue, match: {q: "*"}, algorithm: leaky_bucket, limit: 3/day}""")
    admin.check(6, a="1")
    admin.check(3, q="1")
    for path in "/v1/peek", "/v1/refund", "/v1/check?rules=absent":
        admin.server.post(path, "a=1")
    metrics = admin.metrics()
    assert outcomes(metrics, "soft") == [2, 2, 0, 2, 0]
    assert outcomes(metrics, "wide") == [4, 0, 0, 0, 0]
    assert outcomes(metrics, "watch") == [1, 0, 0, 0, 5]
    assert outcomes(metrics, "queue") == [1, 0, 2, 0, 0]
    assert metrics.items() >= {
        "empty_keys_total{rule=soft}": 6, "denials_total{reason=limit}": 2,
        "operations_total{op=check}": 9, "operations_total{op=peek}": 1,
        "operations_total{op=refund}": 1, "request_errors_total": 1,
        "decision_duration_seconds_count": 12, "store_duration_seconds_count": 0, "keys": 4,
        "limit_configured{rule=soft}": 4, "limit_period_seconds{rule=soft}": 86400,
        "memory_cap_bytes": 256 * 2**20}.items()
    status = admin.get("/v1/status")
    assert status["checks"] == {"allowed": 3, "degraded": 2, "delayed": 2, "denied": 2}
    assert status["rules"][2] == {
        "name": "watch", "direct": False, "limit": "1/day", "count": 1, "current_count": 1,
        "adaptive": False, "allowed": 1, "degraded": 0, "delayed": 0, "denied": 0, "shadow": 5,
        "empty_keys": 0, "fallbacks": 0}


def test_a_pause_denies_and_an_expired_ticket_does_not(serve):
    admin = serve(policy="""rules:
      - {name: vendor, limit: 100/day, fair_by: tenant, reserve: true}
      - {name: plain, limit: 100/day}""")
    ticket = admin.server.post("/v1/check", "tenant=initech").json["ticket"]
    answers = [admin.server.post(f"/v1/{op}", {"ticket": ticket} | fields).json["allowed"]
               for op, fields in [("renew", {}), ("settle", {"cost": 2})] * 2]
    assert answers == [True, True, False, False]
    admin.server.post("/v1/settle", {"ticket": ticket, "cost": 2})
    admin.server.post("/v1/pause", {"rules": ["vendor"], "duration": 3600})
    assert admin.check(2, tenant="initech") == [False, False]

    metrics = admin.metrics()
    assert metrics.items() >= {
        "operations_total{op=settle}": 3, "operations_total{op=renew}": 2,
        "operations_total{op=pause}": 1, "checks_total{outcome=denied}": 2,
        "denials_total{reason=paused}": 2, "denials_total{reason=limit}": 0}.items()
    assert {name: count for name, count in metrics.items() if "expired" in name} == {
        "expired_tickets_total{op=settle}": 2, "expired_tickets_total{op=renew}": 1,
        "rule_expired_tickets_total{rule=vendor,op=settle}": 2,
        "rule_expired_tickets_total{rule=vendor,op=renew}": 1}
    assert outcomes(metrics, "vendor") == [1, 0, 0, 2, 0]
    assert "initech" not in admin.metrics_text()
    promtool("check", "metrics", text=admin.metrics_text())
    assert [rule.get("expired_tickets") for rule in admin.get("/v1/status")["rules"]] == [3, None]
    assert [(run["reason"], run["count"]) for run in admin.get("/v1/denials")["recent"]] == [
        ("paused", 2)]


def test_every_protocol_counts_and_no_label_holds_a_key(serve, tmp_path):
    (tmp_path / "envoy").mkdir()
    (tmp_path / "envoy/edge.yaml").write_text("""domain: edge
descriptors: [{key: api_key, rate_limit: {unit: year, requests_per_unit: 1}}]""")
    admin = serve("--resp", "127.0.0.1:0", "--envoy-config", tmp_path / "envoy")
    commands = ["CL.THROTTLE carol 0 1 86400", "RATION.TAKE dave 1/s COST 2",
                "RATION.CHECK user erin"]
    with contextlib.closing(Connection(admin.server.await_log(r"protocol on (\S+)")[1])) as resp:
        resp.send("".join(f"{line}\r\n" * 3 for line in commands).encode() + b"QUIT\r\n")
        resp.input.read()
    entries = [{"key": "api_key", "value": FREE}]
    for _ in range(2):
        admin.server.post("/json", {"domain": "edge", "descriptors": [{"entries": entries}]})

    metrics = admin.metrics()
    assert outcomes(metrics, "CL.THROTTLE") == [1, 0, 0, 2, 0]
    assert outcomes(metrics, "RATION.TAKE") == [0, 0, 0, 3, 0]
    assert outcomes(metrics, "user") == [2, 0, 0, 1, 0]
    assert outcomes(metrics, "edge.api_key") == [1, 0, 0, 1, 0]
    assert not re.search("carol|dave|erin|sk_l", admin.metrics_text())
    promtool("check", "metrics", text=admin.metrics_text())
    top = admin.get("/v1/denials")["top"]
    assert {(key["rule"], key["key"], key["direct"]) for key in top} == {
        ("CL.THROTTLE", "key=carol", True), ("RATION.TAKE", "key=dave", True),
        ("user", "user=erin", False), ("edge.api_key", "domain=edge api_key=sk_l...62201", True)}


def serve_quotas(serve, folder):
    """A server with two Envoy quotas and a plain limit, and a function that asks it."""
    (folder / "envoy").mkdir()
    (folder / "envoy/edge.yaml").write_text("""domain: edge
descriptors:
  - {key: small, quota_mode: true, rate_limit: {unit: year, requests_per_unit: 1}}
  - {key: other, quota_mode: true, rate_limit: {unit: year, requests_per_unit: 1}}
  - {key: large, quota_mode: true, rate_limit: {unit: year, requests_per_unit: 9}}
  - {key: plain, rate_limit: {unit: year, requests_per_unit: 9}}""")
    admin = serve("--envoy-config", folder / "envoy")

    def ask(**hits):
        descriptors = [{"entries": [{"key": key, "value": "1"}], "hits_addend": count}
                       for key, count in hits.items()]
        return admin.server.post("/json", {"domain": "edge", "descriptors": descriptors}).status
    return admin, ask


def top_denials(admin):
    return {key["rule"]: (key["shadow"], key["count"]) for key in admin.get("/v1/denials")["top"]}


def test_what_envoys_quotas_deny_counts_as_denied(serve, tmp_path):
    admin, ask = serve_quotas(serve, tmp_path)
    assert [ask(small=1, other=1) for _ in range(5)] == [200, 429, 429, 429, 429]
    metrics = admin.metrics()
    assert metrics.items() >= {"checks_total{outcome=allowed}": 1,
                               "checks_total{outcome=denied}": 4,
                               "denials_total{reason=limit}": 4}.items()
    assert outcomes(metrics, "edge.small") == outcomes(metrics, "edge.other") == [1, 0, 0, 4, 0]
    assert admin.get("/v1/status")["checks"] == {
        "allowed": 1, "degraded": 0, "delayed": 0, "denied": 4}
    assert top_denials(admin) == {"edge.small": (False, 4), "edge.other": (False, 4)}


def test_a_quota_that_another_outvotes_is_a_shadow_and_no_hits_count_nothing(serve, tmp_path):
    admin, ask = serve_quotas(serve, tmp_path)
    assert [ask(small=1, large=1, plain=0) for _ in range(3)] == [200] * 3
    metrics = admin.metrics()
    assert outcomes(metrics, "edge.small") == [1, 0, 0, 0, 2]
    assert outcomes(metrics, "edge.large") == [3, 0, 0, 0, 0]
    assert outcomes(metrics, "edge.plain") == [0, 0, 0, 0, 0]
    assert top_denials(admin) == {"edge.small": (True, 2)}


def test_counts_are_exact_across_threads_and_reloads(serve, tmp_path):
    admin = serve()
    with ThreadPoolExecutor(4) as pool:
        checks = [pool.submit(admin.check, 50, user="ann") for _ in range(40)]
        while not all(check.done() for check in checks):
            assert admin.post("/v1/reload").status == 200
            admin.get("/v1/denials")
    assert sum(sum(check.result()) for check in checks) == 2
    assert outcomes(admin.metrics(), "user") == [2, 0, 0, 1998, 0]
    assert [key["count"] for key in admin.get("/v1/denials")["recent"]] == [1998]

    policy = "rules: [{name: user, algorithm: sliding_log, limit: 1/h}]"
    (tmp_path / "policy.yaml").write_text(policy)
    admin.post("/v1/reload")
    admin.check(2)
    assert outcomes(admin.metrics(), "user") == [3, 0, 0, 1999, 0]
    assert "rule=\"api\"" not in admin.metrics_text()


def test_a_bad_policy_shows_until_it_is_mended(serve, tmp_path):
    admin = serve()
    first = admin.get("/v1/status")["reload"]
    assert (first["ok"], first["time"], first["mistakes"]) == (True, None, [])
    (tmp_path / "policy.yaml").write_text("rules:\n" + "- {name: a, limit: 1/mins.}\n" * 9)
    mistakes = admin.post("/v1/reload").problem(422).split("\n")
    assert len(mistakes) >= 9 and "policy.yaml:2:" in mistakes[0]
    state = admin.get("/v1/status")["reload"]
    assert (state["ok"], state["mistakes"], state["hash"]) == (False, mistakes, first["hash"])
    metrics = admin.metrics()
    assert metrics["last_reload_successful"] == 0 and metrics["reloads_total{result=failure}"] >= 1
    assert len(admin.get("/v1/limits")["rules"]) == 4

    (tmp_path / "policy.yaml").write_text(POLICY + "# mended")
    state = admin.post("/v1/reload").json
    assert state["ok"] and state["hash"] != first["hash"]
    assert admin.metrics().items() >= {
        "last_reload_successful": 1, f"policy_info{{hash={state['hash']}}}": 1}.items()


def test_a_limit_from_a_flag_cannot_be_reloaded(serve):
    assert "--limit" in serve("--limit", "1/s", policy=None).post("/v1/reload").problem(409)


def test_an_adapted_limit_shows(serve):
    admin = serve(policy="""rules:
      - {name: db, limit: 100/s, adaptive: {min: 1/s, target_latency: 1ms}}""")

    def lowered():
        admin.server.post("/v1/batch", [{"op": "report", "latency": 0.01, "ok": False}] * 20)
        return admin.metrics()["limit_current{rule=db}"] < 100
    until(lowered)
    assert admin.metrics()["limit_configured{rule=db}"] == 100


def test_redis_shows_its_health_and_latency(serve, tmp_path):
    with Redis(tmp_path) as redis:
        admin = serve("--redis", redis.url, "--redis-timeout", "10s")
        assert admin.check(3, user="ann") == [True, True, False]
        assert admin.metrics().items() >= {
            "store_up{store=redis}": 1, "store_duration_seconds_count": 1, "fallbacks_total": 0,
            "decisions_total{rule=user,outcome=denied}": 1}.items()
        redis.stop()
        until(lambda: not admin.get("/v1/status")["stores"][1]["up"])
        admin.check(2, user="bob")
        assert admin.metrics().items() >= {
            "store_up{store=redis}": 0, "fallbacks_total": 2, "rule_fallbacks_total{rule=user}": 2,
            "rule_fallbacks_total{rule=api}": 0}.items()
        assert admin.explain(user="bob")["decision"]["fell_back"]
        assert admin.override(rule="user", attributes={"user": "bob"}, kind="ban").problem(503)
        promtool("check", "metrics", text=admin.metrics_text())


def test_the_state_file_shows_its_health_and_latency(serve, tmp_path):
    admin = serve("--state", tmp_path / "state.db", "--log-denials", "0",
                  policy="rules: [{name: quota, key: [user], limit: 9/day, durable: true}]")
    admin.check(user="ann")
    assert admin.metrics().items() >= {
        "store_up{store=state}": 1, "store_duration_seconds_count": 1}.items()
    pid = admin.server.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, limits[1]))  # the log still fits
    admin.check(user="ann")
    assert admin.metrics().items() >= {
        "store_up{store=state}": 0, "rule_fallbacks_total{rule=quota}": 1}.items()
    assert admin.override(rule="quota", attributes={"user": "ann"}, kind="exempt").problem(503)
    assert admin.get("/v1/overrides")["overrides"] == []
    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    until(lambda: admin.check(user="bob") and admin.get("/v1/status")["stores"][1]["up"])


def test_the_alerts_fire_when_they_should():
    tests = Path(__file__).with_name("alerts_test.yml")
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", tests)
    assert re.findall(r"alert: (\w+)", ALERTS.read_text()) == re.findall(
        r"alertname: (\w+)", tests.read_text())


def test_the_docs_and_alerts_name_the_real_metrics(admin):
    served = set(re.findall(r"# TYPE (\w+)", admin.metrics_text()))
    page = (ROOT / "docs/metrics.md").read_text()
    assert set(re.findall(r"^\| `(ration_\w+)", page, re.MULTILINE)) == served
    assert set(re.findall(r"(ration_\w+?)(?:_bucket)?\b", ALERTS.read_text())) <= served


def test_the_docs_show_the_real_status(admin):
    shown = json.loads(re.search(r"### Status\n\n```json\n(.*?)```",
                                 (ROOT / "docs/admin.md").read_text(), re.S)[1])
    status = admin.get("/v1/status")
    assert status.keys() == shown.keys() and status["rules"][0].keys() == shown["rules"][0].keys()
