"""`ration settle`, `renew`, `release` and `pause`, as a script uses them."""

import json
import subprocess

import pytest
from harness import PATIENCE_SECONDS, environment, launcher

POLICY = """
rules:
  - {name: tokens, match: {model: "*"}, key: [model], limit: 1000/400d, cost: tokens, reserve: true}
  - {name: slots, match: {job: "*"}, key: [job], algorithm: concurrency, limit: 1}
  - {name: vendor, match: {vendor: "*"}, key: [vendor], algorithm: sliding_log, limit: 10/h}
"""


@pytest.fixture(scope="module")
def server(program, tmp_path_factory):
    with launcher(program, tmp_path_factory.mktemp("tickets")) as launch:
        yield launch(policy=POLICY)


@pytest.fixture
def ration(run, server):
    """Gives the exit code and what a command prints, which is on one stream or the other."""
    def run_command(*arguments):
        done = run(*arguments, env={"RATION_SERVER": server.address})
        assert not (done.stdout if done.returncode == 2 else done.stderr)
        return done.returncode, (done.stdout + done.stderr).strip()
    return run_command


def test_a_script_checks_renews_settles_and_pauses(program, serve, tmp_path):
    (tmp_path / "token").write_text("sesame\n")
    server = serve("--token", "sesame", policy=POLICY)
    script = """
        ticket=$("$0" check --print-ticket model=a tokens=400)
        "$0" renew --ticket "$ticket"
        "$0" settle --ticket "$ticket" tokens=100
        "$0" pause --rules tokens --duration " 1min" model=a
        "$0" check --print-ticket model=a tokens=1 || echo "exit $?"
    """
    variables = {"RATION_SERVER": server.address, "RATION_TOKEN_FILE": str(tmp_path / "token")}
    done = subprocess.run(["sh", "-ec", script, program], env=environment(variables), text=True,
                          capture_output=True, timeout=PATIENCE_SECONDS, check=True)
    assert done.stdout.splitlines() == [
        "renewed, 600 remaining", "settled, 900 remaining", "done, 0 remaining", "exit 1"]
    assert done.stderr.startswith('denied: The limit "tokens" is paused.')


def test_a_spent_ticket_is_exit_1(ration):
    _, ticket = ration("check", "--print-ticket", "model=spent", "tokens=400")
    code, printed = ration("settle", "--json", "--ticket", ticket, "--cost", "50")
    assert (code, json.loads(printed)["remaining"]) == (0, 950)
    for command in (["settle", "--cost", "0"], ["renew"]):
        code, printed = ration(*command, "--ticket", ticket)
        assert code == 1 and printed.startswith("expired: The ticket is spent")


def test_release_frees_a_slot(ration):
    _, ticket = ration("check", "--print-ticket", "job=a")
    assert ration("check", "job=a")[0] == 1
    assert ration("release", "--ticket", ticket) == (0, "released, 1 remaining")


def test_a_check_without_a_ticket_prints_none(ration):
    assert ration("check", "--print-ticket", "vendor=plain") == (0, "")


def test_a_pause_takes_a_date_and_says_when_no_rule_applies(ration):
    pause = ["pause", "--rules", "vendor", "--duration", "Sun, 06 Nov 1994 08:49:37 GMT"]
    assert ration(*pause, "vendor=past") == (0, "done, 10 remaining")
    code, printed = ration(*pause, "vendro=past")
    assert code == 1 and "none of those rules applies" in printed
    assert ration(*pause, "--json", "vendro=past")[0] == 1


def test_wait_sits_out_a_pause(ration, server):
    server.post("/v1/pause", "vendor=short&rules=vendor&duration=0.2")
    assert ration("check", "--wait", "vendor=short") == (0, "allowed, 9 remaining")


@pytest.mark.parametrize("arguments, cause", [
    (["settle", "--cost", "1"], "give --ticket"), (["renew", "--ticket", ""], "give --ticket"),
    (["settle", "--ticket", "-dash", "--cost", "1"], "ration settle: the ticket is damaged"),
    (["renew", "--ticket", "a", "--cost", "1"], "Unknown option --cost"),
    (["release", "--ticket", "a", "--server", "ftp://localhost"], "ration release: cannot ask"),
    (["pause", "--rules", "vendor"], "--duration"), (["pause", "--duration", "5"], "--rules"),
    (["pause", "--rules", "vendor", "--duration", "-5"], "negative"),
    (["pause", "--rules", "vendor", "--duration", ""], "must be seconds"),
    (["pause", "--rules", "vendor", "--duration", "5", "ann"], "NAME=VALUE"),
    (["check", "--print-ticket", "--json"], "give one")])
def test_bad_input_is_exit_2(ration, arguments, cause):
    code, printed = ration(*arguments)
    assert code == 2 and cause in printed
