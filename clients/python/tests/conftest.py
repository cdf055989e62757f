import asyncio
import contextlib
import inspect
import os
import uuid

import pytest

from ration_client import AsyncRation, Ration
from servers import PATIENT_S, Server

for name in [name for name in os.environ if name.startswith("RATION_")]:
    if name != "RATION_PROGRAM":
        del os.environ[name]


class Awaiting:
    """Lets one test drive either client, by running each coroutine on a loop."""

    def __init__(self, target, loop):
        self._target, self._loop = target, loop

    def __getattr__(self, name):
        member = getattr(self._target, name)
        return (lambda *a, **k: self._finish(member(*a, **k))) if callable(member) else member

    def _finish(self, result):
        if hasattr(result, "__aenter__"):
            return Awaiting(result, self._loop)
        return self._loop.run_until_complete(result) if inspect.isawaitable(result) else result

    def __enter__(self):
        return Awaiting(self._finish(self._target.__aenter__()), self._loop)

    def __exit__(self, *details):
        return self._finish(self._target.__aexit__(*details))


@pytest.fixture(params=["sync", "asyncio"])
def connect(request):
    """Makes a client, of each kind in turn."""
    with contextlib.closing(asyncio.new_event_loop()) as loop:
        def make(url=None, timeout=PATIENT_S, **options):
            if request.param == "sync":
                return Ration(url, timeout=timeout, **options)
            return Awaiting(AsyncRation(url, timeout=timeout, **options), loop)
        yield make


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def client(connect, server):
    return connect(server.url)


@pytest.fixture
def who():
    """Gives the attributes of a new user, under a case of policy.yaml."""
    return lambda case: {"case": case, "user": uuid.uuid4().hex}
