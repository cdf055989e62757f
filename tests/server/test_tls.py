"""TLS on the HTTP listener, and the files that it needs."""

import json
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PATIENCE_SECONDS, launcher, post, request
from tls_peer import Identity, Tunnel, make_identity, openssl

HEALTH = request("GET", "/healthz")


@pytest.fixture(scope="module")
def server(program, identity):
    with launcher(program, identity.cert.parent) as launch:
        yield launch(*identity.flags, "--threads", "1")


@pytest.fixture
def connect(server, identity):
    def connect_securely(context=None):
        connection = server.connect()
        return connection, Tunnel(connection, context or identity.client_context())
    return connect_securely


def curl(*arguments):
    return subprocess.run(["curl", "-q", "-sS", "--noproxy", "*", *arguments], text=True,
                          capture_output=True, timeout=PATIENCE_SECONDS, check=False)


@pytest.mark.parametrize("version", ["1.2", "1.3"])
def test_curl_is_limited(server, identity, version):
    outcome = curl("--cacert", identity.cert, "--tls-max", version, "--http2", "-d",
                   f"user=curl{version}", "-w", "%{stderr}%{http_code}/%{num_connects} ",
                   *[f"{server.address}/v1/check"] * 6)
    assert outcome.stderr.split() == ["200/1", *["200/0"] * 4, "429/0"]


def test_a_client_that_refuses_the_certificate_disturbs_nobody(server, connect):
    assert "certificate" in curl(f"{server.address}/healthz").stderr
    assert connect()[0].ask(HEALTH).status == 200


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion.TLSv1_1 is deprecated")
def test_versions_before_1_2_are_refused(connect, identity):
    context = identity.client_context()
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises(ssl.SSLError, match="ALERT_PROTOCOL_VERSION"):
        connect(context)


def test_a_body_of_the_largest_size_and_its_long_reply(connect):
    connection, _ = connect()
    body = json.dumps([{"attributes": {"team": "large"}}] * 1000).ljust(2**20)
    reply = connection.ask(request("POST", "/v1/batch", body))
    assert [item["remaining"] for item in reply.json] == list(range(999, -1, -1))
    assert "1 MiB" in connection.ask(request("POST", "/v1/batch", body + " ")).problem(413)
    assert connection.has_ended()


@pytest.mark.parametrize("ending", ["close_notify", "shutdown"])
def test_a_half_closed_client_gets_every_reply_of_a_long_pipeline(connect, ending):
    connection, tunnel = connect()
    check = post("/v1/check", f"team={ending}")
    records = tunnel.seal(check * 2000 + check[:-1], is_last=ending == "close_notify")

    def send():
        connection.socket.sendall(records)
        if ending == "shutdown":
            connection.socket.shutdown(socket.SHUT_WR)

    with ThreadPoolExecutor() as pool:
        pool.submit(send)
        remaining = [connection.read().json["remaining"] for _ in range(2000)]
    assert remaining == [*range(999, -1, -1), *[0] * 1000]
    assert "middle of a request" in connection.read().problem(400)
    assert connection.has_ended()


def test_a_byte_at_a_time(connect):
    (slow, tunnel), (other, _) = connect(), connect()
    check = post("/v1/check", "user=slow")
    for byte in tunnel.seal(check[:20]) + tunnel.seal(check[20:]):
        slow.socket.sendall(bytes([byte]))
        assert other.ask(HEALTH).status == 200
    assert slow.read().json["remaining"] == 4


def test_a_damaged_record_runs_nothing(connect):
    connection, tunnel = connect()
    record = tunnel.seal(post("/v1/check", "user=damaged"))
    connection.socket.sendall(record[:-1] + bytes([record[-1] ^ 1]))
    with pytest.raises(ssl.SSLError, match="BAD_RECORD_MAC"):
        connection.read()
    assert connect()[0].ask(post("/v1/peek", "user=damaged")).json["remaining"] == 5


def test_plain_text_is_told_of_tls_and_runs_nothing(server, connect):
    plain = server.connect()
    assert "https://" in plain.ask(post("/v1/check", "user=plain")).problem(400)
    assert plain.has_ended()
    assert connect()[0].ask(post("/v1/peek", "user=plain")).json["remaining"] == 5


def test_a_stalled_handshake_holds_up_nobody(server, connect):
    stalled = server.connect()
    stalled.send(b"\x16\x03\x01\x02\x00\x01")
    assert connect()[0].ask(HEALTH).status == 200
    stalled.socket.shutdown(socket.SHUT_WR)
    assert stalled.has_ended()


def test_a_chain_as_a_windows_editor_saves_it(serve, tmp_path, identity):
    middle = make_identity(tmp_path, "middle", identity)
    leaf = make_identity(tmp_path, "leaf", middle)
    for path, text in [(leaf.cert, leaf.cert.read_text() + middle.cert.read_text()),
                       (leaf.key, leaf.key.read_text())]:
        path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    server = serve(*leaf.flags)
    assert curl("--cacert", identity.cert, f"{server.address}/healthz").stdout.startswith("{")


def test_a_unix_socket_has_no_tls(serve, tmp_path, identity):
    serve(*identity.flags, "--http", f"unix:{tmp_path}/s")
    outcome = curl("--unix-socket", tmp_path / "s", "-d", "user=a", "http://localhost/v1/check")
    assert json.loads(outcome.stdout)["remaining"] == 4


def test_a_wrong_file_is_named(run, tmp_path, identity):
    def assert_refused(flags, cause):
        outcome = run("serve", "--limit", "1/s", "--http", "127.0.0.1:0", *flags,
                      env={"RATION_ADMIN": "off"})
        assert outcome.returncode == 2
        assert cause in outcome.stderr

    missing, empty, locked, other_kind = (tmp_path / name for name in "abcd")
    empty.touch()
    openssl("pkey", "-in", identity.key, "-aes128", "-passout", "pass:secret", "-out", locked)
    openssl("genpkey", "-algorithm", "ed25519", "-out", other_kind)
    for cert in [missing, empty, tmp_path, identity.key]:
        assert_refused(Identity(cert, identity.key).flags, f"{cert} as a PEM certificate")
    for key in [missing, empty, locked, other_kind, identity.cert, make_identity(tmp_path).key]:
        assert_refused(Identity(identity.cert, key).flags, f"{key} as the certificate's")
    assert_refused(identity.flags[:2], "give both")
    assert_refused(identity.flags[2:], "give both")
