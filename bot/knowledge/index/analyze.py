"""Works out what the index holds of one comment: its category, its terms and its prior."""

import math
import re
from dataclasses import dataclass
from enum import IntEnum

from bot.knowledge.index.templates import Template, template_of
from bot.models import Comment
from bot.text import word_lists
from bot.text.segments import Segment, prose_of, split_segments, unfenced
from bot.text.terms import bare_terms, terms, words_of


class Category(IntEnum):
    """What a comment is. Only a remark can be an answer. The numbers are stored."""

    GONE = 0
    REMARK = 1
    DITTO = 2
    ACKNOWLEDGEMENT = 3  # "Done, thanks", or nothing but quotations and logs.
    TEMPLATE = 4
    BOT = 5


_DITTO = re.compile(
    r"(nit )?(and |also )?(ditto|idem|likewise|same|as above|see above|here)"
    r"( (thing|comment|issue|nit|question|applies|for this( one)?|here|too|also|again|and|as well"
    r"|as|above|below|before))*\Z"
)
# The forges' own reviewing programs, whose handles do not end in "[bot]".
_FORGE_BOTS = re.compile(r"copilot(?:-[\w-]+)?|gitlab ?duo|gitlab-[\w-]*bot|.*\[bot\]", re.I)
_ENOUGH_WORDS_TO_EMBED = 4
_CONTEXT_CHARACTERS = 600
_CONTEXT_LINES, _CONTEXT_LINE_WIDTH = 3, 200
_FULL_LENGTH_WORDS = 60
_SHORTEST_QUOTATION, _QUOTATION_TERMS, _MOST_QUOTATIONS = 4, 12, 10


@dataclass
class Analysis:
    """What is derived from one comment."""

    category: Category
    terms: str  # Of the author's own prose.
    context: str  # The terms of its code, the code that it is on, and the file's name.
    quotes: str
    words: list[str]
    prior: float
    template: Template | None

    @property
    def needs_vector(self) -> bool:
        """Whether the comment is worth embedding."""
        return self.category == Category.REMARK and len(self.words) >= _ENOUGH_WORDS_TO_EMBED


def analyze(comment: Comment) -> Analysis:
    """Analyzes a comment. After any change to what this returns, raise INDEX_VERSION."""
    segments = split_segments(comment.body)
    prose = prose_of(segments)
    words = words_of(prose)
    prose_terms = terms(prose)
    has_prose = any(segment.kind == "prose" for segment in segments)
    return Analysis(
        category=_category(comment, words),
        terms=prose_terms,
        context=_context_terms(comment, segments),
        quotes="\n".join(_quotation_openings(segments)),
        words=words,
        prior=_prior(words, prose_terms) if has_prose else 0,
        template=template_of(comment, words, prose_terms),
    )


def _category(comment: Comment, words: list[str]) -> Category:
    if comment.is_bot or _FORGE_BOTS.fullmatch(comment.author or ""):
        return Category.BOT
    if len(words) < 8 and _DITTO.match(" ".join(words)):
        return Category.DITTO
    if word_lists.is_acknowledgement(words):
        return Category.ACKNOWLEDGEMENT
    return Category.REMARK


def _prior(words: list[str], prose_terms: str) -> float:
    """Scores some length, the wording of advice, and a reason, from 0 to 1."""
    said = set(prose_terms.split())
    length = min(1, math.log1p(len(words)) / math.log1p(_FULL_LENGTH_WORDS))
    advice = min(2, len(word_lists.ADVICE & said)) / 2
    return round(0.6 * length + 0.3 * advice + 0.1 * bool(word_lists.REASON & said), 3)


def _context_terms(comment: Comment, segments: list[Segment]) -> str:
    own_code = [unfenced(s.text) for s in segments if s.kind in ("code", "suggestion")]
    last_lines = (comment.code or "").rstrip().rsplit("\n", _CONTEXT_LINES)[-_CONTEXT_LINES:]
    parts = ["\n".join(own_code)[:_CONTEXT_CHARACTERS]]
    parts += [line[:_CONTEXT_LINE_WIDTH] for line in last_lines]
    parts.append((comment.path or "").rpartition("/")[2])
    return terms("\n\n".join(parts))


def _quotation_openings(segments: list[Segment]) -> list[str]:
    """Returns the first terms of each quotation, by which a reply is linked to what it answers."""
    openings = []
    for segment in segments:
        if segment.kind != "quote":
            continue
        nearest = [line for line in segment.text.splitlines() if not re.match(r"\s*>\s*>", line)]
        text = "\n".join(line.strip().removeprefix(">") for line in nearest)
        opening = bare_terms(prose_of(split_segments(text[:1000])))[:_QUOTATION_TERMS]
        if len(opening) >= _SHORTEST_QUOTATION:
            openings.append(" ".join(opening))
    return openings[:_MOST_QUOTATIONS]
