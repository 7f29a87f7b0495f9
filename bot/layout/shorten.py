"""Shortens a person's words to one unbroken passage of them, and measures elements in lines."""

import math
from bisect import bisect
from dataclasses import replace
from itertools import accumulate

from bot.layout.elements import Code, Element, InlineQuote, Label, Line, Links, Part, Quote
from bot.text.segments import split_sentences
from bot.text.spans import Span

LINE_WIDTH = 100  # About as many characters as Slack shows on a line of a desktop's window.

_ELLIPSIS = Span("…")

_Range = tuple[int, int]  # Where some text starts and ends.


def shortened(spans: list[Span], width: int) -> list[Span]:
    """Returns at most `width` characters that keep the highlights in sight. "…" marks each cut."""
    text = _plain(spans)
    if len(text) <= width:
        return spans
    start, end = _best_range(text, _highlights(spans), width - 2)
    kept = _slice(spans, start, end)
    if start:
        kept.insert(0, _ELLIPSIS)
    if end < len(text) and not text[start:end].endswith("…"):
        kept.append(_ELLIPSIS)
    return kept


def height(elements: list[Element]) -> int:
    """Returns how many lines the elements take in Slack, once long ones have wrapped."""
    lines = []
    for element in elements:
        lines += _lines(element)
    return sum(max(1, math.ceil(len(line) / LINE_WIDTH)) for line in lines)


def _best_range(text: str, highlights: list[_Range], width: int) -> _Range:
    # A sentence that has lost its "Don't" says the opposite, so whole openings win a tie.
    sentences = [0, *accumulate(map(len, split_sentences(text)[:-1]))]
    starts = [0, *(sentences[bisect(sentences, first) - 1] for first, _ in highlights)]
    for first, _ in highlights:
        earliest = max(0, min(first - width // 2, len(text) - width))
        starts.append(text.find(" ", earliest, first) + 1 or first)

    def words_in_sight(shown: _Range) -> int:
        start, end = shown
        return len({text[a:b].lower() for a, b in highlights if start <= a and b <= end})

    ranges = [(start, _end_of_word(text, start, width)) for start in starts]
    return max(ranges, key=words_in_sight)


def _end_of_word(text: str, start: int, width: int) -> int:
    if start + width >= len(text):
        return len(text)
    space = text.rfind(" ", start + width // 2, start + width + 1)
    if space < 0:
        return start + width
    return space


def _highlights(spans: list[Span]) -> list[_Range]:
    found = []
    position = 0
    for span in spans:
        if span.is_highlighted:
            found.append((position, position + len(span.text)))
        position += len(span.text)
    return found


def _slice(spans: list[Span], start: int, end: int) -> list[Span]:
    kept = []
    position = 0
    for span in spans:
        text = span.text[max(0, start - position) : max(0, end - position)]
        if text:
            kept.append(replace(span, text=text))
        position += len(span.text)
    return kept


def _plain(spans: list[Span]) -> str:
    return "".join(span.text for span in spans)


def _lines(element: Element) -> list[str]:
    match element:
        case Line():
            return ["".join(map(_part_text, element.parts))]
        case Code():
            return element.lines
        case Quote():
            texts = [block.code or _plain(block.spans) for block in element.blocks]
            return "\n".join(texts).split("\n")


def _part_text(part: Part) -> str:
    match part:
        case Label():
            return part.short_text or part.text
        case InlineQuote():
            return f"“{_plain(part.spans)}”"
        case Links():
            return part.separator + ", ".join(label.text for label in part.labels)
