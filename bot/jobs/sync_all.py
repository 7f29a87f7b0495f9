"""Makes one pass over repositories and groups: first what is new, then older history.

One repository that fails stops no other.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from bot.errors import AudienceNeededError, NotFoundError, PrecedentError, UsageError
from bot.jobs.connections import Connections, RateLimitedError
from bot.jobs.ingest import Report
from bot.jobs.members import Member, Roster, follow_group, member_audience
from bot.jobs.sync import (
    AlreadySyncingError,
    SyncOptions,
    describe_error,
    last_activity,
    sync,
    sync_history,
)
from bot.knowledge.file.database import Database
from bot.knowledge.following import groups, sources
from bot.knowledge.following.sources import Source
from bot.redaction import redact_link
from bot.sources.forges.addresses import group_for, subgroup_for
from bot.sources.forges.allowance import RESERVE
from bot.sources.forges.group import Group
from bot.sources.forges.http import RequestError


@dataclass
class GroupReport(Report):
    """Adds up the reports on a group's repositories."""

    roster: Roster = field(default_factory=Roster)

    def summary(self) -> str:
        """Puts a line on the repositories before the counts of comments."""
        line = f"Repositories: {len(self.roster.members):,} followed, {self.roster.new:,} new."
        left_out = [f"{count:,} {reason}" for reason, count in self.roster.left_out.most_common()]
        if left_out:
            line += f" Left out: {', '.join(left_out)}."
        return f"{line}\n{super().summary()}"


@dataclass
class _Backlog:
    """Holds a repository whose older history is still to be read."""

    source: Source
    member: Member | None
    report: Report


