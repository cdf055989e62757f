"""Hits that Envoy reports after a response, on every store."""

import json
import resource
import uuid

import pytest
from envoy_wire import OK, OVER_LIMIT, Http2, call, descriptor, whole_call
from harness import until
from redis_servers import Cluster, Redis

ALGORITHMS = ["token_bucket", "leaky_bucket", "fixed_window", "sliding_log", "sliding_window"]

# Periods are long, so that no window ends and nothing drains during a test.
CONFIG = json.dumps({"domain": "edge", "descriptors": [
    {"key": key, "rate_limit": {"unit": "year", "requests_per_unit": 1000, "algorithm": algorithm}}
    for key, algorithm in [*zip(ALGORITHMS, ALGORITHMS), ("tokens", "fixed_window"),
                           ("other", "fixed_window")]]})


def policy(is_durable):
    def rule(name, **fields):
        return {"name": name, "match": {name: "*"}, "key": [name], "limit": "1000/400d",
                "durable": is_durable} | fields
    return json.dumps({"rules": [
        *(rule(name, algorithm=name) for name in ALGORITHMS), rule("tokens"), rule("other"),
        rule("near", sharing="local", durable=False), rule("locks", block_for="1h"),
        rule("leased", sharing="lease", durable=False)]})


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as servers:
        yield servers


@pytest.fixture(params=["memory", "state", "redis", "cluster"])
def start(request, serve, tmp_path):
    flags = ["--state", tmp_path / "state"] if request.param == "state" else []
    if request.param in ("redis", "cluster"):
        flags = ["--redis", request.getfixturevalue(request.param).url, "--redis-timeout", "20s",
                 "--redis-prefix", uuid.uuid4().hex]
    return lambda: serve(*flags, config=CONFIG, policy=policy(request.param == "state"))


def left(server, domain, **entries):
    return server.client.ask(descriptor(hits=0, **entries), domain=domain).remaining[0]


def used(server, domain, **entries):
    """Of a key that has used its limit or more. It refunds the limit to find out."""
    server.client.ask(descriptor(hits=1000, refund=1, **entries), domain=domain)
    return 2000 - left(server, domain, **entries)


def count_passing(server, domain, **entries):
    passed = 0
    for _ in range(100):
        if server.client.ask(descriptor(hits=0, **entries), domain=domain).code == OK:
            passed += 1
            server.client.ask(descriptor(hits=300, **entries), domain=domain)
    return passed


def test_four_of_a_hundred_pass(start):
    server = start()
    for domain in "edge", "native":
        # A leaky bucket holds each response for its delay, which would be months.
        for name in set(ALGORITHMS) - {"leaky_bucket"}:
            assert count_passing(server, domain, **{name: "k"}) == 4, (domain, name)
            assert used(server, domain, **{name: "k"}) == 1200, (domain, name)
    assert count_passing(server, "native", leased="k") == 4


def test_an_overdraft_stops_at_one_further_limit(start):
    server = start()
    for domain in "edge", "native":
        for name in ALGORITHMS:
            for _ in range(2):
                reply = server.client.ask(descriptor(hits=1500, **{name: "k"}), domain=domain)
                assert (reply.code, reply.remaining) == (OVER_LIMIT, [0])
            assert server.client.ask(descriptor(hits=0, **{name: "k"}),
                                     domain=domain).code == OVER_LIMIT
            server.client.ask(descriptor(hits=1001, refund=1, **{name: "k"}), domain=domain)
            reply = server.client.ask(descriptor(**{name: "k"}), domain=domain, hits=2)
            assert (reply.code, reply.remaining) == (OVER_LIMIT, [1]), (domain, name)


def test_a_folder_charges_the_denied_descriptor_and_a_policy_every_rule(start):
    server = start()
    for domain in "edge", "native":
        server.client.ask(descriptor(hits=900, tokens="a"), domain=domain)
        reply = server.client.ask(descriptor(hits=300, tokens="a"), descriptor(other="b"),
                                  descriptor(hits=300, near="c"), domain=domain)
        assert (reply.code, reply.remaining[0]) == (OVER_LIMIT, 0)
        assert used(server, domain, tokens="a") == 1200
    assert left(server, "edge", other="b") == 1000
    assert [left(server, "native", other="b"), left(server, "native", near="c")] == [700, 700]


