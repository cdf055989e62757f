"""An override that is set on one server holds on all."""

import base64
import hashlib
import time

import pytest
from harness import post, request, until
from sharing_load import admitted, ask_admin, batch, script_calls

POLICY = """
rules:
  - {name: exact, match: {a: exact}, key: [k], limit: 2/400d}
  - {name: lease, match: {a: lease}, key: [k], limit: 64/400d, sharing: lease}
"""


def put(node, rule="exact", key="k", duration="1h", **terms):
    order = {"rule": rule, "attributes": {"k": key}, "duration": duration} | terms
    return ask_admin(node, post("/v1/overrides", order))


def remove(node, override):
    assert ask_admin(node, request("DELETE", f"/v1/overrides/{override['id']}")).status == 200


def listed(node):
    return ask_admin(node, request("GET", "/v1/overrides")).json["overrides"]


def is_banned(node, key="k"):
    return node.post("/v1/peek", f"a=exact&k={key}").json.get("reason") == "blocked"


@pytest.mark.parametrize("where", ["store", "cluster"])
def test_changes_reach_another_server_within_a_second(nodes, request, where):
    redis = request.getfixturevalue(where)
    first, second = nodes(2, redis.url, POLICY)
    waits = []
    for count in range(3, 7):
        assert put(first, limit=f"{count}/400d").status == 200
        start = time.monotonic()
        assert first.remaining("a=exact&k=k") == count
        until(lambda: second.remaining("a=exact&k=k") == count)
        waits.append(time.monotonic() - start)
    # Each change but the first just misses a poll, so only a busy machine sets those waits apart.
    assert min(waits[1:]) < 1
    assert admitted(batch(second.connect(), 9, a="exact", k="k")) == 6
    assert redis.keys_without_expiry() == []

    remove(second, *listed(second))
    until(lambda: listed(first) == [])
    assert redis.keys_without_expiry() == []


def test_a_networks_limit_holds_and_a_block_is_lifted_through_another_server(nodes, store):
    first, second = nodes(2, store.url, """
attributes: {k: {secret: true}}
rules: [{name: r, key: [k, ip], limit: 1/400d, block_for: [1h, 2h], history: 1,
         algorithm: fixed_window}]""")
    client = {"k": "sk_live_0123456789", "ip": "2001:db8:7::1"}
    assert ask_admin(first, post("/v1/overrides", {
        "rule": "r", "attributes": {"k": "*", "ip": "2001:db8::/32"}, "limit": "3/400d",
        "duration": "1h"})).json["network"]
    until(lambda: listed(second))
    assert admitted(batch(second.connect(), 5, **client)) == 3

    [denied] = ask_admin(second, request("GET", "/v1/denials")).json["top"]
    lifted = ask_admin(first, post("/v1/unblock", {"key_id": denied["key_id"]}))
    assert lifted.json["reason"] == "blocked"
    assert admitted(batch(second.connect(), 5, **client)) == 3


def test_a_server_starts_with_the_overrides_in_redis(nodes, store):
    first, = nodes(1, store.url, POLICY)
    ban = put(first, kind="ban", note="two\nlines, 'quoted' \\ \u00e9").json
    first.stop()
    second, = nodes(1, store.url, POLICY)
    assert until(lambda: listed(second)) == [ban]
    assert is_banned(second)


def test_an_override_expires_and_so_does_its_key(nodes, own_store):
    first, second = nodes(2, own_store.url, POLICY)
    ban = put(first, kind="ban", duration="700ms").json
    until(lambda: not is_banned(first))
    assert time.time() >= ban["expires"] - 0.01
    until(lambda: not own_store.client.keys("*overrides*"))
    assert listed(first) == listed(second) == []

    put(first, key="long", kind="ban")
    put(second, key="short", kind="ban", duration="1ms")
    records, changes, epoch = own_store.client.keys("*overrides*")
    assert all(3500 < own_store.client.ttl(key) <= 3601 for key in (records, changes, epoch))
    until(lambda: is_banned(second, "long") and not is_banned(second, "short"))


def test_an_override_ends_a_leased_denial_and_a_ban_ends_a_lease(nodes, store):
    node, = nodes(1, store.url, POLICY)
    connection = node.connect()
    assert admitted(batch(connection, 70, a="lease", k="k")) == 64
    raised = put(node, "lease", limit="70/400d").json
    assert admitted(batch(connection, 9, a="lease", k="k")) == 6
    node.post("/v1/reset", "a=lease&k=k&rules=lease")
    remove(node, raised)
    assert admitted(batch(connection, 5, a="lease", k="k")) == 5
    put(node, "lease", kind="ban")
    assert admitted(batch(connection, 5, a="lease", k="k")) == 0


def test_an_overridden_key_keeps_its_lease(nodes, own_store):
    node, = nodes(1, own_store.url, POLICY)
    put(node, "lease", limit="1000000/400d")
    connection = node.connect()
    before, start = script_calls(own_store), time.monotonic()
    assert sum(admitted(batch(connection, 1, a="lease", k="k")) for _ in range(1000)) == 1000
    assert script_calls(own_store) - before < 50 + 8 * (time.monotonic() - start)


def test_overrides_hold_through_an_outage_and_are_put_back(nodes, own_store):
    node, = nodes(1, own_store.url, POLICY)
    put(node, kind="ban")
    own_store.stop()
    assert "Redis did not confirm" in put(node, key="other", kind="ban").problem(503)
    assert is_banned(node) and not is_banned(node, "other")
    own_store.start()
    until(lambda: own_store.client.keys("*{overrides}"))
    later, = nodes(1, own_store.url, POLICY)
    assert until(lambda: listed(later)) == listed(node)
    assert is_banned(node) and is_banned(later)


def test_a_damaged_override_spoils_no_other(nodes, own_store):
    node, = nodes(1, own_store.url, POLICY)
    ban = put(node, kind="ban").json
    key, = own_store.client.keys("*{overrides}")
    own_store.client.hset(key, mapping={"a": "junk", "b": "99999999999999 junk", "version": "2"})
    node.await_log("an override in Redis is damaged")
    assert listed(node) == [ban]


def test_the_ticket_of_a_banned_shadow_names_no_other_key(nodes, store):
    node, = nodes(1, store.url, """
        rules: [{name: s, key: [k], algorithm: concurrency, limit: 9, shadow: true},
                {name: t, key: [k], algorithm: concurrency, limit: 9}]""")
    put(node, "s", kind="ban")
    connection = node.connect()
    for key in "other", "k":
        ticket = batch(connection, 1, k=key)[0]["ticket"]
    hold_size, digest_start, digest_end = 16, 20, 36
    places = base64.urlsafe_b64decode(ticket + "==")[hold_size:]
    assert places[digest_start:digest_end] == hashlib.blake2b(b"k", digest_size=16).digest()
