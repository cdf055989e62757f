"""The command line of bench/count."""

import argparse
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from counts.workloads import WORKLOADS
from runner.build import BENCH

RECORD = BENCH / "instructions.json"
MOST_CHANGE = 0.10


def main() -> int:
    parser = argparse.ArgumentParser(
        description=f"Count instructions, and fail on a change of {MOST_CHANGE:.0%}.")
    parser.add_argument("--build", type=Path, default=BENCH.parent / "build", metavar="FOLDER",
                        help="one of the default type, with -DRATION_BENCH=ON (default: build)")
    parser.add_argument("--record", action="store_true", help=f"write the counts to {RECORD.name}")
    arguments = parser.parse_args()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = {name: pool.submit(count, arguments.build.resolve())
                for name, count in WORKLOADS.items()}
    counts = {name: round(run.result()) for name, run in runs.items()}
    if arguments.record:
        RECORD.write_text(json.dumps(counts, indent=2) + "\n")
    recorded = json.loads(RECORD.read_text())
    changes = {name: count / recorded[name] - 1 for name, count in counts.items()}
    for name, change in changes.items():
        print(f"{counts[name]:7,} {change:+7.1%}  {name}")
    if all(abs(change) < MOST_CHANGE for change in changes.values()):
        return 0
    print("Find the cause of a rise. Record a fall, or a rise that is meant, with --record.")
    return 1
