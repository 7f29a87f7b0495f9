"""Lists a group's repositories, and follows those that the rules let in."""

import time
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime

from bot.errors import ForgottenError, NotFoundError, PrecedentError
from bot.forges.base import OVERLAP, Activity, Forge, Group, Repository
from bot.forges.http import RequestError
from bot.jobs.sync.identify import identify
from bot.knowledge.following.repositories import StoredRepository
from bot.knowledge.session import Session

# After this long, a repository may well have turned private since it was listed.
_LISTING_HOLDS_SECONDS = 300


@dataclass(frozen=True)
class Member:
    """What a group's listing says of one of its repositories."""

    group: Group
    repository: Repository
    listed_at: float = field(default_factory=time.monotonic)
    is_unchanged: bool = False  # The group's own list of changes has none from it.

    def forge(self) -> Forge:
        """Returns a reader of the repository."""
        forge = self.group.forge(self.group.site, self.repository.name, self.group.api)
        forge.is_in_group = True
        return forge

    def stored(self, session: Session) -> StoredRepository | None:
        """Returns the repository's row, or else that of a followed one at its address."""
        by_id = session.repositories.with_id(self.repository.id)
        holder = session.repositories.at(self.repository.address)
        return holder if holder and holder.is_followed and not by_id else by_id

    def agrees_with(self, session: Session, stored: StoredRepository) -> bool:
        """Tells whether the listing is fresh and says what is stored, which spares a request."""
        repository, privacy = self.repository, session.repositories.project_of(stored).privacy
        listed = (
            repository.id,
            repository.address,
            "private" if repository.is_private else "public",
        )
        is_fresh = time.monotonic() - self.listed_at < _LISTING_HOLDS_SECONDS
        return is_fresh and listed == (stored.id, stored.address, privacy)


@dataclass
class Membership:
    """Says what became of each repository in a group's listing."""

    members: list[Member] = field(default_factory=list)
    new: int = 0
    waiting: list[str] = field(default_factory=list)  # Private, and without an audience.
    left_out: Counter[str] = field(default_factory=Counter)  # By reason.
    failures: dict[str, PrecedentError] = field(default_factory=dict)  # By address.
    # Where the group's list of changes is read from next, once all members are synced.
    changes_from: datetime | None = None


def follow_group(
    session: Session,
    group: Group,
    channels: tuple[str, ...] | None,
    since: date | None,
    *,
    is_named: bool,
) -> Membership:
    """Lists a group, and follows its new repositories. It fetches no review.

    `channels` are its audience if the operator states one now. An empty tuple means everyone.
    """
    listed = [Member(group, repository) for repository in group.repositories()]
    if is_named and not listed and not session.groups.at(group.address):
        raise NotFoundError("No repository that this account can see matches it.")
    membership = Membership()
    # What is private is noted first, so that an audience is known to be meant for that too.
    listed = [each for each in listed if _register(session, each, membership, channels)]
    with session.transaction():
        if is_named:
            session.groups.follow(group.address)
        if since:
            session.groups.update(group.address, since=since)
        if channels is not None:
            kept = session.registry.set_group_audience(group.address, channels)
            if kept:
                group.api.progress.warn(f"These keep their own channels: {', '.join(kept)}.")
        membership.members = [each for each in listed if _admit(session, each, membership)]
    signs_in = group.forge.has_restricted_branches and group.api.has_credentials
    if is_named and channels is None and signs_in:
        group.api.progress.warn(
            f"{group.address}: A project without an audience is read without signing in, so its "
            "restricted branches are left out."
        )
    _note_activity(session, group, membership)
    with session.transaction():
        now = datetime.now(UTC).replace(microsecond=0)
        waiting = membership.waiting
        session.groups.update(group.address, waiting=waiting, last_success=now, last_error=None)
    return membership


def _register(
    session: Session, member: Member, membership: Membership, channels: tuple[str, ...] | None
) -> bool:
    """Records what the listing says of a repository. Returns False if it cannot be a member."""
    stored = member.stored(session)
    if stored and stored.is_followed and (channels is None or stored.id != member.repository.id):
        return True  # Its own sync asks the forge, if the listing says something new.
    if not stored and not member.repository.is_private and _reason_to_leave_out(member):
        return True
    try:
        _, seen = identify(session, member.forge(), member.repository)
        with session.transaction():
            session.registry.register(seen)
    except ForgottenError:
        membership.left_out["forgotten"] += 1
        return False
    except PrecedentError as error:
        session.check_file()
        membership.failures[member.repository.address] = error
        return False
    return True


def _admit(session: Session, member: Member, membership: Membership) -> bool:
    """Follows a repository that is new to the group, or notes why not."""
    stored, group = member.stored(session), session.groups.at(member.group.address)
    if stored and stored.is_followed:
        return True
    reason = _reason_to_leave_out(member)
    if reason or not (stored and group) or stored.is_left_out:
        membership.left_out[reason or "unfollowed"] += 1
    elif session.registry.is_forgotten(stored):
        membership.left_out["forgotten"] += 1
    elif session.repositories.project_of(stored).is_hidden:
        membership.left_out["private"] += 1
        membership.waiting.append(member.repository.name)
    else:
        session.repositories.update(stored, is_followed=True, since=group.since)
        membership.new += 1
        return True
    return False


def _reason_to_leave_out(member: Member) -> str | None:
    if member.repository.is_fork:
        return "forked"
    return None if member.repository.has_reviews else "with reviews turned off"


def _note_activity(session: Session, group: Group, membership: Membership) -> None:
    """Notes the members that have not changed, where the forge can say that for all at once."""
    followed = session.groups.at(group.address)
    since = followed.changes_from if followed else None
    settled = membership.changes_from = group.api.now - OVERLAP
    activity = _ask_for_activity(group, since) if since else None
    if not since or not activity:
        return
    # It moves only as far as a change that was seen, so an empty list skips nothing.
    membership.changes_from = max(since, min(activity.latest or since, settled))
    membership.members = [
        replace(member, is_unchanged=member.repository.id not in activity.repository_ids)
        for member in membership.members
    ]


def _ask_for_activity(group: Group, since: datetime) -> Activity | None:
    try:
        return group.activity(since)
    except RequestError:
        return None  # Each repository is asked instead.
