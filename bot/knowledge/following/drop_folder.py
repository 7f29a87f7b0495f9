"""Remembers the files taken from the drop folder: the rows of `sources` that have no project."""

from collections import defaultdict
from pathlib import PurePath

from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.following.sources import note_result
from bot.models import SourceStatus

_IS_FILE = "project IS NULL"
_MOST_FILES_LISTED = 10


def seed_signatures(db: Database) -> dict[str, str | None]:
    """Returns, for each file taken from the drop folder, the size and time that it had then."""
    return {row["address"]: row["cursor"] for row in db.table("sources").rows_where(_IS_FILE)}


def note_seed(db: Database, path: str, mark: str, comments: int, error: str | None) -> None:
    """Records that a file with this size and time was read, and what came of it."""
    table = db.table("sources")
    table.insert({"address": path}, ignore=True)
    for row in list(table.rows_where("address = ?", [path])):
        table.update(row["pk"], {"cursor": mark, "comments": comments})
    note_result(db, path, error)


def drop_seeds(db: Database, paths: list[str]) -> None:
    """Stops listing files that have left the folder. Their comments stay."""
    db.table("sources").delete_where(f"{_IS_FILE} AND address {ANY_OF}", [json_list(paths)])


def statuses(db: Database) -> list[SourceStatus]:
    """Returns a status for each file, or one for a whole folder of many, such as a Maildir."""
    found = []
    by_folder = defaultdict(list)
    columns = "address, project, comments, last_success, last_error"
    for row in db.table("sources").rows_where(_IS_FILE, select=columns, order_by="pk"):
        file = SourceStatus.model_validate(row)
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
