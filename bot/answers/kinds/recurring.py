"""Answers with the advice that recurs across reviews and people.

A theme is a word, or two side by side, that reviewers open threads with in many reviews. It
ranks high if its remarks are worded as requests, resemble each other in meaning, and are not just
about what their changes are about anyway.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bot.answers.context import Context
from bot.answers.excerpts.build import ExcerptBuilder
from bot.answers.kinds.nothing import say_nothing_found
from bot.answers.query.terms import Query, QueryTerm
from bot.answers.ranking.candidate import Candidate
from bot.answers.ranking.config import COSINES, RECURRING
from bot.answers.ranking.grouping import Group
from bot.answers.ranking.retrieve import top_k
from bot.answers.ranking.stance import are_opposed
from bot.answers.request import Request
from bot.knowledge.index.reader import IndexedComment
from bot.ml.arrays import Floats, Mask
from bot.ml.embedder import unit
from bot.models import Excerpt
from bot.text import word_lists
from bot.text.segments import prose_of, split_segments
from bot.text.terms import TOKEN, Terms, token_terms

_NO_THEME = (
    word_lists.STOP_TERMS | word_lists.ADVICE | word_lists.REQUEST | word_lists.ACKNOWLEDGEMENT
)


@dataclass
class _Theme:
    terms: tuple[str, ...]
    members: list[IndexedComment]  # The clearest first.
    centroid: Floats | None
    score: float


def answer_recurring(request: Request, context: Context) -> None:
    """Fills the answer with an excerpt for each of the strongest themes."""
    answer, allowed = request.answer, request.selection.allowed
    answer.kind, answer.subject = "recurring", "What reviewers keep saying"
    chosen: list[_Theme] = []
    for theme in sorted(_themes(allowed, context), key=lambda theme: -theme.score):
        if len(chosen) < request.wanted and not any(_overlap(theme, other) for other in chosen):
            chosen.append(theme)
    if not chosen:
        say_nothing_found(request, context)
        return
    request.summarize(allowed, context.scope, names_filters=False)
    answer.summary = f"Drawn from {answer.summary}"
    builder = ExcerptBuilder(context)
    answer.excerpts = [_excerpt(theme, builder, context) for theme in request.page_of(chosen)]


def _themes(allowed: Mask, context: Context) -> list[_Theme]:
    remarks = _opening_remarks(allowed, context)
    vectors = _centred(context.index.vectors(remark.pk for remark in remarks))
    by_terms: dict[tuple[str, ...], list[IndexedComment]] = defaultdict(list)
    for remark in remarks:
        for terms in _possible_themes(remark):
            by_terms[terms].append(remark)
    least = 2 if len(remarks) < RECURRING.small_history else 3
    common = [terms for terms, members in by_terms.items() if _recurs(members, least)]
    common.sort(key=lambda terms: (-len(by_terms[terms]), terms))
    titles = context.changes.titles({remark.review_pk for remark in remarks})
    themes = [_theme(t, by_terms[t], vectors, titles) for t in common[: RECURRING.most_themes]]
    return [theme for theme in themes if theme and _recurs(theme.members, least)]


def _opening_remarks(allowed: Mask, context: Context) -> list[IndexedComment]:
    columns = context.scope.columns
    fits = (columns.length >= RECURRING.fewest_words) & (columns.length <= RECURRING.most_words)
    pks = np.flatnonzero(allowed & fits & (columns.is_reply == 0))
    remarks = context.index.comments(top_k(pks, columns.day[pks], RECURRING.remarks_read))
    return [remark for remark in remarks if not remark.by_review_author]


def _centred(vectors: dict[int, Floats]) -> dict[int, Floats]:
    """Subtracts what all of this team's remarks have in common."""
    if len(vectors) < RECURRING.small_history:
        return vectors
    matrix = np.stack(list(vectors.values()))
    return dict(zip(vectors, unit(matrix - matrix.mean(axis=0)), strict=True))


def _possible_themes(remark: IndexedComment) -> set[tuple[str, ...]]:
    terms = remark.terms.split()
    usable = {term for term in terms if term.isalpha() and len(term) > 2} - _NO_THEME
    themes: set[tuple[str, ...]] = {(term,) for term in usable - word_lists.IMPERATIVE}
    return themes | {pair for pair in pairwise(terms) if usable.issuperset(pair)}


