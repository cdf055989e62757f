"""What metrics, the record of denials and the denial log add to a pipelined CL.THROTTLE."""

import re
import urllib.request
from dataclasses import dataclass

from runner import build, process
from runner.machine import cores
from runner.model import Failure, Row, Subject
from runner.process import LOOPBACK
from runner.resp import CONNECTIONS, PIPELINE, RANDOM_KEY, client, key, load

COUNT = 6_400_000


@dataclass(frozen=True)
class Traffic:
    name: str
    keys: int
    size: int  # of each key's bucket, which refills by one unit a day


TRAFFIC = [
    Traffic("all allowed", 100_000, 1_000_000),
    Traffic("500 keys denied", 500, 1),  # the record holds these, and counts each denial
    Traffic("100,000 keys denied", 100_000, 1),  # it takes in new keys as fast as it may
]


def _load(port: int, traffic: Traffic, count: int) -> None:
    load(port, f"CL.THROTTLE {RANDOM_KEY} {traffic.size - 1} 1 86400", count, traffic.keys,
         PIPELINE)


def _fetch(port: int, path: str) -> str:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{LOOPBACK}:{port}{path}", timeout=10) as reply:
        return str(reply.read().decode())


def _check_counting(port: int, traffic: Traffic) -> None:
    peeks = [f"CL.THROTTLE {key(number)} {traffic.size - 1} 1 86400 0"
             for number in range(traffic.keys)]
    with client(port) as link:
        used_count = sum(remaining < size for _, size, remaining, *_ in link.ask(peeks))
    # Random draws may miss a few keys.
    if used_count < 0.99 * traffic.keys:
        raise Failure(f"only {used_count} of {traffic.keys} keys were charged")


def _check_watching(port: int, traffic: Traffic, sent: int) -> None:
    counts = {outcome: int(count) for outcome, count in re.findall(
        r'decisions_total\{rule="CL.THROTTLE",outcome="(\w+)"\} (\d+)', _fetch(port, "/metrics"))}
    least_denied = max(sent - traffic.keys * traffic.size, 0)
    # Each of the two loads may send one more pipeline on each connection than it was asked to.
    if (not sent <= sum(counts.values()) <= sent + 2 * CONNECTIONS * PIPELINE
            or counts["denied"] < least_denied):
        raise Failure(f"{sent} commands were sent, but the metrics have {counts}")
    if ("key=key:" in _fetch(port, "/v1/denials")) != (least_denied > 0):
        raise Failure("the record of denials does not fit the traffic")


def _cpu_us_per_command(traffic: Traffic, is_watched: bool, count: int) -> float:
    port, admin_port = process.free_port(), process.free_port()
    watching = (["--admin", f"{LOOPBACK}:{admin_port}"] if is_watched
                else ["--admin", "off", "--log-denials", "0"])
    command = [str(build.ration()), "serve", "--limit", "1/s", "--threads", "1", "--http", "off",
               "--resp", f"{LOOPBACK}:{port}", *watching]
    warm_up = 5 * traffic.keys + CONNECTIONS * PIPELINE
    with process.serving(process.pinned(cores(2)[:1], command), port) as pid:
        _load(port, traffic, warm_up)
        before_s = process.cpu_seconds(pid)
        _load(port, traffic, count)
        spent_s = process.cpu_seconds(pid) - before_s
        _check_counting(port, traffic)
        if is_watched:
            _check_watching(admin_port, traffic, warm_up + count)
    return spent_s * 1e6 / count


def rows(quick: bool) -> list[Row]:
    def subject(name: str, traffic: Traffic, is_watched: bool) -> Subject:
        return Subject(f"{name}, {traffic.name}", "µs", lambda: _cpu_us_per_command(
            traffic, is_watched, COUNT // 10 if quick else COUNT))

    return [Row(f"Server CPU per CL.THROTTLE, pipeline {PIPELINE}, {traffic.name}",
                subject("with metrics and denials", traffic, True),
                subject("without", traffic, False), most_cost=1.05)
            for traffic in TRAFFIC]
