"""Each workload runs under callgrind, checks its answers, and gives its instructions a decision."""

import http.client
import json
import os
import re
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from runner import process, resp
from runner.model import Failure
from runner.process import LOOPBACK

KEYS = 500
ROUNDS = 8
TIMEOUT_S = 120
WITH_WARM_UP = 1.25


def _under_callgrind(folder: Path, function: str, command: Sequence[object]) -> list[str]:
    """Counts only within that function, which leaves out the start and the waits."""
    return ["valgrind", "--quiet", "--tool=callgrind", f"--toggle-collect={function}",
            f"--callgrind-out-file={folder / 'counts'}", *map(str, command)]


def _total(folder: Path) -> int:
    found = re.search(r"^totals: ([1-9]\d*)", (folder / "counts").read_text(), re.M)
    if not found:
        raise Failure("nothing was counted; has the workload's function been renamed?")
    return int(found[1])


def _program(name: str, call: str, function: str, calls: int, build: Path) -> float:
    command = [build / "bench" / f"bench-{name}", "--call", call, "--calls", str(calls),
               "--keys", "20000", "--period-s", "86400", "--count",
               "100000000" if name == "bucket" else "1000"]
    with process.scratch() as folder:
        process.run(_under_callgrind(folder, function, command),
                    LD_PRELOAD=str(build / "bench/libbench-cycle-clock.so"))
        return _total(folder) / (calls * WITH_WARM_UP)


@contextmanager
def _serving(folder: Path, function: str, command: Sequence[object], port: int) -> Iterator[None]:
    """Stops the server gently, as callgrind writes its counts at the exit."""
    with process.serving(_under_callgrind(folder, function, command), port, TIMEOUT_S) as pid:
        yield
        os.kill(pid, signal.SIGTERM)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)


def _in_redis(call: str, work: str, calls: int, build: Path) -> float:
    port, keys = process.free_port(), 100
    with process.scratch() as folder:
        with _serving(folder, "evalShaCommand", ["redis-server", "--bind", LOOPBACK, "--port", port,
                                                 "--save", "", "--dir", folder], port):
            process.run([str(build / "bench/bench-shared"), "--redis", f"redis://{LOOPBACK}:{port}",
                         "--count", "1", "--period-s", "3600", "--burst", "1000", "--call", call,
                         "--work", work, "--keys", str(keys), "--calls", str(calls)])
        return _total(folder) / (keys + calls * WITH_WARM_UP)


def _served(flag: str, load: Callable[[int, list[str]], int], build: Path) -> float:
    port = process.free_port()
    listeners = {"--http": "off", "--admin": "off", flag: f"{LOOPBACK}:{port}"}
    command = [build / "ration", "serve", "--limit", "1000/day", "--threads", "1",
               *(word for pair in listeners.items() for word in pair)]
    with process.scratch() as folder:
        with _serving(folder, "receive", command, port):
            if sum(load(port, list(map(resp.key, range(KEYS))))
                   for _ in range(ROUNDS)) != KEYS * ROUNDS:
                raise Failure("not every check was allowed")
        return _total(folder) / (KEYS * ROUNDS)


def _throttle(port: int, keys: list[str]) -> int:
    with resp.client(port) as client:
        replies = client.ask([f"CL.THROTTLE {key} 999 1 3600" for key in keys])
        return sum(reply[0] == 0 for reply in replies)


def _post(port: int, path: str, bodies: Sequence[object]) -> int:
    connection = http.client.HTTPConnection(LOOPBACK, port, timeout=TIMEOUT_S)
    allowed = 0
    for body in bodies:
        connection.request("POST", path, json.dumps(body).encode(),
                           {"Content-Type": "application/json"})
        allowed += connection.getresponse().read().count(b'{"allowed":true')
    connection.close()
    return allowed


def _check(port: int, keys: list[str]) -> int:
    return _post(port, "/v1/check", [{"attributes": {"key": key}} for key in keys])


def _batch(port: int, keys: list[str]) -> int:
    items = [{"attributes": {"key": key, "method": "GET", "path": "/api/orders"}} for key in keys]
    return _post(port, "/v1/batch?separate=true", [items[i:i + 50] for i in range(0, KEYS, 50)])


def _replay(line: str, build: Path) -> float:
    count = 20_000
    with process.scratch() as folder:
        times = (f"{i // 600:02}:{i // 10 % 60:02}" for i in range(count))
        (folder / "log").write_text("".join(
            line.replace("IP", f"10.0.0.{i % 199}").replace("MM:SS", time) + "\n"
            for i, time in enumerate(times)))
        command = [build / "ration", "replay", "--limit", "3/min", "--json", folder / "log"]
        if json.loads(process.run(_under_callgrind(folder, "main", command)))["requests"] != count:
            raise Failure("not every line was replayed")
        return _total(folder) / count


WORKLOADS: dict[str, Callable[[Path], float]] = {
    "One bucket": partial(_program, "bucket", "allow", "run_allow", 2_000_000),
    "One bucket, with a full result": partial(_program, "bucket", "check", "run_check", 2_000_000),
    "Keys, one at a time": partial(_program, "limiter", "single", "check_random_keys", 400_000),
    "Keys, in batches": partial(_program, "limiter", "batch", "check_random_keys", 200_000),
    "The engine, one rule": partial(_program, "engine", "one-rule", "check_random_keys", 40_000),
    "The engine, three rules in batches":
        partial(_program, "engine", "three-rules-batch", "check_random_keys", 40_000),
    "CL.THROTTLE, pipelined": partial(_served, "--resp", _throttle),
    "POST /v1/check with JSON": partial(_served, "--http", _check),
    "A client's batch": partial(_served, "--http", _batch),
    "In Redis, a lone check": partial(_in_redis, "exact", "live", 1200),
    "In Redis, three rules in batches": partial(_in_redis, "mixed", "crowd", 3200),
    "Replay, a Combined line": partial(
        _replay, 'IP - - [01/Mar/2026:10:MM:SS +0000] "GET /api/items?page=2 HTTP/1.1" 200 512 '
                 '"https://example.org/items" "curl/8.11.0"'),
    "Replay, a JSON line": partial(_replay, json.dumps({
        "time": "2026-03-01T10:MM:SSZ", "remote_addr": "IP", "method": "GET",
        "uri": "/api/items?page=2", "status": 200, "user_agent": "curl/8.11.0"})),
}
