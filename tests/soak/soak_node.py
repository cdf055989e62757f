"""A server with every listener, and what the kernel says of its process."""

import contextlib
import os
import re
import time
from pathlib import Path

from admin_peer import Admin
from envoy_wire import Http2
from harness import Connection
from resp_wire import Wire
from tls_peer import Tunnel

KIB, MIB = 2**10, 2**20


class Node(Admin):
    def __init__(self, server, folder, identity):
        super().__init__(server)
        self.folder, self.identity = folder, identity
        self.pid = server.process.pid
        self._tls = identity and identity.client_context()
        self._resp_address = server.await_log(r"serving the Redis protocol on (\S+)\n")[1]
        # A sanitizer keeps freed memory and a shadow of the rest, so sizes then say nothing.
        self.has_true_sizes = not re.search(rb"__[at]san_init", self._proc("exe").read_bytes())

    def connect(self, listener):
        """To "http", "admin", "resp" or "grpc". Nothing is sent but a TLS handshake."""
        if listener == "grpc":
            connection = Http2(self.server, opening=b"")
        elif listener == "resp":
            connection = Wire(self._resp_address)
        else:
            connection = Connection(self.address if listener == "admin" else self.server.address)
        if self._tls:
            Tunnel(connection, self._tls)
        return connection

    def ask(self, data, listener="admin"):
        with contextlib.closing(self.connect(listener)) as connection:
            return connection.ask(data)

    def save_policy(self, text):
        (self.folder / "next").write_text(text)
        (self.folder / "next").replace(self.folder / "policy.yaml")

    def _proc(self, name):
        return Path("/proc", str(self.pid), name)

    def resident_bytes(self):
        """Without the pages of files, which the kernel may drop and read again at any time."""
        rollup = self._proc("smaps_rollup").read_text()
        return int(re.search(r"^Anonymous:\s+(\d+) kB", rollup, re.MULTILINE)[1]) * KIB

    def descriptor_count(self):
        return len(os.listdir(self._proc("fd")))

    def cpu_share(self, seconds):
        """How much of one core it takes over the next so many seconds."""
        before, began = self._cpu_seconds(), time.monotonic()
        time.sleep(seconds)
        return (self._cpu_seconds() - before) / (time.monotonic() - began)

    def _cpu_seconds(self):
        user, system = self._proc("stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
