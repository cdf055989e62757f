"""A charge that is taken back frees nothing of others, and blocks nobody."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import launcher, post, until
from redis_servers import Relay
from sharing_load import admitted, batch, together

LOGIN = """
rules:
  - {name: user, key: [user], limit: 5/15min, block_for: 1h}
  - {name: ip, key: [ip], limit: 10/400d, %s}
"""
SPLITS = [("cluster", "sharing: exact"), ("cluster", "block_for: 1min"),
          ("store", "sharing: local")]

ENVOY = """
domain: edge
descriptors:
  - {key: a, rate_limit: {unit: second, requests_per_unit: 2}}
  - {key: q, quota_mode: true, rate_limit: {unit: year, requests_per_unit: 1}}
"""


def login(user, **request):
    return {"attributes": {"user": user, "ip": "192.0.2.1"}, **request}


def standing(node, user):
    answer = node.post("/v1/peek", f"user={user}&rules=user").json
    return answer.get("reason"), answer["remaining"]


@pytest.mark.parametrize("where, ip_rule", SPLITS)
def test_parallel_checks_that_an_address_denies_block_no_user(nodes, request, where, ip_rule):
    node, = nodes(1, request.getfixturevalue(where).url, LOGIN % ip_rule)
    node.post("/v1/charge", login("other", cost=10, rules=["ip"]))
    answers = together(lambda each: each.ask(post("/v1/check", login("ann"))).json,
                       [node.connect() for _ in range(12)])
    answers += node.post("/v1/batch", [login("ann")] * 12).json
    assert [answer["denied_by"] for answer in answers] == [["ip"]] * 24
    assert standing(node, "ann") == (None, 5)


@pytest.mark.parametrize("where, ip_rule", SPLITS)
def test_nor_do_they_if_the_address_runs_out_meanwhile(nodes, request, where, ip_rule):
    node, = nodes(1, request.getfixturevalue(where).url, LOGIN % ip_rule)
    node.post("/v1/charge", login("other", cost=9, rules=["ip"]))
    first, *rest = node.post("/v1/batch", [login("bob")] + [login("ann")] * 12).json
    assert first["allowed"]
    assert [answer["denied_by"] for answer in rest] == [["ip"]] * 12
    assert standing(node, "ann") == (None, 5)


@pytest.mark.parametrize("where, ip_rule", SPLITS)
def test_a_user_who_is_really_over_is_blocked(nodes, request, where, ip_rule):
    node, = nodes(1, request.getfixturevalue(where).url, LOGIN % ip_rule)
    answers = batch(node.connect(), 8, user="ann", ip="192.0.2.1")
    assert [answer.get("reason") for answer in answers] == [None] * 5 + ["limit"] + ["blocked"] * 2
    assert answers[5]["retry_after"] == 3600
    assert standing(node, "ann") == ("blocked", 0)
    assert node.post("/v1/peek", login("bob", rules=["ip"])).json["remaining"] == 5


@pytest.mark.parametrize("where, ip_rule", SPLITS)
@pytest.mark.parametrize("cost, reason", [(3, "blocked"), (2, None)])
def test_a_neighbours_undo_lifts_no_block_that_is_due(nodes, request, where, ip_rule, cost, reason):
    node, = nodes(1, request.getfixturevalue(where).url, LOGIN % ip_rule)
    node.post("/v1/charge", login("other", cost=9, rules=["ip"]))
    node.post("/v1/charge", login("ann", cost=3, rules=["user"]))
    checks = [login("bob"), login("ann"), login("ann", cost=cost, rules=["user"])]
    bob, ann, _ = node.post("/v1/batch", checks).json
    assert bob["allowed"] and ann["denied_by"] == ["ip"]
    assert standing(node, "ann")[0] == reason


def test_a_block_on_another_nodes_charge_ends_when_that_is_undone(nodes, store):
    with Relay(store) as relay, ThreadPoolExecutor(1) as thread:
        slow, = nodes(1, relay.url, LOGIN % "sharing: local")
        other, = nodes(1, store.url, LOGIN % "sharing: local")
        slow.post("/v1/check", login("bob"))
        with relay.holding_replies():
            held = thread.submit(batch, slow.connect(), 5, user="ann", ip="192.0.2.1")
            until(lambda: standing(other, "ann") == ("limit", 0))
            assert other.post("/v1/check", login("ann")).status == 429
            slow.post("/v1/charge", login("bob", cost=9, rules=["ip"]))
        assert admitted(held.result()) == 0
        assert standing(other, "ann") == (None, 5)


def ask_envoy(connection, *entries):
    descriptors = [{"entries": [{"key": key, "value": value}]} for key, value in entries]
    reply = connection.ask(post("/json", {"domain": "edge", "descriptors": descriptors}))
    return reply.status == 200


def test_envoys_quotas_free_nothing_of_the_next_window(program, tmp_path, own_store):
    (tmp_path / "limits").mkdir()
    (tmp_path / "limits/edge.yaml").write_text(ENVOY)
    everything = ("a", "1"), ("q", "1"), ("q", "2")
    with (Relay(own_store) as relay, launcher(program, tmp_path) as launch,
          ThreadPoolExecutor(1) as thread):
        slow, other = (launch("--envoy-config", tmp_path / "limits", "--redis", url,
                              "--redis-timeout", "15s", policy=None)
                       for url in (relay.url, own_store.url))
        connection = other.connect()
        assert ask_envoy(connection, *everything[1:])
        assert not ask_envoy(slow.connect(), *everything[1:])

        # A busy machine may take more than the second that all of this needs.
        for _ in range(10):
            second = int(time.time()) + 1
            until(lambda: time.time() >= second)
            with relay.holding_replies():
                held = thread.submit(ask_envoy, slow.connect(), *everything)
                until(lambda: time.time() >= second + 1)
                passed = [ask_envoy(connection, everything[0]) for _ in range(2)]
            assert not held.result()
            assert not ask_envoy(slow.connect(), ("q", "1"))  # which follows any undo
            passed.append(ask_envoy(connection, everything[0]))
            if time.time() < second + 2:
                break
        assert passed == [True, True, False]
