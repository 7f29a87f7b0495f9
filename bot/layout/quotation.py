"""Writes a remark as a Markdown quotation, to paste into a review.

The remark is parsed and written anew, so that nothing in it can act in the review: no HTML, image,
suggested change, mention or reference to an issue.
"""

import re
from itertools import groupby
from urllib.parse import quote

from bot import links
from bot.layout import labels
from bot.models import Excerpt
from bot.text.formatting import review_label
from bot.text.spans import Block, Span, blocks_of, printable

# An underscore within a word is no markup, and "!" is only before a link.
_MARKUP = re.compile(r"[\\`*\[\]<>&~|$]|(?<![^\W_])_|_(?![^\W_])|!\Z")
_BLOCK_MARKER = re.compile(r"^( *\d*)([#+=-]|(?<=\d)[.)])", re.MULTILINE)
_MENTION = re.compile(r"(@)(?=\S)")
_REFERENCE = re.compile(r"([#!])(?=\d)")
_ZERO_WIDTH_SPACE = "&#8203;"


def markdown_quotation(excerpt: Excerpt) -> str:
    """Returns a block quote of the remark, which ends with its author, date and link."""
    paragraphs = [_block(block) for block in blocks_of(excerpt.text)]
    paragraphs.append(_attribution(excerpt))
    lines = "\n\n".join(paragraphs).split("\n")
    return "\n".join(f"> {line}" if line else ">" for line in lines)


def markdown_text(text: str) -> str:
    """Returns Markdown that shows the text as it is, and notifies nobody."""
    escaped = _REFERENCE.sub(rf"\1{_ZERO_WIDTH_SPACE}", _escaped(text))
    return _without_mentions(escaped)


def markdown_link(label: str, url: str) -> str:
    """Returns a link, or only its label if `url` is no web or mail address."""
    if not links.is_linkable(url):
        return markdown_text(label)
    address = quote(printable(url), safe="%/:?#@!$&'*+,;=~")
    return f"[{_without_mentions(_escaped(labels.single_line(label)))}]({address})"


def _attribution(excerpt: Excerpt) -> str:
    who = ", ".join([labels.speaker(excerpt), *labels.byline_notes(excerpt)])
    review = markdown_link(review_label(excerpt.review, excerpt.review_title), excerpt.url)
    standing = labels.single_line(labels.trailing([labels.standing(excerpt)]))
    return f"— {markdown_text(labels.single_line(who))}, in {review}{markdown_text(standing)}"


def _block(block: Block) -> str:
    if block.code:
        fence = _backticks_around(block.code, at_least=3)
        return f"{fence}\n{block.code}\n{fence}"
    # Neighbours are joined first, since a mention may be made of several.
    written = ""
    for style, spans in groupby(block.spans, _style):
        written += _run("".join(span.text for span in spans), style)
    lines = [line.strip() for line in _BLOCK_MARKER.sub(r"\1\\\2", written).split("\n")]
    return "  \n".join(filter(None, lines))


def _style(span: Span) -> Span:
    return Span("", span.url, is_code=span.is_code, is_struck=span.is_struck)


def _run(text: str, style: Span) -> str:
    if style.url:
        written = markdown_link(text, style.url)
    elif style.is_code:
        ticks = _backticks_around(text, at_least=1)
        padding = " " if "`" in text else ""
        written = f"{ticks}{padding}{text}{padding}{ticks}"
    else:
        written = markdown_text(text)
    if style.is_struck:
        return f"<del>{written}</del>"
    return written


def _backticks_around(code: str, at_least: int) -> str:
    longest = max(map(len, re.findall("`+", code)), default=0)
    return "`" * max(at_least, longest + 1)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def _without_mentions(markdown: str) -> str:
    # Forges look for mentions after they have read the Markdown, so a backslash would not do.
    return _MENTION.sub(rf"\1{_ZERO_WIDTH_SPACE}", markdown)
