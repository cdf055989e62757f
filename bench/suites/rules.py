"""A decision under 10,000 exact-match rules, beside one under 10."""

from runner import build
from runner.machine import cores
from runner.model import Row, Subject
from runner.process import Flags, figure

MATCHES = {"path": "on the path", "method-and-path": "on one method and the path"}
WORKS = {"few": "10 of them in use", "spread": "all in use"}


def rows(quick: bool) -> list[Row]:
    def subject(count: int, match: str, work: str) -> Subject:
        # The limit is never reached, and each rule is asked again long before its key drains.
        flags: Flags = {"call": match, "work": work, "keys": count, "count": 10**8,
                        "period-s": 400 * 86_400, "calls": 300_000 if quick else 5_000_000}
        return Subject(f"Engine, {count:,} rules {MATCHES[match]}, {WORKS[work]}", "ns",
                       lambda: figure(cores(1), build.benchmark("rules"), flags))

    ten = {match: subject(10, match, "spread") for match in MATCHES}
    return [Row(f"10,000 rules {MATCHES[match]}, {WORKS[work]}", subject(10_000, match, work),
                ten[match], most_cost=3)
            for match in MATCHES for work in WORKS]
