"""Passes each request to the chat with its viewer, and sends the page that comes back.

Each handler returns a few words for the log, which never hold the question.
"""

from dataclasses import replace

from bot.chat import buttons
from bot.chat.chat import Chat
from bot.chat.messages import ChatMessage
from bot.chat.tokens import PersonalTokens
from bot.errors import PrecedentError, TokenRefusedError
from bot.models import Caller, Viewer
from bot.precedent import Precedent
from bot.slack.access import Access, Closed, Refusal
from bot.slack.manifest import COMMAND, SHORTCUT_NAME
from bot.slack.views import blocks
from bot.slack.views.delivery import HomeTab, ReplyTarget

_USE_THE_SHORTCUT = (
    f'Open that message\'s ⋮ menu and choose the shortcut "{SHORTCUT_NAME}", or type the subject.'
)


class Handlers:
    """Answers the requests of those who may ask."""

    def __init__(self, precedent: Precedent, access: Access) -> None:
        self._precedent = precedent
        self._access = access
        self._tokens = PersonalTokens(precedent)
        self._chat = Chat(
            precedent, names_of=access.names_of, command=COMMAND, how_to_forward=_USE_THE_SHORTCUT
        )

    def reply(self, target: ReplyTarget, message: ChatMessage, footnote: str = "") -> str:
        """Sends the chat's reply. It is for the asker alone, unless the message is open."""
        page = self._tokens.reply(message)
        if page:
            target.send_fleeting(blocks.page_post(page))
            return page.outcome
        page = self._chat.reply(message, self._viewer(message.user))
        if page is None:
            return "small talk"
        target.send(blocks.page_post(page, footnote), openly=page.is_open)
        return page.outcome

    def mention(self, target: ReplyTarget, message: ChatMessage, is_external: bool) -> str:
        """Answers openly if all who read the channel may ask, and else says why not.

        `is_external` says that the event marks the channel as shared with another organisation.
        """
        # The event's mark may be missing while an invitation is pending, so Slack is asked too.
        closed = Closed.SHARED if is_external else self._access.why_closed(target.channel)
        if closed:
            return self.reply(target, message, f"Only you see this, because {closed.value}")
        return self.reply(target, replace(message, is_open=True))

    def click(self, target: ReplyTarget, message: ChatMessage) -> str:
        """Answers a button. Share needs all who read the channel to be people who may ask."""
        if message.button not in buttons.SHARING:
            return self.reply(target, message)
        closed = self._access.why_closed(target.channel) if target.can_share else Closed.DIRECT
        if closed:
            return self._decline(target, f"I don't share here, because {closed.value}")
        return self.reply(target, replace(message, is_open=True))

    def file_without_words(self, target: ReplyTarget) -> str:
        """Answers a message that has nothing but a file."""
        return self._decline(target, "I do not read files or snippets. Please type your question.")

    def home(self, tab: HomeTab) -> str:
        """Publishes App Home."""
        tab.send(blocks.home_post(self._chat.home(self._viewer(tab.user))))
        return "published"

    def admit(self, token: str) -> Caller:
        """Returns the holder of a personal token, who sees what they would see in Slack now.

        Raises TokenRefusedError if they may not ask, and PrecedentError if Slack cannot tell.
        """
        user = self._tokens.holder_of(token)
        refusal = self._access.refusal(user)
        if refusal is Refusal.UNIDENTIFIED:
            raise PrecedentError(f"Slack did not say who {user} is.")
        if refusal:
            self._tokens.revoke(user)
            raise TokenRefusedError("This token has ended: its holder may no longer ask in Slack.")
        return self._tokens.caller(user, self._viewer(user))

    def _viewer(self, user: str) -> Viewer:
        if not any(self._precedent.restrictions().values()):
            return Viewer()  # Nothing is limited to a channel, so Slack is spared the request.
        return Viewer(channels=self._access.channels_of(user))

    def _decline(self, target: ReplyTarget, words: str) -> str:
        target.send(blocks.plain_post(words))
        return "declined"
