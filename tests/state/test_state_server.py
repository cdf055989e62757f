"""ration serve --state, stopped, killed and starved of disk."""

import contextlib
import random
import resource
import signal
import sqlite3
import subprocess
import threading
from collections import Counter

import pytest
from harness import PATIENCE_SECONDS, Connection, Server, environment, launcher, post, until
from redis_servers import Redis

CLIENTS = 6
KILLS = 12
QUOTA = 150
ALGORITHMS = ("token_bucket", "sliding_log", "concurrency")
QUOTAS = f"""
rules:
  - {{name: a, match: {{token_bucket: "*"}}, key: [token_bucket], durable: true,
     limit: {QUOTA}/400d}}
  - {{name: b, match: {{sliding_log: "*"}}, key: [sliding_log], durable: true,
     algorithm: sliding_log, limit: {QUOTA}/400d}}
  - {{name: c, match: {{concurrency: "*"}}, key: [concurrency], durable: true,
     algorithm: concurrency, limit: {QUOTA}, hold_for: 1h}}
"""
MIXED = """
rules:
  - {name: plain, match: {user: "*"}, key: [user], limit: 5/day}
  - {name: sms, match: {sms: "*"}, limit: 5/day, durable: true, on_store_error: deny,
     sharing: local}
  - {name: shared, match: {team: "*"}, limit: 5/day, durable: true}
"""


@pytest.fixture
def serve(program, tmp_path):
    with launcher(program, tmp_path) as launch:
        yield lambda *flags, policy=MIXED: launch("--state", tmp_path / "state.db", *flags,
                                                  policy=policy)


@contextlib.contextmanager
def doomed(program, folder, policy, admin="off"):
    """A server that need not stop cleanly, and is killed at the end."""
    (folder / "policy.yaml").write_text(policy)
    server = Server([program, "serve", "--state", folder / "state.db", folder / "policy.yaml"],
                    folder / "doomed.txt",
                    {"RATION_HTTP": "127.0.0.1:0", "RATION_ADMIN": admin, "RATION_THREADS": "2"})
    try:
        server.address = server.await_log(r"listening on (\S+)\n")[1]
        yield server
    finally:
        server.process.kill()
        server.process.wait()
        for connection in server.connections:
            connection.close()


def limit_files(server, size):
    """The log is a file too, so the size leaves room for it, but not for a page of state."""
    hard = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)[1]
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size or hard, hard))


def spend(connection, form, granted, unanswered, progress):
    """Asks until the server is gone, and moves to the next key whenever one is used up."""
    for number in range(10_000):
        key = f"{form}={number}"
        try:
            while (status := connection.ask(post("/v1/check", key)).status) == 200:
                granted[key] += 1
                progress.release()
        except (OSError, ValueError):
            unanswered[key] += 1
            return
        assert status == 429


def test_kills_under_load_never_grant_too_much_and_lose_only_what_was_in_flight(program, tmp_path):
    chance = random.Random(5)
    granted = [Counter() for _ in range(CLIENTS)]
    unanswered = [Counter() for _ in range(CLIENTS)]
    for _ in range(KILLS):
        with doomed(program, tmp_path, QUOTAS) as server:
            progress = threading.Semaphore(0)
            clients = [threading.Thread(target=spend, args=(
                server.connect(), ALGORITHMS[i % 3], granted[i], unanswered[i], progress))
                for i in range(CLIENTS)]
            for client in clients:
                client.start()
            for _ in range(chance.randrange(50, 300)):
                assert progress.acquire(timeout=PATIENCE_SECONDS)
            server.process.kill()
            for client in clients:
                client.join()

    granted, unanswered = sum(granted, Counter()), sum(unanswered, Counter())
    with doomed(program, tmp_path, QUOTAS) as server:
        used = {key: QUOTA - server.remaining(key) for key in granted}
    assert QUOTA in used.values()
    for key, count in granted.items():
        assert count <= used[key] <= min(count + unanswered[key], QUOTA), key


