"""Tables outlast a crash, an upgrade and a Redis that loses them, and reach every node."""

import contextlib
import time

import pytest
from harness import request, until
from lineage import Lineage
from table_peer import KEY, POLICY, RULES, Tables

HASH = "ration:1:{tables}"
MANY = {f"u{number}": {"seats": str(number + 1)} for number in range(700)}


def on(redis):
    return "--redis", redis.url, "--redis-timeout", "15s"


def test_every_confirmed_change_outlasts_kill_9(start, tmp_path):
    flags = "--state", tmp_path / "state.db"
    first = start(*flags)
    first.put_all("users", MANY | {"gone": {}})
    first.sign_up(quota="5k")
    first.row("DELETE", "users", "gone")
    first.server.kill()
    assert all(KEY.encode() not in path.read_bytes() for path in tmp_path.glob("state.db*"))
    second = start(*flags)
    assert (second.limit(), second.rows("users")) == (5000, MANY)


@pytest.mark.parametrize("where", ["state", "redis"])
def test_a_key_that_turns_out_to_be_secret_leaves_the_store(start, stores, tmp_path, where):
    store = where == "redis" and stores()

    def stored():
        if store:
            return repr([store.client.hgetall(HASH), store.client.lrange(HASH + ":changes", 0, -1)])
        return repr([path.read_bytes() for path in tmp_path.glob("state.db*")])

    node = start(*(on(store) if store else ("--state", tmp_path / "state.db")), policy=RULES)
    node.sign_up(plan="pro")
    if store:
        store.client.flushall()
    until(lambda: KEY in stored())
    (tmp_path / "policy.yaml").write_text(POLICY)
    assert node.post("/v1/reload").status == 200
    assert node.limit() == 100
    assert KEY not in stored()
    if store:
        store.client.flushall()
        until(lambda: store.client.hlen(HASH) == 3)
        assert KEY not in stored()


@pytest.mark.parametrize("kind", ["redis", "cluster"])
def test_a_change_reaches_another_node_within_a_second_and_nothing_else_moves(
        start, stores, kind):
    redis = stores(kind)
    first = start(*on(redis))
    first.put_all("users", MANY)
    first.sign_up(plan="pro")
    second = start(*on(redis))
    assert (second.limit(), second.rows("users")) == (100, MANY)

    servers = getattr(redis, "masters", [redis])
    for server in servers:
        server.client.config_resetstat()
    assert second.put_all("users", MANY).json["unchanged"] == len(MANY)
    first.put("customers", "acme", quota=7)
    began = time.monotonic()
    assert first.limit() == 7
    until(lambda: second.limit() == 7)
    assert time.monotonic() - began < 1
    calls = [server.client.info("commandstats") for server in servers]
    assert sum(each.get("cmdstat_hset", {"calls": 0})["calls"] for each in calls) == 1
    assert sum(each.get("cmdstat_hscan", {"calls": 0})["calls"] for each in calls) == 1

    first.put("users", "fresh")
    assert second.row("DELETE", "users", "fresh").status == 200
    assert redis.keys_without_expiry() == []


def test_nodes_put_back_what_redis_loses_and_a_removal_stays(start, stores):
    store = stores()
    first = start(*on(store))
    first.put_all("users", MANY | {"gone": {}})
    first.sign_up(plan="free")
    old = store.client.dump(HASH)
    first.row("DELETE", "users", "gone")
    first.put("customers", "acme", plan="pro")

    store.client.pipeline().flushall().restore(HASH, 10**9, old).execute()
    until(lambda: store.client.hget(HASH, "users/gone").startswith(b"-")
          and b"plan=pro" in store.client.hget(HASH, "customers/acme"))
    store.client.flushall()
    until(lambda: store.client.hlen(HASH) == len(MANY) + 4)
    second = start(*on(store))
    assert (second.limit(), second.rows("users")) == (100, MANY)


def test_a_node_is_not_ready_until_its_tables_have_loaded(start, stores):
    store = stores()
    store.stop()
    node = start("--redis", store.url)
    assert "tables" in node.ask(request("GET", "/readyz")).problem(503)
    assert node.server.post("/v1/check", f"api_key={KEY}").json["reason"] == "store"
    assert node.server.post("/v1/charge", f"api_key={KEY}").status == 503
    assert node.check(user="ann") == node.check(other="x") == [True]
    assert "not yet loaded" in node.row("PUT", "users", "ann", {}).problem(503)

    store.start()
    until(lambda: node.ask(request("GET", "/readyz")).status == 200)
    node.sign_up(plan="pro")
    store.stop()
    assert node.row("PUT", "customers", "acme", {}).status == 503
    assert (node.limit(), node.ask(request("GET", "/readyz")).status) == (100, 200)
    node.server.kill()


def test_a_rule_that_only_rows_could_select_waits_for_them(serve, tmp_path):
    server = serve("--redis", f"unix://{tmp_path}/nothing", policy="""
attributes: {plan: {table: customers, by: account}, seats: {table: customers, by: account}}
rules:
  - {name: trial, match: {plan: trial, path: /a}, limit: 1/day, cost: seats}
  - {name: paid, match: {path: /b}, limit: unlimited, tiers: [{match: {plan: pro}, limit: 9/day}]}
""")
    reasons = [server.post("/v1/check", f"account=x&path={path}").json.get("reason")
               for path in ["/a", "/b", "/c"]]
    assert reasons == ["store", "store", None]
    assert "tables" in server.ask(request("GET", "/readyz")).problem(503)


def test_a_damaged_row_is_left_out_with_a_warning(start, stores):
    store = stores()
    forever = "9999999999999 "
    store.client.hset(HASH, mapping={"version": "x", "users/ann": forever + "1 seats=2",
                                     "users/bob": forever + "1 seats=%zz", "no key": forever + "1"})
    node = start(*on(store))
    assert node.rows("users") == {"ann": {"seats": "2"}}
    assert "a row of a table in Redis is damaged" in node.server.log


@pytest.mark.parametrize("where", ["memory", "state", "redis"])
def test_an_upgrade_keeps_the_rows_and_does_not_load_them_from_redis(
        program, stores, tmp_path, where):
    store = where == "redis" and stores()
    flags = on(store) if store else ["--state", tmp_path / "state.db"] * (where == "state")
    with contextlib.ExitStack() as stack:
        server = Lineage(program, tmp_path, flags, POLICY, {})
        stack.callback(server.stop)
        server.address = server.await_log(r"listening on (\S+)\n")[1]
        node = Tables(server)
        node.put_all("users", MANY)
        node.sign_up(plan="pro")
        if store:
            store.client.hdel(HASH, "users/u0")  # unannounced, so only a full load would see it
        assert not server.upgrade()
        node.put("customers", "acme", quota=7)
        assert (node.limit(), node.rows("users")) == (7, MANY)
