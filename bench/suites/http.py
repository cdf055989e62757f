"""Server CPU for one check over HTTP."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from runner import build, peers, process
from runner.machine import cores
from runner.model import Failure, Row, Subject
from runner.process import LOOPBACK
from suites import haproxy

KEYS = 100_000
CONNECTIONS = 50
MOST_FILL_SECONDS = 30
# This many a day is one a minute, the slowest refill that nginx has, so keys stay live.
BURST = 1440

# `return` would answer before limit_req runs; empty_gif answers after it, from memory.
# nginx's burst does not count the first request.
NGINX_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    server_tokens off;
    keepalive_requests 1000000000;
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    limit_req_zone {key} zone=keys:64m rate=1r/m;
    limit_req_status 429;
    server {{
        listen {address};
        location /v1/ {{
            limit_req zone=keys burst={burst} nodelay;
            empty_gif;
        }}
    }}
}}
"""

Server = Callable[[str, Path], list[str]]  # from an address and a scratch folder to a command


@dataclass(frozen=True)
class Request:
    """KEY stands for the key. A request with headers is a proxy's, and its key an address."""

    method: str
    target: str
    body: str = ""
    headers: tuple[str, ...] = ()


def ration_server(address: str, _folder: Path) -> list[str]:
    return [str(build.ration()), "serve", "--limit", f"{BURST}/day", "--threads", "1",
            "--http", address, "--admin", "off"]


def nginx_server(key: str) -> Server:
    def command(address: str, folder: Path) -> list[str]:
        nginx = peers.program("nginx")
        (folder / "nginx.conf").write_text(
            NGINX_CONFIG.format(address=address, key=key, burst=BURST - 1))
        return [nginx, "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
    return command


def _status(connection: HTTPConnection, request: Request, key: str) -> int:
    headers = {"Content-Type": "application/json"} if request.body else {}
    for line in request.headers:
        name, value = line.replace("KEY", key).split(": ")
        headers[name] = value
    connection.request(request.method, request.target.replace("KEY", key),
                       request.body.replace("KEY", key) or None, headers)
    response = connection.getresponse()
    response.read()
    return response.status


def _prove_that_it_limits(port: int, request: Request) -> None:
    try:
        with closing(HTTPConnection(LOOPBACK, port, timeout=10)) as connection:
            keys = ["192.0.2.1"] * (BURST + 1) + ["192.0.2.2"]
            statuses = [_status(connection, request, key) for key in keys]
    except (OSError, HTTPException) as error:
        raise Failure(f"the server did not answer: {error!r}") from error
    if statuses != [200] * BURST + [429, 200]:
        raise Failure(f"the server does not limit each key to {BURST}: it answered 200 "
                      f"{statuses.count(200)} times, and ended with {statuses[-3:]}")


def _load(port: int, request: Request, seconds: int, order: str) -> int:
    """Returns how many requests were answered. Fails unless all of them were allowed."""
    output = process.run(process.pinned(cores(2)[1:], [
        peers.program("wrk"), "--threads", "1", "--connections", str(CONNECTIONS),
        "--duration", f"{seconds}s", "--script", str(Path(__file__).with_suffix(".lua")),
        f"http://{LOOPBACK}:{port}", "--",
        request.method, request.target, request.body, str(KEYS), order, *request.headers]))
    answered, wrong = map(int, output.splitlines()[-1].split())
    if wrong or not answered:
        raise Failure(f"{wrong} of {answered} requests were refused or went wrong")
    return answered


def _send_every_key(port: int, request: Request) -> None:
    """Starts each second a key early, as wrk draws one request that it does not send."""
    sent = 0
    for _ in range(MOST_FILL_SECONDS):
        sent += _load(port, request, 1, str(sent - 1))
        if sent >= KEYS:
            return
    raise Failure(f"the server took only {sent} keys in {MOST_FILL_SECONDS} s")


def _cpu_us_per_check(server: Server, request: Request, seconds: int) -> float:
    with process.scratch() as folder:
        port = process.free_port()
        command = process.pinned(cores(2)[:1], server(f"{LOOPBACK}:{port}", folder))
        with process.serving(command, port) as pid:
            _prove_that_it_limits(port, request)
            _send_every_key(port, request)
            before_s = process.cpu_seconds(pid)
            answered = _load(port, request, seconds, "random")
            return (process.cpu_seconds(pid) - before_s) * 1e6 / answered


def subject(name: str, server: Server, request: Request, quick: bool) -> Subject:
    return Subject(name, "µs", lambda: _cpu_us_per_check(server, request, 1 if quick else 3))


def rows(quick: bool) -> list[Row]:
    target = "/v1/check?key=KEY"
    nginx = subject("nginx limit_req", nginx_server("$arg_key"), Request("GET", target), quick)
    query = subject("ration serve, query", ration_server, Request("POST", target), quick)
    json = subject("ration serve, JSON", ration_server,
                   Request("POST", "/v1/check", '{"attributes":{"key":"KEY"}}'), quick)
    return [
        Row("Server CPU per HTTP check, key in the query", query, nginx, most_cost=1.1),
        Row("Server CPU per HTTP check, key in the query", query,
            subject("HAProxy stick table", haproxy.server("url_param(key)", BURST),
                    Request("POST", target), quick)),
        Row("Server CPU per HTTP check, JSON body", json, nginx, most_cost=0.75),
    ]
