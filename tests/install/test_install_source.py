"""libration built from its source, where libsodium is the only library to be found."""

import json
import shutil

import pytest
from installing import (ROOT, build_project, check_example_targets, example_targets, files_under,
                        needed, run)

NO_PKG_CONFIG = "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON"


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    """The build folder of a project with no build type, which fetches the work tree as it is."""
    origin = tmp_path_factory.mktemp("origin")
    shutil.copy(ROOT / "CMakeLists.txt", origin)
    for folder in "cmake", "include", "packaging", "src":
        shutil.copytree(ROOT / folder, origin / folder)
    for command in ["init", "-b", "main"], ["add", "."], ["commit", "-m", "Source"]:
        run("git", "-c", "user.name=test", "-c", "user.email=", *command, cwd=origin,
            GIT_CONFIG_GLOBAL="/dev/null")
    lines = f"""include(FetchContent)
        FetchContent_Declare(ration GIT_REPOSITORY "{origin.as_uri()}" GIT_TAG main)
        FetchContent_MakeAvailable(ration)
        set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
        """
    return build_project(tmp_path_factory.mktemp("parent"), lines + example_targets("ration"),
                         NO_PKG_CONFIG, CFLAGS="")


def test_by_fetch_content(parent):
    check_example_targets(parent, "ration")


def test_the_parent_gets_the_public_headers_and_no_flag(parent):
    commands = json.loads((parent / "compile_commands.json").read_text())
    assert len(commands) == 2
    for entry in commands:
        flags = [word for word in entry["command"].split() if word.startswith("-")]
        assert flags == [f"-I{parent}/_deps/ration-src/include", "-o", "-c"]
    assert "\nCMAKE_BUILD_TYPE:STRING=\n" in (parent / "CMakeCache.txt").read_text()


def test_the_parent_gets_no_install_rule_and_no_cpack(parent, tmp_path):
    run("cmake", "--install", parent, "--prefix", tmp_path)
    assert files_under(tmp_path) == set()
    assert list(parent.rglob("CPack*")) == []


def test_alone_it_installs_into_the_folders_asked_for(tmp_path):
    build, prefix = tmp_path / "build", tmp_path / "prefix"
    run("cmake", "-S", ROOT, "-B", build, "-G", "Ninja", "-DRATION_ENGINE=OFF", NO_PKG_CONFIG,
        "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_SHARED_LINKER_FLAGS=-Wl,--no-undefined",
        f"-DCMAKE_INSTALL_PREFIX={prefix}", "-DCMAKE_INSTALL_LIBDIR=lib/deep",
        f"-DCMAKE_INSTALL_INCLUDEDIR={tmp_path}/headers")
    run("cmake", "--build", build, "--target", "install", quiet=True)
    libraries = {name.partition(".")[0] for name in needed(prefix / "lib/deep/libration.so.1")}
    assert {name for name in libraries if not name.startswith("ld-")} == {"libsodium", "libc"}
    assert files_under(tmp_path / "headers") == {"ration/ration.h"}
    assert (prefix / "share/man/man3/ration_bucket_new.3.gz").is_file()
    flags = run("pkg-config", "--cflags", "--libs", "ration",
                PKG_CONFIG_PATH=f"{prefix}/lib/deep/pkgconfig")
    run("cc", ROOT / "examples/limiter.c", "-o", tmp_path / "user", *flags.split())
