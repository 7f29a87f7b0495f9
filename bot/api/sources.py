"""The facade's methods that bring comments in."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import date
from pathlib import Path

from bot import links
from bot.api.base import channel_ids
from bot.api.indexes import IndexMethods
from bot.api.status import signed_in_gerrit
from bot.errors import NotFoundError, UsageError
from bot.jobs.ingest import Report, add, ingest
from bot.knowledge.access import restrictions
from bot.knowledge.following import groups
from bot.knowledge.read.status import source_statuses
from bot.models import Comment, SourceStatus
from bot.redaction import redact_link


class SourceMethods(IndexMethods):
    """Stores files, a program's comments and forges' reviews."""

    def ingest(
        self,
        *paths: str | os.PathLike[str],
        project: str | None = None,
        channels: str | Sequence[str] = (),
    ) -> Report:
        """Stores files and folders. On return they can be found by words and by meaning.

        `project` is for comments whose link names no repository. With `channels`, every project
        that the files name is restricted to them before any of its comments can be read.
        """
        with self._storing() as db:
            files = map(Path, paths)
            report = ingest(db, files, project, self.progress, channel_ids(channels))
        self.embed()
        return report

    def add(
        self,
        comments: Iterable[Comment],
        *,
        project: str | None = None,
        channels: str | Sequence[str] = (),
    ) -> Report:
        """Stores comments that a program made, as `ingest` stores those from files."""
        with self._storing() as db:
            report = add(db, comments, project, channel_ids(channels))
        self.embed()
        return report

    def sync(
        self,
        *addresses: str,
        full: bool = False,
        channels: str | Sequence[str] = (),
        everyone: bool = False,
        since: date | None = None,
        longest_wait: float | None = None,
        history_seconds: float | None = None,
        embed: bool = True,
        skip_busy: bool = False,
    ) -> list[Report]:
        """Follows these repositories or groups and fetches what is new; with none, all followed.

        Returns a report for each. One that fails has its `error` set, and stops no other. A group,
        such as `acme/*`, has one report, and another for each repository in it that failed.
        `since` leaves out what last changed before that day, also in later syncs.
        `history_seconds` limits the time spent on a group's older history, which is read last.
        `channels` or `everyone` says who may read them in Slack, which a private one needs once.
        `full` fetches all again, and drops what was deleted. A rate limit that holds for more than
        `longest_wait` seconds ends that repository's run. `embed=False` leaves the vectors for
        later, and `skip_busy` passes over a repository that another process is syncing.
        """
        # Imported here, so that other work need not wait for httpx2 to load.
        from bot.jobs.connections import Connections
        from bot.jobs.registration import Audience
        from bot.jobs.sync import SyncOptions
        from bot.jobs.sync_all import Pass

        if channels and everyone:
            raise UsageError("A repository is for some channels or for everyone, not both.")
        audience = Audience(channel_ids(channels)) if channels or everyone else None
        if audience and not addresses:
            raise UsageError("Name the repository that this audience is for.")
        if since and since > date.today():
            raise UsageError(f"{since} is in the future, so nothing would be read.")
        connections = Connections(self.settings, self.progress, longest_wait)
        with self._storing() as db, closing(connections):
            run = Pass(db, connections, SyncOptions(full, audience, since, skip_busy))
            if addresses:
                run.read_named(addresses)
            else:
                run.read_followed()
            if run.has_history_pending:
                if embed and self.settings.uses_model:
                    self.embed()  # Recent reviews can be found by meaning while the rest follows.
                run.read_history(history_seconds)
        all_failed = bool(run.reports) and all(report.error for report in run.reports)
        if embed and not all_failed:
            self.embed()
        return run.reports

    def unfollow(self, source: str) -> list[str]:
        """Stops following a repository, a group or all that a pattern matches.

        Returns their addresses. The comments stay, and so does who may read them.
        """
        from bot.jobs.unfollow import unfollow

        with self._write_lock:
            return unfollow(self.db, source, self.settings)

    def restrict_matching(self, pattern: str, channel: str | Sequence[str] | None) -> list[str]:
        """Does as `restrict` for all that a pattern or a group's link covers, and names them.

        Channels also hold for projects that arrive later. None opens only those that exist now.
        """
        channels = channel_ids(channel)
        if "://" in pattern:
            from bot.sources.forges.addresses import group_for

            group = group_for(pattern, self.settings)
            pattern = group.address if group else redact_link(pattern)
        pattern = links.link_key(pattern.strip())
        with self._write_lock, self.db.writing():
            was_restricted = restrictions.is_restricted_pattern(self.db, pattern)
            projects = restrictions.restrict_matching(self.db, pattern, channels)
            if not (projects or channels or was_restricted):
                raise NotFoundError(f"No project matches {pattern}.")
        return projects

    def sources(self) -> list[SourceStatus]:
        """Returns the followed repositories, the dropped files and any group that has failed."""
        with self._reading() as db:
            found = source_statuses(db, signed_in_gerrit(self.settings))
            failed = [group for group in groups.all_groups(db) if group.last_error]
        for group in failed:
            status = SourceStatus(
                address=group.address,
                project=group.address,
                comments=0,
                last_success=group.last_success,
                last_error=group.last_error,
            )
            found.append(status)
        return found
