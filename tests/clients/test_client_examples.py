"""The programs in examples/clients, against a real server."""

import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import environment

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "clients"
PATIENCE_SECONDS = 120  # for a compiler with an empty cache
TOKEN = "a-token-for-the-tests"
QUICK_JVM = "-XX:TieredStopAtLevel=1"  # the optimising compiler only slows a short run
CALLS = [f"call {number} goes ahead" for number in (1, 2, 3)]

# The keys hold what a form must escape. Three calls take a second under either of the first two.
POLICY = """
rules:
  - {name: denies, match: {key: "denied &=é"}, limit: 1/s, burst: 2}
  - {name: delays, match: {key: "delayed &=é"}, algorithm: leaky_bucket, limit: 2/s, burst: 3}
  - {name: never, match: {key: "refused &=é"}, limit: 0/s}
"""


def run(*command):
    started = time.monotonic()
    outcome = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS,
                             env=environment({"RATION_TOKEN": TOKEN, "no_proxy": "*",
                                              "LC_ALL": "C.UTF-8"}), check=False)
    return outcome, time.monotonic() - started


def prepare(name, folder):
    """Compiles an example if it needs that, and returns the command that runs it."""
    source = EXAMPLES / name
    build, command = {
        ".py": (None, [sys.executable, source]),
        ".js": (None, ["node", source]),
        ".go": (["go", "build", "-o", folder / "client", source], [folder / "client"]),
        ".java": (["javac", f"-J{QUICK_JVM}", "-d", folder, source],
                  ["java", QUICK_JVM, "-cp", folder, "Client"]),
    }[source.suffix]
    tool = (build or command)[0]
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not on PATH")
    if build:
        outcome, _ = run(*build)
        assert outcome.returncode == 0, outcome.stderr
    return command


@pytest.mark.parametrize("name", ["http_client.py", "redis_client.py", "client.js", "client.go",
                                  "Client.java"])
def test_an_example_waits_as_it_is_told(program, serve, tmp_path, name):
    if not name.endswith(".py") and re.search(b"__[at]san_init", program.read_bytes()):
        pytest.skip("under sanitizers, the Python examples stand for the others")
    command = prepare(name, tmp_path)
    server = serve("--resp", "127.0.0.1:0", "--token", TOKEN, policy=POLICY)
    url = server.await_log(r"(redis://\S+)\n")[1] if "redis" in name else server.address
    with ThreadPoolExecutor() as pool:
        (denied, denied_s), (delayed, delayed_s), (refused, _) = pool.map(
            lambda key: run(*command, url, f"{key} &=é"), ["denied", "delayed", "refused"])

    # A client that is slow enough is never denied, and one that ignores the wait is denied again.
    lines = [re.sub(r"^waiting [0-9.]+ s$", "waiting", line) for line in denied.stdout.splitlines()]
    assert lines in (CALLS, [*CALLS[:2], "waiting", CALLS[2]]), denied.stderr
    assert delayed.stdout.splitlines() == CALLS, delayed.stderr
    assert (denied.returncode, delayed.returncode) == (0, 0)
    assert denied_s >= 1 and delayed_s >= 1
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "refused: " in refused.stderr and "never" in refused.stderr
