"""Works out what the index holds of one comment: its category, its terms and its prior."""

import re
from collections.abc import Collection, Sequence
from datetime import date
from enum import IntEnum
from functools import cache
from typing import NamedTuple, Self

from bot import forges
from bot.identity import person_key
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.file.rows import FROM_COMMENTS, PACKED_HUNK, unpack_hunk
from bot.knowledge.index.templates import Letter, Template, template_of
from bot.ml.remark_kind import KindProbabilities, default_model
from bot.models import Comment
from bot.text.scripts import folded
from bot.text.segments import Segment, prose_of, split_segments, unfenced
from bot.text.terms import bare_terms, identifier_parts, terms, words_of
from bot.text.tool_marks import is_signed_by_program


class Category(IntEnum):
    """What a comment is. Only a remark can be an answer. The numbers are stored."""

    GONE = 0
    REMARK = 1
    DITTO = 2
    NOISE = 3  # "Done, thanks", or nothing but quotations and logs.
    TEMPLATE = 4
    BOT = 5


_DITTO = re.compile(
    r"(nit )?(and |also )?(ditto|idem|likewise|same|as above|see above|here)"
    r"( (thing|comment|issue|nit|question|applies|for this( one)?|here|too|also|again|and|as well"
    r"|as|above|below|before))*\Z"
)
_MIXED_CASE = re.compile(r"\b[A-Z]*+[a-z]++[A-Z][A-Za-z]*")
_CASE_CHANGE = re.compile("[A-Z](?<=[a-z].)")  # It is far quicker to look for.
_ENOUGH_WORDS_TO_EMBED = 4
_CONTEXT_CHARACTERS = 600
_SHORTEST_QUOTATION, _QUOTATION_TERMS, _MOST_QUOTATIONS = 4, 12, 10
_CODE_LINES, _CODE_LINE_WIDTH = 3, 200
_DESCRIPTION_CHARACTERS = 4000


class AnalyzedFields(NamedTuple):
    """All that `analyze` reads of a comment. Two that agree in these have one analysis."""

    body: str
    last_code_lines: str
    path: str | None
    is_reply: bool
    author: str | None
    is_bot: bool
    project: str | None
    review_author: str | None

    @classmethod
    def of(cls, comment: Comment) -> Self:
        """Takes the fields from a whole comment."""
        return cls(
            comment.body,
            _last_lines(comment.code),
            comment.path,
            comment.reply_to is not None,
            comment.author,
            comment.is_bot,
            comment.project,
            comment.review_author,
        )


class ChangeFields(NamedTuple):
    """All that `analyze_changes` reads of a change."""

    title: str
    description: str

    @classmethod
    def of(cls, title: str | None, description: str | None) -> Self:
        """Takes the title, and the beginning of the description."""
        return cls(title or "", (description or "")[:_DESCRIPTION_CHARACTERS])


class StoredFields(NamedTuple):
    """A stored comment's keys, and what the index holds of it beside its analysis."""

    pk: int
    review_pk: int
    project_pk: int
    author_name: str | None
    written_on: date | None
    analyzed: AnalyzedFields


class Analysis(NamedTuple):
    """What is derived from one comment."""

    category: Category
    terms: str  # Of the author's own prose.
    context: str  # The terms of a remark's code, the code that it is on, and the file's name.
    quotes: str
    word_count: int
    vocabulary: str  # The words that a typo may be corrected to, parted by spaces.
    prior: float  # How likely it is to be a lesson.
    template: Template | None

    @property
    def needs_vector(self) -> bool:
        """Whether the comment is worth embedding."""
        return self.category == Category.REMARK and self.word_count >= _ENOUGH_WORDS_TO_EMBED


class ChangeTerms(NamedTuple):
    """The terms of a change's title, and those of its description."""

    title: str
    description: str


def read_fields(db: Database, pks: Collection[int]) -> list[StoredFields]:
    """Reads these comments in the order of their keys. It is far quicker than `comments_at`."""
    rows = db.execute(
        f"""SELECT comments.pk, review_pk, project_pk, author_name, created_at, body,
                   {PACKED_HUNK}, path, reply_to IS NOT NULL, author, is_bot, projects.name,
                   review_author
            {FROM_COMMENTS} WHERE comments.pk {ANY_OF} ORDER BY 1""",
        json_list(pks),
    )
    rows.row_factory = None
    found = []
    for pk, review_pk, project_pk, author_name, created_at, body, packed, *others in rows:
        analyzed = AnalyzedFields(body, _last_lines(unpack_hunk(packed)), *others)
        written_on = date.fromisoformat(created_at[:10]) if created_at else None
        found.append(StoredFields(pk, review_pk, project_pk, author_name, written_on, analyzed))
    return found


