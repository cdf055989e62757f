"""The Helm chart: what it renders and refuses, and its pod's server at work."""

import re
import shlex

import pytest
import yaml
from harness import request, until
from pods import CHART, Release, contents, helm, render

PROBES = ("startup", "readiness", "liveness")
AUTH = {"token": "one", "adminToken": "two"}
REDIS = {"url": "redis://:password@127.0.0.1"}


def daily(count, more=""):
    return f"rules:\n  - {{name: daily, key: [user], limit: {count}/day{more}}}\n"


def test_it_lints_and_is_for_this_version(docker):
    done = helm("lint", "--strict")
    assert done.returncode == 0, done.stdout
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert docker("run", "--rm", "ration", "--version") == f"ration {version}"


@pytest.mark.parametrize("values, message", [
    ({"replicaCount": 2}, "2 replicas without Redis would each grant the whole limit"),
    ({"replicas": 2}, "replicas"),
    ({"policy": {"rules": []}}, "policy"),
    ({"auth": {"token": "two words"}}, "token"),
    ({"auth": {"token": "one", "existingSecret": "mine"}}, "not both"),
    ({"redis": REDIS | {"existingSecret": "mine"}}, "not both"),
    ({"files": {"policy.yaml": ""}}, "not among files"),
])
def test_it_refuses(values, message):
    done = helm("template", "edge", values=values)
    assert done.returncode != 0 and message in done.stderr


def test_the_defaults_have_tokens_and_keep_use():
    objects = render()
    assert objects.keys() == {"ConfigMap", "Deployment", "PersistentVolumeClaim",
                              "PodDisruptionBudget", "Secret", "Service"}
    tokens = contents(objects["Secret"])
    assert len({tokens["token"], tokens["admin-token"]}) == 2
    assert min(map(len, tokens.values())) >= 32
    assert objects["Deployment"]["spec"]["strategy"] == {"type": "Recreate"}


def test_the_manual_installs_the_image_that_it_pushes():
    root = CHART.parents[2]
    page = (root / "docs/containers.md").read_text().replace("\\\n", "")
    flags = re.search(r"helm upgrade --install ration deploy/helm/ration (.*)", page)[1]
    objects = render(*shlex.split(flags.replace("=deploy/", f"={shlex.quote(str(root))}/deploy/")))
    (container,) = objects["Deployment"]["spec"]["template"]["spec"]["containers"]
    assert container["image"] == re.search(r"docker push (\S+)", page)[1]
    policy = (root / "deploy/policy/policy.yaml").read_text()
    assert objects["ConfigMap"]["data"]["policy.yaml"] == policy


def test_the_objects_find_each_other():
    objects = render("--kube-version=1.30.0", replicaCount=3, redis={"existingSecret": "cache"},
                     auth={"existingSecret": "mine"}, listeners={"resp": True, "grpc": True},
                     serviceMonitor={"enabled": True, "labels": {"release": "watch"}},
                     podLabels={"team": "a", "app.kubernetes.io/name": "other"})
    assert objects.keys().isdisjoint({"Secret", "PersistentVolumeClaim"})
    deployment, service = objects["Deployment"]["spec"], objects["Service"]
    monitor = objects["ServiceMonitor"]
    labels = deployment["template"]["metadata"]["labels"]
    for selector in (deployment["selector"]["matchLabels"], service["spec"]["selector"],
                     objects["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"]):
        assert selector and selector.items() < labels.items()
    watched = monitor["spec"]["selector"]["matchLabels"]
    assert watched.items() <= service["metadata"]["labels"].items()
    assert monitor["metadata"]["labels"]["release"] == "watch"
    (container,) = deployment["template"]["spec"]["containers"]
    assert ({port["targetPort"] for port in service["spec"]["ports"]}
            == {port["name"] for port in container["ports"]} == {"http", "admin", "resp", "grpc"})
    assert deployment["strategy"]["rollingUpdate"]["maxUnavailable"] == 0
    assert container["lifecycle"]["preStop"]["sleep"] and "--nodes=3" in container["args"]
    older = render("--kube-version=1.29.0", redis=REDIS)["Deployment"]
    assert "lifecycle" not in str(older) and "password" not in str(older)


def test_one_pod_follows_its_policy_and_no_update_grants_twice(docker, files):
    def remaining(pod):
        return pod.post("/v1/check", "user=ann", "one").json["remaining"]

    release = Release(docker, files, auth=AUTH, policy=daily(5))
    template = release.objects["Deployment"]["spec"]["template"]
    old = release.start_pod()
    old.await_log("listening on")
    assert [release.probe(old, kind) for kind in PROBES] == [200] * 3
    assert old.post("/v1/check", "user=ann").status == old.get("/v1/status", 7430).status == 401
    assert remaining(old) == 4
    assert "daily" in docker("exec", old.name, "ration", "explain", "user=ann")

    release.upgrade(auth=AUTH, policy=daily(50))
    assert release.objects["Deployment"]["spec"]["template"] == template
    until(lambda: old.post("/v1/peek", "user=ann", "one").json["remaining"] == 49)

    early = release.start_pod()
    assert early.exit_code() == 2 and "another Ration" in early.log

    with old.connect() as connection:
        assert connection.ask(request("GET", "/healthz")).status == 200
        check = request("POST", "/v1/check", "user=ann", {"Ration-Token": "one"})
        connection.send(check[:-1])
        docker("kill", "-s", "TERM", old.name)
        old.await_log("stopping on SIGTERM")
        assert connection.ask(check[-1:]).json["remaining"] == 48
    assert old.exit_code() == 0

    release.upgrade(auth=AUTH | {"adminToken": "three"}, policy=daily(50))
    assert release.objects["Deployment"]["spec"]["template"] != template
    new = release.start_pod()
    new.await_log("listening on")
    assert remaining(new) == 47


def test_a_pod_with_redis_and_tls_stays_in_the_service_to_deny(docker, files, identity, tmp_path):
    certificate = {"tls.crt": identity.cert.read_text(), "tls.key": identity.key.read_text()}
    release = Release(docker, files, {"certificate": certificate}, replicaCount=2, redis=REDIS,
                      tls={"existingSecret": "certificate"}, serviceMonitor={"enabled": True},
                      listeners={"address": "[::]", "resp": True, "grpc": True},
                      policy=daily(5, ", on_store_error: deny"), extraArgs=["--redis-timeout=5s"])
    token = contents(release.objects["Secret"])["token"]
    pod = release.start_pod()
    pod.tls = identity.client_context()
    pod.await_log("listening on")
    assert [release.probe(pod, kind) for kind in PROBES] == [503, 200, 200]
    with pod.beside("redis-server", "--requirepass", "password", cwd=tmp_path):
        until(lambda: release.probe(pod, "startup") == 200)
        assert pod.post("/v1/check", "user=ann", token).json["remaining"] == 4
    assert until(lambda: pod.post("/v1/check", "user=ann", token).json.get("reason")) == "store"
    assert release.probe(pod, "readiness") == release.probe(pod, "liveness") == 200

    (endpoint,) = release.objects["ServiceMonitor"]["spec"]["endpoints"]
    ports = {port["name"]: port["port"] for port in release.objects["Service"]["spec"]["ports"]}
    assert endpoint["scheme"] == "https"
    assert b"\nration_" in pod.get(endpoint["path"], ports[endpoint["port"]]).body
