"""A real server that is killed, whose clock jumps, or that starts without a disk or Redis."""

import contextlib
import os
import signal
import sqlite3
import struct
import subprocess
import time
from pathlib import Path

import pytest
import redis
from harness import PATIENCE_SECONDS, Connection, environment, post, request, until
from lineage import Lineage
from redis_servers import Redis

DAY = 86400
YEAR = 365 * DAY
POLICY = """
rules:
  - {name: quota, match: {quota: "*"}, key: [quota], algorithm: fixed_window, limit: 100/month}
  - {name: user, match: {user: "*"}, key: [user], limit: 12/400d}
  - {name: login, match: {login: "*"}, limit: 1/h, block_for: 1d}
  - {name: slots, match: {job: "*"}, algorithm: concurrency, limit: 3, hold_for: 1h}
  - {name: sms, match: {sms: "*"}, limit: 50/400d, durable: true}
"""
ENVOY = "{domain: edge, descriptors: [{key: user, rate_limit: {unit: year, requests_per_unit: 9}}]}"
BAN = {"rule": "user", "attributes": {"user": "eve"}, "kind": "ban", "duration": "30d"}


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "wall_clock.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library,
                    Path(__file__).with_name("wall_clock_shim.c")], check=True)
    return library


class Clock:
    """The wall clock of the servers that get `env`. It starts at noon on 10 January 2030."""

    def __init__(self, shim, path):
        self.path = path
        self.origin = 1894276800 - int(time.time())
        path.write_bytes(bytes(8))
        self.set_error(0)
        self.env = {"LD_PRELOAD": str(shim), "WALL_CLOCK_FILE": str(path),
                    "ASAN_OPTIONS": os.getenv("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}

    def set_error(self, seconds):
        with self.path.open("r+b") as file:
            file.write(struct.pack("q", self.origin + seconds))

    def now(self):
        return time.time() + self.origin


@pytest.fixture
def clock(shim, tmp_path):
    return Clock(shim, tmp_path / "clock")


@pytest.fixture
def start(serve, tmp_path):
    return lambda *flags, **more: serve("--state", tmp_path / "state.db", "--admin", "127.0.0.1:0",
                                        *flags, policy=POLICY, **more)


def test_a_jump_in_a_stall_does_not_move_the_window_in_redis(serve, clock, tmp_path):
    with Redis(tmp_path) as store:
        server = serve("--redis", store.url, "--redis-timeout", "500ms", env=clock.env,
                       policy="rules: [{name: r, key: k, algorithm: fixed_window, "
                              "limit: 100/year}]")
        until(lambda: not server.post("/v1/peek", "k=a").json.get("fell_back"))
        ends_after = server.post("/v1/check", "k=a").json["reset_after"]
        with store.paused():
            clock.set_error(40 * 86400)
            answer = server.post("/v1/check", "k=b&cost=100").json
            assert answer["fell_back"] and abs(answer["reset_after"] - ends_after) < 60
        until(lambda: not server.post("/v1/peek", "k=b").json.get("fell_back"))
        answer = server.post("/v1/peek", "k=b").json
        assert answer["remaining"] == 0 and abs(answer["reset_after"] - ends_after) < 60


def ask_admin(server, data):
    with contextlib.closing(Connection(server.await_log(r"metrics on (\S+)\n")[1])) as admin:
        reply = admin.ask(data)
    assert reply.status == 200, reply.body
    return reply.json


def read(tmp_path, sql):
    with contextlib.closing(sqlite3.connect(f"file:{tmp_path}/state.db?mode=ro", uri=True)) as file:
        return file.execute(sql).fetchone()[0]


def await_save(tmp_path, server):
    """The second charge is in a save that began after all earlier changes."""
    newest = ("SELECT coalesce(max(written_us), 0) FROM journal, counters"
              " WHERE counter = number AND name = 'user'")
    for _ in range(2):
        before = read(tmp_path, newest)
        server.post("/v1/charge", "user=witness")
        until(lambda: read(tmp_path, newest) > before)


def days_to_wait(server, form):
    return round(server.post("/v1/peek", form).json["retry_after"] / DAY, 1)


def take_direct(server):
    port = server.await_log(r"redis://127.0.0.1:(\d+)\n")[1]
    with redis.Redis(port=int(port), socket_timeout=PATIENCE_SECONDS) as client:
        take = client.execute_command("RATION.TAKE", "ann", "9/400d")
        throttle = client.execute_command("CL.THROTTLE", "ann", 8, 1, DAY)
        client.connection_pool.disconnect()
    envoy = server.post("/json", {"domain": "edge",
                                  "descriptors": [{"entries": [{"key": "user", "value": "ann"}]}]})
    return [take[1], throttle[2], envoy.json["statuses"][0]["limitRemaining"]]


def test_a_kill_loses_at_most_two_seconds_of_any_limit(start, tmp_path, clock):
    (tmp_path / "envoy").mkdir()
    (tmp_path / "envoy/edge.yaml").write_text(ENVOY)
    flags = "--resp", "127.0.0.1:0", "--envoy-config", tmp_path / "envoy"
    server = start(*flags, env=clock.env)
    for form in "quota=a&cost=100", "user=ann&cost=5", "user=bob&cost=5":
        assert server.post("/v1/check", form).status == 200
    tickets = [server.post("/v1/check", "job=1").json["ticket"] for _ in range(3)]
    server.stop()

    server = start(*flags, env=clock.env)
    assert [server.post("/v1/check", "login=1").status for _ in range(2)] == [200, 429]
    server.post("/v1/refund", "user=ann&cost=2")
    server.post("/v1/reset", "rules=user&user=bob")
    server.post("/v1/release", f"ticket={tickets[0]}")
    assert take_direct(server) == [8, 8, 8]
    time.sleep(2)  # the promise itself
    server.kill()

    server = start(*flags, env=clock.env)
    assert [server.remaining(form) for form in ("quota=a", "user=ann", "user=bob", "job=1")
            ] == [0, 9, 12, 1]
    assert days_to_wait(server, "login=1") == 1
    assert take_direct(server) == [7, 7, 7]
    assert "damaged" not in server.log


@pytest.mark.parametrize("error", [YEAR, -YEAR])
@pytest.mark.parametrize("ending", ["after the jump", "stop", "kill"])
def test_a_jump_of_the_clock_frees_nobody_and_leaves_nothing_behind(start, tmp_path, clock, error,
                                                                    ending):
    def assert_all_holds():
        assert [days_to_wait(server, form) for form in ("user=eve", "login=1")] == [30, 1]
        assert server.post("/v1/check", "quota=a").status == 429

    server = start(env=clock.env)
    ask_admin(server, post("/v1/overrides", BAN))
    for form in "quota=a&cost=100", "login=1", "login=1":
        server.post("/v1/check", form)
    clock.set_error(error)
    until(lambda: abs(ask_admin(server, request("GET", "/v1/status"))["time"] - clock.now()) > DAY)
    assert_all_holds()
    if ending == "kill":
        await_save(tmp_path, server)
        server.kill()
    elif ending == "stop":
        server.stop()
    clock.set_error(0)
    if ending == "after the jump":
        until(lambda: server.log.count("the system clock jumped") == 2)
        assert days_to_wait(server, "quota=a") == 21.5
        server.stop()
    for _ in range(2):
        server = start(env=clock.env)
        assert_all_holds()
        assert days_to_wait(server, "quota=a") == 21.5
        server.stop()
    assert abs(read(tmp_path, "SELECT written_us FROM store") / 1e6 - clock.now()) < DAY


@pytest.mark.parametrize("error", [YEAR, -YEAR])
@pytest.mark.parametrize("has_file", [True, False], ids=["state", "memory"])
def test_an_upgrade_after_a_jump_frees_nobody(program, tmp_path, clock, error, has_file):
    def assert_all_holds():
        assert [days_to_wait(server, form) for form in ("user=eve", "login=1")] == [30, 1]
        assert [server.remaining(form) for form in ("quota=a", "sms=1")] == [0, 10]
        left = next(direct_left)
        assert take_direct(server) == [left] * 3

    (tmp_path / "envoy").mkdir()
    (tmp_path / "envoy/edge.yaml").write_text(ENVOY)
    flags = ["--envoy-config", tmp_path / "envoy", *["--state", tmp_path / "state.db"] * has_file]
    policy = POLICY if has_file else POLICY.replace(", durable: true", "")
    server = Lineage(program, tmp_path, flags, policy, clock.env)
    direct_left = iter(range(8, 0, -1))
    try:
        server.address = server.await_log(r"listening on (\S+)\n")[1]
        ask_admin(server, post("/v1/overrides", BAN))
        for form in "quota=a&cost=100", "sms=1&cost=40", "login=1", "login=1":
            server.post("/v1/check", form)
        assert_all_holds()
        for jumps, seconds in enumerate([error, 0], 1):
            clock.set_error(seconds)
            until(lambda: server.log.count("the system clock jumped") >= jumps)
            assert not server.upgrade()
            assert_all_holds()
        assert days_to_wait(server, "quota=a") == 21.5
    finally:
        server.stop()


@pytest.mark.parametrize("error", [YEAR, -YEAR])
def test_bans_pass_between_nodes_whatever_their_clocks(serve, tmp_path, clock, error):
    clock.origin = 0
    clock.set_error(error)
    with Redis(tmp_path) as store:
        flags = "--redis", store.url, "--redis-timeout", "15s", "--admin", "127.0.0.1:0"
        nodes = serve(*flags, policy=POLICY, env=clock.env), serve(*flags, policy=POLICY)
        for user, (setter, other) in enumerate([nodes, nodes[::-1]] * 2):
            clock.set_error(error if user < 2 else 0)
            ask_admin(setter, post("/v1/overrides", BAN | {"attributes": {"user": str(user)}}))
            until(lambda: days_to_wait(other, f"user={user}") == 30)
        for node in nodes:
            listed = ask_admin(node, request("GET", "/v1/overrides"))["overrides"]
            assert [round((each["expires"] - time.time()) / DAY) for each in listed] == [30] * 4
            node.stop()


def test_damage_in_the_wal_is_said_at_the_start(start, tmp_path):
    server = start()
    for _ in range(30):
        server.post("/v1/check", "sms=1")
    server.kill()
    log = bytearray((tmp_path / "state.db-wal").read_bytes())
    log[len(log) // 2] ^= 1
    (tmp_path / "state.db-wal").write_bytes(log)
    server = start()
    assert "state.db is damaged; the commits from there on are lost" in server.log
    assert 20 < server.remaining("sms=1") < 50
    server.kill()
    assert "damaged" not in start().log


def test_a_full_disk_at_the_start_serves_from_the_file(program, start, tmp_path):
    server = start()
    server.post("/v1/check", "user=ann&cost=5")
    server.stop()
    command = ["prlimit", "--fsize=0", program, "serve", "--http", "127.0.0.1:0", "--state",
               tmp_path / "state.db", tmp_path / "policy.yaml"]
    env = environment({"TMPDIR": str(tmp_path / "none")})  # or TSan would write a file there
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as full:
        try:
            assert "on_store_error decides" in full.stderr.readline()
            address = next(line for line in full.stderr if "listening on" in line).split()[-1]
            with contextlib.closing(Connection(address)) as client:
                assert client.ask(post("/v1/check", "user=ann")).json["remaining"] == 6
        finally:
            full.send_signal(signal.SIGKILL)


def test_a_start_without_redis_assumes_the_given_nodes_or_the_files_or_one(serve, start, tmp_path):
    def share(server, user):
        passed = sum(server.post("/v1/check", f"user={user}").status == 200 for _ in range(13))
        server.stop()
        return passed

    with Redis(tmp_path) as store:
        flags = "--redis", store.url, "--redis-timeout", "15s"
        others = [serve(*flags, policy=POLICY) for _ in range(2)]
        server = start(*flags, "--nodes", "6")
        until(lambda: any(each.get("nodes") == 3 for each in
                          ask_admin(server, request("GET", "/v1/status"))["stores"]))
        for node in server, *others:
            node.stop()
    assert share(start(*flags), "a") == 4
    assert share(start(*flags, "--nodes", "6"), "b") == 2
    assert share(start(*flags), "c") == 4
    assert share(serve(*flags, policy=POLICY), "d") == 12
