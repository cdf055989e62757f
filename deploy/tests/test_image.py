"""What the image holds, and how it behaves as a container."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from containers import IMAGE, image_config
from harness import Server, request, until
from redis_servers import Certificates, Redis

ROOT = IMAGE / "rootfs"
SERVE = ["ration", "serve", "--limit", "2/day"]
TLS = "--tls-cert /tls/server.crt --tls-key /tls/server.key"
ALIVE = (0, "alive\n")


def test_it_is_small_and_has_one_program_that_its_user_cannot_change():
    assert sum(blob.stat().st_size for blob in IMAGE.glob("oci/blobs/*/*")) <= 25_000_000
    assert [path.name for path in ROOT.glob("**/*bin/*")] == ["ration"]
    assert image_config()["User"] == "65532:65532"
    modes = {f"/{path.relative_to(ROOT)}": path.lstat()
             for path in ROOT.rglob("*") if not path.is_symlink()}
    writable = {name for name, status in modes.items() if status.st_uid or status.st_mode & 0o6022}
    assert writable == image_config()["Volumes"].keys() == {"/var/lib/ration", "/tmp"}


def test_every_library_comes_with_its_licence():
    packages = [path.name for path in ROOT.glob("var/lib/dpkg/status.d/*")]
    assert {"libc6", "tzdata", "ca-certificates"} < set(packages)
    assert any("llhttp" in name for name in packages)
    listed = subprocess.run(["dpkg-query", "--listfiles", *packages], capture_output=True,
                            text=True, check=False).stdout
    libraries = {path.name for path in ROOT.rglob("*.so*")}
    assert libraries and libraries - set(re.findall(r"[^/\n]+", listed)) == set()
    for name in [*packages, "ration"]:
        text = (ROOT / "usr/share/doc" / name / "copyright").read_text()
        assert len(text) > 300
        for licence in re.findall(r"/(usr/share/common-licenses/[\w.-]*\w)", text):
            assert (ROOT / licence).is_file(), name


def test_one_command_serves_and_opens_no_more_than_any_listener_off_loopback(docker):
    server = docker.serve("-p", "7429", "-p", "7430", *SERVE)
    assert [server.post("/v1/check", "key=a").status for _ in range(3)] == [200, 200, 429]
    for operation in "reset", "refund", "charge":
        assert "or with --token" in server.post(f"/v1/{operation}", "key=a").problem(403)
    forged = request("GET", "/v1/auth", headers={"X-Forwarded-For": "203.0.113.7"})
    assert "trusted_proxies" in server.ask(forged).problem(403)
    with server.connect(7430) as admin:
        assert admin.has_ended()
    assert "denied" in docker("exec", server.name, "ration", "explain", "key=a").lower()
    assert docker("exec", server.name, "ration", "check", "key=b") == "allowed, 1 remaining"
    assert server.healthcheck() == ALIVE

    status = Path(f"/proc/{server.facts['pid']}/status").read_text()
    assert re.search(r"Uid:(\t65532){4}\n", status) and re.search(r"NSpid:.*\t1\n", status)
    docker("kill", "-s", "USR2", server.name)
    server.await_log("cannot upgrade: this is process 1")
    server.stop()


@pytest.mark.parametrize("words", [
    "-e RATION_HTTP=[::]:9000 -e RATION_ADMIN=off -e RATION_TOKEN=secret {serve}",
    "-e RATION_SERVER=unix:/none -e RATION_CA_FILE=/none {serve} --admin 172.17.0.2:0 {tls}",
    "--user 1234 {serve} --admin off --http unix:socket --state state.db",
    "{serve} --admin off --http 0.0.0.0:8443 --token secret {tls}",
])
def test_the_healthcheck_follows_flags_and_variables(docker, files, identity, words):
    server = docker.serve("-v", f"{files}:/tls:ro",
                          *words.format(serve=" ".join(SERVE), tls=TLS).split())
    assert server.healthcheck() == ALIVE


def test_under_an_init_it_is_found_and_outlives_sigusr2(docker):
    server = docker.serve("--init", "-p", "7429", *SERVE)
    assert server.post("/v1/check", "key=a").json["remaining"] == 1
    docker("kill", "-s", "USR2", server.name)
    server.await_log("cannot upgrade: --no-upgrade")
    assert server.post("/v1/check", "key=a").json["remaining"] == 0
    assert server.healthcheck() == ALIVE
    server.stop()


@pytest.mark.parametrize("command, name, code", [("serve", "TERM", 143), ("lint", "INT", 130)])
def test_process_1_is_unhealthy_and_can_be_ended_while_it_reads(docker, files, command, name, code):
    os.mkfifo(files / "policy.yaml")
    stuck = docker.start("-v", f"{files}:/etc/ration", "ration", command, "/etc/ration/policy.yaml")
    until(lambda: Path(f"/proc/{stuck.facts['pid']}/wchan").read_text()
          in ("wait_for_partner", "fifo_open"))
    assert stuck.healthcheck() == (
        1, "no answer: no server of this user listens in process 1 or below it\n")
    docker("kill", "-s", name, stuck.name)
    assert stuck.exit_code() == code


def test_use_outlasts_a_container_in_a_volume(docker):
    for remaining in 1, 0:
        server = docker.serve("-p", "7429", "-v", "use:/var/lib/ration", *SERVE, "--state=use.db")
        assert server.post("/v1/check", "key=a").json["remaining"] == remaining
        server.stop()


def test_time_zones_utf_16_and_temporary_files_work(docker, files):
    (files / "zones.yaml").write_text("""
        policy: {rules: [{name: r, algorithm: fixed_window, limit: 1/day, timezone: Asia/Calcutta}]}
        steps: [{time: 0, expect: {reset_after: 66600}}]""")
    line = '203.0.113.7 - - [01/Jan/2027:00:00:00 +0000] "GET / HTTP/1.1" 200 1\n'
    (files / "access.log").write_text(line * 3, encoding="utf-16")
    run = ["run", "--rm", "-v", f"{files}:/work:ro", "-w", "/work", "ration"]
    assert docker(*run, "test", "zones.yaml").endswith("1 passed, 0 failed")
    report = json.loads(docker(*run, "replay", "--limit", "1/min", "--suggest", "--compare",
                               "--json", "access.log"))
    assert (report["requests"], report["denied"]) == (3, 2)


def test_redis_and_https_trust_the_images_bundle(docker, files, identity):
    bundle = "etc/ssl/certs/ca-certificates.crt"
    assert (ROOT / bundle).read_text().count("BEGIN CERTIFICATE") > 100
    issued = Certificates(files)
    (files / "bundle").write_text(issued.ca_file.read_text() + identity.cert.read_text())
    with Redis(files, tls=issued) as redis:
        server = docker.serve(
            "--network", "host", "-v", f"{files}/bundle:/{bundle}:ro", "-v", f"{files}:/tls:ro",
            *SERVE, "--http", "127.0.0.1:0", "--admin", "off", *TLS.split(),
            "--redis", f"rediss://localhost:{redis.port}", "--redis-timeout", "10s")
        url = server.await_log(r"listening on (\S+)\n")[1]
        check = ["exec", server.name, "ration", "check", "--json", "--server", url, "key=a"]
        answer = json.loads(docker(*check))
        assert answer["allowed"] and "fell_back" not in answer and redis.client.dbsize()


def test_threads_follow_the_quota(tmp_path):
    """The kernel's files are mocked, so that the test needs no cgroup of its own."""
    (tmp_path / "self").mkdir()
    (tmp_path / "self/cgroup").write_text("0::/\n")
    (tmp_path / "self/mountinfo").write_text("2 1 0:2 / /proc rw - cgroup2 cgroup2 rw\n")

    def threads(quota, *flags):
        (tmp_path / "cpu.max").write_text(f"{quota} 100000\n")
        server = Server(["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--ro-bind",
                         tmp_path, "/proc", ROOT / "usr/bin/ration", *SERVE[1:], *flags],
                        tmp_path / "log", {"RATION_HTTP": "127.0.0.1:0"})
        try:
            server.await_log("listening on")
            parent = server.process.pid
            child = int(Path(f"/proc/{parent}/task/{parent}/children").read_text())
            return len(os.listdir(f"/proc/{child}/task"))
        finally:
            server.kill()

    others = threads(50000, "--threads", "3") - 3
    assert threads(50000) - others == 1
    assert threads("max") - others == len(os.sched_getaffinity(0))
