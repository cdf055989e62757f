"""What the tests of installing share."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VERSION = re.search(r'RATION_VERSION "(.*)"', (ROOT / "include/ration/ration.h").read_text())[1]

# For each library: an example program, and the start of what it prints.
EXAMPLES = {"ration": ("limiter.c", "user-1: allowed, 2 left\n"),
            "ration-engine": ("engine.c", "shop: sent, 2 left\n")}


def run(*command, cwd=None, text=None, quiet=False, **variables):
    """Returns the output of a command that must succeed, and if `quiet`, without a warning."""
    kept = {name: value for name, value in os.environ.items()
            if not name.startswith(("RATION_", "CMAKE_", "GIT_", "DESTDIR", "LD_LIBRARY_PATH"))}
    done = subprocess.run(command, cwd=cwd, input=text, capture_output=True, encoding="utf-8",
                          env=kept | {"LC_ALL": "C.UTF-8"} | variables, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not (quiet and done.stderr), done.stderr
    return done.stdout


def needed(path):
    """The shared libraries that a program or library names."""
    return set(re.findall(r"NEEDED +(\S+)", run("objdump", "-p", path)))


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def commands_of(program):
    commands = re.findall(r"^  ([a-z]+)  ", run(program, "--help"), re.M)
    assert "serve" in commands
    return commands


def flags_of(program, command):
    table = run(program, command, "--help").partition("\nFlags:")[2]
    flags = re.findall(r"^  (?:-., )?(--\S+)", table, re.M)
    assert "--help" in flags
    return flags


def build_project(folder, lines, *options, **variables):
    """Builds a user's CMake project that has these lines, and returns its build folder."""
    head = "cmake_minimum_required(VERSION 3.21)\nproject(user C)\n"
    (folder / "CMakeLists.txt").write_text(head + lines)
    run("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", *options, **variables)
    run("cmake", "--build", folder / "build", quiet=True)
    return folder / "build"


def example_targets(library):
    """CMake lines for two programs named after the shared and the static library that they use."""
    source = ROOT / "examples" / EXAMPLES[library][0]
    return "".join(f'add_executable(with-{target} "{source}")\n'
                   f"target_link_libraries(with-{target} PRIVATE ration::{target})\n"
                   for target in (library, f"{library}-static"))


def check_example_targets(build, library):
    shared, static = build / f"with-{library}", build / f"with-{library}-static"
    assert run(shared).startswith(EXAMPLES[library][1])
    assert run(static) == run(shared)
    assert f"lib{library}.so.1" in needed(shared)
    assert not any("libration" in name for name in needed(static))
