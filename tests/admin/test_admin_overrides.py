"""/v1/overrides, and the commands that ask the admin listener."""

import contextlib
import json
import re
import shlex
import subprocess

import pytest
from admin_peer import FREE, PRO
from harness import PATIENCE_SECONDS, Connection, environment, post, request


@pytest.fixture
def run(program):
    def run_command(admin, *arguments, code=0):
        done = subprocess.run([program, *arguments], capture_output=True, text=True, check=False,
                              timeout=PATIENCE_SECONDS,
                              env=environment({"RATION_ADMIN_SERVER": admin.address}))
        assert done.returncode == code, done.stderr
        return done.stderr if code else done.stdout
    return run_command


def test_raise_ban_exempt_and_remove(admin):
    key = {"rule": "user", "attributes": {"user": "ann"}}
    assert admin.check(3, user="ann") == [True, True, False]
    raised = admin.override(**key, limit="9/day", burst=3, note="Line 1\nLine 2").json
    assert raised.items() >= {"rule": "user", "key": "user=ann", "limit": "9/day", "burst": 3,
                              "expires": pytest.approx(raised["created"] + 3600, abs=0.01),
                              "in_force": True}.items()
    assert raised in admin.get("/v1/overrides")["overrides"]
    assert admin.check(2, user="ann") == [True, False]
    rule = admin.explain(user="ann")["rules"]["user"]
    assert (rule["override"], rule["limit"], rule["use"]["size"]) == (raised, "9/day", 3)

    assert admin.override(**key, kind="ban", dry_run=True).json["replaces"] == raised
    assert raised in admin.get("/v1/overrides")["overrides"]
    exempt = admin.override(**key, kind="exempt", duration=None, expires=raised["expires"]).json
    assert [exempt[name] for name in ("id", "expires", "replaces")] == [
        raised["id"], raised["expires"], raised]
    assert admin.explain(user="ann")["rules"]["user"]["status"] == "exempt"
    assert all(admin.check(20, user="ann"))
    admin.override(**key, kind="ban")
    assert admin.explain(user="ann")["rules"]["user"]["use"]["reason"] == "blocked"
    assert admin.delete("/v1/overrides", key).json["kind"] == "ban"
    assert admin.delete("/v1/overrides/" + raised["id"]).problem(404)
    assert ('override set rule="user" key="user=ann" kind="limit" limit="9/day" duration="1h" '
            r'note="Line 1\nLine 2"') in admin.server.log
    assert 'override removed rule="user" key="user=ann" kind="ban"' in admin.server.log


def test_a_secret_key_is_overridden_from_the_list(admin):
    admin.check(3, api_key=FREE, path="/api/x")
    [denied] = [key for key in admin.get("/v1/denials")["top"] if key["rule"] == "api"]
    override = admin.override(key_id=denied["key_id"], key="a false label", kind="exempt").json
    assert (override["rule"], override["key"]) == ("api", "api_key=sk_l...62201")
    assert admin.check(api_key=FREE, path="/api/x") == [True]
    assert admin.delete("/v1/overrides/" + denied["key_id"]).status == 200
    assert admin.check(api_key=FREE, path="/api/x") == [False]
    assert FREE not in admin.server.log


