"""The dashboard in Chromium, against real servers. One file, so that one browser serves all."""

import contextlib
import csv
import json
import re
import shutil
from pathlib import Path

import pytest
from browser import PHONE, Keys, Page, start_chromium
from harness import Connection, launcher, post, request
from redis_servers import Redis

POLICY = """
attributes:
  api_key: {secret: true}
  plan: {lookup: {pat: pro}, by: user, default: free}
rules:
  - name: api
    match: {path: /api/*}
    key: [user]
    limit: 2/day
    tiers: [{match: {plan: pro}, limit: 100/day}]
  - {name: keys, match: {api_key: "*"}, key: [api_key], limit: 1/day}
  - {name: login, match: {action: login}, key: [user, ip], limit: 1/day, block_for: 1h}
  - name: search
    match: {path: /search}
    limit: 1000/s
    adaptive: {min: 10/s, target_latency: 2ms}
"""
UPSTREAM = """
attributes:
  api_key: {secret: true}
rules:
  - name: vendor
    match: {model: "*"}
    key: [model]
    limit: 10000/day
    reserve: true
    hold_for: 2min
    fair_by: tenant
    tiers: [{match: {plan: pro}, weight: 3}, {match: {plan: team}, weight: seats}]
  - {name: streams, match: {api_key: "*"}, algorithm: concurrency, limit: 1, fair_by: api_key}
  - name: accounts
    match: {action: login}
    key: [ip]
    algorithm: distinct
    of: user
    limit: 2/h
    block_for: [1min, 15min, 1d]
    forgive_after: 7d
"""
BY_ADDRESS = """
rules:
  - {name: visits, match: {path: /}, key: [ip], limit: 1/day}
  - {name: login, match: {path: /login}, key: [user, ip], limit: 1/day}
"""
PLANS = Path(__file__).resolve().parents[2] / "examples" / "policies" / "api-plans.yaml"
HTML = "<img src=x onerror=alert(1)><b>&amp;"
TOKEN = "an-admin-token-for-tests"


