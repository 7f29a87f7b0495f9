"""Tells which files are written guides, and splits one into the passages that can be quoted."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from bot import limits
from bot.errors import UsageError
from bot.text.segments import split_segments, split_sentences
from bot.text.spans import one_line
from bot.text.terms import bare_terms

# For a forge that cannot list files.
USUAL_PATHS = (
    "CONTRIBUTING.md",
    "CONTRIBUTING.rst",
    "SUBMITTING_PATCHES.md",
    "STYLE.md",
    "STYLEGUIDE.md",
    "docs/CONTRIBUTING.md",
)

_FOLDER = re.compile(
    r"\.(?:github|gitlab|gitea|forgejo)|docs?|documentation"
    r"|(?:docs?|documentation)/(?:contributing|dev|develop(?:ers?|ment)|process)",
    re.IGNORECASE,
)
# Without its spaces, hyphens and underscores.
_NAME = re.compile(
    r"(?:contribut(?:e|ing|ions?|ors?(?=guide))|(?:code|coding)(?:styles?|standards?|(?=guide))"
    r"|style|(?:code|coding)?conventions|(?:code)?review(?:ing)?(?=guide)|codereview|hacking"
    r"|developing|development|developers?(?:notes|(?=guide))|submittingpatches"
    r"|\w+(?:styleguide|codingstyle))(?:guides?|guidelines)?"
    r"(?:\.(?:md|markdown|rst|adoc|txt))?",
    re.IGNORECASE,
)
_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n)(?:.*\n){0,50}?---\n")
_UNDERLINE = re.compile(r"^([~^*\"+#])\1{3,}[ \t]*$", re.MULTILINE)
_ASCIIDOC_HEADING = re.compile(r"^=+(?= \S)", re.MULTILINE)
_LINK_WITHIN = re.compile(r"\[[^\n\[\]]*\]\(#[^\n()]*\)|\[TOC\]")
_ITEM = re.compile(r"^(?= *(?:[-*+]|\d+\.) )", re.MULTILINE)
_OWN_ANCHOR = re.compile(r"\s*\{#([\w-]+)\}\Z")
_USUAL_SIZE, _LONGEST = 400, 700
_LONGEST_HEADING = 200
_SHORT_ITEM = 40

_markdown = MarkdownIt("commonmark").disable("inline")

_Range = tuple[int, int]  # A first line, and the line after the last.


@dataclass(frozen=True)
class Passage:
    """A short section, or a part of a long one that can be read alone."""

    heading: str
    anchor: str
    text: str

    @cached_property
    def words(self) -> str:
        """The text without its markup."""
        return _without_markup(self.text)

    @property
    def with_heading(self) -> str:
        """The words as the models read them."""
        return f"{self.heading}: {self.words}".removeprefix(": ")

    @cached_property
    def terms(self) -> frozenset[str]:
        """The search terms of the text and its heading."""
        return frozenset(bare_terms(self.with_heading))

    def sentences(self) -> list["Passage"]:
        """Returns its sentences and items. Code stays with the words that lead to it."""
        texts: list[str] = []
        for segment in split_segments(self.text):
            if segment.kind == "prose":
                items = _ITEM.split(segment.text)
                texts += [each for item in items for each in split_sentences(item)]
            else:
                start = self.text.rfind(texts.pop(), 0, segment.start) if texts else segment.start
                texts.append(self.text[start : segment.end])
        sentences = [replace(self, text=text.strip()) for text in texts]
        return [each for each in sentences if each.words] or [self]


def may_hold_guides(folder: str) -> bool:
    """Says whether guides are looked for in this folder of a repository, as they are at its top."""
    return bool(_FOLDER.fullmatch(folder))


def is_guide(path: str) -> bool:
    """Says whether a file is named as contributing and style guides are."""
    return bool(_NAME.fullmatch(re.sub("[ _-]", "", path.rpartition("/")[2])))


def check_size(size: int) -> None:
    """Raises UsageError if a guide of so many bytes is too large."""
    if size > limits.GUIDE_BYTES:
        raise UsageError(f"is over {limits.GUIDE_BYTES // 1024} kB, the limit for a guide")


def decode_guide(content: bytes) -> str:
    """Returns a guide's text, or raises UsageError with the end of a sentence about it."""
    check_size(len(content))
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError("is not UTF-8 text")
    text = re.sub(r"\r\r?\n|\r", "\n", text)
    if text.count("\n") > limits.GUIDE_LINES:
        raise UsageError(f"has over {limits.GUIDE_LINES:,} lines, the limit for a guide")
    return text


