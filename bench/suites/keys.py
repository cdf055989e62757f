"""A million keys in random order."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from runner import build
from runner.machine import cores
from runner.model import Row, Subject
from runner.process import Flags, figure

# A unit takes longer to drain than a run may last, and no key is drawn 100 times.
LIVE: Flags = {"work": "live", "count": 100, "period-s": 86_400}
# A unit drains in 10 ms, long before its key is drawn again.
CHURN: Flags = {"work": "churn", "count": 100, "period-s": 1}


def rows(quick: bool) -> list[Row]:
    size = {"keys": 1_000_000, "calls": 400_000 if quick else 6_000_000}

    def subject(name: str, program: Callable[[], Path], call: str, threads: int = 1,
                work: Flags = LIVE) -> Subject:
        flags: Flags = {"call": call, "threads": threads, **work, **size}
        return Subject(name, "ns", lambda: figure(cores(threads), program(), flags))

    limiter = partial(build.benchmark, "limiter")
    engine = partial(build.benchmark, "engine")
    single = subject("Ration, one thread", limiter, "single")
    batch = subject("Ration, in batches", limiter, "batch")
    stock = subject("folly in an F14 map, stock", build.folly, "stock")
    tuned = subject("folly in an F14 map, tuned", build.folly, "single")
    governor = subject("governor, tuned", build.governor, "single")
    two_threads = subject("Ration, two threads", limiter, "single", threads=2)
    return [
        Row("1M keys, one at a time", single, governor, least_speed=1.5),
        Row("1M keys, one at a time", single, subject("governor, stock", build.governor, "stock")),
        Row("1M keys, two threads", two_threads,
            subject("governor, tuned, two threads", build.governor, "single", threads=2),
            least_speed=1.5),
        Row("1M keys, batches of 32", batch, governor, least_speed=4.5),
        Row("1M keys, one at a time", single, stock, least_speed=2),
        Row("1M keys, one at a time", single, tuned, least_speed=2),
        Row("1M keys, batches of 32", batch, stock, least_speed=8),
        Row("1M keys, batches of 32", batch, tuned, least_speed=8),
        Row("1M keys, batches of 32", batch,
            subject("folly in an F14 map, tuned and batched too", build.folly, "batch")),
        Row("1M keys, two threads", two_threads, single, least_speed=1.7),
        Row("1M keys that drain and are inserted again",
            subject("Ration, churn", limiter, "single", work=CHURN)),
        Row("1M keys, engine, one rule", subject("Engine, one rule", engine, "one-rule")),
        Row("1M keys, engine, three rules", subject("Engine, three rules", engine, "three-rules")),
        Row("1M keys, engine, one rule, batches of 32",
            subject("Engine, one rule, in batches", engine, "one-rule-batch"), governor),
        Row("1M keys, engine, three rules, batches of 32",
            subject("Engine, three rules, in batches", engine, "three-rules-batch"), governor,
            least_speed=1),
    ]
