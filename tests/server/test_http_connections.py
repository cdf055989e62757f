"""How bytes travel: keep-alive, pipelines, slow clients and many clients."""

import os
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import post, request, send_until_held_back, until

HEALTH = request("GET", "/healthz")


def chunked(target, *chunks):
    body = b"".join(b"%x;note=1\r\n%s\r\n" % (len(chunk), chunk) for chunk in chunks)
    head = request("POST", target, "", {"Transfer-Encoding": "chunked"})
    return head + body + b"0\r\nHost: a.trailer.example\r\n\r\n"


@pytest.mark.parametrize("version, asked, answered, stays_open", [
    ("HTTP/1.1", None, None, True), ("HTTP/1.1", "close", "close", False),
    ("HTTP/1.0", None, "close", False), ("HTTP/1.0", "Keep-Alive", "keep-alive", True)])
def test_keep_alive(server, version, asked, answered, stays_open):
    connection = server.connect()
    user = f"user={version}-{asked}"
    first = request("GET", "/healthz", "", {"Connection": asked}, version)
    assert connection.ask(first + post("/v1/check", user)).headers.get("Connection") == answered
    assert connection.read().status == 200 if stays_open else connection.has_ended()
    assert server.remaining(user) == (4 if stays_open else 5)


def test_an_upgrade_request_is_served_as_it_is(server):
    upgrade = {"Connection": "Upgrade", "Upgrade": "h2c"}
    connection = server.connect()
    connection.send(request("POST", "/v1/check?user=up", "", upgrade) +
                    request("POST", "/v1/check", "user=up", upgrade) + post("/v1/check?user=up"))
    assert [connection.read().json["remaining"] for _ in range(3)] == [4, 3, 2]


def test_a_pipeline_is_answered_in_order(server):
    group = (post("/v1/check", "team=line") + post("/nothing") + b"\r\n" + HEALTH +
             post("/v1/batch", [{"attributes": {"team": "line"}}] * 2))
    connection = server.connect()
    with ThreadPoolExecutor() as pool:
        pool.submit(connection.send, group * 333)
        for remaining in range(999, 1, -3):
            check, missing, health, batch = (connection.read() for _ in range(4))
            assert (missing.status, health.json) == (404, {"status": "ok"})
            assert [item["remaining"] for item in (check.json, *batch.json)] == [
                remaining, remaining - 1, remaining - 2]


def test_requests_before_a_broken_one_are_answered(server):
    connection = server.connect()
    check = post("/v1/check", "user=before")
    connection.send(check + b"nonsense\r\n\r\n" + check)
    assert [connection.read().status, connection.read().status] == [200, 400]
    assert connection.has_ended()
    assert server.remaining("user=before") == 4


def test_a_byte_at_a_time(serve):
    server = serve("--threads", "1")
    slow, other = server.connect(), server.connect()
    data = (post("/v1/check?cost=2", {"attributes": {"user": "slow"}}) +
            chunked("/v1/check", b"user=", b"slow") + b"GET / HTTP/1.1\r\nA: b\r\n c")
    for byte in data:
        slow.send(bytes([byte]))
        # The one thread has then read that byte, and used its shared buffers for someone else.
        assert other.ask(post("/v1/peek", "user=other")).json["remaining"] == 5
    assert [slow.read().json["remaining"], slow.read().json["remaining"]] == [3, 2]
    assert "folded" in slow.read().problem(400)


def test_100_continue_comes_in_its_turn(server):
    connection = server.connect()
    waiting = request("POST", "/v1/check", "", {"Expect": "100-Continue", "Content-Length": 9})
    connection.send(post("/v1/check", "user=wait") + waiting)
    assert [connection.read().status, connection.read().status] == [200, 100]
    assert connection.ask(b"user=wait").json["remaining"] == 3


def test_a_half_closed_client_gets_its_replies(server):
    connection = server.connect()
    check = post("/v1/check", "team=half")
    connection.send(check * 300 + check[:-1])
    connection.socket.shutdown(socket.SHUT_WR)
    assert [connection.read().json["remaining"] for _ in range(300)] == list(range(999, 699, -1))
    assert "middle of a request" in connection.read().problem(400)
    assert connection.has_ended()


def test_many_connections_on_many_threads_admit_exactly_the_limit(serve):
    server = serve("--threads", "4")

    def statuses(connection):
        return [connection.ask(post("/v1/check", "team=race")).status for _ in range(50)]

    with ThreadPoolExecutor(32) as pool:
        seen = sum(pool.map(statuses, [server.connect() for _ in range(32)]), [])
    assert (seen.count(200), seen.count(429)) == (1000, 600)


def test_a_client_that_does_not_read_is_held_back_and_loses_nothing(serve, tmp_path):
    server = serve("--threads", "1", "--http", f"unix:{tmp_path}/s")
    deaf, other = server.connect(), server.connect()
    charge = post("/v1/charge", "team=deaf&cost=0")
    sent = send_until_held_back(deaf.socket, charge * 100_000, lambda: other.ask(HEALTH))
    assert all(deaf.read().status == 200 for _ in range(sent // len(charge)))


def test_a_client_that_vanishes_disturbs_nobody(server):
    for data in (HEALTH * 1000, HEALTH[:-1], b""):
        connection = server.connect()
        connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, b"\1\0\0\0\0\0\0\0")
        connection.send(data)
        connection.close()
        assert server.ask(HEALTH).status == 200


def test_connections_are_capped_below_the_limit_on_files(serve):
    server = serve("--threads", "1", prefix=["prlimit", "--nofile=64"])
    admitted = [server.connect() for _ in range(19)]
    assert server.connect().has_ended()
    server.await_log("refusing connections")
    assert all(connection.ask(HEALTH).status == 200 for connection in admitted)

    admitted[0].socket.shutdown(socket.SHUT_WR)
    assert admitted[0].has_ended()
    assert server.ask(HEALTH).status == 200


def test_an_idle_client_is_probed(server):
    connection = server.connect()
    assert connection.ask(HEALTH).status == 200
    ends = (rf"0100007F:{port:04X}" for _, port in (connection.socket.getpeername(),
                                                    connection.socket.getsockname()))
    keepalive_timer = " ".join(ends) + r" 01 \S+ 02:(\w+)"
    ticks = until(lambda: re.search(keepalive_timer, Path("/proc/net/tcp").read_text()))[1]
    assert 200 < int(ticks, 16) / os.sysconf("SC_CLK_TCK") <= 300


def test_closed_connections_leave_no_file_open(serve):
    server = serve()

    def file_count():
        with os.scandir(f"/proc/{server.process.pid}/fd") as files:
            return sum(1 for _ in files)

    for _ in range(2):  # each loop opens a spare file with its first connection
        assert server.connect().ask(HEALTH).status == 200
    before = file_count()
    for data in [HEALTH, b"nonsense\r\n"] * 20:
        server.ask(data)
    until(lambda: file_count() == before)