@pytest.fixture(scope="module")
def driver(program, tmp_path_factory):
    if re.search(b"__[at]san_init", program.read_bytes()):
        pytest.skip("under sanitizers, the tests of the files and of the API stand for these")
    for name in ("chromium", "chromedriver"):
        assert shutil.which(name), f"{name} is not on PATH; scripts/test installs it"
    with start_chromium(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture
def serve(driver, program, tmp_path):
    with launcher(program, tmp_path) as launch:
        def start(*flags, policy=POLICY, admin="127.0.0.1:0"):
            server = launch("--admin", admin, *flags, policy=policy)
            server.admin = server.await_log(r"dashboard and metrics on (http://[\d.:]+)")[1]
            return server
        yield start


@pytest.fixture
def page(driver, serve):
    """It closes before the servers stop."""
    opened = Page(driver)
    yield opened
    opened.close()


def check(server, times=1, **attributes):
    """Whether the last of the checks is allowed."""
    return server.post("/v1/batch", [{"attributes": attributes}] * times).json[-1]["allowed"]


def ask_admin(server, data):
    server.connections.append(Connection(server.admin))
    return server.connections[-1].ask(data)


def ban(server, rule="api", note="", **attributes):
    reply = ask_admin(server, post("/v1/overrides", {
        "rule": rule, "attributes": attributes, "kind": "ban", "duration": "7d", "note": note}))
    assert reply.status == 200, reply.body
    return reply.json


def overrides(server):
    """By their keys, and without the time of their last change."""
    return {each["key"]: each | {"created": None}
            for each in ask_admin(server, request("GET", "/v1/overrides")).json["overrides"]}


def serve_plans(serve, folder):
    return serve("--state", folder / "state.db",
                 policy=re.sub(r"(?<=\d)/s\b", "/h", PLANS.read_text()))


def test_the_keyboard_leads_from_a_denied_key_to_its_cause_and_a_lifted_limit(serve, page):
    server = serve()
    assert not check(server, 5, user="ann", path="/api/items")
    page.open(server.admin).await_text("#top li", "user=ann", "3 times")

    page.tab_to("Explain user=ann of rule api")
    page.press(Keys.ENTER)
    page.await_text("#explanation", "Denied by api", "2 of 2", "free", "3 times")
    page.tab_to("Override user=ann of rule api")
    page.press(Keys.ENTER)
    assert page.focused == "Limit per day"
    page.press("50")
    page.tab_to("Note")
    page.press("Ticket 4711", Keys.ENTER)

    page.await_text("#explanation", "Allowed", "2 of 50", "Ticket 4711")
    assert page.text(":focus strong") == "Allowed"
    assert "fallback" not in page.text("#explanation")
    assert check(server, user="ann", path="/api/items")
    [override] = ask_admin(server, request("GET", "/v1/overrides")).json["overrides"]
    assert (override["key"], override["limit"]) == ("user=ann", "50/day")
    assert override["expires"] - override["created"] == pytest.approx(3600, abs=0.01)


def test_a_denied_command_is_explained_and_overridden(serve, page):
    server = serve("--resp", "127.0.0.1:0")
    resp = Connection(server.await_log(r"protocol on (\S+)")[1])
    server.connections.append(resp)
    resp.send(b"SELECT 3\r\n" + b"CL.THROTTLE 'ann \"a' 0 1 86400\r\n" * 2)
    page.open(server.admin).await_text("#top li", "database=3", "direct")
    page.click("#top [aria-label^=Explain]")
    assert page.focused == "Command"
    page.press("0 1 86400", Keys.ENTER)
    page.await_text("#explanation", "Denied by CL.THROTTLE", "1 of 1")
    assert "not the denied key" not in page.text("#explanation")
    page.click("#explanation [aria-label^=Override]")
    page.press("1/h", Keys.ENTER)
    page.await_text("#explanation", "Allowed", "1 of 24")


def test_an_envoy_limit_with_a_rules_name_is_explained_and_overridden(serve, page, tmp_path):
    (tmp_path / "envoy").mkdir()
    (tmp_path / "envoy/edge.yaml").write_text("""domain: edge
descriptors: [{key: user, rate_limit: {name: api, unit: hour, requests_per_unit: 0}}]""")
    server = serve("--envoy-config", tmp_path / "envoy")
    call = {"domain": "edge", "descriptors": [{"entries": [{"key": "user", "value": "ann"}]}]}
    assert server.post("/json", call).status == 429
    page.open(server.admin).click("#top [aria-label^=Explain]")
    page.await_text("#explanation", "Denied by api", "domain=edge user=ann", "0/h")
    page.click("nav [href='#overview']")
    page.click("#top [aria-label^=Override]")
    assert page.focused == "Limit"
    page.press("5/min", Keys.ENTER)
    page.await_text("#top li", "limit 5/min")
    assert server.post("/json", call).status == 200


def test_a_link_on_another_site_opens_the_rules(serve, page, tmp_path):
    server = serve("--state", tmp_path / "state.db",
                   policy="rules: [{name: quota, limit: 5/day, durable: true}]")
    page.origin = server.admin
    page.driver.get(f"data:text/html,<a href='{server.admin}/%23rules'>Runbook</a>")
    page.click("a")
    page.await_text("#rule-list li", "quota", "Options durable")


def test_a_blocked_key_is_let_through_in_one_step(serve, page):
    server = serve()
    attempt = {"action": "login", "user": 'bo "b" \\ \u202e', "ip": "2001:db8::7"}
    assert not check(server, 3, **attempt)
    page.open(server.admin).click("#top [aria-label^=Explain]")
    page.await_text("#explanation", "Denied by login", "blocked")
    assert "not the denied key" not in page.text("#explanation")

    page.driver.back()
    page.click("#top [aria-label^=Override]")
    assert page.focused == "Exempt"
    page.press(Keys.ENTER)
    page.await_text("#top li", "exempt")
    assert page.focused.startswith("Override user=")
    assert check(server, **attempt)


def test_a_secret_key_is_asked_for_and_can_be_overridden_without_it(serve, page):
    server = serve()
    secret = "sk_live_0123456789abcdef"
    assert not check(server, 2, api_key=secret)
    page.open(server.admin).click("#top [aria-label^=Explain]")
    assert page.focused == "Value of api_key"
    page.press(secret, Keys.ENTER)
    page.await_text("#explanation", "Denied by keys")
    assert secret not in page.text("body")

    page.click("nav [href='#overview']")
    page.click("#top [aria-label^=Override]")
    page.press("9", Keys.ENTER)
    page.await_text("#toast", "limit 9/day")
    assert check(server, api_key=secret)


def test_a_derived_key_is_explained_without_its_source(serve, page, tmp_path):
    server = serve_plans(serve, tmp_path)
    ask_admin(server, request("PUT", "/v1/tables/keys/key-1", '{"account": "initech"}'))
    assert not check(server, 12, api_key="key-1")
    page.open(server.admin).click("#top [aria-label^=Explain]")
    page.await_text("#explanation", "Denied by rate", "10 of 10,000")
    assert "ignored" not in page.text("#explanation")
    assert server.post("/v1/check", "account=initech").json["rules"][0]["name"] == "anonymous"

    page.click("#add-attribute")
    page.press("api_key", Keys.TAB, "another", Keys.ENTER)
    page.await_text("#explanation", "ignored", "finds account from api_key")


def test_a_key_that_passes_again_is_still_shown_to_have_been_denied(serve, page):
    server = serve()
    assert not check(server, 3, user="ann", path="/api")
    server.post("/v1/refund", "user=ann&path=/api")
    page.open(server.admin).click("#recent [aria-label^=Explain]")
    page.await_text("#explanation", "Allowed at this moment; denied lately by api", "1 of 2")


def test_html_stays_text_and_every_view_fits_a_phone_and_names_its_controls(serve, page):
    server = serve(policy=POLICY + f"  - {{name: {'n' * 255}, limit: 1000/s}}\n")
    user = HTML + "W" * 60
    assert not check(server, 3, user=user, path="/api")

    def inspect(selector, *parts):
        page.await_text(selector, *parts)
        assert page.overflow_px() == 0
        assert page.unnamed_controls() == []
        assert page.run("return document.querySelectorAll('img').length") == 1  # the logo

    page.open(server.admin, size=PHONE, scheme="dark")
    inspect("#recent li", user)
    page.click("#top [aria-label^=Explain]")
    inspect("#explanation", "Denied by api", user)
    page.click("#explanation [aria-label^=Override]")
    inspect("dialog", user)
    page.type("#override-limit", "7")
    page.type("#override-note", HTML, Keys.ENTER)
    inspect("#toast", user)
    page.click("nav [href='#overrides']")
    inspect("#override-list li", f"{user} limit 7/day", f" {HTML}")
    page.click("nav [href='#rules']")
    inspect("#rule-list", "n" * 255)


def test_an_override_is_made_corrected_changed_and_removed(serve, page):
    server = serve()
    page.expected_failures = ["status of 400"]
    page.open(server.admin, "overrides").await_text("#override-list", "No overrides")
    page.click("#new-override")
    page.type("#override-key input", "pat")
    page.type("#override-limit", "1")
    page.type("#override-duration", "soon", Keys.ENTER)
    page.await_text("#override-error", "soon")
    page.type("#override-duration", "2d", Keys.ENTER)
    page.await_text("#override-list li", "user=pat", "limit 1/day", "ends in 2 d")
    assert [check(server, user="pat", path="/api") for _ in range(2)] == [True, False]

    page.click("#override-list [aria-label^=Edit]")
    assert page.find("#override-burst").get_property("value") == ""  # it still follows the limit
    page.click("#kind-ban")
    page.press(Keys.ENTER)
    page.await_text("#override-list li", "banned", "ends in 2 d")
    assert server.post("/v1/check", "user=pat&path=/api").json["reason"] == "blocked"

    page.click("#override-list [aria-label^=Remove]")
    page.await_text("#override-list", "No overrides")
    assert page.focused == "Overrides"
    assert check(server, user="pat", path="/api")


def test_a_double_click_removes_one_ban_and_undo_brings_it_back(serve, page):
    server = serve()
    for user in "abcd":
        ban(server, user=user, note=f"Why {user}")
    before = overrides(server)
    page.open(server.admin, "overrides")
    for left, gap_seconds in ("abc", 0.1), ("ab", 0.3):
        page.click_twice("#override-list [aria-label^=Remove]", gap_seconds)
        page.poll()
        assert sorted(overrides(server)) == [f"user={user}" for user in left]
        page.find("#override-filter").click()
    assert page.texts("#toast strong") == [f"Removed the ban of user={user}." for user in "dc"]

    page.click("[aria-label='Undo removing the ban of user=d']")
    page.await_text("#override-list li", "user=d", "banned", "Why d")
    assert overrides(server) == {key: before[key] for key in ("user=a", "user=b", "user=d")}
    assert not check(server, user="d", path="/api")

    ban(server, user="c", note="Set meanwhile")
    page.tab_to("Undo removing the ban of user=c")
    page.press(Keys.ENTER)
    page.await_text("#question", "Replace the ban?", "Set meanwhile")
    page.press(Keys.ESCAPE)
    assert overrides(server)["user=c"]["note"] == "Set meanwhile"


def test_a_ban_keeps_its_end_when_edited_and_is_replaced_only_if_agreed(serve, page):
    server = serve()
    first = ban(server, user="ann", note="Fraud")
    page.open(server.admin, "overrides").click("#override-list [aria-label^=Edit]")
    page.type("#override-note", "Fraud, ticket 7", Keys.ENTER)
    page.await_text("#override-list li", "ticket 7")
    assert overrides(server)["user=ann"]["expires"] == first["expires"]

    page.click("#new-override")
    page.type("#override-key input", "ann ")
    page.type("#override-limit", "9", Keys.ENTER)
    page.await_text("#question", "Replace the ban?", "banned for another 7 d: Fraud", "9/day")
    assert page.focused == "Keep the ban"
    page.press(Keys.ENTER)
    page.wait(lambda: not page.text("#question"))
    assert overrides(server)["user=ann"]["kind"] == "ban"
    page.emulate(PHONE)
    page.type("#override-limit", "8", Keys.ENTER)
    page.await_text("#question", "8/day")
    assert page.run("return question.scrollWidth - question.clientWidth") == 0
    page.click("#question-yes")
    page.await_text("#override-list li", "limit 8/day", "ends in 1 h")
    assert check(server, user="ann", path="/api")


def test_a_network_is_banned_and_what_could_stop_nobody_is_refused(serve, page):
    server = serve(policy=BY_ADDRESS)
    page.expected_failures = ["status of 400"]
    page.open(server.admin, "overrides").click("#new-override")
    page.click("#kind-ban")
    page.type("[data-attribute=ip]", "192.0.2.300", Keys.ENTER)
    page.await_text("#override-error", '"192.0.2.300" is no address or network')
    page.type("[data-attribute=ip]", "198.51.100.0/24", Keys.ENTER)
    page.await_text("#toast", "ip=198.51.100.0/24: banned")
    assert [check(server, path="/", ip=f"198.51.{third}.7") for third in (100, 101)] == [
        False, True]

    page.click("#new-override")
    page.press("login")
    page.click("#kind-ban")
    page.type("[data-attribute=ip]", "2001:db8::/32", Keys.ENTER)
    page.await_text("#override-error", '"user" is blank')
    page.type("[data-attribute=user]", "*", Keys.ENTER)
    page.await_text("#override-list li", "user=* ip=2001:db8::/32", "banned")
    assert not check(server, path="/login", user="ann", ip="2001:db8:7::1")
    page.type("#override-filter", "198.51.100.7")
    page.wait(lambda: page.texts("#override-list .key") == ["ip=198.51.100.0/24"])

    page.click("nav [href='#overview']")
    page.await_text("#top li", "user=ann ip=2001:db8:7::/64", "banned by its network")
    page.click("#top [aria-label^='Explain ip=198']")
    page.await_text("#explanation", "Denied by visits", "banned", "set on ip=198.51.100.0/24")
    page.click("#explanation [aria-label^='Override ip=198']")
    page.press(Keys.ENTER)
    page.await_text("#question", "exception to the ban", "ip=198.51.100.0/24")
    page.click("#question-yes")
    page.await_text("#explanation", "Allowed", "exempt")
    assert [check(server, path="/", ip=f"198.51.100.{last}") for last in (7, 8)] == [True, False]


def test_raising_the_limit_of_a_blocked_key_offers_to_lift_the_block(serve, page):
    server = serve(policy="""
attributes: {api_key: {secret: true}}
rules: [{name: keys, match: {path: /api}, key: [api_key], limit: 1/day, block_for: 2d}]""")
    attempt = {"api_key": "sk_live_0123456789", "path": "/api"}
    assert not check(server, 2, **attempt)
    page.open(server.admin)
    for limit, answer, outcome in ("5", "no", "stays blocked"), ("9", "yes", "block is lifted"):
        assert not check(server, **attempt)
        page.click("#top [aria-label^=Override]")
        page.click("#kind-limit")
        page.type("#override-limit", limit, Keys.ENTER)
        page.await_text("#question", "stays blocked for 2 d", "forgets its use", "Lift the block")
        page.click(f"#question-{answer}")
        page.await_text("#toast", f"limit {limit}/day", outcome)
        page.await_text("#top li", f"limit {limit}/day")
    assert check(server, 9, **attempt)


def test_a_denial_is_explained_with_the_attributes_that_chose_its_tier(serve, page):
    server = serve(policy="""
attributes:
  api_key: {secret: true}
  plan: {lookup: {sk_live_0123456789: trial}, by: api_key}
rules:
  - name: writes
    match: {path: /api/*}
    key: [user]
    limit: 100/h
    tiers: [{match: {method: POST, plan: trial}, limit: 4/day}]
  - name: tests
    match: {path: /test}
    key: [user]
    limit: 100/h
    tiers: [{match: {api_key: sk_test_*}, limit: 1/day}]
""")
    write = {"attributes": {"user": "ann", "path": "/api/items?token=hush", "method": "POST",
                            "api_key": "sk_live_0123456789"}, "cost": 3}
    assert server.post("/v1/batch", [write] * 2).json[-1]["denied_by"] == ["writes"]
    assert not check(server, 2, user="bob", path="/test", api_key="sk_test_0123456789")
    listed = ask_admin(server, request("GET", "/v1/denials")).body
    assert b"0123456789" not in listed and b"hush" not in listed

    page.open(server.admin).click("#top [aria-label^='Explain user=ann']")
    page.await_text("#explanation", "Denied by writes", "4/day (tier 1)", "passes in 12 h")
    assert page.texts("#explanation .banner.warn") == []
    assert page.find("[aria-label='Value of path']").get_property("value") == "/api/items"
    page.click("nav [href='#overview']")
    page.click("#top [aria-label^='Explain user=bob']")
    assert page.focused == "Value of api_key"
    page.press("sk_test_0123456789", Keys.ENTER)
    page.await_text("#explanation", "Denied by tests", "1/day (tier 1)")


def test_all_denied_keys_are_counted_and_an_address_finds_its_network(serve, page):
    server = serve(policy=BY_ADDRESS)
    addresses = [f"192.0.2.{last}" for last in range(79)] + ["2001:db8:0:1::7"]
    server.post("/v1/batch", [{"attributes": {"path": "/", "ip": ip}} for ip in addresses * 2])
    page.open(server.admin)
    for shown in 5, 10, 20, 40:
        page.await_text("#top .more", f"{shown} of 80")
        page.run("document.querySelector('#top .more button').click()")
    page.wait(lambda: len(page.texts("#top li")) == 80)
    assert page.text("#recent .more .hint") == "5 of 80"

    network = ["ip=2001:db8:0:1::/64"]
    for typed, found in [("2001:db8:0:1::7", network), ("2001:db8:0:2::7", []),
                         ("[2001:0DB8:0000:0001:a:b:c:d]:443", network),
                         ("::ffff:192.0.2.78", ["ip=192.0.2.78"]), ("ip=2001:db8::/32", network),
                         ("192.0.2.76/31", ["ip=192.0.2.76", "ip=192.0.2.77"])]:
        page.type("#denial-filter", typed)
        page.wait(lambda found=found: sorted(page.texts("#top .key")) == found)


def test_overrides_past_the_first_thousand_are_on_further_pages(serve, page):
    server = serve()
    with contextlib.closing(Connection(server.admin)) as admin:
        for number in range(1002):
            admin.ask(post("/v1/overrides", {"rule": "api", "attributes": {"user": f"u{number}."},
                                             "kind": "ban", "duration": "1h"}))
    page.open(server.admin, "overrides").await_text("#override-page", "1,000 of 1,002")
    assert page.text("#override-count") == "1,002"
    page.type("#override-filter", "u0.")
    page.await_text("#override-list", "No override on this page")
    page.click("#older-overrides")
    page.await_text("#override-list li", "user=u0.")
    page.click("#newer-overrides")
    page.await_text("#override-page", "Page 1")


def test_periods_are_spelled_as_in_a_policy_and_a_bare_count_gets_its_rules(serve, page):
    limits = {"token_bucket": ["5/100ms", "5/s", "5/15min", "5/90min", "5/day", "5/7d"],
              "fixed_window": ["5/24h", "5/day", "5/week", "5/7d", "5/month", "5/year"]}
    terms = [(name, limit) for name in limits for limit in limits[name]] + [("concurrency", "5")]
    rules = [{"name": f"r{i}", "algorithm": name, "limit": limit}
             for i, (name, limit) in enumerate(terms)]
    server = serve(policy=json.dumps({"rules": rules}))
    shown = page.open(server.admin, "rules").texts("#rule-list .line + p")
    assert shown == [limit for _, limit in terms[:-1]] + ["5 at once"]

    page.click("nav [href='#overrides']")
    page.click("#new-override")
    page.press("r10")
    page.tab_to("Limit per month")
    page.press("2k", Keys.ENTER)
    page.await_text("#override-list li", "(all requests) limit 2000/month r10")


def test_polling_keeps_the_focus_and_what_is_typed(serve, page):
    server = serve()
    check(server, 3, user="ann", path="/api")
    check(server, 4, user="bob", path="/api")
    page.open(server.admin).tab_to("Override user=ann of rule api")
    check(server, 5, user="ann", path="/api")
    page.poll()
    page.wait(lambda: page.texts("#top .key") == ["user=ann", "user=bob"])
    assert page.focused == "Override user=ann of rule api"

    page.press(Keys.ENTER, "12")
    for crowd in range(6):
        check(server, 20, user=f"crowd{crowd}", path="/api")
    page.poll()
    page.wait(lambda: "user=ann" not in page.texts("#top .key"))
    page.press("3", Keys.ENTER)
    page.await_text("#toast", "user=ann: limit 123/day")
    page.wait(lambda: page.focused == "Overview")

    page.type("#denial-filter", "BOB")
    page.poll()
    page.wait(lambda: page.texts("#top .key") == ["user=bob"])
    assert page.focused == "Find a denied key or rule"


def test_charts_and_adaptive_limits_follow_the_traffic(serve, page):
    server = serve()
    page.open(server.admin).await_text("#top", "No checks have arrived yet")
    page.await_text("#health", "memory up", "of 256 MiB", "Fallbacks 0")
    check(server, 9, action="login", user="ann")
    page.poll()
    page.wait(lambda: page.texts("#busiest h3")[0] == "login")
    curves = "return [...document.querySelectorAll(arguments[0])].map(it => it.classList[0])"
    page.wait(lambda: page.run(curves, "#traffic g, #busiest g") == ["allowed", "denied"] * 2)

    page.click("nav [href='#rules']")
    page.await_text("#rule-list li", "2/day", "100/day if plan is pro", "path is /api/*")
    page.await_text("#rule-list li", "keys", "api_key is not empty")
    page.await_text("#rule-list li", "login", "blocks for 1h", "1 allowed, 8 denied")
    page.await_text("#rule-list li", "search", "1,000/s now",
                    "between 10/s and 1,000/s, for a latency under 2ms")
    report = {"op": "report", "attributes": {"path": "/search"}, "latency": 1}

    def is_lowered():
        server.post("/v1/batch", [report] * 20)
        page.poll()
        return re.search(r"adaptive \d{2,3}/s now", page.text("#rule-list"))
    page.wait(is_lowered)


def test_a_rate_is_a_difference_over_its_time_and_none_spans_a_restart(serve, page):
    page.open(serve().admin)
    intervals = page.driver.execute_async_script("""
        import("./web/history.js").then(({RateHistory}) => {
          const history = new RateHistory();
          for (const [started, time, allowed, delayed, denied] of arguments[0])
            history.add({started, time, rules: [],
                         checks: {allowed, delayed, denied, degraded: 0}});
          arguments[1](history.intervals.map(it => [it.end, it.checks.allowed, it.checks.denied]));
        })""", [[0, 1, 0, 0, 0], [0, 400, 10, 0, 5], [0, 402, 26, 4, 11], [403, 404, 90, 0, 0],
                [403, 408, 94, 0, 2]])
    assert intervals == [[402, 10, 3], [408, 1, 0.5]]


def test_the_token_is_asked_for_kept_and_forgotten(serve, page):
    server = serve("--admin-token", TOKEN)
    page.expected_failures = ["status of 401"]
    page.open(server.admin)
    assert (page.focused, page.texts("#views")) == ("Admin token", [])
    page.press("wrong €", Keys.ENTER)
    page.await_text("#token-error", "not this server's admin token")
    page.press(TOKEN, Keys.ENTER)
    page.await_text("#health", "memory up")

    page.driver.refresh()
    page.click("#sign-out")
    page.await_text("#sign-in", "Admin token")
    assert page.run("return sessionStorage.length + localStorage.length") == 0


def test_a_failed_reload_shows_its_mistakes_until_a_good_one(serve, page, tmp_path):
    server = serve()
    page.expected_failures = ["status of 422"]
    page.open(server.admin, "rules")
    (tmp_path / "policy.yaml").write_text("rules:\n  - {name: new, limit: 5/<b>, brust: 1}\n")
    page.click("#reload")
    page.await_text("#reload-banner", "previous policy", "policy.yaml:2:", "<b>", "brust")
    assert page.texts("#rule-list h2") == ["api", "keys", "login", "search"]

    (tmp_path / "policy.yaml").write_text("rules: []\n")
    page.click("#reload")
    page.await_text("#rule-list", "no rules")
    page.wait(lambda: page.text("#reload-banner") == "")
    page.click("nav [href='#explain']")
    page.click("#explain-form .primary")
    page.await_text("#explanation", "Allowed", "No rule applies")


def test_a_lookups_key_that_slips_out_is_not_shown(serve, page, tmp_path):
    server = serve()
    page.expected_failures = ["status of 422"]
    page.open(server.admin, "rules")
    (tmp_path / "policy.yaml").write_text(
        "attributes:\n  plan:\n    by: api_key\n    lookup:\n      sk_live_first: pro\n"
        "    sk_live_second: pro\n  sk_live_third: pro\nsk_live_fourth: pro\nrules: []\n")
    page.click("#reload")
    page.await_text("#reload-banner", "policy.yaml:6:5: unknown field", "indent it under lookup",
                    "policy.yaml:7:", "policy.yaml:8:1:")
    server.await_log("keeping the old")
    assert "sk_live" not in page.driver.page_source + server.log


def test_a_header_that_a_proxy_leaves_out_is_named(serve, page):
    server = serve()
    page.open(server.admin).await_text("#health", "memory up")
    assert page.text("#proxy-banner") == ""
    server.ask(request("GET", "/v1/auth", headers={"X-Forwarded-For": "192.0.2.1"}))
    page.wait(lambda: page.poll() or page.text("#proxy-banner"))
    page.await_text("#proxy-banner", "without a path", "send X-Forwarded-Uri")
    assert "X-Forwarded-For" not in page.text("#proxy-banner")
    server.await_log("warning.*without a path")


def test_a_server_that_is_gone_is_reported_until_it_is_back(serve, page):
    server = serve()
    page.expected_failures = ["net::ERR_"]
    page.open(server.admin)
    server.kill()
    page.poll()
    page.await_text("#connection-banner", "Cannot reach the server", "What you see is from")
    serve(policy="rules: [{name: fresh, limit: 1/s}]", admin=server.admin.removeprefix("http://"))
    page.wait(lambda: page.texts("#busiest h3") == ["fresh"])  # by the page's own timer
    assert (page.text("#connection"), page.text("#connection-banner")) == ("Live", "")


def test_a_store_that_is_down_is_reported_with_its_fallbacks(serve, page, tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as redis:
        server = serve("--redis", redis.url)
        page.open(server.admin).await_text("#health", "redis up")
    check(server, user="ann", path="/api")
    page.wait(lambda: page.poll() or page.text("#store-banner"))
    page.await_text("#store-banner", "Store down: redis")
    page.await_text("#health", "redis down", "Fallbacks 1")

    assert not check(server, 2, user="ann", path="/api")
    page.click("#top [aria-label^=Explain]")
    page.await_text("#explanation .banner", "These are a fallback's numbers", "decided for api")
    page.await_text("#explanation li", "2 of 2", "this node's fallback")


def test_thousands_of_rules_come_a_page_at_a_time(serve, page):
    rules = [{"name": f"r{i}", "match": {"tenant": f"t{i}"}, "limit": "1/day"} for i in range(3000)]
    server = serve(policy=json.dumps({"rules": rules}))
    server.ask(post("/v1/batch", [{"attributes": {"tenant": "t2345"}}] * 2))
    page.open(server.admin)
    assert page.texts("#busiest h3")[0] == "r2345"
    page.click("#top [aria-label^=Explain]")
    page.await_text("#explanation", "Denied by r2345", "Not applied: 2,999 rules")
    page.click("nav [href='#rules']")
    page.click("#rule-list .more button")
    page.await_text("#rule-list .more", "50 of 3,000")
    page.type("#rule-filter", "r2999")
    page.wait(lambda: page.texts("#rule-list h2") == ["r2999"])
    assert page.run("return document.querySelectorAll('*').length") < 3000


def put_rows(server, table, rows):
    listed = [{"key": key, "columns": columns} for key, columns in rows.items()]
    assert ask_admin(server, post(f"/v1/tables/{table}", {"rows": listed})).status == 200


def charge(server, key, cost):
    body = {"attributes": {"api_key": key}, "rules": ["monthly"], "cost": cost}
    assert server.post("/v1/charge", body).status == 200


def test_a_customer_is_found_shown_with_past_periods_edited_and_removed(serve, page, tmp_path):
    server = serve_plans(serve, tmp_path)
    put_rows(server, "customers", {f"other-{number}": {} for number in range(60)} | {
        "acme": {"plan": "pro", "quota": "500", "name": HTML, "address": "two\nlines"}})
    put_rows(server, "keys", {"sk_live_0123456789": {"account": "acme"}})
    charge(server, "sk_live_0123456789", 620)
    [item] = ask_admin(server, request("GET", "/v1/export?cursor=usage:monthly/")).json["items"]
    start_us = item["periods"][0]["start_us"]
    item["periods"] = [item["periods"][0] | {
        "first_start_us": 0,
        "start_us": start_us - 10**12, "end_us": start_us, "used": 77, "counted": 0}]
    assert ask_admin(server, post("/v1/import", {"items": [item]})).status == 200

    page.open(server.admin, "customers").await_text("#customer-count", "25 of 61 rows")
    page.click("#more-customers")
    page.await_text("#customer-count", "50 of 61 rows")
    page.type("#customer-search", "ONERROR")
    page.await_text("#customer-count", "1 of 61 rows")
    page.click("#customer-list button")
    page.await_text("#customer", "acme", HTML, "plan pro", "500/month", "620 of 500, 120 over",
                    "Renews")
    assert page.texts(".periods b") == ["77", "620"]
    assert not page.texts("#customers-view img") and not page.unnamed_controls()
    page.emulate(PHONE)
    assert page.overflow_px() == 0

    page.expected_failures.append("400")
    page.click("[aria-label='Edit acme']")
    page.type("#row-form [aria-label=quota]", "lots", Keys.ENTER)
    page.await_text("#row-error", '"quota"', '"lots"')
    page.type("#row-form [aria-label=quota]", "2k", Keys.ENTER)
    page.await_text("#customer", "620 of 2,000")
    assert ask_admin(server, request("GET", "/v1/tables/customers/acme")).json["columns"] == {
        "plan": "pro", "quota": "2k", "name": HTML, "address": "two\nlines"}

    page.click("[aria-label='Remove acme']")
    page.press(Keys.ENTER)
    page.await_text("#customer-count", "0 of 60 rows")


def test_a_new_api_key_is_never_shown_whole_and_leads_to_its_customer(serve, page, tmp_path):
    server = serve_plans(serve, tmp_path)
    put_rows(server, "customers", {"acme": {"renews": "2027-01-31"}})
    page.open(server.admin, "customers").await_text("#customer-count", "1 of 1 row")
    page.find("#customer-table").send_keys("keys")
    page.await_text("#customer-count", "0 of 0 rows")
    for outcome, words in ("#customer", "sk_l..."), ("#row-error", "has a row already"):
        page.click("#new-row")
        page.press("sk_live_0123456789", Keys.TAB, Keys.TAB, "acme", Keys.ENTER)
        page.await_text(outcome, words)
    page.click("#row-cancel")
    assert "0123456789" not in page.text("body")
    page.click("[aria-label='Open acme of customers']")
    page.await_text("#customer", "plan free", "0 of 10,000", "Renews")


def test_a_csv_is_imported_once_it_is_checked_and_agreed_to(serve, page, tmp_path):
    server = serve_plans(serve, tmp_path)
    page.expected_failures.append("400")
    page.open(server.admin, "customers").await_text("#customer-count", "0 of 0 rows")
    (tmp_path / "bad.csv").write_text("account,quota\nacme,5k\ninitech,many\n")
    page.find("#csv-file").send_keys(str(tmp_path / "bad.csv"))
    page.await_text("#import-outcome", "Nothing of bad.csv", "Line 3:", '"many"')

    (tmp_path / "good.csv").write_text("Account;Plan\r\nÖl;pro\r\nacme;\r\n", encoding="utf-16")
    page.find("#csv-file").send_keys(str(tmp_path / "good.csv"))
    page.await_text("#import-outcome", "Import good.csv into customers?", "2 added")
    assert ask_admin(server, request("GET", "/v1/tables/customers")).json["total"] == 0
    page.press(Keys.ENTER)
    page.await_text("#customer-list", "Öl", "pro")


def test_usage_lists_the_nearest_first_and_downloads_as_csv(serve, page, tmp_path):
    server = serve_plans(serve, tmp_path)
    uses = {"calm": 10, "=SUM(A1)": 9000, HTML: 5000}
    put_rows(server, "keys", {f"key-{used}": {"account": name} for name, used in uses.items()})
    put_rows(server, "customers", {"=SUM(A1)": {}})
    for used in uses.values():
        charge(server, f"key-{used}", used)
    page.open(server.admin, "usage").await_text("#usage-list", "90%", "9,000 of 10,000")
    assert page.texts("#usage-list .key") == [
        "account==SUM(A1)", f"account={HTML}", "account=calm"]
    assert not page.unnamed_controls()

    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior",
                                {"behavior": "allow", "downloadPath": str(tmp_path)})
    page.click("#download-usage")
    saved = tmp_path / "monthly-now.csv"
    page.wait(lambda: saved.exists() and saved.read_bytes().count(b"\n") == 4)
    rows = csv.DictReader(saved.read_text("utf-8-sig").splitlines())
    assert {row["account"]: int(row["used"]) for row in rows} == {
        "calm": 10, "'=SUM(A1)": 9000, HTML: 5000}

    page.click("#usage-list button")
    page.await_text("#customer", "=SUM(A1)", "9,000 of 10,000")


def test_the_views_of_plans_and_shares_say_what_a_policy_lacks(serve, page):
    page.open(serve().admin, "customers").await_text("#customer-count", "There are no tables")
    page.click("nav [href='#usage']")
    page.await_text("#usage-note", "No rule keeps its usage")
    page.click("nav [href='#shares']")
    page.await_text("#share-list", "No rule shares its limit")


def reserve(server, cost, **attributes):
    """The ticket, or None if the check is denied."""
    return server.post("/v1/check", {"attributes": attributes, "cost": cost}).json.get("ticket")


def test_shares_show_what_each_tenant_got_beside_what_it_is_entitled_to(serve, page):
    server = serve(policy=UPSTREAM)
    page.open(server.admin, "shares").await_text("#share-list", "No tenant has asked this node")
    ticket = reserve(server, 900, model="large", tenant="acme", plan="pro")
    assert reserve(server, 100, model="large", tenant="initech")
    assert not reserve(server, 20000, model="large", tenant="initech")
    assert reserve(server, 5, model="small")
    page.poll()
    assert "this node's view" in page.text("#shares-view")
    assert page.texts("#share-list .tenant") == [
        "acme weight 3 · 900 units granted Got 90.0% Entitled to 75.0%",
        "initech weight 1 · 100 units granted · 1 check denied Got 10.0% Entitled to 25.0%",
        "(no tenant) weight 1 · 5 units granted Got 100.0% Entitled to 100.0%"]
    assert page.texts("#share-list .card-title .key") == ["model=large", "model=small"]

    server.post("/v1/settle", {"ticket": ticket, "cost": 150})
    page.await_text("#share-list .tenant", "acme", "150 units", "Got 60.0%")
    for number in range(25):
        assert reserve(server, 1, model="large", tenant=f"small-{number}")
    page.poll()
    page.await_text("#share-list .card", "at least 7 smaller tenants, with 2.5% of all")


def test_a_tenant_stays_text_and_a_secret_one_is_never_shown_whole(serve, page):
    server = serve(policy=UPSTREAM)
    assert check(server, model=HTML, tenant=HTML + "W" * 60)
    assert not check(server, 2, api_key="sk_live_0123456789")
    page.open(server.admin, "shares", size=PHONE, scheme="dark")
    page.await_text("#share-list .card", f"model={HTML}", HTML + "W" * 60)
    page.await_text("#share-list .card", "sk_l...", "1 slot granted", "however long it is held")
    assert page.overflow_px() == 0
    assert page.run("return document.querySelectorAll('img').length") == 1  # the logo
    assert "0123456789" not in page.driver.page_source


def test_rules_denials_and_explanations_word_pauses_shares_and_values(serve, page):
    server = serve(policy=UPSTREAM)
    ticket = reserve(server, 1, model="large", tenant="acme")
    for _ in range(2):
        server.post("/v1/settle", {"ticket": ticket, "cost": 1})
    server.post("/v1/pause", {"rules": ["vendor"], "attributes": {"model": "large"},
                              "duration": "1h"})
    assert not check(server, model="large", tenant="acme")
    assert not check(server, 2, api_key="sk_live_0123456789")
    assert [check(server, action="login", ip="192.0.2.1", user=user) for user in "abc"] == [
        True, True, False]

    page.open(server.admin, "rules")
    page.await_text("#rule-list li", "Shared fairly by tenant", "weight 3 if plan is pro",
                    "weight from seats if plan is team", "holds a reservation for 2min",
                    "1 ticket came back late or twice")
    page.await_text("#rule-list li", "streams", "holds a slot for")
    page.await_text("#rule-list li", "Counts different values of user",
                    "blocks for 1min then 15min then 1d, forgives after 7d")
    page.click("nav [href='#overview']")
    page.await_text("#recent li", "streams", "over the limit or the tenant's share")
    page.await_text("#recent li", "accounts", "too many values of user")
    page.await_text("#recent li", "model=large", "paused")

    page.click("#recent [aria-label^='Explain model=large']")
    page.await_text("#explanation", "Denied by vendor", "Cause paused; passes in 1 h")
    assert page.find("[aria-label='Value of tenant']").get_property("value") == "acme"
    page.click("#explanation [aria-label^=Override]")
    assert page.focused == "Exempt"
    page.press(Keys.ENTER)
    page.await_text("#explanation", "Allowed", "exempt")
    assert check(server, model="large", tenant="acme")
