"""Builds each program when it is first asked for, and returns its path."""

import os
from functools import cache
from pathlib import Path

from runner import peers
from runner.model import Skipped
from runner.process import run

BENCH = Path(__file__).resolve().parent.parent
BUILD = BENCH.parent / "build-bench"


def _folly_prefix() -> str:
    try:
        return str(peers.folly_prefix())
    except Skipped:
        return ""


@cache
def _configure() -> None:
    """Names no build type, so as to get the one that users get."""
    run(["cmake", "-S", str(BENCH.parent), "-B", str(BUILD), "-DRATION_BENCH=ON",
         f"-DRATION_BENCH_FOLLY={_folly_prefix()}"])


@cache
def _make(target: str) -> None:
    _configure()
    run(["cmake", "--build", str(BUILD), "--parallel", str(os.cpu_count() or 1),
         "--target", target])


def benchmark(name: str) -> Path:
    _make(f"bench-{name}")
    return BUILD / "bench" / f"bench-{name}"


def ration() -> Path:
    _make("ration-cli")
    return BUILD / "ration"


def folly() -> Path:
    peers.folly_prefix()
    return benchmark("folly")


@cache
def go_rate() -> Path:
    program = BUILD / "bench" / "bench-go-rate"
    run([peers.program("go"), "build", "-o", str(program), str(BENCH / "peers/rate.go")],
        GO111MODULE="off", GOPATH=str(peers.go_path()), GOCACHE=str(BUILD / "go-cache"))
    return program
