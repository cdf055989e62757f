"""The limiters that answer over the Redis protocol, for the suites that compare them."""

import hashlib
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from runner import build, peers, process, resp
from runner.machine import cores
from runner.model import Failure
from runner.process import LOOPBACK

KEYS = 100_000
# Every limit gives a unit back after an hour at the soonest, so keys stay live and use adds up.
SIZE = 1000
TERMS = f"{SIZE - 1} 1 3600"
GCRA_SCRIPT = Path(__file__).with_name("gcra.lua").read_text()

Server = Callable[[int, Path], list[str]]  # from a port and a scratch folder to a command
Answer = tuple[bool, int]  # whether it was allowed, and the units in use


@dataclass(frozen=True)
class Limiter:
    server: Server
    command: str  # KEY stands for the key
    read: Callable[[list[int]], Answer]
    size: int = SIZE
    script: str = ""

    @contextmanager
    def serving(self, folder: Path) -> Iterator[tuple[int, int]]:
        """Yields the port and the process id. The server is killed, so it saves nothing more."""
        port = process.free_port()
        with process.serving(process.pinned(cores(2)[:1], self.server(port, folder)), port) as pid:
            deadline = time.monotonic() + process.START_TIMEOUT_S
            while "PONG" not in resp.cli(port, "PING"):
                if time.monotonic() > deadline:
                    raise Failure("the server did not finish loading")
            if self.script:
                resp.cli(port, "SCRIPT", "LOAD", self.script)
            yield port, pid

    def answers(self, port: int, keys: Sequence[str]) -> list[Answer]:
        with resp.client(port) as client:
            return list(map(self.read, client.ask([self.command.replace("KEY", key)
                                                   for key in keys])))

    def uses(self, port: int, keys: Sequence[str]) -> list[int]:
        """Takes a unit from each key in turn, and returns what each has then used."""
        return [used for _, used in self.answers(port, keys)]

    def prove(self, port: int) -> None:
        """Spends the keys a and b."""
        expected = [(call <= self.size, min(call, self.size)) for call in [*range(1, SIZE + 2), 1]]
        if self.answers(port, ["a"] * (SIZE + 1) + ["b"]) != expected:
            raise Failure(f"the server does not count each key, and limit it to {self.size}")

    def load(self, port: int, count: int, key_count: int, pipeline: int) -> None:
        resp.load(port, self.command.replace("KEY", resp.RANDOM_KEY), count, key_count, pipeline)


def ration_server(policy: str, *flags: str) -> Server:
    """FOLDER in a flag stands for the scratch folder."""
    def command(port: int, folder: Path) -> list[str]:
        (folder / "policy.yaml").write_text(policy)
        return [str(build.ration()), "serve", str(folder / "policy.yaml"), "--threads", "1",
                "--http", "off", "--admin", "off", "--resp", f"{LOOPBACK}:{port}",
                *(flag.replace("FOLDER", str(folder)) for flag in flags)]
    return command


def redis_server(*flags: str, find: Callable[[], str] = lambda: peers.program("redis-server")
                 ) -> Server:
    return lambda port, folder: [find(), "--bind", LOOPBACK, "--port", str(port),
                                 "--dir", str(folder), "--save", "", "--appendonly", "no", *flags]


def ration_check(server: Server, attributes: str = "user KEY", size: int = SIZE) -> Limiter:
    """`size` is that of the policy's tightest rule."""
    return Limiter(server, f"RATION.CHECK {attributes}",
                   lambda reply: (reply[0] == 1, size - reply[1]), size)


def increx(size: int = SIZE) -> Limiter:
    """A window that starts at a key's first call. It answers with the count and what it added."""
    return Limiter(redis_server(find=peers.redis_8_8), f"INCREX KEY UBOUND {size} EX 3600 ENX",
                   lambda reply: (reply[1] == 1, reply[0]), size)


def _read_throttled(reply: list[int]) -> Answer:
    limited, size, remaining = reply[:3]
    return not limited, size - remaining


THROTTLE = Limiter(ration_server("rules: [{name: unused, limit: 1/s}]"),
                   f"CL.THROTTLE KEY {TERMS}", _read_throttled)
GCRA = Limiter(redis_server(),
               f"EVALSHA {hashlib.sha1(GCRA_SCRIPT.encode()).hexdigest()} 1 KEY {TERMS}",
               _read_throttled, script=GCRA_SCRIPT)
INCR = Limiter(redis_server(), "INCR KEY", lambda reply: (True, reply[0]), sys.maxsize)


def cpu_us_per_command(limiter: Limiter, pipeline: int, count: int, key_count: int = KEYS,
                       audit: Callable[[int, Sequence[str]], None] | None = None) -> float:
    """On a new server. `audit` gets the port and every key that was used, at the end."""
    keys = list(map(resp.key, range(key_count)))
    with process.scratch() as folder, limiter.serving(folder) as (port, pid):
        limiter.prove(port)
        limiter.uses(port, keys)
        before_s = process.cpu_seconds(pid)
        limiter.load(port, count, key_count, pipeline)
        spent_s = process.cpu_seconds(pid) - before_s
        counted = sum(limiter.uses(port, keys)) - 2 * key_count
        if not count <= counted <= count + resp.CONNECTIONS * pipeline:
            raise Failure(f"{count} commands were sent, but the keys have counted {counted}")
        if audit:
            audit(port, ["a", "b", *keys])
    return spent_s * 1e6 / counted
