"""Chooses what to show of the code that a remark is about."""

import re

from bot.layout.elements import Code, Element
from bot.layout.shorten import LINE_WIDTH, shortened
from bot.models import Excerpt
from bot.text.spans import Span, printable, tidy_code
from bot.text.terms import token_terms
from bot.text.word_lists import STOP_TERMS

_NAME = re.compile(r"(\w{3,80})")
_WORD_CHARACTER = re.compile(r"\w")
_MOST_LINES = 4
_WIDTH = LINE_WIDTH - 15  # Code is set in wider letters.


def commented_code(excerpt: Excerpt) -> list[Element]:
    """Shows the commented lines, without the bare brackets before and after them."""
    lines = printable(excerpt.code or "").split("\n")
    telling = [number for number, line in enumerate(lines) if _WORD_CHARACTER.search(line)]
    if not telling:
        return []
    kept = "\n".join(lines[telling[0] : telling[-1] + 1])
    return [Code(tidy_code(kept, _MOST_LINES).split("\n"))]


def line_that_matters(excerpt: Excerpt) -> list[Element]:
    """Shows the line that has the most names which the remark uses, or else the last with words."""
    lines = printable(excerpt.code or "").split("\n")
    telling = [line for line in lines if _WORD_CHARACTER.search(line)]
    if not telling:
        return []
    discussed = _names(excerpt.text)
    best = max(reversed(telling), key=lambda line: len(_names(line) & discussed))
    pieces = _NAME.split(tidy_code(best, 1))
    spans = [Span(piece, is_highlighted=piece.lower() in discussed) for piece in pieces]
    return [Code(["".join(span.text for span in shortened(spans, _WIDTH))])]


def _names(text: str) -> set[str]:
    return {name.lower() for name in _NAME.findall(text) if token_terms(name) not in STOP_TERMS}
