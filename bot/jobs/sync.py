"""Fetches a repository's review comments from its forge into the knowledge base."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from functools import partial

import filelock
from pydantic import ValidationError

from bot import links
from bot.errors import (
    AudienceNeededError,
    FileReplacedError,
    ForgottenError,
    NotFoundError,
    PrecedentError,
    describe_invalid,
)
from bot.identity import digest
from bot.jobs import registration
from bot.jobs.connections import Connections, RateLimitedError
from bot.jobs.ingest import Report
from bot.jobs.members import Member
from bot.jobs.registration import Audience
from bot.knowledge.file.database import Database
from bot.knowledge.following import groups, provenance, sources
from bot.knowledge.following.sources import Source
from bot.knowledge.store.exclusions import Exclusions
from bot.knowledge.store.writer import Batch, storing
from bot.models import Comment, Review, SetAsideReview
from bot.sources.forges.base import RECENT, Cursor, Forge, Page
from bot.sources.forges.http import RequestError

# In a group, only a repository with this many comments shows a progress of its own.
_COMMENTS_WORTH_A_BAR = 1000
# A review that fails costs seconds of retries, so the rest wait for the next sync.
_MOST_FAILED_REREADS = 20
_MOST_WARNINGS = 20


class AlreadySyncingError(PrecedentError):
    """Another process is syncing the same repository."""


class SourceChangedError(PrecedentError):
    """The source was forgotten, moved or reset while its sync ran, so the sync stopped."""


@dataclass(frozen=True)
class SyncOptions:
    """Holds the arguments of `Precedent.sync`, which explains them."""

    full: bool = False
    audience: Audience | None = None
    since: date | None = None
    skip_busy: bool = False


def sync(
    db: Database,
    address: str,
    connections: Connections,
    options: SyncOptions,
    *,
    is_named: bool = False,
    member: Member | None = None,
) -> Report:
    """Stores what changed in a repository since its last sync. One that `is_named` is followed.

    Of a group's `member`, the first sync reads only the last months, and `sync_history` the rest.
    Any failure is recorded as the source's last error, and raised as a PrecedentError.
    """
    with _running(db, address, connections, options, member, is_named=is_named) as run:
        return run.fetch()


def sync_history(
    db: Database,
    address: str,
    connections: Connections,
    member: Member | None,
    is_time_up: Callable[[], bool],
) -> Report:
    """Stores the next stretch of a repository's older history, or as much as there is time for."""
    with _running(db, address, connections, SyncOptions(), member, is_history=True) as run:
        return run.fetch_history(is_time_up)


def last_activity(source: Source) -> float:
    """Returns when a synced repository last changed, as a timestamp, or 0 if that is unknown."""
    active_at = Cursor.load(source.cursor).active_at
    return active_at.timestamp() if active_at else 0


@contextmanager
def _running(
    db: Database,
    address: str,
    connections: Connections,
    options: SyncOptions,
    member: Member | None,
    *,
    is_named: bool = False,
    is_history: bool = False,
) -> Iterator["_Run"]:
    """Identifies, locks and registers a repository, and records a failure in the block."""
    try:
        forge = member.forge() if member else connections.forge(address)
    except PrecedentError as error:
        _record_failure(db, [address], str(error))
        raise
    try:
        with _sync_lock(db, forge, forge.address.casefold()):
            identity = _identify(db, forge, options.audience, member)
            # Another process may have come to the same repository by another name.
            with _sync_lock(db, forge, identity.repository.id):
                source = _begin(db, forge, identity, options, is_named)
                yield _Run(db, forge, source, member)
    except (AlreadySyncingError, SourceChangedError, FileReplacedError):
        raise
    except Exception as error:
        if is_history and isinstance(error, RateLimitedError):
            raise  # The repository is current all the same, and the next pass goes on.
        message = forge.api.redact(describe_error(error))
        _record_failure(db, [forge.address, address], message)
        kind = PrecedentError
        if isinstance(error, AudienceNeededError | ForgottenError):
            kind = type(error)
        elif isinstance(error, RequestError) and error.is_not_found:
            kind = NotFoundError
        raise kind(f"{forge.address}: {message}") from None


def _identify(
    db: Database, forge: Forge, audience: Audience | None, member: Member | None
) -> registration.Identity:
    source = sources.source_at(db, forge.address)
    listed = None
    if source:
        forge.recall(source.cursor)
        if member and member.confirms(source):
            listed = member.repository
    if not member:
        forge.api.progress.step(f"Syncing {forge.name}: comments", 0)
    identity = registration.identify(db, forge, audience, listed)
    registration.hide_if_private(db, identity)
    return identity


