"""A real server reads what was added beside the keys and tables of format 1.

Each redis.txt is input for redis-cli. format-1-changes/ is what a server wrote, on top of
format-1/, when it lifted the ban of bob and then banned sam for a hundred years. format-1-epoch/
empties Redis, and leaves a new epoch and a note that three units of one key have been put back.
format-1-run/ has the state file of one of two nodes.
format-1-put-back/ is what a server that had seen the first two wrote into an emptied Redis.
"""

import shutil
import struct
import subprocess
from pathlib import Path

import recorded_tables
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


def test_a_recorded_epoch_says_what_has_been_put_back_and_when_it_began(serve, tmp_path):
    def epoch():
        number, _, born, _, _ = struct.unpack("<dddd40s", store.client["ration:1:{242353}epoch"])
        return number, born

    with Redis(tmp_path) as store:
        server = serve("--redis", store.url, "--redis-timeout", "15s",
                       policy=(HERE / "format-1/policy.yaml").read_text())
        assert server.post("/v1/check", "rules=token&user=new&cost=5").json["remaining"] == 5
        replay(store, "format-1-epoch")
        number, born = epoch()
        assert server.remaining("rules=token&user=new") == 10 - (5 - 3)
        store.client.client_kill_filter(_type="normal")
        until(lambda: epoch()[0] != number)
        assert epoch()[1] == born
        server.stop()


def test_a_recorded_run_gives_the_count_of_nodes(serve, tmp_path):
    shutil.copy(HERE / "format-1-run/two-nodes.db", tmp_path)
    with Redis(tmp_path) as store:
        store.stop()
        server = serve("--redis", store.url, "--state", tmp_path / "two-nodes.db",
                       policy="rules: [{name: all, limit: 10/400d}]")
        assert sum(server.post("/v1/check", "").status == 200 for _ in range(10)) == 5
        server.stop()


def test_recorded_overrides_and_removals_that_were_put_back(serve, tmp_path):
    with Redis(tmp_path) as store:
        replay(store, "format-1")
        server = serve("--redis", store.url, "--redis-timeout", "15s",
                       policy=(HERE / "format-1/policy.yaml").read_text())
        until(lambda: banned(server) == ["bob"])
        replay(store, "format-1-put-back")
        until(lambda: banned(server) == ["sam"])
        server.stop()


def test_recorded_tables_in_a_state_file_and_in_redis(serve, tmp_path):
    shutil.copy(recorded_tables.FOLDER / "state.db", tmp_path)
    with Redis(tmp_path) as store:
        replay(store, "format-1-tables")
        for flags in ("--state", tmp_path / "state.db"), ("--redis", store.url):
            server = serve(*flags, "--redis-timeout", "15s", "--admin", "127.0.0.1:0",
                           policy=(recorded_tables.FOLDER / "policy.yaml").read_text())
            admin = server.await_log(r"serving the dashboard and metrics on (\S+)")[1]
            recorded_tables.assert_served(server.address, admin)
            server.stop()
