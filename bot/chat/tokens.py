"""Gives a chat's users tokens of their own, with which a terminal or an editor asks as them."""

import re
import time
from dataclasses import replace
from functools import partial

from bot.chat import answering
from bot.chat.messages import ChatMessage, ChatPage, plain_page
from bot.errors import TokenRefusedError
from bot.logs import log
from bot.models import Answer, Caller, Viewer
from bot.precedent import Precedent
from bot.text.formatting import counted

_COMMAND = re.compile(r"(?P<revoke>tokens? revoke|revoke (?:my )?tokens?)|token", re.IGNORECASE)
_NOT_SERVED = (
    "I answer no terminal or editor yet, so there is no token to give. "
    "Whoever runs me can set PRECEDENT_API_PORT."
)
_NOT_HERE = 'A token is for you alone, so say "token" to me in a direct message.'
_UNKNOWN = (
    'This token is unknown, revoked or expired. To get a new one, say "token" to the bot in Slack.'
)


class PersonalTokens:
    """Issues, recognises and revokes personal tokens."""

    def __init__(self, precedent: Precedent) -> None:
        self._settings = precedent.settings
        self._state = precedent._knowledge.state

    def reply(self, message: ChatMessage) -> ChatPage | None:
        """Carries out `token` or `token revoke`, in private. Any other message gives None."""
        found = _COMMAND.fullmatch(" ".join(message.text.strip('`"“”.! ').split()))
        if not found or message.button or message.is_forwarded:
            return None
        if found["revoke"]:
            ended = self.revoke(message.user)
            words = f"I have revoked {counted(ended, 'token')}." if ended else "You have no token."
            return plain_page(words, "tokens revoked")
        if not self._settings.precedent_api_port:
            return plain_page(_NOT_SERVED, "declined")
        if message.is_open:
            return plain_page(_NOT_HERE, "declined")
        return self._issue(message.user)

    def revoke(self, user: str) -> int:
        """Ends all of a person's tokens, and returns how many they had."""
        return self._state.revoke_tokens(user)

    def holder_of(self, token: str) -> str:
        """Returns the user who was given this token. Raises TokenRefusedError if it has ended."""
        user = self._state.holder_of(token)
        if user is None:
            raise TokenRefusedError(_UNKNOWN)
        return user

    def caller(self, user: str, viewer: Viewer) -> Caller:
        """Returns a token's holder as a caller whose questions are counted."""
        return Caller(viewer, user, partial(self._count, user))

    def _count(self, user: str, route: str, answer: Answer, asked_at: float) -> None:
        if answer.kind != "chat":
            answering.record(self._state, user, route, answer, asked_at)
        milliseconds = 1000 * (time.monotonic() - asked_at)
        log.info("%s from %s: %s, %.0f ms", route, user, answer.outcome, milliseconds)

    def _issue(self, user: str) -> ChatPage:
        token, last_day = self._state.issue_token(user)
        server = self._settings.precedent_server
        where = "" if server else " Whoever runs me knows the server's address."
        page = plain_page(
            "Here is your token, which I will not show again. It sees what you see here, until "
            f'{last_day.day} {last_day:%B %Y} or until you say "token revoke". With these two '
            "lines, `precedent ask` and `precedent check` ask me. An editor sends the token to "
            f"the server's /mcp, as a bearer token.{where}",
            "token given",
        )
        page.layout = replace(page.layout, title="Your token")
        page.to_copy = (
            f"export PRECEDENT_SERVER={server or 'https://SERVER'}\nexport PRECEDENT_TOKEN={token}"
        )
        return page
