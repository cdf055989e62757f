"""A request with an idempotency key is charged once, by any protocol and on any node."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import FORM, post, request, until
from plan_peer import DURABLE, key_of
from resp_wire import Wire
from table_peer import run


def test_the_field_the_header_the_command_and_the_flag_name_one_key(program, start):
    node = start("--resp", "127.0.0.1:0")
    node.enrol({"acme": {}})
    server, form = node.server, f"api_key={key_of('acme')}"
    assert "repeated" not in node.decide("check", "acme", idempotency_key="a b")

    headers = {"Content-Type": FORM, "Idempotency-Key": "a b"}
    assert server.ask(request("POST", "/v1/check", form, headers)).json["repeated"]
    assert server.post("/v1/check", f"{form}&idempotency_key=a+b").json["repeated"]
    item = {"attributes": {"api_key": key_of("acme")}, "idempotency_key": "a b"}
    assert server.post("/v1/batch", [item]).json[0]["repeated"]
    done = run(program, "check", form, "--idempotency-key", "a b", "--server", server.address)
    assert done.stdout == "allowed, 9 remaining, repeated\n"
    server.connections.append(resp := Wire(server.await_log(r"protocol on (\S+)")[1]))
    again = resp.ask("RATION.CHECK", "api_key", key_of("acme"), "idempotency_key", "a b")
    assert again[:2] == [1, 9]
    first = resp.ask("RATION.CHECK job a idempotency_key x")
    assert first[7] and resp.ask("RATION.CHECK job a idempotency_key x")[7] == first[7]
    assert node.totals() == {"acme": 1}

    assert "twice" in server.ask(
        request("POST", "/v1/check", "idempotency_key=c", headers)).problem(400)
    assert "each item" in server.ask(request("POST", "/v1/batch", "[{}]", headers)).problem(400)
    for key in "", "k" * 8193, 7:
        assert "1 to 8192" in server.post("/v1/check", {"idempotency_key": key}).problem(400)


def test_an_end_users_header_repeats_nothing_through_a_proxy(serve):
    server = serve(policy="rules: [{name: all, limit: 2/day}]")
    asked = request("GET", "/v1/auth", headers={"Idempotency-Key": "mine"})
    assert [server.ask(asked).status for _ in range(3)] == [200, 200, 429]


def test_a_retry_after_kill_9_is_charged_once(start, store_flags):
    flags = store_flags("state")
    first = start(*flags, policy=DURABLE)
    first.enrol({"acme": {}})
    first.decide("charge", "acme", cost=3, idempotency_key="a")
    first.server.kill()
    second = start(*flags, policy=DURABLE)
    assert second.decide("charge", "acme", cost=3, idempotency_key="a")["repeated"]
    assert second.totals() == {"acme": 3}


@pytest.mark.parametrize("kind", ["redis", "cluster"])
def test_two_nodes_with_racing_retries_grant_each_customer_its_quota(start, store_flags, kind):
    flags = store_flags(kind)
    nodes = [start(*flags), start(*flags)]
    quotas = {f"c{number}": 3 + number for number in range(8)}
    nodes[0].enrol({account: {"quota": str(quota)} for account, quota in quotas.items()})
    for account in quotas:
        nodes[1].await_row("customers", account)
    orders = [(account, f"order-{number}") for account in quotas for number in range(16)]
    random.Random(1).shuffle(orders)

    def send_all(node):
        connection = node.server.connect()
        forms = (f"api_key={key_of(account)}&idempotency_key={key}" for account, key in orders)
        return [connection.ask(post("/v1/check", form)).json for form in forms]
    with ThreadPoolExecutor(6) as pool:
        copies = list(zip(*pool.map(send_all, nodes * 3)))

    granted = dict.fromkeys(quotas, 0)
    for (account, _), answers in zip(orders, copies):
        assert not any("fell_back" in answer for answer in answers)
        charged = [answer for answer in answers if answer["allowed"] and "repeated" not in answer]
        assert len(charged) == any(answer["allowed"] for answer in answers)
        granted[account] += len(charged)
    assert granted == quotas == nodes[1].totals()
    until(lambda: sum(node.server.log.count('share=1.0 ') for node in nodes) >= len(quotas))


def test_a_stall_of_redis_loses_no_total_key_or_event(start, store_flags):
    node = start(*store_flags("redis")[:2], "--redis-timeout", "500ms")
    node.enrol({"acme": {}})
    node.decide("charge", "acme", cost=2, idempotency_key="before")
    with store_flags.started[0].paused():
        until(lambda: "fell_back" in node.decide("peek", "acme"))
        assert node.decide("charge", "acme", cost=2, idempotency_key="before")["repeated"]
        assert "repeated" not in node.decide("check", "acme", cost=4, idempotency_key="during")
        assert node.decide("check", "acme", cost=4, idempotency_key="during")["repeated"]
    until(lambda: "fell_back" not in node.decide("peek", "acme"))
    node.server.await_log("share=0.5 ")
    assert node.decide("check", "acme", cost=4, idempotency_key="during")["repeated"]
    assert node.totals() == {"acme": 6}


def test_a_metric_counts_the_keys_that_gave_way(start):
    node = start("--memory", "256KiB", policy="rules: [{name: all, limit: 1M/day}]")
    assert node.metrics()["idempotency_keys_forgotten_total"] == 0
    for first in range(0, 10_000, 1000):
        batch = [{"idempotency_key": str(first + number)} for number in range(1000)]
        assert all(answer["allowed"] for answer in node.server.post("/v1/batch", batch).json)
    assert node.metrics()["idempotency_keys_forgotten_total"] > 0
