"""Turns an excerpt's Markdown into styled spans, for the terminal and Slack to draw.

Reviewers write code without backticks, so whatever Markdown would swallow of it is put back:
`vector<int>`, `__init__`, `a*b*c` and `f[i](x)` are shown as written.
"""

import re
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from bot import links
from bot.redaction import MASK
from bot.text.scripts import COMMAS, FULL_STOPS, UNSPACED, is_unspaced
from bot.text.segments import link_keys
from bot.text.terms import TOKEN, token_terms
from bot.text.word_lists import STOP_TERMS

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Where a script has no spaces, the sentence goes on right after an address.
_IN_URL = rf"(?!(?<=[A-Za-z0-9])[{UNSPACED}])[^\s<>`\"…{FULL_STOPS}{COMMAS}]"
_URL = re.compile(rf"(https?://(?:{_IN_URL})+(?<![.,;:!?)\]']))")
_TAG = re.compile(r"<(/?)([a-z]\w*)(\s[^>]*=[^>]*)?\s*/?>", re.IGNORECASE)
_LAYOUT_TAGS = frozenset(
    ["br", "details", "hr", "img", "summary", "table", "td", "th", "tr", "div"]
)
_STYLE_TAGS = re.compile(
    r"[abips]|code|del|em|h\d|ins|kbd|li|ol|pre|span|strong|su[bp]|tt|ul", re.I
)
# A private key is stored with a mask for each of its lines. One says as much.
_MASKED_LINES = re.compile(rf"^([ \t+-]*{re.escape(MASK)}\n)\1+", re.MULTILINE)
_LONGEST_URL_LABEL = 60
_WRAPPED_LINE = 45


class _Markdown(MarkdownIt):
    """Parses Markdown, and takes for a link only what is safe to show as one."""

    def validateLink(self, url: str) -> bool:
        """Accepts web and mail addresses, and paths that are plainly relative links."""
        is_relative = ":" not in url and bool(re.search(r"[/#]|\.(?:md|png|jpg|gif)\Z", url))
        return is_relative or links.is_linkable(url)


def _read_mask(state: StateInline, silent: bool) -> bool:
    """Takes a mask for text, where Markdown would take it for the label of a link or an image."""
    if not state.src.startswith((MASK, f"!{MASK}"), state.pos):
        return False
    end = state.src.index("]", state.pos) + 1
    if not silent:
        state.pending += state.src[state.pos : end]
    state.pos = end
    return True


_markdown = _Markdown("commonmark").disable(["html_block", "reference", "lheading"])
_markdown.enable(["strikethrough", "table"])
_markdown.inline.ruler.before("link", "mask", _read_mask)


@dataclass(frozen=True)
class Span:
    """Text of one style. `is_highlighted` says that it matches the question."""

    text: str
    url: str | None = None
    is_code: bool = False
    is_italic: bool = False
    is_struck: bool = False
    is_highlighted: bool = False


@dataclass
class Block:
    """Either prose, as spans, or code."""

    spans: list[Span] = field(default_factory=list)
    code: str | None = None


def printable(text: str) -> str:
    """Returns text without the characters that could steer a terminal or reorder a line."""
    return _UNPRINTABLE.sub("", text)


def blocks_of(markdown: str, highlights: Collection[str] = ()) -> list[Block]:
    """Parses Markdown into prose and code, and highlights the words with the given terms."""
    blocks: list[Block] = []
    bullet = ""
    cells: list[list[Span]] | None = None  # Of the table's row that is being read.

    def add_line(spans: list[Span]) -> None:
        if any(span.text.strip() for span in spans):
            if blocks and blocks[-1].code is None:
                blocks[-1].spans += [Span("\n"), *spans]
            else:
                blocks.append(Block(spans))

    for token in _markdown.parse(_MASKED_LINES.sub(r"\1", printable(markdown))):
        if token.type == "list_item_open":
            bullet = _bullet(token)
        elif token.type == "tr_open":
            cells = []
        elif token.type == "inline" and cells is not None:
            cells.append(list(_highlight(list(_inline(token)), highlights)))
        elif token.type == "tr_close":
            add_line(_row(cells or []))
            cells = None
        elif token.type == "inline":
            add_line([Span(bullet), *_highlight(list(_inline(token)), highlights)])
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


def _bullet(item: Token) -> str:
    if item.info:
        return f"{item.info}. "
    if item.markup == "+":
        return "+ "  # It may be a line of a diff.
    return "• "


def _row(cells: list[list[Span]]) -> list[Span]:
    """Returns a table's row as a line. An empty cell keeps its place, unless only such follow."""
    while cells and not cells[-1]:
        cells.pop()
    return [span for cell in cells for span in (Span(" | "), *cell)][1:]


