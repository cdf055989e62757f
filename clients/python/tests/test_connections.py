"""Ways to the server, kept connections, retries and forks."""

import asyncio
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ration_client import AsyncRation, Ration, RationError, RationUnavailable
from servers import PATIENT_S, Listener, Relay, Server, eventually, read_message

IDLE_S = 0.6  # after which a connection may be stale


def test_tls_and_token(connect, tmp_path, who, monkeypatch):
    cert, key, token = tmp_path / "cert.pem", tmp_path / "key.pem", tmp_path / "token"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=localhost", "-addext",
                    "subjectAltName=DNS:localhost", "-out", cert, "-keyout", key],
                   check=True, capture_output=True)
    token.write_text("sesame\n")
    with Server(tmp_path, "--tls-cert", cert, "--tls-key", key, "--token", "sesame") as server:
        url = server.url.replace("127.0.0.1", "localhost")
        client = connect(url, token="sesame", ca=cert)
        large = {**who("two"), **{f"a{n}": "x" * 8000 for n in range(60)}}
        assert [client.check(large).remaining for _ in range(2)] == [1, 0]

        with pytest.raises(RationError) as caught:
            connect(url, token="wrong", ca=cert.read_text()).check(large)
        assert caught.value.status == 401
        for stranger in (connect(url, token="sesame"), connect(server.url, ca=cert)):
            with pytest.raises(RationUnavailable, match="certificate verify failed"):
                stranger.check()

        monkeypatch.setenv("RATION_SERVER", url)
        monkeypatch.setenv("RATION_CA_FILE", str(cert))
        monkeypatch.setenv("RATION_TOKEN_FILE", str(token))
        assert connect().check()
        monkeypatch.delenv("RATION_TOKEN_FILE")
        monkeypatch.setenv("RATION_TOKEN", "sesame")
        assert connect().check()


def test_unix_socket_and_a_restart_between_calls(connect, tmp_path_factory, who):
    folder = tmp_path_factory.mktemp("unix")
    address = f"unix:{folder}/s"
    client, ann = connect(address), who("two")
    for _ in range(2):
        with Server(folder, address=address):
            assert client.check(ann).remaining == 1


def test_only_a_call_on_an_idle_connection_has_a_key_and_is_repeated(connect, server, who):
    ann = {**who("many"), "Idempotency-Key": "the user's"}
    with Relay(server) as relay:
        client = connect(relay.url)
        for _ in range(20):
            client.check(ann)
        assert relay.connection_count == 1
        assert sum("idempotency_key" in item for [item] in relay.batches) < 3

        keys = set()
        for expected in (21, 22):
            time.sleep(IDLE_S)
            relay.replies_to_lose = 1
            assert client.check(ann).repeated and server.used(ann) == expected
            assert relay.batches[-1] == relay.batches[-2]
            keys.add(relay.batches[-1][0]["idempotency_key"])
        assert len(keys) == 2

        client.close()
        relay.replies_to_lose = 1
        with pytest.raises(RationUnavailable):
            client.check(ann)
        assert server.used(ann) == 23


def test_a_connection_is_idle_from_its_request_as_the_reply_may_be_read_late(server):
    with Relay(server) as relay:
        client, relay.delay_s = Ration(relay.url, timeout=PATIENT_S), IDLE_S
        client.peek()
        relay.delay_s, relay.replies_to_lose = 0, 1
        assert client.check()


def test_threads_share_a_client(server, who):
    client, ann = Ration(server.url, timeout=PATIENT_S), who("many")
    with ThreadPoolExecutor(8) as pool:
        used = pool.map(lambda _: client.check(ann).rules[0]["used"], range(400))
    assert sorted(used) == list(range(1, 401))


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_a_forked_child_has_its_own_connections_and_leaves_the_parents_ticket(server, who):
    ann, bob = who("slot"), who("lease")
    with Relay(server) as relay:
        client = Ration(relay.url, timeout=PATIENT_S)
        async_client = AsyncRation(relay.url, timeout=PATIENT_S)
        asyncio.run(async_client.check())
        with client.turn(ann) as turn:
            eventually(lambda: client._session.renewals._hold_for_s)
            before = relay.connection_count
            if (child := os.fork()) == 0:
                try:
                    turn.pause("0")
                    turn.end()
                    assert asyncio.run(async_client.check())
                    with client.turn(bob):
                        time.sleep(1.5)  # it needs its own thread to renew
                        assert not client.check(bob)
                    os._exit(0)
                finally:
                    os._exit(1)
            assert os.waitpid(child, 0)[1] == 0
            assert relay.connection_count >= before + 3 and server.used(ann) == 1

            before = relay.connection_count
            assert asyncio.run(async_client.check()) and not client.check(ann)
            assert relay.connection_count == before


@pytest.mark.parametrize("reply, error", [
    (b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n", RationUnavailable),
    (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n[", RationUnavailable),
    (b"HTTP/1.1 503 No\r\nContent-Type: application/problem+json\r\nContent-Length: 15\r\n\r\n"
     b'{"detail":"no"}', RationError),
    (b"HTTP/1.0 404 Not Found\r\n\r\n<html>", RationError),
    (b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n[1]", RationError),
    (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", RationError),
    (b"-ERR unknown command\r\n", RationError),
])
def test_other_servers(connect, reply, error):
    with Listener(lambda peer: read_message(peer) and peer.sendall(reply)) as other:
        with pytest.raises(error):
            connect(other.url).check()
