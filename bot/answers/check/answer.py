"""Answers a check: scores the candidates, and shows the best or a language model's picks."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from bot.answers.check.candidate import CheckCandidate
from bot.answers.check.retrieve import Retriever, StoredPaths
from bot.answers.check.standing import is_retired, is_reversed, support_for
from bot.answers.context import Context
from bot.answers.excerpts import ExcerptBuilder
from bot.answers.kinds.experts import rank_experts
from bot.answers.passages import select_passage
from bot.answers.ranking.repeats import Point
from bot.answers.ranking.retrieve import Candidate
from bot.errors import LanguageModelError, NotFoundError
from bot.ml.arrays import Mask
from bot.ml.llm import MOST_CANDIDATES, ChatModel
from bot.models import Answer, Excerpt, Match, Person
from bot.text.diffs import FileDiff
from bot.text.formatting import counted, in_reviews, some_in_words, years

_REVIEWERS_NAMED = 3
_REMARKS_READ_FOR_REVIEWERS = 500
_QUESTION = "Which of these earlier remarks bear on the new lines?"
_CODE_CHARACTERS = 500


def answer_check(
    files: list[FileDiff], context: Context, limit: int, project: str | None, url: str | None
) -> Answer:
    """Answers with the remarks that bear on these files' changes. `url` is the review's own."""
    scope = context.scope
    searched = _searched(context, project)
    current = searched & (scope.recent | scope.rules)
    allowed = current & scope.remarks & ~_of_review(context, url)
    answer = Answer(
        question=f"check {url or ''}".strip(),
        kind="check",
        subject=counted(len({file.path for file in files}), "file"),
        projects=scope.project_names(searched),
        as_of=scope.as_of,
    )
    paths = StoredPaths(context)
    ranked = Retriever(allowed, paths, context).candidates(files)
    if not context.picker and context.picked is None:
        ranked = _above_bar(ranked)
    candidates = list(islice(_distinct(ranked, allowed, context), MOST_CANDIDATES + limit))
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
    answer.summary = _summary(shown, files, current, context)
    answer.notice = " ".join(filter(None, [answer.notice, _left_out(files)])) or None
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
            chosen = _pick(context.picker, candidates, context)
        except LanguageModelError as error:
            answer.notice = f"{error} I checked without it."
            return _above_bar(candidates)
    else:
        return _above_bar(candidates)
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
    excerpt = builder.of_point(Point(lead, candidate.repeats))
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


def _left_out(files: list[FileDiff]) -> str | None:
    """Names the files of which the diff has no lines. A renamed file needs none."""
    read = {file.path for file in files if file.hunks or file.path != file.old_path}
    paths = sorted({file.path for file in files} - read)
    if not paths:
        return None
    named = f"{counted(len(paths), 'file')} ({some_in_words(paths, 3)})"
    return f"Left out {named} of which the diff shows no changed lines."


def _summary(
    shown: list[CheckCandidate], files: list[FileDiff], searched: Mask, context: Context
) -> str:
    if shown:
        reviews = {candidate.remark.comment.review_pk for candidate in shown}
        return in_reviews(len(shown), "remark", len(reviews))
    if not all(file.path for file in files):
        return "I cannot tell: the diff has lines without a file's name. Give it with its headers."
    if not any(file.hunks for file in files):
        return "The diff has no changed lines to check."
    if not searched.any():
        return "Nothing from earlier reviews. There are no reviews to search yet."
    where = [counted(context.scope.count_reviews(searched), "review")]
    where.append(years(*context.scope.date_range(searched)))
    return f"Nothing from earlier reviews. Searched {', '.join(filter(None, where))}."


def _above_bar(candidates: list[CheckCandidate]) -> list[CheckCandidate]:
    """Returns those of the ranked candidates that are worth an author's time."""
    return [candidate for candidate in candidates if candidate.clears_bar]


def _distinct(
    ranked: list[CheckCandidate], allowed: Mask, context: Context
) -> Iterator[CheckCandidate]:
    """Yields each point that still stands, only at its best place."""
    seen: set[object] = set()
    for candidate in ranked:
        signs = _signs_of(candidate)
        if seen.isdisjoint(signs):
            if is_retired(candidate, context):
                continue  # The point may have been made again since.
            candidate.repeats = support_for(candidate, context)
            if not is_reversed(candidate, allowed, context):
                yield candidate
        seen |= signs


def _signs_of(candidate: CheckCandidate) -> set[object]:
    """Returns what shows two candidates to make one point, if they share any of it."""
    signs: set[object] = {each.pk for each in [candidate.remark.comment, *candidate.repeats]}
    if rule := candidate.rule:
        signs.add("documentation" if rule.asks_for_documentation else rule.trigger)
    return signs


def _pick(
    picker: ChatModel, candidates: list[CheckCandidate], context: Context
) -> list[CheckCandidate]:
    """Returns the candidates to show, best first. Raises LanguageModelError.

    Remarks that are kept from the model follow its first pick, if they clear the bar.
    """
    offered = [each for each in candidates if context.sendable[each.remark.comment.pk]]
    offered = offered[:MOST_CANDIDATES]
    shown_locally = _above_bar(candidates)
    withheld = [each for each in shown_locally if not context.sendable[each.remark.comment.pk]]
    picks = []
    if offered:
        numbers = picker.start().picks(_QUESTION, list(map(_text_of, offered)), task="change")
        picks = [offered[number] for number in numbers]
    return [*picks[:1], *withheld, *picks[1:]]


def _text_of(candidate: CheckCandidate) -> str:
    place, remark = candidate.place, candidate.remark
    return (
        f"NEW lines:\n{place.code()[-_CODE_CHARACTERS:]}\n"
        f"EARLIER line: {remark.lines[-1].strip()}\n"
        f"REMARK: {select_passage(remark.stored.body)}"
    )
