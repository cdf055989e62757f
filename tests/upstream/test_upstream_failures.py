"""Tickets, pauses, shares, values and growing blocks outlast a Redis that fails, and a crash."""

import contextlib
import signal
import subprocess
import time

import pytest
from harness import PATIENCE_SECONDS, freeze, until
from redis_servers import Redis

POLICY = """
rules:
  - {name: bucket, match: {r: bucket}, limit: 1000/400d, reserve: true}
  - {name: window, match: {r: window}, algorithm: fixed_window, limit: 1000/400d, reserve: true,
     history: 1}
  - {name: log, match: {r: log}, algorithm: sliding_log, limit: 1000/400d, reserve: true}
  - {name: slots, match: {r: slots}, algorithm: concurrency, limit: 1, hold_for: 1h}
  - {name: fair, match: {r: fair}, limit: 1000/400d, fair_by: tenant}
  - {name: values, match: {r: values}, algorithm: distinct, of: user, limit: 3/400d}
  - {name: grows, match: {r: grows}, limit: 1/400d, block_for: [1ms, 2ms, 3ms, 1000d]}
"""
RESERVING = ["bucket", "window", "log"]


@pytest.fixture
def store(tmp_path):
    """One that keeps its data when it is stopped."""
    with Redis(tmp_path, "appendonly yes", "appendfsync no") as server:
        yield server


def ask(node, operation, form):
    return node.post(f"/v1/{operation}", form).json


def used(node, rule):
    return ask(node, "peek", f"r={rule}")["rules"][0]["used"]


def reserve(node, rule, cost):
    return ask(node, "check", f"r={rule}&cost={cost}")["ticket"]


def settle(node, ticket, cost):
    return ask(node, "settle", f"ticket={ticket}&cost={cost}")


def await_service(node):
    until(lambda: not ask(node, "peek", "r=fair").get("fell_back"))


@contextlib.contextmanager
def outage(store, node):
    await_service(node)
    store.stop()
    yield
    store.start()
    await_service(node)


def start_next_block(node):
    """Returns how long until the key is allowed."""
    return until(lambda: (answer := ask(node, "check", "r=grows")).get("reason") == "limit"
                 and answer["retry_after"])


def takes_its_last_block_after(node, count):
    waits = [start_next_block(node) for _ in range(count + 1)]
    return [wait > 999 * 86400 for wait in waits] == [False] * count + [True]


@pytest.mark.parametrize("rule", RESERVING)
def test_settlements_around_an_outage_are_each_written_once(node_on, store, rule):
    node = node_on(store.url, POLICY)
    less, more = reserve(node, rule, 100), reserve(node, rule, 100)
    with outage(store, node):
        assert settle(node, less, 10)["allowed"] and settle(node, more, 130)["fell_back"]
        own_less, own_more, later = (reserve(node, rule, 200) for _ in range(3))
        assert not ask(node, "check", f"r={rule}&cost=300")["allowed"]
        assert settle(node, own_less, 20)["allowed"] and settle(node, own_more, 210)["allowed"]
        assert ask(node, "peek", f"r={rule}&cost=300")["allowed"]
        assert ask(node, "renew", f"ticket={later}")["allowed"]
        for ticket in less, more, own_less, own_more:
            assert settle(node, ticket, 0)["reason"] == "expired"
    other = node_on(store.url, POLICY)
    until(lambda: used(other, rule) == 10 + 130 + 20 + 210 + 200)
    assert settle(other, later, 1)["allowed"]
    for ticket in less, more, own_less, own_more, later:
        assert settle(other, ticket, 0)["reason"] == "expired"
    assert used(node, rule) == 371


@pytest.mark.parametrize("rule", RESERVING)
def test_an_excess_counts_at_once_in_an_outage(node_on, store, rule):
    node = node_on(store.url, POLICY)
    ticket = reserve(node, rule, 100)
    with outage(store, node):
        settle(node, ticket, 1000)
        assert not ask(node, "check", f"r={rule}")["allowed"]
    until(lambda: used(node, rule) == 1000)


