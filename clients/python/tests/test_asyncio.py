"""What only the asyncio client does: batches, cancellation, and living with its loop."""

import asyncio
import contextlib
import time

import pytest

from ration_client import AsyncRation, RationError, RationUnavailable
from servers import PATIENT_S, Listener, Relay, Server, eventually


def together(client, requests):
    async def ask():
        return await asyncio.gather(*map(client.check, requests), return_exceptions=True)
    return asyncio.run(ask())


def test_calls_of_one_tick_travel_together_within_the_servers_limits(server, who):
    ann = who("many")
    with Relay(server) as relay:
        client = AsyncRation(relay.url, timeout=PATIENT_S)
        answers = together(client, [ann] * 64)
        assert [answer.rules[0]["used"] for answer in answers] == list(range(1, 65))
        assert together(client, [ann])[0] and relay.connection_count == 1

        assert all(together(client, [ann] * 1200))
        assert all(together(client, [{**ann, "padding": "x" * 8000}] * 200))
        assert sorted(map(len, relay.batches)) == [1, 64, 79, 121, 200, 1000]
    assert server.used(ann) == 1465


def test_a_bad_call_spoils_no_other(server, who):
    ann = who("many")
    odd = [{"user": "x" * 9000}, {f"a{n}": "" for n in range(65)}, {"user": "\udc80"},
           {"user": "\0", "\0": ""}, {"user": float("nan")}, {"user": 10**400}, {1: "", "1": ""},
           {"\udc80": "", "?": ""}]
    *others, answer = together(AsyncRation(server.url, timeout=PATIENT_S), [*odd, ann])
    assert answer.rules[0]["used"] == 1
    assert [type(other) for other in others[:2]] == [RationError] * 2 and others[2].allowed


def test_a_reply_in_chunks(tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text("rules:" + "".join(f"\n- {{name: r{n}, limit: 900/day}}" for n in range(20)))
    with Server(tmp_path, policy=[policy]) as server:
        client = AsyncRation(server.url, timeout=PATIENT_S)
        assert sum(map(bool, together(client, [{}] * 1000))) == 900
        assert together(client, [{}])[0].reason == "limit"


def test_a_cancelled_check_gives_its_ticket_back_and_harms_no_other(server, who):
    ann, bob, cy = who("tokens"), who("many"), who("many")
    with Relay(server) as relay:
        client = AsyncRation(relay.url, timeout=PATIENT_S)

        async def ask():
            with server.hung():
                sent, kept, unsent = (asyncio.create_task(client.check(attributes, 100))
                                      for attributes in (ann, bob, cy))
                await asyncio.sleep(0)
                unsent.cancel()
                while not relay.batches:
                    await asyncio.sleep(0.01)
                sent.cancel()
            return await kept

        assert asyncio.run(ask())
        eventually(lambda: relay.batches[-1][0]["op"] == "settle" and server.used(ann) == 0)
    assert server.used(cy) == 0


def test_a_loop_that_ends_during_a_check_leaves_no_slot_taken(server, who):
    ann = who("slot")
    with Relay(server) as relay:
        client = AsyncRation(relay.url, timeout=PATIENT_S)

        async def leave():
            task = asyncio.create_task(client.check(ann))
            while not relay.batches:
                await asyncio.sleep(0.01)
            return task

        with server.hung():
            assert asyncio.run(leave()).cancelled()
        eventually(lambda: relay.batches[-1][0]["op"] == "release" and server.used(ann) == 0)


def test_a_blocked_loop_is_no_outage(server, who):
    async def ask():
        client = AsyncRation(server.url, timeout=0.4)
        check = asyncio.create_task(client.check(who("two")))
        for _ in range(4):  # before it is sent, and in each step of that
            await asyncio.sleep(0)
            time.sleep(0.45)
        return await check

    assert asyncio.run(ask())


def test_a_hung_server_gets_few_connections_and_keeps_nobody_past_the_timeout():
    async def timed(client):
        started = time.monotonic()
        with pytest.raises(RationUnavailable):
            await client.peek()
        return time.monotonic() - started

    async def ask(client):
        tasks = []
        for _ in range(100):
            tasks.append(asyncio.create_task(timed(client)))
            await asyncio.sleep(0.001)
        return await asyncio.gather(*tasks)

    with Listener(lambda peer: peer.recv(999) and peer.recv(999)) as silent:
        assert max(asyncio.run(ask(AsyncRation(silent.url, timeout=1)))) < 1.9
        assert silent.connection_count <= 12


def test_a_loop_that_cannot_watch_sockets(server, who):
    class LikeWindows(asyncio.SelectorEventLoop):
        def add_reader(self, *_):
            raise NotImplementedError
        add_writer = add_reader

    with contextlib.closing(LikeWindows()) as loop:
        check = AsyncRation(server.url, timeout=PATIENT_S).check(who("two"))
        assert loop.run_until_complete(check).remaining == 1
