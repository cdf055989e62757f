"""A server that stops answers all that it has charged, and says beforehand that it is not ready."""

import signal
import socket
import threading

import grpc
import pytest
from busy_clients import (LIMIT, LISTENERS, POLICY, Load, connect, grpc_checks, http_checks,
                          resp_checks, status_reads)
from envoy_wire import GOAWAY, PING, Http2, call, descriptor, frame, whole_call
from harness import PATIENCE_SECONDS, post, request, until
from redis_servers import Redis
from resp_wire import command

ACK = 1


def until_refused(client):
    with pytest.raises(grpc.RpcError) as error:
        yield from client
    assert error.value.code() == grpc.StatusCode.UNAVAILABLE


@pytest.mark.parametrize("has_tls", [False, True], ids=["plain", "tls"])
def test_busy_clients_get_every_reply(serve, tmp_path, identity, has_tls):
    state = ("--state", tmp_path / "state.db")
    tls = identity if has_tls else None
    server = serve(*state, *(tls.flags if tls else ()), policy=POLICY, env=LISTENERS)
    with Load() as load:
        for _ in range(32):
            load.add(http_checks(connect(server, "http", tls)))
        load.add(status_reads(connect(server, "admin", tls)))
        load.add(until_refused(grpc_checks(server, tls)))
        load.await_replies()
        server.process.send_signal(signal.SIGTERM)
        load.join()
    server.stop()
    load.assert_exact(serve(*state, policy=POLICY))


def test_a_pipeline_that_never_pauses_ends_after_a_reply(serve, tmp_path, identity):
    state = ("--state", tmp_path / "state.db")
    server = serve(*state, *identity.flags, policy=POLICY, env=LISTENERS)
    with Load() as load:
        load.add(resp_checks(connect(server, "resp", identity), 16))
        load.await_replies()
        server.process.send_signal(signal.SIGTERM)
        load.join()
    server.stop()
    load.assert_exact(serve(*state, policy=POLICY))


def test_replies_that_wait_in_the_socket_survive_later_input(serve, tmp_path):
    state = ("--state", tmp_path / "state.db")
    server = serve(*state, policy=POLICY, env=LISTENERS)
    wire = connect(server, "resp")
    wire.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    check, count = command("RATION.CHECK", "user", "a"), 10000
    sender = threading.Thread(target=wire.send, args=[check * count])
    sender.start()
    until(lambda: server.remaining("user=a") == LIMIT - count)
    sender.join()
    witnesses = [connect(server, "resp") for _ in range(2)]  # one on each thread
    assert [witness.ask("PING") for witness in witnesses] == ["PONG", "PONG"]
    server.process.send_signal(signal.SIGTERM)
    assert all(witness.has_ended() for witness in witnesses)
    wire.send(check)
    told = []
    while wire.input.peek(1):
        told.append(wire.read()[1])
    server.stop()
    assert len(told) >= count
    assert serve(*state, policy=POLICY).remaining("user=a") == told[-1]


def test_a_call_that_crosses_the_goaway_is_answered(serve):
    server = serve(policy=POLICY, env=LISTENERS)
    connection = Http2(server)
    connection.send(frame(PING, bytes(8)))
    connection.next(PING)
    server.process.send_signal(signal.SIGTERM)
    connection.next(GOAWAY)
    ping = connection.next(PING)
    connection.send(whole_call(1, call(descriptor(user="a"))) + frame(PING, ping.payload, 0, ACK))
    rest = list(connection.frames())
    assert [each.payload[:8] for each in rest if each.kind == GOAWAY] == [b"\0\0\0\1\0\0\0\0"]
    assert [each.stream for each in rest if each.stream] == [1, 1, 1]
    connection.close()
    server.process.wait(PATIENCE_SECONDS)


@pytest.mark.parametrize("terms, status", [
    ("on_store_error: deny", 503), ("durable: true", 503), ("on_store_error: local", 200),
    ("on_store_error: deny, shadow: true", 200), ("sharing: local", 200)])
def test_it_is_not_ready_while_a_rule_denies_for_want_of_redis(serve, tmp_path, terms, status):
    def probe(path):
        return {each.ask(request("GET", path)).status for each in listeners}

    with Redis(tmp_path) as redis:
        server = serve("--redis", redis.url, "--token", "a", "--admin-token", "b", env=LISTENERS,
                       policy=f"rules: [{{name: a, limit: 9/day, {terms}}}]")
        listeners = [connect(server, "http"), connect(server, "admin")]
        until(lambda: probe("/readyz") == {200})
        redis.stop()
        until(lambda: b'ration_store_up{store="redis"} 0'
              in listeners[1].ask(request("GET", "/metrics")).body)
        assert (probe("/readyz"), probe("/healthz")) == ({status}, {200})
        redis.start()
        until(lambda: probe("/readyz") == {200})
        server.stop()


def test_it_is_not_ready_while_a_rule_denies_for_want_of_the_state_file(serve, tmp_path):
    server = serve("--state", tmp_path / "state.db",
                   policy="rules: [{name: a, limit: 9/day, durable: true, on_store_error: deny}]")
    assert server.ask(request("GET", "/readyz")).json == {"status": "ok"}
    (tmp_path / "state.db").unlink()
    assert server.ask(post("/v1/check")).status == 503
    assert '"state" is down' in server.ask(request("GET", "/readyz")).problem(503)
    server.kill()
