"""The Debian package, unpacked into a folder."""

import re
import shlex

import pytest
from harness import launcher
from installing import VERSION, files_under, needed, run

UNIT = "usr/lib/systemd/system/ration.service"


@pytest.fixture(scope="module")
def deb(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", folder)
    return next(folder.glob(f"ration_{VERSION}_*.deb"))


@pytest.fixture(scope="module")
def tree(deb):
    run("dpkg-deb", "--raw-extract", deb, deb.parent / "tree")
    return deb.parent / "tree"


@pytest.fixture(scope="module")
def binaries(tree):
    return [tree / "usr/bin/ration", *(next(tree.rglob(f"lib{name}.so.{VERSION}"))
                                       for name in ("ration", "ration-engine"))]


def settings(tree, name):
    return re.findall(f"^{name}=(.*)", (tree / UNIT).read_text(), re.M)


def test_it_holds_an_installation_and_the_service(tree, prefix):
    control = "conffiles control md5sums postinst postrm prerm shlibs triggers".split()
    assert files_under(tree) == {f"usr/{name}" for name in files_under(prefix)} | {
        UNIT, "etc/default/ration", "etc/ration/policy.yaml", "usr/share/doc/ration/copyright",
        "usr/share/doc/ration/changelog.gz", "usr/share/lintian/overrides/ration",
        *(f"DEBIAN/{name}" for name in control)}


def test_lintian_finds_no_error_even_without_the_overrides(deb):
    run("lintian", "--no-cfg", "--no-override", "--fail-on", "error", deb)


def test_its_changelog_agrees_with_its_control_file(deb, tree):
    changelog = run("zcat", tree / "usr/share/doc/ration/changelog.gz")
    for field in "Version", "Maintainer":
        assert run("dpkg-parsechangelog", "-l", "-", "-S", field, text=changelog,
                   quiet=True) == run("dpkg-deb", "-f", deb, field)


def test_all_of_etc_is_a_conffile_and_tokens_stay_private(tree):
    assert set((tree / "DEBIAN/conffiles").read_text().split()) == {
        f"/etc/{name}" for name in files_under(tree / "etc")}
    assert (tree / "etc/default/ration").stat().st_mode & 0o777 == 0o600


def test_root_owns_every_file(deb):
    assert {line.split()[1] for line in run("dpkg-deb", "-c", deb).splitlines()} == {"root/root"}


def test_it_depends_on_the_package_of_each_library_that_it_loads(deb, binaries):
    depends = {item.split()[0] for item in run("dpkg-deb", "-f", deb, "Depends").split(",")}
    sonames = set().union(*map(needed, binaries)) - {"libration.so.1"}
    owners = run("dpkg-query", "--search", *(f"*/lib/*-linux-gnu/{name}" for name in sonames))
    assert depends == set(re.findall("^[^: ]+(?=:)", owners, re.M)) | {"adduser", "tzdata"}


def test_its_code_is_hardened(binaries):
    for binary in binaries:
        facts = run("readelf", "--wide", "--file-header", "--segments", "--dynamic", "--dyn-syms",
                    binary)
        for sign in r"Type: +DYN", "GNU_RELRO", "BIND_NOW", r"GNU_STACK .* RW ", "__stack_chk_fail":
            assert re.search(sign, facts), (binary, sign)
    assert "printf_chk" in run("nm", "--dynamic", binaries[0])


def test_systemd_finds_the_unit_sound_and_confined(tree, tmp_path):
    assert settings(tree, "User") == ["ration"]
    unit = tmp_path / "ration.service"
    unit.write_text((tree / UNIT).read_text().replace("=/usr/bin/", f"={tree}/usr/bin/"))
    run("systemd-analyze", "verify", "--recursive-errors=no", unit, quiet=True,
        MANPATH=f"{tree}/usr/share/man")
    run("systemd-analyze", "security", "--offline=true", "--threshold=15", unit)


def test_the_units_settings_serve_the_default_policy_and_keep_its_use(tree, tmp_path):
    (tree / "var/lib" / settings(tree, "StateDirectory")[0]).mkdir(parents=True, exist_ok=True)
    pairs = [word.split("=") for word in shlex.split(" ".join(settings(tree, "Environment")))]
    environment = {name: f"{tree}{path}" for name, path in pairs}
    assert settings(tree, "ExecStart") == ["/usr/bin/ration serve"]
    with launcher(tree / "usr/bin/ration", tmp_path) as launch:
        server = launch(policy=None, env=environment)
        assert server.post("/v1/charge", "user=ann&cost=100000").status == 200
    with launcher(tree / "usr/bin/ration", tmp_path) as launch:
        server = launch(policy=None, env=environment)
        assert server.post("/v1/check", "user=ann").status == 429
        assert server.post("/v1/check", "user=bob").json["remaining"] == 59


def test_the_environment_file_names_only_variables_that_exist(tree):
    named = set(re.findall(r"^#?(\w+)=", (tree / "etc/default/ration").read_text(), re.M))
    assert "RATION_HTTP" in named
    assert named <= set(re.findall(r"RATION_\w+", run(tree / "usr/bin/ration", "serve", "--help")))
