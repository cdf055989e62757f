"""A Redis that stalls or comes back empty forgives nobody, and loses nothing that was granted."""

import contextlib

import pytest
from harness import launcher, request, until
from redis_servers import Cluster, Relay, Sentinels
from sharing_load import ask_admin, batch

RATES = ["token_bucket", "leaky_bucket", "fixed_window", "sliding_log", "sliding_window"]

POLICY = """
rules:
  - {name: login, match: {a: login}, key: [k], limit: 5/400d, block_for: 1h}
  - {name: lenient, match: {a: lenient}, key: [k], limit: 1/400d, block_for: 1h,
     on_store_error: allow}
  - {name: strict, match: {a: strict}, key: [k], limit: 100/400d, on_store_error: deny}
  - {name: month, match: {a: [month, both]}, key: [k], algorithm: fixed_window, limit: 100/month}
  - {name: alone, match: {a: both}, limit: 3/400d, sharing: local}
  - {name: leased, match: {a: leased}, key: [k], algorithm: fixed_window, limit: 100/month,
     sharing: lease}
  - {name: slots, match: {a: slots}, key: [k], algorithm: concurrency, limit: 8, hold_for: 1h}
""" + "".join(f"  - {{name: {name}, match: {{a: {name}}}, key: [k], algorithm: {name}, "
              "limit: 100/400d}\n" for name in RATES)


def passes(node, count, a, k="k"):
    """A check that fell back on a busy machine still counts, so this does not mind."""
    return sum(answer["allowed"] for answer in batch(node.connect(), count, a=a, k=k))


def from_redis(node, a, k="k"):
    """Waits for a peek that Redis answered."""
    def peek():
        answer = node.post("/v1/peek", f"a={a}&k={k}").json
        return not answer.get("fell_back") and answer
    return until(peek)


def await_left(node, a, count, k="k"):
    until(lambda: from_redis(node, a, k)["remaining"] == count)


def await_block(node, a, k="k"):
    until(lambda: from_redis(node, a, k).get("reason") == "blocked")
    assert 3500 < from_redis(node, a, k)["reset_after"]


def take_slots(node, count):
    return [answer["ticket"] for answer in batch(node.connect(), count, a="slots", k="k")]


def release(node, tickets):
    for ticket in tickets:
        assert node.post("/v1/release", {"ticket": ticket}).status == 200


@pytest.fixture
def start(nodes, own_store):
    def start_nodes(count, url=own_store.url):
        started = nodes(count, url, POLICY, timeout="1s")
        for node in started:
            until(lambda: ask_admin(node, request("GET", "/v1/status")).json["stores"][1]["nodes"]
                  == count)
        return started
    return start_nodes


@contextlib.contextmanager
def stalled(store, *servers):
    with store.paused():
        for node in servers:
            assert node.post("/v1/peek", "a=month&k=other").json["fell_back"]
        yield


def test_a_stall_lifts_no_block_and_hands_out_no_fresh_limit(start, own_store):
    node, = start(1)
    assert [passes(node, 6, "login"), passes(node, 2, "lenient")] == [5, 1]
    for name in "month", "leased", *RATES:
        assert sum(passes(node, 10, name) for _ in range(12)) == 100
    take_slots(node, 8)
    with stalled(own_store, node):
        for name in "login", "lenient", "month", "leased", "slots", *RATES:
            assert passes(node, 10, name) == 0, name
        assert node.post("/v1/check", "a=login&k=k").json["reason"] == "blocked"


def test_each_node_spends_its_share_of_what_was_left(start, own_store):
    first, second = start(2)
    for name in "month", *RATES:
        assert passes(first, 40, name) == 40
        await_left(second, name, 60)
    with stalled(own_store, first, second):
        for name in "month", *RATES:
            assert [passes(node, 50, name) for node in (first, second)] == [30, 30], name
    for name in "month", *RATES:
        await_left(first, name, 0)


def test_what_a_stall_granted_blocked_and_released_is_in_redis_afterwards(start, own_store):
    node, other = start(2)
    tickets = take_slots(node, 5)
    for name in "month", *RATES:
        passes(node, 10, name)
    with stalled(own_store, node):
        for name in "month", "leased", *RATES:
            assert passes(node, 40, name) == 40
        assert passes(node, 4, "login") == 3
        release(node, tickets)
        kept, *freed = take_slots(node, 3)
        release(node, freed)
        assert passes(node, 5, "both", "b") == 3
    for name in "month", *RATES:
        await_left(other, name, 50)
    await_left(other, "leased", 60)
    await_left(other, "month", 97, "b")
    await_block(other, "login")
    await_left(other, "slots", 7)
    release(other, [kept])
    assert from_redis(other, "slots")["remaining"] == 8
    assert own_store.keys_without_expiry() == []


def test_so_are_its_charges_refunds_and_resets(start, own_store):
    node, other = start(2)
    passes(node, 6, "login")
    for name in "strict", *RATES:
        passes(node, 30, name)
        passes(node, 30, name, "reset")
    with stalled(own_store, node):
        node.post("/v1/reset", "a=login&k=k&rules=login")
        assert passes(node, 1, "login") == 1
        for name in "strict", *RATES:
            node.post("/v1/refund", f"a={name}&k=k&cost=12")
            charge = node.post("/v1/charge", f"a={name}&k=k&cost=5")
            assert charge.status == 200 and "uncounted" not in charge.json
            node.post("/v1/reset", f"a={name}&k=reset&rules={name}")
    await_left(other, "login", 4)
    for name in "strict", *RATES:
        await_left(other, name, 77)
        await_left(other, name, 100, "reset")


