"""`ration table`, and the offline commands that take rows."""

import json

import pytest
from table_peer import KEY, POLICY, run

CSV = 'account,plan,quota,period_start\nacme,pro,,2027-01-31\n"Öl, Inc",free,5k,\n'
ROWS = {"acme": {"plan": "pro", "period_start": "2027-01-31"},
        "Öl, Inc": {"plan": "free", "quota": "5k"}}


@pytest.fixture
def table(program, node, tmp_path):
    def command(*words, file=None):
        if file is not None:
            (tmp_path / "a.csv").write_bytes(file.encode() if isinstance(file, str) else file)
        return run(program, "table", *words, "--server", node.address, folder=tmp_path)
    return command


def test_a_row_is_set_shown_and_removed(table):
    line = 'a/b  plan=pro  name="<b> \\x1b"\n'
    assert table("set", "customers", "a/b", "plan=pro", "name=<b> \x1b").stdout == "Set " + line
    assert table("get", "customers", "a/b").stdout == table("list", "customers").stdout == line
    assert json.loads(table("list", "customers", "--json").stdout)["rows"][0]["key"] == "a/b"
    assert "no such rows" in table("list", "customers", "--search", "free").stdout
    assert "plan, quota, period_start by account" in table("list").stdout
    assert table("remove", "customers", "a/b").stdout == "Removed " + line
    for words, cause in [(("get", "customers", "a/b"), "no row"), (("remove", "users"), "--all"),
                         (("set", "users", "a", "seats=x"), '"x"'), (("get", "users"), "NAME KEY"),
                         (("list", "users", "--replace"), "only with import")]:
        done = table(*words)
        assert done.returncode == 2 and cause in done.stderr


@pytest.mark.parametrize("file", [
    "\ufeff" + CSV.replace("\n", "\r\n") + "\r\n,,,\r\n",
    "Customers, Q1;;;\n\nAccount;Plan;QUOTA;Period Start\nacme; pro ;;2027-01-31\nÖl, Inc;free;5k",
    "account\tplan\tquota\tperiod_start\nacme\tpro\t\t2027-01-31\nÖl, Inc\tfree\t5k\t\n"
    .encode("utf-16"),
    ',plan,account,quota,period_start,\n0,pro,acme,,2027-01-31,\n1,free,"Öl, Inc",5k,,\n',
    CSV + CSV,
], ids=["excel", "title", "utf-16", "index", "joined"])
def test_a_file_is_imported_as_it_was_saved(table, node, file):
    done = table("import", "customers", "a.csv", file=file)
    assert done.stdout.startswith("Imported 2 rows into customers: 2 added, 0 changed"), done.stderr
    assert node.rows("customers") == ROWS


GOOD = "".join(f"u{number},1\n" for number in range(1200))


@pytest.mark.parametrize("name, file, cause", [
    ("users", f"user,seats\n{GOOD}bob,lots\n", 'a.csv:1202: in the column "seats"'),
    ("users", f"user,seats\n{GOOD}U7,2\n", "a.csv:1202: the key is the same as on line 9"),
    ("users", 'user,seats\nann,1\nbob,"2\n', "a.csv:3: a quote is never closed"),
    ("users", "user,seats\nann,1,000\n", "a.csv:2: column 3 has a value but no heading"),
    ("users", "user,seats\nann,1\nTotal\n", "a.csv:3: the line has one cell"),
    ("users", "user,seats\nann,1\n,2\n", "a.csv:3: the key is empty"),
    ("users", b"user,seats\nann,1\n\xd6l,2\n", "a.csv:3: the text is not UTF-8"),
    ("users", "user,seats,Seats\nann,1,2\n", "a.csv:1: columns 2 and 3 have the same name"),
    ("users", "seats,name\n1,ann\n", "a.csv:1: the first column is"),
    ("users", "user,seats\n", "there are no rows"),
    ("users", "", "there is no header"),
    ("keys", f"{KEY},acme\n", "a.csv:1: this looks like a row"),
    ("customers", "account,tier\nacme,pro\n", "like account,plan,quota,period_start"),
    ("customers", CSV + "c,pro,,31/01/2027\n", 'a.csv:4: in the column "period_start"'),
], ids=lambda value: str(value)[-24:])
def test_a_refused_import_names_line_and_cause_and_changes_nothing(table, node, name, file, cause):
    node.put(name, "old")
    before = node.rows(name)
    done = table("import", name, "a.csv", "--replace", file=file)
    assert done.returncode == 2 and cause in done.stderr and KEY not in done.stderr
    assert node.rows(name) == before


