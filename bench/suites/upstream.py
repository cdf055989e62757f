"""What fair shares and settlement cost, in memory and on Redis."""

import re
import socket
from functools import partial

from runner import build, process, resp
from runner.machine import cores
from runner.model import Failure, Readings, Row, Subject
from runner.process import LOOPBACK, Flags
from suites.limiters import ration_server, redis_server

TENANTS = 10_000


def _decision_ns(flags: Flags) -> float:
    return process.figure(cores(1), build.benchmark("upstream"), flags)


def _on_redis(call: str, tenants: int, calls: int) -> dict[str, float]:
    port = process.free_port()
    with process.scratch() as folder, process.serving(redis_server()(port, folder), port):
        time_ns = _decision_ns({"call": call, "keys": tenants, "calls": calls,
                                "redis": f"redis://{LOOPBACK}:{port}"})
        counts = resp.cli(port, "INFO", "commandstats")
    work_us = re.findall(r"cmdstat_evalsha:.*usec_per_call=([\d.]+)", counts)[0]
    return {"time": time_ns / 1000, "work": float(work_us)}


def _server_us(settles: bool, count: int) -> float:
    policy = f"rules: [{{name: vendor, limit: 1/ms, burst: 2T, reserve: {str(settles).lower()}}}]"
    port = process.free_port()
    with process.scratch() as folder, \
            process.serving(ration_server(policy)(port, folder), port) as pid, \
            socket.create_connection((LOOPBACK, port), resp.TIMEOUT_S) as link:
        def ask(command: bytes) -> list[bytes]:
            link.sendall(command + b"\n")
            lines = link.recv(1024).split(b"\r\n")
            if lines[1] != b":1":
                raise Failure(f"{command!r} was not allowed")
            return lines

        before = process.cpu_seconds(pid)
        for _ in range(count):
            ticket = ask(b"RATION.CHECK cost 10000")[-2]
            ask(b"RATION.SETTLE ticket %s cost 5000" % ticket if settles
                else b"RATION.CHECK cost 10000")
        return (process.cpu_seconds(pid) - before) / count * 1e6


def rows(quick: bool) -> list[Row]:
    share = 20 if quick else 1

    def engine(name: str, call: str) -> Subject:
        flags: Flags = {"call": call, "keys": TENANTS, "calls": 2_000_000 // share}
        return Subject(f"Engine, {name}", "ns", partial(_decision_ns, flags))

    def on_redis(name: str, call: str, figure: str, tenants: int = TENANTS) -> Subject:
        run = Readings(partial(_on_redis, call, tenants // share, 20_000 // share))
        return run.subject(name, "µs", figure)

    return [
        Row("A fair decision among 10,000 active tenants", engine("fair", "fair"),
            engine("a plain bucket", "plain"), most_cost=4),
        Row("Redis's time a call for it", on_redis("10,000 tenants", "fair", "work"),
            on_redis("100 tenants", "fair", "work", 100)),
        Row("A check and its settlement, in memory", engine("settled", "settled"),
            engine("two plain checks", "twice"), most_cost=1.5),
        Row("A check and its settlement, server CPU",
            Subject("Server, settled", "µs", partial(_server_us, True, 100_000 // share)),
            Subject("Server, two plain checks", "µs", partial(_server_us, False, 100_000 // share)),
            most_cost=1.5),
        Row("A check and its settlement, on Redis", on_redis("Settled", "settled", "time"),
            on_redis("Two plain checks", "twice", "time"), most_cost=1.5),
    ]
