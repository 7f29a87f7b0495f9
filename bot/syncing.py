"""Forges into the knowledge base."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

import filelock

from bot import links
from bot.errors import PrecedentError
from bot.ingesting import Report
from bot.knowledge import following, restrictions
from bot.knowledge.database import Database
from bot.knowledge.exclusions import Exclusions
from bot.knowledge.following import Source
from bot.knowledge.store import project_key, storing
from bot.models import digest
from bot.progress import Progress
from bot.settings import Settings
from bot.sources.forges import forge_for
from bot.sources.forges.base import Forge, Page, Repository


class AlreadySyncingError(PrecedentError):
    pass


@dataclass(frozen=True)
class Audience:
    """Who may read a repository in Slack: these channels' members, or with none everyone."""

    channels: tuple[str, ...]


def sync(
    db: Database,
    address: str,
    settings: Settings,
    progress: Progress,
    *,
    full: bool = False,
    audience: Audience | None = None,
    longest_wait: float | None = None,
) -> Report:
    """Past `longest_wait` seconds a rate limit ends the run, and the next goes on from there."""
    forge = forge_for(address, settings)
    known_as = forge.address

    def wait(seconds: float) -> None:
        until = f"{datetime.now().astimezone() + timedelta(seconds=min(seconds, 1e6)):%H:%M:%S %Z}"
        if longest_wait is not None and seconds > longest_wait:
            raise PrecedentError(
                f"The rate limit holds until {until}. The sync goes on after that."
            )
        progress.warn(f"{forge.address}: rate limit reached; waiting until {until}.")
        time.sleep(min(seconds, 1e6))

    forge.api.wait = wait
    with closing(forge.api), _alone(db, forge.address):
        try:
            repository = forge.describe()
            if repository.address.casefold() != forge.address.casefold():
                progress.warn(f"{forge.address} has moved to {repository.address}; following that.")
            with db.writing():
                source = _admit(db, forge.address, repository, audience)
                known_as = source.address
                if full and not source.cursor.get("is_full"):
                    source.cursor, source.round = {"is_full": True}, source.round + 1
                following.save(db, source)
            return _fetch(db, forge, source, progress)
        except PrecedentError as error:
            with db.writing():
                following.note_result(db, known_as, str(error))
            raise PrecedentError(f"{known_as}: {error}") from None


@contextmanager
def _alone(db: Database, address: str) -> Iterator[None]:
    try:
        held = db.lock(f"sync-{digest(address.casefold())[:8]}").acquire(blocking=False)
    except filelock.Timeout:
        raise AlreadySyncingError(
            f"{address} is already being synced by another process."
        ) from None
    with held:
        yield


def _admit(db: Database, asked: str, repository: Repository, audience: Audience | None) -> Source:
    """Follows the repository, once it is settled who may read it."""
    source = following.source_at(db, repository.address)
    if source and asked.casefold() != repository.address.casefold():
        following.unfollow(db, asked)
    if source is None:
        source = following.source_at(db, asked)
    if source is None:
        name = following.free_project_name(db, repository.name, links.host_of(asked) or "")
        source = following.follow(db, repository.address, name)
    if source.address.casefold() != repository.address.casefold():
        # Every link has changed. The project keeps its name, and with it its restrictions.
        following.move_reviews(db, source.address, repository.address)
        source.address, source.cursor = repository.address, {}
    if Exclusions(db).bars_project(source.project):
        raise PrecedentError(
            f"It was forgotten. First run `precedent forget --undo --project {source.project}`."
        )
    project_key(db, source.project)
    if audience:
        restrictions.restrict(db, source.project, audience.channels)
    is_restricted = any(
        channel and name.casefold() == source.project.casefold()
        for name, channel in restrictions.restrictions(db).items()
    )
    source.audience_given = source.audience_given or bool(audience) or is_restricted
    if repository.is_private and not source.audience_given:
        raise PrecedentError(
            "It is private. Say who may read it in Slack: sync it with --channel ID or --everyone."
        )
    return source


def _fetch(db: Database, forge: Forge, source: Source, progress: Progress) -> Report:
    report = Report(source.address)

    def knows_review(url: str) -> bool:
        return following.knows_review(db, links.link_key(url))

    for page in forge.pages(source.cursor, knows_review):
        _store(db, source, page, report)
        progress.step(f"Syncing {source.project}: comments", report.outcomes.total())
    with storing(db, is_live=True) as batch:
        # Only a full listing that ended well shows what is no longer there.
        if source.cursor.pop("is_full", False):
            batch.remove(following.not_seen_this_round(db, source), buried_as="deleted")
        following.save(db, source)
        following.note_result(db, source.address, None)
    report.outcomes += batch.outcomes
    return report


def _store(db: Database, source: Source, page: Page, report: Report) -> None:
    with storing(db, is_live=True) as batch:
        for record in page.records:
            record.project = source.project
        pks = [pk for record in page.records if (pk := batch.add(record.placed()))]
        following.note_supplied(db, source, pks)
        for url, id_start in page.complete:
            before = following.supplied_in_review(db, source, links.link_key(url), id_start)
            batch.remove(set(before).difference(pks), buried_as="deleted")
        following.save(db, source)
    report.outcomes += batch.outcomes
