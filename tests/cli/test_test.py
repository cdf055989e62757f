"""ration test: reading scenario files, and reporting on them."""

import json
import socket
from decimal import Decimal

import pytest

POLICY = "policy: {rules: [{name: r, limit: 2/s}]}\n"


def steps(*lines, policy=POLICY):
    """A scenario whose first step is on line 3, from column 5."""
    return policy + "steps:\n" + "".join(f"  - {line}\n" for line in lines)


def answers(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line, parse_float=Decimal) for line in done.stdout.splitlines()]


def test_a_failure_names_the_line_the_repeat_and_both_values(ration, write):
    done = ration("test", write("s.yaml", steps(
        "{repeat: 5, expect: {allowed: true}}", "{expect: {retry_after: 0.500001}}")))
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.splitlines() == [
        "s.yaml:3:26: step 1, repeat 3 of 5: allowed: expected true, got false",
        "s.yaml:4:15: step 2: retry_after: expected 0.500001, got 0.5",
        "failed  s.yaml",
        "0 passed, 1 failed",
    ]


def test_a_failure_through_an_alias_names_the_step_that_failed(ration, write):
    done = ration("test", write("s.yaml", steps("{expect: &e {remaining: 1}}", "{expect: *e}")))
    assert done.stdout.startswith("s.yaml:4:5: step 2: remaining: expected 1, got 0\n")


@pytest.mark.parametrize("expect, message", [
    ("allowed: false", "allowed: expected false, got true"),
    ("remaining: null", "remaining: expected null, got 1"),
    ("retry_after: null", "retry_after: expected null, got 0"),
    ("reset_after: 1min", "reset_after: expected 60, got 0.5"),
    ("delay: 1.0e-06", "delay: expected 0.000001, got 0"),
    ("degraded: true", "degraded: expected true, got false"),
    ("denied_by: [r, s]", 'denied_by: expected ["r", "s"], got []'),
    ("shadow_denied_by: r", 'shadow_denied_by: expected ["r"], got []'),
    ("reason: limit", 'reason: expected "limit", got null'),
    ("message: 'null'", 'message: expected "null", got null'),
    ("ticket: 1", "ticket: expected 1, got null"),
    ("rules: []", "rules.length: expected 0, got 1"),
    ("rules: [{}, {name: s}]", "rules.length: expected 2, got 1"),
    ("rules: [{name: s}]", 'rules[0].name: expected "s", got "r"'),
    ("rules: [{limit: 3}]", "rules[0].limit: expected 3, got 2"),
    ("rules: [{remaining: 0}]", "rules[0].remaining: expected 0, got 1"),
    ("rules: [{retry_after: null}]", "rules[0].retry_after: expected null, got 0"),
    ("rules: [{reset_after: 1}]", "rules[0].reset_after: expected 1, got 0.5"),
])
def test_every_field_can_fail(ration, write, expect, message):
    done = ration("test", write("s.yaml", steps(f"{{expect: {{{expect}}}}}")))
    assert done.returncode == 1
    assert done.stdout.splitlines()[0].endswith(": step 1: " + message)


def test_every_printed_answer_holds_as_an_expectation(ration, write):
    scenario = {
        "policy": {"rules": [
            {"name": "r", "algorithm": "leaky_bucket", "limit": "3/s", "degrade_at": "50%"},
            {"name": "s", "limit": "1/s", "shadow": True}]},
        "steps": [{"cost": cost} for cost in (1, 1, 2, 4)]}
    printed = ration("test", "--print", write("s.yaml", scenario)).stdout.splitlines()
    for step, line in zip(scenario["steps"], printed, strict=True):
        step["expect"] = json.loads(line)
    assert ration("test", write("s.yaml", scenario)).returncode == 0


