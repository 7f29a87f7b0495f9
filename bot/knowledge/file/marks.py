"""Stores maintainers' marks: that a remark is the rule, or that it is outdated."""

from collections.abc import Collection
from datetime import UTC, date, datetime

from bot.identity import normalized_body, person_key
from bot.knowledge.file.database import Database
from bot.knowledge.file.rows import to_column
from bot.models import Comment
from bot.models.marks import Mark

_VERSION = "marks_version"


def load_marks(db: Database) -> dict[int, Mark]:
    """Returns every mark, by its comment's key."""
    rows = db.execute("SELECT comment_pk, standing, marked_by, marked_at, covers_before FROM marks")
    return {
        pk: Mark(pk, standing, by, datetime.fromisoformat(at), end and date.fromisoformat(end))
        for pk, standing, by, at, end in rows
    }


def version(db: Database) -> int:
    """Returns a number that grows whenever a mark is set or cleared."""
    return int(db.meta(_VERSION) or 0)


def set_mark(
    db: Database, pk: int, standing: str | None, by: str, covers_before: date | None = None
) -> None:
    """Replaces a comment's mark. None clears it."""
    db.table("marks").delete_where("comment_pk = ?", [pk])
    if standing:
        at = to_column(datetime.now(UTC))
        row = {"comment_pk": pk, "standing": standing, "marked_by": by, "marked_at": at}
        db.table("marks").insert(row | {"covers_before": covers_before and str(covers_before)})
    _note_change(db)


def move_mark(db: Database, from_pk: int, to_pk: int) -> None:
    """Hands a merged copy's mark to the comment that stays. Of two marks the later one holds."""
    db.execute(
        """UPDATE OR REPLACE marks SET comment_pk = ?2 WHERE comment_pk = ?1
           AND marked_at > coalesce((SELECT marked_at FROM marks WHERE comment_pk = ?2), '')""",
        from_pk,
        to_pk,
    )


def carry_marks(present: Database, restored: Database, *, knows_all: bool) -> None:
    """Gives each comment of an older copy the mark that it has now.

    If the present file `knows_all` that was decided, a mark that it lacks was cleared.
    """
    names = "SELECT id, url FROM comments WHERE pk = ?"
    key = "SELECT pk FROM comments WHERE id = ? AND url = ?"
    for pk in load_marks(restored) if knows_all else []:
        if present.value(key, *restored.execute(names, pk).fetchone()):
            restored.execute("DELETE FROM marks WHERE comment_pk = ?", pk)
    columns = "standing, marked_by, marked_at, covers_before"
    query = f"SELECT id, url, body, {columns} FROM marks JOIN comments ON pk = comment_pk"
    for row in present.execute(query):
        restored.execute(
            f"""REPLACE INTO marks (comment_pk, {columns})
                SELECT pk, ?4, ?5, ?6, ?7 FROM comments
                WHERE id = ?1 AND url = ?2 AND (body = ?3 OR ?4 = 'outdated')""",
            *row,
        )
    _note_change(restored)


def clear_rule_if_edited(db: Database, pk: int, before: Comment, after: Comment) -> None:
    """Clears a rule whose words have changed, since no maintainer has seen the new ones."""
    if before.body != after.body and _is_edited(before, after):
        db.execute("DELETE FROM marks WHERE comment_pk = ? AND standing = 'rule'", pk)


def forget_maintainer(db: Database, names: Collection[str]) -> None:
    """Takes a person's names off the marks that they set."""
    keys = set(map(person_key, names))
    for pk, mark in load_marks(db).items():
        if mark.by and person_key(mark.by) in keys:
            db.table("marks").update(pk, {"marked_by": None})
            _note_change(db)


def _is_edited(before: Comment, after: Comment) -> bool:
    if before.quoted:
        return False  # A quotation gives way to more of the same remark.
    if before.has_source_id:
        return before.body.split() != after.body.split()
    return normalized_body(before.body) != normalized_body(after.body)


def _note_change(db: Database) -> None:
    db.set_meta(_VERSION, version(db) + 1)
