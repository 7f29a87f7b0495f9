"""The facade's methods that bring comments in."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from bot.api.base import channel_ids
from bot.api.indexes import IndexMethods
from bot.errors import UsageError
from bot.jobs.ingest import Report, add, ingest
from bot.knowledge.status import source_statuses
from bot.models import Comment, SourceStatus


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
        longest_wait: float | None = None,
        embed: bool = True,
        skip_busy: bool = False,
    ) -> list[Report]:
        """Follows these repositories and fetches what is new; with none, all that are followed.

        Returns a report for each. One that fails has its `error` set, and stops no other.
        `channels` or `everyone` says who may read them in Slack, which a private one needs once.
        `full` fetches all again, and drops what was deleted. A rate limit that holds for more than
        `longest_wait` seconds ends that repository's run. `embed=False` leaves the vectors for
        later, and `skip_busy` passes over a repository that another process is syncing.
        """
        # Imported here, so that other work need not wait for httpx to load.
        from bot.jobs.registration import Audience
        from bot.jobs.sync_all import SyncOptions, sync_all

        if channels and everyone:
            raise UsageError("A repository is for some channels or for everyone, not both.")
        audience = Audience(channel_ids(channels)) if channels or everyone else None
        if audience and not addresses:
            raise UsageError("Name the repository that this audience is for.")
        options = SyncOptions(full, audience, longest_wait, skip_busy)
        with self._storing() as db:
            reports = sync_all(db, addresses, self.settings, self.progress, options)
        if embed and not all(report.error for report in reports):
            self.embed()
        return reports

    def sources(self) -> list[SourceStatus]:
        """Returns the followed repositories and the dropped files, with how each one fares."""
        with self._reading() as db:
            return source_statuses(db)
