"""A server follows its files by itself, however they are replaced."""

import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from busy_clients import connect
from harness import post, until

PLANS = """
attributes: {plan: {lookup: %s, by: user}}
rules: [{name: r, limit: 5/day, tiers: [{match: {plan: pro}, limit: 50/day}]}]
"""
ENVOY = "{domain: %s, descriptors: [{key: k, rate_limit: {unit: day, requests_per_unit: %d}}]}"


def policy(count):
    return f"rules:\n- {{name: a, limit: {count}/400d}}\n- {{name: b, limit: 9000/400d}}\n"


def await_remaining(server, count, form=""):
    until(lambda: server.remaining(form) == count)


def rename_over(path, text):
    path.with_suffix(".new").write_text(text)
    path.with_suffix(".new").rename(path)


def mount(folder, version, files):
    """Swaps in new files the way that the kubelet does for a ConfigMap."""
    (folder / f"..{version}").mkdir(parents=True)
    for name, text in files.items():
        (folder / f"..{version}" / name).write_text(text)
        os.utime(folder / f"..{version}" / name, (0, 0))
    (folder / "..tmp").symlink_to(f"..{version}")
    (folder / "..tmp").rename(folder / "..data")
    for name in files:
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"..data/{name}")


@pytest.mark.parametrize("save", [rename_over, lambda path, text: path.write_text(text)],
                         ids=["renamed", "in place"])
def test_a_saved_policy_is_loaded_and_use_is_kept(serve, tmp_path, save):
    server = serve(policy=policy(5))
    server.post("/v1/check", "cost=2")
    save(tmp_path / "policy.yaml", policy(7))
    await_remaining(server, 5)


def test_a_config_map_is_followed(serve, tmp_path):
    mount(tmp_path / "policy", 1, {"p.yaml": policy(5)})
    mount(tmp_path / "envoy", 1, {"a.yaml": ENVOY % ("a", 1)})
    server = serve(tmp_path / "policy/p.yaml", "--envoy-config", tmp_path / "envoy", policy=None)
    mount(tmp_path / "policy", 2, {"p.yaml": policy(7)})
    mount(tmp_path / "envoy", 2, {"a.yaml": ENVOY % ("a", 1), "b.yaml": ENVOY % ("b", 1)})
    await_remaining(server, 7)
    server.await_log("2 domains, 2 limits")


def test_a_lookup_is_followed_even_before_it_exists(serve, tmp_path):
    (tmp_path / "plans.yaml").write_text("ann: free")
    server = serve(policy=PLANS % "plans.yaml")
    rename_over(tmp_path / "plans.yaml", "ann: pro")
    await_remaining(server, 50, "user=ann")
    rename_over(tmp_path / "policy.yaml", PLANS % "later.yaml")
    server.await_log("keeping the old policy")
    assert server.remaining("user=ann") == 50
    rename_over(tmp_path / "later.yaml", "ann: free")
    await_remaining(server, 5, "user=ann")
    assert server.log.count("keeping the old policy") == 1


def test_a_mistake_that_only_quotes_a_lack_of_descriptors_is_not_tried_again(serve, tmp_path):
    mount(tmp_path / "envoy", 1, {"a.yaml": ENVOY % ("a", 1)})
    server = serve("--envoy-config", tmp_path / "envoy", policy=policy(5))
    rename_over(tmp_path / "policy.yaml", "rules: [{name: a, limit: Too many open files}]")
    server.await_log("keeping the old policy")
    assert '"Too many open files" is not a limit' in server.log
    # The folder's reloads are the clock: each takes as long as another try of the policy would.
    for count in (2, 3):
        domains = {f"{name}.yaml": ENVOY % (name, 1) for name in "abc"[:count]}
        mount(tmp_path / "envoy", count, domains)
        server.await_log(f"{count} domains")
    assert server.log.count("keeping the old policy") == 1


@pytest.mark.parametrize("sharing, advice", [("exact", " or Redis; give --state or --redis"),
                                             ("local", "; give --state")])
def test_a_durable_rule_without_a_store_is_told_the_flags(serve, tmp_path, sharing, advice):
    server = serve(policy=policy(5))
    rename_over(tmp_path / "policy.yaml",
                f"rules: [{{name: a, limit: 1/day, durable: true, sharing: {sharing}}}]")
    server.await_log("keeping the old policy")
    assert f"needs a state file{advice}\n" in server.log


def test_a_file_that_is_still_being_written_is_left_alone(serve, tmp_path):
    (tmp_path / "envoy").mkdir()
    (tmp_path / "envoy/a.yaml").write_text(ENVOY % ("a", 1))
    server = serve("--envoy-config", tmp_path / "envoy", policy=policy(5))
    *valid_half, rest = policy(7).splitlines(keepends=True)
    with (tmp_path / "policy.yaml").open("w") as file:
        print(*valid_half, sep="", end="", file=file, flush=True)
        # A later change to the folder shows that the server has had time to act on this one.
        rename_over(tmp_path / "envoy/a.yaml", ENVOY % ("a", 2))
        server.await_log("reloaded .*envoy")
        server.await_log("a reload waits until .*policy.yaml is closed")
        assert server.remaining("") == 5
        file.write(rest)
    await_remaining(server, 7)
    assert "is gone" not in server.log


def test_changes_under_load_drop_no_request_and_lose_no_count(serve, tmp_path):
    server = serve(policy="rules: [{name: a, limit: 100000/400d}]")
    statuses = []

    def check_until(connection, limit):
        def has_changed():
            reply = connection.ask(post("/v1/check"))
            statuses.append(reply.status)
            return reply.json["rules"][0]["limit"] == limit
        until(has_changed)

    connections = [server.connect() for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        for limit in 100001, 100002:
            rename_over(tmp_path / "policy.yaml", f"rules: [{{name: a, limit: {limit}/400d}}]")
            list(pool.map(check_until, connections, [limit] * 3))
    assert set(statuses) == {200}
    assert server.remaining("") == 100002 - len(statuses)


def test_a_lookup_that_never_rests_holds_no_reload_back(serve, tmp_path):
    (tmp_path / "plans.yaml").write_text("ann: free")
    server = serve(policy=PLANS % "plans.yaml")

    def replace_and_look():
        rename_over(tmp_path / "plans.yaml", "ann: pro")
        return server.remaining("user=ann") == 50
    began = time.monotonic()
    until(replace_and_look)
    assert time.monotonic() - began < 4  # two seconds, and as much for a loaded machine


def test_reloads_give_their_memory_back(serve, tmp_path, program):
    def resident_mib():
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024

    if re.search(rb"__[at]san_init", program.read_bytes()):
        pytest.skip("a sanitizer keeps freed memory")
    (tmp_path / "plans.yaml").write_text("".join(f"user-{n:020}: pro\n" for n in range(305_000)))
    server = serve(policy=PLANS % "plans.yaml", env={"RATION_ADMIN": "127.0.0.1:0", "G_SLICE": ""})
    admin = connect(server, "admin")
    for _ in range(1, 5):
        assert admin.ask(post("/v1/reload")).status == 200
        server.remaining("user=ann")
    server.process.send_signal(signal.SIGHUP)
    until(lambda: server.log.count("reloaded") == 5)
    began = time.monotonic()
    until(lambda: resident_mib() < 64)
    assert time.monotonic() - began < 6
