"""The server says nothing that its OpenAPI description leaves out, and all that it lists."""

import json
import signal
import socket
from urllib.parse import urlencode

import pytest
from harness import PATIENCE_SECONDS, launcher, request, until
from jsonschema import Draft202012Validator

POLICY = """
trusted_proxies: [127.0.0.1]
attributes: {user: {header: User}, size: {header: Size}, full: {header: Full}}
rules:
  - {name: user, match: {user: "*"}, except: {user: root}, key: [user], limit: 2/day,
     degrade_at: 10%, block_for: 1h, message: Enough., sharing: local}
  - {name: slots, match: {job: "*"}, key: [job], algorithm: concurrency, limit: 1}
  - {name: sized, match: {size: "*"}, cost: size, algorithm: fixed_window, limit: 9/day,
     on_store_error: allow}
  - {name: paced, match: {pace: "*"}, limit: 9/s, max_delay: 1s, sharing: local, burst_from: most,
     tiers: [{match: {pace: a}, limit: 99/min, cost: 2, soft: true},
             {match: {pace: b}, limit: unlimited}]}
  - {name: full, match: {full: "*"}, key: [full], limit: 1/day, on_store_error: deny}
  - {name: lax, match: {lax: "*"}, key: [lax], limit: 1/day, on_full: allow}
  - {name: lease, match: {other: "*"}, algorithm: fixed_window, limit: 1/week, sharing: lease}
  - {name: month, match: {other: "*"}, algorithm: fixed_window, limit: 1/month, soft: true,
     limit_from: most, anchor: day, history: 1, notify_at: [80%]}
  - {name: year, match: {other: "*"}, algorithm: fixed_window, limit: 1/year}
  - {name: leaky, match: {other: "*"}, algorithm: leaky_bucket, limit: 1/s}
  - {name: log, match: {other: "*"}, algorithm: sliding_log, limit: 9/s,
     adaptive: {min: 1/s, target_latency: 1s}}
  - {name: window, match: {other: "*"}, algorithm: sliding_window, limit: 1/s}
  - {name: held, match: {held: "*"}, key: [held], limit: 9/day, reserve: true, on_store_error: deny}
  - {name: shared, match: {tenant: "*"}, limit: 1/day, fair_by: tenant, weight: 2, sharing: local,
     tiers: [{match: {tenant: a}, weight: seats}]}
  - {name: values, match: {other: "*"}, algorithm: distinct, of: other, limit: 1/h,
     block_for: [1min, 1h]}
"""
EVERY_REPLY_HAS = {"Date", "Content-Type", "Content-Length", "Cache-Control", "Connection"}
FIELDS = {"attributes": {"user": "fields", "number": 1}, "cost": 0, "rules": ["user"],
          "ticket": "unknown", "latency": 0.5, "ok": False, "idempotency_key": "once",
          "duration": 0}