def describe_error(error: Exception) -> str:
    """Returns one line on why a sync failed."""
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
    options: SyncOptions,
    is_named: bool,
) -> Source:
    """Registers the source and stores a cursor, so that a later reset of it can be noticed."""
    with db.writing():
        if is_named:
            groups.take_back(db, identity.repository.id, identity.repository.address)
        elif not registration.is_followed(db, identity):
            raise SourceChangedError(f"{forge.address} is no longer followed.")
        source = registration.register(db, forge, identity, options.audience)
        if options.since:
            sources.update(db, source, since=options.since)
        forge.resume(identity.repository, source.cursor, has_audience=source.audience_given)
        if options.full and not forge.cursor.is_full:
            forge.start_at(source.bound, is_full=True)
            sources.update(db, source, round=source.round + 1)
        elif source.cursor is None and forge.is_in_group:
            recent = (forge.api.now - RECENT).replace(microsecond=0)
            forge.start_at(max(recent, source.bound or recent))
        elif source.cursor is None:
            forge.start_at(source.bound)
        cursor = forge.cursor
        cursor.active_at = cursor.active_at or identity.repository.active_at
        sources.update(db, source, cursor=cursor.model_dump_json(), read_from=cursor.read_from)
    if source.warning and not source.audience_given:
        forge.api.progress.warn(f"{source.address}: {source.warning}")
    return source


class _Run:
    """Stores one sync's pages. It removes a comment only on proof that the comment is gone."""

    def __init__(self, db: Database, forge: Forge, source: Source, member: Member | None) -> None:
        self._db = db
        self._member = member
        self._knows_review = partial(provenance.knows_review, db)
        self._forge = forge
        self._source = source
        self._progress = forge.api.progress
        self._label = f"Syncing {source.project}: comments"
        self._report = Report(source.address)
        self._set_aside = {links.link_key(review.url): review for review in source.set_aside}

    def fetch(self) -> Report:
        """Stores what changed, and then reads again each review that is in doubt."""
        if self._may_have_changed():
            self._forge.cursor.has_caught_up = False
            for page in self._forge.pages(self._knows_review):
                self._store_listed(page)
        self._reread_doubtful_reviews()
        cursor = self._forge.cursor
        cursor.is_full = False
        cursor.has_caught_up = True
        cursor.was_archived = self._is_archived
        with self._transaction():
            sources.note_result(self._db, self._source.address, None)
        self._warn_of_set_aside()
        return self._report

    def fetch_history(self, is_time_up: Callable[[], bool]) -> Report:
        """Stores a stretch of older history. The next `fetch` tries again what it sets aside."""
        earlier = set(self._set_aside)
        for page in self._forge.history_pages(self._knows_review, self._source.bound):
            self._store_listed(page)
            if is_time_up():
                break
        self._store_listed(Page())  # The cursor has moved since the last page.
        if self._set_aside.keys() - earlier:
            self._warn_of_set_aside()
        return self._report

    @property
    def _is_archived(self) -> bool:
        return self._member is not None and self._member.repository.is_archived

    def _may_have_changed(self) -> bool:
        """Tells whether the forge must be asked, or its group's listing has said enough."""
        if not self._member or self._source.last_error or not self._forge.has_caught_up():
            return True
        if self._is_archived:
            return not self._forge.cursor.was_archived
        return not self._member.is_unchanged

    def _store_listed(self, page: Page) -> None:
        with self._transaction() as batch:
            pks = self._store(batch, page)
            for url, prefix in page.complete:
                provenance.note_missing(self._db, self._left_out(page, pks, url, prefix))

    def _reread_doubtful_reviews(self) -> None:
        """Reads whole each review that is set aside or has a missing comment."""
        missing = provenance.reviews_with_missing(self._db, self._source)
        if not missing and not self._set_aside:
            return
        with self._transaction():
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
            sources.update(
                self._db,
                self._source,
                cursor=self._forge.cursor.model_dump_json(),
                read_from=self._forge.cursor.read_from,
                set_aside=list(self._set_aside.values()),
            )
        self._report.outcomes += batch.outcomes
        count = self._report.outcomes.total()
        if not self._member or count >= _COMMENTS_WORTH_A_BAR:
            self._progress.step(self._label, count)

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