def test_an_override_and_the_use_under_it_outlast_a_kill(program, serve, tmp_path):
    with doomed(program, tmp_path, MIXED, admin="127.0.0.1:0") as server:
        address = server.await_log(r"metrics on (http://[\d.:]+)")[1]
        with contextlib.closing(Connection(address)) as admin:
            lift = {"rule": "sms", "attributes": {}, "limit": "50/day", "duration": "1h"}
            assert admin.ask(post("/v1/overrides", lift)).status == 200
        assert server.post("/v1/check", "sms=1&cost=20").status == 200
    assert serve().remaining("sms=1") == 30


def test_a_clean_stop_saves_every_rule_into_one_file(program, serve, tmp_path):
    with doomed(program, tmp_path, MIXED) as server:
        assert server.post("/v1/check", "user=ann&sms=1&cost=2").status == 200
        server.stop()
    assert [path.name for path in tmp_path.glob("state.db*")] == ["state.db"]
    server = serve()
    assert (server.remaining("user=ann"), server.remaining("sms=1")) == (3, 3)


def test_a_backup_of_a_running_server_can_be_served(program, serve, tmp_path):
    (tmp_path / "live").mkdir()
    with doomed(program, tmp_path / "live", MIXED) as server:
        server.post("/v1/check", "sms=1")
        with (contextlib.closing(sqlite3.connect(tmp_path / "live/state.db")) as live,
              contextlib.closing(sqlite3.connect(tmp_path / "state.db")) as copy):
            live.backup(copy)
        assert server.post("/v1/check", "sms=1").json["remaining"] == 3
    assert serve().remaining("sms=1") == 4


def refusal(program, tmp_path, *flags):
    done = subprocess.run([program, "serve", "--http", "127.0.0.1:0", *flags,
                           tmp_path / "policy.yaml"], capture_output=True, text=True,
                          timeout=PATIENCE_SECONDS, env=environment())
    assert done.returncode == 2
    return done.stderr


def test_a_second_server_and_a_server_without_a_store_are_refused(program, serve, tmp_path):
    serve()
    assert f"{tmp_path}/state.db is locked by another Ration" in refusal(
        program, tmp_path, "--state", tmp_path / "state.db")
    assert ('rule "sms" is durable, so it needs a state file; give --state'
            in refusal(program, tmp_path))


def test_a_save_that_fails_is_an_exit_status(program, tmp_path):
    with doomed(program, tmp_path, MIXED) as server:
        server.post("/v1/check", "user=ann")
        limit_files(server, 4000)
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(PATIENCE_SECONDS) == 2
        assert "state.db cannot be written" in server.log


def test_a_move_to_redis_names_what_stays_behind(program, serve, tmp_path):
    with doomed(program, tmp_path, MIXED, admin="127.0.0.1:0") as server:
        address = server.await_log(r"metrics on (http://[\d.:]+)")[1]
        with contextlib.closing(Connection(address)) as admin:
            lift = {"rule": "shared", "attributes": {}, "limit": "50/day", "duration": "1h"}
            assert admin.ask(post("/v1/overrides", lift)).status == 200
        server.post("/v1/check", "team=1&sms=1")
    with Redis(tmp_path) as store:
        server = serve("--redis", store.url, "--redis-timeout", "10s")
        assert (server.remaining("team=1"), server.remaining("sms=1")) == (5, 4)
        server.stop()
    assert 'rule "shared" counts in Redis' in server.log and 'rule "sms"' not in server.log
    assert "state.db (1) do not apply" in server.log


def test_with_redis_only_local_rules_need_the_disk(serve, tmp_path):
    with Redis(tmp_path) as store:
        server = serve("--redis", store.url, "--redis-timeout", "10s")
        assert server.post("/v1/check", "team=1&sms=1").status == 200
        limit_files(server, 4000)
        try:
            assert server.post("/v1/check", "team=1").json["remaining"] == 3
            denial = server.post("/v1/check", "team=1&sms=1&user=ann")
        finally:
            limit_files(server, None)
        assert (denial.status, denial.json["reason"]) == (503, "store")
        assert [server.remaining(form) for form in ("team=1", "sms=1", "user=ann")] == [3, 4, 5]
        until(lambda: "is being written again" in server.log)
        assert server.log.count("cannot be written") == 1
        server.stop()
