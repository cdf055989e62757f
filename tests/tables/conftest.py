import contextlib

import pytest
from harness import launcher
from redis_servers import Cluster, Redis
from table_peer import POLICY, Tables


@pytest.fixture
def stores(tmp_path):
    """Starts a Redis or a Cluster, which outlasts the servers."""
    with contextlib.ExitStack() as stack:
        yield lambda kind="redis": stack.enter_context(
            (Cluster if kind == "cluster" else Redis)(tmp_path))


@pytest.fixture
def start(stores, serve):
    def launch(*flags, policy=POLICY):
        return Tables(serve("--admin", "127.0.0.1:0", *flags, policy=policy))
    return launch


@pytest.fixture(scope="module")
def shared_node(program, tmp_path_factory):
    with launcher(program, tmp_path_factory.mktemp("server")) as launch:
        yield Tables(launch("--admin", "127.0.0.1:0", policy=POLICY))


@pytest.fixture
def node(shared_node):
    """One server for a whole file, with its tables emptied."""
    for table in shared_node.get("/v1/tables")["tables"]:
        keys = list(shared_node.rows(table["name"]))
        for first in range(0, len(keys), 1000):
            shared_node.put_all(table["name"], dict.fromkeys(keys[first:first + 1000]))
    return shared_node
