"""The ABI of a shared library, as libabigail describes it."""

import subprocess
from pathlib import Path

FOLDER = Path(__file__).parent / "abi"
LIBRARIES = ["libration", "libration-engine"]


def record_path(name):
    return FOLDER / f"{name}.abi"


def describe(library):
    """Exported functions and the public types that they reach, with no path or line number."""
    return subprocess.check_output(
        ["abidw", "--suppressions", FOLDER / "opaque.suppr", "--exported-interfaces-only",
         "--drop-undefined-syms", "--no-corpus-path", "--no-comp-dir-path", "--short-locs",
         "--no-show-locs", "--no-elf-needed", "--no-parameter-names", "--type-id-style", "hash",
         library], text=True)


def breaks(record, current):
    """A report on what was removed or changed between two descriptions, or None. New functions
    and enum values pass."""
    done = subprocess.run(["abidiff", "--no-default-suppression", "--no-added-syms", record,
                           current], capture_output=True, text=True, check=False)
    return f"{done.returncode}: {done.stdout}{done.stderr}" if done.returncode else None