@pytest.mark.parametrize("fields, cause", [
    ({"rule": None}, "give a rule"),
    ({"rule": "usr"}, "the policy has api, user, login, watch"),
    ({"rule": "login", "attributes": {"who": "a"}}, 'counts by "ip"'),
    ({"rule": "watch"}, "one counter for everybody"),
    ({"attributes": {"user": "a", "ip": "::1"}}, 'does not count by "ip"'),
    ({"attributes": {"user": []}}, "a string or an integer"),
    ({"attributes": "user=a"}, "must be an object"),
    ({"key": "user=a"}, "only a label"),
    ({"key_id": "0" * 48}, "not both"),
    ({"key_id": "0" * 48, "attributes": None}, "not of the rule"),
    ({"key_id": "0" * 48, "attributes": None, "rule": None}, "fits no rule"),
    ({"key_id": "0" * 47, "attributes": None}, "48 hex digits"),
    ({"kind": "lift"}, "limit, exempt or ban"),
    ({"kind": "ban"}, "not two"),
    ({"limit": "5/month"}, "follows the calendar"),
    ({"duration": None}, "expires"),
    ({"duration": "60"}, "no unit"),
    ({"burst": 0}, "above 0"),
    ({"duration": True}, '"duration" must be a string'),
    ({"note": "x" * 501}, "500 bytes"),
    ({"attributes": {"user": " "}}, '"user" is blank'),
    ({"rule": "login", "attributes": {"who": "a", "ip": "192.0.2.300"}}, "is no address"),
    ({"expires": 4e9}, "not both"),
    ({"expires": 1e9, "duration": None}, "has passed"),
    ({"expires": "soon", "duration": None}, "Unix seconds"),
    ({"expires": 1e300, "duration": None}, "Unix seconds"),
    ({"dry_run": "no"}, "true or false"),
    ({"expiry": "1h"}, 'unknown field "expiry"'),
])
def test_a_wrong_override_changes_nothing(admin, fields, cause):
    before = admin.get("/v1/overrides")["overrides"]
    good = {"rule": "user", "attributes": {"user": "a"}, "limit": "5/day"}
    assert cause in admin.override(**good | fields).problem(400)
    assert admin.get("/v1/overrides")["overrides"] == before


@pytest.mark.parametrize("body", ["", "[]", "rule=api", f'{{"attributes": {{"api_key": "{FREE}'])
def test_a_body_that_is_no_object(admin, body):
    assert FREE not in admin.post("/v1/overrides", body).problem(400)


def test_a_network_is_banned_by_a_command_and_outlasts_a_restart_and_a_move(serve, run, tmp_path):
    def allowed(admin):
        return [admin.check(action="login", who="ann", ip=ip)[0]
                for ip in ("198.51.100.7", "2001:db8:1::1", "198.51.101.7")]

    first = serve("--state", tmp_path / "state.db")
    terms = "--ban", "--for", "1d", "--note", "Botnet"
    for network in "198.51.100.0/24", "2001:db8::/32":
        assert f"who=* ip={network}" in run(first, "override", "set", "login", "who=*",
                                            f"ip={network}", *terms)
    assert "is blank" in run(first, "override", "set", "login", "who=", "ip=::1", *terms, code=2)
    assert re.search(r"banned by an override(.|\n)*set on who=\* ip=198.51.100.0/24",
                     run(first, "explain", "action=login", "who=a", "ip=198.51.100.7"))
    items = first.get("/v1/export")["items"]
    first.server.stop()

    restarted, other = serve("--state", tmp_path / "state.db"), serve()
    assert other.post("/v1/import", {"items": items}).status == 200
    for admin in restarted, other:
        assert allowed(admin) == [False, False, True]
        assert [(each["network"], each["in_force"])
                for each in admin.get("/v1/overrides")["overrides"]] == [(True, True)] * 2
    assert re.search("REPLACES +banned .*: Botnet", run(
        other, "override", "set", "login", "who=*", "ip=2001:db8::/32", "--exempt", "--for", "1h"))
    run(other, "override", "remove", "login", "who=*", "ip=198.51.100.0/24")
    assert allowed(other)[:2] == [True, True]


def test_a_raised_limit_tells_how_to_lift_a_block(admin, run):
    attempt = {"action": "login", "who": "cy", "ip": "192.0.2.1"}
    key = {"rule": "login", "attributes": {"who": "cy", "ip": "192.0.2.1"}}
    assert "neither blocked nor paused" in admin.post("/v1/unblock", key).problem(404)
    assert admin.check(2, **attempt) == [True, False]
    text = run(admin, "override", "set", "login", "who=cy", "ip=192.0.2.1", "--limit", "3/day",
               "--for", "1h")
    assert "The key stays blocked for 2d" in text
    assert admin.check(**attempt) == [False]
    assert "No longer blocked by rule login" in run(admin, *shlex.split(text.splitlines()[-1])[1:])
    assert admin.check(4, **attempt) == [True, True, True, False]
    assert 'block lifted rule="login" key="who=cy ip=192.0.2.1"' in admin.server.log


