"""Every relative link in the Markdown pages leads to a file, and to a heading if it names one."""

import functools
import html
import re
import subprocess
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *(page for folder in ("bench", "docs", "examples", "tests")
                                      for page in (ROOT / folder).rglob("*.md")
                                      if "node_modules" not in page.parts)])


@functools.cache
def rendered(page):
    return subprocess.run(["cmark-gfm", "--extension", "table", page], capture_output=True,
                          text=True, check=True).stdout


def anchors(page):
    """As GitHub makes them: no punctuation, hyphens for spaces, and a number on a repeat."""
    seen = Counter()
    for heading in re.findall(r"<h\d>(.*?)</h\d>", rendered(page)):
        words = html.unescape(re.sub(r"<.*?>", "", heading)).lower()
        name = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


def links(page):
    """The file and the anchor of each relative link or image."""
    for address in re.findall(r'<(?:a href|img src)="(.*?)"', rendered(page)):
        parts = urlsplit(html.unescape(address))
        if not parts.scheme:
            target = (page.parent / unquote(parts.path)).resolve() if parts.path else page
            yield target, unquote(parts.fragment)


def test_every_link_resolves():
    assert [f"{page.relative_to(ROOT)}: {target}#{anchor}"
            for page in PAGES for target, anchor in links(page)
            if not target.exists() or (anchor and anchor not in anchors(target))] == []


def test_every_page_of_the_manual_is_linked_from_another():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    manual = set(ROOT.glob("docs/*.md"))
    assert manual and manual - linked == set()
