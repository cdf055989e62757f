"""The middleware's options, and requests that are easier to make without a web server."""

import asyncio

import pytest
from fastapi import FastAPI, Response
from starlette.middleware.base import BaseHTTPMiddleware

from ration_client import Ration, asgi, wsgi
from servers import PATIENT_S, Server, eventually


def status_of(environ={}, **options):
    def app(environ, start_response):
        start_response("200 OK", [])
        return []

    statuses = []
    wsgi.RationMiddleware(app, **options)({"REQUEST_METHOD": "GET", **environ},
                                          lambda status, *_: statuses.append(int(status[:3])))
    return statuses[0]


def asgi_status_of(app, path, **scope):
    """The client has gone by the time that the app listens."""
    async def receive():
        return {"type": "http.disconnect"}

    async def send(message):
        sent.append(message)

    sent = []
    asyncio.run(app({"type": "http", "method": "GET", "path": path, "query_string": b"",
                     "headers": [], **scope}, receive, send))
    return sent[0]["status"]


def test_it_takes_a_clients_options(tmp_path, monkeypatch):
    with Server(tmp_path, "--token", "sesame") as server:
        options = {"url": server.url, "timeout": PATIENT_S, "fail_closed": True}
        assert (status_of(**options), status_of(token="sesame", **options)) == (500, 200)
        monkeypatch.setenv("RATION_TOKEN", "sesame")
        assert status_of(**options) == 200
    for middleware in (asgi.RationMiddleware, wsgi.RationMiddleware):
        for options, message in [({"url": "https://localhost", "ca": tmp_path / "none"}, "certif"),
                                 ({"timeout": 0}, "timeout"), ({"token": "a b"}, "token"),
                                 ({"client": Ration(), "timeout": 1}, "client")]:
            with pytest.raises(ValueError, match=message):
                middleware(None, **options)


def test_wsgi_sends_the_path_and_host_that_flask_routes_by(server, who):
    ann = who("described")
    for prefix, path in [("", "a/b"), ("/a", "b"), ("/a", "/b")]:
        status_of({"SCRIPT_NAME": prefix, "PATH_INFO": path, "SERVER_NAME": "shop.example"},
                  url=server.url, timeout=PATIENT_S, attributes=lambda _: ann)
    assert server.used({**ann, "method": "GET", "host": "shop.example", "path": "/a/b"}) == 3


def test_an_overlong_request_is_refused_quietly_even_in_an_outage(server, tmp_path, caplog):
    for url in (server.url, f"unix:{tmp_path}/none"):
        options = {"url": url, "timeout": PATIENT_S}
        assert status_of({"PATH_INFO": "x" * 8191, "HTTP_HOST": "é" * 4096}, **options) == 200
        caplog.clear()
        assert [status_of({name: value}, **options) for name, value in [
            ("PATH_INFO", "x" * 8192), ("PATH_INFO", " " * 3000), ("HTTP_HOST", "é" * 4097),
            ("REMOTE_ADDR", "1" * 8193)]] == [414, 414, 431, 431]
        assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_only_a_tcp_request_needs_an_address(server):
    def status(added=None, **scope):
        app = asgi.RationMiddleware(Response(), url=server.url, timeout=PATIENT_S,
                                    attributes=lambda _: added)
        return asgi_status_of(app, "/", **scope)

    assert status(server=("127.0.0.1", 80)) == status(server=("::1", 80), client=None) == 408
    assert status({"ip": "203.0.113.7"}, server=("127.0.0.1", 80)) == 200
    assert status(server=("127.0.0.1", 80), extensions={"http.response.debug": {}}) == 200
    for address in (None, ("/run/app.sock", None), ("testserver", 80)):
        assert status(server=address, client=None) == 200


def test_a_line_break_after_the_path_escapes_no_rule(server, who):
    app = FastAPI()
    app.get("/login")(lambda: "in")
    app.add_middleware(asgi.RationMiddleware, client=Ration(server.url, timeout=PATIENT_S),
                       attributes=lambda _: who("door"))
    assert [asgi_status_of(app, f"/login{end}") for end in ("", "\n", "\n\n")] == [429, 429, 404]


def test_a_hang_up_in_the_delay_is_no_error_for_middleware_further_out(server, who):
    client, ann = Ration(server.url, timeout=PATIENT_S), who("queued")
    assert client.check(ann)
    app = BaseHTTPMiddleware(asgi.RationMiddleware(None, client=client, attributes=lambda _: ann),
                             lambda request, call_next: call_next(request))
    assert asgi_status_of(app, "/") == 408
    eventually(lambda: server.used(ann, "queue") == 1)
