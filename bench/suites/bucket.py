"""One bucket on one thread, with every call allowed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from runner import build
from runner.machine import cores
from runner.model import Row, Subject
from runner.process import figure

# Calls outrun the refill, so every side keeps a real balance, and the burst outlasts the run.
LIMIT = {"count": 1_000_000, "period-s": 1, "burst": 1_000_000_000}


def rows(quick: bool) -> list[Row]:
    work = {**LIMIT, "calls": 2_000_000 if quick else 30_000_000}

    def subject(name: str, program: Callable[[], Path], **flags: str) -> Subject:
        return Subject(name, "ns", lambda: figure(cores(1), program(), {**flags, **work}))

    ration = partial(build.benchmark, "bucket")
    allow = subject("ration_bucket_allow", ration, call="allow")
    check = subject("ration_bucket_check", ration, call="check")
    folly = subject("folly TokenBucket", build.folly, call="bucket")
    go = subject("Go x/time/rate", build.go_rate)
    return [
        Row("One bucket", allow, folly, least_speed=3),
        Row("One bucket", allow, go, least_speed=4),
        Row("One bucket, with a full result", check, folly),
    ]
