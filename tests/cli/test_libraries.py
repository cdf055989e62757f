"""What the shared libraries beside the program offer to others."""

import re
import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(__file__).resolve().parents[2] / "include" / "ration"


@pytest.mark.parametrize("library", ["ration", "ration-engine"])
def test_a_library_exports_its_headers_and_nothing_else(program, library):
    listing = subprocess.run(["nm", "--dynamic", "--defined-only", "--format=just-symbols",
                              program.parent / "lib" / f"lib{library}.so"],
                             capture_output=True, text=True, check=True)
    headers = "".join(path.read_text() for path in INCLUDE.iterdir()
                      if (path.name == "ration.h") == (library == "ration"))
    declared = re.findall(r"^RATION_API [^(]*?(\w+)\(", headers, re.M)
    assert sorted(listing.stdout.split()) == sorted(declared)
