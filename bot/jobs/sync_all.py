"""Syncs several repositories in turn. One that fails stops no other."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.errors import PrecedentError, UsageError
from bot.jobs.ingest import Report
from bot.jobs.registration import Audience
from bot.jobs.sync import AlreadySyncingError, sync
from bot.knowledge import sources
from bot.knowledge.database import Database
from bot.progress import Progress
from bot.redaction import redact_link
from bot.settings import Settings


@dataclass(frozen=True)
class SyncOptions:
    """Holds the arguments of `Precedent.sync`, which explains them."""

    full: bool = False
    audience: Audience | None = None
    longest_wait: float | None = None
    skip_busy: bool = False


def sync_all(
    db: Database,
    addresses: Sequence[str],
    settings: Settings,
    progress: Progress,
    options: SyncOptions,
) -> list[Report]:
    """Syncs these repositories, or with none all that are followed, and reports on each."""
    reports = []
    for address in addresses or sources.followed(db):
        try:
            report = sync(
                db,
                address,
                settings,
                progress,
                full=options.full,
                audience=options.audience,
                longest_wait=options.longest_wait,
            )
        except PrecedentError as error:
            if isinstance(error, UsageError) and len(addresses) == 1:
                raise
            if options.skip_busy and isinstance(error, AlreadySyncingError):
                continue
            db.check_file()
            progress.fail(error)
            report = Report(redact_link(address), error=str(error))
        reports.append(report)
    return reports