def one_line(markdown: str, highlights: Collection[str] = ()) -> list[Span]:
    """Returns Markdown as spans that fit on one line."""
    spans: list[Span] = []
    for block in blocks_of(markdown, highlights):
        if spans:
            spans.append(Span(" "))
        if block.code:
            spans += _highlight([Span(" ".join(block.code.split()), is_code=True)], highlights)
        else:
            spans += block.spans
    return [replace(span, text=span.text.replace("\n", " ")) for span in spans]


def tidy_code(hunk: str, lines: int) -> str:
    """Returns the last lines of a hunk, without the indentation that they share."""
    rows = [row for row in printable(hunk).split("\n") if row.strip()][-lines:]
    if not all(row[0] in " +-" for row in rows):
        return textwrap.dedent("\n".join(rows).expandtabs(4))
    code = textwrap.dedent("\n".join(row[1:].expandtabs(4) for row in rows)).split("\n")
    if all(row[0] == " " for row in rows):
        return "\n".join(code[: len(rows)])
    return "\n".join(f"{row[0]} {text}" for row, text in zip(rows, code, strict=False))


def _inline(paragraph: Token) -> Iterator[Span]:
    """Yields the spans of a paragraph's text, code, links and emphasis."""
    tokens = paragraph.children or []
    style = Span("")
    literal: list[bool] = []  # For each open emphasis, whether it is shown as written.
    line = ""
    after_link = ""  # An address with a mask leads nowhere, so it is shown as text.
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
            text = _shown_html(token.content, paragraph.content)
        elif kind == "link_open":
            url = str(token.attrs["href"])
            is_masked = MASK in unquote(url)
            style = replace(style, url=url if links.is_linkable(url) and not is_masked else None)
            after_link = f" ({unquote(url)})" if is_masked and token.markup != "autolink" else ""
        elif kind == "link_close":
            style, text = replace(style, url=None), printable(after_link)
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
        yield from _link_urls(replace(style, text=text))


def _is_code_not_emphasis(tokens: list[Token], opening: int) -> bool:
    """Tells `a*b*c` and `/*x*/` from emphasis, which has a space or punctuation outside it."""
    closer = tokens[opening].type.replace("open", "close")
    closing = next((n for n in range(opening, len(tokens)) if tokens[n].type == closer), opening)
    before = tokens[opening - 1].content[-1:] if opening else ""
    after = tokens[closing + 1].content[:1] if closing + 1 < len(tokens) else ""
    if is_unspaced(before) or is_unspaced(after):
        return False
    return before.isalnum() or after.isalnum() or before == "/" or after == "/"


def _shown_html(tag: str, paragraph: str) -> str:
    """Returns what to show of a tag: nothing of real HTML, and all of `<int>`."""
    found = _TAG.fullmatch(tag)
    if not found:
        return "" if tag.startswith("<!--") else tag
    is_closing, name, attributes = found.groups()
    is_paired = is_closing or attributes or f"</{name}>" in paragraph
    if name.lower() in _LAYOUT_TAGS or (_STYLE_TAGS.fullmatch(name) and is_paired):
        return " " if name.lower() in ("br", "td", "th") else ""
    return tag


def _link_urls(span: Span) -> Iterator[Span]:
    """Splits a span so that each bare address in it becomes a link."""
    pieces = [span.text] if span.url else _URL.split(span.text)
    for number, text in enumerate(pieces):
        is_address = number % 2 == 1
        # An address that ends in a mask is found without its last bracket.
        if is_address and links.is_linkable(text) and MASK not in f"{text}]":
            label = text
            if len(label) > _LONGEST_URL_LABEL:
                label = label[: _LONGEST_URL_LABEL - 1] + "…"
            yield replace(span, text=label, url=text)
        elif text:
            yield replace(span, text=text)


def _highlight(spans: list[Span], highlights: Collection[str]) -> Iterator[Span]:
    """Splits the spans so that the words which match stand alone."""
    for span in spans:
        matched: set[int] = set()
        if highlights:
            text = " ".join(link_keys(span.url)) if span.url else span.text
            matched = _matched_positions(text, highlights)
        if span.is_code or span.url:  # In pieces it would be drawn as several boxes or links.
            yield replace(span, is_highlighted=bool(matched))
            continue
        start = 0
        for end in range(1, len(span.text) + 1):
            if end == len(span.text) or (end in matched) != (start in matched):
                yield replace(span, text=span.text[start:end], is_highlighted=start in matched)
                start = end


def _matched_positions(text: str, highlights: Collection[str]) -> set[int]:
    """Returns the positions of the characters in the words whose terms are to be highlighted."""
    tokens = list(TOKEN.finditer(text))
    terms = [token_terms(token[0][:80]) for token in tokens]
    matched: set[int] = set()
    for phrase in highlights:
        for first in range(len(tokens)):
            for last in range(first, min(first + len(phrase.split()), len(tokens))):
                run = " ".join(terms[first : last + 1])
                is_match = run == phrase or (first == last and f" {phrase} " in f" {run} ")
                if is_match and run not in STOP_TERMS:
                    matched.update(range(tokens[first].start(), tokens[last].end()))
    return matched
