"""Renders the chart, and does for its pod what a kubelet would."""

import base64
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml
from containers import DEPLOY
from harness import PATIENCE_SECONDS

CHART = DEPLOY / "helm/ration"


def helm(*words, values=None):
    return subprocess.run(["helm", *words, CHART, "--values", "-"], input=json.dumps(values or {}),
                          capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False)


def render(*flags, **values):
    """The chart's objects, by their kind."""
    done = helm("template", "edge", *flags, values=values)
    assert done.returncode == 0, done.stderr
    return {found["kind"]: found for found in yaml.safe_load_all(done.stdout) if found}


def contents(found):
    is_secret = found["kind"] == "Secret"
    return {name: base64.b64decode(text).decode() if is_secret else text
            for name, text in found["data"].items()}


def project(folder, texts):
    """Writes a new folder, and swaps the link ..data, through which every file's own link goes."""
    folder.mkdir(exist_ok=True)
    version = Path(tempfile.mkdtemp(prefix="..2027_", dir=folder))
    version.chmod(0o755)
    for name, text in texts.items():
        (version / name).write_text(text)
    old = (folder / "..data").resolve()
    (folder / "..data_tmp").symlink_to(version.name)
    os.replace(folder / "..data_tmp", folder / "..data")
    for name in texts.keys() - set(os.listdir(folder)):
        (folder / name).symlink_to(f"..data/{name}")
    shutil.rmtree(old, ignore_errors=True)


class Release:
    """`secrets` are those that the cluster has already, by name."""

    def __init__(self, docker, folder, secrets=None, **values):
        self.docker, self.folder, self.secrets = docker, folder, secrets or {}
        self.upgrade(**values)

    def upgrade(self, **values):
        self.objects = render(**values)
        self.pod = self.objects["Deployment"]["spec"]["template"]["spec"]
        (self.container,) = self.pod["containers"]
        for volume in self.pod["volumes"]:
            path = self.folder / volume["name"]
            if "configMap" in volume:
                project(path, contents(self.named("ConfigMap", volume["configMap"]["name"])))
            elif "secret" in volume:
                project(path, self.secret(volume["secret"]["secretName"]))
            else:
                self.named("PersistentVolumeClaim", volume["persistentVolumeClaim"]["claimName"])
                path.mkdir(exist_ok=True)
                os.chown(path, 0, self.pod["securityContext"]["fsGroup"])
                path.chmod(0o2775)

    def named(self, kind, name):
        assert self.objects[kind]["metadata"]["name"] == name
        return self.objects[kind]

    def secret(self, name):
        return self.secrets.get(name) or contents(self.named("Secret", name))

    def variable(self, entry):
        source = entry.get("valueFrom", {}).get("secretKeyRef")
        return self.secret(source["name"])[source["key"]] if source else entry["value"]

    def start_pod(self):
        user = "{runAsUser}:{runAsGroup}".format(**self.pod["securityContext"])
        return self.docker.start(
            "--user", user,
            *(f"--publish={port['containerPort']}" for port in self.container["ports"]),
            *(f"--env={entry['name']}={self.variable(entry)}" for entry in self.container["env"]),
            *(f"--volume={self.folder / mount['name']}:{mount['mountPath']}:"
              f"{'ro' * mount.get('readOnly', 0)}" for mount in self.container["volumeMounts"]),
            self.container["image"], *self.container["args"])

    def probe(self, pod, kind):
        asked = self.container[f"{kind}Probe"]["httpGet"]
        assert asked["scheme"] == ("HTTPS" if pod.tls else "HTTP")
        ports = {port["name"]: port["containerPort"] for port in self.container["ports"]}
        return pod.get(asked["path"], ports[asked["port"]]).status
