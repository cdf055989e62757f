"""A server that is down or hung."""

import contextlib
import logging
import socket
import subprocess
import sys
import threading
import time

import pytest

from ration_client import Decision, Ration, RationError, RationUnavailable
from ration_client._calls import Call
from ration_client._denials import Denials
from ration_client._outbound import _Queueing
from ration_client.wsgi import RationMiddleware
from servers import PATIENT_S, Listener, Relay, Server, eventually

TIMEOUT_S = 0.5


def seconds_to_fail(call):
    started = time.monotonic()
    with pytest.raises(RationUnavailable):
        call()
    return time.monotonic() - started


def attempt(call):
    with contextlib.suppress(RationUnavailable):
        return call()


@pytest.fixture
def start(tmp_path_factory):
    """Starts a server, at the same address each time."""
    folder = tmp_path_factory.mktemp("unix")
    return lambda: Server(folder, address=f"unix:{folder}/s")


def test_one_call_waits_for_a_hung_server_and_its_late_ticket_is_released(connect, server, who):
    ann = who("slot")
    with Relay(server) as relay:
        client = connect(relay.url, timeout=TIMEOUT_S)
        with server.hung():
            assert TIMEOUT_S <= seconds_to_fail(lambda: client.check(ann)) < TIMEOUT_S * 1.9
            until = time.monotonic() + TIMEOUT_S * 1.5  # past the first try to reach it again
            while time.monotonic() < until:
                assert seconds_to_fail(client.check) < TIMEOUT_S * 0.8
                time.sleep(0.02)
        eventually(lambda: any(item["op"] == "release" for batch in relay.batches for item in batch)
                   and server.used(ann) == 0)
        eventually(lambda: attempt(client.check))


def test_a_late_answer_ends_no_outage(server, who):
    with Relay(server) as relay:
        client, relay.delay_s = Ration(relay.url, timeout=0.1), 0.3
        seconds_to_fail(lambda: client.check(who("slot")))
        eventually(lambda: any(item["op"] == "release" for sent in relay.batches for item in sent))
        seconds_to_fail(client.peek)
        assert not any(item["op"] == "peek" for sent in relay.batches for item in sent)


def test_the_timeout_covers_a_trickling_reply_and_a_hung_name_lookup(connect, monkeypatch):
    def trickle(peer):
        peer.sendall(b"HTTP/1.1 200 ")
        for _ in range(400):
            peer.sendall(b"H")
            time.sleep(0.01)

    with Listener(trickle) as slow:
        assert seconds_to_fail(connect(slow.url, timeout=0.1).peek) < 2

    resolve, over = socket.getaddrinfo, threading.Event()

    def hang(host, port, **options):
        if host == "localhost" and not options["flags"]:
            over.wait(PATIENT_S)
            raise socket.gaierror("no such name")
        return resolve(host, port, **options)

    monkeypatch.setattr(socket, "getaddrinfo", hang)
    assert seconds_to_fail(connect(slow.url.replace("127.0.0.1", "localhost"), 0.1).peek) < 2
    over.set()


def test_the_denied_stay_denied(connect, start, who):
    ann, bob, cy, dee, eve = who("two"), who("two"), who("brief"), who("banned"), who("two")
    with start() as server:
        client = connect(server.url)
        for attributes in (ann, ann, bob, eve, eve):
            assert client.check(attributes)
        assert not any([client.check({**ann, "path": "/a"}), client.check(ann, 2),
                        client.check(bob, 2), client.check(dee), client.check(eve)])
        client.reset(eve, "two")
        assert client.check(eve)
        eventually(lambda: not client.check(cy))

    denial = client.check({**ann, "path": "/b"})
    assert not denial and denial.remembered and (denial.status, denial.denied_by) == (429, ["two"])
    assert denial.message == "Slow down, s'il vous plaît." and 1700 < denial.retry_after < 1800
    assert 0 <= int(denial.headers["Retry-After"]) - denial.retry_after < 1
    assert client.check(bob, 3).allowed is False and client.check(dee).retry_after is None
    with pytest.raises(RationError, match="not text"):
        client.check(ann, "1")
    for call in (lambda: client.check(bob, 1), lambda: client.check(ann, rules="many"),
                 lambda: client.check(eve), lambda: client.check(who("two")),
                 lambda: client.charge(ann)):
        assert attempt(call) is None
    eventually(lambda: attempt(lambda: client.check(cy)) is None)

    with start():
        eventually(lambda: client.check(ann))


