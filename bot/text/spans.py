"""An excerpt's Markdown as styled spans, for the terminal and Slack to draw.

Reviewers write code without backticks, so whatever Markdown would swallow of it is put back:
`vector<int>`, `__init__`, `a*b*c` and `f[i](x)` are shown as written.
"""

import re
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot import links
from bot.text.english import GRAMMAR
from bot.text.terms import TOKEN, token_terms

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_URL = re.compile(r"(https?://[^\s<>`\"…]*[^\s<>`\".,;:!?)\]'…])")
_TAG = re.compile(r"<(/?)([a-z]\w*)(\s[^>]*=[^>]*)?\s*/?>", re.IGNORECASE)
_LAYOUT_TAGS = frozenset(
    ["br", "details", "hr", "img", "summary", "table", "td", "th", "tr", "div"]
)
_STYLE_TAGS = re.compile(
    r"[abips]|code|del|em|h\d|ins|kbd|li|ol|pre|span|strong|su[bp]|tt|ul", re.I
)
_LONGEST_URL_LABEL = 60
_WRAPPED_LINE = 45


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        is_relative = ":" not in url and bool(re.search(r"[/#]|\.(?:md|png|jpg|gif)\Z", url))
        return is_relative or links.is_linkable(url)


_markdown = (
    _Markdown("commonmark").disable(["html_block", "reference", "lheading"]).enable("strikethrough")
)


@dataclass(frozen=True)
class Span:
    text: str
    url: str | None = None
    is_code: bool = False
    is_italic: bool = False
    is_struck: bool = False
    is_marked: bool = False


@dataclass
class Block:
    """Either prose, as spans, or code."""

    spans: list[Span] = field(default_factory=list)
    code: str | None = None


def printable(text: str) -> str:
    """Without the characters that could steer a terminal or reorder a line."""
    return _UNPRINTABLE.sub("", text)


def blocks_of(markdown: str, marks: Collection[str] = ()) -> list[Block]:
    blocks: list[Block] = []
    bullet = ""

    def add_line(spans: list[Span]) -> None:
        if any(span.text.strip() for span in spans):
            if blocks and blocks[-1].code is None:
                blocks[-1].spans += [Span("\n"), *spans]
            else:
                blocks.append(Block(spans))

    for token in _markdown.parse(printable(markdown)):
        if token.type == "list_item_open":
            bullet = f"{token.info}. " if token.info else "+ " if token.markup == "+" else "• "
        elif token.type == "inline":
            add_line([Span(bullet), *_marked(list(_inline(token)), marks)])
            bullet = ""
        elif token.type in ("fence", "code_block"):
            code = textwrap.dedent(token.content.expandtabs(4)).strip("\n")
            if token.info.startswith("suggestion"):
                proposal = "Suggested change:" if code.strip() else "Suggests removing these lines."
                add_line([Span(proposal, is_italic=True)])
            elif not code.strip():
                code = token.info.rstrip("`")
            if code.strip():
                blocks.append(Block(code=re.sub(r"```\s*\Z", "", code) or code))
    return blocks


def one_line(markdown: str) -> list[Span]:
    spans: list[Span] = []
    for block in blocks_of(markdown):
        code = [Span(" ".join((block.code or "").split()), is_code=True)]
        spans += ([Span(" ")] if spans else []) + (code if block.code else block.spans)
    return [replace(span, text=span.text.replace("\n", " ")) for span in spans]


def tidy_code(hunk: str, lines: int) -> str:
    """The last lines of a hunk, with their shared indentation taken out from behind the signs."""
    rows = [row for row in printable(hunk).split("\n") if row.strip()][-lines:]
    if not all(row[0] in " +-" for row in rows):
        return textwrap.dedent("\n".join(rows).expandtabs(4))
    code = textwrap.dedent("\n".join(row[1:].expandtabs(4) for row in rows)).split("\n")
    has_signs = any(row[0] != " " for row in rows)
    return "\n".join(
        (f"{row[0]} " if has_signs else "") + text for row, text in zip(rows, code, strict=False)
    )


