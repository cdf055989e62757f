"""Unfriendly requests. Each shape takes a size, and gives the bytes to send."""

import json
from dataclasses import dataclass

from capped import KIB, MIB
from envoy_wire import call, descriptor, field
from growth_files import colliding, filled
from harness import post, request
from resp_wire import command

HEAD_SIZE = 64 * KIB - 200
ACCENTS = "\u0301\u0316"  # out of order, so that normalising must sort them
WIDEST = "\ufdfa"  # NFKC makes 33 bytes of these 3


@dataclass(frozen=True)
class Shape:
    listener: str
    data: object
    limit: int
    is_served: bool = True
    # Of each write or gRPC frame, or 0. A request has only 10 seconds, so some 16,000 writes.
    piece_size: int = 0


def body(target, text):
    return lambda size: request("POST", target, text(size))


def headers(start, item, end="\r\n"):
    return lambda size: ("GET /v1/auth HTTP/1.1\r\nHost: localhost\r\n"
                         + filled(start, item, end)(size) + "\r\n").encode()


def attributes(count, size=1):
    """Names that differ only at their end."""
    return {f"{number:0{size}}": "v" * size for number in range(count)}


def value(name, unit):
    width = len(unit.encode())
    return lambda size: post("/v1/check", {"attributes": {name: unit * (size // width)}})


def tiny_chunks(size):
    start = request("POST", "/v1/check", "", {"Transfer-Encoding": "chunked"})
    return start + b"1\r\n&\r\n" * size + b"0\r\n\r\n"


def envoy_json(count):
    entries = [{"key": "k", "value": "v"}] * 64
    return post("/json", {"domain": "edge", "descriptors": [{"entries": entries}] * count})


def widest_batch(count):
    item = {"attributes": {"user": WIDEST * 330}}
    return post("/v1/batch", json.dumps([item] * count, ensure_ascii=False).encode())


OBJECTS = filled('{"attributes":[', "{},", "{}]}")
SHAPES = {
    "attributes of 8 KiB, JSON": Shape(
        "http", lambda n: post("/v1/check", {"attributes": attributes(n, 8000)}), 64),
    "attributes of 8 KiB, RESP": Shape("resp", lambda n: command(
        "RATION.CHECK", *[word for pair in attributes(n, 8000).items() for word in pair]), 64),
    "attributes of 8 KiB, gRPC": Shape(
        "grpc", lambda n: call(descriptor(**attributes(n, 8000)), domain="native"), 63),
    "value of accents to fold": Shape("http", value("user", ACCENTS), 8 * KIB),
    "value that grows when folded": Shape("http", value("user", WIDEST), 8 * KIB),
    "path that climbs": Shape("http", value("path", "/%41/.."), 8 * KIB),
    "tiny headers": Shape("http", headers("", "a:\r\n", ""), HEAD_SIZE),
    "repeated headers": Shape("http", headers("", "X-Forwarded-For: ::1\r\n", ""), HEAD_SIZE),
    "forwarded addresses": Shape("http", headers("X-Forwarded-For: ", "::1,"), HEAD_SIZE),
    "cookies": Shape("http", headers("Cookie: ", "a=;"), HEAD_SIZE),
    "forwarded query": Shape("http", headers("X-Forwarded-Uri: /?", "%41&"), HEAD_SIZE),
    "headers, a byte a write": Shape("http", headers("", "a:\r\n", ""), 16 * KIB, piece_size=1),
    "headers, 4 bytes a write": Shape("http", headers("a: ", "b"), HEAD_SIZE, piece_size=4),
    "query of rule names": Shape(
        "http", lambda size: post(filled("/v1/check?rules=r", ",r")(size)), HEAD_SIZE),
    "form of rule names": Shape("http", body("/v1/check", filled("rules=r", ",r")), MIB),
    "body in one-byte chunks": Shape("http", tiny_chunks, MIB),
    "body, 64 bytes a write": Shape("http", body("/v1/check", filled("", "&")), MIB, piece_size=64),
    "JSON of rule names": Shape(
        "http", body("/v1/check", filled('{"rules":["r"', ',"r"', "]}")), MIB),
    "JSON of empty objects": Shape("http", body("/v1/check", OBJECTS), MIB, False),
    "JSON of empty strings": Shape(
        "http", body("/v1/check", filled('{"rules":[""', ',""', "]}")), MIB, False),
    "JSON of colliding names": Shape("http", body("/v1/check", filled(
        '{"attributes":{', lambda n: f'"{colliding(n)}":1,', '"a":1}}')), MIB, False),
    "JSON nested 32 deep": Shape("http", body("/v1/check", filled(
        '{"rules":[', "[" * 30 + "]" * 30 + ",", "1]}")), MIB, False),
    "batch of empty items": Shape("http", lambda n: post("/v1/batch", [{}] * n), 1000),
    "batch of 64 attributes each": Shape(
        "http", lambda n: post("/v1/batch", [{"attributes": attributes(64)}] * n), 1000),
    "batch of values that grow when folded": Shape("http", widest_batch, 1000),
    "explain, rule names": Shape(
        "admin", body("/v1/explain", filled('{"rules":["r"', ',"r"', "]}")), MIB),
    "override, empty objects": Shape("admin", body("/v1/overrides", OBJECTS), MIB, False),
    "/json, descriptors": Shape("http", envoy_json, 256),
    "/json, empty objects": Shape(
        "http", body("/json", filled('{"descriptors":[', "{},", "{}]}")), MIB, False),
    "RESP, rule names": Shape("resp", lambda size: command(
        "RATION.CHECK", *["rules", "r," * 4000 + "r"] * (size // 8030)), MIB),
    "RESP, 1,000 keys": Shape("resp", lambda n: command("DEL", *range(n)), 1000),
    "RESP, 64 bytes a write": Shape("resp", lambda size: command(
        "DEL", *["k" * KIB] * (size // 1050)), MIB, piece_size=64),
    "RESP inline, 4 bytes a write": Shape("resp", lambda size: filled(
        "DEL", " " + "k" * 99, "\n")(size).encode(), 64 * KIB, piece_size=4),
    "gRPC, descriptors of one key": Shape("grpc", lambda n: call(*[descriptor(user="a")] * n), 256),
    "gRPC, descriptors of 64 entries": Shape(
        "grpc", lambda n: call(*[descriptor(**attributes(64))] * n), 256),
    "gRPC, unknown fields": Shape("grpc", lambda size: field(15, 1) * (size // 2), MIB - 5, False),
    "gRPC, 16 bytes a frame": Shape("grpc", lambda n: call(
        *[descriptor(user="a" * 4000)] * n), 256, piece_size=16),
}
