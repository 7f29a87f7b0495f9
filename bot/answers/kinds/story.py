"""Tells one review's story in quotations: the proposal, the objections and how it ended."""

import re
from datetime import timedelta

import numpy as np

from bot.answers.context import Context
from bot.answers.excerpts import ExcerptBuilder
from bot.answers.kinds.browse import main_remarks
from bot.answers.passages import select_passage
from bot.answers.ranking.repeats import Point
from bot.answers.ranking.retrieve import Candidate
from bot.answers.request import Request
from bot.answers.threads import Threads
from bot.knowledge.read.changes import Proposal
from bot.knowledge.read.comments import IndexedComment
from bot.ml.arrays import Mask
from bot.models import Change, Comment, Excerpt
from bot.text.formatting import counted, review_label, years
from bot.text.segments import prose_of, split_segments

_REFUSAL = re.compile(r"\b(?:nack|nak)\b|\bcode-review ?-[12]|\bi disagree|\bi object", re.I)
_DOUBT = re.compile(
    r"\bi(?:'m| am)? (?:\w+ )?(?:don't (?:think|like|see)|not (?:convinced|a fan)|against|worr)"
    r"|\bmy (?:\w+ )?concern|\bi(?:'d| would) rather not",
    re.IGNORECASE,
)
_CLOSING = re.compile(r"\b(?:clos(?:e|ed|ing)|abandon\w*|supersed\w*|in favou?r of)\b", re.I)
_MERGING = re.compile(r"\b(?:merg(?:ed|ing)|land(?:ed|ing))\b", re.IGNORECASE)
_AROUND_THE_END = timedelta(days=1)
_MAIN_REMARKS = 3

Part = tuple[str | None, IndexedComment]


def answer_story(request: Request, context: Context) -> None:
    """Fills the answer with the parts of the story, and after them the review's other remarks."""
    answer, scope, keys = request.answer, context.scope, request.selection.reviews
    proposal = context.changes.proposal(keys[0])
    change = proposal.change
    human = scope.filter(scope.human, reviews=keys)
    answer.kind, answer.projects = "review", [change.project]
    answer.subject = review_label(change.review, change.title)
    answer.summary = _summary(change, human & scope.remarks, context)

    builder = ExcerptBuilder(context)
    discussion = _discussion(change, human, builder.threads, context)
    parts: list[Excerpt | Part] = [*_description(proposal), *discussion]
    if not parts:
        request.notify("That review has only acknowledgements, notices or nothing.")
    for part in request.page_of(parts):
        if isinstance(part, Excerpt):
            answer.excerpts.append(part)
        else:
            label, comment = part
            excerpt = builder.of_point(Point(Candidate(comment)))
            excerpt.theme = label
            if label == "Objection":
                body = context.index.stored_comment(comment.pk).body
                excerpt.text = _objecting_passage(body) or excerpt.text
            answer.excerpts.append(excerpt)


def _summary(change: Change, remarks: Mask, context: Context) -> str:
    ending = ""
    if change.state:
        states = {"open": "Still open", "merged": "Merged", "closed": "Closed without merging"}
        ending = states[change.state]
        if change.closed_at and change.state != "open":
            ending += f" on {change.closed_at.date()}"
        ending += ". "
    extent = [counted(int(remarks.sum()), "remark"), years(*context.scope.date_range(remarks))]
    return f"{ending}{', '.join(filter(None, extent))}, in {change.project}"


def _description(proposal: Proposal) -> list[Excerpt]:
    change, text = proposal.change, select_passage(proposal.description)
    if not (text and change.url):
        return []
    excerpt = Excerpt(
        id=change.url,
        url=change.url,
        project=change.project,
        review=change.review,
        review_title=change.title,
        review_url=change.url,
        review_state=change.state,
        author=proposal.author,
        by_review_author=True,
        text=text,
        theme="What it proposed",
    )
    return [excerpt]


def _discussion(change: Change, human: Mask, threads: Threads, context: Context) -> list[Part]:
    """Returns the comments in the story's order, which has the ending among the first two."""
    comments = context.index.comments(np.flatnonzero(human).tolist())
    comments.sort(key=lambda comment: comment.created_at or "")
    stored = context.index.stored_comments([comment.pk for comment in comments])
    prose = {pk: prose_of(split_segments(comment.body)) for pk, comment in stored.items()}
    comments = [comment for comment in comments if prose[comment.pk].strip()]
    remarks = [comment for comment in comments if context.scope.remarks[comment.pk]]

    endings: list[Part] = []
    closing = [each for each in comments if _closes(stored[each.pk], prose[each.pk], change)]
    if closing:
        endings.append(("How it ended", closing[-1]))

    by_reviewers = [each for each in remarks if not each.by_review_author]
    by_reviewers.sort(key=lambda each: (not _REFUSAL.search(prose[each.pk]), -each.prior))
    labels: dict[int, str | None] = {}
    ranked = []
    for each in by_reviewers:
        # A doubt on one line is seldom about the change as a whole.
        doubts = not stored[each.pk].path and _DOUBT.search(prose[each.pk])
        if doubts or _REFUSAL.search(prose[each.pk]):
            labels[each.pk] = "Objection"
            ranked.append(each)
    ranked += [
        e for e in main_remarks(human & context.scope.remarks, context) if e.pk not in labels
    ]
    ranked = [each for each in ranked if each.pk not in [last.pk for last in closing[-1:]]]

    told = {each.pk for each in ranked[:1] + closing[-1:]}
    for first in ranked[:1]:
        # The end of its thread stands under it already.
        told.update(reply.pk for reply in threads.of(first).replies_to(first)[-1:])
    if remarks and remarks[-1].pk not in told:
        endings.append(("Last word", remarks[-1]))
        ranked = [each for each in ranked if each.pk != remarks[-1].pk]
    main = [(labels.get(each.pk, "Main remark"), each) for each in ranked[:_MAIN_REMARKS]]
    others = [(labels.get(each.pk), each) for each in ranked[_MAIN_REMARKS:]]
    return [*main[:1], *endings[:1], *main[1:], *endings[1:], *others]


def _objecting_passage(body: str) -> str:
    """Returns a passage from the line that objects, or from those after it."""
    for segment in split_segments(body):
        found = _REFUSAL.search(segment.text) or _DOUBT.search(segment.text)
        if found and segment.kind == "prose":
            start = segment.text.rfind("\n", 0, found.start()) + 1
            return select_passage(segment.text[start:])
    return ""


def _closes(comment: Comment, prose: str, change: Change) -> bool:
    """Returns whether a comment speaks of the change's end, at about the time that it ended."""
    if comment.path or not (change.closed_at and comment.created_at):
        return False
    words = _MERGING if change.state == "merged" else _CLOSING
    is_near = abs(comment.created_at - change.closed_at) <= _AROUND_THE_END
    return is_near and bool(words.search(prose))
