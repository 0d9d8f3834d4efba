"""Every link in the manual, and every page that the code or an alert names, leads somewhere."""

import re
from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors(page):
    """The names that GitHub gives to the headings."""
    titles = [tokens(page)[at + 1].content for at, token in enumerate(tokens(page)) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    inline = [child for token in tokens(page) for child in token.children or []]
    targets = [token.attrGet("href") or token.attrGet("src") for token in inline]
    return [target for target in targets if target and "://" not in target]


def resolves(link, start):
    path, _, anchor = link.partition("#")
    target = start.parent / path if path else start
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {index.parent / link.partition("#")[0] for link in links(index)}
    assert set((ROOT / "docs").glob("*/*.md")) - listed == set()


def test_the_pages_that_code_and_alerts_name_exist():
    files = [*(ROOT / "streams").rglob("*.py"), *(ROOT / "deploy").rglob("*.y*ml")]
    # An example of a file name in a user's text stands between ‹ and ›.
    named = {link for file in files for link in re.findall(r"(?<!‹)docs/[\w/-]+\.md(?:#[\w-]+)?", file.read_text())}
    assert named
    assert [link for link in named if not resolves(link, ROOT / "README.md")] == []
