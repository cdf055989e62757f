"""The Compose file, as docker-compose reads it, with both of its commands run."""

import json
import os
import subprocess

from containers import DEPLOY
from harness import PATIENCE_SECONDS, until


def read(**tokens):
    return subprocess.run(["docker-compose", "--file", DEPLOY / "compose.yaml", "--env-file",
                           os.devnull, "config", "--format", "json"], capture_output=True,
                          text=True, env={"PATH": os.environ["PATH"], **tokens},
                          timeout=PATIENCE_SECONDS, check=False)


def test_it_does_not_start_without_both_tokens():
    for given, missing in ("RATION_TOKEN", "RATION_ADMIN_TOKEN"), ("RATION_ADMIN_TOKEN",
                                                                   "RATION_TOKEN"):
        done = read(**{given: "secret"})
        assert done.returncode != 0 and f"variable {missing} is missing" in done.stderr


def test_the_server_counts_in_its_redis(docker, tmp_path):
    services = json.loads(read(RATION_TOKEN="one", RATION_ADMIN_TOKEN="two").stdout)["services"]
    ration, redis = services["ration"], services["redis"]
    assert {port["host_ip"] for port in ration["ports"]} == {"127.0.0.1"}
    assert "ports" not in redis
    assert redis["networks"].keys() == {"store"} < ration["networks"].keys()
    server = docker.serve(
        "--add-host", "redis:127.0.0.1",
        *(f"--publish={port['target']}" for port in ration["ports"]),
        *(f"--env={name}={value}" for name, value in ration["environment"].items()),
        *(f"--volume={volume['source']}:{volume['target']}:{'ro' * volume.get('read_only', 0)}"
          for volume in ration["volumes"]), ration["image"], *ration["command"])

    def redis_cli(*command):
        return subprocess.run(["nsenter", "--net", f"--target={server.facts['pid']}", *command],
                              capture_output=True, timeout=PATIENCE_SECONDS, check=False)

    probe = redis["healthcheck"]["test"][1:]
    assert redis_cli(*probe).returncode != 0
    with server.beside(*redis["command"], cwd=tmp_path):
        until(lambda: redis_cli(*probe).returncode == 0)
        until(lambda: "fell_back" not in server.post("/v1/check", "user=ann", "one").json)
        assert redis_cli("redis-cli", "keys", "ration:*").stdout.strip()
        assert [server.get("/v1/limits", 7429, it).status for it in (None, "one")] == [401, 200]
        assert [server.get("/v1/status", 7430, it).status for it in ("one", "two")] == [401, 200]
        assert server.healthcheck() == (0, "alive\n")
        server.stop()
