"""Checks from one asyncio process, beside the package `limits` on Redis."""

import sys
from pathlib import Path

from runner import build, peers, process
from runner.machine import cores
from runner.model import Row, Skipped, Subject
from runner.process import LOOPBACK
from suites.check import POLICY, ROOMY
from suites.limiters import Server, redis_server


def _ration_server(port: int, folder: Path) -> list[str]:
    (folder / "policy.yaml").write_text(POLICY.format(size=ROOMY, roomy=ROOMY))
    return [str(build.ration()), "serve", str(folder / "policy.yaml"), "--threads", "1",
            "--admin", "off", "--http", f"{LOOPBACK}:{port}"]


def _python(side: str) -> str:
    """Both sides run on the peer's Python, if that is there."""
    try:
        return peers.limits_python()
    except Skipped:
        if side == "ration":
            return sys.executable
        raise


def _us_per_check(side: str, server: Server, seconds: float) -> float:
    python, port = _python(side), process.free_port()
    command = [python, str(build.BENCH / "programs/python_checks.py"), side, str(port),
               str(seconds)]
    with process.scratch() as folder, \
            process.serving(process.pinned(cores(2)[:1], server(port, folder)), port):
        return float(process.run(process.pinned(cores(2)[1:], command),
                                 PYTHONPATH=str(build.BENCH.parent / "clients/python/src")))


def rows(quick: bool) -> list[Row]:
    def subject(name: str, side: str, server: Server) -> Subject:
        return Subject(name, "µs", lambda: _us_per_check(side, server, 0.5 if quick else 4))

    work = "A check from one Python process, three rules, 64 in flight"
    ours = subject("ration_client, asyncio", "ration", _ration_server)
    return [
        Row(work, ours, subject("limits on Redis, three limits", "limits-3", redis_server()),
            least_speed=3),
        Row(work, ours, subject("limits on Redis, one limit", "limits-1", redis_server()),
            least_speed=1),
    ]
