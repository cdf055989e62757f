"""Checks from one Node process: ration-client beside rate-limiter-flexible on Redis."""

from runner import build, peers, process
from runner.machine import cores
from runner.model import Row, Subject
from runner.process import LOOPBACK
from suites.check import POLICY, ROOMY
from suites.limiters import Server, redis_server

PROGRAM = build.BENCH / "node" / "checks.mjs"
REDIS_CLIENTS = ("ioredis", "ioredis-pipelined", "node-redis")


def _us_per_check(server: Server, side: str, rule_count: int, count: int,
                  **variables: str) -> float:
    server_core, client_core = cores(2)
    port = process.free_port()
    command = [peers.program("node"), str(PROGRAM), side, str(port), str(rule_count), str(count)]
    with process.scratch() as folder:
        (folder / "policy.yaml").write_text(POLICY.format(size=ROOMY, roomy=ROOMY))
        with process.serving(process.pinned([server_core], server(port, folder)), port):
            return float(process.run(process.pinned([client_core], command), **variables))


def _ration_us(count: int) -> float:
    return _us_per_check(lambda port, folder: [
        str(build.ration()), "serve", str(folder / "policy.yaml"), "--threads", "1",
        "--admin", "off", "--http", f"{LOOPBACK}:{port}"], "ration", 3, count)


def _peer_us(limiter_count: int, count: int) -> float:
    prefix = str(peers.node_peers())
    return min(_us_per_check(redis_server(), client, limiter_count, count, NODE_PEERS=prefix)
               for client in REDIS_CLIENTS)


def rows(quick: bool) -> list[Row]:
    count = 20_000 if quick else 300_000
    work = "A check from one Node process, three rules, 64 in flight"
    ration = Subject("ration-client", "µs", lambda: _ration_us(count))
    return [
        Row(work, ration, Subject("rate-limiter-flexible on Redis, three limiters", "µs",
                                  lambda: _peer_us(3, count)), least_speed=3),
        Row(work, ration, Subject("rate-limiter-flexible on Redis, one limiter", "µs",
                                  lambda: _peer_us(1, count)), least_speed=1),
    ]
