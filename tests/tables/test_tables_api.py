"""The admin API's routes for tables."""

import pytest
from harness import request
from table_peer import KEY


def test_a_row_is_put_read_and_deleted_under_any_key(node):
    key = "a/b +%?é"
    row = {"key": key, "columns": {"plan": "pro", "quota": "5000", "vip": "true", "n": "3"}}
    assert node.put("customers", key, plan="pro", quota=5000, vip=True, n=3.0, gone=None) == row
    assert node.row("GET", "customers", key).json == row
    assert node.get("/v1/tables/customers") == {"rows": [row], "total": 1, "next": None}
    assert node.get("/v1/tables/customers?search=B+%2B")["rows"] == [row]
    assert node.get("/v1/tables/customers?search=free")["rows"] == []
    assert node.row("DELETE", "customers", key).json == row
    for method in "GET", "DELETE":
        assert "no row" in node.row(method, "customers", key).problem(404)


def test_an_api_key_leads_to_a_plan_and_is_never_shown(node):
    node.sign_up(plan="pro")
    assert node.limit() == 100
    masked, = node.rows("keys")
    assert masked.startswith("sk_l...") and node.row("GET", "keys", KEY).json["key"] == masked
    explained = node.explain(api_key=KEY, plan="free")
    assert {each["name"]: (each["value"], each["source"]) for each in explained["attributes"]
            }.items() >= {"plan": ("pro", "table"), "quota": ("", "missing")}.items()
    assert node.override(rule="monthly", attributes={"api_key": KEY}, kind="exempt"
                         ).json["key"] == "account=acme"
    assert node.delete("/v1/overrides", {"rule": "monthly", "attributes": {"account": "acme"}}
                       ).status == 200
    assert masked in node.server.log and KEY not in node.server.log


def test_the_tables_are_listed_with_what_the_policy_reads(node):
    node.sign_up()
    assert "reads no table kyes" in node.put("kyes", KEY, account="acme")["warning"]
    assert KEY not in node.server.log
    assert node.get("/v1/tables")["tables"] == [
        {"name": "customers", "rows": 1, "by": "account", "secret": False,
         "columns": ["plan", "quota", "period_start"]},
        {"name": "keys", "rows": 1, "by": "api_key", "secret": True, "columns": ["account"]},
        {"name": "kyes", "rows": 1, "by": None, "secret": False, "columns": []},
        {"name": "users", "rows": 0, "by": "user", "secret": False, "columns": ["seats"]}]


def test_a_post_changes_all_rows_or_none(node):
    node.put("users", "old", seats=1)
    rows = {"Ann": {"seats": "2"}, "old": None}
    counts = {"added": 1, "changed": 0, "unchanged": 0, "removed": 1}
    refused = node.put_all("users", rows | {"bob": {"seats": "many"}})
    assert (refused.status, refused.json["row"]) == (400, 2)
    assert 'rows[2]: in the column "seats"' in refused.json["detail"]
    assert node.put_all("users", rows, dry_run=True).json == counts | {
        "room": 9_999_999, "keys": ["ann", "old"]}
    assert list(node.rows("users")) == ["old"]
    assert node.put_all("users", rows).json == counts
    assert node.rows("users") == {"ann": {"seats": "2"}}


@pytest.mark.parametrize("method, target, body, status, cause", [
    ("PUT", "customers/a", '{"period_start": "2027-02-30"}', 400, "is not a time"),
    ("PUT", "customers/a", '{"quota": "5/min"}', 400, "another period"),
    ("PUT", "customers/a", '{"quota": 1.5}', 400, "put it in quotes"),
    ("PUT", "customers/a", '{"columns": {"plan": "pro"}}', 400, "must be text"),
    ("PUT", "customers/a", '{"plan": "a", "Plan": "b"}', 400, "repeated"),
    ("PUT", "customers/a", '{"plan": "a\\u0000"}', 400, "NUL"),
    ("PUT", "customers/a", "plan=pro", 400, "bad JSON"),
    ("PUT", "customers/a", "[]", 400, "JSON object"),
    ("PUT", "customers/", "{}", 400, "the key is empty"),
    ("PUT", "customers/100%", "{}", 400, "%25"),
    ("PUT", "a.b/c", "{}", 400, "not the name of a table"),
    ("PUT", "customers", "{}", 405, "GET, HEAD, POST"),
    ("POST", "customers/a", "{}", 405, "PUT"),
    ("POST", "customers?dry_run=true", '{"rows": []}', 400, "no query"),
    ("POST", "customers", '{"rows": [], "dryrun": true}', 400, "give only"),
    ("POST", "customers", '{"rows": [{"key": "a"}]}', 400, "rows[0]"),
    ("POST", "customers", '{"rows": [%s]}' % ",".join(['{"key": 1, "columns": {}}'] * 1001), 400,
     "at most 1000"),
    ("GET", "customers?limit=1001", "", 400, "from 1 to 1000"),
    ("GET", "customers?cursor=x", "", 400, "no cursor"),
], ids=lambda value: str(value)[:30])
def test_a_bad_request_is_told_why_and_changes_nothing(node, method, target, body, status, cause):
    reply = node.ask(request(method, f"/v1/tables/{target}", body))
    assert reply.status == status and cause in reply.json["detail"]
    assert node.rows("customers") == {}


def test_the_routes_have_the_guards_of_the_others(node, start):
    guarded = start("--admin-token", "secret-token")
    for method, target in ("GET", "/v1/tables"), ("PUT", "/v1/tables/users/ann"):
        assert guarded.ask(request(method, target, "{}")).status == 401
        assert guarded.ask(request(method, target, "{}", {"Ration-Token": "secret-token"})
                           ).status == 200
        assert node.ask(request(method, target, "{}", {"Sec-Fetch-Site": "cross-site"})
                        ).status == 403
