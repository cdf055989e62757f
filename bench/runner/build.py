"""Builds each program when it is first asked for, and returns its path."""

import os
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from runner import peers
from runner.model import Skipped
from runner.process import run

BENCH = Path(__file__).resolve().parent.parent
BUILD = BENCH.parent / "build-bench"

_checkout = ContextVar("checkout", default=BENCH.parent)


def in_checkout(checkout: Path, measure: Callable[[], float]) -> float:
    """Measures with the programs of another checkout of Ration."""
    before = _checkout.set(checkout)
    try:
        return measure()
    finally:
        _checkout.reset(before)


def _folly_prefix() -> str:
    try:
        return str(peers.folly_prefix())
    except Skipped:
        return ""


@cache
def _configure(checkout: Path) -> Path:
    """Names no build type, so as to get the one that users get."""
    run(["cmake", "-S", str(checkout), "-B", str(checkout / BUILD.name), "-DRATION_BENCH=ON",
         f"-DRATION_BENCH_FOLLY={_folly_prefix()}"])
    return checkout / BUILD.name


@cache
def _make(checkout: Path, target: str) -> Path:
    folder = _configure(checkout)
    run(["cmake", "--build", str(folder), "--parallel", str(os.cpu_count() or 1),
         "--target", target])
    return folder


def benchmark(name: str) -> Path:
    return _make(_checkout.get(), f"bench-{name}") / "bench" / f"bench-{name}"


def ration() -> Path:
    return _make(_checkout.get(), "ration-cli") / "ration"


def folly() -> Path:
    peers.folly_prefix()
    return benchmark("folly")


@cache
def go_rate() -> Path:
    program = BUILD / "bench" / "bench-go-rate"
    run([peers.program("go"), "build", "-o", str(program), str(BENCH / "peers/rate.go")],
        GO111MODULE="off", GOPATH=str(peers.go_path()), GOCACHE=str(BUILD / "go-cache"))
    return program


@cache
def governor() -> Path:
    peers.cargo()
    run([str(BENCH / "peers/governor/build.sh"), str(BENCH.parent), str(BUILD / "governor")])
    return BUILD / "governor" / "bench-governor"
