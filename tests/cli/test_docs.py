"""ration docs: what it says, what it keeps back, and that a policy's text stays text."""

import json
import string
import subprocess
from xml.etree import ElementTree

import pytest

POLICY = """\
attributes:
  api_key: {secret: true, header: X-Private-Header}
  plan: {lookup: {private-entry: pro, other: private-plan}, by: api_key}
rules:
  - name: api
    match: {path: /api/*, method: [GET, PUT, POST]}
    except: {api_key: private-key-0123456789}
    key: [api_key]
    limit: 10/s
    burst: 20
    sharing: lease
    tiers:
      - {match: {plan: pro}, limit: 1000/s}
      - {match: {api_key: [private-key-9876543210, ""]}, limit: unlimited}
      - {match: {plan: banned}, limit: 0/s}
      - {match: {path: /api/search}, cost: 5}
  - {name: private-shadow, limit: 7/s, shadow: true}
  - {name: private-off, limit: unlimited}
  - {name: private-nobody, match: {user: []}, limit: 7/s}
  - name: monthly
    match: {api_key: "*"}
    key: [api_key]
    algorithm: fixed_window
    limit: 10k/month
    timezone: America/New_York
    degrade_at: 80%
    message: Upgrade your plan.
"""

PAGE = """\
## Rate limits

A request must be within every limit that applies to it. A refused request counts
against none of them.

### api

- **Applies to:** Requests where the path is like `/api/*` and the method is `GET`, `PUT` or \
`POST`, except where the API key is on a private list
- **Counted:** For each API key
- **Refills:** Continuously, at the limit's rate

The first row that fits applies. All rows draw on the same count.

| When | Limit | Cost |
|---|---|---|
| If the plan is `pro` | 1,000 units per second, in bursts of up to 1,000 | 1 unit per request |
| If the API key is on a private list | Not limited |  |
| If the plan is `banned` | Always refused |  |
| If the path is `/api/search` | 10 units per second, in bursts of up to 20 | 5 units per request |
| Otherwise | 10 units per second, in bursts of up to 20 | 1 unit per request |

### monthly

- **Applies to:** Requests where the API key is given
- **Counted:** For each API key
- **Limit:** 10,000 requests per month
- **Resets:** At 00:00 on the first day of each month, time zone America/New\\_York
- **Reduced service:** Responses may be reduced once 80% of the limit is used
- **Message when refused:** Upgrade your plan.

### When you reach a limit
"""


@pytest.fixture
def docs(ration, write):
    def output(policy, *flags):
        done = ration("docs", *flags, write("p.yaml", policy))
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return output


def test_page(docs):
    page = docs(POLICY)
    assert page[:len(PAGE)] == PAGE
    assert "429" in page and "`Retry-After`" in page


def test_json(docs):
    text = docs(POLICY, "--json")
    api, monthly = json.loads(text)["rules"]
    assert api["except"] == {"api_key": None}
    assert api["tiers"][:2] == [{"match": {"plan": ["pro"]}, "limit": 1000, "burst": 1000},
                                {"match": {"api_key": None}, "limit": None}]
    assert monthly == {
        "name": "monthly", "algorithm": "fixed_window", "match": {"api_key": ["*"]},
        "key": ["api_key"], "limit": 10000, "period": 30 * 86400, "calendar": "month",
        "timezone": "America/New_York", "degrade_at": 0.8, "message": "Upgrade your plan.",
        "tiers": []}
    assert '"degrade_at":0.8,' in text


def test_json_has_an_adaptive_rules_minimum(docs):
    policy = "rules: [{name: r, limit: 9/s, adaptive: {min: 2/s, target_latency: 1s}}]"
    assert json.loads(docs(policy, "--json"))["rules"][0]["adaptive"]["min"] == 2


def test_json_does_not_say_where_counts_are_kept(docs):
    rule, = json.loads(docs("rules: [{name: r, limit: 9/s, durable: true}]", "--json"))["rules"]
    assert not rule.keys() & {"durable", "sharing", "on_store_error"}


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_nothing_private_shows(docs, flags):
    text = docs(POLICY, *flags).replace("on a private list", "").lower()
    assert "pri" not in text and "..." not in text and "lease" not in text


