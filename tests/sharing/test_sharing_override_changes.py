"""Overrides move by change, however many there are, and beside nodes of Ration 1.0."""

import contextlib
import hashlib
import signal
import time
from pathlib import Path

import pytest
from capped import is_sanitized
from harness import freeze, launcher, post, request, until
from redis_servers import Cluster, Redis
from sharing_load import ask_admin, script_calls

POLICY = "rules: [{name: r, key: [k], limit: 2/400d}]"
HASH = "ration:1:{overrides}"
HOUR_MS = 3_600_000
OLD_SCRIPT = (Path(__file__).parent / "overrides_1_0.lua").read_text()
OLD_ACL = """on >PASSWORD ~ration:* +evalsha +script|load +select +info +time +role +cluster|slots
    +asking +mget +exists +set +del +unlink +expire +pexpire +pttl +llen +lindex +lrange +lset
    +ltrim +rpush +hdel +hget +hgetall +hset +zadd +zcard +zrange +zrangebyscore +zrem
    +zremrangebyscore +zrevrange +zscore""".split()


@pytest.fixture
def start(program, tmp_path):
    with launcher(program, tmp_path) as launch:
        yield lambda url: launch("--redis", url, "--redis-timeout", "15s", "--admin", "127.0.0.1:0",
                                 policy=POLICY)


def digest(text):
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def id_of(key):
    return digest("r k")[:16] + digest(key)


def stored_ban(key):
    now_us = int(time.time() * 1e6)
    return (f"('{id_of(key)}', 'ban', 0, 0, 0, {now_us}, {now_us + 1000 * HOUR_MS}, 'r', "
            f"'k={key}', '', '')")


def ban(node, key):
    order = {"rule": "r", "attributes": {"k": key}, "kind": "ban", "duration": "1h"}
    assert ask_admin(node, post("/v1/overrides", order)).status == 200


def lift(node, key):
    assert ask_admin(node, request("DELETE", f"/v1/overrides/{id_of(key)}")).status == 200


def is_banned(node, key):
    return node.post("/v1/peek", f"k={key}").json.get("reason") == "blocked"


def count(node):
    return ask_admin(node, request("GET", "/v1/status")).json["overrides"]


def fill(server, total):
    expiry_ms = int(time.time() * 1000) + HOUR_MS
    for first in range(0, total, 5000):
        keys = [str(number) for number in range(first, min(first + 5000, total))]
        server.client.hset(HASH, mapping={"version": "filled"} | {
            id_of(key): f"{expiry_ms} {stored_ban(key)}" for key in keys})
    server.client.pexpire(HASH, HOUR_MS)


def calls(server, command):
    return server.client.info("commandstats").get(f"cmdstat_{command}", {"calls": 0})["calls"]


@pytest.mark.parametrize("kind", [Redis, Cluster])
def test_one_change_among_100000_moves_one_record(program, start, tmp_path, kind):
    total = 10_000 if is_sanitized(program) else 100_000  # a sanitizer takes too long to load them
    with kind(tmp_path) as store:
        server = store if kind is Redis else store.owner(
            store.masters[0].command("CLUSTER", "KEYSLOT", HASH))
        fill(server, total)
        first, second = start(store.url), start(store.url)
        until(lambda: count(first) == count(second) == total)
        assert calls(server, "hgetall") == 0 and calls(server, "hscan") > 2 * 3 * total / 1000

        def sent_bytes():
            return server.client.info("stats")["total_net_output_bytes"]

        waits = []
        for key in "a", "b", "c":
            before, scans = sent_bytes(), calls(server, "hscan")
            ban(first, key)
            began = time.monotonic()
            until(lambda: count(second) == count(first))
            waits.append(time.monotonic() - began)
            assert is_banned(second, key)
            assert sent_bytes() - before < 10_000  # most of it is the replies to INFO
            assert calls(server, "hscan") == scans + 1  # the writer's look for expired ones
        assert min(waits[1:]) < 1
        lift(second, "7")
        until(lambda: not is_banned(first, "7"))
        assert server.keys_without_expiry() == []

        first.stop()
        second.stop()


def test_a_node_that_may_not_publish_polls_with_one_command(start, own_store):
    own_store.command("ACL", "SETUSER", "default", "-publish")
    ban(start(own_store.url), "a")
    before = {name: calls(own_store, name) for name in ("hget", "time", "zadd", "lrange")}
    scripts = script_calls(own_store)
    until(lambda: calls(own_store, "hget") >= before["hget"] + 3)
    now = own_store.client.info("commandstats")
    polls, times, beats, reads = (now[f"cmdstat_{name}"]["calls"] - before[name] for name in before)
    assert reads == 0 and times <= beats + 2  # a heartbeat may fall between two readings
    assert now["cmdstat_evalsha"]["calls"] - scripts <= polls + beats


