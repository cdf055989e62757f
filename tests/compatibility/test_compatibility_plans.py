"""A real server reads ledgers, memos, exports, and what a node knew of Redis.

format-1-plans/ was written as format-1/ was, at 2200-01-01T12:00Z: acme was charged 3 the day
before, and then checked for 6 under the idempotency key "order". In state.db its event is not yet
delivered, and in redis.txt it is. export.jsonl is of that file, with a row, and a ban whose end
has been moved to 2120. The node of format-1-standby/ saw ann blocked in Redis, and blocked
bob once Redis was down.
"""

import shutil
from pathlib import Path

import pytest
from admin_peer import Admin
from harness import until
from redis_servers import Redis
from table_peer import run
from test_compatibility_changes import replay

PLANS, STANDBY = (Path(__file__).with_name(f"format-1-{name}") for name in ("plans", "standby"))
YEAR_2200, YEAR = 7258118400, 365 * 86400


def start(serve, *flags):
    return Admin(serve(*flags, "--redis-timeout", "15s", "--admin", "127.0.0.1:0",
                       policy=(PLANS / "policy.yaml").read_text()))


def assert_totals(node):
    assert node.get("/v1/usage?rule=yearly&at=all")["usage"] == [
        {"attributes": {"account": "acme"}, "start": start, "end": start + YEAR, "used": used,
         "limit": 10} for start, used in [(YEAR_2200 - YEAR, 3), (YEAR_2200, 6)]]


@pytest.mark.parametrize("where", ["state", "redis"])
def test_recorded_ledgers_memos_and_buckets(serve, tmp_path, where):
    with Redis(tmp_path) as store:
        replay(store, PLANS.name)
        node = start(serve, *(("--redis", store.url) if where == "redis" else
                              ("--state", shutil.copy(PLANS / "state.db", tmp_path))))
        answer = node.server.post("/v1/check", "account=acme&cost=6&idempotency_key=order").json
        assert (answer["repeated"], [rule["used"] for rule in answer["rules"]]) == (True, [9, 6])
        assert_totals(node)
        node.server.stop()
    assert node.server.log.count('id="evt_ZaLuYIsv3T7mJZh6zHLXeg" rule="yearly" share=0.5') == (
        where == "state")


def test_a_recorded_export(program, serve):
    node = start(serve)
    assert run(program, "import", PLANS / "export.jsonl", "--server", node.address).returncode == 0
    assert_totals(node)
    assert node.get("/v1/tables/customers/acme")["columns"] == {"name": "Öl"}
    assert [(each["key"], each["kind"]) for each in node.get("/v1/overrides")["overrides"]] == [
        ("account=bob", "ban")]


def test_recorded_blocks_hold_without_redis_and_are_then_written_there(serve, tmp_path):
    def blocked(server):
        return [server.post("/v1/peek", f"user={user}").json.get("reason") == "blocked"
                for user in ("ann", "bob", "sam")]

    policy = (STANDBY / "policy.yaml").read_text()
    with Redis(tmp_path) as store:
        store.stop()
        server = serve("--redis", store.url, "--state", shutil.copy(STANDBY / "state.db", tmp_path),
                       policy=policy)
        assert blocked(server) == [True, True, False]
        store.start()
        other = serve("--redis", store.url, "--redis-timeout", "15s", policy=policy)
        until(lambda: blocked(other) == [True, True, False])
        server.stop()
        other.stop()
