"""Opens a knowledge base, and brings one of an older format up to date."""

from pathlib import Path

from bot.knowledge import erasure, repairs
from bot.knowledge.file import hunks
from bot.knowledge.file.database import Database
from bot.knowledge.file.schema import FORMAT_VERSION, migrations
from bot.knowledge.index import rebuild
from bot.logs import Progress

_LARGE_FILE_BYTES = 100_000_000


def open_database(path: Path, *, create: bool, progress: Progress) -> Database:
    """Returns a connection to the file, in today's format."""
    db = Database(path, create=create, progress=progress)
    try:
        if db.value("PRAGMA user_version") < FORMAT_VERSION:
            _migrate(db, progress)
    except BaseException:
        db.close()
        raise
    return db


def _migrate(db: Database, progress: Progress) -> None:
    with db.writing():
        version = db.value("PRAGMA user_version")
        if 0 < version < FORMAT_VERSION and db.path.stat().st_size > _LARGE_FILE_BYTES:
            db.warn(f"Upgrading {db.path}. This happens once, and may take minutes.")
        migrations.apply(db.tables)
        if version < 2:
            hunks.replace_code_column(db, progress)
        if version == 0:
            rebuild.mark_current(db)
        if version == 1:
            repairs.repair_format_1(db)
    erasure.try_to_finish(db)
