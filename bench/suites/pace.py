"""How far `ration pace` is from the asked rate, beside `pv -L`."""

import os
import subprocess
import tempfile
import time
from contextlib import ExitStack

from runner import build, peers
from runner.model import Failure, Row, Subject

MIB = 1 << 20
LINE = b"0123456789abcde\n"
LINE_RATES = (10, 1_000, 100_000, 1_000_000)
BYTE_RATES = (MIB, 100 * MIB, 500 * MIB)
MOST_ERROR_PPM = 10_000


def _drain(pipe: int) -> tuple[int, float]:
    """The bytes in a pipe, and the seconds from the first to the last."""
    buffers = [bytearray(MIB)]
    size = os.readv(pipe, buffers)
    first_s = last_s = time.perf_counter()
    while more := os.readv(pipe, buffers):
        size += more
        last_s = time.perf_counter()
    return size, last_s - first_s


def _error_ppm(command: list[str], rate: int, is_lines: bool, seconds: int) -> float:
    """One unit more than the time is worth, as the first goes at time 0."""
    units = rate * seconds + 1
    size = units * len(LINE) if is_lines else units
    with ExitStack() as stack:
        if is_lines:
            source = stack.enter_context(tempfile.TemporaryFile())
            source.write(LINE * units)
        else:  # a hole takes no disk
            source = stack.enter_context(open(os.memfd_create("zeros"), "w+b"))
            source.truncate(size)
        source.seek(0)
        process = stack.enter_context(
            subprocess.Popen(command, stdin=source, stdout=subprocess.PIPE))
        assert process.stdout
        passed, took_s = _drain(process.stdout.fileno())
    if process.returncode or passed != size or not took_s:
        raise Failure(f"{command[0]} passed {passed} of {size} bytes in {took_s:.3f} s, "
                      f"with exit status {process.returncode}")
    return abs(seconds / took_s - 1) * 1e6


def _rows(work: str, rate: int, is_lines: bool, seconds: int) -> list[Row]:
    def ration() -> float:
        flags = [] if is_lines else ["--bytes"]
        return _error_ppm([str(build.ration()), "pace", "--quiet", *flags, f"{rate}/s"], rate,
                          is_lines, seconds)

    def pv() -> float:
        flags = ["-l"] if is_lines else []
        return _error_ppm([peers.program("pv"), "-q", *flags, "-L", str(rate)], rate,
                          is_lines, seconds)

    own = Subject(f"Pace, {work}", "ppm", ration, once=True)
    return [Row(f"Pace, error at {work}", own, most_cost=MOST_ERROR_PPM),
            Row(f"Pace, error at {work}, beside pv", own,
                Subject(f"pv -L, {work}", "ppm", pv, once=True), has_ratio=False)]


def rows(quick: bool) -> list[Row]:
    seconds = 1 if quick else 10
    works = [*((f"{rate:,} lines/s", rate, True) for rate in LINE_RATES),
             *((f"{rate // MIB} MiB/s", rate, False) for rate in BYTE_RATES)]
    return [row for work in works for row in _rows(*work, seconds)]
