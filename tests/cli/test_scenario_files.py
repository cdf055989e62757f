"""Every scenario file of the project passes, and every ready policy loads."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FILES = sorted([*ROOT.glob("tests/scenarios/*.yaml"), *ROOT.glob("examples/**/*.test.yaml")])
READY_POLICIES = [path.with_name(path.name.replace(".test", ""))
                  for path in FILES if path.parent.name == "policies"]


def test_both_folders_are_found():
    assert {"scenarios", "examples"} <= {path.parent.name for path in FILES}


def test_every_scenario_passes(ration):
    done = ration("test", *FILES)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith(f"\n{len(FILES)} passed, 0 failed\n")


def test_every_ready_policy_has_a_scenario_file():
    others = set(ROOT.glob("examples/policies/*")) - {*FILES, *READY_POLICIES}
    assert READY_POLICIES
    assert not others


@pytest.mark.parametrize("command", ["lint", "docs"])
@pytest.mark.parametrize("path", READY_POLICIES, ids=lambda path: path.name)
def test_ready_policy(ration, command, path):
    done = ration(command, path)
    assert (done.returncode, done.stderr) == (0, "")
