"""What explain says of pauses, shares, values and growing blocks, in memory and on Redis."""

import re
import subprocess
import time
from datetime import datetime

import pytest
from redis_servers import Redis

POLICY = """
rules:
  - {name: vendor, match: {tenant: "*"}, limit: 100/day, fair_by: tenant}
  - {name: accounts, match: {user: "*"}, algorithm: distinct, of: user, limit: 1/h,
     block_for: [2h, 1d]}
"""


@pytest.fixture(params=["memory", "redis"])
def store_flags(request, tmp_path):
    if request.param == "memory":
        yield []
        return
    with Redis(tmp_path) as redis:
        yield ["--redis", redis.url, "--redis-timeout", "10s"]


@pytest.fixture
def node(store_flags, serve):
    return serve(*store_flags, policy=POLICY)


@pytest.fixture
def explain(program, node):
    def text(*words):
        return subprocess.run([program, "explain", "--server", node.address, *words],
                              capture_output=True, text=True, timeout=60, check=True).stdout
    return text


def test_a_tenant_is_denied_for_its_share_while_the_limit_has_room(node, explain):
    assert node.server.post("/v1/check", "tenant=acme&cost=60").json["allowed"]
    text = explain("tenant=acme")
    assert text.startswith("DENIED") and "60 of 100 used" in text
    assert 'fair_by: tenant is "acme", with weight 1' in text and "denied for its share" in text
    assert explain("tenant=globex").startswith("ALLOWED")
    assert "too little is left for any tenant" in explain("tenant=globex", "--cost", "50")


def test_a_value_is_counted_or_not_and_its_denial_starts_a_block(node, explain):
    assert node.check(user="ann") == [True]
    text = explain("user=ann")
    assert text.startswith("ALLOWED") and "1 of 1 values counted" in text
    assert '"ann", which is already counted' in text and "costs" not in text
    text = explain("user=bob")
    assert '"bob", which is not counted yet' in text and "would start a block" in text
    assert node.check(user="bob") == [False]
    text = explain("user=ann")
    assert "blocked, by block_for" in text and "blocks last 2h, then 1d each" in text
    assert "already counted" in text and "would start" not in text


def test_a_pause_is_told_with_its_end_and_the_request_with_its_longer_wait(node, explain):
    before = time.time()
    assert node.server.post("/v1/pause", "tenant=acme&rules=vendor&duration=600").status == 200
    text = explain("tenant=globex", "--cost", "50")
    assert "paused; 0 of 100 used" in text and "in 12h" in text
    end = datetime.fromisoformat(re.search(r"paused until (\S+)Z", text)[1] + "+00:00")
    assert before + 599 <= end.timestamp() <= time.time() + 602


def test_a_ban_hides_whether_a_value_is_counted(serve):
    node = serve(policy=POLICY)
    node.check(user="ann")
    key_id = node.explain(user="ann")["rules"]["accounts"]["key_id"]
    assert node.override(key_id=key_id, kind="ban").status == 200
    assert 'of: user is "ann"' in node.explain(user="ann")["rules"]["accounts"]["why"]
