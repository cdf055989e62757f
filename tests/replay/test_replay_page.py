"""The page in Chromium: on a phone, on a wide screen and on paper."""

import json
import re
import shutil

import pytest
from browser import Page, start_chromium
from replay_logs import START

PHONE, TABLET, DESKTOP = (375, 700), (660, 900), (1280, 900)
PAPER = (690, 1000)  # A4 within its margins

RULES = [{"name": "downloads-by-a-customer-of-the-public-api-" * 3, "key": ["ip", "user_agent"],
          "limit": "2GB/min", "cost": "bytes", "max_delay": "20s", "block_for": "1min"},
         {"name": "trial", "key": "ip", "limit": "2/min", "shadow": True}]
LOG = [json.dumps({"time": START + i * 3, "ip": f"2001:db8:1234:{i % 3}abc::1",
                   "user_agent": "Mozilla/5.0_" * 9, "bytes": 987_654_321 // (1 + i % 3 * 40)})
       for i in range(400) if not 100 < i < 150]

# Text that lies outside its card or the window, and boxes that hide some of what they hold.
CUT_OFF = """
const found = [], texts = document.createTreeWalker(document.querySelector("main"), 4);
for (let text; text = texts.nextNode();) {
  const parent = text.parentElement, range = new Range();
  if (parent.closest("thead")?.offsetWidth === 1) continue;
  range.selectNode(text);
  const box = range.getBoundingClientRect();
  const room = (parent.closest(".card") ?? document.body).getBoundingClientRect();
  if (box.width && (box.left < room.left || box.right > Math.min(room.right, innerWidth)))
    found.push(text.data);
}
for (const it of document.querySelectorAll("html, .card, table, pre, .numbers"))
  if (it.scrollWidth > it.clientWidth + 1) found.push(it.outerHTML.slice(0, 80));
return found"""


@pytest.fixture
def page(program, tmp_path):
    if re.search(b"__[at]san_init", program.read_bytes()):
        pytest.skip("under sanitizers, the tests of the page's text stand for this")
    for name in ("chromium", "chromedriver"):
        assert shutil.which(name), f"{name} is not on PATH; scripts/test installs it"
    with start_chromium(tmp_path / "profile") as driver:
        yield Page(driver)


def test_every_number_can_be_read_without_scrolling_or_hovering(replay, page):
    """One test, so that the browser starts once."""
    report = replay.under(RULES, LOG, "--suggest", "--html", "a.html")
    steps = [" ".join([step["time"].replace("T", " ").rstrip("Z"), *(
        str(step.get(name, 0)) for name in ("requests", "delayed", "denied", "shadow_denied"))])
        for step in report["timeline"]["steps"] if step["requests"]]
    assert report["delayed"] and report["denied"] and len(steps) < len(report["timeline"]["steps"])
    page.driver.get((replay.folder / "a.html").as_uri())

    page.emulate(PAPER)
    assert page.texts(".numbers tbody tr") == []
    page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
        "media": "print", "features": [{"name": "prefers-color-scheme", "value": "dark"}]})
    assert page.run(CUT_OFF) == []
    assert page.texts(".numbers tbody tr") == steps
    background = page.run("return getComputedStyle(document.body).backgroundColor")
    assert background == "rgb(255, 255, 255)"

    page.emulate(PHONE)
    page.click("summary")
    assert page.texts(".numbers tbody tr") == steps
    headings = page.run("""return [...document.querySelector(".by-algorithm tbody tr").cells]
        .slice(1).map(it => getComputedStyle(it, "::before").content.split('"')[1])""")
    assert headings == ["Denied", "Keys denied", "Most granted", "Differs", "Allowed", "Delayed"]
    for size in ((320, 640), PHONE, TABLET, DESKTOP):
        page.emulate(size)
        assert page.run(CUT_OFF) == [], size
    assert page.texts(".peaks small") == [
        f"{each[field]} {word}" for rule in report["rules"] for each in rule["peaks"]
        for field, word in (("others_delayed", "delayed"), ("clients_denied", "denied"))
        if each[field]] != []