def test_a_denial_in_memory_charges_the_rules_in_other_stores(start):
    server = start()
    server.client.ask(descriptor(hits=900, near="c"), domain="native")
    reply = server.client.ask(descriptor(hits=600, near="c", locks="a"), domain="native")
    assert reply.code == OVER_LIMIT
    assert (used(server, "native", near="c"), left(server, "native", locks="a")) == (1500, 400)


def test_a_denial_for_a_charge_that_is_undone_overdraws_nothing(serve, cluster):
    server = serve("--redis", cluster.url, "--redis-timeout", "20s", config=CONFIG)
    server.client.ask(descriptor(other="spent"), hits=1000)
    wire = Http2(server)
    codes = set()
    for turn in range(10):
        key = f"k{turn}"
        undone = call(descriptor(tokens=key), descriptor(other="spent"), hits=900)
        neighbour = call(descriptor(hits=300, tokens=key), *[descriptor(other=key)] * (turn % 2))
        wire.send(whole_call(4 * turn + 1, undone) + whole_call(4 * turn + 3, neighbour))
        code = dict([wire.response(), wire.response()])[4 * turn + 3].code
        assert left(server, "edge", tokens=key) == (700 if code == OK else 1000)
        codes.add(code)
    assert OVER_LIMIT in codes, "no neighbour met the charge"


def test_an_overdraft_of_a_durable_rule_survives_a_crash(serve, tmp_path):
    def start():
        return serve("--state", tmp_path / "state", config=None, policy=policy(True))
    server = start()
    for name in ALGORITHMS:
        server.client.ask(descriptor(hits=1200, **{name: "k"}))
    server.kill()
    server = start()
    for name in ALGORITHMS:
        server.client.ask(descriptor(hits=1000, refund=1, **{name: "k"}))
        assert server.client.ask(descriptor(**{name: "k"}), hits=801).remaining == [800], name


@pytest.mark.parametrize("domain", ["edge", "native"])
def test_an_overdraft_counts_while_redis_is_down_and_is_written_later(serve, tmp_path, domain):
    with Redis(tmp_path) as store:
        store.stop()
        server = serve("--redis", store.url, "--redis-timeout", "20s", config=CONFIG,
                       policy=policy(False))
        assert count_passing(server, domain, tokens="k") == 4
        store.start()
        other = serve("--redis", store.url, "--redis-timeout", "20s", config=CONFIG,
                      policy=policy(False))
        until(lambda: left(other, domain, tokens="k") == 0)
        assert used(other, domain, tokens="k") == 1200
        other.stop()
        server.stop()


def test_a_rule_that_denies_without_redis_still_records_the_hits(serve, tmp_path):
    with Redis(tmp_path) as store:
        store.stop()
        server = serve("--redis", store.url, "--redis-timeout", "20s", config=None,
                       policy=policy(True))
        for entries in {"tokens": "k"}, {"tokens": "k", "other": "k", "near": "k"}:
            assert server.client.ask(descriptor(hits=300, **entries)).code == OVER_LIMIT
        assert server.client.ask(descriptor(tokens="k"), hits=50).code == OVER_LIMIT
        store.start()
        until(lambda: left(server, "native", tokens="k") == 400)
        assert [left(server, "native", other="k"), left(server, "native", near="k")] == [700, 700]
        server.stop()


def test_a_rule_that_denies_without_its_disk_still_records_the_hits(serve, tmp_path):
    server = serve("--state", tmp_path / "state", config=None, policy="""rules:
        - {name: a, key: [tokens], limit: 1000/400d, durable: true, on_store_error: deny}""")
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    code = server.client.ask(descriptor(hits=300, tokens="k")).code
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
    assert (code, server.remaining("tokens=k")) == (OVER_LIMIT, 700)
