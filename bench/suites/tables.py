"""A million customers in a table: what a decision and a row cost, and moving all of them."""

import json
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from runner import build, process, resp
from runner.machine import cores
from runner.model import Failure, Readings, Row, Subject
from runner.process import LOOPBACK, Flags
from suites.limiters import redis_server

POLICY = """
attributes:
  plan: {table: customers, by: account}
  quota: {table: customers, by: account}
  renews: {table: customers, by: account}
rules:
  - {name: monthly, key: [account], algorithm: fixed_window, limit: 1G/month, limit_from: quota,
     anchor: renews}
"""
STORES = {"memory": "in memory", "state": "with a state file", "redis": "on Redis"}
WORKS = {"plan": "a bucket with a tier for the plan",
         "all": "a monthly window with the plan, quota and billing day"}
ASKING_GAP_S = 0.001
LOAD_TIMEOUT_S = 120


@dataclass(frozen=True)
class Node:
    pid: int
    resp_port: int
    admin: str


def _key(number: int) -> str:
    return f"cus_{number:08}"


@contextmanager
def _node(folder: Path, flags: list[str]) -> Iterator[Node]:
    port, admin = process.free_port(), f"{LOOPBACK}:{process.free_port()}"
    command = [str(build.ration()), "serve", str(folder / "policy.yaml"), "--threads", "1",
               "--http", "off", "--admin", admin, "--resp", f"{LOOPBACK}:{port}", *flags]
    with process.serving(command, port, LOAD_TIMEOUT_S) as pid:
        yield Node(pid, port, f"http://{admin}")


def _check_rows(node: Node, count: int) -> None:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{node.admin}/v1/tables") as reply:
        [table] = json.load(reply)["tables"]
    with resp.client(node.resp_port) as client:
        [answer] = client.ask([f"RATION.PEEK account {_key(count - 1)}"])
    if table["rows"] != count or answer[1] != 10_000 + count - 1:
        raise Failure(f"the node has {table['rows']} rows, and its last customer {answer[1]} left")


def _timed(node: Node, work: Callable[[], object]) -> tuple[float, float]:
    """The seconds that the work takes, and the longest milliseconds that a check waits in it."""
    waits_s = []
    with resp.client(node.resp_port) as client, ThreadPoolExecutor(1) as pool:
        began = time.monotonic()
        working = pool.submit(work)
        while not working.done():
            asked = time.monotonic()
            [answer] = client.ask(["RATION.CHECK account guest"])
            waits_s.append(time.monotonic() - asked)
            if answer[0] != 1:
                raise Failure("a check was denied")
            time.sleep(ASKING_GAP_S)
        working.result()
        return time.monotonic() - began, max(waits_s) * 1000


def _write_files(folder: Path, count: int) -> None:
    (folder / "policy.yaml").write_text(POLICY)
    with (folder / "rows.csv").open("w") as rows:
        rows.write("account,plan,quota,renews\n")
        rows.writelines(f"{_key(number)},{'pro' if number % 2 else 'team'},{10_000 + number},"
                        f"2025-{number % 12 + 1:02}-{number % 28 + 1:02}\n"
                        for number in range(count))


def _move_rows(store: str, count: int) -> dict[str, float]:
    figures = {}
    with ExitStack() as stack:
        folder = stack.enter_context(process.scratch(build.ration().parent))
        _write_files(folder, count)
        flags = ["--state", str(folder / "state.db")] if store == "state" else []
        if store == "redis":
            port = process.free_port()
            stack.enter_context(process.serving(redis_server()(port, folder), port))
            flags = ["--redis", f"redis://{LOOPBACK}:{port}", "--redis-timeout", "10s"]
        node = stack.enter_context(_node(folder, flags))
        empty_bytes = process.resident_bytes(node.pid)
        figures["import"], figures["import wait"] = _timed(node, lambda: process.run([
            str(build.ration()), "table", "import", "customers", str(folder / "rows.csv"),
            "--server", node.admin]))
        _check_rows(node, count)
        figures["bytes"] = (process.resident_bytes(node.pid) - empty_bytes) / count
        if store == "redis":
            def join() -> None:
                _check_rows(stack.enter_context(_node(folder, flags)), count)
            figures["load"], figures["load wait"] = _timed(node, join)
    return figures


def _decision_rows(count: int, calls: int, size: str) -> list[Row]:
    def subject(call: str, work: str) -> Subject:
        flags: Flags = {"call": call, "work": work, "keys": count, "calls": calls}
        return Subject(f"Engine, {work}, {'no table' if call == 'none' else call}", "ns",
                       lambda: process.figure(cores(1), build.benchmark("tables"), flags))

    without = {work: subject("none", work) for work in WORKS}
    return [*(Row(f"{size} customers in a table, {WORKS[work]}", subject("table", work),
                  without[work], most_cost=1.5) for work in WORKS),
            Row(f"{size} secret keys in a table, {WORKS['all']}", subject("secret", "all"),
                without["all"])]


def rows(quick: bool) -> list[Row]:
    count, size = (100_000, "100k") if quick else (1_000_000, "1M")
    runs = {store: Readings(partial(_move_rows, store, count)) for store in STORES}

    def row(work: str, store: str, figure: str, unit: str, most: float) -> Row:
        subject = runs[store].subject(f"ration serve, {store}, {figure}", unit, figure, once=True)
        return Row(work, subject, most_cost=most)

    found = _decision_rows(count, 300_000 if quick else 4_000_000, size)
    for store, where in STORES.items():
        found += [
            row(f"Server memory a row of three columns, {where}", store, "bytes", "bytes", 128),
            row(f"Time to import {size} rows, {where}", store, "import", "s", 30),
            row(f"Longest wait for a decision in it, {where}", store, "import wait", "ms", 10)]
    return [*found,
            row(f"Time for a new node to load {size} rows from Redis", "redis", "load", "s", 30),
            row("Longest wait for a decision on another node", "redis", "load wait", "ms", 10)]
