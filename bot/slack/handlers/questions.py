"""Handles what people type, the message shortcut, and the buttons that ask again."""

import re
from dataclasses import replace

from bot import limits, links
from bot.errors import UsageError
from bot.precedent import Precedent
from bot.slack import blocks
from bot.slack.access import Access
from bot.slack.answering import Answering
from bot.slack.conversations import Conversations, Turn
from bot.slack.delivery import ReplyTarget
from bot.slack.handlers.follow_ups import FollowUps
from bot.slack.handlers.preferences import Preferences
from bot.slack.handlers.remarks import Remarks
from bot.slack.incoming import Typed
from bot.slack.manifest import COMMAND, SHORTCUT_NAME
from bot.slack.pages import PageRef
from bot.slack.people import People, without_mentions
from bot.slack.visibility import Visibility

_CHECK_LINK = re.compile(r"(?:please )?check:?\s+(?:this:?\s+)?(\S+?)[\s.?]*", re.IGNORECASE)
_USE_THE_SHORTCUT = (
    "I read only what is sent to me, so I can't see which message you mean. "
    f'Open that message\'s ⋮ menu and choose the shortcut "{SHORTCUT_NAME}", or type the subject.'
)
_BARE_THANKS = re.compile(r"(?:thanks|thank you|thx|ty|cheers)\W*(?::[\w+-]+:)?", re.IGNORECASE)


class Questions:
    """Tells commands, changes, follow-ups and questions apart, and answers each."""

    def __init__(
        self,
        precedent: Precedent,
        access: Access,
        visibility: Visibility,
        answering: Answering,
        remarks: Remarks,
    ) -> None:
        self._precedent = precedent
        self._visibility = visibility
        self._answering = answering
        self._remarks = remarks
        self._conversations = Conversations(precedent)
        self._people = People(precedent, access)
        self._preferences = Preferences(precedent, visibility)
        self._follow_ups = FollowUps(precedent, visibility, answering, remarks)

    def command(self, target: ReplyTarget, typed: Typed, command_name: str) -> str:
        """Answers the slash command, to the asker alone."""
        return self._reply(target, typed, is_open=False, command=command_name)

    def message(self, target: ReplyTarget, typed: Typed, is_external: bool) -> str:
        """Answers a direct message or a mention.

        `is_external` says that the event marks the channel as shared with another organisation.
        """
        # The event's mark may be missing while an invitation is pending, so Slack is asked too.
        is_open = not is_external and self._visibility.may_answer_openly(target)
        return self._reply(target, typed, is_open=is_open)

    def file_without_words(self, target: ReplyTarget) -> str:
        """Answers a message that holds nothing but a file."""
        raise UsageError("I do not read files or snippets. Please type your question.")

    def shortcut(self, target: ReplyTarget, typed: Typed) -> str:
        """Asks about anybody's message, to the asker alone. Nothing in it is a command."""
        text = without_mentions(typed.text, typed.mentioned).strip()
        if not text:
            raise UsageError("That message has no text that I can read.")
        page = self._check_of(text) or PageRef(text[: limits.QUESTION_CHARACTERS])
        return self._answer(target, self._answering.with_defaults(target, page))

    def more(self, target: ReplyTarget, value: str) -> str:
        """Shows the next page to whoever clicked."""
        page = self._answering.page_from(value)
        return self._answering.show(target, page, self._answering.again(target, page), openly=False)

    def choice(self, target: ReplyTarget, value: str) -> str:
        """Answers about the review that was chosen, to whoever clicked."""
        return self._answer(target, self._answering.page_from(value))

    def everywhere(self, target: ReplyTarget, value: str) -> str:
        """Answers without the channel's default projects, to whoever clicked."""
        page, answer = self._answering.first_page(target, self._answering.page_from(value))
        return self._answering.show(target, page, answer, openly=False)

    def _reply(
        self, target: ReplyTarget, typed: Typed, *, is_open: bool, command: str = COMMAND
    ) -> str:
        check = self._check_of(typed.text)
        if check:
            return self._answer(target, replace(check, is_open=is_open), openly=is_open)
        if not typed.text:
            return self._help(target, command, is_open)
        obeyed = self._preferences.obey(target, typed.text, is_open=is_open)
        if obeyed:
            return obeyed

        projects = self._visibility.projects(target, is_open=is_open)
        self._precedent.understand(typed.text, projects)  # Refuses an overlong text at once.
        text = self._people.with_handles(typed.text, target.user, typed.mentioned, projects)
        page = PageRef(text, is_open=is_open)
        turn = self._follow_ups.last_turn(target, page)
        if turn:
            shown = self._follow_ups.show_more_of(target, page, turn)
            if shown:
                return shown
            follow_up = self._follow_ups.question_after(target, page, turn)
            if follow_up:
                return self._answer_follow_up(target, follow_up, openly=is_open)
        if self._precedent.only_points(text):
            raise UsageError(_USE_THE_SHORTCUT)
        page = self._answering.with_defaults(target, page)
        return self._answer(target, page, openly=is_open, command=command)

    def _answer(
        self, target: ReplyTarget, page: PageRef, *, openly: bool = False, command: str = COMMAND
    ) -> str:
        page, answer = self._answering.first_page(target, page)
        if answer.kind == "chat" and answer.subject == "help":
            return self._help(target, command, openly)
        if answer.kind == "chat":
            # A bare "thanks" needs no reply, but a command without any would look broken.
            if target.response_url or not _BARE_THANKS.fullmatch(page.question):
                target.send(blocks.answer_message(answer, {}), openly=openly)
            return "small talk"
        self._answering.count(target, answer)
        if answer.kind == "thread":  # The question was a comment's link.
            turn = Turn.of(page, answer)
            self._conversations.keep(target, turn, openly=openly)
            return self._remarks.show_thread(target, *turn.remarks[turn.focus], openly=openly)
        return self._answering.show(target, page, answer, openly=openly)

    def _answer_follow_up(self, target: ReplyTarget, page: PageRef, *, openly: bool) -> str:
        page, answer = self._answering.first_page(target, page)
        self._answering.count(target, answer)
        if answer.excerpts or answer.choices:
            return self._answering.show(target, page, answer, openly=openly)
        # A dead end is no turn: the next message goes on from the last answer that had remarks.
        self._answering.send(target, page, answer, openly=openly)
        return "0 excerpts"

    def _help(self, target: ReplyTarget, command: str, is_open: bool) -> str:
        examples = self._precedent.examples(self._visibility.projects(target, is_open=is_open))
        target.send(blocks.help_message(command, examples), openly=is_open)
        return "help"

    def _check_of(self, text: str) -> PageRef | None:
        """Returns the check that a pasted diff or "check LINK" asks for."""
        found = _CHECK_LINK.fullmatch(text)
        if found and links.review_in(found[1]):
            return PageRef(found[1], is_check=True)
        if self._precedent.is_change(text):
            return PageRef(text, is_check=True)
        return None
