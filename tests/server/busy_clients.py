"""Clients of each protocol that check as fast as they can, and keep what they were told."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
from envoy_wire import OK, Client, descriptor
from harness import Connection, post, request, until
from resp_wire import Wire, command
from tls_peer import Tunnel

LIMIT = 10_000_000
POLICY = f"""
rules:
  - name: user
    match: {{user: "*"}}
    key: [user]
    algorithm: fixed_window
    limit: {LIMIT}/year
"""
LISTENERS = {f"RATION_{name}": "127.0.0.1:0" for name in ("ADMIN", "RESP", "GRPC")}
ANNOUNCEMENTS = {"http": "listening on", "admin": "metrics on", "resp": "Redis protocol on"}


def connect(server, listener, identity=None):
    address = server.await_log(ANNOUNCEMENTS[listener] + r" (\S+)\n")[1]
    connection = (Wire if listener == "resp" else Connection)(address)
    server.connections.append(connection)
    if identity:
        connection.tunnel = Tunnel(connection, identity.client_context())
    return connection


# Each of these yields lists of the `remaining` in replies, until the server ends the talk.

def http_checks(connection):
    while True:
        reply = connection.ask(post("/v1/check", "user=a"))
        assert reply.status == 200
        yield [reply.json["remaining"]]
        if reply.headers.get("Connection") == "close":
            assert connection.has_ended()
            return


def status_reads(connection):
    while True:
        reply = connection.ask(request("GET", "/v1/status"))
        assert reply.status == 200
        yield []
        if reply.headers.get("Connection") == "close":
            return


def resp_checks(wire, depth):
    """Each write ends inside a command, so the server is never between two."""
    check = command("RATION.CHECK", "user", "a")
    wire.send(check[:9])
    while True:
        wire.send(check[9:] + check * (depth - 1) + check[:9])
        batch = []
        while len(batch) < depth and wire.input.peek(1):
            batch.append(wire.read()[1])
        yield batch
        if len(batch) < depth:
            return


def grpc_checks(server, identity=None):
    client = Client(server, identity and grpc.ssl_channel_credentials(identity.cert.read_bytes()))
    with client.channel:
        while True:
            response = client.ask(descriptor(user="a"))
            assert response.code == OK
            yield response.remaining


class Load:
    """Runs each client on a thread, until it ends or the load does."""

    def __init__(self):
        self.remaining = []
        self._turns = []
        self._ending = threading.Event()
        self._pool = ThreadPoolExecutor(64)
        self._runs = []

    def add(self, client):
        def run(index):
            with contextlib.closing(client):
                for told in client:
                    self.remaining.extend(told)
                    self._turns[index] += 1
                    if self._ending.is_set():
                        return
        self._turns.append(0)
        self._runs.append(self._pool.submit(run, len(self._runs)))

    def await_replies(self):
        """Until every client has had a few more."""
        for index, (run, before) in enumerate(zip(self._runs, list(self._turns))):
            until(lambda: self._turns[index] > before + 3 or run.done())
            assert not run.done(), run.result()

    def join(self):
        for run in self._runs:
            run.result()

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        self._ending.set()
        self._pool.shutdown()
        if not kind:
            self.join()

    def assert_exact(self, server, identity=None):
        """Each unit went to one reply, and the server has charged no other."""
        left = LIMIT - len(self.remaining)
        assert sorted(self.remaining) == list(range(left, LIMIT))
        peek = connect(server, "http", identity).ask(post("/v1/peek", "user=a"))
        assert peek.json["remaining"] == left
