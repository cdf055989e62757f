"""What sharing limits through Redis costs: Redis's CPU when exact, and calls and time on lease."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from runner import build, process, resp
from runner.machine import cores
from runner.model import Failure, Readings, Row, Subject
from runner.process import LOOPBACK, Flags
from suites.limiters import KEYS, SIZE, redis_server
from suites.resp import pipelined_gcra

# The peer's limit and keys: one unit an hour, so keys stay live and use can be counted.
EXACT: Flags = {"call": "exact", "count": 1, "period-s": 3600, "burst": SIZE, "keys": KEYS}
LEASE: Flags = {"call": "lease", "count": 1_000_000, "period-s": 1, "burst": 1_000_000,
                "keys": 100}
MIXED: Flags = {**EXACT, "call": "mixed"}
WITH_WARM_UP = 1.25  # the program's calls in all, over those that it times


def _take_every_slot(port: int) -> None:
    resp.cli(port, "CLUSTER", "ADDSLOTSRANGE", "0", "16383")
    for _ in range(40):
        if "cluster_state:ok" in resp.cli(port, "CLUSTER", "INFO"):
            return
        time.sleep(0.5)
    raise Failure("the Cluster did not come up")


@contextmanager
def _redis(is_cluster: bool = False) -> Iterator[tuple[int, int]]:
    """Yields the port and the process id of a new server."""
    with process.scratch() as folder:
        port = process.free_port()
        command = process.pinned(cores(2)[:1], redis_server()(port, folder))
        if is_cluster:
            command = [*command, "--cluster-enabled", "yes",
                       "--cluster-port", str(process.free_port())]
        with process.serving(command, port) as pid:
            if is_cluster:
                _take_every_slot(port)
            yield port, pid


def _engine(port: int | None, flags: Flags) -> float:
    store = {"redis": f"redis://{LOOPBACK}:{port}"} if port else {}
    return process.figure(cores(2)[1:], build.benchmark("shared"), {**flags, **store})


def _redis_cpu_us(flags: Flags, calls: int, is_cluster: bool = False) -> float:
    """For each rule of a check."""
    rule_count = 3 if flags is MIXED else 1
    with _redis(is_cluster) as (port, pid):
        _engine(port, {**flags, "work": "count"})
        before_s = process.cpu_seconds(pid)
        _engine(port, {**flags, "work": "crowd", "calls": calls})
        spent_s = process.cpu_seconds(pid) - before_s
        counted = _engine(port, {**flags, "work": "count"}) / rule_count - 2 * KEYS
    if counted != calls * WITH_WARM_UP:
        raise Failure(f"{calls * WITH_WARM_UP:.0f} checks were made, but the keys have counted "
                      f"{counted:.0f}")
    return spent_s * 1e6 / (counted * rule_count)


def _on_lease(calls: int) -> dict[str, float]:
    """Nanoseconds per decision, and script calls per million, heartbeats included."""
    with _redis() as (port, _):
        time_ns = _engine(port, {**LEASE, "calls": calls})
        counts = resp.cli(port, "INFO", "commandstats")
    made = dict(re.findall(r"cmdstat_(\w+):calls=(\d+)", counts))
    if int(made.get("set", 0)) < int(LEASE["keys"]):
        raise Failure("Redis did not charge every key")
    return {"time": time_ns, "calls": int(made["evalsha"]) * 1e6 / (calls * WITH_WARM_UP)}


def rows(quick: bool) -> list[Row]:
    share = 10 if quick else 1
    calls = 800_000 // share
    busy_calls = 10_000_000 // share
    peer = pipelined_gcra(quick)
    on_lease = Readings(lambda: _on_lease(busy_calls))
    return [
        Row("Redis CPU per decision, `exact`, 100k keys",
            Subject("Ration, exact", "µs", lambda: _redis_cpu_us(EXACT, calls)),
            peer, most_cost=0.4),
        Row("Redis CPU per rule of three mixed ones, `exact`, 100k keys each",
            Subject("Ration, exact, three rules", "µs", lambda: _redis_cpu_us(MIXED, calls)),
            peer, most_cost=0.5),
        Row("Redis CPU per decision, `exact`, 100k keys, on a Cluster",
            Subject("Ration, exact, Cluster", "µs", lambda: _redis_cpu_us(EXACT, calls, True)),
            peer, most_cost=1),
        Row("Redis calls per million decisions, `lease`, 100 busy keys",
            on_lease.subject("Ration, calls on lease", "calls", "calls"), most_cost=10_000),
        Row("Time per decision, `lease`, 100 busy keys",
            on_lease.subject("Ration, on lease", "ns", "time"),
            Subject("Ration, memory store", "ns",
                    lambda: _engine(None, {**LEASE, "calls": busy_calls})),
            least_speed=0.8),
    ]
