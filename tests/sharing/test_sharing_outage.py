"""`on_store_error`, and rules that need no Redis."""

from harness import request, until
from sharing_load import admitted, ask_admin, batch

POLICY = """
rules:
  - {name: local, match: {a: local}, key: [k], limit: 10/400d}
  - {name: lease, match: {a: lease}, limit: 10/400d, sharing: lease}
  - {name: allow, match: {a: allow}, limit: 1/400d, on_store_error: allow}
  - {name: deny, match: {a: [deny, both]}, limit: 1/400d, on_store_error: deny}
  - {name: durable, match: {a: durable}, limit: 1/400d, durable: true}
  - {name: alone, match: {a: [alone, both]}, limit: 4/400d, sharing: local}
"""


def await_node_count(node, count):
    until(lambda: ask_admin(node, request("GET", "/v1/status")).json["stores"][1]["nodes"] == count)


def passes(node, count, **attributes):
    answers = batch(node.connect(), count, **attributes)
    assert all(answer["fell_back"] for answer in answers)
    return sum(answer["allowed"] for answer in answers)


def test_each_rule_does_as_it_says(nodes, own_store):
    *_, node = nodes(3, own_store.url, POLICY)
    await_node_count(node, 3)
    assert admitted(batch(node.connect(), 5, a="local")) == 5
    own_store.stop()
    assert passes(node, 9, a="local") == 2
    assert passes(node, 9, a="local", k="unseen") == passes(node, 9, a="lease") == 4
    assert passes(node, 9, a="allow") == 9
    for name in "deny", "durable", "both":
        reply = node.post("/v1/check", f"a={name}")
        assert (reply.status, reply.json["reason"], reply.headers["Retry-After"]) == (
            503, "store", "1")
    assert admitted(batch(node.connect(), 9, a="alone")) == 4

    own_store.start()
    until(lambda: not node.post("/v1/peek", "a=local").json.get("fell_back"))
    assert [node.remaining(form) for form in ("a=local", "a=local&k=unseen", "a=lease", "a=deny",
                                              "a=allow")] == [3, 6, 6, 1, 0]


def test_a_cost_too_large_only_for_this_node_may_pass_later(nodes, own_store):
    _, node = nodes(2, own_store.url, POLICY)
    await_node_count(node, 2)
    own_store.stop()
    assert node.post("/v1/check", "a=local&cost=6").json["reason"] == "store"
    assert node.post("/v1/check", "a=local&cost=11").json["retry_after"] is None


def test_a_foreign_value_is_an_error_for_its_key_alone(nodes, own_store):
    node, = nodes(1, own_store.url, POLICY)
    node.post("/v1/check", "a=local&k=1")
    key, = (key for key in own_store.client.keys() if b"{nodes}" not in key
            and b"epoch" not in key)
    own_store.client.set(key, "someone else's")
    answers = node.post("/v1/batch", [{"attributes": {"a": "local", "k": k}} for k in "12"]).json
    assert [answer.get("fell_back", False) for answer in answers] == [True, False]
    node.await_log("damaged or not Ration's")
    node.post("/v1/reset", "a=local&k=1&rules=local")
    assert admitted(batch(node.connect(), 11, a="local", k="1")) == 10
