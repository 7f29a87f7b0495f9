"""The advice that recurs across reviews and people, found in the remarks themselves.

A theme is a word, or two side by side, that reviewers open threads with in many reviews. It
ranks high if its remarks are worded as requests, resemble each other in meaning, and are not just
about what their changes are about anyway.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bot.answers.folding import Point, are_opposed
from bot.answers.ranking import Match, best_of
from bot.answers.topic import Concept, Topic
from bot.knowledge.catalog import Floats, Mask
from bot.knowledge.encoder import unit
from bot.knowledge.view import Entry, View
from bot.text import english
from bot.text.own_words import prose_of, stretches
from bot.text.terms import TOKEN, token_terms

_MOST_REMARKS = 10_000  # The newest so many are read.
_SHORTEST, _LONGEST = 3, 150  # Words. In a long comment a theme is only one of many.
_MOST_THEMES = 1500
_NEAR_THE_MIDDLE = 0.35
_PAIR_BONUS = 1.5  # Two words name a theme more surely than one.
_MOST_OVERLAP, _SAME_DIRECTION, _RELATED = 0.3, 0.75, 0.55
_NO_THEME = english.GRAMMAR | english.ADVICE | english.REQUEST | english.COURTESY


@dataclass
class _Theme:
    terms: tuple[str, ...]
    members: list[Entry]  # The clearest first.
    middle: Floats | None
    score: float


def recurring_points(allowed: Mask, view: View, count: int) -> list[tuple[Point, Topic]]:
    entries = _opening_remarks(allowed, view)
    vectors = _centred(view.vectors(entry.pk for entry in entries))
    by_terms: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
    for entry in entries:
        for terms in _themes_in(entry):
            by_terms[terms].append(entry)
    least = 2 if len(entries) < 200 else 3
    common = [terms for terms, members in by_terms.items() if _recurs(members, least)]
    common.sort(key=lambda terms: (-len(by_terms[terms]), terms))
    titles = view.title_terms({entry.review_pk for entry in entries})
    themes = [
        theme
        for terms in common[:_MOST_THEMES]
        if (theme := _theme(terms, by_terms[terms], vectors, titles))
        and _recurs(theme.members, least)
    ]
    chosen: list[_Theme] = []
    for theme in sorted(themes, key=lambda theme: -theme.score):
        if len(chosen) < count and not any(_overlap(theme, other) for other in chosen):
            chosen.append(theme)
    return [_point(theme, view) for theme in chosen]


def _opening_remarks(allowed: Mask, view: View) -> list[Entry]:
    cards = view.cards
    fits = (cards["is_reply"] == 0) & (cards["length"] >= _SHORTEST) & (cards["length"] <= _LONGEST)
    pks = np.flatnonzero(allowed & fits)
    entries = view.entries(best_of(pks, cards["day"][pks], _MOST_REMARKS).tolist())
    return [entry for entry in entries if not entry.by_review_author]


def _centred(vectors: dict[int, Floats]) -> dict[int, Floats]:
    """Without what all of this team's remarks have in common."""
    if len(vectors) < 200:
        return vectors
    matrix = np.stack(list(vectors.values()))
    return dict(zip(vectors, unit(matrix - matrix.mean(axis=0)), strict=True))


def _themes_in(entry: Entry) -> set[tuple[str, ...]]:
    terms = [
        t if t.isalpha() and len(t) > 2 and t not in _NO_THEME else "" for t in entry.terms.split()
    ]
    singles = [(term,) for term in terms if term not in english.IMPERATIVE]
    return {theme for theme in [*singles, *pairwise(terms)] if all(theme)}


def _recurs(members: list[Entry], least: int) -> bool:
    if len(members) < least:
        return False
    return len({m.review_pk for m in members}) >= least and len({m.author for m in members}) > 1


def _asks_for(needle: str, entry: Entry) -> bool:
    sentences = (
        sentence.split() for sentence in entry.terms.split(" . ") if needle in f" {sentence} "
    )
    return any(map(english.is_request, sentences))


def _theme(
    terms: tuple[str, ...], members: list[Entry], vectors: dict[int, Floats], titles: dict[int, str]
) -> _Theme | None:
    needle = f" {' '.join(terms)} "
    asking = {member.pk for member in members if _asks_for(needle, member)}
    if not asking:
        return None
    middle, likeness = None, 0.2
    nearness: dict[int, float] = {}
    if len(embedded := [member.pk for member in members if member.pk in vectors]) > 1:
        matrix = np.stack([vectors[pk] for pk in embedded])
        total, count = matrix.sum(axis=0), len(embedded)
        likeness = max(0, float(total @ total - count) / (count * (count - 1)))  # The mean cosine.
        middle = unit(total)
        nearness = dict(zip(embedded, (matrix @ middle).tolist(), strict=True))
    near = [
        m for m in members if nearness.get(m.pk, 1) >= _NEAR_THE_MIDDLE - 0.15 * (m.pk in asking)
    ]
    if not near:
        return None

    def clearness(member: Entry) -> float:
        """Typical of the theme, worded as a request, short, and not an answer to somebody."""
        asks, answers = member.pk in asking, bool(member.quotes)
        return nearness.get(member.pk, 0) + 0.3 * asks - 0.2 * answers - len(member.terms) / 1000

    near.sort(key=clearness, reverse=True)
    reviews, people = len({m.review_pk for m in near}), len({m.author for m in near})
    own_subject = sum(needle in titles[m.review_pk] or needle in f" {m.context} " for m in members)
    score = (
        math.log(reviews)
        * math.log(1 + people)
        * likeness
        * len(asking)
        / (len(members) + 4)
        * (1 - own_subject / len(members)) ** 2
        * (_PAIR_BONUS if len(terms) > 1 else 1)
    )
    return _Theme(terms, near, middle, score)


def _overlap(theme: _Theme, other: _Theme) -> bool:
    shared = len(set(theme.members) & set(other.members))
    if (
        shared > _MOST_OVERLAP * min(len(theme.members), len(other.members))
        or theme.members[0] in other.members[:1]
    ):
        return True
    if theme.middle is None or other.middle is None:
        return False
    shares_word = not set(theme.terms).isdisjoint(other.terms)
    return float(theme.middle @ other.middle) > (_RELATED if shares_word else _SAME_DIRECTION)


def _point(theme: _Theme, view: View) -> tuple[Point, Topic]:
    def agreeing(lead: Entry) -> list[Entry]:
        return [m for m in theme.members if m is not lead and not are_opposed(lead.terms, m.terms)]

    # The clearest remark that is on the side of most.
    lead = next(
        (m for m in theme.members[:5] if 2 * len(agreeing(m)) >= len(theme.members)),
        theme.members[0],
    )
    # The theme is named in the lead's own spelling, not by its stems.
    words = TOKEN.findall(prose_of(stretches(view.comment(lead.pk).body)))
    spelled = {term: word for word in reversed(words) for term in token_terms(word[:80]).split()}
    name = " ".join(dict.fromkeys(spelled.get(term, term) for term in theme.terms))
    concept = Concept(name, [theme.terms], np.zeros(0, np.int64), weight=1)
    return Point(Match(lead), agreeing(lead), theme=name), Topic(name, [concept], [], None)
