"""What a node knows of Redis, and owes it, outlasts the node's process and its troubles."""

import pytest
from harness import launcher, until
from lineage import Lineage
from redis_servers import Redis
from test_sharing_standby import (POLICY, await_block, await_left, from_redis, passes, release,
                                  stalled, take_slots)


@pytest.fixture
def launch(program, tmp_path):
    with launcher(program, tmp_path) as start:
        yield lambda url, *flags, policy=POLICY: start("--redis", url, "--redis-timeout", "500ms",
                                                       *flags, policy=policy)


def spend(node, k="k"):
    assert passes(node, 6, "login", k) == 5 and passes(node, 101, "month", k) == 100


def assert_spent(node, k="k"):
    assert passes(node, 5, "login", k) == passes(node, 100, "month", k) == 0


def test_a_stop_in_an_outage_loses_nothing_with_a_state_file(launch, own_store, tmp_path):
    flags = [own_store.url, "--state", tmp_path / "state.db"]
    node = launch(*flags)
    assert passes(node, 70, "token_bucket") == 70
    with stalled(own_store, node):
        spend(node)
        tickets = take_slots(node, 5)
        node.stop()
        assert "did not get" not in node.log
        node = launch(*flags)
        assert_spent(node)
        assert passes(node, 100, "token_bucket") == 30
        release(node, tickets[:2])
    await_block(node, "login")
    for rule, left in [("month", 0), ("token_bucket", 0), ("slots", 5)]:
        await_left(node, rule, left)
    assert node.post("/v1/peek", "a=month&k=k").json["rules"][0]["used"] == 100


def test_a_kill_in_an_outage_loses_only_the_last_moments(launch, own_store, tmp_path):
    path = tmp_path / "state.db"
    node = launch(own_store.url, "--state", path)
    spend(node, "before")
    with stalled(own_store, node):
        spend(node)

        def is_saved():
            """Another node reads a copy of the files, with a Redis that is not there."""
            folder = tmp_path / f"copy-{len(list(tmp_path.iterdir()))}"
            folder.mkdir()
            for each in tmp_path.glob("state.db*"):
                (folder / each.name).write_bytes(each.read_bytes())
            reader = launch(f"unix://{folder}/nothing", "--state", folder / path.name)
            is_spent = passes(reader, 1, "month") == 0
            reader.stop()
            return is_spent
        until(is_saved)
        node.kill()
        node = launch(own_store.url, "--state", path)
        assert_spent(node, "before")
        assert passes(node, 1, "month") == 0
    await_left(node, "month", 0)


def test_an_upgrade_keeps_what_the_node_remembers(program, own_store, tmp_path):
    node = Lineage(program, tmp_path, ["--redis", own_store.url, "--redis-timeout", "500ms"],
                   POLICY, {})
    try:
        node.address = node.await_log(r"listening on (\S+)\n")[1]
        spend(node)
        assert passes(node, 60, "sliding_log") == 60
        assert not node.upgrade()
        with stalled(own_store, node):
            assert_spent(node)
        own_store.restart()
        await_block(node, "login")
        await_left(node, "sliding_log", 40)
    finally:
        node.stop()


def test_a_flood_in_an_outage_displaces_no_blocked_or_exhausted_key(launch, own_store):
    node = launch(own_store.url, "--memory", "1MiB")
    spend(node)
    own_store.stop()
    for first in range(0, 8000, 1000):
        flood = [{"attributes": {"a": "month", "k": str(k)}} for k in range(first, first + 1000)]
        answers = node.post("/v1/batch", flood).json
    assert answers[-1]["reason"] == "store"
    own_store.start()
    await_block(node, "login")
    await_left(node, "month", 0)


def test_a_user_without_info_still_notices_an_old_snapshot(launch, tmp_path):
    user = ["ration", "on", ">secret", "~ration:*", "+@all", "-@dangerous"]
    with Redis(tmp_path, "user " + " ".join(user)) as store:
        node = launch(store.url.replace("://", "://ration:secret@"))
        assert passes(node, 10, "month") == 10
        store.command("SAVE")
        assert passes(node, 90, "month") == 90 and passes(node, 6, "login") == 5
        store.restart()
        await_left(node, "month", 0)
        await_block(node, "login")


def test_losing_only_the_epoch_counts_nothing_twice(launch, own_store):
    node = launch(own_store.url)
    assert passes(node, 30, "month") == 30
    own_store.command("DEL", *own_store.client.keys("*}epoch"))
    assert from_redis(node, "month")["remaining"] == 70
    assert "puts back" in node.log


def test_a_lease_that_ends_in_a_stall_is_handed_back_afterwards(launch, own_store):
    policy = POLICY.replace("limit: 100/month,\n", "limit: 100000/month,\n")
    node, other = (launch(own_store.url, policy=policy) for _ in range(2))
    assert sum(passes(node, 1000, "leased") for _ in range(10)) == 10000
    with stalled(own_store, node):
        until(lambda: node.post("/v1/peek", "a=leased&k=k").json.get("fell_back"))
    await_left(other, "leased", 90000)


def test_the_wait_for_more_quota_is_told_in_a_stall(launch, own_store):
    node = launch(own_store.url, policy="rules: [{name: r, limit: 5000/day}]")
    with stalled(own_store, node):
        assert "r=0;t=18" in node.post("/v1/check", "cost=5000").headers["RateLimit"]
