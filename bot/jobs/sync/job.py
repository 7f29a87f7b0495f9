"""Makes one pass over repositories and groups: what is new, then the sweep, then older history.

One repository that fails stops no other.
"""

import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from bot.errors import AudienceNeededError, NotFoundError, PrecedentError, UsageError
from bot.forges.addresses import group_for, subgroup_for
from bot.forges.base import Cursor, Group
from bot.forges.http import RequestError
from bot.jobs.ingest import Report
from bot.jobs.sync.connections import Connections, RateLimitedError
from bot.jobs.sync.groups import Member, Membership, follow_group
from bot.jobs.sync.repository import AlreadySyncingError, SyncOptions, describe_error, syncing
from bot.jobs.sync.run import Run
from bot.knowledge.following.repositories import StoredRepository
from bot.knowledge.session import Session
from bot.redaction import redact_link
from bot.settings import Settings

# The shares of a token's allowance that this work leaves, so that new comments always come first.
_LEFT_BY_SWEEP, _LEFT_BY_HISTORY = 0.3, 0.2


@dataclass
class GroupReport(Report):
    """Adds up the reports on a group's repositories."""

    membership: Membership = field(default_factory=Membership)

    def summary(self) -> str:
        """Puts a line on the repositories before the counts of comments."""
        membership = self.membership
        line = f"Repositories: {len(membership.members):,} followed, {membership.new:,} new."
        left_out = [f"{count:,} {reason}" for reason, count in membership.left_out.most_common()]
        if left_out:
            line += f" Left out: {', '.join(left_out)}."
        return f"{line}\n{super().summary()}"


@dataclass
class _Synced:
    """A repository that this pass has brought up to date, and the report that it counts in."""

    repository: StoredRepository
    member: Member | None
    report: Report


