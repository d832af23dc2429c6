"""Links between the Markdown files."""

import re
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from tests.support.paths import CHECKOUT

INDEX = CHECKOUT / "docs/README.md"
PAGES = sorted((CHECKOUT / "docs").rglob("*.md"))
FILES = [*CHECKOUT.glob("*.md"), *(CHECKOUT / "benchmarks").rglob("*.md"), *PAGES]


@cache
def tokens(file):
    return MarkdownIt().enable("table").parse(file.read_text())


def relative_links(file):
    """The path and the anchor of each link and image that points into the repository."""
    for token in (child for block in tokens(file) for child in block.children or []):
        if token.type in ("link_open", "image"):
            url = urlsplit(token.attrGet("href") or token.attrGet("src"))
            if not url.scheme:
                path = file.parent / unquote(url.path) if url.path else file
                yield path.resolve(), url.fragment


def anchors(file):
    """The anchors that GitHub gives to a file's headings."""
    for opening, heading in pairwise(tokens(file)):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            yield re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")


def test_every_relative_link_and_anchor_resolves():
    broken = [
        f"{file.relative_to(CHECKOUT)}: {path.name}#{anchor}"
        for file in FILES
        for path, anchor in relative_links(file)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]

    assert not broken, "\n".join(broken)


def test_the_index_lists_every_page():
    listed = {path for path, _ in relative_links(INDEX)}

    assert [page for page in PAGES if page != INDEX and page not in listed] == []
