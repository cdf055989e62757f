"""Each kind of middleware, in its framework under a real web server."""

import contextlib
import http.client
import json
import os
import socket
import struct
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import django
import pytest

from servers import PATIENT_S, Process, Server, eventually

APPS = Path(__file__).with_name("apps")
UVICORN = "uvicorn --lifespan {} --ws wsproto --fd FD {}"
GUNICORN = "gunicorn --preload --workers 2 --bind fd://FD {}"
COMMANDS = {"fastapi": UVICORN.format("on", "on_fastapi:app"),
            "flask": GUNICORN.format("on_flask:app"),
            "django-wsgi": GUNICORN.format("on_django:wsgi"),
            "django-asgi": UVICORN.format("off", "on_django:asgi")}
KINDS = ["fastapi/asgi", "fastapi/dependency", "flask/wsgi", "django-wsgi/sync",
         "django-wsgi/class", "django-asgi/async"]


class App:
    def __init__(self, kind, port, process):
        self.kind, self.port, self.log, self.hung = kind, port, process.log, process.hung
        self.prefix = "/" + kind.split("/")[1]

    def send(self, path, headers, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENT_S)
        connection.request("POST" if body else "GET", self.prefix + path, body, headers)
        return contextlib.closing(connection)

    def ask(self, path, headers={}, body=None):
        with self.send(path, headers, body) as connection:
            response = connection.getresponse()
            response.text = response.read().decode()
            return response


