"""The middleware's options, and requests that are easier to make without a web server."""

import asyncio

import pytest
from starlette.middleware.base import BaseHTTPMiddleware

from ration_client import Ration, asgi, wsgi
from servers import PATIENT_S, Server


def status_of(environ={}, **options):
    def app(environ, start_response):
        start_response("200 OK", [])
        return []

    statuses = []
    wsgi.RationMiddleware(app, **options)({"REQUEST_METHOD": "GET", **environ},
                                          lambda status, *_: statuses.append(int(status[:3])))
    return statuses[0]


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


def test_a_hang_up_in_the_delay_is_no_error_for_middleware_further_out(server, who):
    ann, sent = who("queued"), []
    assert Ration(server.url, timeout=PATIENT_S).check(ann)

    async def receive():
        return {"type": "http.disconnect"}

    async def send(message):
        sent.append(message)

    limited = asgi.RationMiddleware(None, url=server.url, timeout=PATIENT_S,
                                    attributes=lambda _: ann)
    app = BaseHTTPMiddleware(limited, lambda request, call_next: call_next(request))
    asyncio.run(app({"type": "http", "method": "GET", "path": "/", "headers": []}, receive, send))
    assert sent[0]["status"] == 408 and server.used(ann, "queue") == 1
