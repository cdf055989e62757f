"""Usage is listed to bill from, and moves to another deployment."""

import csv
import json
import time

import pytest
from harness import request
from plan_peer import POLICY, STORES, key_of

DAY = 86400
START = 1577836800 + (int(time.time()) - 1577836800) // (400 * DAY) * 400 * DAY
END = START + 400 * DAY


def add_past(node, account, used):
    """Gives the account a window before the present one."""
    [item] = [item for item in node.get("/v1/export?cursor=usage:quota/")["items"]
              if item["attributes"] == {"account": account}]
    item["periods"] = [item["periods"][0] | {
        "first_start_us": 0,
        "start_us": (START - 400 * DAY) * 10**6, "end_us": START * 10**6, "used": used,
        "counted": 0, "changed_us": (START - DAY) * 10**6}]
    assert node.post("/v1/import", {"items": [item]}).json == {"items": 1}


@pytest.mark.parametrize("kind", STORES)
def test_every_key_is_listed_once_with_its_total(start, store_flags, kind):
    node = start(*store_flags(kind))
    uses = {f"c{number}": number + 1 for number in range(1300)}
    for accounts in list(uses)[:650], list(uses)[650:]:
        node.enrol(dict.fromkeys(accounts, {"quota": "1M"}))
        node.server.post("/v1/batch", [
            {"attributes": {"api_key": key_of(name)}, "cost": uses[name]} for name in accounts])
    assert node.totals() == uses
    assert node.usage("&account=c6") == [
        {"attributes": {"account": "c6"}, "start": START, "end": END, "used": 7, "limit": 10**6}]
    nearest = sorted((row["used"] for row in node.usage("&nearest=3")), reverse=True)
    assert nearest[:3] == [1300, 1299, 1298]
    listed = csv.DictReader(node.command("usage", "quota", "--csv").stdout.splitlines())
    assert sorted((row["account"], int(row["used"])) for row in listed) == sorted(uses.items())


def test_the_command_shows_any_window_and_keeps_text_as_text(start):
    node = start()
    node.enrol({"=SUM(A1)": {"plan": "pro"}, 'a, "b"': {"plan": "internal"}})
    node.decide("check", "=SUM(A1)", cost=12)
    node.decide("check", 'a, "b"', cost=5000)
    add_past(node, "=SUM(A1)", 7)

    def as_csv(*words):
        done = node.command("usage", "quota", "--csv", *words)
        header, *rows = csv.reader(done.stdout.splitlines())
        assert header == ["account", "start", "end", "used", "limit"]
        return sorted((row[0], *row[3:]) for row in rows)
    assert as_csv() == [("'=SUM(A1)", "12", "10"), ('a, "b"', "5000", "")]
    assert as_csv("--at", str(START - 1)) == [("'=SUM(A1)", "7", "10")]
    assert as_csv("--at", "all", "account==SUM(A1)") == [
        ("'=SUM(A1)", "12", "10"), ("'=SUM(A1)", "7", "10")]
    assert as_csv("--at", "2001-01-01") == []
    times = [time.strftime("%FT%TZ", time.gmtime(each)) for each in (START, END)]
    _, line = node.command("usage", "quota", 'account=a, "b"').stdout.splitlines()
    assert line.split(None, 4) == [*times, "5,000", "unlimited", r'account="a, \"b\""']
    assert json.loads(node.command("usage", "quota", "--json").stdout)["usage"] == node.usage()


def test_a_secret_key_is_masked_and_still_told_from_others(start):
    node = start()
    for token, cost in ("sk_live_0123456789", 1), ("sk_live_9876543210", 2):
        node.server.post("/v1/check", f"token={token}&cost={cost}")
    rows = node.usage(rule="tokens")
    assert {row["attributes"]["token"] for row in rows} == {"sk_l...7ca9e5", "sk_l...c4fe94"}
    assert rows[0]["id"] != rows[1]["id"]
    assert node.usage("&token=sk_live_9876543210", "tokens") == [
        row for row in rows if row["used"] == 2]
    for words in ["usage", "tokens", "--csv"], ["export"]:
        assert "sk_l..." in (text := node.command(*words).stdout) and "sk_live" not in text


