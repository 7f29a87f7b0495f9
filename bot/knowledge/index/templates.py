"""Finds the fixed wording of a comment that may be a form letter. Advice never is one."""

import re
from itertools import takewhile
from typing import NamedTuple

from bot.identity import digest
from bot.ml.remark_kind import KindProbabilities
from bot.text import tool_marks, word_lists
from bot.text.languages import ENGLISH, languages_of
from bot.text.segments import Segment, prose_of
from bot.text.terms import words_of

_HIDDEN_TAG = re.compile(r"\s*<!--([^>]{1,200})>")
# What a tool fills in: an entry for a review or a page, a person, or a branch.
_SLOT = re.compile(r"^[ \t]*(?:[-*+|]|\d+\.) .*(?:[#!]\d|://).*|@[\w.-]+|`[^`\s]+`", re.MULTILINE)
_THIS_REVIEW = re.compile(
    r" (?:this|your) (?:pull request|merge request|pr|mr|cl|change|stack|branch|contribut)\b"
)
# A notice has a number, a link or a name in it, or opens by telling what has happened.
_REPORT = re.compile(r"\d|://|@|\A[^.!?]*\b(?:\w+ed|was|were|been|ran|built|sent|found)\b")
_SHORTEST_WORDS, _SHORTEST_LAID_OUT, _LONG_WORDS = 6, 3, 20
_LAST_WORDS = 4
_REVIEWS_IF_LAID_OUT, _REVIEWS_IF_LIKELY, _REVIEWS_OF_ONE_AUTHOR = 3, 5, 10
_SURE_LESSON, _LIKELY_NOTICE, _SURE_NOTICE = 0.5, 0.6, 0.9


class Template(NamedTuple):
    """A possible form letter. It counts as one once its hash is found in enough reviews."""

    hash: int
    reviews_needed: int


class Letter(NamedTuple):
    """What is known of a comment that may be a form letter."""

    body: str
    project: str | None
    author: str | None
    is_inline: bool
    segments: list[Segment]
    words: list[str]
    terms: str
    kind: KindProbabilities


def template_of(letter: Letter) -> Template | None:
    """Returns the template that a comment would belong to, or None if it cannot be one."""
    if tag := _HIDDEN_TAG.match(letter.body):
        # A tool may also put its tag and a heading above a person's words, which then differ.
        fixed = _fixed_words(letter)
        ending = fixed[-3:] if letter.kind.noise < _SURE_NOTICE else []
        shape = words_of(tag[1]) + fixed[:2] + ending
        return _template(letter, shape, _REVIEWS_IF_LAID_OUT)
    if letter.is_inline:
        return None
    is_laid_out = tool_marks.is_laid_out(letter.body)
    fewest_words = _SHORTEST_LAID_OUT if is_laid_out else _SHORTEST_WORDS
    if len(letter.words) < fewest_words:
        return None
    is_on_review = bool(_THIS_REVIEW.search(f" {letter.terms}"))
    if _may_be_advice(letter, is_laid_out, is_on_review):
        return None
    fixed = _fixed_words(letter)
    if len(fixed) < fewest_words:
        return None
    is_long = len(fixed) >= _LONG_WORDS
    shape = fixed[:10] + fixed[-3:] if is_long else fixed
    if is_laid_out:
        return _template(letter, shape, _REVIEWS_IF_LAID_OUT)
    if is_long or is_on_review or letter.kind.noise >= _LIKELY_NOTICE or "://" in letter.body:
        return _template(letter, shape, _REVIEWS_IF_LIKELY)
    return _template(letter, [letter.author or "", *shape], _REVIEWS_OF_ONE_AUTHOR)


def _may_be_advice(letter: Letter, is_laid_out: bool, is_on_review: bool) -> bool:
    """People repeat a request or a rule word for word. A notice tells of the review itself."""
    # "Added to the queue" has the stem of a request.
    terms = letter.terms.split()[letter.words[0].endswith("ed") :]
    if not is_on_review:
        opening = list(takewhile(".".__ne__, terms))
        if word_lists.is_request(opening) or not word_lists.RULE.isdisjoint(terms):
            return True
    if is_laid_out:
        return False
    is_short = sum(map(str.isalpha, letter.words)) < _LONG_WORDS
    if letter.kind.lesson >= _SURE_LESSON or (is_short and word_lists.is_request(terms)):
        return True
    is_report = is_on_review or letter.kind.noise >= _SURE_NOTICE or _REPORT.search(letter.body)
    return not is_report or ENGLISH not in languages_of(terms)


def _fixed_words(letter: Letter) -> list[str]:
    words = letter.words
    if _SLOT.search(letter.body):
        unfilled = [each._replace(text=_SLOT.sub("", each.text)) for each in letter.segments]
        words = words_of(prose_of(unfilled))
        if len(words) < _SHORTEST_LAID_OUT:  # A heading and a list, whose end then has to agree.
            words += letter.words[-_LAST_WORDS:]
    return list(filter(str.isalpha, words))


def _template(letter: Letter, shape: list[str], reviews_needed: int) -> Template:
    # Repeats are counted within one project, so that a hidden one sways no other.
    project = (letter.project or "").casefold()
    return Template(int(digest(project, *shape)[:15], 16), reviews_needed)
