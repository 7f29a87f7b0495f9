"""What is derived from one comment: whether it is a remark, its terms, and its substance."""

import math
import re
from dataclasses import dataclass
from enum import IntEnum

from bot.models import Comment, digest
from bot.text import english
from bot.text.own_words import Stretch, plain, prose_of, stretches, unfenced
from bot.text.terms import bare_terms, is_hash, terms


class Kind(IntEnum):
    GONE = 0
    REMARK = 1
    ECHO = 2  # "Ditto"
    COURTESY = 3  # "Done, thanks", or nothing but quotations and logs
    TEMPLATE = 4
    BOT = 5


_WORD = re.compile(r"[^\W_]+")
_ECHO = re.compile(
    r"(nit )?(and |also )?(ditto|idem|likewise|same|as above|see above|here)"
    r"( (thing|comment|issue|nit|question|applies|for this( one)?|here|too|also|again|and|as well"
    r"|as|above|below|before))*\Z"
)
_ENOUGH_WORDS_TO_EMBED = 4
_CONTEXT_CHARACTERS = 600
_FULL_LENGTH_WORDS = 60


@dataclass
class Remark:
    kind: Kind
    terms: str
    context: str
    quotes: str
    words: list[str]
    substance: float
    stamp: int | None
    template_at: int  # The number of reviews in which this stamp makes a template.

    @property
    def wants_vector(self) -> bool:
        return self.kind == Kind.REMARK and len(self.words) >= _ENOUGH_WORDS_TO_EMBED


def remark_of(comment: Comment) -> Remark:
    parts = stretches(comment.body)
    prose = prose_of(parts)
    words = words_of(prose)
    prose_terms = terms(prose)
    stamp, template_at = _stamp(comment, words, prose_terms)
    has_prose = any(part.kind == "prose" for part in parts)
    return Remark(
        kind=_kind(comment, words),
        terms=prose_terms,
        context=_context(comment, parts),
        quotes="\n".join(_quotations(parts)),
        words=words,
        substance=_substance(words, prose_terms) if has_prose else 0,
        stamp=stamp,
        template_at=template_at,
    )


def _kind(comment: Comment, words: list[str]) -> Kind:
    if comment.is_bot:
        return Kind.BOT
    if len(words) < 8 and _ECHO.match(" ".join(words)):
        return Kind.ECHO
    return Kind.COURTESY if is_courtesy(words) else Kind.REMARK


def words_of(prose: str) -> list[str]:
    return _WORD.findall(re.sub("['’]", "", prose).casefold())


def is_courtesy(words: list[str]) -> bool:
    telling = [word for word in words if not (word.isdigit() or is_hash(word))]
    if not all(word in english.COURTESY_WORDS or word in english.GRAMMAR_WORDS for word in telling):
        return False
    return len(telling) < 2 or not english.COURTESY_WORDS.isdisjoint(telling)


def _substance(words: list[str], prose_terms: str) -> float:
    """From 0 to 1: some length, the wording of advice, and a reason."""
    said = set(prose_terms.split())
    length = min(1, math.log1p(len(words)) / math.log1p(_FULL_LENGTH_WORDS))
    advice = min(2, len(english.ADVICE & said)) / 2
    return round(0.6 * length + 0.3 * advice + 0.1 * bool(english.REASON & said), 3)


def _context(comment: Comment, parts: list[Stretch]) -> str:
    own_code = [unfenced(part.text) for part in parts if part.kind in ("code", "suggestion")]
    commented = [line[:200] for line in (comment.code or "").rstrip().rsplit("\n", 3)[-3:]]
    file_name = (comment.path or "").rpartition("/")[2]
    return terms("\n\n".join(["\n".join(own_code)[:_CONTEXT_CHARACTERS], *commented, file_name]))


def _quotations(parts: list[Stretch]) -> list[str]:
    """The opening terms of each quotation, by which a reply is linked to what it answers."""
    openings = []
    for part in parts:
        if part.kind == "quote":
            nearest = [line for line in part.text.splitlines() if not re.match(r"\s*>\s*>", line)]
            text = "\n".join(line.strip().removeprefix(">") for line in nearest)
            opening = bare_terms(prose_of(stretches(text[:1000])))[:12]
            if len(opening) >= 4:
                openings.append(" ".join(opening))
    return openings[:10]


def _stamp(comment: Comment, words: list[str], prose_terms: str) -> tuple[int | None, int]:
    """What the postings of one template share, and how many reviews it takes to call it one.

    People repeat a short request word for word, and that is a team's rule, not a template.
    """
    hidden_marker = re.match(r"\s*<!--[^>]{1,200}>", comment.body)
    fixed = [word for word in words if word.isalpha()]
    if hidden_marker:
        shape, needed = bare_terms(plain(hidden_marker[0])), 3
    elif comment.path or len(fixed) < 6:
        return None, 0
    elif len(fixed) >= 20:
        shape, needed = fixed[:10] + fixed[-3:], 5
    elif english.is_request(prose_terms.split()):
        return None, 0
    else:
        shape, needed = [comment.author or "", *fixed], 10
    return int(digest((comment.project or "").casefold(), *shape)[:15], 16), needed
