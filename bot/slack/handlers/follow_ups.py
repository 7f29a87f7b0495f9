"""Handles a message that builds on the conversation's last answer."""

from dataclasses import replace
from datetime import timedelta

from bot.errors import UsageError
from bot.precedent import Precedent
from bot.slack import blocks
from bot.slack.answering import Answering
from bot.slack.conversations import Conversations, Turn
from bot.slack.delivery import ReplyTarget
from bot.slack.handlers.remarks import Remarks
from bot.slack.pages import PageRef
from bot.slack.visibility import Visibility
from bot.text.formatting import counted

_NO_SUBJECT = "I have no earlier answer here to go on from. Ask me a question first."
_OBJECTION = (
    "Sorry. Not helpful, under the answer, lets you pass the question on. "
    "A maintainer can mark a remark as outdated, from its Thread."
)
_NEED_AN_ANSWER = ("more", "why", "newer", "older")


class FollowUps:
    """Reads a message in the light of the last turn."""

    def __init__(
        self, precedent: Precedent, visibility: Visibility, answering: Answering, remarks: Remarks
    ) -> None:
        self._precedent = precedent
        self._visibility = visibility
        self._answering = answering
        self._remarks = remarks
        self._conversations = Conversations(precedent)

    def last_turn(self, target: ReplyTarget, typed: PageRef) -> Turn | None:
        """Returns the turn that a message follows. Raises UsageError if it needs one in vain."""
        turn = self._conversations.last(target, openly=typed.is_open)
        if not turn and self._precedent.follow_up_kind(typed.question) in _NEED_AN_ANSWER:
            raise UsageError(_NO_SUBJECT)
        return turn

    def show_more_of(self, target: ReplyTarget, typed: PageRef, turn: Turn) -> str | None:
        """Shows more of the last answer and returns the words for the log, if that is asked."""
        kind = self._precedent.follow_up_kind(typed.question)
        if kind == "objection":
            raise UsageError(_OBJECTION)
        if kind == "more" and turn.page.is_check:
            target.send(blocks.plain_message("That is all I found."), openly=typed.is_open)
            return "no more"
        if kind == "more":
            page = turn.page.following()
            answer = self._answering.again(target, page)
            return self._answering.show(target, page, answer, openly=typed.is_open)
        if kind in ("why", "position") and not turn.choices:
            return self._show_thread(target, typed, turn)
        return None

    def question_after(self, target: ReplyTarget, typed: PageRef, turn: Turn) -> PageRef | None:
        """Returns the question that a message makes of the last one, or None if it is new."""
        choice = self._precedent.choice_in(typed.question, turn.choices)
        if choice:
            return self._answering.chosen(target, turn.page, choice)
        kind = self._precedent.follow_up_kind(typed.question)
        if kind in ("why", "position"):
            return self._asked_as(target, replace(typed, question=turn.page.question), turn)
        # A command has no visible thread of talk, so "since 2024" there is a whole question.
        if turn.page.is_check or (kind == "filter" and target.response_url):
            return None
        text = typed.question
        if kind in ("newer", "older"):
            text = _date_filter(turn, is_newer=kind == "newer")
        projects = self._visibility.projects(target, is_open=typed.is_open)
        question = self._precedent.follow_up(turn.page.question, text, projects)
        if question == text:
            return None
        return self._asked_as(target, replace(typed, question=question), turn)

    def _asked_as(self, target: ReplyTarget, page: PageRef, turn: Turn) -> PageRef:
        """Applies the channel's default, unless the conversation has gone beyond it."""
        return self._answering.with_defaults(target, page) if turn.page.within else page

    def _show_thread(self, target: ReplyTarget, typed: PageRef, turn: Turn) -> str:
        """Shows a remark's thread, which is where its reasons are."""
        if not turn.remarks:
            raise UsageError("My last answer here had no remark. Try other words.")
        if self._precedent.follow_up_kind(typed.question) == "position":
            position = self._precedent.position_in(typed.question, len(turn.remarks))
            if position is None:
                raise UsageError(f"My last answer had {counted(len(turn.remarks), 'remark')}.")
            turn.focus = position
            self._conversations.keep(target, turn, openly=typed.is_open)
        if turn.opens_with_description and turn.focus == 0:
            raise UsageError("That is the change's description, which has no thread.")
        return self._remarks.show_thread(target, *turn.remarks[turn.focus], openly=typed.is_open)


def _date_filter(turn: Turn, *, is_newer: bool) -> str:
    if not turn.days:
        raise UsageError("My last answer here had no dated remark to go on from.")
    if is_newer:
        return f"since:{max(turn.days) + timedelta(days=1)}"
    return f"before:{min(turn.days)}"