@pytest.mark.parametrize("rule", RESERVING)
def test_a_settlement_may_reach_redis_before_its_reservation(node_on, store, rule):
    first, second = (node_on(store.url, POLICY) for _ in range(2))
    with outage(store, second):
        less, more = (reserve(first, rule, 100) for _ in range(2))
        freeze(first.process)
        assert settle(second, less, 1)["allowed"] and settle(second, more, 300)["allowed"]
    assert used(second, rule) == 0
    first.process.send_signal(signal.SIGCONT)
    until(lambda: used(second, rule) == 301)
    assert settle(second, more, 0)["reason"] == "expired"


def test_a_pause_that_ends_in_an_outage_leaves_the_bucket_empty(node_on, store):
    node = node_on(store.url, POLICY)
    with outage(store, node):
        ask(node, "pause", "r=bucket&rules=bucket&duration=1ms")
        until(lambda: ask(node, "check", "r=bucket")["reason"] == "limit")
        ask(node, "charge", "r=bucket&cost=7")
    other = node_on(store.url, POLICY)
    until(lambda: used(other, "bucket") == 1007)


def test_a_repeat_on_another_node_settles_what_the_first_reserved(node_on, store):
    policy = POLICY + "  - {name: own, algorithm: concurrency, limit: 9, cost: 1, sharing: local}"
    first, second = (node_on(store.url, policy) for _ in range(2))
    _, repeat = (ask(node, "check", "r=window&cost=100&idempotency_key=k")
                 for node in (first, second))
    assert repeat["repeated"]
    assert settle(second, repeat["ticket"], 900)["rules"][0]["used"] == 900


def test_a_slot_that_is_renewed_in_an_outage_stays_and_then_goes(node_on, store):
    node = node_on(store.url, POLICY)
    ticket = reserve(node, "slots", 1)
    with outage(store, node):
        assert ask(node, "renew", f"ticket={ticket}")["allowed"]
        assert not ask(node, "check", "r=slots")["allowed"]
    assert used(node, "slots") == 1
    with outage(store, node):
        assert ask(node, "renew", f"ticket={ticket}")["allowed"]
        assert settle(node, ticket, 0)["allowed"]
        assert ask(node, "renew", f"ticket={ticket}")["reason"] == "expired"
        assert ask(node, "peek", "r=slots")["allowed"]
    until(lambda: used(node, "slots") == 0)


@pytest.mark.parametrize("rule", ["bucket", "log", "slots"])
def test_pauses_from_before_and_in_an_outage_hold(node_on, store, rule):
    def wait(node):
        answer = ask(node, "check", f"r={rule}&cost=0")
        assert answer["reason"] == "paused"
        return round(answer["retry_after"] / 3600)

    node = node_on(store.url, POLICY)
    ask(node, "pause", f"r={rule}&rules={rule}&duration=1h")
    with outage(store, node):
        assert wait(node) == 1
        for duration in "3h", "2h":
            assert ask(node, "pause", f"r={rule}&rules={rule}&duration={duration}")["allowed"]
        assert wait(node) == 3
    other = node_on(store.url, POLICY)
    until(lambda: wait(other) == 3)
    other.stop()
    with outage(store, node):
        ask(node, "reset", f"r={rule}&rules={rule}")
        assert ask(node, "check", f"r={rule}&cost=0")["allowed"]
    until(lambda: ask(node, "peek", f"r={rule}")["allowed"])


def test_shares_go_on_in_an_outage(node_on, store):
    node = node_on(store.url, POLICY)
    with outage(store, node):
        granted = [sum(ask(node, "check", f"r=fair&tenant={tenant}&cost=50")["allowed"]
                       for _ in range(tries)) for tenant, tries in [("hog", 20), ("new", 1)]]
    assert granted == [11, 1]
    until(lambda: used(node, "fair") == 600)


def test_values_go_on_in_an_outage(node_on, store):
    def allowed(node, users, operation="check"):
        return [ask(node, operation, f"r=values&user={user}")["allowed"] for user in users]

    node = node_on(store.url, POLICY)
    assert allowed(node, "ab") == [True, True]
    with outage(store, node):
        assert allowed(node, "ccdab") == [True, True, False, True, True]
        ask(node, "refund", "r=values&user=a")
        assert allowed(node, "dab") == [True, False, True]
    other = node_on(store.url, POLICY)
    until(lambda: allowed(other, "abcd", "peek") == [False, True, True, True])


