"""The command line of bench/run."""

import argparse
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from runner import build, machine, peers, report, rounds
from runner.model import Failure, Row, Subject
from suites import SUITES

DEFAULT_ROUNDS = 3


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Build Ration, measure it beside its peers, and print a Markdown table.",
        epilog="Example: bench/run bucket keys --rounds 9 > table.md")
    parser.add_argument("suites", nargs="*", metavar="SUITE",
                        help=f"any of {', '.join(SUITES)} (default: all)")
    parser.add_argument("--rounds", type=int, metavar="N",
                        help=f"take the median of N runs (default: {DEFAULT_ROUNDS}; 1 if quick)")
    parser.add_argument("--quick", action="store_true",
                        help="short runs, which show only that the benchmarks work")
    parser.add_argument("--skip-missing", action="store_true",
                        help="run every suite even if some peers are not installed")
    parser.add_argument("--baseline", type=Path, metavar="CHECKOUT",
                        help="compare with another checkout of Ration, in place of the peers")
    arguments = parser.parse_intermixed_args()
    for name in arguments.suites:
        if name not in SUITES:
            parser.error(f"unknown suite {name!r}; use {', '.join(SUITES)}")
    if arguments.rounds is None:
        arguments.rounds = 1 if arguments.quick else DEFAULT_ROUNDS
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def _require_peers() -> None:
    """A whole run is long, so what it lacks is told before it and not after."""
    if missing := peers.missing():
        sys.exit("\n".join([*missing, "Get these, name the suites to run, or add --skip-missing."]))


def _against(checkout: Path, ours: list[Row], theirs: list[Row]) -> list[Row]:
    pairs = {row.ration: (row.work, twin.ration) for row, twin in zip(ours, theirs)}
    return [Row(work, subject, replace(twin, name=f"{twin.name}, baseline",
                                       measure=partial(build.in_checkout, checkout, twin.measure)))
            for subject, (work, twin) in pairs.items()]


def main() -> int:
    """Returns 1 if a benchmark failed. A missed target or a skipped subject is only reported."""
    arguments = _parse()
    if not (arguments.suites or arguments.skip_missing or arguments.baseline):
        _require_peers()
    rows = []
    outcomes: dict[Subject, rounds.Outcome] = {}
    for name in dict.fromkeys(arguments.suites or SUITES):
        started_s = time.monotonic()
        suite_rows = SUITES[name](arguments.quick)
        if arguments.baseline:
            suite_rows = _against(arguments.baseline.resolve(), suite_rows,
                                  SUITES[name](arguments.quick))
        rows += suite_rows
        outcomes.update(rounds.measure(suite_rows, arguments.rounds))
        print(f"The suite {name} took {time.monotonic() - started_s:.0f} s", file=sys.stderr)

    warning = " Quick run: too short to quote." if arguments.quick else ""
    print(f"{machine.describe()}. Rounds: {arguments.rounds}.{warning}\n")
    print(report.table(rows, outcomes))
    print(report.problems(outcomes))
    return int(any(isinstance(outcome.problem, Failure) for outcome in outcomes.values()))
