"""Answers a check. This is the path through its stages."""

import numpy as np

from bot.answers.check.candidate import CheckCandidate
from bot.answers.check.picking import pick
from bot.answers.check.retrieve import StoredPaths, find_candidates
from bot.answers.check.scoring import above_bar, ranked
from bot.answers.context import Context
from bot.answers.excerpts.build import ExcerptBuilder
from bot.answers.kinds.experts import rank_experts
from bot.answers.ranking.candidate import Candidate
from bot.answers.ranking.grouping import Group
from bot.errors import LanguageModelError, NotFoundError
from bot.ml.arrays import Mask
from bot.models import Answer, Excerpt, Match, Person
from bot.text.diffs import FileDiff
from bot.text.formatting import counted, in_reviews, years

_REVIEWERS_NAMED = 3
_REMARKS_READ_FOR_REVIEWERS = 500


def answer_check(
    files: list[FileDiff], context: Context, limit: int, project: str | None, url: str | None
) -> Answer:
    """Answers with the remarks that bear on these files' changes. `url` is the review's own."""
    scope = context.scope
    searched = _searched(context, project)
    allowed = searched & scope.remarks & ~scope.outdated & ~_of_review(context, url)
    answer = Answer(
        question=f"check {url or ''}".strip(),
        kind="check",
        subject=counted(len({file.path for file in files}), "file"),
        projects=scope.project_names(searched),
        as_of=scope.as_of,
    )
    _, latest = scope.date_range(searched)
    paths = StoredPaths(context)
    candidates = ranked(find_candidates(files, allowed, paths, context), latest)
    path_keys = [key for file in files for key in paths.of_file(file)]
    on_files = scope.filter(scope.visible, paths=path_keys)
    # The new lines are sent too, so the change itself must not be a restricted project's.
    own_comments = searched if project else on_files
    may_send = not (own_comments & ~context.sendable).any()
    chosen = _choose(candidates, answer, context, may_send=may_send)
    shown, answer.more = chosen[:limit], len(chosen) > limit

    builder = ExcerptBuilder(context)
    answer.excerpts = [_excerpt(candidate, builder) for candidate in shown]
    answer.people = _reviewers(allowed & on_files, context)
    answer.summary = _summary(shown, searched, context)
    answer.synced_at = context.names.synced_at(answer.projects)
    return answer


def _choose(
    candidates: list[CheckCandidate], answer: Answer, context: Context, *, may_send: bool
) -> list[CheckCandidate]:
    """Returns a language model's picks, or else the candidates that clear the bar."""
    if context.picked is not None:
        by_key = {candidate.remark.comment.pk: candidate for candidate in candidates}
        chosen = [by_key[pk] for pk in context.picked if pk in by_key]
    elif context.picker and may_send:
        try:
            chosen = pick(context.picker, candidates, context)
        except LanguageModelError as error:
            answer.notice = f"{error} I checked without it."
            return above_bar(candidates)
    else:
        return above_bar(candidates)
    answer.picked = [candidate.remark.comment.pk for candidate in chosen]
    return chosen


def _searched(context: Context, project: str | None) -> Mask:
    if not project:
        return context.scope.visible
    keys = context.names.projects(project)
    if not keys:
        raise NotFoundError(f"There is no project {project}.")
    return context.scope.in_projects(keys)


def _of_review(context: Context, url: str | None) -> Mask:
    changes = []
    if url:
        changes = context.changes.named(url)
    return context.scope.filter(context.scope.visible, reviews=[change.pk for change in changes])


def _excerpt(candidate: CheckCandidate, builder: ExcerptBuilder) -> Excerpt:
    lead = Candidate(candidate.remark.comment, features=candidate.features, score=candidate.score)
    excerpt = builder.of_group(Group(lead, candidate.repeats))
    place = candidate.place
    excerpt.match = Match(
        path=place.path, line=place.line.number, code=place.code(), reason=candidate.reason
    )
    return excerpt


def _reviewers(remarks: Mask, context: Context) -> list[Person]:
    pks = np.flatnonzero(remarks)
    latest = pks[np.argsort(context.scope.columns.day[pks])[-_REMARKS_READ_FOR_REVIEWERS:]]
    comments = context.index.comments(latest.tolist())
    comments.sort(key=lambda comment: comment.created_at or "", reverse=True)
    matches = [Candidate(comment) for comment in comments if not comment.by_review_author]
    return [expert.person for expert in rank_experts(matches, context, _REVIEWERS_NAMED)]


def _summary(shown: list[CheckCandidate], searched: Mask, context: Context) -> str:
    if shown:
        reviews = {candidate.remark.comment.review_pk for candidate in shown}
        return in_reviews(len(shown), "remark", len(reviews))
    if not searched.any():
        return "Nothing from earlier reviews. There are no reviews to search yet."
    where = [counted(context.scope.count_reviews(searched), "review")]
    where.append(years(*context.scope.date_range(searched)))
    return f"Nothing from earlier reviews. Searched {', '.join(filter(None, where))}."
