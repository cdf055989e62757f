"""Several shards behind one address, which only CROSSSLOT gives away."""

import pytest
from redis_servers import Cluster
from sharing_load import admitted

POLICY = """
rules:
  - {name: user, key: [user], limit: 3/400d, block_for: 1h}
  - {name: team, match: {team: "*"}, key: [team], limit: 250/400d, sharing: %s}
"""


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("shards"), 1, config=['rename-command HELLO ""']) as one:
        yield one


def ask(node, **more):
    return node.post("/v1/batch", [{"attributes": {"user": str(number % 100), **more}}
                                   for number in range(1000)]).json


def test_the_first_requests_are_sent_again_by_slot(nodes, proxy):
    node, = nodes(1, proxy.url, POLICY % "exact")
    answers = ask(node)
    assert admitted(answers[:300]) == admitted(answers) == 300
    assert "Redis is sharded" in node.log and "warning" not in node.log


@pytest.mark.parametrize("sharing", ["exact", "lease"])
def test_a_first_request_that_spans_slots_is_charged_whole_or_not_at_all(nodes, proxy, sharing):
    node, = nodes(1, proxy.url, POLICY % sharing)
    assert admitted([node.post("/v1/check", "user=ann&team=b&cost=4").json]) == 0
    node, = nodes(1, proxy.url, POLICY % sharing)
    answers = ask(node, team="a")
    assert admitted(answers) == 250
    assert node.remaining("user=0") == 0 and node.remaining("user=ann&team=b") == 3
    assert node.post("/v1/peek", "user=new&team=b&rules=team").json["remaining"] == 250
