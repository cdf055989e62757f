"""Programs built against an earlier version run with these libraries."""

import platform
import re
import subprocess

import pytest
from abi_record import LIBRARIES, breaks, describe, record_path


def members(description):
    """abidiff passes a renamed field, which would keep programs from compiling."""
    return {(name, *member)
            for name, body in re.findall(
                r"<class-decl name='(\w+)'[^>]* size-in-bits(.*?)</class-decl>", description, re.S)
            for member in re.findall(r"offset-in-bits='(\d+)'>\s*<var-decl name='(\w+)'", body)}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the record is of x86-64")
@pytest.mark.parametrize("name", LIBRARIES)
def test_nothing_in_the_record_is_gone_or_changed(program, tmp_path, name):
    library = program.parent / "lib" / f"{name}.so"
    if re.search(rb"__[at]san_init|__ubsan_", subprocess.check_output(["nm", "-D", library])):
        pytest.skip("the record is of a build without sanitizers")
    current = describe(library)
    assert "<class-decl" in current, "build with debug information, as is the default"
    (tmp_path / "current.abi").write_text(current)
    report = breaks(record_path(name), tmp_path / "current.abi")
    assert not report, report
    assert not members(record_path(name).read_text()) - members(current)
