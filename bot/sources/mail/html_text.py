"""Turns a mail's HTML part into Markdown."""

import re
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

_HIDDEN = re.compile(r"display: ?none", re.IGNORECASE)
_PROOFPOINT_BANNER = re.compile(r"\ApfptBanner")
_TABLE_PARTS = ["table", "thead", "tbody", "tr", "td"]


class _Converter(MarkdownConverter):
    def convert_br(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f" {text}" if "_inline" in parent_tags else f"\n{text}"

    def convert_pre(self, el: Tag, text: str, parent_tags: Any) -> str:
        """Fences code. A bare `<pre>` is text, since mail programs wrap whole messages in it."""
        text = text.strip("\n")
        is_code = el.code or el.find_parent(class_="highlight")
        return f"\n\n```\n{text}\n```\n\n" if is_code else f"\n\n{text}\n\n"


def parse(html: str) -> BeautifulSoup:
    """Returns the tree of what the sender meant to be seen."""
    soup = BeautifulSoup(re.sub(r"(?i)(<br ?/?>)\r?\n", r"\1", html), "html.parser")
    unseen = soup.find_all(["head", "style", "script"])
    for tag in [*unseen, *soup.find_all(style=_HIDDEN), *soup.find_all(id=_PROOFPOINT_BANNER)]:
        tag.extract()
    return soup


def to_markdown(soup: Tag) -> str:
    """Returns a tree as Markdown, with `>` for each `<blockquote>`. It changes the tree."""
    for tag in soup.find_all(["a", "table"]):
        if tag.name == "a" and tag.get_text().strip() in str(tag.get("href")):
            tag.unwrap()
        elif tag.name == "table" and not tag.th:  # Without a header it is only layout.
            for part in [tag, *tag.find_all(_TABLE_PARTS)]:
                part.name = "div"
    converter = _Converter(escape_asterisks=False, escape_underscores=False, bullets="-")
    return converter.convert_soup(soup).replace("\xa0", " ")


def words_of(tag: Tag) -> str:
    """Returns an element's text on one line."""
    return " ".join(tag.get_text().split())
