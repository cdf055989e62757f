"""What tiers and idempotency keys cost a decision, and listing the usage of a million keys."""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from runner import build, process, resp
from runner.machine import cores
from runner.model import Failure, Readings, Row, Subject
from runner.process import LOOPBACK, Flags
from suites.limiters import KEYS, ration_server, redis_server
from suites.redis import WITH_WARM_UP

POLICY = """
rules: [{name: monthly, key: [account], algorithm: fixed_window, limit: 9/400d, history: 1}]
"""
SLOW_US = 200


@contextmanager
def _redis(folder: Path) -> Iterator[int]:
    port = process.free_port()
    with process.serving(redis_server()(port, folder), port):
        yield port


def _decision_ns(flags: Flags) -> float:
    return process.figure(cores(1), build.benchmark("plans"), flags)


def _on_redis(call: str, calls: int) -> dict[str, float]:
    with process.scratch() as folder, _redis(folder) as port:
        time_ns = _decision_ns({"call": call, "keys": KEYS, "calls": calls,
                                "redis": f"redis://{LOOPBACK}:{port}"})
        counts = resp.cli(port, "INFO", "commandstats")
    made = dict(re.findall(r"cmdstat_(\w+):calls=(\d+)", counts))
    return {"time": time_ns / 1000, "calls": int(made["evalsha"]) / (calls * WITH_WARM_UP)}


def _peak_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def _longest_call_ms(port: int) -> float:
    with resp.client(port) as client:
        [numbers] = client.ask(["SLOWLOG GET -1"])
    return max([SLOW_US, *numbers[2::3]]) / 1000


def _list_usage(is_shared: bool, count: int) -> dict[str, float]:
    with ExitStack() as stack:
        folder = stack.enter_context(process.scratch())
        port, admin = process.free_port(), f"{LOOPBACK}:{process.free_port()}"
        store = stack.enter_context(_redis(folder)) if is_shared else 0
        flags = ["--redis", f"redis://{LOOPBACK}:{store}", "--redis-timeout", "10s"] * is_shared
        command = ration_server(POLICY, "--admin", admin, *flags)(port, folder)
        pid = stack.enter_context(process.serving(command, port))
        with resp.client(port) as client:
            checks = [f"RATION.CHECK account cus_{number:08}" for number in range(count)]
            if not all(answer[0] for answer in client.ask(checks)):
                raise Failure("a check was denied")
        if is_shared:
            resp.cli(store, "CONFIG", "SET", "slowlog-log-slower-than", str(SLOW_US),
                     "slowlog-max-len", "1000000")
            resp.cli(store, "SLOWLOG", "RESET")
        Path(f"/proc/{pid}/clear_refs").write_text("5")
        before_bytes, began = _peak_bytes(pid), time.monotonic()
        lines = process.run(["time", "-f", "%M", "-o", str(folder / "peak"), str(build.ration()),
                             "usage", "monthly", "--csv", "--server", admin]).splitlines()
        figures = {"time": time.monotonic() - began,
                   "server": (_peak_bytes(pid) - before_bytes) / 2**20,
                   "command": int((folder / "peak").read_text()) / 1024}
        if len(set(lines)) != len(lines) or len(lines) != count + 1:
            raise Failure(f"{count} keys have usage, but {len(lines) - 1} are listed")
        if is_shared:
            figures["call"] = _longest_call_ms(store)
    return figures


def _listing_rows(count: int) -> Iterator[Row]:
    for is_shared, where in (False, "in memory"), (True, "on Redis"):
        runs = {size: Readings(partial(_list_usage, is_shared, size))
                for size in (count, count // 10)}
        figures = [("time", "s", "Time"), ("server", "MiB", "The server's added memory"),
                   ("command", "MiB", "The command's memory")]
        for figure, unit, words in figures + [("call", "ms", "The longest Redis call")] * is_shared:
            large, small = (run.subject(f"{size:,} keys {where}, {figure}", unit, figure, True)
                            for size, run in runs.items())
            yield Row(f"{words} to list the usage of {count:,} keys, {where}", large, small,
                      has_ratio=False)


def rows(quick: bool) -> list[Row]:
    share = 10 if quick else 1

    def engine(name: str, call: str, keys: int) -> Subject:
        flags: Flags = {"call": call, "keys": keys, "calls": 2_000_000 // share}
        return Subject(f"Engine, {name}", "ns", partial(_decision_ns, flags))

    once, plain = (Readings(partial(_on_redis, call, 40_000 // share))
                   for call in ("once", "plain"))
    return [
        Row("5,000 tiers that match exact values", engine("5,000 tiers", "tiers", 5000),
            engine("5 tiers", "tiers", 5), most_cost=2),
        Row("A check with an idempotency key, in memory", engine("with a key", "once", KEYS),
            engine("without", "plain", KEYS), most_cost=2),
        Row("A check with an idempotency key, on Redis", once.subject("With a key", "µs", "time"),
            plain.subject("Without", "µs", "time"), most_cost=2),
        Row("Redis calls for it, heartbeats included", once.subject("Calls", "calls", "calls"),
            most_cost=1.01),
        *_listing_rows(1_000_000 // share),
    ]
