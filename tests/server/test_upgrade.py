"""On SIGUSR2 a new process takes over, and no request fails or is counted twice."""

import contextlib
import os
import select
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from busy_clients import (LIMIT, LISTENERS, POLICY, Load, connect, grpc_checks, http_checks,
                          resp_checks, status_reads)
from envoy_wire import (CONFIG, GOAWAY, PING, RST_STREAM, Client, Http2, call, descriptor, frame,
                        whole_call)
from harness import PATIENCE_SECONDS, post, request, until
from lineage import Lineage, has_ended
from redis_servers import Redis
from resp_wire import command

SERVING, REFUSED_STREAM = 1, 7


@pytest.fixture
def start(program, tmp_path):
    with contextlib.ExitStack() as servers:
        def launch(*flags, policy=POLICY, env=None, folder=tmp_path):
            server = Lineage(program, folder, flags, policy, env or {})
            servers.callback(server.stop)
            server.address = server.await_log(r"listening on (\S+)\n")[1]
            return server
        yield launch


def reconnecting(client, server, listener, identity):
    while True:
        with contextlib.closing(connect(server, listener, identity)) as connection:
            yield from client(connection)


def one_check_a_connection(connection):
    yield next(http_checks(connection))


def add_every_client(load, server, identity=None):
    """Without TLS, a kept HTTP connection is never asked to close."""
    for client, listener in [(http_checks, "http")] * 4 + [(status_reads, "admin")]:
        load.add(reconnecting(client, server, listener, identity) if identity
                 else client(connect(server, listener)))
    load.add(reconnecting(one_check_a_connection, server, "http", identity))
    for depth in 1, 16:
        load.add(resp_checks(connect(server, "resp", identity), depth))
    for _ in range(2):
        load.add(grpc_checks(server, identity))
    load.await_replies()


@pytest.mark.parametrize("kind", ["memory", "state", "durable", "redis", "tls", "unix"])
def test_under_load_no_request_fails_or_counts_twice(start, tmp_path, identity, kind):
    with contextlib.ExitStack() as stack:
        flags, env = [], {}
        if kind in ("state", "durable"):
            flags = ["--state", tmp_path / "state.db"]
        elif kind == "redis":
            flags = ["--redis", stack.enter_context(Redis(tmp_path)).url, "--redis-timeout", "20s"]
        elif kind == "tls":
            flags = identity.flags
        elif kind == "unix":
            env = {name: f"unix:{tmp_path}/{name[7:]}" for name in [*LISTENERS, "RATION_HTTP"]}
        server = start(*flags, env=env, policy=POLICY + "    durable: true\n" * (kind == "durable"))
        with Load() as load:
            add_every_client(load, server, identity if kind == "tls" else None)
            for _ in range(2):
                assert not server.upgrade()
                load.await_replies()
        load.assert_exact(server, identity if kind == "tls" else None)
        if kind != "tls":
            until(lambda: all(map(has_ended, server.pids[:-1])))


def test_the_last_process_removes_the_socket_file(program, tmp_path):
    server = Lineage(program, tmp_path, ["--http", f"unix:{tmp_path}/s"], POLICY, {})
    try:
        server.await_log("listening on")
        assert not server.upgrade()
        server.process.wait(PATIENCE_SECONDS)
        assert (tmp_path / "s").exists()
    finally:
        server.stop()
    assert not (tmp_path / "s").exists()


def test_leased_units_are_handed_back(start, tmp_path):
    with Redis(tmp_path) as redis:
        server = start("--redis", redis.url, "--redis-timeout", "20s",
                       policy="rules: [{name: a, limit: 2000/400d, sharing: lease}]")
        connection = server.connect()
        allowed = 0
        for count in 500, 500, 1500:
            allowed += sum(connection.ask(post("/v1/check")).status == 200 for _ in range(count))
            assert not server.upgrade()
        assert allowed == 2000


