import pytest
from harness import launcher
from redis_servers import Redis


@pytest.fixture
def store(tmp_path):
    with Redis(tmp_path) as server:
        yield server


@pytest.fixture
def node_on(program, tmp_path, store):
    """Starts a server on a Redis. It waits so long that only a fault makes it fall back."""
    with launcher(program, tmp_path) as launch:
        yield lambda url, policy, *flags: launch("--redis", url, "--redis-timeout", "15s", *flags,
                                                 policy=policy)
