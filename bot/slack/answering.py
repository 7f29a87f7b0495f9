"""Makes a page of an answer for one asker, and sends it with its buttons."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from bot.errors import FileReplacedError, PrecedentError, UsageError
from bot.models import Answer, QuestionOutcome
from bot.precedent import Precedent
from bot.slack import blocks, buttons
from bot.slack.conversations import Conversations, Turn
from bot.slack.delivery import ReplyTarget
from bot.slack.pages import PAGE_SIZE, PageRef, page_from, page_value
from bot.slack.visibility import Visibility
from bot.slack.working import showing_work
from bot.text.formatting import counted, projects_in_words

# The dispatcher has this many threads more while a language model is set.
MOST_WAITING_FOR_LLM = 24

_MOST_CHOICES = 8
_LLM_BUSY = "The language model is busy, so I picked these without it."


class Answering:
    """Asks the knowledge base with the projects that a page may show."""

    def __init__(self, precedent: Precedent, visibility: Visibility) -> None:
        self._precedent = precedent
        self._visibility = visibility
        self._conversations = Conversations(precedent)
        self._llm_places = threading.Semaphore(MOST_WAITING_FOR_LLM)

    def page_from(self, value: str) -> PageRef:
        """Reads a page from a button's value, or raises UsageError."""
        return page_from(value, self._precedent)

    def with_defaults(self, target: ReplyTarget, page: PageRef) -> PageRef:
        """Limits a new question to the channel's default projects, unless it names its own."""
        defaults = self._precedent.default_projects(target.channel)
        if not defaults or page.is_check:
            return page
        visible = self._visibility.projects(target, is_open=page.is_open)
        if self._precedent.understand(page.question, visible).projects:
            return page
        return replace(page, within=tuple(name for name in defaults if name in visible))

    def first_page(self, target: ReplyTarget, page: PageRef) -> tuple[PageRef, Answer]:
        """Answers a new question, and searches everywhere if the default projects have nothing."""
        with self._waiting_for_llm(target) as may_wait:
            answer = self._ask(target, page, llm=may_wait)
            if page.within and (answer.kind == "chat" or _outcome(answer) != "answered"):
                everywhere = replace(page, within=())
                wider = self._ask(target, everywhere, llm=may_wait)
                if not answer.excerpts or _outcome(wider) == "answered":
                    _say_defaults_failed(wider, page)
                    page, answer = everywhere, wider
        if not may_wait and answer.excerpts and not page.is_check:
            add_notice(answer, _LLM_BUSY)
        return page.answered(answer), answer

    def again(self, target: ReplyTarget, page: PageRef) -> Answer:
        """Makes a page of an earlier answer, in the same order and without the language model."""
        return self._ask(target, page, llm=False)

    def count(self, target: ReplyTarget, answer: Answer) -> None:
        """Counts a question for `usage`. One that needs a choice counts once that is made."""
        if not answer.choices:
            seconds = time.monotonic() - target.received
            self._precedent.record_question(target.user, _outcome(answer), seconds)

    def show(self, target: ReplyTarget, page: PageRef, answer: Answer, *, openly: bool) -> str:
        """Sends a page as the conversation's next turn, and returns the words for the log."""
        page = page.answered(answer)
        if page.offset and not answer.excerpts:
            target.send(blocks.plain_message("That is all I found."), openly=openly)
            return "no more"
        self._conversations.keep(target, Turn.of(page, answer), openly=openly)
        self.send(target, page, answer, openly=openly)
        return counted(len(answer.excerpts), "excerpt")

    def send(self, target: ReplyTarget, page: PageRef, answer: Answer, *, openly: bool) -> None:
        """Sends a page with its buttons."""
        page = page.answered(answer)
        if answer.choices:
            message = blocks.choice_message(answer, self._choice_values(target, page, answer))
        else:
            can_share = target.can_share and not openly and bool(target.response_url)
            message = blocks.answer_message(answer, self._row(page, answer, can_share))
        target.send(message, openly=openly)

    def chosen(self, target: ReplyTarget, page: PageRef, choice: str) -> PageRef:
        """Returns the question of an ambiguous page, about the review that was chosen."""
        projects = self._visibility.projects(target, is_open=page.is_open)
        question = self._precedent.follow_up(page.question, f"review:{choice}", projects)
        return PageRef(question, is_open=page.is_open)

    def _ask(self, target: ReplyTarget, page: PageRef, *, llm: bool) -> Answer:
        projects = self._visibility.projects(target, is_open=page.is_open)
        if page.is_check:
            return self._check(page, projects, llm=llm)
        if page.within:
            projects &= set(page.within)
        answer = self._precedent.ask(
            page.question,
            PAGE_SIZE,
            offset=page.offset,
            projects=projects,
            as_of=page.as_of or None,
            llm=llm,
            picked=page.picked,
        )
        if page.within and answer.excerpts:
            names = projects_in_words(sorted(projects))
            add_notice(answer, f"Searched {names} first, as this channel's default.")
        return answer

    def _check(self, page: PageRef, projects: set[str], *, llm: bool) -> Answer:
        try:
            return self._precedent.check(
                page.question, limit=PAGE_SIZE, projects=projects, llm=llm, picked=page.picked
            )
        except FileReplacedError:
            raise
        except PrecedentError as error:
            raise UsageError(str(error)) from None

    @contextmanager
    def _waiting_for_llm(self, target: ReplyTarget) -> Iterator[bool]:
        """Yields whether this asker may wait for the language model, which only so many may."""
        if not self._precedent.settings.precedent_llm_url:
            yield True
        elif not self._llm_places.acquire(blocking=False):
            yield False
        else:
            try:
                with showing_work(target):
                    yield True
            finally:
                self._llm_places.release()

    def _row(self, page: PageRef, answer: Answer, can_share: bool) -> dict[str, str]:
        pages = {}
        if answer.more and not page.is_check:
            pages[buttons.MORE] = page.following()
        if answer.excerpts and can_share:
            pages[buttons.SHARE] = page
        if page.within:
            pages[buttons.EVERYWHERE] = PageRef(page.question, is_open=page.is_open)
        row = {name: page_value(each, self._precedent) for name, each in pages.items()}
        # A diff is somebody's code, and no question to pass on.
        return row | buttons.vote_values("" if page.is_check else page.question)

    def _choice_values(self, target: ReplyTarget, page: PageRef, answer: Answer) -> dict[str, str]:
        values = {}
        for choice in answer.choices[:_MOST_CHOICES]:
            values[choice] = page_value(self.chosen(target, page, choice), self._precedent)
        return values


def add_notice(answer: Answer, sentence: str) -> None:
    """Puts a sentence before the answer's own notice."""
    answer.notice = f"{sentence} {answer.notice or ''}".strip()


def _say_defaults_failed(answer: Answer, page: PageRef) -> None:
    if answer.excerpts:
        names = projects_in_words(list(page.within))
        add_notice(answer, f"This channel's default, {names}, had no answer: searched everywhere.")


def _outcome(answer: Answer) -> QuestionOutcome:
    if answer.choices:
        return "answered"
    if not answer.excerpts:
        return "unanswered"
    return "answered" if answer.confident else "unsure"