def test_bans_pass_between_old_and_new_nodes(start, own_store):
    def old_node(known, *change):
        version, *texts = own_store.client.eval(OLD_SCRIPT, 1, HASH, known, *change).split(b"\n")
        return version[:40], {text[2:50].decode() for text in texts}

    node = start(own_store.url)
    ban(node, "new")
    known, ids = old_node("")
    assert ids == {id_of("new")} and old_node(known) == (b"", set())

    old_node(known, id_of("old"), HOUR_MS, stored_ban("old"))
    until(lambda: is_banned(node, "old"))
    known, _ = old_node(known, id_of("new"))
    ban(node, "later")  # before the node has polled again
    until(lambda: not is_banned(node, "new"))
    lift(node, "old")
    assert old_node(known)[1] == {id_of("later")}
    assert count(node) == 1 and own_store.keys_without_expiry() == []


def test_the_acl_of_ration_1_0_still_serves(start, own_store):
    own_store.command("ACL", "SETUSER", "ration", *OLD_ACL)
    fill(own_store, 600)
    url = own_store.url.replace("//", "//ration:PASSWORD@")
    first, second = start(url), start(url)
    ban(first, "a")
    until(lambda: count(second) == 601)


def test_a_ban_that_another_node_has_just_set_can_be_lifted(start, own_store):
    first, second = start(own_store.url), start(own_store.url)
    ban(first, "a")
    lift(second, "a")
    until(lambda: not is_banned(first, "a"))


@contextlib.contextmanager
def stopped(node):
    freeze(node.process)
    try:
        yield
    finally:
        node.process.send_signal(signal.SIGCONT)


def old_nodes_see(store):
    texts = store.client.eval(OLD_SCRIPT, 1, HASH, "").split(b"\n")[1:]
    return {text[2:50].decode() for text in texts}


@pytest.mark.parametrize("kind", [Redis, Cluster])
def test_many_overrides_are_put_back_in_bounded_calls(start, tmp_path, kind):
    with kind(tmp_path) as store:
        server = store if kind is Redis else store.owner(
            store.masters[0].command("CLUSTER", "KEYSLOT", HASH))
        fill(server, 5000)
        first, second = start(store.url), start(store.url)
        until(lambda: count(first) == count(second) == 5000)
        for _ in range(2):
            before = calls(server, "rpush")
            server.client.flushall()
            until(lambda: count(first) != 5000 or server.client.hlen(HASH) == 5001)
            assert count(first) == count(second) == len(old_nodes_see(server)) == 5000
            assert calls(server, "rpush") - before >= 5000 / 128
        assert server.keys_without_expiry() == []
        first.stop()
        second.stop()


@pytest.mark.parametrize("leader", ["stale", "informed"])
def test_a_node_that_missed_changes_does_not_undo_them(start, own_store, leader):
    def limit(key, duration):
        order = {"rule": "r", "attributes": {"k": key}, "limit": "9/400d", "duration": duration}
        assert ask_admin(informed, post("/v1/overrides", order)).status == 200

    stale, informed = start(own_store.url), start(own_store.url)
    for key in "kept", "lifted", "replaced", "outlived", "again":
        ban(stale, key)
    until(lambda: count(informed) == 5)
    first, last = (stale, informed) if leader == "stale" else (informed, stale)
    with stopped(stale):
        lift(informed, "lifted")
        lift(informed, "again")
        ban(informed, "again")
        limit("replaced", "2h")
        limit("outlived", "100ms")
        until(lambda: count(informed) == 3)
        freeze(informed.process)
        own_store.restart()
        first.process.send_signal(signal.SIGCONT)
        until(lambda: own_store.client.hlen(HASH) == 6)
        last.process.send_signal(signal.SIGCONT)
    until(lambda: count(stale) == 3 and stale.remaining("k=replaced") == 9)
    assert old_nodes_see(own_store) == {id_of(key) for key in ("kept", "replaced", "again")}
    for node in informed, stale, start(own_store.url):
        assert count(node) == 3 and node.remaining("k=replaced") == 9
        assert is_banned(node, "kept") and is_banned(node, "again")
    ban(stale, "lifted")
    until(lambda: is_banned(informed, "lifted"))


def test_an_old_snapshot_undoes_no_change(start, own_store):
    node = start(own_store.url)
    ban(node, "lifted")
    own_store.client.save()
    lift(node, "lifted")
    ban(node, "later")
    own_store.restart()
    until(lambda: old_nodes_see(own_store) == {id_of("later")})
    assert is_banned(node, "later") and not is_banned(node, "lifted")


def test_a_loss_shows_though_an_old_node_has_written_since(start, own_store):
    node = start(own_store.url)
    ban(node, "new")
    with stopped(node):
        own_store.client.flushall()
        own_store.client.eval(OLD_SCRIPT, 1, HASH, "", id_of("old"), HOUR_MS, stored_ban("old"))
    until(lambda: old_nodes_see(own_store) == {id_of("new"), id_of("old")})
    own_store.client.eval(OLD_SCRIPT, 1, HASH, "", id_of("new"))
    until(lambda: not is_banned(node, "new"))
    assert is_banned(node, "old")
