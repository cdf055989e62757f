"""What every folder of Python tests shares."""

import os
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--full-size", action="store_true",
                     help="run tests/soak at the sizes of docs/reliability.md")


@pytest.fixture(scope="session")
def program():
    """The absolute path of the program under test: RATION_PROGRAM, or else build/ration."""
    default = Path(__file__).resolve().parent.parent / "build" / "ration"
    path = Path(os.environ.get("RATION_PROGRAM", default)).resolve()
    if not path.is_file():
        pytest.exit(f"{path} does not exist; run scripts/test, or set RATION_PROGRAM", 2)
    return path