@pytest.mark.parametrize("step, column, message", [
    ("{tiem: 1}", 6, 'unknown field "tiem"; did you mean "time"?'),
    ("{expect: {alowed: true}}", 15, 'did you mean "allowed"?'),
    ("{expect: {rules: [{allowed: true}]}}", 24, "use name, limit, used, remaining"),
    ("{expect: {rules: [r]}}", 23, "it must be a map"),
    ("{expect: {allowed: 1}}", 24, "it must be true or false"),
    ("{expect: {allowed: null}}", 24, "allowed has no value"),
    ("{expect: {denied_by: null}}", 26, "write []"),
    ("{expect: {reason: late}}", 23, "use limit, blocked, capacity, store, paused or expired"),
    ("{expect: {retry_after: 0.3333333}}", 28, "at most six decimals"),
    ("{expect: {delay: soon}}", 22, "write seconds such as 0.25"),
    ("{expect: true}", 14, "it must be a map"),
    ("{op: chek}", 10, 'did you mean "check"?'),
    ("{cost: 1.5}", 12, "whole number from 0 to 1000000000000000"),
    ("{cost: 1000000000000001}", 12, "whole number from 0 to 1000000000000000"),
    ("{repeat: 0}", 14, "whole number from 1 to 100000000"),
    ("{repeat: 100000001}", 14, "whole number from 1 to 100000000"),
    ("{attributes: {user: [a]}}", 25, "it must be a single value"),
    ("{rules: []}", 13, "name a rule"),
    ("{time: -1}", 12, "from 0 up"),
    ('{time: "1\\0"}', 12, "from 0 up"),
    ("{time: 1.0000001}", 12, "at most six decimals"),
    ("{time: 2027-01-01T00:00:00.0000001Z}", 12, "at most six decimals"),
    ("{time: 2027-01-01T00:00:00}", 12, "with its offset"),
    ("{time: 2027-01-01T00:00:00Z.5}", 12, "with its offset"),
    ("{time: 2027-02-29T00:00:00Z}", 12, "a real date"),
    ("{time: 9223372036.854776}", 12, "it must lie between"),
    ("{time: 1e99}", 12, "it must lie between"),
    ("{time: 2263-01-01T00:00:00Z}", 12, "it must lie between"),
    ("{time: 1969-12-31T23:59:59Z}", 12, "it must lie between"),
    ("{ticket: 1}", 6, 'ticket needs "op: release, settle or renew"'),
    ("{latency: 1}", 6, 'latency needs "op: report"'),
    ("{op: release}", 5, "a release needs a ticket"),
    ("{op: release, ticket: 1}", 27, "ticket 1 has not been issued"),
    ("{op: reset}", 5, "rules"),
    ("{rules: [missing]}", 5, "missing"),
    ("{policy: missing.yaml}", 14, 'there is no policy file "missing.yaml"'),
    ("{policy: {rules: [{name: r, limit: 1/aeon}]}}", 40, "aeon"),
    ("{cost: 1, policy: {rules: [{name: r, limit: 1/s}]}}", 6, "move cost to a step of its own"),
    ("check", 5, "it must be a map"),
])
def test_a_mistake_has_its_place_and_remedy(ration, write, step, column, message):
    done = ration("test", write("s.yaml", steps(step)))
    assert done.returncode == 2
    [line] = done.stderr.splitlines()
    assert line.startswith(f"s.yaml:3:{column}: ")
    assert message in line


@pytest.mark.parametrize("text, message", [
    ("", "s.yaml:1:1: the file is empty"),
    (POLICY, "s.yaml:1:1: there are no steps"),
    (POLICY + "steps: []", "s.yaml:2:8: there are no steps"),
    (POLICY + "steps: {time: 1}", "s.yaml:2:8: steps is a map"),
    ("steps: [{}]", "s.yaml:1:1: there is no policy"),
    ("policy: [a]\nsteps: [{}]", "s.yaml:1:9: policy must be the path"),
    ("rules: [{name: r, limit: 1/s}]", "s.yaml:1:1: this is a policy, not a scenario"),
])
def test_a_file_that_is_no_scenario(ration, write, text, message):
    done = ration("test", write("s.yaml", text))
    assert done.returncode == 2
    assert done.stderr.startswith(message)


def test_all_mistakes_are_reported_before_any_step_runs(ration, write):
    done = ration("test", "--print", write("s.yaml", steps("{}", "{op: x}", "{cost: x, y: 1}")))
    assert (done.returncode, done.stdout) == (2, "")
    places = [line.split(": ")[0] for line in done.stderr.splitlines()[:-2]]
    assert places == ["s.yaml:4:10", "s.yaml:5:12", "s.yaml:5:15"]


@pytest.mark.parametrize("time, seconds", [
    ("1800000000.000001", "1800000000.000001"),
    ("9223372036.854775", "9223372036.854775"),
    ("'.50000000'", "0.5"),
    ("1.8e9", "1800000000"),
    ("2027-01-15T08:00:00Z", "1800000000"),
    ("2027-01-15t08:00:59.999999z", "1800000059.999999"),
    ("2027-01-15 13:45:00.290000000+05:45", "1800000000.29"),
    ("2027-01-14T23:30:00.000001-08:30", "1800000000.000001"),
])
def test_times_are_exact(ration, write, time, seconds):
    policy = "policy: {rules: [{name: r, algorithm: fixed_window, limit: 1/400days}]}\n"
    scenario = write("s.yaml", steps(f"{{time: {time}}}", policy=policy))
    [answer] = answers(ration("test", "--print", scenario))
    period = 400 * 86400
    assert answer["reset_after"] == period - Decimal(seconds) % period


