"""A server that has no descriptor to spare: as clients hold all that they may, or as the system
gives none."""

import contextlib
import resource
import signal

import pytest
from harness import post, request, until
from redis_servers import Redis

HEALTH = request("GET", "/healthz")
POLICY = """
rules:
  - {name: shared, match: {shared: "*"}, key: [shared], limit: 1/400d, burst: %d}
  - {name: kept, match: {kept: "*"}, key: [kept], limit: 1/400d, burst: 100000, sharing: local,
     durable: true}
"""


@pytest.fixture
def store(tmp_path):
    with Redis(tmp_path) as server:
        yield server


@pytest.fixture
def file_limit(full_size):
    return 10_000 if full_size else 128


@pytest.fixture
def start_limited(store, start, tmp_path, file_limit):
    return lambda: start("--redis", store.url, "--redis-timeout", "15s", "--state", tmp_path / "db",
                         policy=POLICY % 100, prefix=["prlimit", f"--nofile={file_limit}"])


def fill(node):
    """Opens connections until one is refused, and returns the others."""
    admitted = []
    with contextlib.suppress(ConnectionError):
        while (connection := node.server.connect()).send(HEALTH) or connection.input.peek(1):
            assert connection.read().status == 200
            admitted.append(connection)
    return admitted


@contextlib.contextmanager
def no_descriptors(node):
    limits = resource.prlimit(node.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(node.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(node.pid, resource.RLIMIT_NOFILE, limits)


def shared_left(connection):
    """What Redis has left of an unused key, or None while the server cannot reach it."""
    answer = connection.ask(post("/v1/peek", "shared=a")).json
    return None if answer.get("fell_back") else answer["remaining"]


def commit(connection, batches):
    """Each batch is a commit. A hundred of them make the server rewrite its file."""
    for _ in range(batches):
        items = [{"attributes": {"kept": number}} for number in range(1000)]
        assert all(item["allowed"] for item in connection.ask(post("/v1/batch", items)).json)


def assert_kept(node, start_limited, used):
    node.server.kill()
    assert start_limited().server.remaining("kept=999") == 100000 - used


def test_clients_leave_the_server_what_it_needs(start_limited, store, file_limit, full_size):
    node = start_limited()
    first, *others = fill(node)
    print(f"{1 + len(others):,} connections of {file_limit:,} descriptors")
    assert len(others) >= min(file_limit - 64, file_limit * 0.9)

    node.save_policy(POLICY % 200)
    assert node.post("/v1/reload").status == 200
    store.restart()
    until(lambda: shared_left(first) == 200)
    commit(first, batches := 100 if full_size else 1)
    assert node.metrics()["store_up{store=state}"] == 1

    for connection in others:
        connection.close()
    until(lambda: node.descriptor_count() < 64)
    assert node.server.ask(HEALTH).status == 200
    assert_kept(node, start_limited, batches)


def test_with_none_at_all_it_serves_on_and_catches_up(start_limited, store, full_size):
    node = start_limited()
    early = node.server.connect()
    assert shared_left(early) == 100
    with no_descriptors(node):
        waiting = [node.server.connect() for _ in range(1000 if full_size else 10)]
        for connection in waiting:
            connection.send(HEALTH)
        node.server.await_log("cannot accept connections .*Too many open files")
        node.save_policy(POLICY % 200)
        node.server.await_log("keeping the old policy")
        store.restart()
        node.server.await_log("Redis .* is unavailable: too many open files")
        assert shared_left(early) is None
        commit(early, batches := 100 if full_size else 1)
        cpu_share = node.cpu_share(5 if full_size else 0.5)
        print(f"{cpu_share:.1%} of a core with no descriptor")
        assert cpu_share < 0.2
        assert node.server.log.count("keeping the old policy") == 1
    assert all(connection.read().status == 200 for connection in waiting)
    until(lambda: shared_left(early) == 200)
    assert_kept(node, start_limited, batches)


def test_a_reload_on_demand_is_made_up_for(start, tmp_path):
    (tmp_path / "envoy").mkdir()
    (tmp_path / "envoy" / "a.yaml").write_text("domain: a\n")
    node = start("--envoy-config", tmp_path / "envoy")
    with no_descriptors(node):
        node.server.process.send_signal(signal.SIGHUP)
        node.server.await_log("keeping the old Envoy config")
    until(lambda: node.metrics()["last_reload_successful"] == 1)