def _recurs(members: list[IndexedComment], least: int) -> bool:
    if len(members) < least:
        return False
    return len({m.review_pk for m in members}) >= least and len({m.author for m in members}) > 1


def _asks_for(phrase: str, remark: IndexedComment) -> bool:
    sentences = map(Terms, remark.terms.split(" . "))
    return any(s.occurrences(phrase) and word_lists.is_request(s.split()) for s in sentences)


def _theme(
    terms: tuple[str, ...],
    members: list[IndexedComment],
    vectors: dict[int, Floats],
    titles: dict[int, Terms],
) -> _Theme | None:
    phrase = " ".join(terms)
    requests = {member.pk for member in members if _asks_for(phrase, member)}
    if not requests:
        return None
    centroid, cohesion = None, RECURRING.cohesion_without_vectors
    cosines: dict[int, float] = {}
    embedded = [member.pk for member in members if member.pk in vectors]
    if len(embedded) > 1:
        matrix = np.stack([vectors[pk] for pk in embedded])
        total, count = matrix.sum(axis=0), len(embedded)
        cohesion = max(0, float(total @ total - count) / (count * (count - 1)))  # The mean cosine.
        centroid = unit(total)
        cosines = dict(zip(embedded, (matrix @ centroid).tolist(), strict=True))

    def is_near(member: IndexedComment) -> bool:
        least = COSINES.near_theme_if_request if member.pk in requests else COSINES.near_theme
        return cosines.get(member.pk, 1) >= least

    def clarity(member: IndexedComment) -> float:
        return (
            cosines.get(member.pk, 0)
            + RECURRING.request_bonus * (member.pk in requests)
            - RECURRING.reply_cost * bool(member.quotes)
            - RECURRING.cost_a_character * len(member.terms)
        )

    near = sorted(filter(is_near, members), key=clarity, reverse=True)
    if not near:
        return None
    on_own_subject = sum(
        bool(titles[m.review_pk].occurrences(phrase) or m.context.occurrences(phrase))
        for m in members
    )
    score = math.log(len({m.review_pk for m in near})) * math.log(1 + len({m.author for m in near}))
    score *= cohesion * len(requests) / (len(members) + RECURRING.request_smoothing)
    score *= (1 - on_own_subject / len(members)) ** 2
    if len(terms) > 1:
        score *= RECURRING.bigram_bonus
    return _Theme(terms, near, centroid, score)


def _overlap(theme: _Theme, other: _Theme) -> bool:
    if theme.members[0] is other.members[0]:
        return True
    shared = len(set(theme.members) & set(other.members))
    if shared > RECURRING.most_overlap * min(len(theme.members), len(other.members)):
        return True
    if theme.centroid is None or other.centroid is None:
        return False
    shares_a_word = not set(theme.terms).isdisjoint(other.terms)
    most = COSINES.related_theme if shares_a_word else COSINES.same_theme
    return float(theme.centroid @ other.centroid) > most


def _excerpt(theme: _Theme, builder: ExcerptBuilder, context: Context) -> Excerpt:
    def agreeing(lead: IndexedComment) -> list[IndexedComment]:
        return [m for m in theme.members if m is not lead and not are_opposed(lead.terms, m.terms)]

    # The clearest remark that is on the side of most.
    majority = (m for m in theme.members[:5] if 2 * len(agreeing(m)) >= len(theme.members))
    lead = next(majority, theme.members[0])
    # The theme is named in the lead's own spelling, not by its stems.
    words = TOKEN.findall(prose_of(split_segments(context.index.stored_comment(lead.pk).body)))
    spelled = {term: word for word in reversed(words) for term in token_terms(word).split()}
    name = " ".join(dict.fromkeys(spelled.get(term, term) for term in theme.terms))
    query = Query(name, [QueryTerm(name, [theme.terms], np.zeros(0, np.int64), weight=1)])
    return builder.of_group(Group(Candidate(lead), agreeing(lead), theme=name), query)