class SyncJob:
    """Syncs each repository once, and collects the reports."""

    def __init__(self, session: Session, connections: Connections, options: SyncOptions) -> None:
        self.reports: list[Report] = []
        self._session = session
        self._repositories = session.repositories
        self._connections = connections
        self._progress = connections.progress
        self._options = options
        self._tried: set[int] = set()  # The keys of repositories.
        self._synced: list[_Synced] = []
        self._has_skipped_busy = False

    @property
    def has_history_pending(self) -> bool:
        """Tells whether `read_history` has anything to do."""
        return any(each.repository.has_history_pending for each in self._synced)

    def read_named(self, addresses: Sequence[str]) -> None:
        """Follows these repositories and groups, and fetches what is new in them."""
        for address in addresses:
            try:
                self._sync_named(address)
            except PrecedentError as error:
                if isinstance(error, UsageError) and len(addresses) == 1:
                    raise
                self._fail(address, error)

    def read_followed(self) -> None:
        """Fetches what is new in all that is followed."""
        for followed in self._session.groups.all():
            try:
                self._sync_group(self._group_at(followed.address), is_named=False)
            except PrecedentError as error:
                self._fail(followed.address, error)
        for repository in self._repositories.followed():
            self._sync_followed(repository.pk)

    def sweep(self, seconds: float | None) -> None:
        """Checks the reviews whose turn has come, for that long at most. It waits for no limit."""

        def due(repository: StoredRepository) -> str | None:
            return self._session.provenance(repository).next_check_due()

        queue = [each for each in self._synced if due(each.repository)]
        queue.sort(key=lambda each: due(each.repository) or "")
        with self._connections.sparing(_LEFT_BY_SWEEP, longest_wait=0):
            self._take_turns("Checking for deletions", queue, due, Run.sweep, seconds)

    def read_history(self, seconds: float | None) -> None:
        """Reads older history, the most active repository first, for that long at most."""

        def is_pending(repository: StoredRepository) -> bool:
            return repository.has_history_pending

        queue = [each for each in self._synced if is_pending(each.repository)]
        queue.sort(key=lambda each: -_last_activity(each.repository))
        with self._connections.sparing(None if seconds is None else _LEFT_BY_HISTORY):
            self._take_turns("Reading older history", queue, is_pending, Run.fetch_history, seconds)

    def _take_turns(
        self,
        label: str,
        synced: list[_Synced],
        has_work: Callable[[StoredRepository], object],
        work: Callable[[Run, Callable[[], bool]], Report],
        seconds: float | None,
    ) -> None:
        """Does some of each repository's work in turn, until all is done or the time is up."""
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)

        def is_time_up() -> bool:
            return time.monotonic() >= deadline

        queue = deque(synced)
        while queue and not is_time_up():
            each = queue.popleft()
            now = self._repositories.find(each.repository.pk)
            if now and now.is_followed and has_work(now):
                arguments = (self._session, now.address, self._connections, SyncOptions())
                try:
                    with syncing(*arguments, each.member, can_wait=True) as run:
                        each.report.outcomes += work(run, is_time_up).outcomes
                    queue.append(each)
                except RateLimitedError:
                    pass  # The repository is current all the same, and the next pass goes on.
                except PrecedentError as error:
                    self._fail(now.address, error)
            self._progress.step(f"{label}: repositories", len(synced) - len(queue), len(synced))

    def _sync_named(self, address: str) -> None:
        group = group_for(address, self._connections.settings)
        if group:
            self._sync_group(group, is_named=True)
            return
        try:
            self._sync(address, self._options, is_named=True)
        except NotFoundError:
            subgroup = subgroup_for(address, self._connections.settings)
            if subgroup:
                with suppress(NotFoundError):
                    self._sync_group(subgroup, is_named=True)
                    return
            raise

    def _group_at(self, address: str) -> Group:
        try:
            group = group_for(address, self._connections.settings)
            if not group:
                raise PrecedentError("No setting names its server any more.")
        except PrecedentError as error:
            with self._session.transaction():
                self._session.groups.update(address, last_error=str(error))
            raise PrecedentError(f"{address}: {error}") from None
        return group

    def _sync_group(self, group: Group, *, is_named: bool) -> None:
        group.api = self._connections.share(group.api)
        label = f"Syncing {group.pattern}: repositories"
        self._progress.step(label, 0)
        before, options = self._session.groups.at(group.address), self._options
        try:
            membership = follow_group(
                self._session, group, options.channels, options.since, is_named=is_named
            )
        except Exception as error:
            raise self._group_failure(group, error) from None
        is_news = not before or not set(membership.waiting) <= set(before.waiting)
        if membership.waiting and (is_news or not options.skip_busy):
            self._progress.fail(_skipped(membership.waiting))
        for address, failure in membership.failures.items():
            self._fail(address, PrecedentError(f"{address}: {failure}"))

        report = GroupReport(group.address, membership=membership)
        self.reports.append(report)
        for done, member in enumerate(membership.members, 1):
            stored = member.stored(self._session)
            if stored:
                self._sync_followed(stored.pk, member, report)
            self._progress.step(label, done, len(membership.members))
        # One that the listing lacks may have moved, or turned private.
        for repository in self._repositories.followed(group.address):
            self._sync_followed(repository.pk, None, report)
        if not self._has_skipped_busy:
            with self._session.transaction():
                self._session.groups.update(group.address, changes_from=membership.changes_from)

    def _group_failure(self, group: Group, error: Exception) -> PrecedentError:
        """Records why a group could not be listed, and returns the error to report."""
        self._session.check_file()
        message = group.api.redact(describe_error(error))
        # Unless the server itself refused the listing, each repository would fail alike.
        fails_all = not isinstance(error, RequestError) or error.status in (0, 401)
        with self._session.transaction():
            self._session.groups.update(group.address, last_error=message)
            for repository in self._repositories.followed(group.address) if fails_all else []:
                self._repositories.update(repository, last_error=message)
                self._tried.add(repository.pk)
        if isinstance(error, RequestError) and error.is_not_found:
            return NotFoundError(f"{group.address}: {message}")
        return PrecedentError(f"{group.address}: {message}")

    def _sync_followed(
        self, pk: int, member: Member | None = None, group_report: Report | None = None
    ) -> None:
        """Syncs a repository, unless this pass has done so or it has been unfollowed meanwhile."""
        repository = None if pk in self._tried else self._repositories.find(pk)
        if not repository or not repository.is_followed:
            return
        self._tried.add(pk)
        try:
            options = replace(self._options, channels=None)  # A group's go by its pattern.
            self._sync(repository.address, options, member, group_report)
        except PrecedentError as error:
            self._fail(repository.address, error)

    def _sync(
        self,
        address: str,
        options: SyncOptions,
        member: Member | None = None,
        group_report: Report | None = None,
        *,
        is_named: bool = False,
    ) -> None:
        arguments = (self._session, address, self._connections, options, member)
        with syncing(*arguments, is_named=is_named) as run:
            report = run.fetch()
        if group_report:
            group_report.outcomes += report.outcomes
            group_report.guides += report.guides
        else:
            self.reports.append(report)
        repository = self._repositories.at(report.source)
        if repository:
            self._synced.append(_Synced(repository, member, group_report or report))

    def _fail(self, address: str, error: PrecedentError) -> None:
        if isinstance(error, AlreadySyncingError):
            self._has_skipped_busy = True
            if self._options.skip_busy:
                return
        self._session.check_file()
        self._progress.fail(error)
        self.reports.append(Report(redact_link(address), error=str(error)))


def unfollow(session: Session, name: str, settings: Settings) -> list[str]:
    """Stops following what a name, link or pattern means, and returns the addresses."""
    address = group_address(name, settings) or name.strip().rstrip("/")
    with session.transaction():
        projects = set(session.projects_named(address))
        leaving = [each for each in session.repositories.followed() if each.project in projects]
        # A group's server may no longer be set, and a subgroup's link looks like a project's.
        addresses = session.groups.unfollow([address, f"{address}/*"], leaving)
    if not addresses:
        raise NotFoundError(f"Nothing is followed as {redact_link(name)}.")
    return addresses


def group_address(name: str, settings: Settings) -> str | None:
    """Returns the pattern of the group that a link leads to, if a configured forge knows one."""
    with suppress(PrecedentError):
        group = group_for(name, settings)
        return group.address if group else None
    return None


def _last_activity(repository: StoredRepository) -> float:
    active_at = Cursor.load(repository.cursor).active_at
    return active_at.timestamp() if active_at else 0


def _skipped(names: list[str]) -> AudienceNeededError:
    return AudienceNeededError(f"Private, and skipped until given an audience: {', '.join(names)}.")
