"""A real server opens what format 1 wrote: the files in format-1/.

They were written at 2200-01-01T00:00Z, but for two checks ten days before. Ration takes a clock
that is behind its data to be at the data's time, so the answers do not depend on today's date.
stopped.db is from a clean stop. crashed.db is a backup of the running server, so it has the
journal's amending records, and no limit that is not durable. redis.txt is input for redis-cli.
"""

import contextlib
import json
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest
import redis
from harness import PATIENCE_SECONDS, environment, until
from redis_servers import Redis

DATA = Path(__file__).parent / "format-1"
TICKETS = json.loads((DATA / "tickets.json").read_text())
HOUR = 3600
DAY = 24 * HOUR

# A peek, and its `remaining` and `reset_after`. The 100-day windows are six days old.
USE = [
    ("token&user=%20ANN", 7, 30 * DAY),
    ("token&user=new", 10, 0),
    ("wide&user=ann", 7_000_000, 36525 * DAY),
    ("leaky&ip=2001:db8::2", 6, 40 * DAY),
    ("leaky&ip=::ffff:203.0.113.7", 9, 10 * DAY),
    ("fixed&host=Example.org:80&path=/a/", 5, 94 * DAY),
    ("month", 12 - 2, 31 * DAY - 2 * HOUR),  # under an override
    ("log&user=ann", 4, 100 * DAY),
    ("sliding&user=ann", 3, 194 * DAY),  # 5 x 94% + 2 are used
    ("slots&user=ann", 5, 50 * DAY),
    ("block&user=ann", 0, 200 * DAY),
]


def to_the_hour(seconds):
    return round(seconds / HOUR) * HOUR


def start(serve, *flags):
    return serve(*flags, "--redis-timeout", "15s", "--resp", "127.0.0.1:0",
                 "--admin", "127.0.0.1:0", "--envoy-config", DATA / "envoy",
                 policy=(DATA / "policy.yaml").read_text())


@pytest.fixture
def store(tmp_path):
    with Redis(tmp_path) as server, (DATA / "redis.txt").open() as commands:
        subprocess.run(["redis-cli", "-s", server.socket_path], stdin=commands, check=True,
                       stdout=subprocess.DEVNULL, timeout=PATIENCE_SECONDS)
        yield server


def ask(server, op, form):
    answer = server.post(f"/v1/{op}", f"rules={form}").json
    assert "fell_back" not in answer
    return answer


def assert_use(server):
    answers = [(form, ask(server, "peek", form)) for form, *_ in USE]
    assert [(form, answer["remaining"], to_the_hour(answer["reset_after"]))
            for form, answer in answers] == USE
    assert ask(server, "peek", "block&user=ann")["reason"] == "blocked"
    assert to_the_hour(ask(server, "peek", "log&user=ann&cost=6")["retry_after"]) == 90 * DAY


def assert_overrides(program, server):
    assert ask(server, "check", "token&user=bob")["reason"] == "blocked"
    assert ask(server, "peek", "token&user=eve")["remaining"] is None
    assert ask(server, "peek", "token&user=joe")["remaining"] == 50
    raised = ask(server, "peek", "wide&user=kim")
    assert (raised["rules"][0]["limit"], raised["remaining"]) == (20, 10_000_000)

    admin = server.await_log(r"serving the dashboard and metrics on (\S+)")[1]
    listed = subprocess.check_output([program, "override", "list", "--json", "--server", admin],
                                     env=environment(), timeout=PATIENCE_SECONDS)
    assert [(each["key"], each["limit"], each["note"]) for each in json.loads(listed)["overrides"]
            ] == [("", "12/month", ""), ("user=kim", "20/100d", ""), ("user=joe", "20/100d", ""),
                  ("user=eve", None, ""), ("user=bob", None, "Zoë's \"script\"\nline 2")]


def assert_use_goes_on(server, ticket):
    assert ask(server, "release", f"slots&ticket={ticket}")["remaining"] == 7
    assert ask(server, "check", "token&user=ann")["remaining"] == 6
    assert ask(server, "refund", "log&user=ann&cost=4")["remaining"] == 8
    assert to_the_hour(ask(server, "peek", "log&user=ann")["reset_after"]) == 90 * DAY


def direct_limits_remaining(server):
    port = server.await_log(r"redis://127.0.0.1:(\d+)\n")[1]
    with redis.Redis(port=int(port), socket_timeout=PATIENCE_SECONDS) as client:
        take = client.execute_command("RATION.TAKE", "ann", "10/100d")
        throttle = client.execute_command("CL.THROTTLE", "ann", 9, 10, 100 * DAY)
        client.connection_pool.disconnect()
    envoy = server.post("/json", {"domain": "edge",
                                  "descriptors": [{"entries": [{"key": "user", "value": "ann"}]}]})
    return [take[1], throttle[2], envoy.json["statuses"][0]["limitRemaining"]]


@pytest.mark.parametrize("name, direct", [("stopped.db", [3, 2, 1]), ("crashed.db", [9, 9, 9])])
def test_a_state_file_of_format_1(program, serve, tmp_path, name, direct):
    server = start(serve, "--state", shutil.copyfile(DATA / name, tmp_path / name))
    assert_use(server)
    assert_overrides(program, server)
    assert_use_goes_on(server, TICKETS["state"])
    assert direct_limits_remaining(server) == direct


def test_a_redis_data_set_of_format_1(program, serve, store):
    server = start(serve, "--redis", store.url)
    until(lambda: server.remaining("rules=token&user=eve") is None)  # the overrides are read
    assert_use(server)
    assert_overrides(program, server)
    assert_use_goes_on(server, TICKETS["redis"])
    assert direct_limits_remaining(server) == [3, 2, 1]
    assert "newer Ration" not in server.log


def test_a_state_file_of_a_later_format_is_refused_and_left(program, tmp_path):
    path = shutil.copyfile(DATA / "stopped.db", tmp_path / "later.db")
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript("DROP TABLE store; PRAGMA user_version = 2")
    before = path.read_bytes()
    done = subprocess.run([program, "serve", "--limit", "1/s", "--http", "127.0.0.1:0", "--state",
                           path], env=environment(), capture_output=True, text=True,
                          timeout=PATIENCE_SECONDS, check=False)
    assert done.returncode == 2 and f"{path} has format 2, from a newer Ration" in done.stderr
    assert path.read_bytes() == before


def test_redis_keys_of_a_later_format_are_named_and_left(serve, store):
    for key in store.client.keys():
        store.client.rename(key, key.replace(b"ration:1:", b"ration:2:"))
    store.client.zadd("ration:2:{nodes}", {"node": 1})

    def later_keys():
        return {key: store.client.dump(key) for key in store.client.keys("ration:2:*")}

    before = later_keys()
    server = start(serve, "--redis", store.url)
    server.await_log("warning nodes of a newer Ration")
    assert ask(server, "check", "token&user=ann")["remaining"] == 9
    assert ask(server, "check", "token&user=bob")["allowed"]
    assert ask(server, "reset", "log&user=ann")["remaining"] == 10
    assert later_keys() == before
