"""A client of the Redis protocol, and load from redis-benchmark."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BufferedReader

from runner import peers, process
from runner.machine import cores
from runner.model import Failure
from runner.process import LOOPBACK

CONNECTIONS = 50
PIPELINE = 64
RANDOM_KEY = "key:__rand_int__"
BLOCK = 1000
TIMEOUT_S = 60


def key(number: int) -> str:
    """As redis-benchmark writes one in place of RANDOM_KEY."""
    return f"key:{number:012}"


def _read_integers(replies: BufferedReader) -> list[int]:
    """The integers of one reply. Its strings are passed over."""
    line = replies.readline()
    if line.startswith(b":"):
        return [int(line[1:])]
    if line.startswith(b"*"):
        return [number for _ in range(int(line[1:])) for number in _read_integers(replies)]
    if not line.startswith(b"$"):
        raise Failure(f"the server answered {line!r}")
    if line != b"$-1\r\n":
        replies.read(int(line[1:]) + 2)
    return []


def _as_array(words: Sequence[str]) -> str:
    return f"*{len(words)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words)


class Client:
    def __init__(self, link: socket.socket, replies: BufferedReader) -> None:
        self._link, self._replies = link, replies

    def ask(self, commands: Sequence[str]) -> Iterator[list[int]]:
        """Pipelines commands, whose words have no spaces, and yields the integers of each reply."""
        for first in range(0, len(commands), BLOCK):
            block = commands[first:first + BLOCK]
            self._link.sendall("".join(_as_array(command.split()) for command in block).encode())
            for _ in block:
                yield _read_integers(self._replies)


@contextmanager
def client(port: int) -> Iterator[Client]:
    try:
        with socket.create_connection((LOOPBACK, port), TIMEOUT_S) as link, \
                link.makefile("rb") as replies:
            yield Client(link, replies)
    except OSError as error:
        raise Failure(f"the server did not answer: {error!r}") from error


def cli(port: int, *words: str) -> str:
    return process.run([peers.program("redis-cli"), "-h", LOOPBACK, "-p", str(port), *words])


def load(port: int, command: str, count: int, key_count: int, pipeline: int) -> None:
    """It may send up to one more pipeline on each connection than it is asked to."""
    process.run(process.pinned(cores(2)[1:], [
        peers.program("redis-benchmark"), "-h", LOOPBACK, "-p", str(port), "-q",
        "-c", str(CONNECTIONS), "-P", str(pipeline), "-n", str(count), "-r", str(key_count),
        *command.split()]))
