"""Every scenario file gives the same answers on Redis, alone or a Cluster, as in memory."""

import functools
import json
import re
import subprocess
from pathlib import Path

import pytest
from redis_servers import Cluster, Redis

ROOT = Path(__file__).resolve().parents[2]
FILES = sorted([*ROOT.glob("tests/scenarios/*.yaml"), *ROOT.glob("examples/**/*.test.yaml")])

# Its last step expects that a rule which was removed has lost its use when it comes back. Redis
# keeps that use until it drains, as other nodes may still have the rule.
RULE_COMES_BACK = ROOT / "tests/scenarios/reload-starts-a-changed-rule-afresh.yaml"

# Its 20,000 round trips try the script's arithmetic, which a Cluster runs as one server does.
SATURATION = ROOT / "tests/scenarios/saturation-of-use.yaml"


def answers(program, path, *flags, exit_code=0):
    done = subprocess.run([program, "test", "--print", *flags, path], capture_output=True,
                          text=True, timeout=300)
    assert done.returncode == exit_code, done.stderr
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert lines
    return [{**line, "ticket": bool(line.get("ticket"))} for line in lines]  # they are random


@functools.cache
def answers_in_memory(program, path):
    return answers(program, path)


def documented_acl():
    """The words after ACL SETUSER, for the user "ration" with the password "PASSWORD"."""
    return re.search(r"ACL SETUSER ([^`]+)", (ROOT / "docs/redis-format.md").read_text())[1].split()


@pytest.fixture(scope="module", params=[Redis, Cluster])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def url(kind, tmp_path_factory):
    """The URL of a store, for a user with only the rights that the manual lists."""
    with kind(tmp_path_factory.mktemp("redis")) as started:
        servers = getattr(started, "masters", [started])
        for server in servers:
            server.command("ACL", "SETUSER", *documented_acl())
        yield started.url.replace("//", "//ration:PASSWORD@")
        for server in servers:
            assert server.keys_without_expiry() == []
            assert server.command("ACL", "LOG") == []


@pytest.mark.parametrize("path", sorted({*FILES} - {RULE_COMES_BACK}), ids=lambda path: path.name)
def test_same_answers(program, kind, url, path, tmp_path_factory):
    if (kind, path) == (Cluster, SATURATION):
        path = tmp_path_factory.mktemp("short") / path.name
        path.write_text(SATURATION.read_text().replace("repeat: 20000", "repeat: 20"))
    assert answers(program, path, "--redis", url) == answers_in_memory(program, path)


def test_a_rule_that_comes_back_finds_its_use(program, url):
    *before, last = answers(program, RULE_COMES_BACK, "--redis", url, exit_code=1)
    assert before == answers_in_memory(program, RULE_COMES_BACK)[:-1]
    assert last["denied_by"] == ["name", "period"]
