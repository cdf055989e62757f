"""Faults under load: every check is answered, none is lost, and service comes back."""

import contextlib
import re

import pytest
from harness import post, until
from redis_servers import Cluster, Redis, Relay, Sentinels
from redis_traffic import Load, await_service, charges, fell_back


def error_count(store, code):
    counts = store.command("INFO", "errorstats").decode()
    found = re.search(rf"errorstat_{code}:count=(\d+)", counts)
    return int(found[1]) if found else 0


@contextlib.contextmanager
def running(store, *words):
    """Sends a command, and does not wait for its reply."""
    with store.connect() as client:
        connection = client.connection_pool.make_connection()
        connection.send_command(*words)
        try:
            yield
        finally:
            connection.disconnect()


def slot_of_new_key(server, cluster, user):
    def keys():
        return {key for master in cluster.masters for key in master.client.keys()}
    await_service(server)
    before = keys()
    assert not fell_back(server, user, "check")
    (key,) = (key for key in keys() - before if not re.search(b"nodes|epoch", key))
    return cluster.masters[0].command("CLUSTER", "KEYSLOT", key)


def test_starting_while_redis_is_down(serve, store):
    store.stop()
    with Load(serve(store.url)) as load:
        load.await_outage()
        assert load.server.log.count("is unavailable: connection refused") == 1
        store.start()
        load.await_service()
    load.audit()


def test_starting_while_redis_is_stopped(serve, store):
    with store.paused():
        server = serve(store.url, "50ms")
        server.await_log("is unavailable: it does not answer")
        assert fell_back(server)
    await_service(server)


def test_script_flush(serve, store):
    server = serve(store.url)
    await_service(server)
    with Load(server) as load:
        for _ in range(5):
            store.client.script_flush()
            load.await_service()
    assert load.fallback_count == 0
    assert error_count(store, "NOSCRIPT") >= 5
    load.audit()
    assert not store.keys_without_expiry()


def test_a_restart(serve, tmp_path):
    with Redis(tmp_path, "appendonly yes", "appendfsync no") as store:
        with Load(serve(store.url)) as load:
            load.await_service()
            store.stop()
            load.await_outage()
            store.start()
            load.await_service()
        load.audit()
        assert not store.keys_without_expiry()


def test_a_slow_load_of_the_data(serve, tmp_path):
    with Redis(tmp_path, "enable-debug-command yes", "key-load-delay 20000", "rdbcompression no",
               "loading-process-events-interval-bytes 1024") as store:
        store.client.mset({number: "x" * 1024 for number in range(1000)})
        with Load(serve(store.url)) as load:
            load.await_service()
            with running(store, "DEBUG", "RELOAD"):
                load.server.await_log("is unavailable: LOADING")
                store.client.config_set("key-load-delay", 0)
                load.await_service()
        load.audit()


def test_a_stop(serve, store):
    with Load(serve(store.url, "200ms")) as load:
        load.await_service()
        with store.paused():
            load.await_outage()
        load.await_service()
    load.audit()
    assert not store.keys_without_expiry()


@pytest.mark.parametrize("hang_up", [True, False])
def test_a_lost_reply(serve, store, hang_up):
    with Relay(store) as relay:
        with Load(serve(relay.url, "200ms")) as load:
            load.await_service()
            lost = relay.lose_reply(hang_up=hang_up)
            until(lost.is_set)
            load.server.await_log("(?s)is unavailable.*is available")
            load.await_service()
        load.audit()
    assert not store.keys_without_expiry()


def test_a_check_whose_reply_is_lost_is_written_again(serve, store):
    with Relay(store) as relay:
        server = serve(relay.url)
        await_service(server)
        before = set(store.client.keys())
        assert not fell_back(server, "ann", "check")
        (key,) = (key for key in set(store.client.keys()) - before if b"nodes" not in key)
        relay.lose_reply(to=key)
        assert fell_back(server, "ann", "check")
        assert charges(server, ["ann"]) == {"ann": 3}


def test_no_memory(serve, store):
    with Load(serve(store.url)) as load:
        load.await_service()
        store.client.config_set("maxmemory", 1)
        load.await_outage()
        store.client.config_set("maxmemory", 0)
        load.await_service()
    assert re.search("refused a call: .*OOM", load.server.log)
    load.audit()
    assert not store.keys_without_expiry()


