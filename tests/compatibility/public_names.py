"""The names that users depend on, as the built program and its headers show them.

They come as a set of (place, name), such as ("ration check", "--wait"). In names.txt a place is a
line, and its names are indented below it.
"""

import contextlib
import json
import re
import subprocess
import textwrap
from pathlib import Path

from harness import PATIENCE_SECONDS, Connection, environment, launcher, request

FOLDER = Path(__file__).resolve().parent
RECORD = FOLDER / "names.txt"
INCLUDE = FOLDER.parents[1] / "include"
ENVOY_FOLDER = FOLDER / "format-1" / "envoy"
SCENARIO = FOLDER / "every-field.yaml"
POLICY = textwrap.dedent(re.search(r"\npolicy:\n((?: .*\n)+)", SCENARIO.read_text())[1])
LOG = '203.0.113.7 - - [01/Jan/2027:00:00:00 +0000] "GET /api/a HTTP/1.1" 200 1\n' * 3 + "junk\n"

ANN = {"attributes": {"user": "ann", "path": "/api/a", "api_key": "key-2"}}
KEY = {"rule": "api", "attributes": {"user": "ann"}}
FORWARDED = {"X-Forwarded-For": "203.0.113.7", "X-Forwarded-Method": "GET",
             "X-Forwarded-Uri": "/api/a", "X-Forwarded-Host": "example.org"}

# In an order that fills every list in the answers.
CALLS = [
    ("http", "POST /v1/check", ANN | {"cost": 1, "rules": ["api"]}),
    ("http", "POST /v1/check", ANN),
    ("http", "POST /v1/check", {"attributes": {"job": "a"}}),
    ("admin", "POST /v1/overrides", KEY | {"kind": "limit", "limit": "9/day", "burst": 9,
                                           "duration": "1h", "note": "Why"}),
    ("admin", "POST /v1/explain", ANN),
    *[("admin", f"GET {path}", None) for path in (
        "/", "/healthz", "/metrics", "/v1/status", "/v1/denials?limit=9", "/v1/limits",
        "/v1/overrides")],
    ("admin", "DELETE /v1/overrides", KEY),
    ("admin", "POST /v1/overrides", KEY | {"kind": "ban", "duration": "1h"}),
    ("admin", "POST /v1/overrides", KEY | {"kind": "ban", "expires": 4e9, "dry_run": True}),
    ("admin", "DELETE /v1/overrides/{id}", None),
    ("admin", "PUT /v1/tables/unread/ann", {"gone": None}),
    ("admin", "POST /v1/tables/users", {"rows": [{"key": "ann", "columns": {}}]}),
    ("admin", "POST /v1/tables/users", {"rows": [], "dry_run": True}),
    *[("admin", f"GET /v1/tables{path}", None)
      for path in ("", "/users?limit=9&search=a&cursor=", "/users/ann")],
    ("admin", "DELETE /v1/tables/users/ann", None),
    *[("http", "POST /v1/check", {"attributes": {"account": "a"}, "idempotency_key": "k"})] * 2,
    *[("admin", f"GET /v1/usage?rule=plan&{query}", None)
      for query in ("at=all&nearest=9&account=a", "format=csv&cursor=")],
    *[("admin", f"GET /v1/export{query}", None) for query in ("", "?cursor=usage:plan/")],
    ("admin", "POST /v1/import", {"items": [], "dry_run": True}),
    ("admin", "POST /v1/reload", None),
    *[("http", f"POST /v1/{op}", ANN | {"rules": ["api"]})
      for op in ("peek", "charge", "refund", "reset")],
    *[("http", "POST /v1/check", ANN)] * 2,
    ("admin", "POST /v1/unblock", KEY),
    ("http", "POST /v1/release", {"ticket": "{ticket}"}),
    ("http", "POST /v1/report", ANN | {"latency": 0.1, "ok": True}),
    ("http", "POST /v1/batch", [ANN | {"op": "peek"}]),
    ("http", "POST /json", {"domain": "edge",
                            "descriptors": [{"entries": [{"key": "user", "value": "ann"}]}]}),
    *[("http", f"GET {path}", None) for path in (
        "/v1/peek", "/v1/limits", "/v1/auth", "/v1/auth", "/v1/auth/nginx", "/v1/openapi.json",
        "/healthz", "/healthcheck")],
]


