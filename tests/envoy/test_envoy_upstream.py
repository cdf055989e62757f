"""Rules that are paused, reserve, share fairly or count values, as Envoy meets them."""

import pytest
from envoy_wire import OK, OVER_LIMIT, descriptor
from harness import PATIENCE_SECONDS
from redis_servers import Redis

POLICY = """
rules:
  - {name: tokens, match: {model: "*"}, key: [model], limit: 1000/400d, reserve: true}
  - {name: vendor, match: {vendor: "*"}, key: [vendor], algorithm: sliding_log, limit: 10/h}
  - {name: accounts, match: {user: "*"}, algorithm: distinct, of: user, limit: 2/h}
  - {name: shared, match: {tenant: "*"}, limit: 10/day, fair_by: tenant}
"""


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("store")) as started:
        yield started


@pytest.fixture(params=["memory", "redis"])
def server(request, serve, store):
    flags = ["--redis", store.url, "--redis-timeout", f"{PATIENCE_SECONDS}s"]
    return serve(*flags if request.param == "redis" else [], config=None, policy=POLICY)


def test_each_kind_of_rule(server):
    def ask(**entries):
        return server.client.ask(descriptor(**entries))

    server.post("/v1/pause", "vendor=a&rules=vendor&duration=1h")
    for paused in (ask(vendor="a"), ask(vendor="a", hits=0)):
        assert (paused.code, paused.remaining) == (OVER_LIMIT, [0])
        assert 3500 < int(paused.headers["Retry-After"]) <= 3600 and "is paused" in paused.body

    assert [ask(model="a", hits=300).remaining for _ in range(2)] == [[700], [400]]

    assert [ask(user=user, hits=5).code for user in "abcca"] == [OK, OK, OVER_LIMIT, OVER_LIMIT, OK]
    assert [ask(user="b", refund=True).code, ask(user="c").code] == [OK, OK]

    assert [ask(tenant=name).code for name in "a" * 10 + "b"][-2:] == [OVER_LIMIT, OK]
