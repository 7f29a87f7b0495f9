"""Works out what the index holds of one comment: its category, its terms and its prior."""

import re
from dataclasses import dataclass
from enum import IntEnum

from bot.identity import person_key
from bot.knowledge.index.templates import Template, template_of
from bot.ml.remark_kind import KindModel, KindProbabilities, default_model
from bot.models import Comment
from bot.text.segments import Segment, prose_of, split_segments, unfenced
from bot.text.terms import bare_terms, identifier_parts, terms, words_of


class Category(IntEnum):
    """What a comment is. Only a remark can be an answer. The numbers are stored."""

    GONE = 0
    REMARK = 1
    DITTO = 2
    NOISE = 3  # "Done, thanks", or nothing but quotations and logs.
    TEMPLATE = 4
    BOT = 5


# All that `analyze` reads of a comment. Two that agree in these have one analysis.
ANALYZED_FIELDS = (
    "body",
    "code",
    "path",
    "reply_to",
    "author",
    "is_bot",
    "project",
    "review_author",
)

_DITTO = re.compile(
    r"(nit )?(and |also )?(ditto|idem|likewise|same|as above|see above|here)"
    r"( (thing|comment|issue|nit|question|applies|for this( one)?|here|too|also|again|and|as well"
    r"|as|above|below|before))*\Z"
)
# The forges' own reviewing programs, whose handles do not end in "[bot]".
_FORGE_BOTS = re.compile(r"copilot(?:-[\w-]+)?|gitlab ?duo|gitlab-[\w-]*bot|.*\[bot\]", re.I)
_MIXED_CASE = re.compile(r"\b[A-Za-z]*[a-z][A-Z][A-Za-z]*")
_ENOUGH_WORDS_TO_EMBED = 4
_CONTEXT_CHARACTERS = 600
_CONTEXT_LINES, _CONTEXT_LINE_WIDTH = 3, 200
_SHORTEST_QUOTATION, _QUOTATION_TERMS, _MOST_QUOTATIONS = 4, 12, 10


@dataclass
class Analysis:
    """What is derived from one comment."""

    category: Category
    terms: str  # Of the author's own prose.
    context: str  # The terms of its code, the code that it is on, and the file's name.
    quotes: str
    words: list[str]
    vocabulary: set[str]
    prior: float  # How likely it is to be a lesson.
    template: Template | None

    @property
    def needs_vector(self) -> bool:
        """Whether the comment is worth embedding."""
        return self.category == Category.REMARK and len(self.words) >= _ENOUGH_WORDS_TO_EMBED


def kind_model() -> KindModel:
    """Returns the model by which comments are classified."""
    return default_model()


def analyze(comment: Comment, model: KindModel | None = None) -> Analysis:
    """Analyzes a comment. After any change to what this returns, raise INDEX_VERSION."""
    model = model or kind_model()
    segments = split_segments(comment.body)
    prose = prose_of(segments)
    words = words_of(prose)
    prose_terms = terms(prose)
    kind = kind_of(comment, segments, model)
    return Analysis(
        category=_category(comment, words, kind, segments, model),
        terms=prose_terms,
        context=_context_terms(comment, segments),
        quotes="\n".join(_quotation_openings(segments)),
        words=words,
        vocabulary=_vocabulary(prose, words),
        prior=round(kind.lesson, 3),
        template=template_of(comment, words, prose_terms),
    )


def kind_of(
    comment: Comment, segments: list[Segment], model: KindModel | None = None
) -> KindProbabilities:
    """Returns how likely a comment is to be a lesson, a local point, talk or noise."""
    by_review_author = None
    if comment.author and comment.review_author:
        by_review_author = person_key(comment.author) == person_key(comment.review_author)
    return (model or kind_model()).classify(
        segments,
        is_reply=comment.reply_to is not None,
        is_inline=comment.path is not None,
        by_review_author=by_review_author,
    )


def _category(
    comment: Comment,
    words: list[str],
    kind: KindProbabilities,
    segments: list[Segment],
    model: KindModel,
) -> Category:
    if comment.is_bot or _FORGE_BOTS.fullmatch(comment.author or ""):
        return Category.BOT
    if len(words) < 8 and _DITTO.match(" ".join(words)):
        return Category.DITTO
    if not words or model.is_sure_noise(kind, segments):
        return Category.NOISE
    return Category.REMARK


def _vocabulary(prose: str, words: list[str]) -> set[str]:
    """Returns the words, and the parts of the identifiers, that a typo may be corrected to."""
    parts = identifier_parts(" ".join(_MIXED_CASE.findall(prose)))
    return {*words, *(part.casefold() for part in parts)}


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