def test_memory_carries_blocks_tickets_overrides_and_direct_limits_over(start):
    server = start(policy="""rules:
        - {name: login, match: {user: "*"}, key: [user], limit: 1/day, block_for: 30d}
        - {name: slots, match: {job: "*"}, key: [job], algorithm: concurrency, limit: 1}""")
    wire = connect(server, "resp")
    assert [server.post("/v1/check", "user=a").status for _ in range(2)] == [200, 429]
    ticket = server.post("/v1/check", "job=a").json["ticket"]
    assert wire.ask("RATION.TAKE k 5/day")[1] == 4
    ban = {"rule": "login", "attributes": {"user": "b"}, "kind": "ban", "duration": "1h"}
    assert connect(server, "admin").ask(post("/v1/overrides", ban)).status < 300
    assert not server.upgrade()
    assert [server.post("/v1/check", f"user={user}").json["reason"] for user in "ab"] == [
        "blocked", "blocked"]
    assert server.post("/v1/check", "job=a").status == 429
    server.post("/v1/release", f"ticket={ticket}")
    assert server.post("/v1/check", "job=a").status == 200
    assert wire.ask("RATION.TAKE k 5/day")[1] == 3


@pytest.mark.parametrize("has_tls", [False, True], ids=["plain", "tls"])
def test_a_connection_goes_on_where_it_was(start, identity, has_tls):
    tls = identity if has_tls else None
    server = start("--token", "sesame", *(tls.flags if tls else ()))
    wire, stranger = connect(server, "resp", tls), connect(server, "resp", tls)
    assert wire.ask("HELLO 3 AUTH default sesame SETNAME ann")["proto"] == 3
    assert [wire.ask("SELECT 3"), wire.ask("RATION.TAKE k 5/day")[1]] == ["OK", 4]
    assert [wire.ask("MULTI"), wire.ask("RATION.TAKE k 5/day")] == ["OK", "QUEUED"]
    wire.send(command("EXEC")[:-4])
    token = {"Ration-Token": "sesame"}
    plain = request("POST", "/v1/check", "user=a", token)
    chunked = request("POST", "/v1/check", "", token | {"Transfer-Encoding": "chunked"})
    chunked += b"3\r\nuse\r\n3\r\nr=a\r\n0\r\n\r\n"
    cuts = [(plain, 0), (plain, 30), (plain, -3), (chunked, -9)]
    clients = [connect(server, "http", tls) for _ in cuts]
    for client, (data, cut) in zip(clients, cuts):
        assert client.ask(request("GET", "/healthz") + data[:cut]).status == 200
    for _ in range(2):
        assert not server.upgrade()
    assert [client.ask(data[cut:]).json["remaining"] for client, (data, cut)
            in zip(clients, cuts)] == [LIMIT - used for used in range(1, 5)]
    wire.send(command("EXEC")[-4:])
    assert wire.read()[0][1] == 3
    assert [wire.ask("CLIENT GETNAME"), wire.ask("HELLO")["proto"]] == ["ann", 3]
    assert stranger.ask("RATION.TAKE k 5/day").startswith("NOAUTH")
    for connection in server.connections:
        connection.close()
    until(lambda: all(map(has_ended, server.pids[:-1])))


def test_a_relayed_client_keeps_its_address_and_is_asked_to_reconnect(start, identity):
    server = start(*identity.flags, policy="rules: [{name: a, key: [ip], limit: 2/day}]")
    connection = connect(server, "http", identity)
    assert connection.ask(request("GET", "/v1/auth")).status == 200
    assert not server.upgrade()
    reply = connection.ask(request("GET", "/v1/auth"))
    assert ("r=0" in reply.headers["RateLimit"], reply.headers["Connection"]) == (True, "close")
    assert connection.has_ended()


def test_a_stop_of_the_old_process_ends_its_relays(start, identity):
    server = start(*identity.flags)
    wire = connect(server, "resp", identity)
    assert not server.upgrade()
    with ThreadPoolExecutor() as pool:
        pool.submit(wire.socket.sendall, wire.tunnel.seal(command("ECHO", "x" * 8000) * 500))
        assert [wire.read() for _ in range(500)] == ["x" * 8000] * 500
    server.process.terminate()
    assert wire.has_ended()
    wire.close()
    assert server.process.wait(PATIENCE_SECONDS) == 0
    assert connect(server, "resp", identity).ask("PING") == "PONG"