def test_a_turn_does_not_sleep_until_a_slot_would_have_run_out(start, who):
    ann, bob = who("slot"), who("two")
    with start() as server:
        client = Ration(server.url, timeout=PATIENT_S)
        assert [bool(client.check(user)) for user in (ann, ann, bob, bob, bob)] == [1, 0, 1, 1, 0]
    assert client.check(ann).remembered and _Queueing(None).sleep_s(client.check(ann)) < 1
    assert _Queueing(None).sleep_s(client.check(bob)) > 1700


def test_the_memory_of_denials_is_bounded():
    denials = Denials()
    denial = Decision.without_server(allowed=False, retry_after=60, denied_on=["user"])
    for user in range(10_001):
        denials.note(Call("check", {"user": user}), denial)
    assert denials.recall(Call("check", {"user": 0})) is None
    assert denials.recall(Call("check", {"user": 1})).allowed is False


def test_a_turn_that_ends_in_an_outage_is_settled_afterwards(connect, server, who):
    ann = who("tokens")
    client = connect(server.url, timeout=TIMEOUT_S)
    with contextlib.ExitStack() as outage, client.turn(ann, 400) as turn:
        outage.enter_context(server.hung())
        seconds_to_fail(client.peek)
        turn.settle(150)
    eventually(lambda: server.used(ann) == 150)


def test_middleware_fails_open_and_logs_once_for_each_outage(start, who, caplog):
    def app(environ, start_response):
        start_response("200 OK", [])
        return []

    def ask(attributes):
        replies = []
        middleware({"REQUEST_METHOD": "GET", "who": attributes},
                   lambda status, headers, *_: replies.append((status[:3], dict(headers))))
        return replies[0]

    with start() as server:
        client = Ration(server.url, token="sesame", timeout=PATIENT_S)
    middleware = RationMiddleware(app, client=client, attributes=lambda environ: environ["who"])
    caplog.set_level(logging.DEBUG)
    for _ in range(2):
        ann = who("two")
        with start():
            eventually(lambda: ask(ann)[0] == "429")
        caplog.clear()
        assert [ask(who("two")) for _ in range(5)] == [("200", {})] * 5
        assert ask(ann)[0] == "429"
        [line] = [line for line in caplog.messages if server.url in line and "is back." not in line]
        assert "requests pass unlimited" in line and "sesame" not in line


@pytest.mark.parametrize("host, most_files", [("127.0.0.1", 3), ("localhost", 5)])
def test_running_out_of_files_is_no_outage(server, host, most_files):
    program = f"""
import resource, ration_client
client = ration_client.Ration("{server.url.replace("127.0.0.1", host)}", timeout={PATIENT_S})
"".encode("idna")  # imports the codec while that is possible
limits = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, ({most_files}, limits[1]))
try:
    client.check()
except ration_client.RationError as error:
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    print(error.status, client.check().allowed)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=PATIENT_S)
    assert (done.stdout, done.stderr) == (b"503 True\n", b"")


def test_a_process_sends_what_it_owes_before_it_exits(server, who):
    ann = who("tokens")
    program = f"""
import ration_client
ration_client._chores.Chore.start = lambda *_, **__: None  # its thread is too late
with ration_client.Ration("{server.url}", timeout={PATIENT_S}).turn({ann}, 400) as turn:
    pass
turn.settle(150)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=PATIENT_S)
    assert server.used(ann) == 150


def test_a_process_exits_with_a_ticket_held_and_an_outage_under_way(server, tmp_path):
    program = f"""
import ration_client
turn = ration_client.Ration("{server.url}", timeout={PATIENT_S}).turn({{"case": "lease"}})
turn.__enter__()
down = ration_client.Ration("unix:{tmp_path}/none")
try:
    down.check()
except ration_client.RationUnavailable:
    print("done")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=PATIENT_S)
    assert (done.stdout, done.stderr, done.returncode) == (b"done\n", b"", 0)
