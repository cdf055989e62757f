"""Files far past each limit are refused by name, by a program with little memory to spare, and
those at the limit are read. tests/policy has the edges of the reader itself."""

import json
import os
import subprocess

import pytest
from capped import KIB, MIB, cap
from harness import PATIENCE_SECONDS, environment

CAP = 48 * MIB  # less than a file may have
INPUT = "folder/input.yaml"
LOOKUP_POLICY = f"attributes: {{plan: {{lookup: {INPUT}, by: user}}}}\nrules: []"
COMMANDS = {
    "policy": ["lint", INPUT],
    "served policy": ["serve", INPUT, "--http", "127.0.0.1:0"],
    "lookup": ["lint", "policy.yaml"],
    "scenario": ["test", INPUT],
    "Envoy config": ["lint", "folder"],
}


@pytest.fixture
def errors(program, tmp_path):
    """Gives what the program says is wrong with a file, which is nothing if it exits with 0."""
    (tmp_path / "folder").mkdir()
    (tmp_path / "policy.yaml").write_text(LOOKUP_POLICY)

    def run(use, content, size=None):
        (tmp_path / INPUT).write_text(content if isinstance(content, str) else json.dumps(content))
        if size:
            os.truncate(tmp_path / INPUT, size)
        done = subprocess.run([*cap(program, CAP), program, *COMMANDS[use]], cwd=tmp_path,
                              env=environment(), capture_output=True, text=True,
                              timeout=PATIENCE_SECONDS, check=False)
        assert done.returncode == (2 if done.stderr else 0), done.stderr
        return done.stderr
    return run


@pytest.mark.parametrize("use", COMMANDS)
def test_size_and_nesting(errors, use):
    for size in 64 * MIB + 1, 4096 * MIB:
        assert "input.yaml:1:1: the file is too large; the most is 64 MiB" in errors(use, "", size)
    for opening in "[", "{a: ", "- ", "? ":
        assert "the most is 32 levels" in errors(use, opening * MIB)


@pytest.mark.parametrize("count", [1, 200_000])
@pytest.mark.parametrize("before", ["", "rules: []\n...\n"])
def test_tag_directives(errors, before, count):
    directives = "".join(f"%TAG !t{number}! x\n" for number in range(count))
    assert "remove the %TAG lines" in errors("policy", before + directives + "---\nrules: []")


def test_rules(errors):
    def policy(count):
        return {"rules": [{"name": f"r{number}", "limit": "1/s"} for number in range(count)]}

    def config(count):
        return {"domain": "d", "descriptors": [
            {"key": f"k{number}", "rate_limit": {"unlimited": True}} for number in range(count)]}

    assert errors("policy", policy(10_000)) == errors("Envoy config", config(10_000)) == ""
    assert "the most is 10000" in errors("policy", policy(10_001))
    assert "the most is 10000" in errors("scenario", step({}) | {"policy": policy(10_001)})
    assert "input.yaml:10002:3: there are too many rules; the most is 10000" in errors(
        "policy", "rules:\n" + "- {name: r, limit: 1/s}\n" * 500_000 + "} is never reached\n")
    assert "more than 10000" in errors("Envoy config", config(20_000))


def rule(**fields):
    return {"rules": [{"name": "r", "limit": "1/s"} | fields]}


def step(attributes):
    return {"policy": rule(), "steps": [{"attributes": attributes, "expect": {"allowed": True}}]}


@pytest.mark.parametrize("use, make", [
    ("policy", lambda names: rule(key=list(names))),
    ("policy", lambda names: rule(match=names)),
    ("policy", lambda names: rule(**{"except": names})),
    ("policy", lambda names: rule(tiers=[{"match": names, "burst": 2}])),
    ("scenario", step)], ids=["key", "match", "except", "tier", "step"])
def test_attributes(errors, use, make):
    def with_names(count):
        return errors(use, make({f"a{number}": "x" for number in range(count)}))

    assert with_names(64) == ""
    for count in 65, 20_000:
        assert f"has {count} attributes; the most is 64" in with_names(count)


@pytest.mark.parametrize("use, make", [
    ("policy", lambda text: rule(match={"user": text})),
    ("policy", lambda text: rule() | {"attributes": {"user": {"default": text}}}),
    ("policy", lambda text: rule(message=text)),
    ("lookup", lambda text: f"? {text}\n: pro"),
    ("lookup", lambda text: {"ann": text}),
    ("scenario", lambda text: step({"user": text}))],
    ids=["pattern", "default", "message", "lookup key", "lookup entry", "step"])
def test_a_value(errors, use, make):
    assert errors(use, make("x" * 8 * KIB)) == ""
    for size in 8 * KIB + 1, MIB:
        assert "is too long; the most is 8192 bytes" in errors(use, make("x" * size))
