"""Follows docs/tutorial.md in one shell, and holds each answer to what the page shows.

Only the ports differ, and pip takes FastAPI from the system."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys

from containers import DEPLOY

ROOT = DEPLOY.parent
BLOCK = re.compile(r"(?:as `([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", re.S)
END = "--- end of output"

PRELUDE = f"""
set -e
python3() {{ {sys.executable} "$@" $([[ $2 != venv ]] || echo --system-site-packages); }}
await() {{ for _ in {{1..1200}}; do ! "$@" >/dev/null 2>&1 || return 0; sleep 0.05; done; false; }}
listens() {{ : <>"/dev/tcp/127.0.0.1/$1"; }}
reaches_ration() {{ curl -si "http://127.0.0.1:$1" | grep -i ^ratelimit; }}
"""


def free_ports():
    """Below those that the system hands out, so that no other test takes one meanwhile."""
    for port in range(21000, 22000):
        with contextlib.suppress(OSError):
            socket.create_server(("127.0.0.1", port)).close()
            yield str(port)


def pauses(block):
    """A reader is slower than the programs that a block starts."""
    servers = re.findall(r"-p (127.0.0.1:\d+)", block)
    return [*(f"await curl -f http://{address}/readyz" for address in servers),
            *(f"await listens {port}" for port in (3000, 8000) if "node app.mjs" in block),
            *(f"await reaches_ration {port}" for port in (3000, 8000) if "--redis" in block)]


def script_and_outputs(page):
    lines, outputs = [PRELUDE], []
    for name, language, block in BLOCK.findall(page):
        if name:
            lines.append(f"cat >{name} <<'END'\n{block}END")
        elif language == "sh":
            lines += [f"{{ {block} }} >&2", *pauses(block)]
        else:
            assert language == "console"
            for command, output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
                lines.append(f"{command}\necho '{END}'")
                outputs.append(output)
    return "\n".join(lines), outputs


def fits(shown, printed):
    """Three dots stand for any text."""
    pieces = [re.escape(piece.strip()) for piece in shown.split("...")]
    return re.fullmatch(".*".join(pieces), printed.strip(), re.S)


def test_the_tutorial_works_as_written(docker, files):
    for folder in "clients", "examples":
        shutil.copytree(ROOT / folder, files / folder,
                        ignore=shutil.ignore_patterns("node_modules"))
    script, outputs = script_and_outputs((ROOT / "docs/tutorial.md").read_text())
    ports = dict(zip(("7429", "7431", "3000", "8000"), free_ports()))
    script = re.sub(r"(?:(?<=127.0.0.1:)7429|\b(?:7431|3000|8000))\b",
                    lambda found: ports[found[0]], script)
    # pip reads "no build isolation" the wrong way round.
    env = docker.env | {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    with (files / "log").open("w+") as log, subprocess.Popen(
            ["bash", "-c", script], cwd=files, env=env, text=True, umask=0o022,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log,
            start_new_session=True) as shell:
        try:
            shell.wait(300)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        printed = shell.stdout.read().split(END)[:-1]
    assert shell.returncode == 0, (files / "log").read_text()
    assert len(printed) == len(outputs) >= 10
    assert [(shown, text) for shown, text in zip(outputs, printed) if not fits(shown, text)] == []