def passages_of(name: str, body: str) -> list[Passage]:
    """Splits a guide. Each passage's text is one slice of the body."""
    body = _FRONT_MATTER.sub("", body)
    lines = body.split("\n")
    body = body.replace("\xa0", " ")  # A no-break space after "#" would unmake a heading.
    if name.lower().endswith((".rst", ".adoc")):
        # Only their headings are translated, and every line keeps its number.
        body = _ASCIIDOC_HEADING.sub(lambda signs: "#" * len(signs[0]), _UNDERLINE.sub("--", body))
    passages = []
    for heading, anchor, blocks in _sections(SyntaxTreeNode(_markdown.parse(body)).children):
        for first, end in _quotable(blocks, lines):
            text = "\n".join(lines[first:end]).strip("\n").rstrip()
            passages += [Passage(heading, anchor, each) for each in _parts(text)]
    return [each for each in passages if each.words]


def _sections(
    blocks: list[SyntaxTreeNode],
) -> Iterator[tuple[str, str, list[SyntaxTreeNode]]]:
    """Yields each section's heading, its anchor as forges make it, and its blocks."""
    used: Counter[str] = Counter()
    heading, anchor, section = "", "", list[SyntaxTreeNode]()
    for block in blocks:
        if block.type != "heading":
            section.append(block)
            continue
        yield heading, anchor, section
        written = block.children[0].content[:_LONGEST_HEADING]
        heading = _without_markup(f"# {_OWN_ANCHOR.sub('', written)}")
        own = _OWN_ANCHOR.search(written)
        slug = own[1] if own else re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        anchor, section = f"{slug}-{used[slug]}" if used[slug] else slug, []
        used[slug] += 1
    yield heading, anchor, section


def _quotable(blocks: list[SyntaxTreeNode], lines: list[str]) -> list[_Range]:
    """Returns a short section whole, and else each paragraph or item with its code."""

    def text(first: int, end: int) -> str:
        return "\n".join(lines[first:end]).strip()

    ranges: list[_Range] = []
    for block in blocks:
        first, end = block.map or (0, 0)
        if block.type in ("hr", "html_block") or _is_table_of_contents(text(first, end)):
            continue
        is_long_list = block.type.endswith("_list") and len(text(first, end)) > max(
            _USUAL_SIZE // 2, _SHORT_ITEM * len(block.children)
        )
        if is_long_list:
            ranges += [item.map for item in block.children if item.map]
        elif ranges and (block.type in ("fence", "code_block") or text(*ranges[-1]).endswith(":")):
            fits = len(text(ranges[-1][0], end)) <= _LONGEST
            ranges.append((ranges.pop()[0] if fits else first, end))
        else:
            ranges.append((first, end))
    if ranges and len(text(ranges[0][0], ranges[-1][1])) <= _USUAL_SIZE:
        return [(ranges[0][0], ranges[-1][1])]
    return ranges


def _is_table_of_contents(text: str) -> bool:
    rest, links = _LINK_WITHIN.subn("", text)
    return links > 0 and not any(map(str.isalpha, rest))


def _parts(text: str) -> Iterator[str]:
    """Yields a text in parts that are short enough to quote, cut between sentences or lines."""
    if len(text) <= _LONGEST:
        yield text
        return
    is_prose = not re.search(r"^\s*(?:```|~~~|\|)", text, re.MULTILINE)
    part = ""
    for piece in split_sentences(text) if is_prose else text.splitlines(keepends=True):
        if part and len(part + piece) > _USUAL_SIZE:
            yield part.strip()[:_LONGEST]
            part = ""
        part += piece
    yield part.strip()[:_LONGEST]


def _without_markup(markdown: str) -> str:
    return "".join(span.text for span in one_line(textwrap.dedent(markdown))).strip()
