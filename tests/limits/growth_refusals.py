"""Input far past each limit. Each takes a function that makes it, and a part of its error."""

from capped import KIB, MIB
from harness import post, request

REQUESTS = {
    "64 attributes": (
        lambda: post("/v1/check", "&".join(f"a{n}=x" for n in range(100_000))), "at most 64"),
    "8 KiB a value": (lambda: post("/v1/check", "user=" + "x" * (MIB - 5)), "8 KiB"),
    "64 KiB of headers": (
        lambda: b"POST /v1/check HTTP/1.1\r\n" + b"a:\r\n" * 64 * KIB, "64 KiB"),
    "1 MiB a body": (lambda: request("POST", "/v1/check", "", {"Content-Length": 2**40}), "1 MiB"),
    "1,000 items a batch": (lambda: post("/v1/batch", [{}] * 19_000), "1000 items"),
    "nesting 32, JSON": (lambda: request("POST", "/v1/check", "[" * MIB), "32 deep"),
}

FILES = {
    "10,000 rules": (lambda: "rules:\n" + "".join(
        f"- {{name: r{n}, limit: 1/s}}\n" for n in range(2_000_000)), "the most is 10000"),
    "64 MiB a file": (lambda: "#" * (64 * MIB + 1), "the most is 64 MiB"),
    "nesting 32, YAML": (lambda: "[" * MIB, "32 levels"),
}
