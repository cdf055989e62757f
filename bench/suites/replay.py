"""`ration replay` on a Combined log, beside awk counting the file's clients, and on JSON logs."""

import itertools
import json
import random
import time
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Form:
    """How a log writes a request."""

    name: str
    time: str  # for strftime, with %s for Unix time
    line: str  # for the % operator


COMBINED = Form("combined", "%d/%b/%Y:%H:%M:%S +0000",
                '%(client)s - - [%(time)s] "GET %(target)s HTTP/1.1" 200 %(size)d '
                '"https://example.org/items" "%(agent)s"\n')
NGINX_JSON = Form("nginx-json", "%Y-%m-%dT%H:%M:%S+00:00",
                  '{"time_iso8601":"%(time)s","remote_addr":"%(client)s","remote_user":"",'
                  '"request":"GET %(target)s HTTP/1.1","status":200,"body_bytes_sent":%(size)d,'
                  '"http_referer":"https://example.org/items","http_user_agent":"%(agent)s"}\n')
CADDY_JSON = Form("caddy-json", "%s.5241024",
                  '{"level":"info","ts":%(time)s,"logger":"http.log.access.log0",'
                  '"msg":"handled request","request":{"remote_ip":"%(client)s",'
                  '"remote_port":"41342","client_ip":"%(client)s","proto":"HTTP/2.0",'
                  '"method":"GET","host":"example.org","uri":"%(target)s","headers":{'
                  '"User-Agent":["%(agent)s"],"Accept":["*/*"],"Accept-Encoding":["gzip, br"],'
                  '"Referer":["https://example.org/items"]},"tls":{"resumed":false,"version":772,'
                  '"cipher_suite":4865,"proto":"h2","server_name":"example.org"}},"bytes_read":0,'
                  '"user_id":"","duration":0.000929675,"size":%(size)d,"status":200,'
                  '"resp_headers":{"Server":["Caddy"],"Content-Type":["text/html"]}}\n')


@cache
def _log(lines: int, form: Form = COMBINED) -> Path:
    """Client number n sends in proportion to 1/n. The file is kept for later runs."""
    path = build.BUILD / f"replay-{form.name}-{lines}.log"
    if path.exists():
        return path
    path.parent.mkdir(exist_ok=True)
    chance = random.Random(1)
    clients = [f"10.{n % 251}.{n // 251}.{n * 7 % 254 + 1}" for n in range(CLIENTS)]
    weights = list(itertools.accumulate(1 / n for n in range(1, CLIENTS + 1)))
    with path.with_suffix(".part").open("w") as log:
        for second in range(START_S, START_S + lines // LINES_A_SECOND):
            stamps = [time.strftime(form.time.replace("%s", str(moment)), time.gmtime(moment))
                      for moment in (second, second - 2)]
            log.writelines(
                form.line % {"client": client, "time": stamps[chance.random() < LATE_SHARE],
                             "target": f"/api/items/{chance.getrandbits(16)}?page=2",
                             "size": chance.getrandbits(14), "agent": chance.choice(AGENTS)}
                for client in chance.choices(clients, cum_weights=weights, k=LINES_A_SECOND))
    return path.with_suffix(".part").rename(path)


def _replay_command(log: Path) -> list[str]:
    return [str(build.ration()), "replay", "--limit", "30/min", "--json", str(log)]


def _timed(command: list[str], path: Path) -> tuple[int, str]:
    """Wall time in nanoseconds, with the log in the page cache; and the output."""
    with path.open("rb") as log:
        while log.read(1 << 20):
            pass
    start_ns = time.perf_counter_ns()
    output = run(pinned(cores(1), command))
    return time.perf_counter_ns() - start_ns, output


def _check(output: str, lines: int) -> None:
    report = json.loads(output)
    if report["requests"] != lines or report["late"] or not 0 < report["denied"] < lines:
        raise Failure(f"the replay did not decide all {lines} requests in order")


def _replay_ns(lines: int, form: Form = COMBINED) -> float:
    log = _log(lines, form)
    cost_ns, output = _timed(_replay_command(log), log)
    _check(output, lines)
    return cost_ns / lines


def _replay_ns_a_byte(lines: int, form: Form) -> float:
    return _replay_ns(lines, form) * lines / _log(lines, form).stat().st_size


def _awk_ns(lines: int) -> float:
    log = _log(lines)
    return _timed([peers.program("mawk"), "{n[$1]++}", str(log)], log)[0] / lines


def _peak_mib(lines: int) -> float:
    """A child of this process would start out with this process's own peak."""
    peak_path = build.BUILD / "replay-peak"
    _check(run([peers.program("time"), "-f", "%M", "-o", str(peak_path),
                *_replay_command(_log(lines))]), lines)
    return int(peak_path.read_text()) / 1024


def rows(quick: bool) -> list[Row]:
    few, many = (300_000, 1_000_000) if quick else (1_000_000, 10_000_000)

    def size(lines: int) -> str:
        return f"{lines / 1e6:g}M lines"

    def subjects(lines: int) -> tuple[Subject, Subject, Subject]:
        return (Subject(f"Replay, {size(lines)}", "ns", lambda: _replay_ns(lines)),
                Subject(f"mawk, {size(lines)}", "ns", lambda: _awk_ns(lines)),
                Subject(f"Replay, {size(lines)}", "MiB", lambda: _peak_mib(lines), once=True))

    def a_byte(name: str, form: Form) -> Subject:
        return Subject(f"Replay, {name}", "ns", lambda: _replay_ns_a_byte(few, form))

    combined = a_byte("Combined", COMBINED)
    short, short_awk, short_memory = subjects(few)
    long, long_awk, long_memory = subjects(many)
    return [
        Row(f"Replay, a line of {size(few)}", short, short_awk, most_cost=2),
        Row(f"Replay, a line of {size(many)}", long, long_awk, most_cost=2),
        Row(f"Replay, a line of {size(many)} against {size(few)}", long, short, most_cost=1.1),
        Row(f"Replay, peak memory at {size(many)} against {size(few)}", long_memory, short_memory,
            most_cost=1.1),
        Row("Replay, a byte of flat JSON", a_byte("nginx's JSON", NGINX_JSON), combined,
            most_cost=2),
        Row("Replay, a byte of nested JSON", a_byte("Caddy's JSON", CADDY_JSON), combined,
            most_cost=2),
    ]
