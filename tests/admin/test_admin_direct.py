"""Explaining and overriding Envoy's limits, RATION.TAKE and CL.THROTTLE."""

import contextlib
import hashlib
import shlex
import subprocess

import pytest
from admin_peer import FREE, POLICY, launch_admin
from harness import Connection, environment, launcher, until
from redis_servers import Redis

# Buckets that refill so slowly that counts stay exact.
EDGE = """domain: edge
descriptors:
  - {key: client, rate_limit: {name: per-key, unit: day, requests_per_unit: 2, BUCKET}}
  - {key: client, value: vip, rate_limit: {name: vip, unit: day, requests_per_unit: 9, BUCKET}}
  - {key: api_key, rate_limit: {unit: day, requests_per_unit: 1, BUCKET}}
  - {key: user, rate_limit: {name: user, unit: day, requests_per_unit: 1, BUCKET}}
  - {key: file, value: "/a/*", share_threshold: true,
     rate_limit: {name: files, unit: day, requests_per_unit: 1, BUCKET}}
  - {key: quota, quota_mode: true, rate_limit: {name: quota, unit: day, requests_per_unit: 0}}
  - key: plan
    descriptors: [{key: team, rate_limit: {name: team, unit: day, requests_per_unit: 1, BUCKET}}]
""".replace("BUCKET", "algorithm: token_bucket")
THROTTLE = "CL.THROTTLE {} 1 2 86400"


def direct_flags(folder):
    (folder / "envoy").mkdir(exist_ok=True)
    (folder / "envoy/edge.yaml").write_text(EDGE)
    return "--resp", "127.0.0.1:0", "--envoy-config", folder / "envoy"


@pytest.fixture(scope="module")
def node(program, tmp_path_factory):
    """One server for the file, whose tests use keys of their own."""
    folder = tmp_path_factory.mktemp("server")
    with launcher(program, folder) as launch:
        yield launch_admin(launch, *direct_flags(folder))


@pytest.fixture
def ration(program, node):
    def run(line):
        done = subprocess.run([program, *shlex.split(line)], capture_output=True, text=True,
                              env=environment({"RATION_ADMIN_SERVER": node.address}), timeout=30)
        return done.returncode, done.stdout + done.stderr
    return run


def command(admin, line, database=0):
    """The integers of the reply."""
    with contextlib.closing(Connection(admin.server.await_log(r"protocol on (\S+)")[1])) as resp:
        resp.send(f"SELECT {database}\r\n{line}\r\nQUIT\r\n".encode())
        return [int(word[1:]) for word in resp.input.read().split() if word.startswith(b":")]


def takes(admin, line, database=0):
    return command(admin, f"RATION.TAKE {line}", database)[0] == 1


def envoy_request(*descriptors, **fields):
    return {"domain": "edge", "descriptors": [
        {"entries": [{"key": key, "value": value} for key, value in each.items()]} | fields
        for each in descriptors]}


def envoy(admin, *descriptors, **fields):
    return admin.server.post("/json", envoy_request(*descriptors, **fields))


def override(admin, rule, attributes, **terms):
    reply = admin.override(rule=rule, attributes=attributes, **terms)
    assert reply.status == 200, reply.body
    return reply.json


def explain(admin, **question):
    reply = admin.post("/v1/explain", question)
    assert reply.status == 200, reply.body
    return reply.json["rules"]


def test_a_ban_holds_under_any_limit_in_its_own_database_and_command(node):
    ban = override(node, "RATION.TAKE", {"database": 12, "key": "ann"}, kind="ban")
    assert ban["direct"] and ban["in_force"]
    for limit in "5/s", "9/month ALGORITHM fixed_window", "7/h ALGORITHM sliding_log", "unlimited":
        assert not takes(node, f"ann {limit}", 12)
        assert all(takes(node, f"ann {limit}", database) for database in (0, 1, 120))
        assert takes(node, f"anna {limit}", 12)
    assert command(node, THROTTLE.format("ann"), 12)[0] == 0
    assert node.delete(f"/v1/overrides/{ban['id']}").status == 200
    assert takes(node, "ann 5/s", 12)


