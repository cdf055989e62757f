"""Each operation, and what a caller may pass."""

import enum
import pickle
import uuid

import pytest

from ration_client import Ration, RationError
from servers import eventually


def test_counting(client, who):
    ann = who("two")
    first = client.check(ann)
    assert first and (first.status, first.remaining, first.ticket) == (200, 1, None)
    assert first.headers["RateLimit-Policy"] == '"two";q=2;w=3600'
    assert client.peek(ann).allowed and not client.peek(ann, 2)

    denied = client.check(ann, cost=2)
    assert not denied and (denied.status, denied.reason) == (429, "limit")
    assert denied.denied_by == ["two"] and 1700 < denied.retry_after <= 1800
    assert denied.message == "Slow down, s'il vous plaît."
    assert client.check(ann, cost=3).retry_after is None
    assert client.check(ann, rules=["many"]).rules == []

    assert client.charge(ann, 5).rules[0]["used"] == 6
    assert client.refund(ann, 2).rules[0]["used"] == 4
    assert client.reset(ann, "two").remaining == 2
    client.pause(ann, "1min", ["two"])
    assert client.check(ann).reason == "paused"


def test_tickets(client, server, who):
    ann, bob = who("slot"), who("tokens")
    answer = client.check(ann)
    assert answer.ticket not in repr(answer)
    assert client.renew(answer.ticket) and server.used(ann) == 1
    assert client.release(answer.ticket) and server.used(ann) == 0
    assert client.renew(answer.ticket).reason == "expired"

    client.settle(client.check(bob, 400).ticket, 150)
    assert server.used(bob) == 150


def test_reports_move_an_adaptive_limit(client, who):
    ann = who("search")
    before = client.peek(ann).rules[0]["limit"]
    eventually(lambda: client.report(ann, latency=0.5, ok=False)
               and client.peek(ann).rules[0]["limit"] < max(before, 11))


def test_values_are_read_as_text(client, server):
    number = uuid.uuid4().int
    plan = enum.IntEnum("Plan", {"PRO": number + 1})
    for value, text in [(number, str(number)), (plan.PRO, str(number + 1)), (True, "true"),
                        (3.0, "3"), (0.5, "0.5"), (None, ""), ("é\"\n\0😀", "é\"\n\0😀"),
                        (uuid.UUID(int=number), str(uuid.UUID(int=number)))]:
        before = server.used({"case": "many", "user": text})
        client.check({"case": "many", "user": value})
        assert server.used({"case": "many", "user": text}) == before + 1
    with pytest.raises(TypeError, match="'user' must be a str.*not bytes"):
        client.check({"user": b"ann"})


def test_errors_name_their_cause(client):
    with pytest.raises(RationError, match="nonesuch") as caught:
        client.check({}, rules="nonesuch")
    assert pickle.loads(pickle.dumps(caught.value)).status == 400
    for cost in (-1, 1.5, "many", 10**30, float("nan")):
        with pytest.raises(RationError, match="cost"):
            client.check({}, cost)
    with pytest.raises(RationError, match="too large"):
        client.check({"user": "x" * 2**20})


@pytest.mark.parametrize("options, cause", [
    ({"url": "127.0.0.1:7429"}, "http://HOST:PORT"),
    ({"url": "http://ann:hunter2@127.0.0.1"}, "no user, password"),
    ({"token": "hunter2\r\nHost: x"}, "ASCII characters"),
    ({"timeout": 0}, "above 0"),
    ({"url": "https://127.0.0.1", "ca": "/no/such.pem"}, "/no/such.pem"),
])
def test_bad_settings_are_refused_at_once(options, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        Ration(**options)
    assert "hunter2" not in str(caught.value)
