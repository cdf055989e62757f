"""`with client.turn(...)`, for calls to a vendor."""

import asyncio
import json
import threading
import time
import types
import urllib.error
import urllib.request

import pytest
from starlette.exceptions import HTTPException

from ration_client import AsyncRation, Decision, Ration, RationDenied
from ration_client._outbound import _Queueing
from servers import PATIENT_S, Listener, eventually, read_message


@pytest.mark.parametrize("case, wait_s", [("brief", 0.5), ("paced", 0.3)])
def test_it_waits_out_a_denial_or_a_delay(client, who, case, wait_s):
    ann, started = who(case), time.monotonic()
    assert client.check(ann)
    with client.turn(ann) as turn:
        assert turn.decision.allowed and time.monotonic() - started > wait_s - 0.01


@pytest.mark.parametrize("case", ["slot", "mixed"])
def test_it_takes_a_slot_as_soon_as_that_is_released(client, server, who, case):
    ann = who(case)
    ticket = client.check(ann).ticket
    with pytest.raises(RationDenied), client.turn(ann, max_wait=0.05):
        pass
    threading.Timer(0.1, Ration(server.url, timeout=PATIENT_S).release, [ticket]).start()
    with client.turn(ann, max_wait=PATIENT_S):
        assert server.used(ann) == 1
    assert server.used(ann) == 0


def test_it_gives_up_at_once_if_the_wait_is_too_long(client, server, who):
    ann, bob = who("two"), who("queued")
    client.check(ann, 2)
    client.check(bob)
    started = time.monotonic()
    for attributes, max_wait, message in [(who("banned"), None, "banned"), (ann, 30, "Slow down"),
                                          (bob, 30, "only after")]:
        with pytest.raises(RationDenied, match=message), client.turn(attributes, max_wait=max_wait):
            pytest.fail("it went ahead")
    assert time.monotonic() - started < 20 and server.used(bob, "queue") == 1


def test_it_does_not_give_up_on_the_estimate_for_a_fair_share():
    denial = Decision.without_server(allowed=False, reason="limit", denied_by=["shared"],
                                     retry_after=900, fair=True)
    assert 0 < _Queueing(60).sleep_s(denial) <= 60


def test_it_settles_the_true_cost_or_leaves_the_estimate(client, server, who):
    ann = who("tokens")
    with client.turn(ann, 400) as turn:
        turn.settle(100)
        turn.settle(150)
        assert server.used(ann) == 400
    assert server.used(ann) == 150
    with pytest.raises(KeyError), client.turn(ann, 400) as turn:
        raise KeyError
    assert server.used(ann) == 550
    turn.settle(50)
    eventually(lambda: server.used(ann) == 200)


def test_a_true_cost_that_is_refused_keeps_no_slot(client, server, who, caplog):
    ann = who("slot")
    with client.turn(ann) as turn:
        turn.settle(1.5)
    eventually(lambda: server.used(ann) == 0)
    assert "Cannot settle" in caplog.text


def test_nor_does_one_that_is_sent_in_the_background(server, who):
    async def work():
        async with AsyncRation(server.url, timeout=PATIENT_S).turn(ann) as turn:
            turn.settle(1.5)
            turn.end_soon()
            eventually(lambda: server.used(ann) == 0)

    ann = who("slot")
    asyncio.run(work())


def test_a_settlement_that_could_not_be_recorded_is_sent_until_it_is():
    busy = {"status": 503, "detail": "The store has failed."}
    answers = [{"allowed": True, "delay": 0, "rules": [], "ticket": "t"}, busy, busy,
               {"allowed": True}]

    def answer(peer):
        while request := read_message(peer):
            body = json.dumps([answers.pop(0)] if request.startswith(b"POST") else {"rules": []})
            peer.sendall(f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())

    with Listener(answer) as server:
        with Ration(server.url, timeout=PATIENT_S).turn() as turn:
            turn.settle(5)
        eventually(lambda: not answers)


def test_it_renews_slots_and_reservations_while_the_caller_blocks(client, server, who):
    ann, bob = who("lease"), {**who("words"), "words": 400}
    with client.turn(ann), client.turn(bob) as turn:
        time.sleep(1.6)
        assert server.used(ann) == 1
        turn.settle({"words": 150})
    assert (server.used(ann), server.used(bob)) == (0, 150)


def test_it_passes_a_vendors_retry_after_on(client, who):
    def wait_after(work, error):
        ann = who("many")
        with pytest.raises(error), client.turn(ann) as turn:
            work(turn)
        answer = client.peek(ann, 0)
        return answer.retry_after if answer.reason == "paused" else 0

    def fail(turn, retry_after=None, error=KeyError()):
        turn.pause(retry_after)
        raise error

    def like_httpx(status, retry_after):
        error = OSError()
        error.response = types.SimpleNamespace(status_code=status,
                                               headers={"retry-after": retry_after})
        return lambda turn: fail(turn, error=error)

    def call_vendor(_):
        try:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(vendor.url)
        except urllib.error.HTTPError as error:
            error.close()
            raise

    reply = b"HTTP/1.0 429 Busy\r\nRetry-After: 120\r\n\r\n"
    with Listener(lambda peer: peer.recv(9999) and peer.sendall(reply)) as vendor:
        assert 100 < wait_after(call_vendor, urllib.error.HTTPError) <= 120
    assert 100 < wait_after(lambda turn: fail(turn, "120"), KeyError) <= 120
    assert 100 < wait_after(like_httpx(429, "120"), OSError) <= 120
    assert wait_after(fail, KeyError) == 0
    assert wait_after(like_httpx(404, "120"), OSError) == 0
    assert wait_after(like_httpx(429, "soon"), OSError) == 0
    own = HTTPException(429, headers={"Retry-After": "120"})
    assert wait_after(lambda turn: fail(turn, error=own), HTTPException) == 0


def test_cancelling_frees_the_slot_in_the_delay_and_in_the_work(server, who):
    client, ann = AsyncRation(server.url, timeout=PATIENT_S), who("queued")

    async def work():
        async with client.turn(ann):
            await asyncio.sleep(PATIENT_S)

    async def start_two():
        tasks = [asyncio.create_task(work()) for _ in range(2)]
        while (await client.peek(ann, rules="queue")).remaining != 7:
            await asyncio.sleep(0.01)
        return tasks

    assert all(task.cancelled() for task in asyncio.run(start_two()))
    eventually(lambda: server.used(ann, "queue") == 0)
