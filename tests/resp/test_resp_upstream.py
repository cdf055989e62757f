"""RATION.SETTLE, RATION.RENEW and RATION.PAUSE, in memory and in Redis."""

import pytest
from harness import PATIENCE_SECONDS
from redis_servers import Redis
from resp_wire import is_error

POLICY = """
rules:
  - {name: tokens, match: {model: "*"}, key: [model], limit: 1000/400d, cost: duration,
     reserve: true}
  - {name: vendor, match: {vendor: "*"}, key: [vendor], algorithm: sliding_log, limit: 10/h}
  - {name: accounts, match: {user: "*"}, algorithm: distinct, of: user, limit: 2/h}
  - {name: shared, match: {tenant: "*"}, limit: 10/day, fair_by: tenant}
"""
COMMANDS = ["ration.settle", "ration.renew", "ration.pause"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("store")) as started:
        yield started


@pytest.fixture(params=["memory", "redis"])
def wire(request, serve, store):
    store.client.flushall()
    flags = ["--redis", store.url, "--redis-timeout", f"{PATIENCE_SECONDS}s"]
    return serve(*flags if request.param == "redis" else [], policy=POLICY).wire()


def test_a_ticket_is_renewed_and_settled_once(wire):
    ticket = wire.ask("RATION.CHECK model a duration 400")[7]
    flipped = ticket[:30] + "AB"[ticket[30] == "A"] + ticket[31:]
    for bad in (ticket[:-1], ticket[:64], flipped, "forged"):
        assert is_error(wire.ask(f"RATION.SETTLE ticket {bad} cost 0"), "ERR the ticket is damaged")
        assert is_error(wire.ask(f"RATION.RENEW ticket {bad}"), "ERR the ticket is damaged")
    assert is_error(wire.ask(f"RATION.SETTLE ticket {ticket}"), "ERR settle needs the true cost")
    assert wire.ask(f"RATION.RENEW ticket {ticket}")[:3] == [1, 600, 0]
    assert wire.ask(f"ration.settle ticket {ticket} duration 100")[:3] == [1, 900, 0]
    assert wire.ask(f"RATION.SETTLE ticket {ticket} cost 0")[:3] == [0, 900, -1]
    assert wire.ask(f"RATION.RENEW ticket {ticket}")[:3] == [0, 900, -1]


def test_a_pause_denies_until_its_end(wire):
    pause = "RATION.PAUSE vendor a rules vendor".split()
    for words, cause in [([], 'pause needs "duration"'), (["duration", "-1"], "negative"),
                         (["duration", "32d"], "too long"), (["duration", "soon"], "malformed")]:
        refusal = wire.ask(*pause, *words)
        assert is_error(refusal, "ERR") and cause in refusal
    assert wire.ask(*pause, "duration", "Sun Nov  6 08:49:37 1994")[:4] == [1, 10, 0, 0]
    assert wire.ask(*pause, "duration", " 3600 ")[:4] == [1, 0, 0, 3_600_000]
    allowed, remaining, wait_ms, *_, rule, _ = wire.ask("RATION.CHECK vendor a")
    assert (allowed, remaining, rule) == (0, 0, "vendor") and 3_500_000 < wait_ms <= 3_600_000


def test_a_transaction_runs_them_in_order(wire):
    ticket = wire.ask("RATION.CHECK model a duration 400")[7]
    wire.ask("MULTI")
    for line in (f"RATION.RENEW ticket {ticket}", f"RATION.SETTLE ticket {ticket} cost 1",
                 "RATION.PAUSE vendor a rules vendor", "RATION.CHECK vendor a",
                 "RATION.PAUSE vendor a rules vendor duration 1h", "RATION.CHECK vendor a"):
        assert wire.ask(line) == "QUEUED"
    assert [reply[:3] if is_error(reply, "") else reply[:2] for reply in wire.ask("EXEC")] == [
        [1, 600], [1, 999], "ERR", [1, 9], [1, 0], [0, 0]]


def test_distinct_values_and_fair_shares(wire):
    assert [wire.ask(f"RATION.CHECK user {user}")[0] for user in "abca"] == [1, 1, 0, 1]
    assert [wire.ask(f"RATION.CHECK tenant {name}")[0] for name in "a" * 10 + "b"][-2:] == [0, 1]
    assert is_error(wire.ask("RATION.TAKE a 1/s ALGORITHM distinct"), "ERR")


def test_they_are_described_and_need_the_token(serve):
    wire = serve("--token", "sesame", policy=POLICY).wire()
    assert all(is_error(wire.ask(name), "NOAUTH") for name in COMMANDS)
    wire.ask("HELLO 3 AUTH default sesame")
    assert set(COMMANDS) <= set(wire.ask("COMMAND LIST"))
    docs = wire.ask("COMMAND", "DOCS", *COMMANDS)
    assert [docs[name]["arguments"][0]["name"].split()[0] for name in COMMANDS] == [
        "ticket", "ticket", "rules"]
