"""The commands that wait check again under a fair rule, as a peek would lose them their turn."""

import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PATIENCE_SECONDS, environment

ALLOWED = {"allowed": True, "remaining": 9}
DENIED = {"allowed": False, "retry_after": 0.001}
FAIR = DENIED | {"fair": True}


def answer_in_turn(listener, answers):
    """Gives the operations that were asked."""
    asked = []
    for answer in answers:
        with listener.accept()[0] as peer, peer.makefile("rb") as lines:
            asked.append(lines.readline().split()[1].decode().removeprefix("/v1/"))
            headers = dict(line.split(b": ") for line in iter(lines.readline, b"\r\n"))
            lines.read(int(headers[b"Content-Length"]))
            peer.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"
                         + json.dumps(answer).encode())
    return asked


@pytest.mark.parametrize("command, opening", [
    (["check", "--wait", "key=a"], []), (["pace", "1000/s", "--key", "a"], [("peek", ALLOWED)])])
def test_only_a_fair_denial_of_a_peek_is_followed_by_a_check(program, command, opening):
    asked, answers = zip(*opening, ("check", FAIR), ("peek", FAIR), ("check", FAIR),
                         ("peek", DENIED), ("peek", FAIR), ("check", ALLOWED))
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(PATIENCE_SECONDS)
        served = pool.submit(answer_in_turn, listener, answers)
        subprocess.run([program, *command, "--server", "127.0.0.1:%d" % listener.getsockname()[1]],
                       input=b"line\n", capture_output=True, env=environment(),
                       timeout=PATIENCE_SECONDS, check=True)
        assert served.result() == list(asked)
