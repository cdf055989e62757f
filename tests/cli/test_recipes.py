"""The calls in docs/recipes.md print what the page shows, on a real server."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE_SECONDS, environment

ROOT = Path(__file__).resolve().parents[2]
SECTIONS = ["".join(re.findall(r"```console\n(.*?)```", section, re.DOTALL))
            for section in (ROOT / "docs/recipes.md").read_text().split("\n## ")[1:]]
SESSIONS = [re.fullmatch(r"\$ ration serve (\S+)(.*?) &\n(.*)", calls, re.DOTALL).groups()
            for calls in SECTIONS]


def test_every_ready_policy_has_a_recipe():
    scenarios = ROOT.glob("examples/policies/*.test.yaml")
    assert sorted(Path(policy).stem for policy, _, _ in SESSIONS) == sorted(
        path.name.removesuffix(".test.yaml") for path in scenarios)


@pytest.mark.parametrize("policy, flags, session", SESSIONS, ids=[item[0] for item in SESSIONS])
def test_recipe(program, serve, tmp_path, monkeypatch, policy, flags, session):
    monkeypatch.chdir(tmp_path)
    lines = session.splitlines()
    script = "\n".join(line[2:] for line in lines if line.startswith(("$ ", "> ")))
    server = serve(ROOT / policy, *shlex.split(flags), "--admin", "127.0.0.1:0", policy=None)
    variables = {"R": f"{server.address}/v1", "RATION_SERVER": server.address, "no_proxy": "*",
                 "RATION_ADMIN_SERVER": server.await_log(r"and metrics on (\S+)")[1]}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", f'ration() {{ "$0" "$@"; }}\n{script}', program],
        env=environment(variables), capture_output=True, text=True, timeout=PATIENCE_SECONDS,
        check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [
        line for line in lines if not line.startswith(("$ ", "> "))]
