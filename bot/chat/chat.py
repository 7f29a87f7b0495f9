"""Tells clicks, commands, changes, follow-ups and questions apart, and answers each."""

import re
import threading
from collections.abc import Callable
from dataclasses import replace

from bot import limits, links
from bot.chat import answering, buttons, follow_up, preferences, remarks
from bot.chat.buttons import PageRef
from bot.chat.conversation import Conversation, Turn
from bot.chat.help import Help
from bot.chat.messages import Button, ChatMessage, ChatPage, plain_page
from bot.errors import UsageError
from bot.models import Viewer
from bot.precedent import Precedent

MOST_WAITING_FOR_LLM = 24

_CHECK_LINK = re.compile(r"(?:please )?check:?\s+(?:this:?\s+)?(\S+?)[\s.?]*", re.IGNORECASE)
_BARE_THANKS = re.compile(r"(?:thanks|thank you|thx|ty|cheers)\W*(?::[\w+-]+:)?", re.IGNORECASE)
_WHICH_MESSAGE = "I read only what is sent to me, so I can't see which message you mean."
_COUNTED = "Thank you. I have counted that."
_MAY_I_PASS_ON = (
    "May I pass the question on to whoever runs me? They would see its words, but not who asked."
)
_STANDINGS: dict[str, remarks.Standing] = {
    buttons.MARK_RULE: "rule",
    buttons.MARK_OUTDATED: "outdated",
    buttons.CLEAR_MARK: None,
}