def test_an_id_is_as_the_stored_form_is_documented(node):
    texts = b"key", b"kim", b"database", b"200"
    name, key = (hashlib.blake2b(data, digest_size=16).hexdigest() for data in (
        b" CL.THROTTLE", b"".join(len(text).to_bytes(8, "little") + text for text in texts)))
    [found] = explain(node, command=THROTTLE.format("kim"), database=200)
    assert found["key_id"] == name[:16] + key


def test_throttle_replies_with_the_terms_in_force_and_keeps_the_use(node):
    def throttle():
        return command(node, THROTTLE.format("bo"))[:4]
    assert throttle() == [0, 2, 1, -1]
    override(node, "CL.THROTTLE", {"key": "bo"}, kind="exempt")
    assert [throttle() for _ in range(3)] == [[0, 2, 2, -1]] * 3
    override(node, "CL.THROTTLE", {"key": "bo"}, limit="1/h")
    assert throttle() == [0, 24, 22, -1]
    override(node, "CL.THROTTLE", {"key": "bo"}, limit="1/h", burst=5)
    assert throttle() == [0, 5, 2, -1]
    override(node, "CL.THROTTLE", {"key": "bo"}, kind="ban")
    assert throttle() == [1, 2, 0, pytest.approx(3600, abs=60)]


def test_a_limit_that_is_no_whole_count_in_a_period_is_shown_or_refused(node):
    override(node, "RATION.TAKE", {"key": "cy"}, limit="90/min")
    [hourly], [by_second] = (explain(node, command=f"RATION.TAKE cy 1/{unit}") for unit in "hs")
    assert (hourly["limit"], hourly["override"]["in_force"]) == ("5400/h", True)
    assert (by_second["limit"], by_second["override"]["in_force"]) == ("1/s", False)
    assert "not in force" in by_second["why"][-1]

    [found] = explain(node, envoy=envoy_request({"client": "cy"}))
    for key in {"key_id": found["key_id"]}, {"attributes": {"domain": "edge", "client": "cy"}}:
        assert "no whole count" in node.override(rule="per-key", limit="3/2d", **key).problem(400)


def test_an_envoy_key_is_named_in_any_order_and_answers_with_its_new_limit(node):
    team = {"plan": "free", "team": "red"}
    assert [envoy(node, team).status for _ in range(2)] == [200, 429]
    [denied] = [key for key in node.get("/v1/denials")["top"] if key["rule"] == "team"]
    raised = override(node, "team", {"team": "red", "domain": "edge", "plan": "free"}, limit="1/h")
    assert raised["id"] == denied["key_id"] and denied["direct"]
    [status] = envoy(node, team).json["statuses"]
    assert (status["currentLimit"]["requestsPerUnit"], status["limitRemaining"]) == (24, 22)

    override(node, "files", {"domain": "edge", "file": "/a/*"}, kind="ban")
    assert envoy(node, {"file": "/a/1"}).status == 429
    override(node, "edge", {"domain": "edge", "own": "1"}, kind="ban")
    own = {"limit": {"requestsPerUnit": 5, "unit": "DAY"}}
    assert [envoy(node, {"own": value}, **own).status for value in "12"] == [429, 200]


def test_an_exempt_quota_lets_the_request_pass_and_keeps_its_status(node):
    descriptors = {"quota": "a"}, {"quota": "b"}, {"client": "di"}
    assert envoy(node, *descriptors).status == 429
    override(node, "quota", {"domain": "edge", "quota": "b"}, kind="exempt")
    statuses = envoy(node, *descriptors).json["statuses"]
    assert [status["code"] for status in statuses] == ["OVER_LIMIT", "OK", "OK"]
    assert [envoy(node, *descriptors).status for _ in range(2)] == [200, 429]


def test_a_rule_and_a_direct_limit_of_one_name_stay_apart(node):
    assert override(node, "user", {"domain": "edge", "user": "eve"}, kind="ban")["direct"]
    assert not override(node, "user", {"user": "fay"}, kind="ban")["direct"]
    assert [envoy(node, {"user": user}).status for user in ("eve", "fay")] == [429, 200]
    assert node.check(user="eve") + node.check(user="fay") == [True, False]


