"""Opens a knowledge base, and brings one of an older format up to date."""

import glob
import sqlite3
import stat
from contextlib import suppress
from pathlib import Path

from bot.errors import NoKnowledgeBaseError, PrecedentError
from bot.knowledge import backup, erasure, repairs
from bot.knowledge.file.database import Database, DiskError
from bot.knowledge.file.schema import APPLICATION_ID, FORMAT_VERSION, REPLACED_TABLES, migrations
from bot.knowledge.index import rebuild
from bot.logs import Progress

_LARGE_FILE_BYTES = 100_000_000
# A page ends in a gap where the next row did not fit, so larger pages waste less.
_PAGE_BYTES = 16_384
_OLD_DEFAULT_MODE = 0o644


def open_database(path: Path, *, create: bool, progress: Progress) -> Database:
    """Returns a connection to the file, in today's format."""
    if sqlite3.sqlite_version_info < (3, 35):
        raise PrecedentError(
            f"This Python has SQLite {sqlite3.sqlite_version}, but 3.35 or later is needed."
        )
    db = Database(path, "create" if create else "write", progress=progress)
    try:
        version = format_of(db)
        if version == 0 and not create:
            raise NoKnowledgeBaseError(f"{path} is empty.")
        if version < FORMAT_VERSION:
            upgrade(db)
            erasure.try_to_finish(db)
        if create:
            db.use_log()
    except BaseException:
        db.close()
        raise
    return db


def format_of(db: Database) -> int:
    """Returns the file's format, or 0 if it is empty. Refuses one that this release cannot read."""
    with db.reading():
        is_ours = db.value("PRAGMA application_id") == APPLICATION_ID
        version = int(db.value("PRAGMA user_version"))
        has_tables = db.value("SELECT 1 FROM sqlite_master WHERE tbl_name != '_sqlite_migrations'")
    if not is_ours and has_tables:
        raise PrecedentError(f"{db.path} is not a Precedent knowledge base. It was left as it was.")
    if version > FORMAT_VERSION:
        raise PrecedentError(
            f"{db.path} is from a newer release of Precedent (format {version}). "
            "Upgrade Precedent to open it."
        )
    return version if is_ours else 0


def upgrade(db: Database) -> None:
    """Brings the file to today's format, says so, and leaves a copy of it in its old one."""
    version = format_of(db)
    if 0 < version < FORMAT_VERSION and not db.is_writable():
        raise PrecedentError(
            f"{db.path} is of an older format, and cannot be upgraded since it or its folder is "
            "read-only. Open it once as a user who may change it, or use a copy in another folder."
        )
    with db.write_lock():
        version = format_of(db)  # Another process may have upgraded it meanwhile.
        if version == 0:
            _narrow_modes(db)
            db.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
            migrate(db)
        elif version < FORMAT_VERSION:
            _upgrade_leaving_copy(db, version)


def _upgrade_leaving_copy(db: Database, version: int) -> None:
    if db.size() > _LARGE_FILE_BYTES:
        db.warn(f"Upgrading {db.path}. This happens once, and may take minutes.")
    if _narrow_modes(db):
        db.warn(f"All users could read the files of {db.path}. Now only their owner can.")
    way_back = backup.old_copy(db.file, f"format-{version}")
    try:
        with backup.draft_copy(db, Path(f"{way_back}.partial"), like=db.file) as draft:
            backup.put_in_place(draft, way_back)
    except (OSError, DiskError) as error:
        raise PrecedentError(
            f"Cannot upgrade {db.path}, since no copy of it can be kept: {backup.cause(error)}. "
            "The release that wrote it still opens it."
        ) from error
    try:
        migrate(db)
    except BaseException:
        if format_of(db) == version:
            way_back.unlink()  # The old release's `forget` would not know of it.
        raise
    _remove_lock_files(db)
    db.warn(
        f"Upgraded {db.path} from format {version} to {FORMAT_VERSION}. Older releases cannot open "
        f"it, but they can open its copy {way_back.name} beside it, which is deleted after "
        f"{backup.OLD_COPY_DAYS} days, or as soon as something is forgotten."
    )


def _narrow_modes(db: Database) -> bool:
    """Keeps the files to their owner, unless somebody chose their mode. Says whether any was."""
    is_narrowed = False
    for ending in ("", "-wal", "-shm", "-wal.owner", "-wal.replaced"):
        for file in (Path(f"{db.file}{ending}"), Path(f"{db.file}-state{ending}")):
            with suppress(OSError):  # Only its owner may do this.
                if stat.S_IMODE(file.lstat().st_mode) == _OLD_DEFAULT_MODE:
                    file.chmod(0o600)
                    is_narrowed = True
    return is_narrowed


def _remove_lock_files(db: Database) -> None:
    for file in list(db.file.parent.glob(f"{glob.escape(db.file.name)}-*.lock")):
        db.lock(file.stem.removeprefix(f"{db.file.name}-")).remove_file()


def migrate(db: Database) -> None:
    """Changes the tables and their rows to today's format, in one transaction."""
    with db.writing():
        version = db.value("PRAGMA user_version")
        migrations.apply(db.tables)
        if version == 0:
            rebuild.mark_current(db)
        elif version < 3:
            repairs.repair(db, version)
        if version < 2:
            db.execute("ALTER TABLE comments DROP COLUMN code")
        for table in REPLACED_TABLES:
            db.execute(f"DROP TABLE IF EXISTS {table}")
