"""Server CPU for RATION.CHECK under three rules, beside Redis's INCREX, which counts one key."""

from collections.abc import Sequence

from runner import resp
from runner.model import Failure, Row, Subject
from suites.limiters import KEYS, SIZE, cpu_us_per_command, increx, ration_check, ration_server

HOT_SIZE = 10_000_000
ROOMY = 100_000_000  # so that the first rule is the tightest, and the reply tells its use
POLICY = """
rules:
  - {{name: rate, key: [user], limit: 1/h, burst: {size}}}
  - {{name: monthly, match: {{path: /api/*}}, key: [user], algorithm: fixed_window,
      limit: {roomy}/month}}
  - {{name: everyone, match: {{method: GET}}, limit: 1/h, burst: {roomy}}}
"""
ATTRIBUTES = "user KEY path /api/orders method GET"


def _use(port: int, rule: str, size: int, keys: Sequence[str]) -> int:
    peeks = [f"RATION.PEEK {ATTRIBUTES.replace('KEY', key)} rules {rule}" for key in keys]
    with resp.client(port) as client:
        return sum(size - reply[1] for reply in client.ask(peeks))


def _ration_us(size: int, count: int, key_count: int) -> float:
    def audit(port: int, keys: Sequence[str]) -> None:
        uses = [_use(port, "rate", size, keys), _use(port, "monthly", ROOMY, keys),
                _use(port, "everyone", ROOMY, keys[:1])]
        if len(set(uses)) > 1:
            raise Failure(f"each rule should have counted every check, but they have {uses}")

    limiter = ration_check(ration_server(POLICY.format(size=size, roomy=ROOMY)), ATTRIBUTES, size)
    return cpu_us_per_command(limiter, resp.PIPELINE, count, key_count, audit)


def rows(quick: bool) -> list[Row]:
    count = 320_000 if quick else 3_200_000

    def row(keys: str, key_count: int, size: int) -> Row:
        return Row(f"Server CPU per RATION.CHECK, three rules, pipeline {resp.PIPELINE}, {keys}",
                   Subject(f"ration serve, three rules, {keys}", "µs",
                           lambda: _ration_us(size, count, key_count)),
                   Subject(f"Redis 8.8, INCREX, {keys}", "µs", lambda: cpu_us_per_command(
                       increx(size), resp.PIPELINE, count, key_count)),
                   most_cost=1)

    return [row(f"{KEYS:,} keys", KEYS, SIZE), row("one key", 1, HOT_SIZE)]
