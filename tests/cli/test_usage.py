"""Commands, flags, help and exit codes."""

import os
import re

import pytest

COMMANDS = ["serve", "check", "settle", "renew", "release", "pause", "health", "explain",
            "override", "table", "usage", "export", "import", "lint", "test", "docs", "replay",
            "pace"]
POLICY = "rules: [{name: r, limit: 1/s}]"


def test_version(ration):
    done = ration("--version")
    assert done.returncode == 0
    assert re.fullmatch(r"ration \d+\.\d+\.\d+\n", done.stdout)


@pytest.mark.parametrize("word", ["--help", "-h", "help"])
def test_help_lists_every_command(ration, word):
    done = ration(word)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.findall(r"^  ([a-z]+)  ", done.stdout, re.MULTILINE) == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_an_example(ration, command):
    done = ration(command, "--help", LC_ALL="C")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith(f"Usage: ration {command} ")
    assert re.search(rf"\nExample:\n  .*ration {command} ", done.stdout)
    assert ration("help", command).stdout == done.stdout


def test_no_command_is_an_error_with_help(ration):
    done = ration()
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("Usage: ration COMMAND")


@pytest.mark.parametrize("arguments, message", [
    (["lnit"], 'unknown command "lnit"; use one of serve, check, settle'),
    (["help", "lnit"], 'unknown command "lnit"'),
    (["\x1b[2J"], r'unknown command "\033[2J"'),
    (["lint"], "name at least one policy file"),
    (["test"], "name at least one scenario file"),
    (["lint", "--jsno", "p.yaml"], "Unknown option --jsno"),
    (["lint", "--json=false", "p.yaml"], "--json takes no value"),
    (["check", "--server"], "Missing argument for --server"),
    (["test", "--json", "--print", "s.yaml"], "give one"),
])
def test_usage_errors(ration, arguments, message):
    done = ration(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "--help" in done.stderr


def test_a_switch_in_the_environment_must_be_true_or_false(ration):
    done = ration("serve", RATION_SHADOW="maybe")
    assert done.returncode == 2
    assert 'RATION_SHADOW is "maybe"; set it to true or false' in done.stderr


def test_a_flag_wins_over_its_environment_variable(ration):
    assert "1/aeon" in ration("serve", RATION_LIMIT="1/aeon").stderr
    assert "1/era" in ration("serve", "--limit", "1/era", RATION_LIMIT="1/aeon").stderr


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
@pytest.mark.parametrize("name", ["pöliçy.yaml", os.fsdecode(b"p\xf6licy.yaml")])
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_arguments_are_bytes_in_any_locale(ration, write, locale, name, flags):
    assert ration("lint", *flags, write(name, POLICY), LC_ALL=locale).returncode == 0


def test_flag_values_are_bytes_in_any_locale(ration):
    assert "1/päev" in ration("serve", "--limit", "1/päev", LC_ALL="C").stderr


def test_flags_may_follow_arguments_until_two_dashes(ration, write):
    assert ration("lint", write("p.yaml", POLICY), "--json").stdout.startswith("{")
    assert ration("lint", "--", write("--json", POLICY)).stdout.startswith("--json: 1 rule,")


@pytest.mark.parametrize("arguments", [["--version"], ["test", "--print", "s.yaml"]])
def test_a_failed_write_is_an_error(ration, write, arguments):
    write("s.yaml", f"policy: {{{POLICY}}}\nsteps: [{{repeat: 1000}}]")
    with open("/dev/full", "wb") as full:
        done = ration(*arguments, stdout=full)
    assert done.returncode == 2
    assert "cannot write to standard output" in done.stderr
