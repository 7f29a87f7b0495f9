"""Who may ask, which projects they may see, and where those may be shown. Doubt means no."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from slack_sdk import WebClient

from bot.progress import log
from bot.settings import Settings
from bot.slack.client import FAILURES, Identity, cause_of

Found = TypeVar("Found")
Audiences = dict[str, str | None]

_FRESH_SECONDS = 45
_MEMBERS_ONLY = (
    "Sorry, I can only answer full members of this workspace: code reviews may be private."
)
_UNKNOWN = "Sorry, I could not check with Slack who you are, so I cannot answer. Please try again."


class Access:
    def __init__(self, client: WebClient, identity: Identity, settings: Settings) -> None:
        self._client = client
        self._identity = identity
        self._settings = settings
        self._known: dict[str, tuple[float, Any]] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def refusal(self, user_id: str) -> str | None:
        """What to tell this person instead of an answer, if anything."""
        user = self._look_up(
            f"user {user_id}", lambda: self._client.users_info(user=user_id)["user"]
        )
        if not user or not user.get("team_id"):
            return _UNKNOWN
        organisation = (user.get("enterprise_user") or {}).get("enterprise_id")
        is_colleague = user["team_id"] == self._identity.team or (
            organisation is not None and organisation == self._identity.organisation
        )
        if user.get("deleted"):
            return _MEMBERS_ONLY
        if user.get("is_stranger") or not is_colleague:
            return None if self._settings.precedent_allow_outsiders else _MEMBERS_ONLY
        is_guest = user.get("is_restricted") or user.get("is_ultra_restricted")
        return _MEMBERS_ONLY if is_guest and not self._settings.precedent_allow_guests else None

    def projects_for(self, user_id: str, audiences: Audiences) -> set[str]:
        channels = {channel for channel in audiences.values() if channel}
        theirs = {channel for channel in channels if user_id in self._members(channel)}
        return {name for name, channel in audiences.items() if not channel or channel in theirs}

    @staticmethod
    def projects_open_in(channel_id: str, audiences: Audiences) -> set[str]:
        return {name for name, channel in audiences.items() if channel in (None, channel_id)}

    def reach(self, channel_id: str) -> Literal["internal", "external", "unknown"]:
        """Whether another organisation reads this channel. Always asked afresh."""
        try:
            channel = self._client.conversations_info(channel=channel_id)["channel"]
        except FAILURES:
            return "unknown"
        is_external = channel.get("is_ext_shared") or channel.get("is_pending_ext_shared")
        return "external" if is_external else "internal"

    def _members(self, channel_id: str) -> set[str]:
        def members() -> set[str]:
            pages = self._client.conversations_members(channel=channel_id, limit=1000)
            return {member for page in pages for member in page["members"]}

        return self._look_up(f"members of {channel_id}", members) or set()

    def _look_up(self, what: str, fetch: Callable[[], Found]) -> Found | None:
        with self._locks[what]:
            now = time.monotonic()
            if what not in self._known or now - self._known[what][0] > _FRESH_SECONDS:
                try:
                    self._known[what] = (now, fetch())
                except FAILURES as error:
                    log.warning("Slack would not name the %s: %s", what, cause_of(error))
                    return None
            found: Found = self._known[what][1]
            return found
