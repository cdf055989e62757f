"""Running other programs, for a bounded time."""

import ctypes
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from runner.model import Failure

LOOPBACK = "127.0.0.1"
RUN_TIMEOUT_S = 600
START_TIMEOUT_S = 10

Flags = Mapping[str, int | str]


def pinned(cores: Sequence[int], command: Sequence[str]) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cores)), *command]


def _environment(more: Mapping[str, str]) -> dict[str, str]:
    """Leaves out the user's RATION_ variables, which would reconfigure the server."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("RATION_")}
    return {**kept, **more}


def _announce(command: Sequence[str], variables: Mapping[str, str]) -> None:
    settings = [f"{name}={value}" for name, value in variables.items()]
    print("$", shlex.join([*settings, *command]), file=sys.stderr)


def run(command: Sequence[str], **variables: str) -> str:
    """Returns the standard output of a command that must succeed."""
    _announce(command, variables)
    try:
        done = subprocess.run(command, env=_environment(variables), timeout=RUN_TIMEOUT_S,
                              capture_output=True, text=True, errors="replace")
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(str(error)) from error
    if done.returncode:
        raise Failure(f"exit status {done.returncode}: {done.stdout}{done.stderr}".strip())
    sys.stderr.write(done.stderr)
    return done.stdout


def _output(cores: Sequence[int], program: Path, flags: Flags) -> str:
    arguments = [word for name, value in flags.items() for word in (f"--{name}", str(value))]
    return run(pinned(cores, [str(program), *arguments]))


def figure(cores: Sequence[int], program: Path, flags: Flags) -> float:
    """Runs a benchmark program, whose output is one number."""
    return float(_output(cores, program, flags))


def figures(cores: Sequence[int], program: Path, flags: Flags) -> dict[str, float]:
    """The same, for one that prints a name and a number on each line."""
    lines = _output(cores, program, flags).splitlines()
    return {name: float(number) for name, number in map(str.split, lines)}


@contextmanager
def scratch(parent: Path | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="ration-bench-", dir=parent) as folder:
        yield Path(folder)


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def _listens(server: "subprocess.Popen[bytes]", port: int, timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((LOOPBACK, port)) == 0:
                return True
        time.sleep(0.02)
    return False


@contextmanager
def serving(command: Sequence[str], port: int, timeout_s: float = START_TIMEOUT_S) -> Iterator[int]:
    """Runs a single-process server, and yields its process id once it listens."""
    _announce(command, {})
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        server = subprocess.Popen(command, env=_environment({}), stdout=log, stderr=log)
        try:
            if not _listens(server, port, timeout_s):
                log.seek(0)
                raise Failure(f"the server did not start: {log.read().strip()}")
            yield server.pid
        finally:
            server.kill()
            server.wait()


def cpu_seconds(pid: int) -> float:
    """User and system time so far, over all of a process's threads."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise Failure("the server has gone")
    return time.clock_gettime(clock.value)


def resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