@pytest.mark.parametrize("rule, attributes, complaint", [
    ("cl.throttle", {"key": "k"}, "direct limits of this node are CL.THROTTLE, RATION.TAKE"),
    ("CL.THROTTLE", {}, "counts by key"),
    ("CL.THROTTLE", {"user": "k"}, "counts by key"),
    ("CL.THROTTLE", {"key": "k", "user": "k"}, "counts by key"),
    *[("RATION.TAKE", {"key": "k", "database": n}, "from 1 to 255") for n in (0, 257, "03", "x")],
    ("per-key", {"client": "k"}, "give domain=edge"),
    ("per-key", {"domain": "other", "client": "k"}, "give domain=edge"),
    ("per-key", {"domain": "edge"}, "no key of"),
    ("per-key", {"domain": "edge", "client": "vip"}, "no key of"),
    ("per-key", {"domain": "edge", "client": "k", "user": "k"}, "no key of"),
    ("team", {"domain": "edge", "team": "k"}, "(plan, team)"),
    ("files", {"domain": "edge", "file": "/a/1"}, "file=/a/*"),
    ("user", {"who": "k"}, "it counts by user; and those values are no key"),
])
def test_values_that_name_no_key_are_refused(node, rule, attributes, complaint):
    assert complaint in node.override(rule=rule, attributes=attributes, kind="ban").problem(400)


@pytest.mark.parametrize("question, complaint", [
    ({"command": ""}, "give one CL.THROTTLE or RATION.TAKE"),
    ({"command": "DEL k"}, "give one CL.THROTTLE or RATION.TAKE"),
    ({"command": "RATION.TAKE k 1/s\r\nDEL k"}, "give one CL.THROTTLE or RATION.TAKE"),
    ({"command": "RATION.TAKE 'k 1/s"}, "quote"),
    ({"command": "CL.THROTTLE k"}, "wrong number of arguments"),
    ({"command": "CL.THROTTLE k 1 0 1"}, "count must be a whole number"),
    ({"command": "CL.THROTTLE k 1 1 1 -1"}, "refund"),
    ({"command": "RATION.TAKE k 1/s", "database": 256}, "from 0 to 255"),
    ({"command": "RATION.TAKE k 1/s", "cost": 2}, "give only"),
    ({"command": ["RATION.TAKE"]}, "as a string"),
    ({"envoy": []}, "as an object"),
    ({"envoy": {"domain": "edge"}}, "0 descriptors"),
    ({"envoy": envoy_request({"client": "k"}, isNegativeHits=True)}, "refund"),
])
def test_a_wrong_question_is_refused(node, question, complaint):
    assert complaint in node.post("/v1/explain", question).problem(400)


def test_explaining_gives_use_and_denials_and_changes_nothing(node):
    line = THROTTLE.format("'gus 1'")
    assert [command(node, line, 3)[0] for _ in range(3)] == [0, 0, 1]
    before = {name: value for name, value in node.metrics().items() if "_total" in name}
    [found] = explain(node, command=line, database=3)
    assert (found["status"], found["limit"]) == ("denies", "2/day")
    assert (found["key"], found["key_is_whole"]) == ("key=gus 1 database=3", False)
    assert (found["use"]["used"], [run["count"] for run in found["denials"]]) == (2, [1])
    for _ in range(3):
        assert explain(node, command=line)[0]["use"]["used"] == 0
        rules = explain(node, envoy=envoy_request({"client": "gus"}, {"no": "1"}, {"user": "gus"}))
        assert [(rule["name"], rule["use"]["used"]) for rule in rules] == [("per-key", 0),
                                                                           ("user", 0)]
    assert explain(node, envoy=envoy_request({"no": "1"})) == []
    assert explain(node, command="RATION.TAKE gus unlimited")[0]["status"] == "unlimited"
    by_policy = explain(node, envoy=envoy_request({"user": "gus"}) | {"domain": "other"})
    assert [rule["name"] for rule in by_policy if rule["status"] == "allows"] == ["user"]
    assert before.items() <= node.metrics().items()


@pytest.mark.parametrize("question, remedy", [
    ("--command 'RATION.TAKE hal 0/s' --database 7", "RATION.TAKE key=hal database=7 --exempt"),
    ("--domain edge no=1 , client=hal --cost 3", "per-key domain=edge client=hal --exempt"),
    ("--domain edge user=hal --cost 3", "user --key-id"),
    (f"--domain edge api_key={FREE} --cost 3", "edge.api_key --key-id"),
])
def test_the_command_line_ends_in_an_override_that_lets_the_request_through(
        ration, question, remedy):
    code, text = ration(f"explain {question}")
    last_line = text.splitlines()[-1].strip()
    assert code == 0 and text.startswith("DENIED") and FREE not in text
    assert last_line.startswith(f"ration override set {remedy}")
    assert ration(last_line.removeprefix("ration"))[0] == 0
    text = ration(f"explain {question}")[1]
    assert text.startswith("ALLOWED") and "exempts this key" in text


