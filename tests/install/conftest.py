"""The build tree of the program under test, and an installation of it."""

import re

import pytest

pytest.register_assert_rewrite("installing")
from installing import run  # noqa: E402


@pytest.fixture(scope="module", autouse=True)
def build(program):
    cache = (program.parent / "CMakeCache.txt").read_text()
    if re.search("^RATION_SANITIZE:STRING=.", cache, re.M):
        pytest.skip("a build with sanitizers is not for installing")
    return program.parent


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """Staged with DESTDIR and then moved, so nothing can depend on where it was meant to go."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", build, "--prefix", "/opt/first", DESTDIR=str(folder / "stage"))
    (folder / "stage/opt/first").rename(folder / "moved")
    assert [path.name for path in (folder / "stage").rglob("*")] == ["opt"]
    return folder / "moved"


@pytest.fixture(scope="module")
def libdir(prefix):
    return next(prefix.rglob("libration.so")).parent
