"""Puts an answer together, whichever kind of question it is."""

from datetime import UTC, datetime

import numpy as np

from bot.answers import browsing, wording
from bot.answers.changes import changes_on
from bot.answers.choosing import chosen
from bot.answers.excerpts import Excerpts
from bot.answers.filters import described, select
from bot.answers.folding import Point, folded
from bot.answers.people import knowledgeable
from bot.answers.question import read_question
from bot.answers.ranking import Match, are_doubtful, matches_for
from bot.answers.recurring import recurring_points
from bot.answers.summaries import found_summary, nothing_summary
from bot.answers.topic import Topic, topic_of
from bot.knowledge.catalog import Keys, Mask
from bot.knowledge.encoder import Encoder
from bot.knowledge.view import View
from bot.models import Answer, Question

_CURRENT_REVIEWERS = 3


def answer(text: str, view: View, encoder: Encoder | None, limit: int, offset: int = 0) -> Answer:
    question = read_question(text, view, encoder, datetime.now(UTC).date())
    return _Answering(text, question, view, encoder, slice(offset, offset + limit)).answer()


class _Answering:
    def __init__(
        self, text: str, question: Question, view: View, encoder: Encoder | None, page: slice
    ) -> None:
        self._question = question
        self._view = view
        self._encoder = encoder
        self._page = page
        self._selection = select(question, view)
        self._excerpts = Excerpts(view, encoder)
        self._notices = self._selection.notices
        self._answer = Answer(
            question=text, subject=question.topic, choices=self._selection.choices, as_of=view.as_of
        )

    def answer(self) -> Answer:
        question, answer = self._question, self._answer
        topic = topic_of(question.topic, self._view, self._encoder) if question.topic else None
        if answer.choices:
            answer.summary = "More than one review has that number."
        elif topic:
            self._search(topic)
        elif question.intent == "recurring" or (question.projects and not described(question)):
            self._recurring()
        elif described(question) or question.intent == "who":
            self._browse()
        else:
            answer.summary = 'Name a subject, a file or a review, as in "error handling".'
        if not answer.summary:
            searched = (
                self._view.in_projects(question.projects)
                if question.projects
                else self._view.visible
            )
            answer.projects = self._view.project_names(searched)
            answer.summary = nothing_summary(question, topic, searched, self._view)
        if topic and question.intent != "who" and not self._page.start:
            answer.changes = changes_on(
                topic, question, self._view, self._encoder, is_alone=not answer.excerpts
            )
            answer.projects = sorted({*answer.projects, *(c.project for c in answer.changes)})
        answer.notice = " ".join(self._notices) or None
        answer.synced_at = self._view.synced_at(answer.projects)
        return answer

    def _search(self, topic: Topic) -> None:
        question, answer = self._question, self._answer
        answer.subject, answer.marks = topic.text, topic.marks()
        for typed, mended in topic.corrections.items():
            self._notices.append(f'I read "{typed}" as "{mended}".')
        if not topic.concepts:
            return
        matches, is_capped = matches_for(
            topic, question.phrases, self._selection.allowed, self._view
        )
        if not matches:
            return
        if are_doubtful(matches):
            self._notices.append("No remark has all of these words; these are the nearest.")
        self._summarise(np.array([match.entry.pk for match in matches]), is_capped=is_capped)
        if question.intent == "who":
            self._name_people(matches, topic)
            return
        conversations = self._excerpts.conversations
        self._show(chosen(matches, self._page.stop + 1, conversations), topic)

    def _browse(self) -> None:
        question, answer, view = self._question, self._answer, self._view
        allowed = self._selection.allowed
        answer.subject = wording.in_words(question.reviews or question.paths or question.authors)
        if not allowed.any():
            if question == Question(reviews=question.reviews) and not self._notices:
                self._notices.append("That review has only acknowledgements, notices or nothing.")
            return
        self._summarise(allowed)
        if question.intent == "who":
            self._name_people(browsing.lately(allowed, view), None)
        elif question.reviews or (question.paths and not question.authors):
            answer.kind = "review" if question.reviews else "path"
            matches = browsing.weightiest(allowed, view, one_a_review=not question.reviews)
            self._show(folded(matches, self._page.stop + 1))
            if len(question.reviews) == 1 and answer.excerpts:
                first = answer.excerpts[0]
                answer.subject = wording.review_label(first.review, first.review_title)
            if not question.reviews and not self._page.start:
                current = knowledgeable(browsing.lately(allowed, view), view, _CURRENT_REVIEWERS)
                answer.people = [person for person, _ in current]
        else:
            answer.kind = "author"
            self._show([Point(match) for match in browsing.newest(allowed, view)])

    def _recurring(self) -> None:
        self._question.intent = "recurring"
        self._answer.kind, self._answer.subject = "recurring", "What reviewers keep saying"
        points = recurring_points(self._selection.allowed, self._view, self._page.stop + 1)
        if points:
            self._summarise(self._selection.allowed)
            self._answer.summary = f"Drawn from {self._answer.summary}"
            shown = points[self._page]
            self._answer.excerpts = [self._excerpts.of(point, topic) for point, topic in shown]
            self._answer.more = len(points) > self._page.stop

    def _name_people(self, matches: list[Match], topic: Topic | None) -> None:
        self._answer.kind = "who"
        people = knowledgeable(matches, self._view, self._page.stop + 1)
        self._answer.people = [person for person, _ in people[self._page]]
        self._answer.excerpts = [
            self._excerpts.bare(m.entry, topic, 200) for _, m in people[self._page]
        ]
        self._answer.more = len(people) > self._page.stop

    def _show(self, points: list[Point], topic: Topic | None = None) -> None:
        self._answer.excerpts = [self._excerpts.of(point, topic) for point in points[self._page]]
        self._answer.more = len(points) > self._page.stop

    def _summarise(self, found: Mask | Keys, *, is_capped: bool = False) -> None:
        self._answer.projects = self._view.project_names(found)
        # Without a topic, the filters are the subject already.
        filters = (
            described(self._question) if self._question.topic or not self._answer.subject else ""
        )
        counts = found_summary(found, filters, self._answer.projects, self._view)
        self._answer.summary = f"At least {counts}" if is_capped else counts
