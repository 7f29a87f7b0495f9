"""Lists the remarks that maintainers have marked, also for "what are the rules?"."""

import re

import numpy as np

from bot.answers.context import Context
from bot.answers.excerpts import ExcerptBuilder
from bot.answers.query.cleaning import clean_message
from bot.answers.query.draft import words_in
from bot.answers.ranking.marks import marks_of, reach_of
from bot.answers.ranking.repeats import Point
from bot.answers.ranking.retrieve import Candidate
from bot.answers.request import Request
from bot.models import Question
from bot.models.marks import Mark, MarkedRemark
from bot.text.formatting import counted, projects_in_words
from bot.text.word_lists import STOP_WORDS, word_set

_MARKS = word_set("marked marks outdated retired rules")
_FRAMING = STOP_WORDS | word_set("""
    current currently exist give here list maintainer maintainers official project remarks repo
    see set show team teams tell
""")
_FILTER = re.compile(r"\bproject:\S+")


def asks_for_marks(text: str, question: Question) -> bool:
    """Returns whether a message asks for the rules, and names no subject."""
    named = {word for name in question.projects for word in words_in(name.lower())}
    cleaned = _FILTER.sub("", clean_message(text)).lower()
    words = set(words_in(cleaned.replace("'", "").replace("’", ""))) - named
    # One word alone is a subject to search for.
    is_request = len(words) > 1 and not question.phrases and "`" not in text
    return is_request and not words.isdisjoint(_MARKS) and words <= _MARKS | _FRAMING


def in_order(context: Context) -> list[Mark]:
    """Returns the marks that the asker may see: the rules, then the outdated, the latest first."""
    latest_first = sorted(context.scope.marks.values(), key=lambda mark: mark.at, reverse=True)
    return sorted(latest_first, key=lambda mark: mark.standing != "rule")


def marked_remark(pk: int, context: Context) -> MarkedRemark:
    """Returns a visible comment, with the mark that it has or is covered by."""
    index = context.index
    remark = MarkedRemark.model_validate(index.stored_comment(pk).model_dump())
    mark = context.scope.marks.get(pk) or marks_of(index.comments([pk]), context).get(pk)
    if mark is None:
        return remark
    remark.standing, remark.marked_by, remark.marked_at = mark.standing, mark.by, mark.at
    if mark.pk != pk:
        remark.covered_by = index.stored_comment(mark.pk).url
        return remark
    covered, later = reach_of(mark, context)
    remark.covers_before, remark.covers, remark.later = mark.covers_before, len(covered), len(later)
    _, remark.last_said = context.scope.date_range(np.array([each.pk for each in later], np.int64))
    return remark


def answer_marks(request: Request, context: Context) -> bool:
    """Fills the answer with the marked remarks. Returns False if there are none."""
    answer, scope = request.answer, context.scope
    allowed = scope.human
    if request.question.projects:
        allowed = allowed & scope.in_projects(context.names.project_keys(request.question.projects))
    marks = [mark for mark in in_order(context) if allowed[mark.pk]]
    if not marks:
        return False
    rules = sum(mark.standing == "rule" for mark in marks)
    answer.kind, answer.subject = "marks", "What maintainers have marked"
    answer.projects = scope.project_names(allowed & (scope.rules | scope.outdated))
    answer.summary = (
        f"{counted(rules, 'rule')}, {len(marks) - rules:,} outdated, "
        f"in {projects_in_words(answer.projects)}"
    )
    builder = ExcerptBuilder(context)
    for mark in request.page_of(marks):
        covered, _ = reach_of(mark, context)
        (remark,) = context.index.comments([mark.pk])
        answer.excerpts.append(builder.of_point(Point(Candidate(remark), covered)))
    return True