def _inline(paragraph: Token) -> Iterator[Span]:
    tokens = paragraph.children or []
    style = Span("")
    literal: list[bool] = []
    line = ""
    for number, token in enumerate(tokens):
        kind, text = token.type, ""
        if kind == "text":
            text = token.content
        elif kind == "code_inline":
            line += token.content
            yield replace(style, text=token.content, is_code=True)
        elif kind in ("softbreak", "hardbreak"):
            # Mail is wrapped by its sender; a short line, or one of code, ends where it ends.
            runs_on = kind == "softbreak" and len(line) > _WRAPPED_LINE and line[-1] not in ";{}:"
            line = ""
            yield Span(" " if runs_on else "\n")
        elif kind == "html_inline":
            text = _html(token.content, paragraph.content)
        elif kind == "link_open":
            url = str(token.attrs["href"])
            style = replace(style, url=url if links.is_linkable(url) else None)
        elif kind == "link_close":
            style = replace(style, url=None)
        elif kind in ("s_open", "s_close"):
            style = replace(style, is_struck=kind == "s_open")
        elif kind in ("em_open", "strong_open"):
            literal.append(token.markup == "__" or _is_code_not_emphasis(tokens, number))
            text = token.markup if literal[-1] else ""
            style = replace(style, is_italic=not all(literal))
        elif kind in ("em_close", "strong_close"):
            text = token.markup if literal.pop() else ""
            style = replace(style, is_italic=not all(literal))
        line += text
        yield from _linked(replace(style, text=text))


def _is_code_not_emphasis(tokens: list[Token], opening: int) -> bool:
    """Emphasis has a space or punctuation outside each mark; multiplication and pointers do not."""
    closer = tokens[opening].type.replace("open", "close")
    closing = next((n for n in range(opening, len(tokens)) if tokens[n].type == closer), opening)
    before = tokens[opening - 1].content[-1:] if opening else ""
    after = tokens[closing + 1].content[:1] if closing + 1 < len(tokens) else ""
    return before.isalnum() or after.isalnum() or before == "/" or after == "/"


def _html(tag: str, paragraph: str) -> str:
    found = _TAG.fullmatch(tag)
    if not found:
        return "" if tag.startswith("<!--") else tag
    is_closing, name, attributes = found.groups()
    is_paired = is_closing or attributes or f"</{name}>" in paragraph
    if name.lower() in _LAYOUT_TAGS or (_STYLE_TAGS.fullmatch(name) and is_paired):
        return " " if name.lower() in ("br", "td", "th") else ""
    return tag


def _linked(span: Span) -> Iterator[Span]:
    for number, text in enumerate([span.text] if span.url else _URL.split(span.text)):
        if number % 2 and links.is_linkable(text):
            label = (
                text if len(text) <= _LONGEST_URL_LABEL else text[: _LONGEST_URL_LABEL - 1] + "…"
            )
            yield replace(span, text=label, url=text)
        elif text:
            yield replace(span, text=text)


def _marked(spans: list[Span], marks: Collection[str]) -> Iterator[Span]:
    """Splits the spans so that the words which match stand alone."""
    for span in spans:
        tokens = [] if span.url or not marks else list(TOKEN.finditer(span.text))
        terms = [token_terms(token[0][:80]) for token in tokens]
        hit: set[int] = set()
        for mark in marks:
            for first in range(len(tokens)):
                for last in range(first, min(first + len(mark.split()), len(tokens))):
                    run = " ".join(terms[first : last + 1])
                    is_whole = run == mark or (first == last and f" {mark} " in f" {run} ")
                    if is_whole and run not in GRAMMAR:
                        hit.update(range(tokens[first].start(), tokens[last].end()))
        if span.is_code:  # In pieces it would be drawn as several boxes.
            yield replace(span, is_marked=bool(hit))
            continue
        start = 0
        for end in range(1, len(span.text) + 1):
            if end == len(span.text) or (end in hit) != (start in hit):
                yield replace(span, text=span.text[start:end], is_marked=start in hit)
                start = end
