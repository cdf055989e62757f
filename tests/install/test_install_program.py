"""The installed program, its man pages and its completion."""

import os
import pty
import re
import select
import subprocess

import pytest
from harness import PATIENCE_SECONDS, Connection, launcher, request
from installing import ROOT, VERSION, commands_of, flags_of, run


@pytest.fixture
def installed(prefix):
    return prefix / "bin/ration"


def test_it_tells_its_version(installed):
    assert run(installed, "--version") == f"ration {VERSION}\n"


def test_it_serves_an_installed_example_and_the_dashboard(prefix, installed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with launcher(installed, tmp_path) as launch:
        server = launch(prefix / "share/doc/ration/examples/policy.yaml",
                        "--admin", f"unix:{tmp_path}/admin", policy=None)
        assert [server.post("/v1/check", "user=ann").status for _ in range(6)] == [200] * 5 + [429]
        admin = Connection(f"unix:{tmp_path}/admin")
        server.connections.append(admin)
        assert admin.ask(request("GET", "/")).body == (ROOT / "web/index.html").read_bytes()


def test_the_manual_and_the_licence_come_along(prefix):
    for name in "LICENSE", "README.md", "docs/policy.md", "examples/proxies/nginx/ration.conf":
        assert (prefix / "share/doc/ration" / name).read_bytes() == (ROOT / name).read_bytes()


def test_the_installed_manual_links_only_to_installed_files(prefix):
    targets = [page.parent / name for page in (prefix / "share/doc/ration").rglob("*.md")
               for name in re.findall(r"\]\(([^:#)]+)[#)]", page.read_text())]
    assert targets and [target for target in targets if not target.exists()] == []


def man(prefix, *name):
    return run("man", "--warnings=w", "-M", prefix / "share/man", *name, quiet=True, MANWIDTH="80")


def test_each_command_has_a_page_with_all_of_its_help(prefix, installed):
    overview = man(prefix, "ration")
    for command in commands_of(installed):
        assert f"ration-{command}(1)" in overview
        help_words = run(installed, command, "--help").split()
        page_words = iter(man(prefix, f"ration-{command}").split())
        for word in help_words:
            assert word in ("Usage:", "Flags:", "Example:") or word in page_words, command


def test_the_policy_page_has_every_span_of_code_and_no_markup(prefix):
    page = "".join(man(prefix, "5", "ration-policy").split())
    prose = re.sub(r"```.*?```", "", (ROOT / "docs/policy.md").read_text(), flags=re.S)
    spans = re.findall("`([^`]+)`", prose)
    assert "block_for" in spans
    assert [span for span in spans if "".join(span.replace(r"\|", "|").split()) not in page] == []
    assert not re.search(r"\*\*[A-Z]|\.md\)|\|---|`", page)


def test_each_function_leads_to_the_page_that_declares_it(prefix, libdir):
    page = man(prefix, "ration_limiter_check")
    functions = run("nm", "-D", "--defined-only", "-j", libdir / "libration.so",
                    libdir / "libration-engine.so")
    for function in re.findall(r"^ration_\w+$", functions, re.M):
        assert f"{function}(" in page
        assert (prefix / f"share/man/man3/{function}.3.gz").resolve().name == "libration.3.gz"


@pytest.fixture
def press(prefix, tmp_path):
    """Types keys into an interactive bash, and gives the line as it then stands."""
    (tmp_path / "my policy.yaml").touch()
    (tmp_path / "limits").mkdir()
    (tmp_path / "limits.txt").touch()
    (tmp_path / ".rc").write_text(f"""source {prefix}/share/bash-completion/completions/ration
        bind -x '"\\C-t": echo "<<$READLINE_LINE>>"; READLINE_LINE='
        bind '"\\C-o": insert-completions'; echo '<<ready>>'""")
    ours, theirs = pty.openpty()
    shell = subprocess.Popen(
        ["bash", "--rcfile", ".rc", "-i"], stdin=theirs, stdout=theirs, stderr=theirs, cwd=tmp_path,
        env={"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(tmp_path), "TERM": "xterm",
             "INPUTRC": "/dev/null", "PS1": ""}, start_new_session=True)

    def await_line():
        seen = b""
        while not (found := re.search(rb"<<(.*)>>", seen)):
            assert select.select([ours], [], [], PATIENCE_SECONDS)[0], seen
            seen += os.read(ours, 4096)
        return found[1].decode()

    def press(keys):
        os.write(ours, keys.encode() + b"\x14")
        return await_line()

    try:
        await_line()
        yield press
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize("keys, line", [
    ("ration ser\t", "ration serve "),
    ("ration hea\t--li\t", "ration health --live "),
    ("ration --v\t", "ration --version "),
    ("ration help ov\t", "ration help override "),
    ("ration serve --leg\t", "ration serve --legacy-headers "),
    ("ration serve my\t", r"ration serve my\ policy.yaml "),
    ("ration serve --shadow my\t", r"ration serve --shadow my\ policy.yaml "),
    ("ration serve --state my\t", r"ration serve --state my\ policy.yaml "),
    ("ration serve --state=my\t", r"ration serve --state=my\ policy.yaml "),
    ("ration serve --envoy-config li\t", "ration serve --envoy-config limits/"),
    ("ration serve --limit my\t", "ration serve --limit my"),
    ("ration check my\t", "ration check my"),
    ("ration table im\t", "ration table import "),
    ("ration override r\t", "ration override remove "),
    ("ration override set r\t", "ration override set r"),
    ("ration nonsense --\t", "ration nonsense --"),
])
def test_bash_completes(press, keys, line):
    assert press(keys) == line


def test_bash_offers_every_flag(press, installed):
    for command in commands_of(installed):
        assert press(f"ration {command} --\x0f").split()[2:] == sorted(flags_of(installed, command))