class Pass:
    """Syncs each repository once, and collects the reports."""

    def __init__(self, db: Database, connections: Connections, options: SyncOptions) -> None:
        self.reports: list[Report] = []
        self._db = db
        self._connections = connections
        self._progress = connections.progress
        self._options = options
        self._done: set[int] = set()  # The keys of sources.
        self._backlog: list[_Backlog] = []
        self._has_skipped_busy = False

    @property
    def has_history_pending(self) -> bool:
        """Tells whether `read_history` has anything to do."""
        return bool(self._backlog)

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
        for followed in groups.all_groups(self._db):
            try:
                group = self._group_at(followed.address)
                self._sync_group(group, is_named=False)
            except PrecedentError as error:
                self._fail(followed.address, error)
        for source in sources.all_sources(self._db):
            self._sync_source(source.pk)

    def read_history(self, seconds: float | None) -> None:
        """Reads older history, a stretch of each repository in turn and the most active first.

        With `seconds` it stops after that long, and spares enough of the rate limit for the next
        passes to fetch what is new.
        """
        deadline = float("inf")
        if seconds is not None:
            deadline = time.monotonic() + seconds
            self._connections.set_reserve(2 * RESERVE)

        def is_time_up() -> bool:
            return time.monotonic() >= deadline

        queue = sorted(self._backlog, key=lambda each: last_activity(each.source), reverse=True)
        total = len(queue)
        while queue and not is_time_up():
            self._progress.step("Reading older history: repositories", total - len(queue), total)
            backlog = queue.pop(0)
            if self._read_stretch(backlog, is_time_up):
                queue.append(backlog)
        self._progress.step("Reading older history: repositories", total - len(queue), total)

    def _read_stretch(self, backlog: _Backlog, is_time_up: Callable[[], bool]) -> bool:
        """Reads a stretch of one repository's history, and tells whether to come back for more."""
        source = sources.source_by_key(self._db, backlog.source.pk)
        if not source or not source.has_history_pending:
            return False
        try:
            report = sync_history(
                self._db, source.address, self._connections, backlog.member, is_time_up
            )
        except RateLimitedError:
            return False
        except PrecedentError as error:
            self._fail(source.address, error)
            return False
        backlog.report.outcomes += report.outcomes
        return True

    def _sync_named(self, address: str) -> None:
        group = group_for(address, self._connections.settings)
        if group:
            self._sync_group(group, is_named=True)
            return
        try:
            report = sync(self._db, address, self._connections, self._options, is_named=True)
        except NotFoundError:
            subgroup = subgroup_for(address, self._connections.settings)
            if subgroup:
                with suppress(NotFoundError):
                    self._sync_group(subgroup, is_named=True)
                    return
            raise
        self.reports.append(report)
        self._note_synced(report, None, report)

    def _group_at(self, address: str) -> Group:
        try:
            group = group_for(address, self._connections.settings)
            if not group:
                raise PrecedentError("No setting names its server any more.")
        except PrecedentError as error:
            with self._db.writing():
                groups.update(self._db, address, last_error=str(error))
            raise PrecedentError(f"{address}: {error}") from None
        return group

    def _sync_group(self, group: Group, *, is_named: bool) -> None:
        group.api = self._connections.share(group.api)
        label = f"Syncing {group.pattern}: repositories"
        self._progress.step(label, 0)
        before = groups.group_at(self._db, group.address)
        options = self._options
        try:
            roster = follow_group(
                self._db, group, options.audience, options.since, is_named=is_named
            )
        except Exception as error:
            raise self._group_failure(group, error) from None
        is_news = not before or not set(roster.waiting) <= set(before.waiting)
        if roster.waiting and (is_news or not options.skip_busy):
            self._progress.fail(_skipped(roster.waiting))
        for address, failure in roster.failures.items():
            self._fail(address, PrecedentError(f"{address}: {failure}"))

        report = GroupReport(group.address, roster=roster)
        self.reports.append(report)
        for done, member in enumerate(roster.members, 1):
            source = member.source(self._db)
            if source:
                self._sync_source(source.pk, member, report)
            self._progress.step(label, done, len(roster.members))
        # One that the listing lacks may have moved, or turned private.
        for source in groups.sources_in(self._db, group.address):
            self._sync_source(source.pk, None, report)
        if not self._has_skipped_busy:
            with self._db.writing():
                groups.update(self._db, group.address, changes_from=roster.changes_from)

    def _group_failure(self, group: Group, error: Exception) -> PrecedentError:
        """Records why a group could not be listed, and returns the error to report."""
        self._db.check_file()
        message = group.api.redact(describe_error(error))
        # Unless the server itself refused the listing, each repository would fail alike.
        fails_all = not isinstance(error, RequestError) or error.status in (0, 401)
        with self._db.writing():
            groups.update(self._db, group.address, last_error=message)
            if fails_all:
                for source in groups.sources_in(self._db, group.address):
                    sources.note_result(self._db, source.address, message)
                    self._done.add(source.pk)
        if isinstance(error, RequestError) and error.is_not_found:
            return NotFoundError(f"{group.address}: {message}")
        return PrecedentError(f"{group.address}: {message}")

    def _sync_source(
        self, pk: int, member: Member | None = None, group_report: Report | None = None
    ) -> None:
        """Syncs a source, unless this pass has done so or it has been unfollowed meanwhile."""
        if pk in self._done:
            return
        source = sources.source_by_key(self._db, pk)
        if not source:
            return
        self._done.add(pk)
        audience = member_audience(self._options.audience) if member else None
        options = replace(self._options, audience=audience)
        try:
            report = sync(self._db, source.address, self._connections, options, member=member)
        except PrecedentError as error:
            self._fail(source.address, error)
            return
        if group_report:
            group_report.outcomes += report.outcomes
        else:
            self.reports.append(report)
        self._note_synced(report, member, group_report or report)

    def _note_synced(self, report: Report, member: Member | None, adds_to: Report) -> None:
        source = sources.source_at(self._db, report.source)
        if source and source.has_history_pending:
            self._backlog.append(_Backlog(source, member, adds_to))

    def _fail(self, address: str, error: PrecedentError) -> None:
        if isinstance(error, AlreadySyncingError):
            self._has_skipped_busy = True
            if self._options.skip_busy:
                return
        self._db.check_file()
        self._progress.fail(error)
        self.reports.append(Report(redact_link(address), error=str(error)))


def _skipped(names: list[str]) -> AudienceNeededError:
    return AudienceNeededError(f"Private, and skipped until given an audience: {', '.join(names)}.")
