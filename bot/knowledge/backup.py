"""Makes copies of the knowledge base: backups, and the one that an upgrade leaves beside it."""

import glob
import os
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

from bot.errors import PrecedentError
from bot.knowledge import erasure
from bot.knowledge.file.database import DamagedFileError, Database, DiskError
from bot.knowledge.file.permissions import create_private
from bot.knowledge.file.schema import APPLICATION_ID
from bot.knowledge.state.store import BACKED_UP_AT, SAVED_STATE, State

OLD_COPY_DAYS = 30
_OLD_LABELS = ("format-", "damaged", "restoring")

# Places in a database's header: https://sqlite.org/fileformat.html#the_database_header
_HEADER_BYTES = 100
_WRITE_VERSION = 18
_APPLICATION_ID = slice(68, 72)
_WITHOUT_LOG = 1


def back_up(db: Database, state: State, target: Path) -> None:
    """Writes the knowledge base and its lasting state into one file, while others use them.

    The file is written beside `target`, and takes that place once it is whole.
    """
    try:
        _check_target(db, target)
        with db.lock("backup") if db.is_writable() else nullcontext():
            _write_backup(db, state, target.resolve())
    except (OSError, DiskError) as error:
        raise PrecedentError(
            f"Cannot back up {db.path} to {target}: {cause(error)}. Nothing was replaced."
        ) from error


def _write_backup(db: Database, state: State, target: Path) -> None:
    prefix = f".{target.name}.partial-"
    if db.is_writable():
        _delete_all(target.parent, prefix)  # What a crash has left.
    made_at = time.time()
    draft = target.with_name(prefix + secrets.token_hex(4))
    mode = _chosen_mode(target)
    with draft_copy(db, draft, like=target if mode else draft):
        with closing(Database(draft, "draft", progress=db.progress)) as copy:
            with copy.writing():
                copy.set_meta(BACKED_UP_AT, made_at)
                try:
                    copy.set_meta(SAVED_STATE, state.dump())
                except DamagedFileError as error:
                    db.warn(f"The backup has no defaults, handles or usage. {error}")
            erasure.finish(copy)
        if mode:
            draft.chmod(mode)
        put_in_place(draft, target)


def _chosen_mode(last_backup: Path) -> int | None:
    """Returns the mode of the backup that is being replaced, unless all users may read it."""
    if not last_backup.exists() or last_backup.stat().st_mode & stat.S_IROTH:
        return None
    return stat.S_IMODE(last_backup.stat().st_mode) | 0o600


def _check_target(db: Database, target: Path) -> None:
    if target.exists() and target.samefile(db.path):
        raise PrecedentError(f"{target} is the knowledge base itself. Name another file.")
    if str(target.resolve()).startswith(f"{db.file}-"):
        raise PrecedentError(
            f"Names that begin with {db.path.name}- are kept for the knowledge base's own files. "
            "Name another file."
        )
    if target.is_dir():
        raise PrecedentError(f"{target} is a folder. Name a file in it.")
    if target.exists() and not _is_replaceable(target):
        raise PrecedentError(
            f"{target} is not a backup, or has been in use since, so it was left as it is. "
            "Name another file."
        )


def _is_replaceable(file: Path) -> bool:
    """Says whether a file is empty or a backup. A knowledge base in use is set to keep a log."""
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        header = opened.read(_HEADER_BYTES)
    is_ours = header[_APPLICATION_ID] == APPLICATION_ID.to_bytes(4)
    return not header or (is_ours and header[_WRITE_VERSION] == _WITHOUT_LOG)


@contextmanager
def draft_copy(db: Database, draft: Path, *, like: Path) -> Iterator[Path]:
    """Copies the database to `draft`, with the owner of `like`. Deletes what the block leaves."""
    _delete_all(draft.parent, draft.name)
    try:
        create_private(draft, like)
        db.copy_to(draft)
        yield draft
    finally:
        _delete_all(draft.parent, draft.name)


def put_in_place(draft: Path, target: Path) -> None:
    """Gives a whole file its name, so that a crash leaves either the old file or the new."""
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    draft.replace(target)


def cause(error: OSError | DiskError) -> str:
    """Says why a copy could not be written."""
    if isinstance(error, DiskError):
        return "the disk is full, or cannot be written"
    if isinstance(error, FileNotFoundError):
        return "there is no such folder"
    return (error.strerror or str(error)).lower()


def old_copy(database: Path, label: str) -> Path:
    """Names a copy beside the knowledge base that `old_copies` will find."""
    return Path(f"{database}-old-{label}")


def old_copies(db: Database) -> list[Path]:
    """Returns the copies that upgrades and restores have left, which may hold removed words."""
    # An operator's own copy may have a name much like these.
    names = [old_copy(db.file, label).name for label in _OLD_LABELS]
    return [file for name in names for file in _named(db.file.parent, name)]


def expired_copies(db: Database) -> list[Path]:
    """Returns the old copies whose time is up."""
    oldest = time.time() - OLD_COPY_DAYS * 24 * 60 * 60
    with suppress(FileNotFoundError):  # Another process is deleting them.
        return [file for file in old_copies(db) if file.stat().st_mtime < oldest]
    return []


def expire_old_copies(db: Database) -> None:
    """Deletes the old copies whose time is up, and says so."""
    for file in expired_copies(db) if db.is_writable() else []:
        delete_old_copies([file])
        db.warn(f"Deleted the old copy {file}, after {OLD_COPY_DAYS} days.")


def delete_old_copies(copies: list[Path]) -> None:
    """Deletes these files, or raises PrecedentError."""
    for file in copies:
        try:
            file.unlink(missing_ok=True)
        except OSError as error:
            raise PrecedentError(f"Cannot delete the old copy {file}: {cause(error)}.") from error


def _named(folder: Path, prefix: str) -> list[Path]:
    return sorted(folder.glob(f"{glob.escape(prefix)}*"))


def _delete_all(folder: Path, prefix: str) -> None:
    for file in _named(folder, prefix):
        file.unlink(missing_ok=True)