class Chat:
    """Answers the messages of one chat from a knowledge base. Threads may share it."""

    def __init__(
        self,
        precedent: Precedent,
        *,
        names_of: Callable[[str], list[str]] = lambda user: [],
        command: str | None = None,
        how_to_forward: str = "Please type the subject.",
    ) -> None:
        """Takes what the chat can say of itself.

        `names_of` returns a user's names, the one to show first, to match them to a reviewer. The
        help names `command`. `how_to_forward` is told to whoever asks only about "this".
        """
        self._precedent = precedent
        # The notes of a chat are kept with the knowledge base, and are no part of its interface.
        self._knowledge = precedent._knowledge
        self._names_of = names_of
        self._command = command
        self._how_to_forward = how_to_forward
        self._help = Help(precedent, self._knowledge)
        self._llm_places = threading.Semaphore(MOST_WAITING_FOR_LLM)

    def reply(self, message: ChatMessage, viewer: Viewer) -> ChatPage | None:
        """Answers a message from what its asker, the viewer, may see. A bare "thanks" gets None.

        A message that cannot be answered gets a private page that says why. Raises PrecedentError
        only if the knowledge base fails.
        """
        message = replace(message, text=message.text.encode(errors="replace").decode().strip())
        if message.button and message.button not in buttons.SHARING:
            message = replace(message, is_open=False)
        conversation = Conversation(
            message, viewer, self._precedent, self._knowledge, self._names_of, self._llm_places
        )
        try:
            if message.button:
                return self._click(conversation, message.button, message.text)
            if message.is_forwarded:
                return self._forwarded(conversation)
            return self._typed(conversation)
        except UsageError as error:
            return plain_page(str(error), "declined")

    def home(self, viewer: Viewer) -> dict[str, ChatPage]:
        """Returns what the viewer can ask about, how to ask, and recurring advice, by heading."""
        layouts = self._help.home(viewer, self._command)
        return {heading: ChatPage(layout, "home") for heading, layout in layouts.items()}

    def examples(self, viewer: Viewer) -> list[str]:
        """Returns a few questions that have an answer for the viewer."""
        return list(self._help.examples(viewer))

    def _typed(self, conversation: Conversation) -> ChatPage | None:
        message = conversation.message
        check = self._check_in(message.text, message.is_open)
        if check:
            return self._answer(conversation, check)
        if not message.text:
            return self._how_to_ask(conversation)
        limits.check_question(message.text)
        bare = message.text.replace("`", "").rstrip(".! ")
        done = preferences.set_defaults(conversation, bare) or preferences.set_handle(
            conversation, bare
        )
        if done:
            return done
        text = preferences.with_handles(conversation)
        move = conversation.move_of(text)
        if move == "mine":
            page = preferences.own_feedback(conversation, text)
            return self._answer(conversation, preferences.with_defaults(conversation, page))
        followed = follow_up.follow_up(conversation, text, move)
        if followed:
            return followed
        if follow_up.has_only_pronouns(text):
            raise UsageError(f"{_WHICH_MESSAGE} {self._how_to_forward}")
        return self._question(conversation, text)

    def _forwarded(self, conversation: Conversation) -> ChatPage | None:
        text = conversation.message.text
        for user in conversation.message.mentions:
            text = preferences.replace_mention(text, user, "").strip()
        if not text:
            raise UsageError("That message has no text that I can read.")
        check = self._check_in(text, conversation.message.is_open)
        if check:
            return self._answer(conversation, check)
        return self._question(conversation, text[: limits.QUESTION_CHARACTERS])

    def _click(self, conversation: Conversation, action: str, value: str) -> ChatPage | None:
        match action:
            case buttons.MORE:
                return answering.further_page(conversation, _page_in(conversation, value))
            case buttons.CHOICE:
                return self._answer(conversation, _page_in(conversation, value))
            case buttons.EVERYWHERE:
                page, answer = answering.first_page(conversation, _page_in(conversation, value))
                return answering.next_turn(conversation, page, answer)
            case buttons.SHARE:
                return answering.share(conversation, _page_in(conversation, value))
            case buttons.COPY_ANSWER:
                return answering.copy(conversation, _page_in(conversation, value))
            case buttons.THREAD:
                return remarks.thread(conversation, *buttons.comment_from(value))
            case buttons.SHARE_REMARK:
                return remarks.share(conversation, *buttons.comment_from(value))
            case buttons.COPY:
                return remarks.copy(conversation, *buttons.comment_from(value))
            case buttons.MARK_RULE | buttons.MARK_OUTDATED | buttons.CLEAR_MARK:
                return remarks.mark(conversation, *buttons.comment_from(value), _STANDINGS[action])
            case buttons.HELPFUL | buttons.NOT_HELPFUL:
                return self._vote(conversation.message.user, action == buttons.HELPFUL, value)
            case buttons.PASS_ON:
                return self._pass_on(value)
        raise UsageError(buttons.UNREADABLE)

    def _question(self, conversation: Conversation, text: str) -> ChatPage | None:
        is_open = conversation.message.is_open
        page = PageRef(text, conversation.parse(text, is_open), is_open=is_open)
        return self._answer(conversation, preferences.with_defaults(conversation, page))

    def _answer(self, conversation: Conversation, page: PageRef) -> ChatPage | None:
        message = conversation.message
        page, answer = answering.first_page(conversation, page)
        if answer.kind == "chat" and answer.subject == "help":
            return self._how_to_ask(conversation)
        if answer.kind == "chat":
            # A bare "thanks" needs no reply, but a command without any would look broken.
            needs_reply = message.command or message.is_forwarded
            if _BARE_THANKS.fullmatch(page.question) and not needs_reply:
                return None
            return answering.bare_page(answer, "small talk", is_open=message.is_open)
        answering.count(conversation, answer)
        if answer.kind == "thread":  # The question was a comment's link.
            turn = Turn.of(page, answer)
            conversation.keep(turn)
            return remarks.thread(conversation, *turn.remarks[turn.focus])
        return answering.next_turn(conversation, page, answer)

    def _how_to_ask(self, conversation: Conversation) -> ChatPage:
        message = conversation.message
        viewer = conversation.viewer(message.is_open)
        layout = self._help.how_to_ask(viewer, message.command or self._command)
        return ChatPage(layout, "help", is_open=message.is_open)

    def _check_in(self, text: str, is_open: bool) -> PageRef | None:
        """Returns the check that a pasted diff or "check LINK" asks for."""
        found = _CHECK_LINK.fullmatch(text)
        if found and links.review_in(found[1]):
            return PageRef(found[1], is_open=is_open, is_check=True)
        if self._precedent.is_change(text):
            return PageRef(text, is_open=is_open, is_check=True)
        return None

    def _vote(self, user: str, is_helpful: bool, value: str) -> ChatPage:
        """Counts a person's last vote. After Not helpful, offers to pass the question on."""
        ticket, question = buttons.vote_from(value)
        self._knowledge.state.record_feedback(is_helpful, once=f"{ticket}|{user}")
        if not question:
            return plain_page(_COUNTED, "feedback")
        page = plain_page(f"{_COUNTED} {_MAY_I_PASS_ON}", "feedback")
        page.buttons = [Button(buttons.PASS_ON, buttons.LABELS[buttons.PASS_ON], value)]
        return page

    def _pass_on(self, value: str) -> ChatPage:
        ticket, question = buttons.vote_from(value)
        state, key = self._knowledge.state, f"passed on|{ticket}"
        if not state.recall(key):  # A second click does not count twice.
            state.pass_on(question)
            state.remember(key, "yes")
        return plain_page("Passed on, without your name.", "feedback")


def _page_in(conversation: Conversation, value: str) -> PageRef:
    """Returns a button's page, with the parsed question that a long one has no room for."""
    page = buttons.page_from(value, conversation.knowledge.state)
    return page if page.is_check else replace(page, parsed=answering.parsed(conversation, page))
