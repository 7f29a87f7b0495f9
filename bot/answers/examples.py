"""Makes example questions from what one asker can really find."""

import re
from collections import defaultdict
from datetime import date
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from bot.answers.advice.pool import subject_terms
from bot.answers.context import Context
from bot.answers.query.filters import select
from bot.answers.query.parse import parse_question
from bot.answers.ranking.retrieve import top_k
from bot.ml.arrays import Keys
from bot.models import Comment
from bot.text import word_lists
from bot.text.segments import prose_of, split_segments
from bot.text.terms import bare_terms, token_terms

_NEWEST_REMARKS = 5000
_REMARKS_READ = 400
_CHARACTERS_READ = 1000
_SUBJECTS_TRIED = 10
_LONGEST_QUESTION = 120
_RUN_OF_WORDS = re.compile(r"(?<!\S)[^\W\d_]+(?: [^\W\d_]+)*(?=[.,?!]?(?:\s|\Z))")


def example_questions(context: Context) -> list[str]:
    """Returns a question on a subject, a person, a path and a review, and one for who knows."""
    columns = context.scope.columns
    pks = np.flatnonzero(context.scope.remarks & context.scope.recent & ~context.scope.outdated)
    newest = np.array(top_k(pks, columns.day[pks], _NEWEST_REMARKS), np.int64)
    best = np.array(top_k(newest, columns.prior(newest), _REMARKS_READ), np.int64)
    if not len(best):
        return []

    subjects = _subjects(best, context)
    questions = [f"what did reviewers say about {subject}?" for subject in subjects[:1]]
    remark = _most_usual(columns.person, best, context)
    if remark and remark.author:
        wordings = [f"what did {remark.author} say?", f'from:"{remark.author}"']
        questions += _first_understood(wordings, context)
    remark = _most_usual(columns.path, best, context)
    if remark and remark.path:
        wordings = [f"what was said about {remark.path}?", f'path:"{remark.path}"']
        questions += _first_understood(wordings, context)
    remark = _most_usual(columns.review, best, context)
    if remark and remark.review:
        asked = f"what did reviewers say in {remark.review}"
        wordings = [f"{asked}?", f"{asked} in {remark.project}?", f'review:"{remark.review}"']
        questions += _first_understood(wordings, context)
    return questions + [f"who knows about {subject}?" for subject in subjects[-1:]]


def _subjects(pks: Keys, context: Context) -> list[str]:
    """Returns the two subjects in the most reviews. Two words, or rare ones, count for more."""
    reviews: dict[str, set[int]] = defaultdict(set)
    for pk in pks.tolist():
        body = context.index.stored_comment(pk).body[:_CHARACTERS_READ]
        for subject in _words_and_pairs(prose_of(split_segments(body))):
            reviews[subject].add(int(context.scope.columns.review[pk]))

    def rank(subject: str) -> tuple[bool, float, int, str]:
        count = len(reviews[subject])
        rarity = 1 - min(map(word_lists.frequency, subject.split()))
        return " " in subject and count > 1, count * rarity, len(subject), subject

    chosen: list[str] = []
    used_terms = set(bare_terms(" ".join(context.scope.projects.values())))
    for subject in sorted(reviews, key=rank, reverse=True)[:_SUBJECTS_TRIED]:
        terms = set(map(token_terms, subject.split()))
        is_subject = parse_question(subject, context, date.today()).topic == subject
        if is_subject and used_terms.isdisjoint(terms):
            chosen.append(subject)
            used_terms |= terms
    return chosen[:2]


def _words_and_pairs(prose: str) -> set[str]:
    subjects = set()
    for run in _RUN_OF_WORDS.findall(prose.lower()):
        words = run.split()
        usable = {word for word in words if len(word) > 3 and _names_something(word)}
        subjects |= usable
        subjects |= {" ".join(pair) for pair in pairwise(words) if usable.issuperset(pair)}
    return subjects


def _names_something(word: str) -> bool:
    return not word_lists.IMPERATIVE.issuperset(subject_terms(token_terms(word)))


def _most_usual(column: NDArray[np.uint32], pks: Keys, context: Context) -> Comment | None:
    """Returns a remark that has the value which most of these have in a column."""
    known = pks[column[pks] > 0]
    if not len(known):
        return None
    value = np.bincount(column[known]).argmax()
    return context.index.stored_comment(int(known[column[known] == value][0]))


def _first_understood(wordings: list[str], context: Context) -> list[str]:
    """Returns the first wording that is read as a filter alone and has remarks, if there is one."""
    for text in wordings:
        if len(text) > _LONGEST_QUESTION:
            continue
        question = parse_question(text, context, date.today())
        selection = select(question, context)
        if not (question.topic or selection.choices) and selection.allowed.any():
            return [text]
    return []
