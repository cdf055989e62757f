"""What every folder of Python tests shares."""

import os
from pathlib import Path

import pytest
from harness import launcher
from tls_peer import make_identity

LONGEST = {"test_redis_connecting", "test_redis_faults", "test_sharing_standby", "test_upgrade",
           "test_sharing_override_changes", "test_resident", "test_dashboard_page"}


def pytest_addoption(parser):
    parser.addoption("--full-size", action="store_true",
                     help="run tests/soak at the sizes of docs/testing.md")


def pytest_collection_modifyitems(items):
    """Starts the longest files first, so that the others fill their pauses."""
    items.sort(key=lambda item: item.path.stem not in LONGEST)


@pytest.fixture(scope="session")
def program():
    """The absolute path of the program under test: RATION_PROGRAM, or else build/ration."""
    default = Path(__file__).resolve().parent.parent / "build" / "ration"
    path = Path(os.environ.get("RATION_PROGRAM", default)).resolve()
    if not path.is_file():
        pytest.exit(f"{path} does not exist; run scripts/test, or set RATION_PROGRAM", 2)
    return path


@pytest.fixture
def serve(program, tmp_path):
    """Starts a server with the given flags. Its policy is the file policy.yaml in tmp_path. It is
    stopped, and checked for a clean exit, when the test ends."""
    with launcher(program, tmp_path) as launch:
        yield launch


@pytest.fixture(scope="module")
def identity(tmp_path_factory):
    return make_identity(tmp_path_factory.mktemp("tls"))
