"""The commands that decide. Their times are tested on a virtual clock, in resp_session_test.c."""

import pytest
from resp_wire import command, is_error

SLOW = "4 1 86400"  # five units, and one more a day


def test_a_check_charges_until_a_rule_denies(wire):
    assert wire.ask("RATION.CHECK user ann cost 4.0") == [1, 1, 0, 69_120_000, 0, 0, None, None]
    allowed, remaining, retry_after, _, *rest = wire.ask("ration.check team a user ann cost 2")
    assert (allowed, remaining, rest) == (0, 1, [0, 0, "user", None])
    assert 0 < retry_after <= 17_280_000
    assert wire.ask("RATION.PEEK team a")[:2] == [1, 1000]
    assert wire.ask("RATION.CHECK user ann cost 6")[:3] == [0, 1, -1]
    assert wire.ask("RATION.CHECK") == [1, -1, 0, 0, 0, 0, None, None]


def test_the_other_operations(wire):
    assert wire.ask("RATION.CHARGE user bob team b cost 7")[:2] == [1, 0]
    assert wire.ask("RATION.REFUND user bob cost 4")[:2] == [1, 2]
    assert wire.ask("RATION.REPORT user bob latency 0.25 ok false")[:2] == [1, 2]
    assert wire.ask("RATION.PEEK user bob team b rules team latency any")[:2] == [1, 993]
    assert wire.ask("RATION.RESET", "user", "bob", "team", "b", "rules", "user, team")[:2] == [1, 5]
    assert wire.ask("RATION.PEEK team b")[:2] == [1, 1000]


def test_a_ticket_frees_its_slot(wire):
    ticket = wire.ask("RATION.CHECK job export")[7]
    assert wire.ask("RATION.CHECK job export")[6:] == ["slots", None]
    assert wire.ask("RATION.RELEASE", "job", "export", "ticket", ticket)[:2] == [1, 1]


@pytest.mark.parametrize("algorithm", ["token_bucket", "leaky_bucket", "fixed_window",
                                       "sliding_log", "SLIDING_WINDOW"])
def test_take_limits_with_each_algorithm(wire, algorithm):
    take = f"RATION.TAKE ann 3/400d cost 2 algorithm {algorithm}"
    assert wire.ask(take)[:2] == [1, 1]
    denied = wire.ask(take)
    assert (denied[:2], denied[6]) == ([0, 1], "RATION.TAKE")


def test_take_counts_by_key_and_period(wire):
    assert wire.ask("RATION.TAKE", "cat", "5 per day")[:2] == [1, 4]
    assert wire.ask("RATION.TAKE cat 1/24h BURST 1k")[:2] == [1, 998]
    assert wire.ask("RATION.TAKE cat 5/2d")[:2] == [1, 4]
    assert wire.ask("RATION.TAKE cat 5/day COST 0")[:2] == [1, 3]
    assert wire.ask("RATION.TAKE dog 0/s")[:3] == [0, 0, -1]
    assert wire.ask("RATION.TAKE dog unlimited") == [1, -1, 0, 0, 0, 0, None, None]


def test_take_keeps_many_limits_apart(wire):
    for count in [*range(1, 40), *range(39, 0, -1)]:
        assert wire.ask("RATION.TAKE", "dan", f"{count:{count}}/day", "COST", 0)[1] == count
    assert wire.ask("RATION.TAKE dan 0.5/s")[0] == 1
    assert "fractional" in wire.ask("RATION.TAKE dan 0.5/s ALGORITHM sliding_log")


def test_throttle_answers_as_redis_cell(wire):
    assert wire.ask("CL.THROTTLE user123 15 30 60") == [0, 16, 15, -1, 2]
    replies = [wire.ask(f"cl.throttle eve {SLOW} 2")[:3] for _ in range(3)]
    assert replies == [[0, 5, 3], [0, 5, 1], [1, 5, 1]]
    assert wire.ask("DEL eve nobody") == 1
    assert wire.ask(f"CL.THROTTLE eve {SLOW} 0") == [0, 5, 5, -1, 0]


def test_keys_are_any_bytes(wire):
    for key in [b"", b"\0", b"\0\0", b"a\r\nb", b"\xff" * 8192]:
        assert wire.ask("CL.THROTTLE", key, *SLOW.split())[2] == 4
        assert wire.ask("RATION.TAKE", key, "5/day")[1] == 4


