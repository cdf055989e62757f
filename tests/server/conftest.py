"""A server that a file of tests shares, and the commands of the program."""

import subprocess

import pytest
from harness import PATIENCE_SECONDS, environment, launcher


@pytest.fixture(scope="module")
def server(program, tmp_path_factory):
    """One server on the standard policy for a whole file, whose tests use keys of their own."""
    with launcher(program, tmp_path_factory.mktemp("server")) as launch:
        yield launch()


@pytest.fixture
def run(program):
    """Runs a command of the program to its end."""
    def run_command(*arguments, env=None):
        return subprocess.run([program, *arguments], capture_output=True, text=True,
                              timeout=PATIENCE_SECONDS, env=environment(env), check=False)
    return run_command
