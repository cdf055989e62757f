"""A node without requests costs Redis little, and still misses nothing."""

import time

import pytest
from harness import post, request, until
from redis_servers import Redis, Relay
from sharing_load import admitted, ask_admin, batch

POLICY = "rules: [{name: r, key: [k], limit: 5/400d, block_for: 1h}]"


def status(node):
    return ask_admin(node, request("GET", "/v1/status")).json


def node_count(node):
    return status(node)["stores"][1]["nodes"]


def commands(store):
    """With those inside scripts, and without the test's own."""
    return {name.removeprefix("cmdstat_"): figures["calls"]
            for name, figures in store.client.info("commandstats").items() if "info" not in name}


def await_rest(store):
    """Returns just after a heartbeat that came without TIME."""
    def beats_without_time():
        before = commands(store)
        until(lambda: commands(store)["zadd"] > before["zadd"])
        return commands(store)["time"] == before["time"]
    until(beats_without_time)


@pytest.fixture
def sentinel(tmp_path, store):
    """A relay before a Sentinel, which counts the `questions`."""
    def note(data):
        relay.questions += data.count(b"get-master-addr-by-name")
        return data

    with Redis(tmp_path, f"sentinel monitor main 127.0.0.1 {store.port} 1",
               flags=["--sentinel"]) as server, Relay(server) as relay:
        relay.questions, relay.rewrite = 0, note
        yield relay


def assert_asks_often_when_busy(node, sentinel):
    before, start = sentinel.questions, time.monotonic()
    until(lambda: node.post("/v1/peek", "k=a") and sentinel.questions >= before + 4)
    assert time.monotonic() - start < 3


def test_less_than_a_command_a_second_and_news_within_one(sentinel, nodes, own_store):
    guided, = nodes(1, f"redis+sentinel://127.0.0.1:{sentinel.port}/main", POLICY)
    node, = nodes(1, own_store.url, POLICY)
    await_rest(own_store)
    before, start = commands(own_store), time.monotonic()
    questions = sentinel.questions
    until(lambda: commands(own_store)["zadd"] > before["zadd"])
    assert sum(commands(own_store).values()) - sum(before.values()) <= time.monotonic() - start
    assert sentinel.questions - questions <= time.monotonic() - start + 1
    assert_asks_often_when_busy(guided, sentinel)

    other, = nodes(1, own_store.url, POLICY)
    waits = []
    for count in 1, 2, 3:
        order = {"rule": "r", "attributes": {"k": str(count)}, "kind": "ban", "duration": "1h"}
        assert ask_admin(other, post("/v1/overrides", order)).status == 200
        start = time.monotonic()
        until(lambda: status(node)["overrides"] == count)
        waits.append(time.monotonic() - start)
    assert min(waits) < 1 and node_count(node) == 2


def test_a_flush_is_mended_without_requests(nodes, own_store):
    node, = nodes(1, own_store.url, POLICY)
    assert admitted(batch(node.connect(), 6, k="k")) == 5
    kept = set(own_store.client.keys())
    own_store.client.flushall()
    until(lambda: kept <= set(own_store.client.keys()))
    node.kill()
    later, = nodes(1, own_store.url, POLICY)
    assert later.post("/v1/peek", "k=k").json["reason"] == "blocked"


def test_the_first_node_back_does_not_take_itself_for_the_only_one(nodes, own_store):
    node, *others = nodes(3, own_store.url, POLICY)
    until(lambda: node_count(node) == 3)
    for other in others:
        other.kill()
    own_store.restart()
    until(lambda: commands(own_store).get("zadd", 0) >= 2)
    assert node_count(node) == 3
    until(lambda: node_count(node) == 1)