def test_quotes_and_line_breaks_in_a_cell_reach_the_server(table, node):
    table("import", "users", "a.csv", file='user,seats,note\na\\b,1,"say ""hi""\nthen"\n')
    assert node.rows("users") == {"a\\b": {"seats": "1", "note": 'say "hi"\nthen'}}


def test_what_an_import_takes_for_granted_is_noted(table, node):
    done = table("import", "customers", "a.csv",
                 file="Export\nname,account,plan,quota\nAcme,acme,pro,5\n,Total,,5\n")
    assert [line.removeprefix("note: a.csv:")[:26] for line in done.stderr.splitlines()] == [
        "2: this is taken for the h", "2: the keys are taken from", "2: there is no column peri",
        "4: this may be a sum, but "]
    assert node.rows("customers")["acme"] == {"name": "Acme", "plan": "pro", "quota": "5"}


def test_replace_removes_what_the_file_lacks_even_among_secret_keys(table, node):
    node.put_all("keys", {KEY: {"account": "acme"}, "sk_live_revoked": {"account": "acme"}})
    file = f"token,owner\n{KEY},acme\n" + GOOD
    outcome = {"added": 1200, "changed": 0, "unchanged": 1, "removed": 1,
               "notes": ['a.csv:1: the column "owner" is taken for account']}
    for flags, count in (["--dry-run"], 2), ([], 1201):
        done = table("import", "keys", "a.csv", "--replace", "--json", *flags, file=file)
        assert (json.loads(done.stdout), len(node.rows("keys"))) == (outcome, count)
    assert node.row("GET", "keys", "sk_live_revoked").status == 404
    assert table("remove", "keys", "--all").stdout == "Removed 1,201 rows from keys\n"


@pytest.fixture
def offline(program, tmp_path):
    (tmp_path / "p.yaml").write_text(POLICY)
    (tmp_path / "c.csv").write_text(CSV)
    (tmp_path / "k.csv").write_text(f"api_key,account\n{KEY},acme\n")
    (tmp_path / "bad.csv").write_text("account,quota\nacme,lots\n")
    return lambda *words, text=None: run(program, *words, text=text, folder=tmp_path)


def test_explain_lint_and_docs_understand_tables_without_a_server(offline):
    tables = ["--table", "customers=c.csv", "--table", "keys=k.csv"]
    explained = offline("explain", "--policy", "p.yaml", *tables, f"api_key={KEY}").stdout
    assert "100/month" in explained and "plan=pro (found in a table by account)" in explained
    assert KEY not in explained
    assert "the table keys gives account by api_key, and keeps its keys as digests" in offline(
        "lint", "p.yaml", *tables).stdout
    for flag, cause in [("customers=bad.csv", "bad.csv:2: "), ("client=c.csv", "reads no table"),
                        ("c.csv", "NAME=FILE"), ("keys=none.csv", "No such file")]:
        done = offline("lint", "p.yaml", "--table", flag)
        assert done.returncode == 2 and cause in done.stderr
    assert "is `pro` | 100 requests per month" in offline("docs", "p.yaml").stdout


def test_a_replay_uses_the_rows_that_it_is_given(offline, tmp_path):
    (tmp_path / "p.yaml").write_text(
        "attributes: {quota: {table: offices, by: ip}}\n"
        "rules: [{name: a, key: [ip], limit: 1/day, limit_from: quota}]")
    (tmp_path / "o.csv").write_text("ip,quota\n203.0.113.7,2\n")
    log = '203.0.113.7 - - [01/Jan/2027:00:00:00 +0000] "GET / HTTP/1.1" 200 1\n' * 3
    reports = [json.loads(offline("replay", "p.yaml", "--json", *flags, text=log).stdout)
               for flags in ([], ["--table", "offices=o.csv"])]
    assert [(report["rules"][0]["denied"], [note["kind"] for note in report["notes"]])
            for report in reports] == [(2, ["empty_table"]), (1, [])]


def test_a_scenario_takes_a_file_and_a_bad_row_is_a_mistake(offline, tmp_path):
    (tmp_path / "s.yaml").write_text(f"""policy: p.yaml
tables: {{customers: c.csv, keys: k.csv}}
steps:
  - {{attributes: {{api_key: {KEY}}}, expect: {{remaining: 99}}}}
""")
    assert offline("test", "s.yaml").returncode == 0
    for step, cause in [("{tables: {users: {ann: {seats: x}}}}", 's.yaml:2:27: in the column'),
                        ("{tables: {users: [ann]}}", "a table must be"),
                        ("{tables: {}, cost: 1}", "move cost to a step of its own")]:
        (tmp_path / "s.yaml").write_text(f"policy: p.yaml\nsteps: [{step}]")
        done = offline("test", "s.yaml")
        assert done.returncode == 2 and cause in done.stderr