@pytest.fixture(scope="module")
def apps(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("apps")
    with contextlib.ExitStack() as stack:
        simple = stack.enter_context(Server(folder, "--limit", "6/h", policy=()))
        variables = {**os.environ, "RATION_SERVER": simple.url, "POLICY_SERVER": server.url,
                     "DOWN_SERVER": f"unix:{folder}/none", "HOME": str(folder),
                     "PYTHONPATH": os.pathsep.join([str(APPS), os.environ["PYTHONPATH"]])}
        started = {}
        for name, command in COMMANDS.items():
            with socket.create_server(("127.0.0.1", 0)) as listener:
                words = command.replace("FD", str(listener.fileno())).split()
                started[name] = listener.getsockname()[1], stack.enter_context(Process(
                    folder / name, [sys.executable, "-m", *words], env=variables,
                    cwd=folder, pass_fds=[listener.fileno()]))
        yield {kind: App(kind, *started[kind.split("/")[0]]) for kind in KINDS}


@pytest.fixture(params=KINDS)
def app(request, apps):
    return apps[request.param]


def test_with_no_options_all_apps_share_a_quota_for_each_address(apps):
    ann, bob = ({"X-Forwarded-For": ip} for ip in ("203.0.113.7", "203.0.113.8"))
    for headers, status in [(ann, 200), (ann, 429), (bob, 200)]:
        assert [app.ask("/default/plain", headers).status for app in apps.values()] == [status] * 6


def test_headers_and_denial(app, who):
    ann = who("two")
    first, _, denied = (app.ask("/up/plain", ann) for _ in range(3))
    assert (first.status, first.text.strip('"')) == (200, "1 left")
    assert first.getheader("RateLimit").startswith('"two";r=1;')
    assert denied.status == 429 and 1700 < int(denied.getheader("Retry-After")) <= 1800
    assert denied.getheader("RateLimit-Policy") == '"two";q=2;w=3600'
    assert json.loads(denied.text)["detail"] == "Slow down, s'il vous plaît."


def test_what_is_sent(app, server, who):
    ann, path = who("described"), "/up/a%20b%3Fc%2541%C3%A9"
    headers = {**ann, "Host": "shop.example", "X-Forwarded-For": "::ffff:203.0.113.7",
               "Idempotency-Key": "the user's"}
    for page in (1, 2):
        assert app.ask(f"{path}?page={page}", headers, b"body").status == 200
    assert server.used({**ann, "ip": "203.0.113.7", "method": "POST", "host": "shop.example",
                        "path": app.prefix + path}) == 2


def test_a_reset_sheds_no_address(app, server, who):
    ann = who("described")
    with app.hung(), app.send("/up/plain", {**ann, "Host": "a"}) as connection:
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    assert [app.ask("/up/plain", who("two")).status for _ in range(2)] == [200] * 2
    assert server.used({**ann, "method": "GET", "host": "a", "path": f"{app.prefix}/up/plain"}) == 0


def test_a_delay_is_waited_out_and_the_body_still_arrives(app, who):
    ann, started = who("paced"), time.monotonic()
    body = "x" * (500_000 if app.prefix == "/asgi" else 5)
    for text in ("first", body, "third")[:3 if app.prefix == "/asgi" else 2]:
        assert app.ask("/up/echo", ann, text).text.strip('"') == text
    assert time.monotonic() - started > 0.29


def test_a_ticket_ends_with_the_response(app, server, who):
    for action, status in [("plain", 200), ("throw", 500), ("stream?count=1", 200)]:
        ann = who("slot")
        assert app.ask(f"/up/{action}", ann).status == status
        eventually(lambda: server.used(ann) == 0)
    for action in ("settle", "stream?count=2"):
        bob = {**who("tokens"), "cost": "400"}
        assert app.ask(f"/up/{action}", bob).status == 200
        eventually(lambda: server.used({**bob, "cost": None}) == 150)


def test_a_stream_keeps_its_slot_past_hold_for(apps, server, who):
    def read(app):
        ann = who("lease")
        with app.send("/up/stream?count=110", ann) as connection:
            response = connection.getresponse()
            response.read(7500)
            used = server.used(ann)
            response.read()
            return used

    with ThreadPoolExecutor(len(apps)) as pool:
        assert list(pool.map(read, apps.values())) == [1] * len(apps)


def test_a_hang_up_frees_the_slot(app, server, who):
    # Before 5.0, Django under ASGI does not notice, and streams to the end.
    count = 30 if app.kind == "django-asgi/async" and django.VERSION < (5,) else 3000
    ann = who("slot")
    with app.send(f"/up/stream?count={count}", ann):
        eventually(lambda: server.used(ann) == 1)
    eventually(lambda: server.used(ann) == 0)


def test_an_outage_fails_open_or_closed_and_an_error_never_open(app, who):
    assert [app.ask("/open/plain").status for _ in range(3)] == [200] * 3
    assert "requests pass unlimited" in app.log()
    closed = app.ask("/closed/plain")
    assert (closed.status, closed.getheader("Retry-After")) == (503, "1")
    assert app.ask("/unknown/plain").status == 500 and "nonesuch" in app.log()
    assert app.ask("/up/plain", {**who("two"), "cost": "-1"}).status == 500


def test_forked_workers_get_their_own_answers(apps, who):
    def ask(_):
        ann = who("many")
        return [apps["flask/wsgi"].ask("/up/plain", ann).text for _ in range(10)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == [[f"{99999 - n} left" for n in range(10)]] * 4


def test_asgi_frees_a_slot_before_background_tasks_and_at_a_hang_up_in_the_delay(apps, server, who):
    app, ann, bob = apps["fastapi/asgi"], who("slot"), who("queued")
    assert app.ask("/up/background", ann).status == app.ask("/up/plain", bob).status == 200
    eventually(lambda: server.used(ann) == server.used(bob, "queue") == 0)
    with app.send("/up/plain", bob):
        eventually(lambda: server.used(bob, "queue") == 1)
    eventually(lambda: server.used(bob, "queue") == 0)


@pytest.mark.parametrize("app", KINDS[:2], indirect=True)
def test_a_websocket_is_checked_and_holds_its_slot(app, server, who):
    ann = who("slot")
    headers = {**ann, "Connection": "Upgrade", "Upgrade": "websocket",
               "Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg=="}
    with app.send("/up/socket", headers) as first, first.getresponse() as response:
        assert response.status == 101
        assert app.ask("/up/socket", headers).status in (403, 429)
        first.sock.sendall(b"\x88\x80mask")  # a close frame
    eventually(lambda: server.used(ann) == 0)
