"""Every protocol at once, on two servers that share Redis and one with a state file, while policies
and overrides change and keys and connections come and go. Counts stay exact, and sizes flat."""

import contextlib
import itertools
import json
import random
import signal
import socket
import statistics
import struct
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import post, request, until
from redis_servers import Redis
from soak_clients import CLIENTS, Batch, Check, Resp
from soak_node import KIB

FULL_SECONDS, ROUND_SECONDS = 600, 0.5
SHARINGS = ["exact", "lease", "local"]
QUOTA, QUOTA_ROUNDS, ASKS_PER_ROUND = 128, 6, 5  # a lone node's clients ask 150 times
TALLY = 10**9
CHURN_PER_ROUND = {Batch: 100, Resp: 100}

ENVOY_CONFIG = """
domain: folder
descriptors: [{key: id, rate_limit: {unit: second, requests_per_unit: 2}}]
"""
CHURN_RULES = [
    "limit: 2/s, block_for: 1s",
    "limit: 200/s, algorithm: fixed_window, sharing: lease",
    "limit: 500/s, algorithm: leaky_bucket, sharing: local",
    "limit: 3/s, algorithm: sliding_log, sharing: local, degrade_at: 50%",
    "limit: 1/s, algorithm: sliding_window, sharing: local, shadow: true",
    "limit: 5, algorithm: concurrency, hold_for: 1s, sharing: local",
]


def policy(version, is_durable):
    """Each version has its rules in another order, and one rule that no other version has."""
    def rule(name, use, terms):
        return f"  - {{name: {name}, match: {{use: {use}}}, key: [id], {terms}}}\n"

    rules = [rule(f"churn-{number}", "churn", terms) for number, terms in enumerate(CHURN_RULES)]
    rules.append(rule(f"passing-{version}", "own", "limit: 2/s"))
    rules.append(rule("busy", "busy", "limit: 1000/s, sharing: lease"))
    for sharing, (kind, burst) in itertools.product(SHARINGS, [("quota", QUOTA), ("tally", TALLY)]):
        durable = ", durable: true" * (is_durable and sharing == "exact")
        rules.append(rule(f"{kind}-{sharing}", f"{kind}-{sharing}",
                          f"limit: 1/400d, burst: {burst}, sharing: {sharing}{durable}"))
    random.Random(version).shuffle(rules)
    return "attributes: {use: {header: X-Use}, id: {header: X-Id}}\nrules:\n" + "".join(rules)


