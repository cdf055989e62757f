"""Server CPU for one CL.THROTTLE over the Redis protocol."""

from runner.model import Row, Subject
from runner.resp import PIPELINE
from suites.limiters import GCRA, INCR, THROTTLE, Limiter, cpu_us_per_command


def _subject(name: str, limiter: Limiter, pipeline: int, count: int, quick: bool) -> Subject:
    return Subject(name, "µs",
                   lambda: cpu_us_per_command(limiter, pipeline, count // 10 if quick else count))


def pipelined_gcra(quick: bool) -> Subject:
    return _subject("Redis, Lua GCRA, pipelined", GCRA, PIPELINE, 320_000, quick)


def rows(quick: bool) -> list[Row]:
    pipelined = _subject("ration serve, pipelined", THROTTLE, PIPELINE, 6_400_000, quick)
    work = "Server CPU per CL.THROTTLE"
    return [
        Row(f"{work}, no pipelining", _subject("ration serve", THROTTLE, 1, 240_000, quick),
            _subject("Redis, Lua GCRA", GCRA, 1, 240_000, quick), least_speed=1.7),
        Row(f"{work}, pipeline {PIPELINE}", pipelined, pipelined_gcra(quick), least_speed=15),
        Row(f"{work}, pipeline {PIPELINE}", pipelined,
            _subject("Redis, bare INCR, pipelined", INCR, PIPELINE, 3_200_000, quick),
            least_speed=3.5),
    ]
