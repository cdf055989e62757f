"""Latency at half load while a server takes in ten million new keys, and the memory they need."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial

from runner import build, process, resp
from runner.machine import cores
from runner.model import Failure, Readings, Row, Subject
from runner.process import Flags
from suites import haproxy
from suites.limiters import SIZE, Limiter, increx, ration_check, ration_server

SAMPLED_KEYS = 1000


@dataclass(frozen=True)
class Side:
    name: str
    limiter: Limiter
    first_reply: str  # the lines of the reply to a key's first call


RATION = Side("ration serve",
              ration_check(ration_server(
                  f"rules: [{{name: rate, key: [user], limit: 1/h, burst: {SIZE}}}]",
                  "--memory", "4GiB")),
              f"*8 :1 :{SIZE - 1} :0 :3600000 :0 :0 $-1 $-1")
REDIS = Side("Redis 8.8, INCREX", increx(), "*2 :1 :1")


def _grow(side: Side, key_count: int, pace: Flags) -> Mapping[str, float]:
    generator = build.benchmark("new-keys")
    with process.scratch() as folder, side.limiter.serving(folder) as (port, pid):
        side.limiter.prove(port)
        before_bytes = process.resident_bytes(pid)
        figures = process.figures(cores(2)[1:], generator, {
            "port": port, "command": side.limiter.command, "reply": side.first_reply,
            "keys": key_count, **pace})
        grown_bytes = process.resident_bytes(pid) - before_bytes
        sample = list(map(resp.key, range(0, key_count, key_count // SAMPLED_KEYS)))
        if set(side.limiter.uses(port, sample)) != {2}:
            raise Failure("some keys did not keep their use")
    return {**figures, "bytes": grown_bytes / key_count}


@cache
def _half_load(key_count: int) -> int:
    """Half of the commands a second that the slower server sustains through the same growth."""
    return int(min(_grow(side, key_count, {})["rate"] for side in (REDIS, RATION)) / 2)


def _at_half_load(side: Side, key_count: int) -> Mapping[str, float]:
    return _grow(side, key_count, {"rate": _half_load(key_count)})


def rows(quick: bool) -> list[Row]:
    key_count = 640_000 if quick else 10_000_000
    runs = {side: Readings(partial(_at_half_load, side, key_count)) for side in (RATION, REDIS)}

    def subjects(figure: str, unit: str) -> tuple[Subject, Subject]:
        own, peer = (run.subject(side.name, unit, figure, once=True)
                     for side, run in runs.items())
        return own, peer

    size = f"{key_count / 1e6:g}M keys"
    work = f"at half load while the table grows to {size}"
    memory, redis_memory = subjects("bytes", "bytes")
    return [
        Row(f"p99.9 latency {work}", *subjects("p99.9_us", "µs"), most_cost=1),
        Row(f"Median latency {work}", *subjects("median_us", "µs")),
        Row(f"Longest latency {work}", *subjects("longest_us", "µs")),
        Row(f"Server memory a key, {size}", memory, redis_memory, has_ratio=False),
        Row(f"Server memory a key, {size}", memory,
            Subject("HAProxy stick table", "bytes", haproxy.bytes_per_key, once=True),
            has_ratio=False),
    ]
