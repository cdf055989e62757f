"""Totals, events and idempotency keys through a full memory, take-backs, stalls and lost data."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import post, until

POLICY = """
rules:
  - {name: quota, key: [account], algorithm: fixed_window, limit: 100/month, anchor: renews,
     history: 9, notify_at: [50%], tiers: [{match: {plan: internal}, limit: unlimited}]}
  - {name: gate, match: {gate: "*"}, key: [gate], limit: 100/400d}
"""


def charge(node, cost, op="check", **attributes):
    return node.server.post(f"/v1/{op}", {"attributes": attributes, "cost": cost}).json


def uses(node):
    return [row["used"] for row in node.usage("&at=all")]


def announced(node):
    return re.findall(r'share=0.5 attributes={"account":"(\w*)"}', node.server.log)


def next_second():
    """An anchor is cut to the second, and this one is after all that has happened."""
    second = int(time.time()) + 1
    until(lambda: time.time() >= second)
    return second


def test_new_keys_and_idempotency_keys_that_fill_the_memory_are_all_answered(start):
    node = start("--memory", "1MiB", policy="""
        rules: [{name: quota, key: [account], algorithm: fixed_window, limit: 9/day}]""")
    for first in range(0, 30_000, 1000):
        batch = [{"attributes": {"account": number}, "idempotency_key": str(number)}
                 for number in range(first, first + 1000)]
        reasons = {answer.get("reason") for answer in node.server.post("/v1/batch", batch).json}
    assert reasons == {"capacity"}


def test_charges_that_a_cluster_takes_back_leave_no_event_and_no_row(start, store_flags):
    node = start(*store_flags("cluster"), policy=POLICY)
    node.server.post("/v1/check", "rules=gate&gate=shut&cost=100")
    charge(node, 80, account="free", plan="internal")
    charge(node, 1, account="raced")
    for account in "free", "new":
        assert not charge(node, 60, account=account, gate="shut")["allowed"]

    def knock(connection):
        return {connection.ask(post("/v1/check", "account=raced&gate=shut&cost=60")).status
                for _ in range(100)}
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(knock, [node.server.connect() for _ in range(4)])) == [{429}] * 4
    charge(node, 50, account="last")
    assert until(lambda: announced(node)) == ["last"]
    assert node.totals() == {"free": 80, "raced": 1, "last": 50}


def test_a_new_anchor_in_a_stall_closes_the_old_window(start, store_flags):
    node = start(*store_flags("redis")[:2], "--redis-timeout", "500ms", policy=POLICY)
    charge(node, 10, account="a", renews=int(time.time()) - 3600)
    renews = next_second()
    with store_flags.started[0].paused():
        assert charge(node, 3, account="a", renews=renews)["rules"][0]["used"] == 3
    until(lambda: "fell_back" not in charge(node, 0, "peek", account="a", renews=renews))
    assert charge(node, 1, account="a", renews=renews)["rules"][0]["used"] == 4
    assert uses(node) == [10, 4]


def test_a_window_that_ends_in_a_stall_gets_its_refund_and_its_event(start, store_flags):
    node = start(*store_flags("redis")[:2], "--redis-timeout", "200ms",
                 policy=POLICY.replace("100/month", "100/3s"))
    until(lambda: "fell_back" not in charge(node, 0, "peek", account="a"))
    renews = next_second()
    charge(node, 10, account="a", renews=renews)
    with store_flags.started[0].paused():
        charge(node, 7, "refund", account="a", renews=renews)
        charge(node, 60, account="b", renews=renews)
        until(lambda: time.time() > renews + 3.1)
    assert until(lambda: announced(node)) == ["b"]
    until(lambda: sorted(uses(node)) == [3, 60])


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_node_that_remembers_a_closed_window_does_not_put_it_into_the_new(
        start, store_flags, order):
    flags = store_flags("redis")
    store = store_flags.started[0]
    nodes = [start(*flags, policy=POLICY) for _ in order]
    anchors = [int(time.time()) - 3600]
    charge(nodes[0], 40, account="a", renews=anchors[0])
    anchors.append(next_second())
    charge(nodes[1], 3, account="a", renews=anchors[1])
    store.client.flushall()
    for index in order:
        until(lambda: charge(nodes[index], 0, "peek", account="a",
                             renews=anchors[index])["rules"][0]["used"] > 0)
    assert charge(nodes[1], 1, account="a", renews=anchors[1])["rules"][0]["used"] == 4
    assert uses(nodes[0])[-1] == 4


def test_a_retry_after_redis_has_lost_its_data_is_charged_once(start, store_flags):
    node = start(*store_flags("redis"), policy=POLICY)
    form = "account=a&cost=10&idempotency_key=k"
    node.server.post("/v1/charge", form)
    store_flags.started[0].restart()
    until(lambda: "fell_back" not in charge(node, 0, "peek", account="a"))
    answer = node.server.post("/v1/charge", form).json
    assert (answer["repeated"], answer["rules"][0]["used"], uses(node)) == (True, 10, [10])
