"""The sources that are followed: where each one's sync stands, and what it supplied."""

import json
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any

from bot import links
from bot.knowledge.database import ANY_OF, Database, listed
from bot.knowledge.records import to_column
from bot.models import SourceStatus

_MOST_FILES = 10


@dataclass
class Source:
    pk: int
    address: str
    project: str
    audience_given: bool
    cursor: dict[str, Any]
    round: int  # Goes up with each full sync; what an older round supplied was not seen again.


def followed(db: Database) -> list[str]:
    return db.column("SELECT address FROM sources WHERE project IS NOT NULL ORDER BY pk")


def source_at(db: Database, address: str) -> Source | None:
    row = db.execute("SELECT * FROM sources WHERE address = ?", address).fetchone()
    if not row:
        return None
    cursor = json.loads(row["cursor"] or "{}")
    return Source(
        row["pk"], row["address"], row["project"], row["audience_given"], cursor, row["round"]
    )


def free_project_name(db: Database, name: str, host: str) -> str:
    """A repository's name, with its host in front if another host's has taken it."""
    taken = db.value("SELECT 1 FROM sources WHERE project = ? COLLATE NOCASE", name)
    return f"{host}/{name}" if taken else name


def follow(db: Database, address: str, project: str) -> Source:
    insert = "INSERT INTO sources (address, project) VALUES (?, ?)"
    return Source(
        db.execute(insert, address, project).lastrowid or 0, address, project, False, {}, 0
    )


def save(db: Database, source: Source) -> None:
    db.execute(
        "UPDATE sources SET address = ?, audience_given = ?, cursor = ?, round = ? WHERE pk = ?",
        source.address,
        source.audience_given,
        json.dumps(source.cursor),
        source.round,
        source.pk,
    )


def note_result(db: Database, address: str, error: str | None) -> None:
    if error:
        db.execute("UPDATE sources SET last_error = ? WHERE address = ?", error, address)
    else:
        query = "UPDATE sources SET last_error = NULL, last_success = ? WHERE address = ?"
        db.execute(query, to_column(datetime.now(UTC).replace(microsecond=0)), address)


def note_supplied(db: Database, source: Source, pks: list[int]) -> None:
    rows = [(pk, source.pk, source.round) for pk in pks]
    db.execute_many("REPLACE INTO supplied VALUES (?, ?, ?)", rows)


def supplied_in_review(db: Database, source: Source, review_key: str, id_start: str) -> list[int]:
    return db.column(
        """SELECT comments.pk FROM reviews CROSS JOIN comments ON review_pk = reviews.pk
           CROSS JOIN supplied ON comment_pk = comments.pk
           WHERE key = ? AND source_pk = ? AND id GLOB ? || '*'""",
        review_key,
        source.pk,
        id_start,
    )


def not_seen_this_round(db: Database, source: Source) -> list[int]:
    query = "SELECT comment_pk FROM supplied WHERE source_pk = ? AND round < ?"
    return db.column(query, source.pk, source.round)


def knows_review(db: Database, review_key: str) -> bool:
    return bool(db.value("SELECT 1 FROM reviews WHERE key = ? AND review_title > ''", review_key))


def seed_marks(db: Database) -> dict[str, str | None]:
    """For each file taken from the drop folder, the size and time that it had then."""
    return dict(map(tuple, db.execute("SELECT address, cursor FROM sources WHERE project IS NULL")))


def note_seed(db: Database, path: str, mark: str, comments: int, error: str | None) -> None:
    db.execute("INSERT OR IGNORE INTO sources (address) VALUES (?)", path)
    db.execute(
        "UPDATE sources SET cursor = ?, comments = ? WHERE address = ?", mark, comments, path
    )
    note_result(db, path, error)


def drop_seeds(db: Database, paths: list[str]) -> None:
    db.execute(f"DELETE FROM sources WHERE project IS NULL AND address {ANY_OF}", listed(paths))


def unfollow(db: Database, address: str) -> None:
    db.execute("DELETE FROM sources WHERE address = ?", address)


def move_reviews(db: Database, old_address: str, new_address: str) -> None:
    """After a rename, reviews stay the same reviews, and forgotten ones stay forgotten."""
    old, new = (f"{links.link_key(address)}/" for address in (old_address, new_address))
    for table, column in (("reviews", "key"), ("tombstones", "review_key"), ("forgotten", "value")):
        db.execute(
            f"""UPDATE OR IGNORE {table} SET {column} = ?2 || substr({column}, length(?1) + 1)
                WHERE substr({column}, 1, length(?1)) = ?1""",
            old,
            new,
        )


def source_statuses(db: Database) -> list[SourceStatus]:
    rows = db.execute(
        """SELECT address, project, last_success, last_error, comments +
           (SELECT count(*) FROM supplied WHERE source_pk = pk) AS comments FROM sources"""
    )
    listed, by_folder = [], defaultdict(list)
    for source in (SourceStatus.model_validate(dict(row)) for row in rows):
        if source.project or source.last_error:
            listed.append(source)
        else:
            by_folder[str(PurePath(source.address).parent)].append(source)
    for folder, files in by_folder.items():
        # A Maildir in the drop folder is one source to its owner, not thousands.
        whole = {"address": folder, "comments": sum(file.comments for file in files)}
        listed += [files[-1].model_copy(update=whole)] if len(files) > _MOST_FILES else files
    return listed