@pytest.mark.parametrize("line", ["--command x a=b", "--command x --domain d", "--database 1",
                                  "--command x --database 256", "--domain edge", "--domain d a"])
def test_the_command_line_refuses_flags_that_do_not_fit(ration, line):
    assert ration(f"explain {line}")[0] == 2


def test_secrets_stay_masked_and_a_reload_tells_what_is_in_force(serve, tmp_path):
    admin = serve(*direct_flags(tmp_path))
    masked = override(admin, "edge.api_key", {"domain": "edge", "api_key": FREE}, kind="ban")
    assert masked["key"] == "domain=edge api_key=sk_l...62201"
    assert envoy(admin, {"api_key": FREE}).status == 429
    override(admin, "CL.THROTTLE", {"key": FREE}, kind="ban")
    (tmp_path / "policy.yaml").write_text(POLICY.replace("attributes:",
                                                         "attributes:\n  key: {secret: true}"))
    (tmp_path / "envoy/edge.yaml").write_text(EDGE.replace("key: api_key", "key: other"))
    assert admin.post("/v1/reload").status == 200
    assert [(each["key"], each["in_force"]) for each in admin.get("/v1/overrides")["overrides"]] \
        == [("(holds a secret)", True), (masked["key"], False)]
    assert explain(admin, command=THROTTLE.format(FREE))[0]["key"] == "key=sk_l...62201"
    assert "no limit" in admin.override(key_id=masked["id"], kind="ban").problem(400)


def test_overrides_outlast_a_restart_even_without_their_limits(serve, tmp_path):
    state = "--state", tmp_path / "state.db"
    admin = serve(*state, *direct_flags(tmp_path))
    ban = override(admin, "CL.THROTTLE", {"key": "ida"}, kind="ban")
    override(admin, "per-key", {"domain": "edge", "client": "ida"}, limit="1/h")
    admin.server.kill()

    admin = serve(*state)
    assert [each["in_force"] for each in admin.get("/v1/overrides")["overrides"]] == [False, False]
    assert "no direct limits" in admin.override(rule="CL.THROTTLE", kind="ban").problem(400)
    assert "does not serve" in admin.override(key_id=ban["id"], kind="ban").problem(400)
    assert "--resp" in admin.post("/v1/explain", {"command": THROTTLE.format("ida")}).problem(400)
    admin.server.stop()

    admin = serve(*state, *direct_flags(tmp_path))
    assert command(admin, THROTTLE.format("ida"))[0] == 1
    assert envoy(admin, {"client": "ida"}).json["statuses"][0]["limitRemaining"] == 23


def test_overrides_and_use_are_those_of_all_nodes(serve, tmp_path):
    with Redis(tmp_path) as redis:
        flags = "--redis", redis.url, "--redis-timeout", "10s", *direct_flags(tmp_path)
        one, other = serve(*flags), serve(*flags)
        assert [takes(one, "jo 1/day") for _ in range(2)] == [True, False]
        [denied] = one.get("/v1/denials")["top"]
        assert other.override(key_id=denied["key_id"], key=denied["key"], limit="2/day").status \
            == 200
        until(lambda: takes(one, "jo 1/day"))
        [found] = explain(other, command="RATION.TAKE jo 1/day")
        assert (found["use"]["used"], found["override"]["key"]) == (2, "key=jo")

        descriptors = {"quota": "a"}, {"quota": "b"}, {"client": "jo"}
        assert envoy(other, *descriptors).status == 429
        override(one, "quota", {"domain": "edge", "quota": "a"}, kind="exempt")
        until(lambda: envoy(other, *descriptors).status == 200)
        override(one, "quota", {"domain": "edge", "quota": "a"}, kind="ban")
        assert envoy(one, *descriptors).status == 429
        assert explain(one, envoy=envoy_request({"client": "jo"}))[0]["use"]["used"] == 1