def test_a_script_that_hogs_redis(serve, store):
    store.client.config_set("lua-time-limit", 10)
    with Load(serve(store.url)) as load:
        load.await_service()
        with running(store, "EVAL", "while true do end", 0):
            load.await_outage()
            store.client.script_kill()
        load.await_service()
    assert "is unavailable: BUSY" in load.server.log
    load.audit()


def test_a_master_that_becomes_a_replica_and_back(serve, store, tmp_path):
    with Redis(tmp_path) as absent, Load(serve(store.url)) as load:
        absent.stop()
        load.await_service()
        store.command("REPLICAOF", "127.0.0.1", absent.port)
        load.server.await_log("(?s)READONLY.*it is a replica")
        store.command("REPLICAOF", "NO", "ONE")
        load.await_service()
    load.audit()


@pytest.mark.parametrize("kill", [True, False])
def test_a_sentinel_failover(serve, tmp_path, kill):
    with Sentinels(tmp_path) as group, Redis(tmp_path) as absent:
        absent.stop()
        server = serve(f"redis+sentinel://127.0.0.1:{absent.port},{group.hosts}/main")
        with Load(server) as load:
            load.await_service()
            group.fail_over(kill)
            server.await_log(f"Redis at 127.0.0.1:{group.master.port} is available")
            load.await_service()
            kept_from = len(load.answers)
            group.sentinels[0].stop()
            server.await_log(f"Sentinel at {group.hosts} is unavailable")
            load.await_service()
        assert not any(fell for _, fell in load.answers[kept_from:])
        load.audit(kept_from)
        assert not group.master.keys_without_expiry()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), has_replica=True,
                 config=["cluster-require-full-coverage no"]) as nodes:
        yield nodes


def test_cluster_slots_move(serve, cluster):
    server = serve(cluster.url)
    await_service(server)
    until(lambda: server.log.count("is available") == len(cluster.masters))
    with Load(server, users=["ann", "bob", "cy"]) as load:
        load.await_service()
        slots = {master.command("CLUSTER", "KEYSLOT", key)
                 for master in cluster.masters for key in master.client.keys()}
        for slot in slots:
            with cluster.moving_slot(slot) as target:
                target.client.script_flush()
                load.await_service()
            load.await_service()
    assert load.fallback_count == 0
    assert sum(error_count(master, "ASK") for master in cluster.masters) > 0
    load.audit()
    assert not cluster.keys_without_expiry()


def test_keys_on_both_sides_of_a_move_wait_for_its_end(serve, cluster):
    server = serve(cluster.url)
    connection = server.connect()
    with cluster.moving_slot(slot_of_new_key(server, cluster, "dee")) as target:
        before = error_count(target, "TRYAGAIN")
        connection.send(post("/v1/check", "user=dee&pair=1"))
        until(lambda: error_count(target, "TRYAGAIN") > before)
    assert not connection.read().json.get("fell_back")
    assert charges(server, ["dee"]) == {"dee": 2}


def test_a_slot_that_nobody_serves(serve, cluster):
    server = serve(cluster.url)
    slot = slot_of_new_key(server, cluster, "eve")
    owner = cluster.owner(slot)
    owner.command("CLUSTER", "DELSLOTS", slot)
    assert fell_back(server, "eve", "check")
    owner.command("CLUSTER", "ADDSLOTS", slot)
    assert "refused a call: CLUSTERDOWN" in server.log
    assert charges(server, ["eve"]) == {"eve": 2}


def test_a_cluster_fails_over(serve, cluster):
    server = serve(cluster.url)
    await_service(server)
    with Load(server) as load:
        load.await_service()
        cluster.fail_over()
        load.await_service()
        assert load.fallback_count == 0
        cluster.masters[0].await_replication()
        cluster.masters[0].stop()
        until(lambda: load.fallback_count > 20)
        assert not all(fell_back(server, user) for user in range(40))
        cluster.promote_replica("TAKEOVER")
        load.await_service()
        kept_from = len(load.answers)
        load.await_service()
    load.audit(kept_from)
    assert not cluster.keys_without_expiry()
