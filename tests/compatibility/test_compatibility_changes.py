"""A real server follows the recorded list of changes to overrides.

format-1-changes/redis.txt is input for redis-cli: what a server wrote, on top of format-1/, when it
lifted the ban of bob and then banned sam for a hundred years.
"""

import subprocess
from pathlib import Path

from harness import PATIENCE_SECONDS, until
from redis_servers import Redis

HERE = Path(__file__).parent


def replay(store, folder):
    with (HERE / folder / "redis.txt").open() as commands:
        subprocess.run(["redis-cli", "-s", store.socket_path], stdin=commands, check=True,
                       stdout=subprocess.DEVNULL, timeout=PATIENCE_SECONDS)


def banned(server):
    return [user for user in ("bob", "sam") if
            server.post("/v1/peek", f"rules=token&user={user}").json.get("reason") == "blocked"]


def test_recorded_changes_are_followed_without_a_full_load(serve, tmp_path):
    with Redis(tmp_path) as store:
        replay(store, "format-1")
        server = serve("--redis", store.url, "--redis-timeout", "15s",
                       policy=(HERE / "format-1/policy.yaml").read_text())
        until(lambda: banned(server) == ["bob"])
        store.client.config_resetstat()
        replay(store, "format-1-changes")
        until(lambda: banned(server) == ["sam"])
        assert "cmdstat_hscan" not in store.client.info("commandstats")
        server.stop()