def test_a_late_reset_leaves_what_other_nodes_have_granted_since(nodes, own_store):
    with Relay(own_store) as relay:
        cut_off, = nodes(1, relay.url, POLICY, timeout="1s")
        other, = nodes(1, own_store.url, POLICY)
        passes(cut_off, 30, "month")
        with relay.holding_replies():
            assert cut_off.post("/v1/peek", "a=month").json["fell_back"]
            until(lambda: "does not answer" in cut_off.log)
            cut_off.post("/v1/reset", "a=month&k=k&rules=month")
            passes(other, 7, "month")
        await_left(other, "month", 93)


@pytest.mark.parametrize("empty", ["restart", "flush"])
def test_an_empty_redis_gets_the_greatest_use_that_any_node_remembers(start, own_store, empty):
    first, second = start(2)
    passes(first, 6, "login")
    tickets = take_slots(first, 2) + take_slots(second, 3)
    for name in "month", *RATES:
        passes(first, 20, name)
        passes(second, 10, name)
    if empty == "restart":
        own_store.stop()
        for name in "month", *RATES:
            assert [passes(first, 4, name), passes(second, 3, name)] == [4, 3]
        own_store.start()
    else:
        own_store.client.flushall()
        assert from_redis(first, "month")["remaining"] <= 80
    for name in "month", *RATES:
        await_left(second, name, 63 if empty == "restart" else 70)
    await_block(second, "login")
    await_left(first, "slots", 3)
    until(lambda: release(second, tickets) or from_redis(second, "slots")["remaining"] == 8)
    assert own_store.keys_without_expiry() == []


def test_a_restart_that_keeps_the_data_counts_nothing_twice(start, own_store):
    node, = start(1)
    passes(node, 20, "month")
    own_store.client.save()
    own_store.stop()
    assert passes(node, 5, "month") == 5
    own_store.start()
    assert from_redis(node, "month")["remaining"] == 75


def test_a_redis_that_starts_from_an_old_snapshot_gets_what_came_after(start, own_store):
    first, second = start(2)
    tickets = take_slots(first, 1)
    for name in "month", *RATES:
        passes(first, 20, name)
    own_store.client.save()
    passes(first, 6, "login")
    tickets += take_slots(first, 2) + take_slots(second, 2)
    for name in "month", *RATES:
        passes(first, 5, name)
        passes(second, 10, name)
    own_store.stop()
    for name in "month", *RATES:
        assert [passes(first, 4, name), passes(second, 3, name)] == [4, 3]
    own_store.start()
    for name in "month", *RATES:
        await_left(second, name, 58)
    await_block(second, "login")
    await_left(first, "slots", 3)
    until(lambda: release(second, tickets) or from_redis(second, "slots")["remaining"] == 8)


def test_a_restart_undoes_no_refund_reset_or_release_that_redis_has_kept(start, own_store):
    stale, other = start(2)
    passes(stale, 6, "login")
    passes(stale, 30, "month")
    tickets = take_slots(stale, 3)
    other.post("/v1/reset", "a=login&k=k&rules=login")
    other.post("/v1/refund", "a=month&k=k&cost=12")
    release(other, tickets)
    own_store.client.save()
    own_store.restart()
    for name, left in ("login", 5), ("month", 82), ("slots", 8):
        assert from_redis(stale, name)["remaining"] == left
    assert from_redis(stale, "login")["allowed"]


def test_a_replica_that_lagged_gets_what_it_missed(start, tmp_path):
    with Sentinels(tmp_path) as sentinels:
        node, = start(1, sentinels.url)
        passes(node, 20, "month")
        sentinels.master.await_replication()
        sentinels.master.command("ACL", "SETUSER", "default", "-psync", "-sync")
        sentinels.master.command("CLIENT", "KILL", "TYPE", "replica")
        passes(node, 15, "month")
        passes(node, 6, "login")
        sentinels.fail_over(kill=True, lagging=True)
        await_left(node, "month", 65)
        await_block(node, "login")


def test_an_idle_node_puts_back_the_keys_of_one_master_of_a_cluster(start, tmp_path):
    with Cluster(tmp_path) as cluster:
        idle, other = start(2, cluster.url)
        for key in range(30):
            passes(idle, key + 1, "month", key)
        cluster.masters[1].restart()
        for key in range(30):
            await_left(other, "month", 99 - key, key)


def test_what_is_remembered_gives_way_least_used_first(program, tmp_path, own_store):
    policy = POLICY + "  - {name: near, match: {a: near}, key: [k], limit: 1/h, sharing: local}"
    with launcher(program, tmp_path) as launch:
        node = launch("--redis", own_store.url, "--redis-timeout", "15s", "--memory", "1MiB",
                      policy=policy)

        def flood(a, count):
            return sum(answer["allowed"] for first in range(0, count, 1000)
                       for answer in node.post("/v1/batch", [
                           {"attributes": {"a": a, "k": first + k}} for k in range(1000)]).json)
        passes(node, 6, "login")
        passes(node, 100, "month")
        assert flood("month", 12000) == 12000
        assert flood("near", 10000) == 10000
        own_store.stop()
        assert passes(node, 1, "login") == passes(node, 1, "month") == 0


def test_a_charge_that_cannot_be_recorded_is_refused_whole(program, tmp_path, own_store):
    with launcher(program, tmp_path) as launch:
        node = launch("--redis", own_store.url, "--redis-timeout", "15s", "--memory", "64KiB",
                      policy="""rules: [{name: all, limit: 1M/400d},
                                        {name: near, key: [k], limit: 1/h, sharing: local}]""")
        statuses = [node.post("/v1/charge", f"k={k}").status for k in range(1500)]
        assert set(statuses) == {200, 503}
        assert node.remaining("rules=all") == 1_000_000 - statuses.count(200)
