"""Decides who may ask, which projects they may see, and where those may be shown.

Whatever Slack cannot confirm counts as not allowed.
"""

import threading
from collections.abc import Callable
from enum import Enum
from typing import Any, Literal, TypeVar

from cachetools import TTLCache, cached

from bot.logs import log
from bot.settings import Settings
from bot.slack.connect.client import FAILURES, Installation, cause_of

# Each project's channels. A project with none is open to everyone.
Restrictions = dict[str, list[str]]
Sharing = Literal["internal", "external", "unknown"]
Found = TypeVar("Found")

_CACHE_SECONDS = 45
_CACHE_SIZE = 10_000


class Refusal(Enum):
    """Names why somebody gets no answer. The value is what the log says."""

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


class Access:
    """Looks people and channels up in Slack, and applies the rules to them."""

    def __init__(self, installation: Installation, settings: Settings) -> None:
        self._installation = installation
        self._client = installation.client
        self._settings = settings
        self._user = _briefly_cached(self._fetch_user)
        self._members = _briefly_cached(self._fetch_members)

    def refusal(self, user_id: str) -> Refusal | None:
        """Returns why this person may not ask, or None if they may."""
        try:
            user = self._user(user_id)
        except FAILURES as error:
            log.warning("Cannot look up the user %s: %s", user_id, cause_of(error))
            return Refusal.UNIDENTIFIED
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

    def projects_for(self, user_id: str, restrictions: Restrictions) -> set[str]:
        """Returns the open projects, and those limited to any channel that this person is in."""
        channels = set().union(*restrictions.values())
        joined = {channel for channel in channels if self._is_member(user_id, channel)}
        return projects_open_in(joined, restrictions)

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

    def name_of(self, user_id: str) -> str:
        """Returns the name that Slack shows for a person. As text, it notifies nobody."""
        return next(iter(self.names_of(user_id)), "that colleague")

    def channel_sharing(self, channel_id: str) -> Sharing:
        """Asks Slack afresh whether another organisation reads this channel, or is invited to."""
        try:
            channel = self._client.conversations_info(channel=channel_id)["channel"]
        except FAILURES as error:
            log.warning("Cannot look up the channel %s: %s", channel_id, cause_of(error))
            return "unknown"
        if channel.get("is_ext_shared") or channel.get("is_pending_ext_shared"):
            return "external"
        return "internal"

    def _refusal_by_workspace(self, user: dict[str, Any]) -> Refusal | None:
        # On Enterprise Grid a record may have any of these fields, and lack the others.
        grid = user.get("enterprise_user") or {}
        organisations = {user.get("enterprise_id"), grid.get("enterprise_id")} - {None, ""}
        workspaces = {*(user.get("teams") or []), *(grid.get("teams") or [])}
        home = user.get("team_id") or ""
        if home.startswith("E"):
            organisations.add(home)
        elif home:
            workspaces.add(home)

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

    def _is_member(self, user_id: str, channel_id: str) -> bool:
        try:
            return user_id in self._members(channel_id)
        except FAILURES as error:
            log.warning("Cannot list the members of %s: %s", channel_id, cause_of(error))
            return False

    def _fetch_user(self, user_id: str) -> dict[str, Any]:
        return self._client.users_info(user=user_id)["user"] or {}

    def _fetch_members(self, channel_id: str) -> set[str]:
        members = set()
        for page in self._client.conversations_members(channel=channel_id, limit=1000):
            members.update(page["members"])
        return members


def projects_open_in(channels: set[str], restrictions: Restrictions) -> set[str]:
    """Returns the open projects, and those limited to any of these channels."""
    projects = set()
    for project, allowed in restrictions.items():
        if not allowed or channels.intersection(allowed):
            projects.add(project)
    return projects


def _briefly_cached(fetch: Callable[[str], Found]) -> Callable[[str], Found]:
    # With a condition, threads that want the same look-up wait for one request.
    return cached(TTLCache(_CACHE_SIZE, _CACHE_SECONDS), condition=threading.Condition())(fetch)
