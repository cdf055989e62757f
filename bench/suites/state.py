"""What a state file costs decisions, saving and loading a million keys, and reloading a lookup."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path

from runner import build, process, resp
from runner.model import Failure, Readings, Row, Subject
from runner.resp import CONNECTIONS
from suites.limiters import (GCRA, KEYS, SIZE, Limiter, cpu_us_per_command, ration_check,
                             ration_server, redis_server)

STATE = ("--state", "FOLDER/state.db")
LOOKUP_POLICY = """
attributes: {plan: {lookup: plans.yaml, by: user}}
rules: [{name: quota, limit: 1000000/s, tiers: [{match: {plan: new}, limit: 0/s}]}]
"""
MANY_KEYS = 1_000_000
QUIET_S = 2
RELOAD_TIMEOUT_S = 60


def _ration(durable: str, flags: tuple[str, ...] = STATE) -> Limiter:
    """One unit an hour, like the Lua limiter's terms."""
    rule = f"{{name: quota, key: [user], limit: 1/h, burst: {SIZE}, durable: {durable}}}"
    return ration_check(ration_server(f"rules: [{rule}]", *flags))


DURABLE = _ration("true")
SAVED = _ration("false")
UNSAVED = _ration("false", ())
ALWAYS = replace(GCRA, server=redis_server("--appendonly", "yes", "--appendfsync", "always"))


def _folder() -> AbstractContextManager[Path]:
    """Beside the build, as /tmp may be in memory, where a flush is free."""
    return process.scratch(build.ration().parent)


def _wall_us_per_decision(limiter: Limiter, count: int) -> float:
    keys = list(map(resp.key, range(KEYS)))
    with _folder() as folder:
        with limiter.serving(folder) as (port, _):
            limiter.uses(port, keys)
            started = time.monotonic()
            limiter.load(port, count, KEYS, pipeline=1)
            spent_s = time.monotonic() - started
        with limiter.serving(folder) as (port, _):
            counted = sum(limiter.uses(port, keys)) - 2 * KEYS
    if not count <= counted <= count + CONNECTIONS:
        raise Failure(f"{count} commands were answered, but {counted} survived a kill")
    return spent_s * 1e6 / count


def _stop(pid: int) -> None:
    os.kill(pid, signal.SIGTERM)
    ending = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    if not ending or ending.si_status:
        raise Failure("the server did not stop cleanly")


def _restart_s(key_count: int) -> dict[str, float]:
    keys = list(map(resp.key, range(key_count)))
    spent_s = {}
    with _folder() as folder:
        port = process.free_port()
        command = SAVED.server(port, folder)
        with process.serving(command, port) as pid:
            SAVED.uses(port, keys)
            started = time.monotonic()
            _stop(pid)
            spent_s["save"] = time.monotonic() - started
        started = time.monotonic()
        with process.serving(command, port):
            spent_s["load"] = time.monotonic() - started
            if set(SAVED.uses(port, keys)) != {2}:
                raise Failure("some keys did not keep their use")
    return spent_s


def _waits_until(port: int, has_ended: Callable[[bool], bool]) -> list[float]:
    """Asks in turn, and times each reply. `has_ended` is told whether it was an allowance."""
    waits_s = []
    with resp.client(port) as client:
        deadline = time.monotonic() + RELOAD_TIMEOUT_S
        while (started := time.monotonic()) < deadline:
            [reply] = client.ask(["RATION.PEEK user key-0"])
            waits_s.append(time.monotonic() - started)
            if has_ended(reply[0] == 1):
                return waits_s
    raise Failure("the new lookup did not come into force")


def _longest_wait_ms(reloads: bool, key_count: int) -> float:
    """A reload is followed until after the old lookup has been freed."""
    with _folder() as folder:
        for plan, name in ("old", "plans.yaml"), ("new", "next.yaml"):
            (folder / name).write_text(
                "".join(f"key-{number}: {plan}\n" for number in range(key_count)))
        port = process.free_port()
        with process.serving(ration_server(LOOKUP_POLICY, *STATE)(port, folder), port):
            waits_s = []
            if reloads:
                (folder / "next.yaml").rename(folder / "plans.yaml")
                waits_s = _waits_until(port, lambda allowed: not allowed)
            end = time.monotonic() + QUIET_S * (1 if reloads else 2)
            waits_s += _waits_until(port, lambda _: time.monotonic() > end)
    return max(waits_s) * 1000


def rows(quick: bool) -> list[Row]:
    def durable(name: str, limiter: Limiter) -> Subject:
        return Subject(name, "µs",
                       lambda: _wall_us_per_decision(limiter, 20_000 if quick else 120_000))

    def pipelined(name: str, limiter: Limiter) -> Subject:
        """Long enough for several saves, even when quick."""
        count = 5_000_000 if quick else 20_000_000
        return Subject(name, "µs", lambda: cpu_us_per_command(limiter, resp.PIPELINE, count))

    restarts = Readings(partial(_restart_s, MANY_KEYS))

    def restart(phase: str) -> Row:
        return Row(f"Time to {phase} 1M keys",
                   restarts.subject(f"ration serve, {phase}", "s", phase), most_cost=2)

    return [
        Row(f"Wall time per durable decision, {CONNECTIONS} connections",
            durable("ration serve, durable", DURABLE),
            durable("Redis, Lua GCRA, appendfsync always", ALWAYS), least_speed=1),
        Row(f"Server CPU per RATION.CHECK while it saves, pipeline {resp.PIPELINE}",
            pipelined("ration serve --state", SAVED), pipelined("ration serve", UNSAVED),
            most_cost=1.1),
        restart("save"),
        restart("load"),
        Row("Longest wait for a decision while a lookup of 1M keys reloads",
            Subject("ration serve, reloading", "ms", lambda: _longest_wait_ms(True, MANY_KEYS)),
            Subject("ration serve, not reloading", "ms",
                    lambda: _longest_wait_ms(False, MANY_KEYS)), has_ratio=False),
    ]