@pytest.mark.parametrize("key, warning", [
    ({"rule": "user", "attributes": {"user": "10.0.0.0/8"}}, "Only a rule's ip takes a network"),
    ({"rule": "user", "attributes": {"user": "bot-*"}}, "no pattern"),
    ({"rule": "watch"}, "is a shadow"),
])
def test_a_ban_that_stops_fewer_than_it_seems_to_has_a_warning(admin, key, warning):
    assert warning in admin.override(**key, kind="ban", dry_run=True).json["warning"]


def test_a_route_and_blocks_in_a_network_have_a_warning_and_credentials_a_mask(serve):
    admin = serve(policy="attributes: {token: {header: Authorization}, id: {cookie: id}}\nrules:\n"
                         "- {name: page, match: {path: '/users/{id}'}, key: [path], limit: 1/h}\n"
                         "- {name: r, match: {token: '*', id: '*'}, key: [ip], limit: 1/h,"
                         " block_for: 1h}")
    assert "that very path" in admin.override(
        rule="page", attributes={"path": "/users/{id}"}, kind="ban").json["warning"]
    assert admin.check(2, token="Bearer sk_live_12", id="sk_live_34", ip="10.0.0.1") == [
        True, False]
    assert "blocked stay so" in admin.override(
        rule="r", attributes={"ip": "10.0.0.0/8"}, kind="limit", limit="9/h").json["warning"]
    denials = str(admin.get("/v1/denials"))
    assert "sk..." in denials and "sk_live" not in denials


def test_the_way_from_a_denial_to_an_override_by_commands(serve, run, tmp_path):
    admin = serve()
    pairs = [f"api_key={FREE}", "path=/api/x"]
    assert run(admin, "explain", *pairs).startswith("ALLOWED: 2 remaining.\n")
    admin.check(5, api_key=FREE, path="/api/x")
    text = run(admin, "explain", *pairs, "usr=\033[2J")
    assert text.startswith('DENIED: The limit "api" is used up.') and FREE not in text
    for line in ("Rule api DENIES it", "key +api_key=sk_l...62201", "use +2 of 2 used",
                 "frees up +in 12h for this request, and fully in 1d", "3 times in 1s .limit.",
                 "user: user is missing", r"plan=free \(found by api_key\)", "usr is not used"):
        assert re.search(line, text), text

    remedy = shlex.split(text.splitlines()[-1])[1:]
    assert "exempt for 1h, until " in run(admin, *remedy, "--note", "Ticket \033[2J4711")
    assert "Rule api exempts this key" in run(admin, "explain", *pairs)
    listed = run(admin, "override", "list")
    assert "Rule api, api_key=sk_l...62201" in listed and "4711" in listed and "\033" not in listed
    assert json.loads(run(admin, "override", "list", "--json"))["overrides"][0]["kind"] == "exempt"
    assert json.loads(run(admin, "explain", "--json", *pairs))["decision"]["allowed"]

    run(admin, "override", "set", "api", f"api_key={PRO}", "--limit", "9/day", "--for", "90min")
    assert run(admin, "override", "remove", "api", f"api_key={PRO}").startswith("Removed")
    (tmp_path / "policy.yaml").write_text("rules: []")
    admin.post("/v1/reload")
    assert "NOT IN FORCE" in run(admin, "override", "list")
    run(admin, "override", "remove", "--key-id", remedy[4])
    assert run(admin, "override", "list") == "There are no overrides.\n"