def test_blocks_go_on_growing_through_an_outage(node_on, store):
    node = node_on(store.url, POLICY)
    start_next_block(node)
    with outage(store, node):
        start_next_block(node)
    assert takes_its_last_block_after(node, 1)


def test_an_emptied_redis_gets_back_pauses_values_and_counts_of_blocks(node_on, store):
    node = node_on(store.url, POLICY)
    ticket = reserve(node, "window", 100)
    ask(node, "pause", "r=log&rules=log&duration=1h")
    for user in "abc":
        ask(node, "check", f"r=values&user={user}")
    start_next_block(node)
    start_next_block(node)
    store.client.flushall()
    assert (settle(node, ticket, 0)["reason"], used(node, "window")) == ("expired", 100)
    other = node_on(store.url, POLICY)
    until(lambda: ask(other, "peek", "r=log").get("reason") == "paused")
    until(lambda: [ask(other, "peek", f"r=values&user={user}")["allowed"] for user in "abcd"] == [
        True, True, True, False])
    assert takes_its_last_block_after(node, 1)


def test_what_a_stopped_node_owed_is_written_by_the_next(node_on, store, tmp_path):
    node = node_on(store.url, POLICY, "--state", tmp_path / "db")
    before = reserve(node, "window", 100)
    store.stop()
    during = reserve(node, "window", 50)
    settle(node, before, 1)
    ask(node, "pause", "r=log&rules=log&duration=1h")
    node.stop()
    node = node_on(store.url, POLICY, "--state", tmp_path / "db")
    assert ask(node, "peek", "r=log")["reason"] == "paused"
    store.start()
    other = node_on(store.url, POLICY)
    until(lambda: used(other, "window") == 51)
    until(lambda: ask(other, "peek", "r=log").get("reason") == "paused")
    assert settle(other, during, 2)["rules"][0]["used"] == 3


def test_durable_rules_lose_nothing_in_a_crash(serve, tmp_path):
    def start():
        return serve("--state", tmp_path / "db",
                     policy=POLICY.replace("match:", "durable: true, match:"))

    node = start()
    tickets = {rule: [reserve(node, rule, 100) for _ in range(2)] for rule in RESERVING}
    for spent, _ in tickets.values():
        settle(node, spent, 10)
    slot = reserve(node, "slots", 1)
    ask(node, "renew", f"ticket={slot}")
    ask(node, "pause", "r=fair&rules=fair&duration=1h")
    for operation, user in ("check", "a"), ("check", "b"), ("check", "a"), ("refund", "b"):
        ask(node, operation, f"r=values&user={user}")
    start_next_block(node)
    start_next_block(node)
    node.kill()

    node = start()
    for rule, (spent, open_ticket) in tickets.items():
        assert settle(node, spent, 0)["reason"] == "expired"
        assert settle(node, open_ticket, 5)["rules"][0]["used"] == 15
    assert ask(node, "renew", f"ticket={slot}")["allowed"]
    assert ask(node, "check", "r=fair")["reason"] == "paused"
    assert ask(node, "check", "r=values&user=a")["rules"][0]["used"] == 1
    assert takes_its_last_block_after(node, 1)


def test_nothing_that_a_node_of_1_0_cannot_read_is_written_beside_one(node_on, store):
    def is_refused():
        store.client.zadd("ration:1:{nodes}", {"0123456789abcdef": time.time() * 1000 + 4000})
        return node.post("/v1/pause", "r=fair&rules=fair&duration=1us").status == 503

    node = node_on(store.url, POLICY)
    until(is_refused)
    assert "1.0" in node.post("/v1/pause", "r=log&rules=log&duration=1h").body.decode()
    assert ask(node, "peek", "r=log")["allowed"]
    assert all(start_next_block(node) < 999 * 86400 for _ in range(5))


def test_a_pause_in_redis_is_explained(node_on, store, program):
    node = node_on(store.url, "rules: [{name: r, limit: 1/min}]", "--admin", "127.0.0.1:0")
    admin = node.await_log(r"dashboard and metrics on (http://[\d.:]+)")[1]
    assert node.post("/v1/pause", "rules=r&duration=1h").status == 200
    told = subprocess.run([program, "explain", "--server", admin, "a=b"], capture_output=True,
                          text=True, timeout=PATIENCE_SECONDS)
    assert "the key is paused until" in told.stdout
