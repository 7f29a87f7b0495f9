"""Remembers the files that were taken from the drop folder."""

from collections import defaultdict
from datetime import UTC, datetime
from pathlib import PurePath

from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.file.rows import to_column
from bot.models import SourceStatus

_MOST_FILES_LISTED = 10


class DroppedFiles:
    """Reads and writes the files' rows."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def signatures(self) -> dict[str, str | None]:
        """Returns, for each file, the size and time that it had when it was read."""
        return dict(map(tuple, self._db.execute("SELECT path, signature FROM dropped_files")))

    def note(self, path: str, signature: str, comments: int, error: str | None) -> None:
        """Records that a file with this size and time was read, and what came of it."""
        success = None if error else to_column(datetime.now(UTC).replace(microsecond=0))
        self._db.execute(
            """INSERT INTO dropped_files (path, signature, comments, last_error, last_success)
               VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET signature = ?2, comments = ?3,
               last_error = ?4, last_success = coalesce(?5, last_success)""",
            *(path, signature, comments, error, success),
        )

    def drop(self, paths: list[str]) -> None:
        """Stops listing files that have left the folder. Their comments stay."""
        self._db.execute(f"DELETE FROM dropped_files WHERE path {ANY_OF}", json_list(paths))

    def statuses(self) -> list[SourceStatus]:
        """Returns a status for each file, or one for a whole folder of many, such as a Maildir."""
        found = []
        by_folder = defaultdict(list)
        for row in self._db.execute("SELECT path AS address, * FROM dropped_files ORDER BY rowid"):
            file = SourceStatus(project=None, **row)
            if file.last_error:
                found.append(file)
            else:
                by_folder[str(PurePath(file.address).parent)].append(file)
        for folder, files in by_folder.items():
            if len(files) > _MOST_FILES_LISTED:
                comments = sum(file.comments for file in files)
                found.append(files[-1].model_copy(update={"address": folder, "comments": comments}))
            else:
                found += files
        return found
