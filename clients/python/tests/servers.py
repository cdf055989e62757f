"""The processes and sockets that the tests talk to, all on loopback."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

from ration_client import Ration

POLICY = Path(__file__).with_name("policy.yaml")
PATIENT_S = 20  # a timeout that a loaded machine does not reach


def eventually(condition):
    deadline = time.monotonic() + PATIENT_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)
    return result


class Process(contextlib.AbstractContextManager):
    """Leads a process group of its own, which ends with it."""

    def __init__(self, log_file, command, **options):
        self._log_file = log_file
        with open(log_file, "w") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log,
                                             start_new_session=True, **options)

    def log(self):
        return self._log_file.read_text()

    def kill(self):
        if self._process.returncode is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    @contextlib.contextmanager
    def hung(self):
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def __exit__(self, *_):
        self.kill()


class Server(Process):
    def __init__(self, folder, *flags, address="127.0.0.1:0", policy=(POLICY,)):
        super().__init__(folder / "ration.log",
                         [os.environ["RATION_PROGRAM"], "serve", *policy, "--http", address,
                          "--admin", "off", "--threads", "1", *flags])
        self.url = eventually(lambda: re.search(r"listening on (\S+)", self.log()))[1]
        self._observer = Ration(self.url, timeout=PATIENT_S)

    def used(self, attributes, rule=None):
        """The units in use under the rule, by default the one that is named like the case."""
        return self._observer.peek(attributes, rules=rule or attributes["case"]).rules[0]["used"]


class Listener(contextlib.AbstractContextManager):
    """Calls `serve` with each connection, in a thread."""

    def __init__(self, serve):
        self._serve = serve
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.connection_count = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._socket.accept()
                self.connection_count += 1
                threading.Thread(target=self._run, args=(connection,), daemon=True).start()

    def _run(self, connection):
        with connection, contextlib.suppress(OSError):
            self._serve(connection)

    def __exit__(self, *_):
        self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()


def read_message(connection):
    """One HTTP message with a Content-Length, or nothing if the connection has ended."""
    data = b""
    while more := connection.recv(1 << 20):
        data += more
        head, _, body = data.partition(b"\r\n\r\n")
        if (length := re.search(rb"(?i)content-length: (\d+)", head)) and _:
            if len(body) >= int(length[1]):
                return data
    return b""


class Relay(Listener):
    """Stands before a server, notes the batches, and can lose replies."""

    def __init__(self, server):
        self._port = int(server.url.rpartition(":")[2])
        self.batches = []
        self.replies_to_lose = self.delay_s = 0
        super().__init__(self._pass_on)

    def _pass_on(self, client):
        with socket.create_connection(("127.0.0.1", self._port)) as server:
            while request := read_message(client):
                if request.startswith(b"POST"):
                    self.batches.append(json.loads(request.partition(b"\r\n\r\n")[2]))
                server.sendall(request)
                reply = read_message(server)
                if self.replies_to_lose:
                    self.replies_to_lose -= 1
                    return
                time.sleep(self.delay_s)
                client.sendall(reply)
