"""Countries from a MaxMind DB, which these tests write in the published format."""

import ipaddress
import json
import struct
import subprocess

import pytest
from harness import launcher

NETWORKS = {
    "192.0.2.0/25": {"country": {"iso_code": "EE"}, "registered_country": {"iso_code": "US"}},
    "192.0.2.128/25": {"registered_country": {"iso_code": "NO"}},
    "198.51.100.0/24": {"country": "Estonia", "country_code": "EE"},
    "203.0.113.0/24": {"continent": {"code": "EU"}},
    "2001:db8::/48": {"country": {"iso_code": "NO"}},
}
POLICY = """
attributes: {country: {geoip: countries.mmdb, default: ZZ}}
rules:
  - {name: estonia, match: {country: EE}, limit: 9/s}
  - {name: norway, match: {country: [no]}, limit: 9/s}
  - {name: unknown, match: {country: ZZ}, limit: 9/s}
"""


def encode(value):
    if isinstance(value, dict):
        return bytes([7 << 5 | len(value)]) + b"".join(encode(k) + encode(v)
                                                       for k, v in value.items())
    if isinstance(value, str):
        return bytes([2 << 5 | len(value)]) + value.encode()
    return value


def database(networks):
    nodes, data = [[None, None]], b""
    for text, record in networks.items():
        network = ipaddress.ip_network(text)
        bits = f"{int(network[0]):0128b}"[:128 - network.max_prefixlen + network.prefixlen]
        node = nodes[0]
        for bit in map(int, bits[:-1]):
            if node[bit] is None:
                node[bit] = len(nodes)
                nodes.append([None, None])
            node = nodes[node[bit]]
        node[int(bits[-1])] = -16 - len(data)
        data += encode(record)
    count = len(nodes)
    tree = b"".join(struct.pack(">I", count if to is None else count - to if to < 0 else to)
                    for node in nodes for to in node)
    metadata = {"node_count": b"\xc4" + struct.pack(">I", count), "record_size": b"\xa1\x20",
                "ip_version": b"\xa1\x06", "binary_format_major_version": b"\xa1\x02",
                "binary_format_minor_version": b"\xa0", "build_epoch": b"\x01\x02\x01",
                "database_type": "Test", "languages": b"\x00\x04", "description": {}}
    return tree + bytes(16) + data + b"\xab\xcd\xefMaxMind.com" + encode(metadata)


@pytest.fixture
def countries(tmp_path):
    (tmp_path / "countries.mmdb").write_bytes(database(NETWORKS))
    return tmp_path / "countries.mmdb"


def test_an_address_gets_its_country_whatever_the_caller_says(ration, write, countries):
    wanted = {"192.0.2.127": "estonia", "[::ffff:192.0.2.1]:80": "estonia", "192.0.2.128": "norway",
              "198.51.100.9": "estonia", "2001:db8::1": "norway", "2001:db8:1::1": "unknown",
              "203.0.113.1": "unknown", "10.0.0.1": "unknown", "localhost": "unknown",
              "": "unknown"}
    write("policy.yaml", POLICY)
    steps = [{"attributes": {"ip": ip, "country": "EE"}} for ip in wanted]
    done = ration("test", "--print", write("s.yaml", {"policy": "policy.yaml", "steps": steps}))
    assert [[rule["name"] for rule in json.loads(line)["rules"]]
            for line in done.stdout.splitlines()] == [[name] for name in wanted.values()]


@pytest.mark.parametrize("spoil, cause", [
    (lambda path: path.unlink(), "No such file"),
    (lambda path: path.write_bytes(b""), "is no MaxMind DB"),
    (lambda path: path.write_bytes(path.read_bytes()[:-200]), "cut short"),
])
def test_a_bad_file_is_a_mistake(ration, write, countries, spoil, cause):
    spoil(countries)
    done = ration("lint", write("policy.yaml", POLICY))
    assert done.returncode != 0
    assert "policy.yaml:2:31: cannot read countries" in done.stderr and cause in done.stderr


def test_a_lack_of_descriptors_is_not_blamed_on_the_file(program, write, countries):
    done = subprocess.run(["prlimit", "--nofile=4", program, "lint", write("policy.yaml", POLICY)],
                          cwd=countries.parent, capture_output=True, text=True, timeout=30)
    assert '"countries.mmdb": Too many open files' in done.stderr


def test_a_file_that_is_overwritten_in_place_does_no_harm(program, tmp_path, countries):
    def rule_for(ip):
        return server.post("/v1/peek", f"ip={ip}").json["rules"][0]["name"]

    with launcher(program, tmp_path) as launch:
        server = launch(policy=POLICY)
        countries.write_bytes(b"")
        assert rule_for("192.0.2.1") == "estonia"
        countries.write_bytes(database({"192.0.2.0/24": {"country": {"iso_code": "NO"}}}))
        server.await_log("info reloaded")
        assert rule_for("192.0.2.1") == "norway"
