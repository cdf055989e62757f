"""The walk in docs/replay.md prints what the page shows."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_walk(replay, program):
    page = (ROOT / "docs/replay.md").read_text()
    (policy,) = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    replay.save("policy.yaml", policy)
    replay.save("access.log",
                subprocess.check_output([sys.executable, ROOT / "examples/make_log.py"]))
    commands = re.findall(r"^\$ ration (.*?)\n(.*?)```", page, re.DOTALL | re.MULTILINE)
    assert len(commands) == 4
    for command, shown in commands:
        output = subprocess.check_output([program, *shlex.split(command)], cwd=replay.folder,
                                         text=True)
        assert [line for line in shown.splitlines() if line not in output.splitlines()] == []