def test_only_time_carries_over(ration, write):
    scenario = write("s.yaml", steps("{time: 5, op: charge, cost: 2}", "{}", "{time: 6}", "{}"))
    printed = answers(ration("test", "--print", scenario))
    assert [(answer["allowed"], answer["remaining"]) for answer in printed] == [
        (True, 0), (False, 0), (True, 1), (True, 0)]


def test_print_writes_only_answers_even_on_a_failure(ration, write):
    done = ration("test", "--print", write("s.yaml", steps("{repeat: 4, expect: {remaining: 1}}")))
    assert done.returncode == 1
    assert [json.loads(line)["remaining"] for line in done.stdout.splitlines()] == [1, 0, 0, 0]
    assert "repeat 2 of 4" in done.stderr


@pytest.fixture
def three_files(write):
    return [write("invalid.yaml", steps("{op: x}")),
            write("failed.yaml", steps("{expect: {reset_after: 0.3}}")),
            write("passed.yaml", steps("{expect: {remaining: 1}}"))]


def test_all_files_run_and_the_worst_gives_the_exit_code(ration, three_files):
    done = ration("test", *three_files, "missing.yaml")
    assert done.returncode == 2
    assert done.stdout.endswith("passed  passed.yaml\ninvalid missing.yaml\n1 passed, 3 failed\n")
    assert "missing.yaml: cannot read the file" in done.stderr
    assert ration("test", *three_files[1:]).returncode == 1


def test_json_report(ration, three_files):
    done = ration("test", "--json", *three_files)
    assert (done.returncode, done.stderr) == (2, "")
    report = json.loads(done.stdout, parse_float=str)
    invalid, failed, passed = report.pop("files")
    assert report == {"passed": 1, "failed": 2}
    assert invalid["status"] == "invalid"
    assert [error.split(": ")[0] for error in invalid["errors"]] == ["invalid.yaml:3:10"]
    assert failed["status"] == "failed"
    assert failed["failures"] == [{"line": 3, "column": 15, "step": 1, "repeat": 1,
                                   "field": "reset_after", "expected": "0.3", "actual": "0.5"}]
    assert passed == {"file": "passed.yaml", "status": "passed", "errors": [], "failures": []}


def test_policy_paths_start_at_the_scenario(ration, write):
    write("limits/a.yaml", "rules: [{name: r, limit: 5/s}]")
    write("limits/b.yaml", "rules: [{name: r, limit: 9/s}]")
    scenario = steps("{}", "{policy: ../limits/b.yaml}", "{}", policy="policy: ../limits/a.yaml\n")
    printed = answers(ration("test", "--print", write("tests/s.yaml", scenario)))
    assert [answer["remaining"] for answer in printed] == [4, 7]


def test_a_mistake_in_a_policy_file_names_that_file(ration, write):
    write("p.yaml", "rules:\n  - {name: r, limit: 1/aeon}")
    done = ration("test", write("s.yaml", steps("{}", policy="policy: p.yaml\n")))
    assert done.returncode == 2
    assert done.stderr.startswith("p.yaml:2:22: ")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_bom_crlf_and_utf16_change_nothing(ration, write, tmp_path, encoding):
    files = {"p.yaml": "rules:\n  - name: r\n    match: {user: zoë}\n    limit: 1/s\n",
             "s.yaml": steps("{attributes: {user: zoë}, repeat: 2, expect: {allowed: true}}",
                             policy="policy: p.yaml\n")}

    def reports():
        return ration("lint", "p.yaml").stdout, ration("test", "s.yaml").stdout

    for name, text in files.items():
        write(name, text)
    clean = reports()
    assert "no mistakes" in clean[0] and "repeat 2 of 2" in clean[1]
    for name, text in files.items():
        (tmp_path / name).write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode(encoding))
    assert reports() == clean


def test_a_redis_that_is_down_is_an_error_with_its_cause(ration, write):
    with socket.socket() as closed:  # it holds a port, and refuses connections
        closed.bind(("127.0.0.1", 0))
        url = f"redis://127.0.0.1:{closed.getsockname()[1]}"
        done = ration("test", "--redis", url, write("s.yaml", steps("{}", "{}")))
    assert done.returncode == 2
    [line] = done.stderr.splitlines()
    assert line.startswith("s.yaml:3:5: Redis gave no answer: ") and "connection refused" in line
