"""A client for each way to ask. `check` takes pairs of the attributes `use` and `id`, sends them
all before it reads, and says which were allowed. Any other outcome fails the test."""

import grpc
from envoy_wire import OK, OVER_LIMIT, Client, call, descriptor
from harness import PATIENCE_SECONDS, post, request
from resp_wire import command


class Check:
    listener = "http"

    def __init__(self, node):
        self.connection = node.connect(self.listener)

    def close(self):
        self.connection.close()

    def check(self, pairs):
        self.connection.send(b"".join(self.encode(*pair) for pair in pairs))
        return [self.is_allowed(self.connection.read()) for _ in pairs]

    def encode(self, use, key):
        return post("/v1/check", f"use={use}&id={key}")

    def is_allowed(self, reply):
        return {200: True, 429: False}[reply.status]


class Batch(Check):
    def check(self, pairs):
        items = [{"attributes": {"use": use, "id": key}} for use, key in pairs]
        return [item["allowed"] for item in self.connection.ask(post("/v1/batch", items)).json]


class ProxyAuth(Check):
    def encode(self, use, key):
        return request("GET", "/v1/auth", headers={
            "X-Forwarded-For": "192.0.2.1", "X-Forwarded-Method": "GET", "X-Forwarded-Uri": "/",
            "X-Forwarded-Host": "example.com", "X-Use": use, "X-Id": key})


class Resp(Check):
    listener = "resp"

    def encode(self, use, key):
        if use == "own":
            return command("RATION.TAKE", key, "2/s")
        return command("RATION.CHECK", "use", use, "id", key)

    def is_allowed(self, reply):
        return {1: True, 0: False}[reply[0]]


class Grpc:
    def __init__(self, node):
        self.client = Client(node.server, node.identity and grpc.ssl_channel_credentials(
            node.identity.cert.read_bytes()))

    def close(self):
        self.client.channel.close()

    def check(self, pairs):
        calls = [self.client.method.future(self.encode(*pair), PATIENCE_SECONDS) for pair in pairs]
        return [{OK: True, OVER_LIMIT: False}[each.result().code] for each in calls]

    def encode(self, use, key):
        if use == "own":
            return call(descriptor(id=key), domain="folder")
        return call(descriptor(use=use, id=key), domain="policy")


CLIENTS = [Check, Batch, ProxyAuth, Resp, Grpc]
