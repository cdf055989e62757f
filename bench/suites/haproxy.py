"""HAProxy's stick tables as a limiter, for the suites that compare with it."""

import socket
from collections.abc import Callable
from pathlib import Path

from runner import peers, process, resp
from runner.model import Failure
from runner.process import LOOPBACK

FILLED_KEYS = 500_000  # entries have one size, so more would change nothing
KEYS_A_LINE = 100
# A key takes the room of the longest, which is 16 bytes in every suite.
CONFIG = """
global
    nbthread 1
    maxconn 1000
    stats socket {folder}/stats level admin
defaults
    mode http
    timeout client 1m
frontend keys
    bind {address}
    stick-table type string len 16 size 1m expire 1d store http_req_rate(1d)
    http-request track-sc0 {key}
    http-request deny deny_status 429 if {{ sc_http_req_rate(0) gt {size} }}
    http-request return status 200
"""


def server(key: str, size: int) -> Callable[[str, Path], list[str]]:
    """`key` is one of HAProxy's sample expressions."""
    def command(address: str, folder: Path) -> list[str]:
        config = folder / "haproxy.cfg"
        config.write_text(CONFIG.format(folder=folder, address=address, key=key, size=size))
        return [peers.program("haproxy"), "-db", "-f", str(config)]
    return command


def _tell(folder: Path, line: str) -> str:
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(resp.TIMEOUT_S)
        link.connect(str(folder / "stats"))
        link.sendall(f"{line}\n".encode())
        with link.makefile() as reply:
            return reply.read()


def bytes_per_key() -> float:
    port = process.free_port()
    with process.scratch() as folder, \
            process.serving(server("src", 1)(f"{LOOPBACK}:{port}", folder), port) as pid:
        try:
            _tell(folder, "show table")
            before_bytes = process.resident_bytes(pid)
            for first in range(0, FILLED_KEYS, KEYS_A_LINE):
                _tell(folder, ";".join(f"set table keys key {resp.key(number)} data.http_req_rate 1"
                                       for number in range(first, first + KEYS_A_LINE)))
            table = _tell(folder, "show table")
        except OSError as error:
            raise Failure(f"HAProxy did not answer: {error!r}") from error
        if f"used:{FILLED_KEYS}\n" not in table:
            raise Failure(f"HAProxy should hold {FILLED_KEYS} keys, but says {table.strip()}")
        return (process.resident_bytes(pid) - before_bytes) / FILLED_KEYS
