"""Lists a group's repositories, and follows those that the rules let in."""

import time
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime

from bot import links
from bot.errors import AudienceNeededError, ForgottenError, NotFoundError, PrecedentError
from bot.jobs import registration
from bot.jobs.registration import Audience
from bot.knowledge.access import restrictions
from bot.knowledge.file.database import Database
from bot.knowledge.following import groups, sources
from bot.knowledge.following.sources import Source
from bot.sources.forges.base import OVERLAP, Forge, Repository
from bot.sources.forges.group import Activity, Group
from bot.sources.forges.http import RequestError

# After this long, a repository may well have turned private since it was listed.
_LISTING_HOLDS_SECONDS = 300


@dataclass(frozen=True)
class Member:
    """Holds what a group's listing says of one of its repositories."""

    group: Group
    repository: Repository
    listed_at: float = field(default_factory=time.monotonic)
    is_unchanged: bool = False  # The group's own list of changes has none from it.

    def forge(self) -> Forge:
        """Returns a reader of the repository."""
        forge = self.group.forge(self.group.site, self.repository.name, self.group.api)
        forge.is_in_group = True
        return forge

    def source(self, db: Database) -> Source | None:
        """Returns the source that follows the repository, or that holds its address."""
        by_id = sources.source_of(db, self.repository.id)
        return by_id or sources.source_at(db, self.repository.address)

    def confirms(self, source: Source) -> bool:
        """Tells whether the listing is fresh and agrees with the source, which spares a request."""
        listed = (self.repository.id, self.repository.address, self.repository.is_private)
        is_fresh = time.monotonic() - self.listed_at < _LISTING_HOLDS_SECONDS
        return is_fresh and listed == (source.repository_id, source.address, source.is_private)


@dataclass
class Roster:
    """Says what became of each repository in a group's listing."""

    members: list[Member] = field(default_factory=list)
    new: int = 0
    waiting: list[str] = field(default_factory=list)  # Private, and without an audience.
    left_out: Counter[str] = field(default_factory=Counter)  # By reason.
    failures: dict[str, PrecedentError] = field(default_factory=dict)  # By address.
    # Where the group's list of changes is read from next, once all members are synced.
    changes_from: datetime | None = None


def follow_group(
    db: Database, group: Group, audience: Audience | None, since: date | None, *, is_named: bool
) -> Roster:
    """Lists a group, and follows its new repositories. It fetches no review."""
    repositories = group.repositories()
    listed = [Member(group, repository) for repository in repositories]
    with db.writing():
        if is_named and not repositories and not groups.group_at(db, group.address):
            raise NotFoundError("No repository that this account can see matches it.")
        if is_named:
            groups.follow(db, group.address)
        if since:
            groups.update(db, group.address, since=since)
        if audience:
            _state_audience(db, group, audience)
    roster = Roster()
    for member in listed:
        if member.source(db) or _admit(db, member, member_audience(audience), roster):
            roster.members.append(member)
    if is_named and not audience and group.forge.has_restricted_branches:
        _warn_if_not_signing_in(group)
    _note_activity(db, group, roster)
    with db.writing():
        now = datetime.now(UTC).replace(microsecond=0)
        groups.update(db, group.address, waiting=roster.waiting, last_success=now, last_error=None)
    return roster


def member_audience(audience: Audience | None) -> Audience | None:
    """Returns what a group's audience means for each repository. Channels come by its pattern."""
    if audience is None or audience.channels:
        return None
    return Audience((), keeps_channels=True)


def _state_audience(db: Database, group: Group, audience: Audience) -> None:
    """Gives the audience to the group's repositories, but to none with channels of its own."""
    pattern = links.link_key(group.address)
    given = restrictions.restrict_matching(db, pattern, audience.channels, keep_own=True)
    kept = {source.project for source in groups.sources_in(db, group.address)} - set(given)
    if kept:
        group.api.progress.warn(f"These keep their own channels: {', '.join(sorted(kept))}.")


def _warn_if_not_signing_in(group: Group) -> None:
    if group.api.has_credentials:
        group.api.progress.warn(
            f"{group.address}: A project without an audience is read without signing in, so its "
            "restricted branches are left out."
        )


def _admit(db: Database, member: Member, audience: Audience | None, roster: Roster) -> bool:
    """Follows a repository that is new to the group, or notes on the roster why not."""
    repository = member.repository
    if repository.is_fork:
        roster.left_out["forked"] += 1
    elif not repository.has_reviews:
        roster.left_out["with reviews turned off"] += 1
    else:
        try:
            if _register(db, member, audience):
                roster.new += 1
                return True
            roster.left_out["unfollowed"] += 1
        except AudienceNeededError:
            roster.left_out["private"] += 1
            roster.waiting.append(repository.name)
        except ForgottenError:
            roster.left_out["forgotten"] += 1
        except PrecedentError as error:
            db.check_file()
            roster.failures[repository.address] = error
    return False


def _register(db: Database, member: Member, audience: Audience | None) -> bool:
    repository, forge = member.repository, member.forge()
    identity = registration.identify(db, forge, audience, repository)
    with db.writing():
        group = groups.group_at(db, member.group.address)
        if not group or groups.is_unfollowed(db, repository.id, repository.address):
            return False
        source = registration.register(db, forge, identity, audience)
        if source.cursor is None:
            sources.update(db, source, since=group.since)
    return True


def _note_activity(db: Database, group: Group, roster: Roster) -> None:
    """Marks the members that have not changed, where the forge can say that for all at once."""
    followed = groups.group_at(db, group.address)
    since = followed.changes_from if followed else None
    settled = roster.changes_from = group.api.now - OVERLAP
    activity = _ask_for_activity(group, since) if since else None
    if not since or not activity:
        return
    # It moves only as far as a change that was seen, so an empty list skips nothing.
    roster.changes_from = max(since, min(activity.latest or since, settled))
    roster.members = [
        replace(member, is_unchanged=member.repository.id not in activity.repository_ids)
        for member in roster.members
    ]


def _ask_for_activity(group: Group, since: datetime) -> Activity | None:
    try:
        return group.activity(since)
    except RequestError:
        return None  # Each repository is asked instead.