def fields(value, path=""):
    """The paths of a JSON value's fields, such as rules.name."""
    if isinstance(value, list):
        return {field for item in value for field in fields(item, path)}
    if not isinstance(value, dict):
        return set()
    return {field for name, item in value.items()
            for field in fields(item, f"{path}{name}.") | {path + name}}


def run(*command, text=None):
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True,
                          env=environment(), timeout=PATIENCE_SECONDS).stdout


def constants():
    macros = run("cc", "-dM", "-E", "-I", INCLUDE, INCLUDE / "ration" / "engine.h")
    for name, value in re.findall(r"^#define (RATION_\w+) (.+)$", macros, re.M):
        if name not in ("RATION_API", "RATION_VERSION"):
            yield "C constants", f"{name}={value.replace(' ', '')}"


def flags(program):
    for command in re.findall(r"^  ([a-z]+)  ", run(program, "--help"), re.M):
        text = run(program, command, "--help")
        for name in re.findall(r"^ +(?:-\w, )?--[\w-]+|\bRATION_\w+", text, re.M):
            for spelling in name.replace(",", "").split():
                yield f"ration {command}", spelling


def reports(program, folder):
    (folder / "rules.yaml").write_text(POLICY)
    for command in (["lint", folder / "rules.yaml", ENVOY_FOLDER], ["docs", folder / "rules.yaml"],
                    ["test", SCENARIO], ["replay", "--limit", "1/min", "--compare", "--suggest"]):
        for field in fields(json.loads(run(program, *command, "--json", text=LOG))):
            yield f"ration {command[0]} --json", field


def names_in(reply):
    """Its status, Ration's own headers, and its JSON fields or its metrics with their labels."""
    yield str(reply.status)
    yield from (f"{name}:" for name in reply.headers if re.search("Rat|Retry", name))
    if "json" in reply.headers.get("Content-Type", "") and "openapi" not in reply.json:
        yield from fields(reply.json)
    for metric, labels in re.findall(r"^(ration_\w+)(\S*) ", reply.body.decode(), re.M):
        yield metric + "".join(f"{{{label}}}" for label in re.findall(r'(\w+)="', labels))


def routes(server):
    addresses = {"http": server.address,
                 "admin": server.await_log(r"serving the dashboard and metrics on (\S+)")[1]}
    latest = {"id": "", "ticket": ""}
    for listener, route, content in CALLS:
        body = json.dumps(content).replace("{ticket}", latest["ticket"]) if content else ""
        with contextlib.closing(Connection(addresses[listener])) as connection:
            reply = connection.ask(request(*route.format(**latest).split(), body, FORWARDED))
        names = set(names_in(reply))
        latest |= {name: reply.json[name] for name in latest.keys() & names}
        yield from ((f"{listener} {route}", name) for name in names)


def commands(server):
    port = server.await_log(r"redis://127.0.0.1:(\d+)\n")[1]
    for name in run("redis-cli", "-p", port, "COMMAND", "LIST").split():
        yield "Redis protocol", name.upper()


def find(program, folder):
    with launcher(program, folder) as launch:
        server = launch("--admin", "127.0.0.1:0", "--resp", "127.0.0.1:0", "--legacy-headers",
                        "--envoy-config", ENVOY_FOLDER, "--state", folder / "state.db",
                        policy=POLICY)
        return {*constants(), *flags(program), *reports(program, folder), *routes(server),
                *commands(server)}


def read_record():
    places = re.findall(r"^(\S.*)\n((?: .*\n)+)", RECORD.read_text(), re.M)
    return {(place, name) for place, names in places for name in names.split()}


def write_record(names):
    with RECORD.open("w") as out:
        for place in sorted({place for place, _ in names}):
            here = {name for its_place, name in names if its_place == place}
            words = " ".join(sorted(here - {name.rpartition(".")[0] for name in here}))
            lines = textwrap.wrap(words, 96, break_long_words=False, break_on_hyphens=False)
            print(place, *lines, sep="\n    ", file=out)