def test_held_replies_hold_up_nobody_else(start, tmp_path):
    (tmp_path / "limits").mkdir()
    (tmp_path / "limits/edge.yaml").write_text(CONFIG)
    server = start("--state", tmp_path / "state.db", "--envoy-config", tmp_path / "limits",
                   policy="rules: [{name: a, algorithm: leaky_bucket, limit: 1/3s, burst: 9}]")
    parked = Http2(server)
    parked.send(b"".join(whole_call(stream, call(descriptor(parked="a"))) for stream in (1, 3)))
    assert parked.response()[0] == 1
    held = server.connect()
    assert held.ask(request("GET", "/v1/auth")).status == 200
    before = server.remaining("")
    held.send(request("GET", "/v1/auth"))
    until(lambda: server.remaining("") < before or select.select([held.socket], [], [], 0)[0])
    held.send(request("GET", "/readyz"))
    assert not server.upgrade()
    assert server.post("/v1/check").status == 200
    assert [held.read().status, held.read().json] == [200, {"status": "ok"}]
    assert not has_ended(server.pids[0])  # the call that is parked for an hour
    parked.close()
    server.process.wait(PATIENCE_SECONDS)


def test_a_grpc_call_that_comes_too_late_is_refused_and_not_charged(start):
    server = start()
    client = Client(server)
    with client.channel:
        watch = client.watch("")
        assert next(watch) == SERVING
        slow = Http2(server)
        data = whole_call(1, call(descriptor(user="a")))
        slow.send(frame(PING, bytes(8)) + data[:-1])
        slow.next(PING)
        assert not server.upgrade()
        slow.next(GOAWAY)
        slow.send(data[-1:])
        assert slow.next(RST_STREAM).payload[-1] == REFUSED_STREAM
        assert list(watch) == [SERVING]
        assert client.ask(descriptor(user="a")).remaining == [LIMIT - 1]


def break_policy(server):
    server.policy.write_text("rules: [{name: a, limit: 1/eon}]")
    return "has ended"


def need_a_state_file(server):
    """This shows only when the new process makes its engine, after the old one has closed its."""
    server.policy.write_text(POLICY + "    durable: true\n")
    return "has ended"


def break_program(server):
    server.replace_program("#!/bin/sh\nexit 1\n")
    return "has ended"


def remove_program(server):
    server.link.unlink()
    return "No such file"


def send_an_unknown_format(server):
    """The number is in the first parcel's memory file, after the word "format"."""
    server.replace_program(f"""#!{sys.executable}
import os, socket, sys
with socket.fromfd(3, socket.AF_UNIX, socket.SOCK_SEQPACKET) as channel:
    parcel = memoryview(channel.recvmsg(1, 64, socket.MSG_PEEK)[1][0][2]).cast("i")[0]
if os.pread(parcel, 12, 0) == b"format\\0\\0" + (1).to_bytes(4, sys.byteorder):
    os.pwrite(parcel, (2).to_bytes(4, sys.byteorder), 8)
os.execv("{server.link.resolve()}", sys.argv)
""")
    return "has ended"


@pytest.mark.parametrize("damage", [break_policy, need_a_state_file, break_program, remove_program,
                                    send_an_unknown_format])
def test_if_the_new_process_fails_the_old_one_goes_on(start, program, damage):
    server = start()
    with Load() as load:
        add_every_client(load, server)
        cause = damage(server)
        assert cause in server.upgrade()
        assert ("does not fit" in server.log) == (damage is send_an_unknown_format)
        load.await_replies()
        server.policy.write_text(POLICY)
        server.replace_program(f'#!/bin/sh\nexec "{program}" "$@"\n')
        assert not server.upgrade()
        load.await_replies()
    load.assert_exact(server)


def test_the_old_process_takes_its_state_file_and_relays_back(start, tmp_path, identity, program):
    server = start("--state", tmp_path / "state.db", *identity.flags)
    server.replace_program(f'#!/bin/sh\nexec "{program}" "$@" --state "{tmp_path}"\n')
    with Load() as load:
        add_every_client(load, server, identity)
        assert "has ended" in server.upgrade()
        load.await_replies()
    load.assert_exact(server, identity)


def test_no_upgrade_while_use_is_in_memory_alone(start, tmp_path):
    with Redis(tmp_path) as redis:
        server = start("--redis", redis.url)
        redis.stop()
        admin = connect(server, "admin")
        until(lambda: b'store_up{store="redis"} 0' in admin.ask(request("GET", "/metrics")).body)
        left = server.post("/v1/check", "user=a").json["remaining"]
        assert server.upgrade() == 'the store "redis" is down'
        assert server.remaining("user=a") == left


