import contextlib

import pytest
from plan_peer import POLICY, Plans
from redis_servers import Cluster, Redis


@pytest.fixture
def store_flags(tmp_path):
    """Gives the flags of a new store of that kind. `started` lists the Redis servers."""
    with contextlib.ExitStack() as stack:
        def flags(kind):
            if kind in ("memory", "state"):
                return ["--state", tmp_path / "state.db"] * (kind == "state")
            flags.started.append(
                stack.enter_context((Cluster if kind == "cluster" else Redis)(tmp_path)))
            return ["--redis", flags.started[-1].url, "--redis-timeout", "15s"]
        flags.started = []
        yield flags


@pytest.fixture
def start(store_flags, serve):
    """Its servers stop before their stores."""
    def launch(*flags, policy=POLICY, env=None):
        return Plans(serve("--admin", "127.0.0.1:0", *flags, policy=policy, env=env))
    return launch
