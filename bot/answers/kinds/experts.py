"""Answers "whom should I ask?" with those who said most, of the reviewers who are still active."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from bot.answers.context import Context
from bot.answers.excerpts import ExcerptBuilder
from bot.answers.query.terms import Query
from bot.answers.ranking.retrieve import Candidate
from bot.answers.request import Request
from bot.knowledge.read.comments import IndexedComment
from bot.knowledge.read.scope import RECENT_DAYS
from bot.models import Person

_EXCERPT_SIZE = 200


class Expert(NamedTuple):
    """A reviewer, and their best remark on the subject."""

    person: Person
    remark: IndexedComment


def answer_experts(
    request: Request, context: Context, matches: list[Candidate], query: Query | None = None
) -> None:
    """Fills the answer with the authors of these matches, and an excerpt of each."""
    answer = request.answer
    experts = request.page_of(rank_experts(matches, context, request.wanted))
    builder = ExcerptBuilder(context)
    answer.kind = "who"
    answer.people = [expert.person for expert in experts]
    remarks = [expert.remark for expert in experts]
    if not remarks and not request.offset:
        request.notify("I know of nobody who spoke on this and still reviews here.")
        remarks = [match.comment for match in matches[: request.limit]]
    answer.excerpts = [builder.of_comment(each, query, _EXCERPT_SIZE) for each in remarks]


def rank_experts(matches: list[Candidate], context: Context, count: int) -> list[Expert]:
    """Returns the `count` best reviewers to ask, given matches that come best first."""
    remarks = [match.comment for match in matches]
    by_author: dict[str, list[IndexedComment]] = defaultdict(list)
    for remark in [each for each in remarks if not each.by_review_author] or remarks:
        if remark.author:
            by_author[remark.author].append(remark)
    reviews = {author: len({r.review_pk for r in own}) for author, own in by_author.items()}
    busiest = sorted(reviews, key=reviews.__getitem__, reverse=True)

    scope, names = context.scope, context.names
    projects = names.project_keys({remark.project for remark in remarks})
    in_projects = scope.in_projects(projects)
    lately = np.zeros_like(in_projects)
    for project in projects:
        lately |= scope.latest_remarks(project, RECENT_DAYS)

    experts: list[Expert] = []
    for author in busiest:
        theirs = scope.filter(in_projects, people=names.people_keys([author]))
        if not (theirs & lately).any():
            continue
        _, last_seen = scope.date_range(theirs)
        best = by_author[author][0]
        person = Person(author=author, reviews=reviews[author], last_seen=last_seen, url=best.url)
        experts.append(Expert(person, best))
        if len(experts) == count:
            break
    return experts
