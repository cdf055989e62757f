"""Batches whose items are answered as if each had come alone, as the clients send them."""

SEPARATE = "/v1/batch?separate=true"

POLICY = """
attributes:
  plan: {lookup: {k1: pro}, by: api_key, default: free}
rules:
  - {name: short, key: [ip], limit: 1/h, match: {path: /a}}
  - {name: long, key: [user], limit: 1/day, match: {plan: free, user: "*"}}
  - {name: slots, match: {job: "*"}, key: [job], algorithm: concurrency, limit: 1}
"""


def item(**attributes):
    return {"attributes": attributes}


def test_an_item_has_the_headers_that_it_would_have_had_alone(serve):
    server = serve("--legacy-headers", policy=POLICY)
    for one, other in [({"user": "a", "job": "a"}, {"user": "b", "job": "b"}), ({}, {})] * 2:
        alone = server.post("/v1/check", item(**one))
        [answer] = server.post(SEPARATE, [item(**other)]).json
        assert {name.lower(): value for name, value in answer["headers"].items()} == {
            name.lower(): value for name, value in alone.headers.items()
            if "ratelimit" in name.lower() or name.lower() == "retry-after"}
        assert answer.get("status", 200) == alone.status
    assert "headers" not in server.post("/v1/batch?separate=false", [{}]).json[0]
    assert "headers" not in server.post(SEPARATE, [{"op": "refund"}]).json[0]


def test_a_denial_names_what_the_rule_with_the_longest_wait_reads(serve):
    both = item(ip="192.0.2.1", path="/a", user="ann")
    first, second, third = serve(policy=POLICY).post(
        SEPARATE, [both, both, item(ip="192.0.2.1", path="/a")]).json
    assert "denied_on" not in first
    assert second["denied_on"] == ["user", "api_key"]
    assert third["denied_on"] == ["ip", "path"]


def test_a_wrong_item_spoils_no_other(serve):
    server = serve()
    team, wrong = item(team="a"), {"attributes": {"team": "a"}, "cost": -1}
    for items in ([], [wrong], [7, wrong, team, wrong, team, team, wrong, {"op": "take"}]):
        answers = server.post(SEPARATE, items).json
        assert [each.get("status") for each in answers] == [
            None if each is team else 400 for each in items]
    assert server.remaining("team=a") == 997


def test_wrong_items_keep_their_places_in_a_reply_of_many_parts(serve):
    rules = "".join(f"  - {{name: r{i}, limit: 1000/400d}}\n" for i in range(60))
    items = [{} if i % 3 else {"cost": -1} for i in range(1000)]
    answers = serve(policy="rules:\n" + rules).post(SEPARATE, items).json
    assert ["allowed" in each for each in answers] == [not each for each in items]
    assert [each["remaining"] for each in answers if "allowed" in each] == [*range(999, 333, -1)]


def test_a_limit_alone_counts_by_the_address_if_there_is_no_key(serve):
    server = serve("--limit", "1/day", policy=None)
    answers = server.post(SEPARATE, [
        item(ip="192.0.2.1"), item(ip="192.0.2.2"), item(ip="::ffff:192.0.2.1", key=""),
        item(ip="2001:db8::1"), item(ip="2001:db8::2"), item(key="2001:db8::/64"),
        item(ip="192.0.2.1", key="ann"), item(), item()]).json
    assert [each["allowed"] for each in answers] == [
        True, True, False, True, False, False, True, True, False]
    assert answers[2]["denied_on"] == ["key", "ip"]


def test_a_limit_alone_finds_the_client_in_a_list_as_a_policy_does(serve):
    server = serve("--limit", "9/day", policy=None)
    spellings = ["192.0.2.1", " 192.0.2.1 ", "198.51.100.1, 192.0.2.1", "x, 192.0.2.1, 127.0.0.1",
                 "for=198.51.100.2, for=192.0.2.1", "::ffff:192.0.2.1%for=x"]
    answers = server.post(SEPARATE, [item(ip=ip) for ip in spellings]).json
    assert [each["remaining"] for each in answers] == [8, 7, 6, 5, 4, 3]


def test_the_admin_commands_know_that_a_limit_alone_counts_by_the_address(serve, run):
    server = serve("--limit", "9/day", "--admin", "127.0.0.1:0", policy=None)
    address = server.await_log(r"dashboard and metrics on (http://[\d.:]+)")[1]

    def admin(*words):
        done = run(*words, "--server", address)
        return done.stdout + done.stderr

    def exempt(key):
        return admin("override", "set", "default", key, "--exempt", "--for", "1h")

    told = admin("explain", "ip=2001:db8::5")
    assert "key=2001:db8::/64 (found by ip)\n  ip=2001:db8::5\n" in told
    assert "misspelt" not in told + admin("explain", "ip=192.0.2.1", "key=ann")
    assert 'give the key "2001:db8::/64"' in exempt("ip=2001:db8::5")
    assert "Set an override" in (told := exempt("key=2001:db8::/64")) and "WARNING" not in told
    assert "WARNING" in exempt("key=2001:db8::/48") and "WARNING" in exempt("key=192.0.2.0/24")
    assert server.post("/v1/check", item(ip="2001:db8::5")).json["rules"] == []
