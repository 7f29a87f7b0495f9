"""Asks Slack who may ask, which channels they are in, and who reads a channel.

Whatever Slack cannot confirm counts as not allowed.
"""

import math
import threading
import time
from collections.abc import Callable
from enum import Enum
from typing import Any, ParamSpec, TypeVar

from cachetools import TTLCache, cached

from bot.logs import log
from bot.settings import Settings
from bot.slack.connect.client import FAILURES, PAGE_LIMIT, Installation, cause_of

Arguments = ParamSpec("Arguments")
Found = TypeVar("Found")
User = dict[str, Any]

_CACHE_SECONDS = 45
_CACHE_SIZE = 10_000
# Slack allows about 100 look-ups of a user a minute, and 20 pages of a workspace's directory.
_FEW_READERS, _MOST_READERS_LOOKED_UP = 5, 20
_DIRECTORY_FRESH_SECONDS, _DIRECTORY_USABLE_SECONDS = 5 * 60, 30 * 60
_DIRECTORY_WAIT_SECONDS = 5


class Refusal(Enum):
    """Why somebody gets no answer. The value is what the log says."""

    UNIDENTIFIED = "Slack did not name their workspace"
    DEACTIVATED = "a deactivated account"
    GUEST = "a guest; see PRECEDENT_ALLOW_GUESTS"
    OTHER_WORKSPACE = "in another workspace of the organisation; see PRECEDENT_ALLOW_ORGANISATION"
    OUTSIDER = "from another organisation; see PRECEDENT_ALLOW_OUTSIDERS"

    @property
    def message(self) -> str:
        """Returns what the person is told."""
        if self is Refusal.UNIDENTIFIED:
            return (
                "Sorry, I could not check with Slack who you are, so I cannot answer. "
                "Please try again."
            )
        return (
            "Sorry, I can only answer full members of this workspace: code reviews may be private."
        )


class Closed(Enum):
    """Why nothing is posted openly in a conversation. The value is what the asker is told."""

    SHARED = "this channel is shared with another organisation."
    GUEST = "this channel has a guest, and guests may not see code reviews."
    OTHER_WORKSPACE = "this channel has members of another workspace, who may not see code reviews."
    DIRECT = "I can't see who reads a direct message."
    UNSEEN = (
        "I can't see who reads this conversation. "
        "In a private channel, invite me first: /invite @Precedent"
    )
    UNCHECKED = "I could not check with Slack everybody who reads this channel."


_CLOSED_BY = {
    Refusal.UNIDENTIFIED: Closed.UNCHECKED,
    Refusal.GUEST: Closed.GUEST,
    Refusal.OTHER_WORKSPACE: Closed.OTHER_WORKSPACE,
    Refusal.OUTSIDER: Closed.SHARED,
}