def _last_lines(code: str | None) -> str:
    """Returns the end of a hunk, with each line as a paragraph."""
    lines = (code or "").rstrip().rsplit("\n", _CODE_LINES)[-_CODE_LINES:]
    return "\n\n".join([line[:_CODE_LINE_WIDTH] for line in lines])


def analyze(comments: Sequence[AnalyzedFields]) -> list[Analysis]:
    """Analyzes each comment. After a change that alters any answer, raise INDEX_VERSION."""
    # Step by step for all, since one step at a time fits the processor's cache.
    segments = list(map(cache(split_segments), [comment.body for comment in comments]))
    kinds = list(map(kind_of, comments, segments))
    proses = list(map(prose_of, segments))
    words = list(map(cache(words_of), proses))
    categories = list(map(_category, comments, words, kinds, segments))
    prose_terms = list(map(str, map(cache(terms), proses)))
    contexts = list(map(_context_terms, comments, segments, categories))
    quotes = list(map(_quotation_openings, segments))
    word_counts = map(len, words)
    vocabularies = list(map(_vocabulary, proses, words))
    priors = [round(kind.lesson, 3) for kind in kinds]
    templates = list(map(_template_of, comments, segments, words, prose_terms, kinds))
    columns = (categories, prose_terms, contexts, quotes, word_counts, vocabularies, priors)
    return list(map(Analysis, *columns, templates))


def analyze_changes(changes: Sequence[ChangeFields]) -> list[ChangeTerms]:
    """Analyzes each change's title and description."""
    proses = [prose_of(split_segments(change.description)) for change in changes]
    return [
        ChangeTerms(str(terms(change.title)), str(terms(prose)))
        for change, prose in zip(changes, proses, strict=True)
    ]


def kind_of(comment: AnalyzedFields, segments: list[Segment]) -> KindProbabilities:
    """Returns how likely a comment is to be a lesson, a local point, talk or noise."""
    by_review_author = None
    if comment.author and comment.review_author:
        by_review_author = person_key(comment.author) == person_key(comment.review_author)
    return default_model().classify(
        segments,
        is_reply=comment.is_reply,
        is_inline=comment.path is not None,
        by_review_author=by_review_author,
    )


def _category(
    comment: AnalyzedFields, words: list[str], kind: KindProbabilities, segments: list[Segment]
) -> Category:
    if comment.is_bot or forges.is_bot(comment.author or "") or is_signed_by_program(comment.body):
        return Category.BOT
    if len(words) < 8 and _DITTO.match(" ".join(words)):
        return Category.DITTO
    if not words or default_model().is_sure_noise(kind, segments):
        return Category.NOISE
    return Category.REMARK


def has_word(body: str, word: str) -> bool:
    """Says whether a comment adds this very word to the vocabulary."""
    if word not in folded(body):
        return False
    prose = prose_of(split_segments(body))
    return word in _vocabulary(prose, words_of(prose)).split()


def _vocabulary(prose: str, words: list[str]) -> str:
    """Returns the words, and the parts of the identifiers."""
    parts = []
    if _CASE_CHANGE.search(prose):
        parts = identifier_parts(" ".join(_MIXED_CASE.findall(prose)))
    return " ".join(words + parts).casefold()


def _context_terms(comment: AnalyzedFields, segments: list[Segment], category: Category) -> str:
    if category != Category.REMARK:
        return ""
    own_code = [unfenced(s.text) for s in segments if s.kind in ("code", "suggestion")]
    file_name = (comment.path or "").rpartition("/")[2]
    parts = ["\n".join(own_code)[:_CONTEXT_CHARACTERS], comment.last_code_lines, file_name]
    return str(terms("\n\n".join(filter(None, parts))))


def _quotation_openings(segments: list[Segment]) -> str:
    """Returns each quotation's first terms as a line. They link a reply to what it answers."""
    openings = []
    for segment in segments:
        if segment.kind != "quote":
            continue
        nearest = [line for line in segment.text.splitlines() if not re.match(r"\s*>\s*>", line)]
        text = "\n".join(line.strip().removeprefix(">") for line in nearest)
        opening = bare_terms(prose_of(split_segments(text[:1000])))[:_QUOTATION_TERMS]
        if len(opening) >= _SHORTEST_QUOTATION:
            openings.append(" ".join(opening))
    return "\n".join(openings[:_MOST_QUOTATIONS])


def _template_of(
    comment: AnalyzedFields,
    segments: list[Segment],
    words: list[str],
    prose_terms: str,
    kind: KindProbabilities,
) -> Template | None:
    place = (comment.project, comment.author, comment.path is not None)
    return template_of(Letter(comment.body, *place, segments, words, prose_terms, kind))
