"""A real server in a child process, and a client that controls every byte."""

import contextlib
import json
import os
import re
import select
import signal
import socket
import subprocess
import time
from dataclasses import dataclass

PATIENCE_SECONDS = 20
FORM = "application/x-www-form-urlencoded"

# The limits refill so slowly that counts stay exact.
POLICY = """
rules:
  - {name: user, match: {user: "*"}, key: [user], limit: 5/day}
  - {name: team, match: {team: "*"}, key: [team], limit: 1000/400d}
  - {name: slots, match: {job: "*"}, key: [job], algorithm: concurrency, limit: 1}
"""


def until(condition):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        if outcome := condition():
            return outcome
        time.sleep(0.005)
    raise AssertionError("the condition never held")


def freeze(process):
    """Stops a child until SIGCONT. Its threads run on for a moment after the signal is sent."""
    process.send_signal(signal.SIGSTOP)
    until(lambda: os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOHANG))


def environment(extra=None):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("RATION_")}
    # Before 2.76, GLib has an allocator of its own, whose blocks and locks sanitizers cannot see.
    return kept | {"G_SLICE": "always-malloc", "RATION_ADMIN": "off"} | (extra or {})


def request(method, target, body=b"", headers=None, version="HTTP/1.1"):
    """The bytes of a request. A header whose value is None is left out."""
    body = body.encode() if isinstance(body, str) else body
    fields = {"Host": "localhost", "Content-Length": len(body) or None} | (headers or {})
    lines = [f"{name}: {value}" for name, value in fields.items() if value is not None]
    return "\r\n".join([f"{method} {target} {version}", *lines, "", ""]).encode() + body


def post(target, content=""):
    """Text goes as a form, and anything else as JSON."""
    if isinstance(content, (str, bytes)):
        return request("POST", target, content, {"Content-Type": FORM})
    return request("POST", target, json.dumps(content), {"Content-Type": "application/json"})


@dataclass
class Reply:
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def problem(self, status):
        """Asserts that this is an RFC 9457 problem of that status, and returns its detail."""
        assert (self.status, self.json.get("status")) == (status, status), self.body
        assert self.headers["Content-Type"] == "application/problem+json"
        assert self.json.keys() == {"type", "title", "status", "detail"}
        return self.json["detail"]


class Connection:
    def __init__(self, address):
        if address.startswith("unix:"):
            family, target = socket.AF_UNIX, address.removeprefix("unix:")
        else:
            host, _, port = address.rpartition("://")[2].rpartition(":")
            family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
            target = (host.strip("[]"), int(port))
        self.socket = socket.socket(family)
        self.socket.settimeout(PATIENCE_SECONDS)
        self.input = self.socket.makefile("rb")
        try:
            if family != socket.AF_UNIX:
                self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.socket.connect(target)
        except OSError:
            self.close()
            raise

    def close(self):
        self.input.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)

    def read(self, has_body=True):
        version, status, _ = self.input.readline().split(b" ", 2)
        assert version == b"HTTP/1.1"
        headers = {}
        for line in iter(self.input.readline, b"\r\n"):
            name, value = line.decode().removesuffix("\r\n").split(": ", 1)
            assert name not in headers
            headers[name] = value
        if headers.get("Transfer-Encoding") == "chunked":
            return Reply(int(status), headers, b"".join(iter(self.read_chunk, b"")))
        size = int(headers.get("Content-Length", 0)) if has_body else 0
        return Reply(int(status), headers, self.input.read(size))

    def read_chunk(self):
        chunk = self.input.read(int(self.input.readline(), 16))
        assert self.input.read(2) == b"\r\n"
        return chunk

    def ask(self, data):
        self.send(data)
        return self.read(has_body=not data.startswith(b"HEAD "))

    def has_ended(self):
        return self.input.read(1) == b""


class Server:
    def __init__(self, command, log_path, env):
        self.log_path = log_path
        self.connections = []
        self.address = None
        self.exit_code = 0
        with log_path.open("wb") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=environment(env))

    @property
    def log(self):
        return self.log_path.read_text()

    def await_log(self, pattern):
        def find():
            has_exited = self.process.poll() is not None
            found = re.search(pattern, self.log)
            assert found or not has_exited, self.log
            return found
        return until(find)

    def connect(self):
        self.connections.append(Connection(self.address))
        return self.connections[-1]

    def ask(self, data):
        connection = self.connect()
        reply = connection.ask(data)
        connection.close()
        return reply

    def post(self, target, content=""):
        return self.ask(post(target, content))

    def remaining(self, form):
        return self.post("/v1/peek", form).json["remaining"]

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.exit_code = -signal.SIGKILL

    def stop(self):
        """Asserts a clean exit with nothing in the log but log lines, so no sanitizer report."""
        for connection in self.connections:
            connection.close()
        self.process.send_signal(signal.SIGTERM)
        try:
            assert self.process.wait(PATIENCE_SECONDS) == self.exit_code, self.log
        finally:
            self.process.kill()
            self.process.wait()
        for line in self.log.splitlines():
            assert re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ (info|warning) \S", line), self.log


@contextlib.contextmanager
def launcher(program, folder):
    """Gives a function that starts servers, which are stopped at the end."""
    with contextlib.ExitStack() as servers:
        def launch(*flags, policy=POLICY, env=None, prefix=()):
            command = [*prefix, program, "serve", *flags]
            if policy is not None:
                (folder / "policy.yaml").write_text(policy)
                command.append(folder / "policy.yaml")
            defaults = {"RATION_HTTP": "127.0.0.1:0", "RATION_THREADS": "2"}
            log_path = folder / f"{len(list(folder.glob('*.log')))}.log"
            server = Server(command, log_path, defaults | (env or {}))
            servers.callback(server.stop)
            server.address = server.await_log(r"listening on (\S+)\n")[1]
            return server
        yield launch


def send_until_held_back(sock, stream, round_trip):
    """Sends until the server stops reading, and returns how many bytes went. For a server with one
    thread: `round_trip` asks something on another connection, which gives that thread a turn."""
    stream = memoryview(stream)
    sent = refusals = 0
    while refusals < 20:
        assert sent < len(stream), "the server went on reading"
        round_trip()
        if select.select([], [sock], [], 0)[1]:
            sent += sock.send(stream[sent:sent + 65536])
            refusals = 0
        else:
            refusals += 1
    return sent