class Access:
    """Looks people and channels up in Slack, and applies the rules to them."""

    def __init__(self, installation: Installation, settings: Settings) -> None:
        self._installation = installation
        self._client = installation.client
        self._settings = settings
        self._user = _briefly_cached(self._fetch_user)
        self._channels = _briefly_cached(self._fetch_channels)
        self._many_members = _briefly_cached(lambda channel, size: self._fetch_members(channel))
        self._directories: dict[str | None, _Directory] = {}

    def refusal(self, user_id: str) -> Refusal | None:
        """Returns why this person may not ask, or None if they may."""
        try:
            return self._refusal_of(self._user(user_id))
        except FAILURES as error:
            log.warning("Cannot look up the user %s: %s", user_id, cause_of(error))
            return Refusal.UNIDENTIFIED

    def channels_of(self, user_id: str) -> frozenset[str]:
        """Returns a person's public channels, and the private ones that the bot is in too."""
        try:
            return self._channels(user_id)
        except FAILURES as error:
            log.warning("Cannot list the channels of %s: %s", user_id, cause_of(error))
            return frozenset()

    def names_of(self, user_id: str) -> list[str]:
        """Returns a person's display name, full name and user name, as far as Slack gives them."""
        try:
            user = self._user(user_id)
        except FAILURES as error:
            log.warning("Cannot look up the user %s: %s", user_id, cause_of(error))
            return []
        profile = user.get("profile") or {}
        names = [profile.get("display_name"), profile.get("real_name"), user.get("name")]
        return [name for name in names if name]

    def why_closed(self, channel_id: str) -> Closed | None:
        """Returns why nothing may be posted openly, or None if all who read there may ask."""
        try:
            reply = self._client.conversations_info(channel=channel_id, include_num_members=True)
        except FAILURES as error:
            log.warning("Cannot look up the channel %s: %s", channel_id, cause_of(error))
            return Closed.UNSEEN
        channel = reply["channel"]
        if channel.get("is_ext_shared") or channel.get("is_pending_ext_shared"):
            return Closed.SHARED
        try:
            return self._closed_by_a_reader(channel_id, channel)
        except FAILURES as error:
            log.warning("Cannot look up who reads %s: %s", channel_id, cause_of(error))
            return Closed.UNCHECKED

    def _closed_by_a_reader(self, channel_id: str, channel: dict[str, Any]) -> Closed | None:
        # A list of one page is read afresh. A longer one is read again once its size changes.
        size = channel.get("num_members") or 0
        if size > PAGE_LIMIT:
            members = self._many_members(channel_id, size)
        else:
            members = self._fetch_members(channel_id)
        unchecked = members - {self._installation.bot_user}
        if len(unchecked) > _FEW_READERS:
            workspaces = channel.get("shared_team_ids") or [channel.get("context_team_id")]
            for workspace in self._to_name(workspaces):
                listed = self._directory(workspace).readers()
                for member in unchecked & listed.keys():
                    if listed[member]:
                        return listed[member]
                unchecked -= listed.keys()
        verdicts = (
            self._closed_by(self._user(member))
            for member in sorted(unchecked)[:_MOST_READERS_LOOKED_UP]
        )
        if_all_may_ask = Closed.UNCHECKED if len(unchecked) > _MOST_READERS_LOOKED_UP else None
        return next(filter(None, verdicts), if_all_may_ask)

    def _closed_by(self, reader: User) -> Closed | None:
        if reader.get("is_bot") or reader.get("deleted"):
            return None
        refusal = self._refusal_of(reader)
        return _CLOSED_BY[refusal] if refusal else None

    def _refusal_of(self, user: User) -> Refusal | None:
        if user.get("deleted"):
            return Refusal.DEACTIVATED
        refusal = self._refusal_by_workspace(user)
        if refusal is Refusal.OUTSIDER and self._settings.precedent_allow_outsiders:
            return None
        if refusal:
            return refusal
        is_guest = user.get("is_restricted") or user.get("is_ultra_restricted")
        if is_guest and not self._settings.precedent_allow_guests:
            return Refusal.GUEST
        return None

    def _refusal_by_workspace(self, user: User) -> Refusal | None:
        organisations, workspaces = _organisations_and_workspaces(user)
        if user.get("is_stranger"):
            return Refusal.OUTSIDER
        if not workspaces and not organisations:
            return Refusal.UNIDENTIFIED
        if self._installation.workspace in workspaces:
            return None
        if self._installation.organisation not in organisations:
            return Refusal.OUTSIDER
        is_for_whole_organisation = (
            self._installation.workspace is None
            or self._settings.precedent_allow_organisation
            or self._settings.precedent_allow_outsiders
        )
        if workspaces and not is_for_whole_organisation:
            return Refusal.OTHER_WORKSPACE
        return None

    def _to_name(self, workspaces: list[str | None]) -> list[str | None]:
        """Returns the workspaces to list from. Only a whole organisation's token must name one."""
        return workspaces if self._installation.workspace is None else [None]

    def _directory(self, workspace: str | None) -> "_Directory":
        def read() -> dict[str, Closed | None]:
            pages = self._client.users_list(limit=PAGE_LIMIT, team_id=workspace)
            return {user["id"]: self._closed_by(user) for page in pages for user in page["members"]}

        return self._directories.setdefault(workspace, _Directory(read))

    def _fetch_user(self, user_id: str) -> User:
        return self._client.users_info(user=user_id)["user"] or {}

    def _fetch_channels(self, user_id: str) -> frozenset[str]:
        _, workspaces = _organisations_and_workspaces(self._user(user_id))
        channels: set[str] = set()
        for workspace in self._to_name(list(workspaces)):
            pages = self._client.users_conversations(
                user=user_id,
                types="public_channel,private_channel",
                limit=PAGE_LIMIT,
                team_id=workspace,
            )
            channels.update(channel["id"] for page in pages for channel in page["channels"])
        return frozenset(channels)

    def _fetch_members(self, channel_id: str) -> set[str]:
        pages = self._client.conversations_members(channel=channel_id, limit=PAGE_LIMIT)
        return {member for page in pages for member in page["members"]}


class _Directory:
    """Which of a workspace's people close a channel. It is read apart, as that can take minutes."""

    def __init__(self, read: Callable[[], dict[str, Closed | None]]) -> None:
        self._read = read
        self._readers: dict[str, Closed | None] = {}
        self._read_at = self._tried_at = -math.inf
        self._thread = threading.Thread()
        self._lock = threading.Lock()

    def readers(self) -> dict[str, Closed | None]:
        """Returns the directory, after a short wait if it is old. One that is too old is empty."""
        with self._lock:
            now = time.monotonic()
            is_old = now - self._read_at > _DIRECTORY_FRESH_SECONDS
            if is_old and now - self._tried_at > _CACHE_SECONDS and not self._thread.is_alive():
                self._tried_at = now
                self._thread = threading.Thread(target=self._refresh, daemon=True)
                self._thread.start()
            thread, patience = self._thread, self._tried_at + _DIRECTORY_WAIT_SECONDS - now
        thread.join(max(0, patience))
        return self._readers if now - self._read_at < _DIRECTORY_USABLE_SECONDS else {}

    def _refresh(self) -> None:
        try:
            self._readers = self._read()
        except FAILURES as error:
            log.warning("Cannot list the workspace's members: %s", cause_of(error))
        else:
            self._read_at = time.monotonic()


def _organisations_and_workspaces(user: User) -> tuple[set[str | None], set[str]]:
    # On Enterprise Grid a record may have any of these fields, and lack the others.
    grid = user.get("enterprise_user") or {}
    organisations = {user.get("enterprise_id"), grid.get("enterprise_id")} - {None, ""}
    workspaces = {*(user.get("teams") or []), *(grid.get("teams") or [])}
    home = user.get("team_id") or ""
    if home.startswith("E"):
        organisations.add(home)
    elif home:
        workspaces.add(home)
    return organisations, workspaces


def _briefly_cached(fetch: Callable[Arguments, Found]) -> Callable[Arguments, Found]:
    # With a condition, threads that want the same look-up wait for one request.
    return cached(TTLCache(_CACHE_SIZE, _CACHE_SECONDS), condition=threading.Condition())(fetch)
