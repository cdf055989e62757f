"""Finds the programs and libraries that the suites need, or says how to get them."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from runner.model import Skipped

DEBIAN_PACKAGES = {
    "g++": "g++",
    "go": "golang-go",
    "h2load": "nghttp2-client",
    "haproxy": "haproxy",
    "mawk": "mawk",
    "nginx": "nginx-light",
    "node": "nodejs",
    "pv": "pv",
    "redis-benchmark": "redis-tools",
    "redis-cli": "redis-tools",
    "redis-server": "redis-server",
    "time": "time",
    "wrk": "wrk",
}
DEBIAN_GOPATH = Path("/usr/share/gocode")


def program(name: str) -> str:
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not path:
        raise Skipped(f"{name} is missing: apt-get install {DEBIAN_PACKAGES[name]}")
    return path


def _prefixes(variable: str) -> Iterator[Path]:
    """The folder that a variable names, and then the active conda environment."""
    return (Path(os.environ[name]).absolute() for name in (variable, "CONDA_PREFIX")
            if os.environ.get(name))


def _not_in_conda(peer: str, packages: str, variable: str) -> Skipped:
    return Skipped(f"{peer} is missing: micromamba create -p DIR -c conda-forge {packages}, "
                   f"then set {variable}=DIR")


def folly_prefix() -> Path:
    program("g++")
    for prefix in _prefixes("FOLLY_PREFIX"):
        if (prefix / "include/folly/TokenBucket.h").exists():
            return prefix
    raise _not_in_conda("folly", "folly libboost-headers", "FOLLY_PREFIX")


@cache
def redis_8_8() -> str:
    for prefix in _prefixes("REDIS_PREFIX"):
        server = prefix / "bin/redis-server"
        if server.exists() and b" v=8.8." in subprocess.check_output([server, "--version"]):
            return str(server)
    raise _not_in_conda("Redis 8.8", "redis-server=8.8", "REDIS_PREFIX")


def limits_python() -> str:
    for prefix in _prefixes("LIMITS_PREFIX"):
        if all(any(prefix.glob(f"lib/python*/site-packages/{package}"))
               for package in ("limits", "redis", "hiredis")):
            return str(prefix / "bin/python")
    raise _not_in_conda("limits", "'limits>=5' redis-py hiredis", "LIMITS_PREFIX")


def cargo() -> str:
    path = shutil.which("cargo")
    version = subprocess.check_output([path, "--version"], text=True).split()[1] if path else "0"
    if not path or [int(part) for part in version.split(".")[:2]] < [1, 85]:
        raise Skipped("governor needs cargo 1.85 or later: Debian 13's, or rustup's")
    return path


def go_path() -> Path:
    if not (DEBIAN_GOPATH / "src/golang.org/x/time/rate").exists():
        raise Skipped("x/time/rate is missing: apt-get install golang-golang-x-time-dev")
    return DEBIAN_GOPATH


def node_peers() -> Path:
    program("node")
    packages = ["rate-limiter-flexible", "ioredis", "redis"]
    for prefix in _prefixes("NODE_PEERS"):
        if all((prefix / "node_modules" / name).exists() for name in packages):
            return prefix
    raise Skipped(f"{packages[0]} is missing: npm install --prefix DIR {' '.join(packages)}, "
                  "then set NODE_PEERS=DIR")


def missing() -> list[str]:
    """A sentence for each thing that a run of every suite would lack."""
    finders: list[Callable[[], object]] = [
        *(partial(program, name) for name in DEBIAN_PACKAGES), go_path, folly_prefix, redis_8_8,
        limits_python, node_peers, cargo]
    sentences = []
    for find in finders:
        try:
            find()
        except Skipped as absence:
            sentences.append(str(absence))
    return list(dict.fromkeys(sentences))
