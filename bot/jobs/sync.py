"""Fetches a repository's review comments from its forge into the knowledge base."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial

import filelock
from pydantic import ValidationError

from bot import links
from bot.errors import (
    AudienceNeededError,
    FileReplacedError,
    ForgottenError,
    PrecedentError,
    describe_invalid,
)
from bot.identity import digest
from bot.jobs import registration
from bot.jobs.ingest import Report
from bot.jobs.registration import Audience
from bot.knowledge import provenance, sources
from bot.knowledge.database import Database
from bot.knowledge.exclusions import Exclusions
from bot.knowledge.sources import Source
from bot.knowledge.writer import Batch, storing
from bot.models import Comment, Review, SetAsideReview
from bot.progress import Progress
from bot.settings import Settings
from bot.sources.forges import forge_for
from bot.sources.forges.base import Forge, Page

_LONGEST_SLEEP_SECONDS = 1e6
# A review that fails costs seconds of retries, so the rest wait for the next sync.
_MOST_FAILED_REREADS = 20
_MOST_WARNINGS = 20


class AlreadySyncingError(PrecedentError):
    """Another process is syncing the same repository."""


class SourceChangedError(PrecedentError):
    """The source was forgotten, moved or reset while its sync ran, so the sync stopped."""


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
    """Follows the repository at this address, and stores what changed since its last sync.

    `full` reads everything again, and removes what was deleted. A rate limit of more than
    `longest_wait` seconds ends the run, and the next goes on from there. Any failure is recorded
    as the source's last error, and raised as a PrecedentError.
    """
    try:
        forge = forge_for(address, settings)
    except PrecedentError as error:
        _record_failure(db, [address], str(error))
        raise
    forge.api.progress = progress
    forge.api.wait = partial(_wait_out_rate_limit, forge, longest_wait)
    try:
        with closing(forge.api), _sync_lock(db, forge, forge.address.casefold()):
            progress.step(f"Syncing {forge.name}: comments", 0)
            identity = registration.identify(db, forge, audience)
            registration.hide_if_private(db, identity)
            # Another process may have come to the same repository by another name.
            with _sync_lock(db, forge, identity.repository.id):
                return _Run(db, forge, _begin(db, forge, identity, audience, full)).fetch()
    except (AlreadySyncingError, SourceChangedError, FileReplacedError):
        raise
    except Exception as error:
        message = forge.api.redact(_describe(error))
        _record_failure(db, [forge.address, address], message)
        kind = PrecedentError
        if isinstance(error, AudienceNeededError | ForgottenError):
            kind = type(error)
        raise kind(f"{forge.address}: {message}") from None


def _describe(error: Exception) -> str:
    if isinstance(error, PrecedentError):
        return str(error)
    if isinstance(error, ValidationError):
        return f"The forge sent what cannot be stored ({describe_invalid(error)})."
    return f"The sync failed unexpectedly ({type(error).__name__}: {error})."


def _record_failure(db: Database, addresses: list[str], message: str) -> None:
    """Stores the message with the first source that is followed at one of these addresses."""
    # If the file cannot be written either, the first failure is the one to tell.
    with suppress(Exception):
        for address in addresses:
            if sources.source_at(db, address):
                with db.writing():
                    sources.note_result(db, address, message)
                return


def _wait_out_rate_limit(forge: Forge, longest_wait: float | None, seconds: float) -> None:
    seconds = min(seconds, _LONGEST_SLEEP_SECONDS)
    until = f"{datetime.now().astimezone() + timedelta(seconds=seconds):%H:%M:%S %Z}"
    if longest_wait is not None and seconds > longest_wait:
        raise PrecedentError(f"The rate limit holds until {until}. The sync goes on after that.")
    forge.api.progress.warn(f"{forge.address}: rate limit reached; waiting until {until}.")
    time.sleep(seconds)


@contextmanager
def _sync_lock(db: Database, forge: Forge, key: str) -> Iterator[None]:
    try:
        held = db.lock(f"sync-{digest(key)[:8]}").acquire(blocking=False)
    except filelock.Timeout:
        raise AlreadySyncingError(
            f"{forge.address} is already being synced by another process."
        ) from None
    with held:
        yield


def _begin(
    db: Database,
    forge: Forge,
    identity: registration.Identity,
    audience: Audience | None,
    full: bool,
) -> Source:
    """Registers the source and stores a cursor, so that a later reset of it can be noticed."""
    with db.writing():
        source = registration.register(db, forge, identity, audience)
        forge.resume(identity.repository, source.cursor, has_audience=source.audience_given)
        if full and not forge.cursor.is_full:
            forge.cursor = type(forge.cursor)(is_full=True)
            sources.update(db, source, round=source.round + 1)
        sources.update(db, source, cursor=forge.cursor.model_dump_json())
    if source.warning and not source.audience_given:
        forge.api.progress.warn(f"{source.address}: {source.warning}")
    return source


class _Run:
    """Stores one sync's pages. It removes a comment only on proof that the comment is gone."""

    def __init__(self, db: Database, forge: Forge, source: Source) -> None:
        self._db = db
        self._forge = forge
        self._source = source
        self._progress = forge.api.progress
        self._label = f"Syncing {source.project}: comments"
        self._report = Report(source.address)
        self._set_aside = {links.link_key(review.url): review for review in source.set_aside}

    def fetch(self) -> Report:
        """Stores what changed, and then reads again each review that is in doubt."""
        for page in self._forge.pages(partial(provenance.knows_review, self._db)):
            with self._transaction() as batch:
                pks = self._store(batch, page)
                for url, prefix in page.complete:
                    provenance.note_missing(self._db, self._left_out(page, pks, url, prefix))
        self._reread_doubtful_reviews()
        self._forge.cursor.is_full = False
        with self._transaction():
            sources.note_result(self._db, self._source.address, None)
        self._warn_of_set_aside()
        return self._report

    def _reread_doubtful_reviews(self) -> None:
        """Reads whole each review that is set aside or has a missing comment."""
        with self._transaction():
            missing = provenance.reviews_with_missing(self._db, self._source)
            self._drop_forgotten_from_set_aside()
        urls = [url for url in missing if links.link_key(url) not in self._set_aside]
        urls += [review.url for review in self._set_aside.values()]
        failures = 0
        for url in urls:
            stored = provenance.supplied_in_review(self._db, self._source, url)
            page = self._forge.read_review(url, stored.values())
            with self._transaction() as batch:
                # One that fails again goes to the end, so that all get their turn.
                self._set_aside.pop(links.link_key(url), None)
                pks = self._store(batch, page)
                if not page.unreadable:
                    batch.remove(self._left_out(page, pks, url, ""), buried_as="deleted")
                del batch.outcomes["unchanged"]  # The walk has counted these.
            failures += bool(page.unreadable)
            if failures == _MOST_FAILED_REREADS:
                return

    @contextmanager
    def _transaction(self) -> Iterator[Batch]:
        """Checks that the source is as this run left it, and ends by storing the cursor."""
        with storing(self._db, is_live=True) as batch:
            batch.placement.is_live = True
            self._check_source()
            yield batch
            cursor = self._forge.cursor.model_dump_json()
            set_aside = list(self._set_aside.values())
            sources.update(self._db, self._source, cursor=cursor, set_aside=set_aside)
        self._report.outcomes += batch.outcomes
        self._progress.step(self._label, self._report.outcomes.total())

    def _check_source(self) -> None:
        ours = self._source
        row = sources.source_at(self._db, ours.address)
        if not row or (row.pk, row.repository_id) != (ours.pk, ours.repository_id):
            raise SourceChangedError(
                f"{ours.address}: The sync stopped, because it is no longer followed there."
            )
        if (row.cursor, row.project) != (ours.cursor, ours.project):
            raise SourceChangedError(
                f"{ours.address}: The sync stopped, because something was let in again "
                "meanwhile. The next sync starts over."
            )

    def _store(self, batch: Batch, page: Page) -> set[int]:
        """Stores a page, and returns the keys of its comments."""
        pks = set()
        for record in page.records:
            pk = batch.add(self._in_project(record))
            if pk:
                pks.add(pk)
        provenance.note_supplied(self._db, self._source, pks)
        for comment in page.hidden:
            self._remove_hidden(batch, comment)
        for url, reason in page.unreadable.items():
            self._set_aside[links.link_key(url)] = SetAsideReview(url=url, reason=reason)
        return pks

    def _remove_hidden(self, batch: Batch, comment: Comment) -> None:
        """Stores and then removes it, which also finds a mailed copy and keeps later ones out."""
        outcomes = batch.outcomes.copy()
        pk = batch.add(self._in_project(comment))
        was_stored = pk is not None and batch.outcomes["new"] == outcomes["new"]
        if pk:
            batch.remove([pk], buried_as="deleted")
        outcomes["removed" if was_stored else "kept out"] += 1
        batch.outcomes = outcomes

    def _in_project(self, record: Review) -> Review:
        record.project = self._source.project
        return record.fill_location()

    def _left_out(self, page: Page, pks: set[int], url: str, prefix: str) -> list[int]:
        """Returns a review's stored comments with this id prefix that the page does not have."""
        # A comment that the store kept out has no key in `pks`, and is not gone for all that.
        served = {record.id for record in page.records if isinstance(record, Comment)}
        left_out = []
        for pk, comment_id in provenance.supplied_in_review(self._db, self._source, url).items():
            if comment_id.startswith(prefix) and pk not in pks and comment_id not in served:
                left_out.append(pk)
        return left_out

    def _drop_forgotten_from_set_aside(self) -> None:
        exclusions = Exclusions(self._db)
        for key, review in list(self._set_aside.items()):
            if exclusions.bars_review(Review(project=self._source.project, review_url=review.url)):
                del self._set_aside[key]

    def _warn_of_set_aside(self) -> None:
        reviews = list(self._set_aside.values())
        for review in reviews[:_MOST_WARNINGS]:
            self._progress.warn(f"Set aside {review.url} until the next sync: {review.reason}")
        if len(reviews) > _MOST_WARNINGS:
            self._progress.warn(f"Set aside {len(reviews) - _MOST_WARNINGS:,} more reviews.")
