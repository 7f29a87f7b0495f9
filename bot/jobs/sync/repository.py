"""Opens the sync of one repository: identifies it, locks it, and records how it ends."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date

from pydantic import ValidationError

from bot.errors import (
    AudienceNeededError,
    FileReplacedError,
    ForgottenError,
    NotFoundError,
    PrecedentError,
    describe_invalid,
)
from bot.forges.base import RECENT, Forge, Repository
from bot.forges.http import RequestError
from bot.identity import digest
from bot.jobs.sync.connections import Connections, RateLimitedError
from bot.jobs.sync.groups import Member
from bot.jobs.sync.identify import identify
from bot.jobs.sync.run import InterruptedSyncError, Run
from bot.knowledge.following.registration import Sighting
from bot.knowledge.following.repositories import StoredRepository
from bot.knowledge.session import Session

_NOT_SIGNED_IN = (
    "It is read without signing in, so restricted branches are left out. To include them, "
    "sync it for some channels or for everyone."
)


class AlreadySyncingError(PrecedentError):
    """Another process is syncing the same repository."""


@dataclass(frozen=True)
class SyncOptions:
    """The arguments of `Precedent.sync`, which explains them."""

    full: bool = False
    channels: tuple[str, ...] | None = None  # The audience, if one is stated. Empty is everyone.
    since: date | None = None
    skip_busy: bool = False


@contextmanager
def syncing(
    session: Session,
    address: str,
    connections: Connections,
    options: SyncOptions,
    member: Member | None = None,
    *,
    is_named: bool = False,
    can_wait: bool = False,
) -> Iterator[Run]:
    """Yields the run that reads a repository. One that `is_named` is followed from now on.

    Any failure is recorded as its last error, and raised as a PrecedentError. A rate limit is no
    failure of work that `can_wait` for a later pass.
    """
    try:
        forge = member.forge() if member else connections.forge(address)
    except PrecedentError as error:
        _record_failure(session, [address], str(error))
        raise
    try:
        with _lock(session, forge, forge.address.casefold()):
            repository, seen = _identify(session, forge, options, member)
            # Another process may have come to the same repository by another name.
            with _lock(session, forge, repository.id):
                stored = _register(session, forge, seen, options, is_named)
                _begin(session, forge, repository, stored, options)
                yield Run(session, forge, stored, member)
    except (AlreadySyncingError, InterruptedSyncError, FileReplacedError):
        raise
    except Exception as error:
        if can_wait and isinstance(error, RateLimitedError):
            raise
        message = forge.api.redact(describe_error(error))
        _record_failure(session, [forge.address, address], message)
        kind = PrecedentError
        if isinstance(error, AudienceNeededError | ForgottenError):
            kind = type(error)
        elif isinstance(error, RequestError) and error.is_not_found:
            kind = NotFoundError
        raise kind(f"{forge.address}: {message}") from None


def describe_error(error: Exception) -> str:
    """Returns one line on why a sync failed."""
    if isinstance(error, PrecedentError):
        return str(error)
    if isinstance(error, ValidationError):
        return f"The forge sent what cannot be stored ({describe_invalid(error)})."
    return f"The sync failed unexpectedly ({type(error).__name__}: {error})."


@contextmanager
def _lock(session: Session, forge: Forge, key: str) -> Iterator[None]:
    lock = session.lock(f"sync-{digest(key)[:8]}")
    if not lock.try_acquire():
        raise AlreadySyncingError(f"{forge.address} is already being synced by another process.")
    try:
        yield
    finally:
        lock.release()


def _identify(
    session: Session, forge: Forge, options: SyncOptions, member: Member | None
) -> tuple[Repository, Sighting]:
    stored = session.repositories.at(forge.address)
    listed = None
    if stored:
        forge.recall(stored.cursor)
        if member and member.agrees_with(session, stored):
            listed = member.repository
    if not member:
        forge.api.progress.step(f"Syncing {forge.name}: comments", 0)
    # An audience is stated for what is at the address now.
    return identify(session, forge, listed, wants_the_address=options.channels is not None)


def _register(
    session: Session, forge: Forge, seen: Sighting, options: SyncOptions, is_named: bool
) -> StoredRepository:
    """Returns the followed repository. That it is private is recorded even if it is refused."""
    with session.transaction():
        stored = session.registry.register(seen)
        if not is_named and not stored.is_followed:
            raise InterruptedSyncError(f"{forge.address} is no longer followed.")
        if options.channels is not None:
            session.registry.set_audience(stored, options.channels)
        is_hidden = session.repositories.project_of(stored).is_hidden
        if is_named and not is_hidden:
            session.repositories.update(stored, is_followed=True, is_left_out=False)
    if is_hidden:
        raise AudienceNeededError("It is private, and nobody has said who may read it in Slack.")
    return stored


def _begin(
    session: Session,
    forge: Forge,
    repository: Repository,
    stored: StoredRepository,
    options: SyncOptions,
) -> None:
    """Stores the cursor to start from, so that a later reset of it can be noticed."""
    repositories = session.repositories
    has_audience = repositories.project_of(stored).has_audience
    could_sign_in = forge.has_restricted_branches and forge.api.has_credentials
    if could_sign_in and not (has_audience or stored.last_success or forge.is_in_group):
        forge.api.progress.warn(f"{stored.address}: {_NOT_SIGNED_IN}")
    with session.transaction():
        if repositories.with_key(stored.pk) != stored:
            raise InterruptedSyncError(f"{forge.address} was changed as its sync began.")
        if options.since:
            repositories.update(stored, since=options.since)
        forge.resume(repository, stored.cursor, has_audience=has_audience)
        if options.full and not forge.cursor.is_full:
            forge.start_at(stored.bound, is_full=True)
            repositories.update(stored, round=stored.round + 1)
        elif stored.cursor is None and forge.is_in_group:
            recent = (forge.api.now - RECENT).replace(microsecond=0)
            forge.start_at(max(recent, stored.bound or recent))
        elif stored.cursor is None:
            forge.start_at(stored.bound)
        cursor = forge.cursor
        cursor.active_at = cursor.active_at or repository.active_at
        repositories.update(stored, cursor=cursor.model_dump_json(), read_from=cursor.read_from)


def _record_failure(session: Session, addresses: list[str], message: str) -> None:
    """Stores the message with the first repository that is followed at one of these addresses."""
    # If the file cannot be written either, the first failure is the one to tell.
    with suppress(Exception):
        for stored in filter(None, map(session.repositories.at, addresses)):
            if stored.is_followed:
                with session.transaction():
                    session.repositories.update(stored, last_error=message)
                return
