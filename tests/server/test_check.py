"""`ration check`, against a real server and against things that are not one."""

import json
import select
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PATIENCE_SECONDS, environment, until


@pytest.fixture
def check(run, server):
    return lambda *arguments: run("check", "--server", server.address, *arguments)


def test_it_exits_0_when_allowed_and_1_when_denied(check):
    allowed = check("user=ann", "--cost", "5")
    assert (allowed.returncode, allowed.stdout) == (0, "allowed, 0 remaining\n")
    denied = check("user=ann")
    assert denied.returncode == 1
    assert denied.stdout.startswith('denied: The limit "user"')


def test_json_rules_and_awkward_values(check, server):
    value = "é &=%+\n{"
    outcome = check("--json", "--rules", "user,slots", f"user={value}", "team=a", "job=a")
    assert [rule["name"] for rule in json.loads(outcome.stdout)["rules"]] == ["user", "slots"]
    assert server.post("/v1/peek", {"attributes": {"user": value}}).json["remaining"] == 4


def test_it_prints_a_ticket_that_releases(check, server):
    ticket = check("job=printed").stdout.split("ticket ")[1].strip()
    server.post("/v1/release", {"ticket": ticket})
    assert server.remaining("job=printed") == 1


def test_ways_to_name_the_server(run, serve, server, tmp_path):
    bare = server.address.removeprefix("http://")
    unix = serve("--http", f"unix:{tmp_path}/s").address
    for address in (bare, f"{server.address}/", bare.replace("127.0.0.1", "localhost"), unix):
        assert run("check", env={"RATION_SERVER": address}).stdout == "allowed\n"


@pytest.mark.parametrize("arguments, cause", [
    (["ann"], "NAME=VALUE"), (["=ann"], "NAME=VALUE"), (["--cost", "x"], '"cost" must be'),
    (["--rules", "nope"], "nope"), (["--server", "ftp://localhost"], "http://HOST:PORT"),
    (["--server", ""], "http://HOST:PORT")])
def test_bad_input_is_exit_2(check, arguments, cause):
    outcome = check(*arguments)
    assert (outcome.returncode, outcome.stdout) == (2, "")
    assert cause in outcome.stderr


def test_no_server_is_exit_2(run):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = "127.0.0.1:%d" % unused.getsockname()[1]
        outcome = run("check", "--wait", "--server", address)
    assert outcome.returncode == 2
    assert address in outcome.stderr and "refused" in outcome.stderr


@pytest.mark.parametrize("reply, cause", [
    (b"", "hung up"), (b"+OK\r\n", "not HTTP"),
    (b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{", "hung up"),
    (b"HTTP/1.1 502 Bad Gateway\r\n\r\n<html>", "status 502"),
    (b'HTTP/1.1 400 No\r\n\r\n{"detail": "a\\u001b[2Jb"}', "a\\x1b[2Jb")])
def test_a_reply_that_is_no_decision_is_exit_2(run, reply, cause):
    def answer(listener):
        with listener.accept()[0] as peer:
            peer.recv(4096)
            peer.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(PATIENCE_SECONDS)
        pool.submit(answer, listener)
        outcome = run("check", "--server", "127.0.0.1:%d" % listener.getsockname()[1])
    assert outcome.returncode == 2
    assert cause in outcome.stderr


def test_a_reply_without_end_is_cut_off(run):
    def flood(listener):
        with listener.accept()[0] as peer:
            peer.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while True:
                peer.sendall(b" " * 2**20)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(PATIENCE_SECONDS)
        pool.submit(flood, listener)
        outcome = run("check", "--server", "127.0.0.1:%d" % listener.getsockname()[1])
    assert outcome.returncode == 2 and "does not end" in outcome.stderr


def test_a_request_whose_reply_is_lost_is_not_sent_again(run):
    denial = b'{"allowed":false,"retry_after":0.001}'

    def deny_and_then_hang_up(listener):
        with listener.accept()[0] as first:
            first.recv(4096)
            first.sendall(b"HTTP/1.1 429 No\r\nContent-Length: %d\r\n\r\n" % len(denial) + denial)
            if not first.recv(4096):
                with listener.accept()[0] as second:
                    second.recv(4096)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(PATIENCE_SECONDS)
        pool.submit(deny_and_then_hang_up, listener)
        outcome = run("check", "--wait", "--server", "127.0.0.1:%d" % listener.getsockname()[1])
        assert outcome.returncode == 2 and "hung up" in outcome.stderr
        assert not select.select([listener], [], [], 0)[0]


def test_proxy_variables_are_ignored(run, server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        proxy = "http://127.0.0.1:%d" % unused.getsockname()[1]
        variables = {"http_proxy": proxy, "ALL_PROXY": proxy, "no_proxy": "", "NO_PROXY": ""}
        assert run("check", "--server", server.address, env=variables).stdout == "allowed\n"


def test_wait_gives_up_when_no_wait_would_help(check):
    assert check("--wait", "--cost", "6", "user=large").returncode == 1


def test_wait_ends_as_soon_as_the_request_can_pass(serve, program):
    server = serve(policy="rules: [{name: a, limit: 1/day, block_for: 1h}]")
    assert server.post("/v1/check").status == 200
    with subprocess.Popen([program, "check", "--wait", "--server", server.address],
                          stdout=subprocess.PIPE, env=environment()) as waiter:
        try:
            until(lambda: server.post("/v1/peek").json["reason"] == "blocked")
            assert waiter.poll() is None
            server.post("/v1/reset", "rules=a")
            assert waiter.wait(PATIENCE_SECONDS) == 0
        finally:
            waiter.kill()
    assert server.remaining("") == 0


def test_it_sleeps_the_delay(serve, run):
    server = serve(policy="rules: [{name: a, algorithm: leaky_bucket, limit: 1000/s}]")
    server.post("/v1/check", "cost=500")
    outcome = run("check", "--server", server.address)
    assert outcome.returncode == 0
    # All that was queued ahead of it has left by the time it exits.
    assert server.remaining("") >= 999


def test_ways_to_give_a_token(serve, run, tmp_path):
    command = ["check", "--server", serve("--token", "sesame").address]
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfsesame\r\n")
    assert run(*command, "--token", "sesame").returncode == 0
    assert run(*command, "--token-file", tmp_path / "token").returncode == 0
    assert run(*command, env={"RATION_TOKEN": "sesame"}).returncode == 0
    for flags, cause in [([], "a token is needed"), (["--token", "other"], "token is wrong"),
                         (["--token", "a\r\nb"], "no space")]:
        outcome = run(*command, *flags)
        assert outcome.returncode == 2 and cause in outcome.stderr


def test_https_verifies_the_server(serve, run, server, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                    "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert],
                   check=True, capture_output=True)
    port = serve("--tls-cert", cert, "--tls-key", key).address.rpartition(":")[2]
    url = f"https://127.0.0.1:{port}"
    assert run("check", "--server", url, "--ca-file", cert, "user=ann").stdout == (
        "allowed, 4 remaining\n")
    assert run("check", "--server", url, env={"SSL_CERT_FILE": str(cert)}).stdout == "allowed\n"
    for flags, cause in [
            ([url], "self-signed"), ([f"https://localhost:{port}", "--ca-file", cert], "mismatch"),
            ([url, "--ca-file", tmp_path / "absent"], "absent"),
            ([server.address, "--ca-file", cert], "https://"),
            ([server.address.replace("http", "https")], "TLS")]:
        outcome = run("check", "--server", *flags)
        assert outcome.returncode == 2 and cause in outcome.stderr
