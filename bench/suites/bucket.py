"""One bucket, with every call allowed."""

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

    def subject(name: str, program: Callable[[], Path], threads: int = 1, **flags: str) -> Subject:
        more = {"threads": threads} if threads > 1 else {}
        return Subject(name, "ns",
                       lambda: figure(cores(threads), program(), {**flags, **work, **more}))

    ration = partial(build.benchmark, "bucket")
    allow = subject("ration_bucket_allow", ration, call="allow")
    return [
        Row("One bucket", allow, subject("governor", build.governor, call="bucket"), least_speed=1),
        Row("One bucket, two threads",
            subject("ration_bucket_allow, two threads", ration, 2, call="allow"),
            subject("governor, two threads", build.governor, 2, call="bucket"), least_speed=1),
        Row("One bucket", allow, subject("folly TokenBucket", build.folly, call="bucket"),
            least_speed=3),
        Row("One bucket", allow, subject("Go x/time/rate", build.go_rate), least_speed=4),
        Row("One bucket, with a full result", subject("ration_bucket_check", ration, call="check"),
            allow, most_cost=1.5),
    ]
