"""Answers "whom should I ask?" with the reviewers who said most, favouring those still active."""

from collections import defaultdict
from datetime import date
from typing import NamedTuple

from bot.answers.context import Context
from bot.answers.excerpts.build import ExcerptBuilder
from bot.answers.query.terms import Query
from bot.answers.ranking.candidate import Candidate
from bot.answers.ranking.config import EXPERTS
from bot.answers.request import Request
from bot.knowledge.index.reader import IndexedComment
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
    answer.excerpts = [builder.of_comment(e.remark, query, _EXCERPT_SIZE) for e in experts]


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
    in_projects = scope.in_projects(names.project_keys({remark.project for remark in remarks}))
    experts = []
    for author in busiest[: max(EXPERTS.people_compared, count)]:
        _, last_seen = scope.date_range(
            scope.filter(in_projects, people=names.people_keys([author]))
        )
        best = by_author[author][0]
        person = Person(author=author, reviews=reviews[author], last_seen=last_seen, url=best.url)
        experts.append(Expert(person, best))

    # Measured from the latest of them, so that an archive of any age ranks alike.
    latest = max((e.person.last_seen or date.min for e in experts), default=date.min)

    def decayed_reviews(expert: Expert) -> float:
        days_away = (latest - (expert.person.last_seen or latest)).days
        return float(expert.person.reviews * 0.5 ** (days_away / EXPERTS.half_life_days))

    return sorted(experts, key=decayed_reviews, reverse=True)[:count]
