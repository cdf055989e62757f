"""Real proxies on the files of examples/proxies, and what stands on either side of them."""

import contextlib
import json
import os
import re
import select
import shutil
import socket
import socketserver
import subprocess
import threading
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from harness import PATIENCE_SECONDS, Reply, until

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "proxies"
NAMES = ["nginx", "caddy", "haproxy", *(["traefik"] if os.environ.get("TRAEFIK") else [])]

# Main files that include an example, and keep the program to its own folder and ports.
SURROUNDINGS = {"caddy": "{\nadmin off\n}\nimport Caddyfile\n", "nginx": """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off; client_body_temp_path temp; proxy_temp_path temp;
    fastcgi_temp_path temp; scgi_temp_path temp; uwsgi_temp_path temp;
    include ration.conf;
}
"""}


class App(BaseHTTPRequestHandler):
    """Echoes the request. /forbidden answers 403, and /crash hangs up."""

    def echo(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self.path)
        if self.path.startswith("/crash"):
            return
        reply = json.dumps({"target": self.path, "method": self.command, "body": body.decode(),
                            "headers": {k.lower(): v for k, v in self.headers.items()}}).encode()
        self.send_response(403 if self.path == "/forbidden" else 200)
        self.send_header("Content-Length", len(reply))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = echo

    def log_message(self, *_):
        pass


class Relay(socketserver.BaseRequestHandler):
    """Stands before Ration, to count the connections that it gets."""

    def handle(self):
        self.server.seen.append(self.client_address)
        with socket.create_connection(self.server.target) as far, contextlib.suppress(OSError):
            other = {self.request: far, far: self.request}
            while data := (end := select.select(list(other), [], [])[0][0]).recv(1 << 20):
                other[end].sendall(data)


class Silence(socketserver.BaseRequestHandler):
    """Stands in for a Ration that takes calls and never answers."""

    def handle(self):
        with contextlib.suppress(OSError):
            while data := self.request.recv(1 << 20):
                self.server.seen.append(data)


@contextlib.contextmanager
def serving(handler, target=None):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads, server.seen, server.target = True, [], target
        server.port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextlib.contextmanager
def reserved_port():
    """It refuses connections, and is given to nobody else, but a server may still listen on it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@dataclass
class Proxy:
    name: str
    port: int
    folder: Path
    pid: int

    def ask(self, target, headers=None, method="GET", body=None, client="127.0.0.2"):
        connection = HTTPConnection("127.0.0.1", self.port, PATIENCE_SECONDS, (client, 0))
        with contextlib.closing(connection):
            connection.request(method, target, body, headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def is_ready(self):
        """Traefik listens, and answers 404, before it has read its routes."""
        with contextlib.suppress(ConnectionError):
            return self.ask("/ready").status != 404
        return False


def command_for(name, folder):
    program = os.environ["TRAEFIK"] if name == "traefik" else shutil.which(
        name, path=os.environ["PATH"] + ":/usr/sbin")
    assert program, f"{name} is missing; scripts/test installs it"
    (folder / "main.conf").write_text(SURROUNDINGS.get(name, ""))
    return [program, *{
        "nginx": ["-p", folder, "-c", "main.conf", "-e", "stderr"],
        "caddy": ["run", "--adapter", "caddyfile", "--config", folder / "main.conf"],
        "haproxy": ["-db", "-f", folder / "haproxy.cfg"],
        "traefik": [f"--configFile={folder}/traefik.yaml"],
    }[name]]


@contextlib.contextmanager
def running(name, folder, ration_port, app_port, edit=lambda text: text, patient=True):
    """Only the addresses in the example's files change, and whatever `edit` does. A `patient` proxy
    has the timeouts of a policy that delays, so a busy machine does not make it fail open."""
    with reserved_port() as port, reserved_port() as inner_port:
        places = {":8080": f":{port}", ":3000": f":{app_port}", ":7429": f":{ration_port}",
                  ":7431": f":{inner_port}", "abns@ration": f"abns@ration{port}",
                  f"/etc/{name}/": f"{folder}/", "/var/www/html": str(folder)}
        if patient:
            places |= {"250ms": "5s", "700ms": "25s"}
        for source in (EXAMPLES / name).iterdir():
            text = re.sub("|".join(places), lambda found: places[found[0]],
                          edit(source.read_text()))
            (folder / source.name).write_text(text)
        env = {"HOME": str(folder), "RATION_TOKEN": "sesame"}
        with (folder / "log").open("wb") as log:
            process = subprocess.Popen(command_for(name, folder), stdout=log, stderr=log, env=env)
        try:
            proxy = Proxy(name, port, folder, process.pid)
            until(lambda: process.poll() is not None or proxy.is_ready())
            assert process.poll() is None, (folder / "log").read_text()
            yield proxy
        finally:
            process.kill()
            process.wait()