class Description:
    """Checks replies, and notes which of its statuses, headers, fields and words they used."""

    def __init__(self, document):
        self.document = document
        self.used = set()
        self.operations = [(path, method) for path, methods in document["paths"].items()
                           for method in methods]

    def expand(self, node):
        """Follows references, and closes objects, so that an unlisted field is an error."""
        if isinstance(node, list):
            return [self.expand(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            _, _, kind, name = node["$ref"].split("/")
            return self.expand(self.document["components"][kind][name]) | {"title": name}
        closed = {"additionalProperties": False} if "properties" in node else {}
        return closed | {key: self.expand(value) for key, value in node.items()}

    def operation(self, path, method):
        return self.expand(self.document["paths"][path][method])

    def check(self, path, method, reply):
        responses = self.operation(path, method)["responses"]
        status = str(reply.status) if str(reply.status) in responses else "default"
        assert status != "default" or reply.status in (405, 431), (path, reply)
        self.used.add((path, method, status))
        for name in reply.headers.keys() - EVERY_REPLY_HAS:
            assert name in responses[status].get("headers", {}), (path, status)
            self.used.add(name)
        if reply.body:
            schema = responses[status]["content"][reply.headers["Content-Type"]]["schema"]
            Draft202012Validator(schema).validate(reply.json)
            self.used.update(parts_used(schema, reply.json))
        else:
            assert "content" not in responses[status] or "Ration-Reason" in reply.headers
        return reply

    def parts(self):
        yield from self.document["components"]["headers"]
        for path, method in self.operations:
            for status, response in self.operation(path, method)["responses"].items():
                yield path, method, status
                for content in response.get("content", {}).values():
                    yield from parts_listed(content["schema"])


def parts_listed(schema):
    for name, field in schema.get("properties", {}).items():
        yield schema["title"], name
        yield from ((schema["title"], name, word) for word in field.get("enum", []))
        yield from parts_listed(field)
    for inner in schema.get("oneOf", []) + ([schema["items"]] if "items" in schema else []):
        yield from parts_listed(inner)


def parts_used(schema, value):
    for choice in schema.get("oneOf", []):
        if Draft202012Validator(choice).is_valid(value):
            yield from parts_used(choice, value)
    for item in value if "items" in schema else []:
        yield from parts_used(schema["items"], item)
    for name in value if "properties" in schema else []:
        yield schema["title"], name
        if "enum" in schema["properties"][name]:
            yield schema["title"], name, value[name]
        yield from parts_used(schema["properties"][name], value[name])


@pytest.fixture(scope="module")
def server(program, tmp_path_factory):
    with launcher(program, tmp_path_factory.mktemp("openapi")) as launch:
        yield launch("--legacy-headers", "--memory", "64KiB", policy=POLICY)


@pytest.fixture
def api(server):
    return Description(server.ask(request("GET", "/v1/openapi.json")).json)


def test_its_schemas_are_valid_and_its_operations_distinct(api):
    assert api.document["openapi"].startswith("3.1.")
    for schema in api.document["components"]["schemas"].values():
        Draft202012Validator.check_schema(api.expand(schema))
    assert len({api.operation(*each)["operationId"] for each in api.operations}) == len(
        api.operations)


def test_it_lists_the_servers_paths_and_methods(api, server):
    served = server.post("/nothing").problem(404).split("the paths are ")[1].split(", ")
    assert sorted(served) == sorted(api.document["paths"])
    for path, methods in api.document["paths"].items():
        reply = server.ask(request("PATCH", path))
        if "any method" in methods.get("get", {}).get("description", ""):
            assert reply.status == 200
        else:
            assert set(reply.headers["Allow"].lower().split(", ")) - {"head"} == set(methods)


def test_it_accepts_the_bodies_that_the_server_does(api, server):
    fields = FIELDS | {"ticket": server.post("/v1/check", "job=bodies").json["ticket"]}
    listed = api.document["components"]["schemas"]["BatchItem"]["properties"]
    assert listed.keys() == fields.keys() | {"op"}
    changes = [{name: value} for name, value in fields.items()] + [
        {}, {"unknown": 1}, {"cost": -1}, {"cost": 10**15 + 1}, {"cost": "1"}, {"rules": []},
        {"attributes": {"a": None, "b": True, "c": 0.5}}, {"attributes": {"a": []}},
        {"attributes": {str(n): "" for n in range(65)}},
        {"latency": -1}, {"ok": "yes"}, {"ticket": ""}, {"idempotency_key": ""},
        {"duration": "0s"}, {"duration": ""}, {"duration": -1}, {"duration": True},
        {"duration": 31 * 86400 + 1}]
    for op in listed["op"]["enum"]:
        content = api.operation(f"/v1/{op}", "post")["requestBody"]["content"]
        schema = content["application/json"]["schema"]
        least = {name: fields[name] for name in schema.get("required", [])}
        if op == "settle":  # its cost may be in any attribute, which no schema can say
            least["cost"] = 0
        for body in [{}] + [least | change for change in changes]:
            is_valid = Draft202012Validator(schema).is_valid(body)
            assert (server.post(f"/v1/{op}", body).status != 400) == is_valid, (op, body)


def provoke_errors(api, server, locked):
    for path, method in api.operations:
        def ask(target, query="", headers=None, body=""):
            sent = request(method.upper(), path + query, body, headers)
            api.check(path, method, target.ask(sent))

        ask(locked)
        ask(server, headers={"Origin": "http://other.example"})
        ask(server, headers={"Large": "x" * 70000})
        ask(server, "?cost=x", {"Size": "x"})
        if method == "post":
            ask(server, headers={"Content-Type": "text/plain"}, body="text")
    api.check("/v1/check", "post", server.ask(request("GET", "/v1/check")))


def provoke_decisions(api, server, **attributes):
    query = urlencode(attributes)
    for path in ("/v1/auth", "/v1/auth/nginx"):
        api.check(path, "get", server.ask(request("GET", path, headers=attributes)))
    api.check("/v1/peek", "get", server.ask(request("GET", f"/v1/peek?{query}")))
    for op in ("peek", "check"):
        api.check(f"/v1/{op}", "post", server.post(f"/v1/{op}", query))
    api.check("/v1/batch", "post",
              server.post("/v1/batch?separate=true", [{"op": "peek", "attributes": attributes}]))


def provoke_returns(api, server, ticket):
    for op, form in [("renew", f"ticket={ticket}"), ("settle", f"ticket={ticket}&cost=1"),
                     ("renew", f"ticket={ticket}"), ("pause", "held=a&rules=held&duration=1h")]:
        api.check(f"/v1/{op}", "post", server.post(f"/v1/{op}", form))


def key_without_room(server, name="full"):
    numbers = iter(range(10**9))

    def find():
        batch = [{"attributes": {name: next(numbers)}} for _ in range(1000)]
        last = server.post("/v1/batch", batch).json[-1]
        return (not last["allowed"] or "uncounted" in last) and batch[-1]["attributes"][name]
    return until(find)


def provoke_unrecorded(api, server, ticket):
    """For a server without its Redis, whose room to note what it owes runs out."""
    numbers = iter(range(10**9))
    until(lambda: "status" in server.post("/v1/batch", [
        {"op": "pause", "rules": ["held"], "duration": 60, "attributes": {"held": next(numbers)}}
        for _ in range(1000)]).json[-1])
    provoke_returns(api, server, ticket)


def provoke_draining(api, server):
    connection = server.connect()
    connection.send(request("GET", "/readyz") + b"G")
    assert connection.read().status == 200
    server.process.send_signal(signal.SIGTERM)

    def is_stopping():
        reply = connection.ask(request("GET", "/readyz")[1:] + b"G")
        return api.check("/readyz", "get", reply).status == 503
    until(is_stopping)
    connection.close()
    server.process.wait(PATIENCE_SECONDS)


def test_replies_use_all_that_it_lists_and_nothing_else(api, server, serve):
    provoke_errors(api, server, serve("--token", "sesame"))
    for path in ("/v1/limits", "/v1/openapi.json", "/healthz", "/readyz"):
        api.check(path, "get", server.ask(request("GET", path)))
    ticket = api.check("/v1/check", "post", server.post("/v1/check", "job=a")).json["ticket"]
    for op, form in [("release", f"ticket={ticket}"), ("charge", "user=a"), ("refund", "user=a"),
                     ("reset", "user=a&rules=user"), ("report", "user=a"),
                     ("batch", json.dumps([{}, {"rules": ["unknown"]}]))]:
        api.check(f"/v1/{op}", "post", server.post(f"/v1/{op}", form))
    for _ in range(2):
        api.check("/v1/check", "post", server.post("/v1/check", "idempotency_key=a&user=bob"))
        provoke_decisions(api, server, user="ann")
        provoke_decisions(api, server, tenant="b")
    ticket = server.post("/v1/check", "held=a").json["ticket"]
    provoke_returns(api, server, ticket)
    provoke_decisions(api, server, held="a")
    key = key_without_room(server)
    provoke_decisions(api, server, full=key)
    api.check("/v1/charge", "post", server.post("/v1/charge", f"full={key}"))
    provoke_decisions(api, server, lax=key_without_room(server, "lax"))

    with socket.socket() as no_redis:
        no_redis.bind(("127.0.0.1", 0))
        alone = serve("--redis", "redis://127.0.0.1:%d" % no_redis.getsockname()[1],
                      "--memory", "64KiB",
                      policy=POLICY.replace("1/year}", "1/year, durable: true}"))
        api.check("/v1/limits", "get", alone.ask(request("GET", "/v1/limits")))
        provoke_decisions(api, alone, size=1)
        provoke_decisions(api, alone, full="a")
        provoke_unrecorded(api, alone, ticket)
    distrustful = serve(policy=POLICY.replace("127.0.0.1", "10.0.0.1"))
    provoke_decisions(api, distrustful)
    provoke_draining(api, distrustful)
    assert set(api.parts()) - api.used == set()