class Caller:
    """One client of one node, with what it was told: `told[use, allowed]` and `granted[pair]`."""

    def __init__(self, node, kind, name):
        self.node, self.kind, self.name = node, kind, name
        self.random = random.Random(name)
        self.client = None
        self.told, self.granted = Counter(), Counter()

    def check(self, pairs):
        self.client = self.client or self.kind(self.node)
        answers = self.client.check(pairs)
        for (use, key), is_allowed in zip(pairs, answers, strict=True):
            self.told[use, is_allowed] += 1
            if use.startswith("quota"):
                self.granted[use, key] += is_allowed
        return answers

    def hang_up(self):
        if self.client:
            self.client.close()
        self.client = None

    def play(self, number):
        pairs = [(f"quota-{sharing}", str(number // QUOTA_ROUNDS)) for sharing in SHARINGS]
        pairs *= ASKS_PER_ROUND
        pairs += [(f"tally-{sharing}", "all") for sharing in SHARINGS]
        pairs += [("churn", f"{number}"), ("busy", f"{number // 4}"), ("own", f"{number}")] * 3
        pairs += [("churn", f"{self.name}-{number}-{each}")
                  for each in range(CHURN_PER_ROUND.get(self.kind, 2))]
        self.random.shuffle(pairs)
        self.check(pairs)
        # Some connections last the whole run.
        if self.kind is not Batch and self.random.random() < 0.3:
            self.hang_up()


class Operator(Caller):
    """Changes one node's policy and overrides, reads its admin API, and leaves connections."""

    def __init__(self, node, name, is_durable):
        super().__init__(node, Check, name)
        self.is_durable = is_durable

    def play(self, number):
        self.reload(number)
        self.override(number)
        assert self.node.explain(use="churn", id=str(number))["rules"]["churn-0"]
        assert self.node.metrics()["fallbacks_total"] == 0
        self.node.get(self.random.choice(["/v1/overrides", "/v1/status", "/v1/denials"]))
        self.vanish(*self.random.choice([("http", post("/v1/batch", [{}] * 1000)[:-1]),
                                         ("resp", b"MULTI\r\nRATION.CHECK use churn\r\n*3\r\n"),
                                         ("admin", request("GET", "/metrics") * 5)]))

    def reload(self, number):
        has_mistake = number % 10 == 3
        self.node.save_policy(policy(number, self.is_durable) + "mistake: 1\n" * has_mistake)
        if number % 2:
            assert (self.node.post("/v1/reload").status == 200) != has_mistake
        else:
            self.node.server.process.send_signal(signal.SIGHUP)

    def override(self, number):
        """One is removed, and one is left to expire."""
        key = f"{self.name}-{number}"
        ban = {"rule": "churn-0", "attributes": {"id": key}}
        assert self.node.override(**ban, kind="ban").status == 200
        assert self.check([("churn", key)]) == [False]
        assert self.node.delete("/v1/overrides", ban).status == 200
        assert self.node.override(rule="busy", attributes={"id": key}, limit="5/s",
                                  duration="2s").status == 200

    def vanish(self, listener, data):
        with contextlib.closing(self.node.connect(listener)) as connection:
            connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER,
                                         struct.pack("ii", 1, 0))
            connection.send(data)


def groups(callers, nodes, sharing):
    """The callers that share each counter of a rule. The last node has no Redis."""
    sets = [[node] for node in nodes] if sharing == "local" else [nodes[:-1], nodes[-1:]]
    return [[caller for caller in callers if caller.node in each] for each in sets]


def settle_quota(group, use, key):
    """Asserts that the key granted its limit and no other number, and then forgets it."""
    def granted():
        return sum(caller.granted[use, key] for caller in group)

    def has_spent_leases():
        for caller in operators:
            caller.check([(use, key)])
        return granted() >= QUOTA

    operators = [caller for caller in group if isinstance(caller, Operator)]
    if use == "quota-lease":
        until(has_spent_leases)
    assert granted() == QUOTA, (use, key)
    assert not any(caller.check([(use, key)])[0] for caller in operators)
    assert group[0].node.ask(post("/v1/reset", f"use={use}&id={key}&rules={use}"),
                             "http").status == 200
    for caller in group:
        del caller.granted[use, key]


def assert_tally(group, use):
    """The key that every round charged has lost nothing. A lease counts until it is handed back."""
    left = TALLY - sum(caller.told[use, True] for caller in group)
    peek = post("/v1/peek", f"use={use}&id=all")
    until(lambda: group[0].node.ask(peek, "http").json["remaining"] == left)


def assert_metrics(node, callers):
    told = sum((caller.told for caller in callers if caller.node is node), Counter())
    metrics = node.metrics()
    denied = sum(count for (_, is_allowed), count in told.items() if not is_allowed)
    assert metrics["operations_total{op=check}"] == told.total()
    assert metrics["checks_total{outcome=denied}"] == denied
    for (use, is_allowed), count in told.items():
        if use.startswith(("quota", "tally")):
            outcome = "allowed" if is_allowed else "denied"
            assert metrics[f"decisions_total{{rule={use},outcome={outcome}}}"] == count
    assert metrics["fallbacks_total"] == metrics["uncounted_total"] == 0
    print(f"{node.name}: {told.total():,} checks, {denied:,} denied, "
          f"{metrics['reloads_total{result=success}']:,.0f} reloads")


def measure(nodes, store):
    sizes = {("Redis", "bytes"): store.client.info("memory")["used_memory"]}
    for node in nodes:
        sizes[node.name, "bytes"] = node.resident_bytes()
        sizes[node.name, "descriptors"] = node.descriptor_count()
    return sizes


def assert_flat(samples):
    """The first two fifths are the warm-up. The last fifth is held against the third."""
    fifths = [samples[n * len(samples) // 5:(n + 1) * len(samples) // 5] for n in range(5)]
    medians = {what: [statistics.median_low(sample[what] for sample in fifth) for fifth in fifths]
               for what in samples[0]}
    for what, sizes in medians.items():
        print(*what, "in each fifth:", *(f"{size:,}" for size in sizes))
    for (name, unit), sizes in medians.items():
        assert sizes[4] - sizes[2] <= {"bytes": 256 * KIB, "descriptors": 1}[unit], (name, unit)


def start_nodes(start, folder, store):
    (folder / "envoy").mkdir()
    (folder / "envoy" / "folder.yaml").write_text(ENVOY_CONFIG)
    # They wait long for Redis, so that a busy machine is not taken for an outage.
    shared = ["--redis", store.url, "--redis-timeout", "15s"]
    for name, flags in ("plain", shared), ("tls", shared), ("state", ["--state", folder / "db"]):
        node = start(*flags, "--envoy-config", folder / "envoy", tls=name == "tls",
                     policy=policy(0, name == "state"))
        node.name = name
        yield node


def play_round(pool, callers, nodes, number):
    list(pool.map(lambda caller: caller.play(number), callers))
    if (number + 1) % QUOTA_ROUNDS == 0:
        for sharing in SHARINGS:
            for group in groups(callers, nodes, sharing):
                settle_quota(group, f"quota-{sharing}", str(number // QUOTA_ROUNDS))


def paced_rounds():
    """A machine that cannot keep the pace plays fewer."""
    end = time.monotonic() + FULL_SECONDS
    for number in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
        due = time.monotonic() + ROUND_SECONDS
        yield number
        time.sleep(max(0, due - time.monotonic()))


def test_counts_stay_exact_and_sizes_flat(start, tmp_path, full_size):
    with Redis(tmp_path) as store, contextlib.ExitStack() as stack:
        nodes = list(start_nodes(start, tmp_path, store))
        callers = [Caller(node, kind, f"{node.name}-{kind.__name__}")
                   for node in nodes for kind in CLIENTS]
        callers += [Operator(node, node.name, node.name == "state") for node in nodes]
        for caller in callers:
            stack.callback(caller.hang_up)
        pool = stack.enter_context(ThreadPoolExecutor(len(callers)))
        samples = []
        for number in paced_rounds() if full_size else range(QUOTA_ROUNDS):
            play_round(pool, callers, nodes, number)
            samples.append(measure(nodes, store))

        for sharing in SHARINGS:
            for group in groups(callers, nodes, sharing):
                assert_tally(group, f"tally-{sharing}")
        for node in nodes:
            assert_metrics(node, callers)
        assert store.keys_without_expiry() == []
        if full_size and nodes[0].has_true_sizes:
            assert_flat(samples)


def ban_and_lift(admin, numbers):
    """Each has the longest note, so that a few hundred that are left behind show."""
    for first in numbers[::100]:
        bans = [{"rule": "churn-0", "attributes": {"id": str(first + each)}} for each in range(100)]
        terms = {"kind": "ban", "duration": "1h", "note": "n" * 500}
        admin.send(b"".join(post("/v1/overrides", ban | terms)
                            + request("DELETE", "/v1/overrides", json.dumps(ban)) for ban in bans))
        assert {admin.read().status for _ in range(2 * len(bans))} == {200}


def test_overrides_that_come_and_go_leave_nothing_behind(start, tmp_path):
    """What the long run shows after minutes. A node keeps up to a thousand removals."""
    def stored_bytes():
        return sum(store.client.memory_usage(key, samples=0)
                   for key in store.client.keys("*{overrides}*"))

    with Redis(tmp_path) as store:
        node = start("--redis", store.url, "--redis-timeout", "15s", "--threads", "1",
                     policy=policy(0, False))
        if not node.has_true_sizes:
            pytest.skip("a sanitizer's sizes say nothing")
        with contextlib.closing(node.connect("admin")) as admin:
            ban_and_lift(admin, range(1000))
            held, stored = node.resident_bytes(), stored_bytes()
            ban_and_lift(admin, range(1000, 1400))
            assert stored_bytes() <= stored + 16 * KIB
            print(f"grew by {node.resident_bytes() - held:,} bytes")
            assert node.resident_bytes() <= held + 128 * KIB
        node.server.stop()