def test_a_wrong_question_is_refused_with_its_cause(start):
    node = start()
    for query, status, words in [
            ("", 400, "name the rule"), ("rule=nope", 404, "no rule"),
            ("rule=rate", 400, "give it a history"), ("rule=quota&at=31/1/27", 400, "not a time"),
            ("rule=quota&acount=a", 400, '"acount"'), ("rule=quota&cursor=zz", 400, "no cursor"),
            ("rule=quota&nearest=0", 400, "from 1"), ("rule=quota&format=xml", 400, "json or csv")]:
        assert words in node.ask(request("GET", f"/v1/usage?{query}")).problem(status)
    done = node.command("usage", "rate", "--csv")
    assert (done.returncode, done.stdout) == (2, "") and "history" in done.stderr


def fill(node):
    node.enrol({"acme": {"quota": "20", "name": "Acme\nÖl"}, "initech": {}, "banned": {}})
    node.decide("check", "acme", cost=15)
    node.decide("check", "initech", cost=10)
    add_past(node, "acme", 7)
    assert node.override(rule="quota", attributes={"account": "banned"}, kind="ban").status == 200
    assert node.override(rule="rate", attributes={"api_key": key_of("acme")}, limit="5/s", burst=50,
                         note="Why").status == 200


@pytest.mark.parametrize("kind", ["redis", "cluster"])
def test_a_deployment_moves_from_a_state_file_with_its_quotas(start, store_flags, kind):
    old = start(*store_flags("state"))
    fill(old)
    old.server.await_log("share=1.0 ")
    old.server.stop()
    old = start(*store_flags("state"))
    exported = old.command("export")
    assert "does not move: rate, slots\n" in exported.stderr and "sk_live" not in exported.stdout

    new = start(*store_flags(kind))
    done = new.command("import", "-", text=exported.stdout)
    assert done.stdout == "Imported 6 rows, 2 overrides and the usage of 2 keys.\n", done.stderr

    def in_order(node):
        return sorted(node.usage("&at=all"), key=lambda row: row["used"])
    assert in_order(new) == in_order(old) and new.rows("customers") == old.rows("customers")
    assert new.decide("check", "initech")["denied_by"] == ["quota"]
    assert new.decide("check", "banned")["reason"] == "blocked"
    assert [rule["remaining"] for rule in new.decide("check", "acme")["rules"]] == [49, 4]

    old.decide("check", "acme", cost=2)
    for _ in range(2):
        assert new.command("import", "-", text=old.command("export").stdout).returncode == 0
        assert new.totals() == {"acme": 18, "initech": 10}
    assert new.decide("check", "acme", cost=2)["remaining"] == 0
    new.server.await_log("share=1.0 ")
    assert new.server.log.count("share of a limit reached") == 1


def test_an_import_that_is_refused_names_its_line_and_changes_nothing(start, tmp_path):
    old = start()
    fill(old)
    text = old.command("export").stdout
    lines = text.splitlines(keepends=True)
    new = start()

    def line_of(words):
        return next(number for number, line in enumerate(lines, 1) if words in line)
    for damaged, place, words in [
            (text.replace('"quota":"20"', '"quota":"lots"'), line_of('"quota":"20"'), '"lots"'),
            (text.replace('"used":15', '"used":-15'), line_of('"used":15'), "a period's use"),
            (text.replace('"used":15', '"used":"x"'), line_of('"used":15'), "Expected integer"),
            (text.replace('"ban"', '"bun"'), line_of('"ban"'), "the kind"),
            (text.replace('"rule":"rate"', '"rule":"gone"'), line_of('"rule":"rate"'), '"gone"'),
            (text[:-30], len(lines) - 1, "cut short"), ("".join(lines[:-1]), None, "cut short"),
            ("".join(lines[:3] + lines[4:]), len(lines) - 1, "another number of items"),
            ("account,plan\n", 1, "not the start of an export"), ("", None, "empty"),
            (text.replace('"ration_export":1', '"ration_export":2'), 1, "newer"),
            (text * 2, len(lines) + 1, "one file at a time")]:
        done = new.command("import", "-", text=damaged)
        assert done.returncode == 2 and words in done.stderr, done.stderr
        assert f"standard input{f':{place}' if place else ''}: " in done.stderr
        assert done.stderr.endswith("Nothing was changed.\n")
    assert new.command("import", "-", "--dry-run", text=text).stdout.startswith("Would import 6")
    assert new.command("export").stdout.count("\n") == 2

    (tmp_path / "saved").write_text(text.replace("\n", "\r\n\r\n"), encoding="utf-16")
    assert new.command("import", tmp_path / "saved").returncode == 0
    assert new.totals() == old.totals()

    other = start(policy=POLICY.replace("10/400d", "10/300d"))  # the others reload it too
    assert "another name, period or key" in other.command("import", "-", text=text).stderr
    assert other.command("export").stdout.count("\n") == 2
