"""Writes the knowledge base and its lasting state into one file, while others use them."""

import glob
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from bot.errors import PrecedentError
from bot.knowledge.file.database import Database
from bot.knowledge.file.schema import APPLICATION_ID
from bot.knowledge.state import schema
from bot.knowledge.state.file import SAVED_STATE, StateFile

# Places in a database's header: https://sqlite.org/fileformat.html#the_database_header
_HEADER_BYTES = 100
_WRITE_VERSION = 18
_APPLICATION_ID = slice(68, 72)
_WITHOUT_LOG = 1


def back_up(db: Database, state: StateFile, target: Path) -> None:
    """Writes a backup beside `target`, and puts it in that place once it is whole."""
    try:
        _check_target(db, target)
        with _replacing(db, target.resolve()) as partial:
            db.copy_to(partial)
            with state.reading() as tables:
                saved = schema.dump(tables)
            with closing(sqlite3.connect(partial)) as copy, copy:
                copy.execute("PRAGMA journal_mode = OFF")
                copy.execute("REPLACE INTO meta (key, value) VALUES (?, ?)", (SAVED_STATE, saved))
    except (OSError, sqlite3.Error) as error:
        raise PrecedentError(
            f"Cannot back up {db.path} to {target}: {_cause(error)}. Nothing was replaced."
        ) from error


def _check_target(db: Database, target: Path) -> None:
    if target.exists() and target.samefile(db.path):
        raise PrecedentError(f"{target} is the knowledge base itself. Name another file.")
    if str(target.resolve()).startswith(f"{db.path.resolve()}-"):
        raise PrecedentError(
            f"Names that begin with {db.path.name}- are kept for the knowledge base's own files, "
            "which a restore deletes. Name another file."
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
def _replacing(db: Database, target: Path) -> Iterator[Path]:
    """Yields an empty file, which takes the target's place unless the block fails."""
    prefix = f".{target.name}.partial-"
    with ExitStack() as stack:
        if db.is_writable():
            stack.enter_context(db.lock("backup"))
            for left_by_crash in target.parent.glob(f"{glob.escape(prefix)}*"):
                left_by_crash.unlink()
        descriptor, name = tempfile.mkstemp(prefix=prefix, dir=target.parent)
        partial = Path(name)
        stack.callback(partial.unlink, missing_ok=True)
        with os.fdopen(descriptor, "rb+") as file:
            yield partial
            os.fsync(file.fileno())
        like = target if target.exists() else db.path
        partial.chmod(like.stat().st_mode & 0o666 | 0o600)
        partial.replace(target)


def _cause(error: OSError | sqlite3.Error) -> str:
    if isinstance(error, FileNotFoundError):
        return "there is no such folder"
    if isinstance(error, OSError):
        return (error.strerror or str(error)).lower()
    if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return "the disk is full, or cannot be written"
    return str(error)