@pytest.mark.parametrize("fields, words", [
    ("limit: 0.5/s", "1 request per 2 seconds, in bursts of up to 1"),
    ("limit: 1000T/400d", "1,000,000,000,000,000 requests per 400 days"),
    ("limit: 1/s", "**Counted:** For all clients together"),
    ("limit: 1/s, key: [user_id, host, ip]",
     "each combination of user ID, host and IP address (an IPv6 /64 counts as one address)"),
    ("limit: 1/s, match: {ip: 10.0.0.0/8, user: ''}",
     "the IP address is in `10.0.0.0/8` and the user is missing"),
    ("limit: 1/s, except: {user: []}", "**Applies to:** All requests\n"),
    ("limit: 0/s", "All requests\n- **Limit:** Always refused\n\n"),
    ("limit: 9/s, cost: tokens", "**Cost:** As many units as the request's tokens"),
    ("limit: 9/s, cost: 1", "9 requests per second"),
    ("limit: 1/s, max_delay: 1.5s", "waits for its turn, if that is within 1,500 milliseconds"),
    ("limit: 1/s, block_for: 1h", "all are refused for 1 hour."),
    ("limit: 1/s, degrade_at: 12.5%", "once 12.5% of the burst is used"),
    ("limit: 9/s, adaptive: {min: 2/s, target_latency: 1s}", "as low as 2 requests per second"),
    ("limit: unlimited, tiers: [{match: {a: b}, limit: 5/h}, {match: {a: []}, limit: 6/h}]",
     "5 requests per hour, in bursts of up to 5 |\n| Otherwise | Not limited |"),
    ("algorithm: leaky_bucket, limit: 5/s, burst: 3", "per second, with a queue of up to 3"),
    ("algorithm: sliding_log, limit: 5/15min", "Each request stops counting after 15 minutes"),
    ("algorithm: sliding_window, limit: 5/h", "an estimate for the past hour"),
    ("algorithm: concurrency, limit: 5", "5 requests in progress at a time"),
    ("algorithm: concurrency, limit: 5, hold_for: 90s", "when it ends, or after 90 seconds"),
    ("algorithm: fixed_window, limit: 5/day", "At 00:00 every day, time zone UTC\n"),
    ("algorithm: fixed_window, limit: 5/week, timezone: '+05:30'", "Monday, time zone UTC+05:30"),
    ("algorithm: fixed_window, limit: 5/year", "At 00:00 on 1 January"),
    ("algorithm: fixed_window, limit: 5/15min", "Every 15 minutes, counted from 00:00 UTC\n"),
    ("algorithm: fixed_window, limit: 5/7d", "7 days, counted from 00:00 UTC on 1 January 1970"),
])
def test_wording(docs, fields, words):
    assert words in docs(f"rules: [{{name: r, {fields}}}]")


@pytest.mark.parametrize("rules", ["[]", "[{name: r, limit: 1/s, shadow: true}]"])
def test_no_limits(docs, rules):
    assert docs(f"rules: {rules}") == "## Rate limits\n\nNo limits apply.\n"
    assert json.loads(docs(f"rules: {rules}", "--json")) == {"rules": []}


@pytest.mark.parametrize("text, shown", [
    *[(text, text) for text in [
        "<script>alert(1)</script>", "[a](b)![c](d)", "**a**_b_~~c~~", "&amp;", "a|<b>", "a\\|<b>",
        "`<b>`", "a\\", "päev€", string.punctuation.replace(",", "")]],
    ("a\n\n# b\n- c", "a  # b - c"),
    ("a\x1b[2J\u202eb", "aU+001B[2JU+202Eb"),
])
def test_text_stays_text(docs, text, shown):
    condition = {"a": text}
    rule = {"name": "_r_", "match": condition, "key": ["<i>*k*"], "limit": "1/s", "message": text,
            "tiers": [{"match": condition, "burst": 2}]}
    html = subprocess.run(
        ["cmark-gfm", "--unsafe", "-e", "table", "-e", "strikethrough"],
        input=docs({"rules": [rule]}), capture_output=True, encoding="utf-8", check=True).stdout
    page = ElementTree.fromstring(f"<body>{html}</body>")
    assert {element.tag for element in page.iter()} == {
        "body", "h2", "h3", "p", "ul", "li", "strong", "code",
        "table", "thead", "tbody", "tr", "th", "td"}
    scope, key, _, message = ("".join(item.itertext()) for item in page.iter("li"))
    when, limit = ("".join(cell.itertext()) for cell in page.find("table/tbody/tr"))
    assert page.find("h3").text == "_r_"
    assert key == "Counted: For each <i>*k*"
    assert message == f"Message when refused: {shown}"
    assert shown in scope and shown in when
    assert limit == "1 request per second, in bursts of up to 2"


@pytest.mark.parametrize("arguments, message", [
    ([], "name one policy file"),
    (["bad.yaml", "bad.yaml"], "name one policy file"),
    (["missing.yaml"], "missing.yaml: "),
    (["bad.yaml"], "bad.yaml:1:26: "),
    (["--json", "bad.yaml"], "bad.yaml:1:26: "),
])
def test_a_mistake_prints_no_page(ration, write, arguments, message):
    write("bad.yaml", "rules: [{name: r, limit: 1/aeon}]")
    done = ration("docs", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
