"""Programs built against the installed libraries."""

import re

import pytest
from installing import (EXAMPLES, ROOT, VERSION, build_project, check_example_targets,
                        example_targets, needed, run)

each_library = pytest.mark.parametrize("library", EXAMPLES)


def pkg_config(libdir, *arguments):
    """It sees no other package, as on a machine without the dependencies' -dev packages."""
    return run("pkg-config", *arguments, PKG_CONFIG_LIBDIR=str(libdir / "pkgconfig"),
               PKG_CONFIG_PATH="").split()


@each_library
def test_shared_by_pkg_config(libdir, tmp_path, library):
    source, output = EXAMPLES[library]
    assert pkg_config(libdir, "--modversion", library) == [VERSION]
    run("cc", ROOT / "examples" / source, "-o", tmp_path / "user", f"-Wl,-rpath,{libdir}",
        *pkg_config(libdir, "--cflags", "--libs", library), quiet=True)
    assert f"lib{library}.so.1" in needed(tmp_path / "user")
    assert run(tmp_path / "user").startswith(output)


@each_library
def test_static_by_pkg_config(libdir, tmp_path, library):
    source, output = EXAMPLES[library]
    run("cc", "-static", ROOT / "examples" / source, "-o", tmp_path / "user",
        *pkg_config(libdir, "--static", "--cflags", "--libs", library))
    assert needed(tmp_path / "user") == set()
    assert run(tmp_path / "user").startswith(output)


def test_by_find_package(prefix, tmp_path):
    lines = """find_package(ration 2 QUIET)
        if(ration_FOUND)
          message(FATAL_ERROR "version 1 was taken for version 2")
        endif()
        find_package(ration 1.0 REQUIRED)
        """
    build = build_project(tmp_path, lines + "".join(map(example_targets, EXAMPLES)),
                          f"-DCMAKE_PREFIX_PATH={prefix}")
    for library in EXAMPLES:
        check_example_targets(build, library)


def test_the_engine_finds_the_libration_beside_it(libdir):
    assert f"libration.so.1 => {libdir}/" in run("ldd", libdir / "libration-engine.so.1")


@pytest.mark.parametrize("compiler, language, standard", [
    ("cc", "c", "c11"), ("cc", "c", "c2x"), ("c++", "c++", "c++11"), ("c++", "c++", "c++20")])
@pytest.mark.parametrize("header, call", [
    ("ration.h", "return !ration_version();"), ("engine.h", "ration_policy_free(NULL);"),
    ("overrides.h", "ration_override_free(NULL);"),
    ("tables.h", "ration_row_free(NULL);"),
    ("explain.h", "ration_explanation_free(NULL);"),
    ("statistics.h", "ration_statistics_free(NULL);")])
def test_a_header_stands_alone(libdir, tmp_path, compiler, language, standard, header, call):
    run(compiler, "-x", language, f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror",
        "-", "-o", tmp_path / "user", *pkg_config(libdir, "--cflags", "--libs", "ration-engine"),
        text=f"#include <ration/{header}>\nint main(void) {{ {call} }}\n", quiet=True)


@each_library
def test_an_archive_keeps_to_two_prefixes(libdir, library):
    listing = run("nm", "--extern-only", "--defined-only", libdir / f"lib{library}.a")
    symbols = re.findall(r"^[0-9a-f]+ . (\S+)$", listing, re.M)
    assert {symbol.partition("_")[0] for symbol in symbols} == {"ration", "rn"}
