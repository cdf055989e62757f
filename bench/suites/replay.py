"""`ration replay` on a Combined log, beside awk counting the same file's clients."""

import itertools
import json
import random
import time
from functools import cache
from pathlib import Path

from runner import build, peers
from runner.machine import cores
from runner.model import Failure, Row, Subject
from runner.process import pinned, run

CLIENTS = 20_000
LINES_A_SECOND = 200
LATE_SHARE = 0.04
START_S = 1_800_000_000
AGENTS = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/131.0.0.0 Safari/537.36",
    "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
    "curl/8.11.0",
)


@cache
def _log(lines: int) -> Path:
    """Client number n sends in proportion to 1/n. The file is kept for later runs."""
    path = build.BUILD / f"replay-{lines}.log"
    if path.exists():
        return path
    path.parent.mkdir(exist_ok=True)
    chance = random.Random(1)
    clients = [f"10.{n % 251}.{n // 251}.{n * 7 % 254 + 1}" for n in range(CLIENTS)]
    weights = list(itertools.accumulate(1 / n for n in range(1, CLIENTS + 1)))
    with path.with_suffix(".part").open("w") as log:
        for second in range(START_S, START_S + lines // LINES_A_SECOND):
            stamps = [time.strftime("%d/%b/%Y:%H:%M:%S", time.gmtime(second - late))
                      for late in (0, 2)]
            log.writelines(
                f'{client} - - [{stamps[chance.random() < LATE_SHARE]} +0000] '
                f'"GET /api/items/{chance.getrandbits(16)}?page=2 HTTP/1.1" 200 '
                f'{chance.getrandbits(14)} "https://example.org/items" "{chance.choice(AGENTS)}"\n'
                for client in chance.choices(clients, cum_weights=weights, k=LINES_A_SECOND))
    return path.with_suffix(".part").rename(path)


def _replay_command(lines: int) -> list[str]:
    return [str(build.ration()), "replay", "--limit", "30/min", "--json", str(_log(lines))]


def _timed(command: list[str], lines: int) -> tuple[float, str]:
    """Wall time a line, in nanoseconds, with the log in the page cache; and the output."""
    with _log(lines).open("rb") as log:
        while log.read(1 << 20):
            pass
    start_ns = time.perf_counter_ns()
    output = run(pinned(cores(1), command))
    return (time.perf_counter_ns() - start_ns) / lines, output


def _check(output: str, lines: int) -> None:
    report = json.loads(output)
    if report["requests"] != lines or report["late"] or not 0 < report["denied"] < lines:
        raise Failure(f"the replay did not decide all {lines} requests in order")


def _replay_ns(lines: int) -> float:
    cost_ns, output = _timed(_replay_command(lines), lines)
    _check(output, lines)
    return cost_ns


def _awk_ns(lines: int) -> float:
    return _timed([peers.program("mawk"), "{n[$1]++}", str(_log(lines))], lines)[0]


def _peak_mib(lines: int) -> float:
    """A child of this process would start out with this process's own peak."""
    peak_path = build.BUILD / "replay-peak"
    _check(run([peers.program("time"), "-f", "%M", "-o", str(peak_path),
                *_replay_command(lines)]), lines)
    return int(peak_path.read_text()) / 1024


def rows(quick: bool) -> list[Row]:
    few, many = (300_000, 1_000_000) if quick else (1_000_000, 10_000_000)

    def size(lines: int) -> str:
        return f"{lines / 1e6:g}M lines"

    def subjects(lines: int) -> tuple[Subject, Subject, Subject]:
        return (Subject(f"Replay, {size(lines)}", "ns", lambda: _replay_ns(lines)),
                Subject(f"mawk, {size(lines)}", "ns", lambda: _awk_ns(lines)),
                Subject(f"Replay, {size(lines)}", "MiB", lambda: _peak_mib(lines), once=True))

    short, short_awk, short_memory = subjects(few)
    long, long_awk, long_memory = subjects(many)
    return [
        Row(f"Replay, a line of {size(few)}", short, short_awk, most_cost=2),
        Row(f"Replay, a line of {size(many)}", long, long_awk, most_cost=2),
        Row(f"Replay, a line of {size(many)} against {size(few)}", long, short, most_cost=1.1),
        Row(f"Replay, peak memory at {size(many)} against {size(few)}", long_memory, short_memory,
            most_cost=1.1),
    ]