def test_a_stall_that_begins_during_an_upgrade_loses_no_use_and_no_block(start, tmp_path, program):
    with Redis(tmp_path) as redis:
        server = start("--redis", redis.url, "--redis-timeout", "500ms", policy=POLICY + """
  - {name: login, match: {login: "*"}, limit: 1/day, block_for: 30d}""")
        assert [server.post("/v1/check", "login=a").status for _ in range(2)] == [200, 429]
        gate = tmp_path / "gate"
        os.mkfifo(gate)
        # The new process is told of a Redis that stays up, so that only the old one can object.
        with Redis(tmp_path) as other, ThreadPoolExecutor() as pool:
            server.replace_program(f'#!/bin/sh\ncat "{gate}"\n'
                                   f'exec "{program}" "$@" --redis {other.url}\n')
            outcome = pool.submit(server.upgrade)
            kept = server.connect()
            opened = gate.open("w")
            with redis.paused():
                with opened:
                    assert kept.ask(post("/v1/check", "user=a&cost=40")).json["fell_back"]
                assert outcome.result()
                assert kept.ask(post("/v1/check", "login=a")).json["reason"] == "blocked"
                assert server.remaining("user=a") == LIMIT - 40
        server.replace_program(f'#!/bin/sh\nexec "{program}" "$@"\n')
        until(lambda: not server.upgrade())
        assert kept.ask(post("/v1/peek", "user=a")).json["remaining"] == LIMIT - 40


@pytest.mark.parametrize("is_stopped", [False, True], ids=["upgrade", "stop"])
def test_a_process_first_puts_back_what_an_emptied_redis_lacks(start, tmp_path, is_stopped):
    batches = [[{"attributes": {"user": f"{batch}.{key}"}} for key in range(1000)]
               for batch in range(10)]
    with Redis(tmp_path) as redis:
        server = start("--redis", redis.url, "--redis-timeout", "20s")
        for batch in batches:
            assert server.post("/v1/batch", batch).status == 200
        redis.client.flushall()
        assert server.remaining("user=0.0") == LIMIT - 1
        if is_stopped:
            server.process.terminate()
            server.process.wait(PATIENCE_SECONDS)
            server = start("--redis", redis.url, "--redis-timeout", "20s", folder=redis.folder)
        else:
            until(lambda: not server.upgrade())
        for batch in batches:
            assert {answer["remaining"] for answer
                    in server.post("/v1/batch", batch).json} == {LIMIT - 2}


def test_a_mistake_in_the_envoy_folder_leaves_the_old_process_serving(start, tmp_path):
    (tmp_path / "limits").mkdir()
    (tmp_path / "limits/edge.yaml").write_text(CONFIG)
    server = start("--envoy-config", tmp_path / "limits")
    server.post("/v1/check", "user=a")
    (tmp_path / "limits/edge.yaml").write_text("domain: [")
    assert "has ended" in server.upgrade()
    assert server.remaining("user=a") == LIMIT - 1


@pytest.mark.parametrize("password", [None, "wrong"])
def test_a_new_process_that_cannot_log_in_to_redis_does_not_take_over(start, tmp_path, password):
    secret = tmp_path / "password"
    secret.write_text("sesame")
    with Redis(tmp_path, password="sesame") as redis:
        server = start("--redis", f"{redis.url}?password_file={secret}", "--redis-timeout", "20s")
        server.post("/v1/check", "user=a")
        secret.write_text(password) if password else secret.unlink()
        assert "has ended" in server.upgrade()
        assert server.remaining("user=a") == LIMIT - 1


def test_systemd_is_told_which_process_serves(start, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        systemd.settimeout(PATIENCE_SECONDS)
        server = start(env={"NOTIFY_SOCKET": str(tmp_path / "notify")})
        main = server.pids[0]
        for _ in range(3):
            news, [(_, _, credentials)], *_ = systemd.recvmsg(256, 256)
            assert memoryview(credentials).cast("i")[0] == main  # NotifyAccess=main hears no other
            main = server.pids[-1]
            assert {f"MAINPID={main}", "READY=1"} < set(news.decode().split("\n"))
            assert not server.upgrade()


def test_a_long_batch_that_nobody_reads_is_counted_whole_before_the_handover(start):
    server = start(policy="rules:\n" + "".join(
        f"- {{name: {'r' * 50}{number}, limit: 1/400d, burst: 5000}}\n" for number in range(200)))
    connection = server.connect()
    connection.send(post("/v1/batch", [{}] * 1000))
    assert select.select([connection.socket], [], [], PATIENCE_SECONDS)[0]
    assert not server.upgrade()
    assert server.post("/v1/peek").json["remaining"] == 4000