def test_each_kind_and_database_has_its_own_keys(wire):
    def remaining():
        return [wire.ask(f"CL.THROTTLE fay {SLOW}")[2], wire.ask("RATION.TAKE fay 5/day")[1],
                wire.ask("RATION.CHECK user fay")[1]]
    assert remaining() == [4, 4, 4]
    assert wire.ask("SELECT 255") == "OK"
    assert remaining() == [4, 4, 3]
    assert wire.ask("DEL fay") == 1
    assert remaining() == [4, 3, 2]
    assert wire.ask("RESET") == "RESET"
    assert remaining() == [3, 3, 1]


def test_a_long_pipeline_is_answered_in_order(wire):
    wire.send(b"".join(command("CL.THROTTLE", "gus", 499, 1, 86400) + command("ECHO", number)
                       for number in range(600)))
    for number in range(600):
        assert wire.read()[:3] == [int(number >= 500), 500, max(499 - number, 0)]
        assert wire.read() == str(number)
    assert wire.ask("DEL", *range(999), "gus") == 1


@pytest.mark.parametrize("words, cause", [
    ("RATION.CHECK user", "in pairs"),
    ("RATION.CHECK user hal cost -1", '"cost" must be'),
    ("RATION.CHECK user hal user hal", "repeated"),
    ("RATION.CHECK user hal rules nope", '"nope"'),
    ("RATION.CHECK user hal ticket a", "goes with release"),
    ("RATION.CHECK user hal" + "".join(f" a{i} b" for i in range(64)), "64 attributes"),
    ("RATION.RESET user hal", "needs rules"),
    ("RATION.RELEASE job a ticket b", "damaged"),
    ("RATION.TAKE hal", "wrong number of arguments; use RATION.TAKE key limit"),
    ("RATION.TAKE hal 5", "the limit"),
    ("RATION.TAKE hal 5/month", "fixed_window"),
    ("RATION.TAKE hal 5 ALGORITHM concurrency", "needs a rule in the policy"),
    ("RATION.TAKE hal 5/day ALGORITHM gcra", 'unknown algorithm "gcra"'),
    ("RATION.TAKE hal 5/day ALGORITHM sliding_log BURST 2", "BURST goes only with"),
    ("RATION.TAKE hal 5/day FALLBACK never", "use answer or error"),
    ("RATION.TAKE hal 5/day BURST 0", "BURST of 0"),
    ("RATION.TAKE hal 0/day BURST 1", "takes no BURST"),
    ("RATION.TAKE hal 5/day COST 0.5", "COST"),
    ("RATION.TAKE hal 5/day COST", "syntax error"),
    ("RATION.TAKE hal 5/day COST 1 COST 1", "syntax error"),
    ("RATION.TAKE hal 5/day SIZE 1", "syntax error"),
    ("CL.THROTTLE hal 1 1", "wrong number of arguments"),
    ("CL.THROTTLE hal 1 0 1", "count must be"),
    ("CL.THROTTLE hal 1 1 0", "period must be"),
    ("CL.THROTTLE hal 1 1 34560001", "period must be"),
    ("CL.THROTTLE hal 1.5 1 1", "max_burst must be"),
    ("CL.THROTTLE hal 1 1 1 -", "quantity must be"),
    ("CL.THROTTLE hal 1 1 1 18446744073709551617", "quantity must be"),
], ids=lambda value: value[:40])
def test_a_mistake_is_named_and_charges_nothing(wire, words, cause):
    wire.send(command(*words.split()) + command("RATION.PEEK", "user", "hal"))
    error = wire.read()
    assert is_error(error, "ERR ") and cause in error
    assert wire.read()[:2] == [1, 5]


def test_shadow_counts_and_never_denies(serve):
    wire = serve("--shadow").wire()
    assert wire.ask(f"CL.THROTTLE a {SLOW} 5") == [0, 5, 0, -1, 432_000]
    assert wire.ask(f"CL.THROTTLE a {SLOW}")[:4] == [0, 5, 0, -1]
    assert wire.ask("RATION.TAKE a 0/s") == [1, -1, 0, 0, 0, 0, None, None]
    assert wire.ask("DEL a") == 1
