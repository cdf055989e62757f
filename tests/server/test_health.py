"""ration health, against real servers."""

import contextlib
import os
import signal
import socket
import subprocess

import pytest
from harness import PATIENCE_SECONDS, Server, environment
from lineage import Lineage

READY, ALIVE = (0, "ready\n"), (0, "alive\n")


@pytest.fixture
def health(program):
    """Gives the exit code, and all that was printed."""
    def call(*flags, **variables):
        done = subprocess.run([program, "health", *map(str, flags)], env=environment(variables),
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                              timeout=PATIENCE_SECONDS, check=False)
        return done.returncode, done.stdout
    return call


@pytest.fixture
def closed_port():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unheard.getsockname()[1]}"


def test_it_needs_no_token_and_checks_a_named_servers_certificate(serve, health, identity):
    server = serve("--token", "secret", *identity.flags)
    assert health("--server", server.address, "--ca-file", identity.cert) == READY
    assert health("--live", RATION_SERVER=server.address, RATION_CA_FILE=identity.cert,
                  RATION_TOKEN="wrong one") == ALIVE
    code, text = health("--server", server.address)
    assert code == 1 and "TLS failed: self-signed certificate" in text
    assert health("--pid", server.process.pid, RATION_SERVER="junk://", RATION_CA_FILE="/") == READY


def test_a_server_that_denies_for_want_of_redis_is_alive_and_not_ready(serve, health, closed_port):
    server = serve("--redis", f"redis://{closed_port}",
                   policy="rules: [{name: r, limit: 1/s, on_store_error: deny}]")
    for where in ("--server", server.address), ("--pid", server.process.pid):
        assert health(*where) == (
            1, 'not ready: the store "redis" is down, and a rule denies without it\n')
        assert health("--live", *where) == ALIVE
    code, text = health("--server", f"{server.address}/elsewhere")
    assert code == 1 and text.startswith("not ready: ")


@pytest.mark.parametrize("flags, has_tls, answer", [
    ("--http 0.0.0.0:0", False, READY),
    ("--http unix:relative", True, READY),
    ("--admin 127.0.0.2:0 --admin-token secret", True, READY),
    ("--http off --resp 127.0.0.1:0", True, ALIVE),
    ("--http off --grpc 127.0.0.1:0", False, ALIVE),
    ("--http off --grpc 127.0.0.1:0", True, ALIVE),
])
def test_it_finds_any_listener_of_a_process(program, health, identity, tmp_path, flags, has_tls,
                                            answer):
    command = ["env", "--chdir", tmp_path, program, "serve", "--limit", "1/s", "--token", "secret",
               *flags.split(), *(identity.flags if has_tls else [])]
    server = Server(command, tmp_path / "log", {"RATION_HTTP": "127.0.0.1:0"})
    with contextlib.ExitStack() as stack:
        stack.callback(server.stop)
        server.await_log(r"(listening|serving .*) on ")
        assert health("--pid", server.process.pid) == answer


def test_it_finds_a_server_below_a_process_and_none_beside_it(serve, health):
    server = serve(prefix=["timeout", "--foreground", "--preserve-status", "60"])
    assert health("--pid", server.process.pid) == READY
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        assert health("--pid", other.pid) == (
            1, f"no answer: no server of this user listens in process {other.pid} or below it\n")


def test_it_follows_an_upgrade_unless_that_is_refused(program, serve, health, tmp_path):
    fixed = serve(env={"RATION_NO_UPGRADE": "true"})
    os.kill(fixed.process.pid, signal.SIGUSR2)
    fixed.await_log("cannot upgrade: --no-upgrade or RATION_NO_UPGRADE is set; this process goes")
    assert health("--pid", fixed.process.pid) == READY

    server = Lineage(program, tmp_path, [], "rules: []", {})
    try:
        server.await_log("listening on")
        assert not server.upgrade()
        assert health("--pid", server.pids[-1]) == READY
    finally:
        server.stop()


def test_no_answer_is_1_as_engines_reserve_2(health, closed_port):
    assert health("--server", closed_port) == (
        1, f"no answer from {closed_port}: Could not connect: Connection refused\n")


@pytest.mark.parametrize("flags, message", [
    (["--pid", "0"], '--pid is "0"; give a process id'),
    (["--server", "ftp://x"], "write the server as http://HOST:PORT"),
    (["somewhere"], "name a server with --server"),
])
def test_mistakes(health, flags, message):
    code, text = health(*flags)
    assert code == 2 and message in text
