"""Containers of the built image, through the stand-in for docker in bin/."""

import contextlib
import json
import os
import re
import subprocess
from pathlib import Path

from harness import PATIENCE_SECONDS, Connection, post, request, until
from tls_peer import Tunnel

DEPLOY = Path(__file__).resolve().parents[1]
IMAGE = Path(os.environ.get("RATION_IMAGE", DEPLOY.parent / "build-image")).resolve()


def image_config():
    return json.loads((IMAGE / "image.json").read_text())["config"]


class Docker:
    """`env` is for any process that is to find the stand-in as `docker`."""

    def __init__(self, folder):
        self.folder = folder
        kept = {name: value for name, value in os.environ.items() if not name.startswith("RATION_")}
        self.env = kept | {"PATH": f"{DEPLOY}/tests/bin:{os.environ['PATH']}",
                           "RATION_IMAGE": str(IMAGE), "RATION_CONTAINERS": str(folder)}

    def attempt(self, *words):
        return subprocess.run(["docker", *map(str, words)], env=self.env, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, timeout=3 * PATIENCE_SECONDS,
                              stdin=subprocess.DEVNULL, check=False)

    def __call__(self, *words):
        done = self.attempt(*words)
        assert done.returncode == 0, done.stdout
        return done.stdout.strip()

    def start(self, *words):
        """Takes what follows `docker run`."""
        return Container(self, self("run", "--detach", *words))

    def serve(self, *words):
        container = self.start(*words)
        container.await_log("listening on")
        return container

    def remove_all(self):
        if names := self("ps", "-aq").split():
            self("rm", "--force", *names)


class Container:
    def __init__(self, docker, name):
        self.docker, self.name = docker, name
        self.folder = docker.folder / "containers" / name
        self.facts = json.loads((self.folder / "facts").read_text())
        self.tls = None

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def await_log(self, pattern):
        def find():
            has_ended = (self.folder / "exit").exists()
            found = re.search(pattern, self.log)
            assert found or not has_ended, self.log
            return found
        return until(find)

    def connect(self, port=7429):
        connection = Connection(f"127.0.0.1:{self.facts['ports'][str(port)]}")
        if self.tls:
            Tunnel(connection, self.tls)
        return contextlib.closing(connection)

    def ask(self, data, port=7429):
        with self.connect(port) as connection:
            return connection.ask(data)

    def get(self, path, port=7429, token=None):
        return self.ask(request("GET", path, headers={"Ration-Token": token}), port)

    def post(self, path, form, token=None):
        return self.ask(request("POST", path, form, {"Ration-Token": token}) if token
                        else post(path, form))

    def healthcheck(self):
        kind, *command = image_config()["Healthcheck"]["Test"]
        assert kind == "CMD"
        done = self.docker.attempt("exec", self.name, *command)
        return done.returncode, done.stdout

    def exit_code(self):
        return int(self.docker("wait", self.name))

    def stop(self):
        self.docker("stop", self.name)
        assert self.exit_code() == 0, self.log

    @contextlib.contextmanager
    def beside(self, *command, cwd):
        """Runs a program of the host in the container's network."""
        with subprocess.Popen(["nsenter", "--net", f"--target={self.facts['pid']}", *command],
                              cwd=cwd, stdout=subprocess.DEVNULL) as process:
            try:
                yield
            finally:
                process.kill()
