"""Writes a remark or a whole layout as Markdown, in which people's words stay text.

The words are parsed and written anew, so that nothing in them can act where they are pasted: no
HTML, image, suggested change, mention, reference to an issue, or link that a forge makes up.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from urllib.parse import quote

from bot import links
from bot.layout import labels
from bot.layout.addresses import honest_links, titled_link
from bot.layout.elements import Code, Element, InlineQuote, Label, Layout, Line, Links, Part, Quote
from bot.models import Answer, Excerpt, GuideSection
from bot.text.formatting import month, review_label
from bot.text.spans import Block, Span, blocks_of, printable

# An underscore within a word is no markup, and "!" is only before a link.
_MARKUP = re.compile(r"[\\`*\[\]<>&~|$]|#(?!\w)|(?<![^\W_])_|_(?![^\W_])|!\Z")
_BLOCK_MARKER = re.compile(r"^( *\d*)([+=-]|(?<=\d)[.)])", re.MULTILINE)
# Forges look for these after they have read the Markdown, so a backslash would not stop them.
_MENTION = re.compile(r"@(?=\S)")
_REFERENCE = re.compile(r"[#!](?=\d)")
_ADDRESS = re.compile(r"://|www\.|\S@[^@]*\.", re.IGNORECASE)
_ZERO_WIDTH_SPACE = r"\g<0>&#8203;"


def markdown_quotation(excerpt: Excerpt) -> str:
    """Returns a block quote of a remark for a review, which ends with its author, date and link."""
    who = ", ".join([labels.speaker(excerpt), *labels.byline_notes(excerpt)])
    review = labels.single_line(review_label(excerpt.review, excerpt.review_title))
    attribution = [
        Span(labels.single_line(f"— {who}, in ")),
        *titled_link(review, excerpt.url),
        Span(labels.single_line(labels.trailing([labels.standing(excerpt)]))),
    ]
    return _quoted([*map(_block, blocks_of(excerpt.text)), paragraph(attribution)])


def markdown_quotations(answer: Answer) -> str:
    """Returns an answer's section of a guide and its remarks, each as a quotation of its own."""
    quotations = map(markdown_quotation, answer.excerpts)
    warning = [labels.staleness(answer.last_given)] if answer.last_given else []
    return "\n\n".join([*map(_guide_quotation, answer.documents), *warning, *quotations])


def _guide_quotation(section: GuideSection) -> str:
    attribution = [Span("— "), *titled_link(labels.single_line(section.title), section.url)]
    if section.updated_at:
        attribution.append(Span(f", {month(section.updated_at)}"))
    return _quoted([*map(_block, blocks_of(section.text)), paragraph(attribution)])


def markdown_page(layout: Layout) -> str:
    """Returns a layout with a paragraph for each of its elements."""
    within = [each for section in layout.body + layout.related for each in section.elements]
    return "\n\n".join(filter(None, map(_element, [*layout.header, *within, *layout.footer])))


def code_block(code: str) -> str:
    """Returns a fenced block of code."""
    fence = _backticks_around(code, at_least=3)
    return f"{fence}\n{code}\n{fence}"


def paragraph(spans: Iterable[Span], *, may_notify: bool = True) -> str:
    """Returns spans as one paragraph, whose only links are those of the spans.

    `may_notify` says that it goes where a mention notifies, so that each must be broken.
    """
    runs = _joined(_addresses_as_code(_joined(spans)))
    written = "".join(_run(run, may_notify) for run in runs)
    lines = [line.strip() for line in written.split("\n")]
    return "  \n".join(_BLOCK_MARKER.sub(r"\1\\\2", line) for line in lines if line)


def _element(element: Element) -> str:
    match element:
        case Line():
            return paragraph(span for part in element.parts for span in _spans(part))
        case Quote():
            return _quoted(map(_block, element.blocks))
        case Code():
            return code_block("\n".join(element.lines))


def _spans(part: Part) -> list[Span]:
    match part:
        case Label(is_code=True):
            return [Span(labels.single_line(part.text), is_code=True)]
        case Label():
            return titled_link(labels.single_line(part.text), part.url)
        case InlineQuote():
            return [Span("“"), *honest_links(part.spans), Span("”")]
        case Links():
            listed = [span for label in part.labels for span in (Span(", "), *_spans(label))]
            return [Span(part.separator), *listed[1:]]


def _quoted(paragraphs: Iterable[str]) -> str:
    lines = "\n\n".join(paragraphs).split("\n")
    return "\n".join(f"> {line}" if line else ">" for line in lines)


def _block(block: Block) -> str:
    return code_block(block.code) if block.code else paragraph(honest_links(block.spans))


def _joined(spans: Iterable[Span]) -> Iterator[Span]:
    """Joins neighbours of one style, since a mention or an address may be made of several."""

    def style_of(span: Span) -> Span:
        url = span.url if span.url and links.is_linkable(span.url) else None
        return Span("", url, is_code=span.is_code and not url, is_struck=span.is_struck)

    for style, run in groupby((span for span in spans if span.text), style_of):
        yield replace(style, text=printable("".join(span.text for span in run)))


def _addresses_as_code(spans: Iterable[Span]) -> Iterator[Span]:
    """Sets each word that a forge would make a link of as code, which it leaves alone."""
    for span in spans:
        if span.url or span.is_code:
            yield span
            continue
        for word in re.split(r"([ \t\n]+)", span.text):
            address = word.rstrip(".,;:!?)")
            if not _ADDRESS.search(address):
                address = word if _ADDRESS.search(word) else ""
            yield replace(span, text=address, is_code=True)
            yield replace(span, text=word[len(address) :])


def _run(span: Span, may_notify: bool) -> str:
    if span.is_code:
        ticks = _backticks_around(span.text, at_least=1)
        padding = " " if "`" in span.text else ""
        written = f"{ticks}{padding}{span.text}{padding}{ticks}"
    else:
        written = _MARKUP.sub(r"\\\g<0>", span.text)
        if may_notify and not span.url:
            written = _REFERENCE.sub(_ZERO_WIDTH_SPACE, written)
        if may_notify:
            written = _MENTION.sub(_ZERO_WIDTH_SPACE, written)
    if span.url:
        address = quote(printable(span.url), safe="%/:?#@!$&'*+,;=~")
        # Markdown reads entities in an address too, which could change its host.
        address = re.sub(r"&(?=#?\w+;)", "&amp;", address)
        written = f"[{labels.single_line(written)}]({address})"
    return f"<del>{written}</del>" if span.is_struck else written


def _backticks_around(code: str, at_least: int) -> str:
    longest = max(map(len, re.findall("`+", code)), default=0)
    return "`" * max(at_least, longest + 1)