def test_a_long_list_comes_in_pages(serve, run, tmp_path):
    (tmp_path / "token").write_text("open-sesame")
    admin = serve()
    keys = []
    with contextlib.closing(Connection(admin.address)) as connection:
        while len(keys) < 1003:
            if len(keys) == 1000:
                whole = admin.get("/v1/overrides")
                assert (len(whole["overrides"]), whole["next"]) == (1000, None)
            order = {"rule": "user", "attributes": {"user": len(keys)}, "kind": "ban"}
            made = connection.ask(post("/v1/overrides", order | {"duration": "1h"}))
            keys.insert(0, made.json["key"])
    first = admin.get("/v1/overrides")
    second = admin.get(f"/v1/overrides?limit=2&cursor={first['next']}")
    last = admin.get(f"/v1/overrides?cursor={second['next']}")
    assert [each["key"] for page in (first, second, last) for each in page["overrides"]] == keys
    assert (first["total"], last["next"], admin.metrics()["overrides"]) == (1003, None, 1003)
    for query in "limit=0", "limit=1001", "cursor=x":
        assert admin.ask(request("GET", f"/v1/overrides?{query}")).problem(400)

    command = ["override", "list", "--admin-token-file", tmp_path / "token"]
    assert re.findall(r"^Rule user, (.*)", run(admin, *command), re.M) == keys
    listed = json.loads(run(admin, *command, "--json"))["overrides"]
    assert listed == first["overrides"] + second["overrides"] + last["overrides"]


def test_explain_says_when_the_policy_replaces_what_was_given(admin, run):
    assert run(admin, "explain", f"api_key={FREE}", "plan=pro").startswith(
        "NOTE: the plan that you gave is ignored; the policy finds it from api_key.\n")
    assert "ignored" not in run(admin, "explain", f"api_key={PRO}", "plan=pro")


@pytest.mark.parametrize("who, is_spelt_out", [
    ("ann@example.com", True), ("ann --for=9d", False), ("$(ann)", False), ("", False)])
def test_the_suggested_command_lifts_the_denial(admin, run, who, is_spelt_out):
    login = {"action": "login", "who": who, "ip": "2001:db8::1"}
    assert admin.check(2, **login) == [True, False]
    remedy = run(admin, "explain", *map("=".join, login.items())).splitlines()[-1]
    assert ("--key-id" not in remedy) == is_spelt_out
    run(admin, *shlex.split(remedy)[1:])
    assert admin.check(**login) == [True]


@pytest.mark.parametrize("line, cause", [
    ("override", "set, list, remove or unblock"),
    ("override set user user=a --for 1h", "one of --limit, --exempt and --ban"),
    ("override set user user=a --ban", "--for 1h"),
    ("override set user=a --ban --for 1h", "name the rule"),
    ("override set user user=a user=b --ban --for 1h", "twice"),
    ("override set user user=a --limit 5/month --for 1h", "follows the calendar"),
    ("override remove user user=nobody", "no override"),
    ("override remove user user=a --ban", "only with set"),
    ("override list user", "no rule or key"),
    (f"explain {FREE}", '"sk_l..." is not NAME=VALUE'),
    ("explain --rules absent", "unknown rule"),
])
def test_a_wrong_command(admin, run, line, cause):
    assert cause in run(admin, *line.split(), code=2)


def test_the_commands_with_a_token_or_the_wrong_listener(serve, run, tmp_path):
    (tmp_path / "token").write_text("open-sesame\r\n")
    admin = serve("--admin", f"unix:{tmp_path}/a", "--admin-token-file", tmp_path / "token")
    assert "a token is needed" in run(admin, "override", "list", code=2)
    assert "wrong" in run(admin, "explain", "--admin-token", "guess", code=2)
    assert "no rule limits" in run(admin, "explain", "--admin-token-file", tmp_path / "token")
    assert "no admin listener" in run(admin, "explain", "--server", admin.server.address, code=2)
    assert "cannot ask" in run(admin, "explain", "--server", f"unix:{tmp_path}/none", code=2)
