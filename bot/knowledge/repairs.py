"""Mends what release 0.1.0 stored, in the transaction that upgrades its file."""

from bot import links
from bot.identity import fold
from bot.knowledge import erasure
from bot.knowledge.access.moves import gather_reviews, move_review, reindex_comments
from bot.knowledge.access.projects import Project, Projects
from bot.knowledge.access.restrictions import restrictions
from bot.knowledge.file import hunks
from bot.knowledge.file.database import Database
from bot.knowledge.file.rows import comments_at
from bot.knowledge.index.update import index_reviews
from bot.redaction import redact, redact_link

_LINK_COLUMNS = {"url", "review_url"}


def repair_format_1(db: Database) -> None:
    """Takes out stored secrets, joins doubled projects, and closes restricted reviews' copies."""
    _redact_reviews(db)
    _redact_comments(db)
    _redact_exclusions(db)
    _redact_columns(db, "sources", ["last_error"])
    _note_addresses(db)
    _join_spellings(db)
    for project, channels in restrictions(db).items():
        if channels:
            gather_reviews(db, project)
    # Free pages may hold secrets even where no row does, and the hunks have left many.
    erasure.schedule(db, "upgrade")


def _redact_columns(db: Database, table: str, columns: list[str]) -> list[int]:
    """Redacts these columns of every row, and returns the keys of the rows that changed."""
    changes: dict[int, dict[str, str]] = {}
    for rowid, *texts in db.execute(f"SELECT rowid, {', '.join(columns)} FROM {table}"):
        for column, text in zip(columns, texts, strict=True):
            clean = redact_link if column in _LINK_COLUMNS else redact
            if text and clean(text) != text:
                changes.setdefault(rowid, {})[column] = clean(text)
    for rowid, values in changes.items():
        db.table(table).update(rowid, values)
    return list(changes)


def _redacted_key(key: str) -> str:
    """Redacts a review key, which is a name or a link without its scheme."""
    if key.startswith(("named ", "mid:", "mailto:")):
        return redact(key)
    return redact_link(f"https://{key}").removeprefix("https://").rstrip("/")


def _redact_reviews(db: Database) -> None:
    columns = ["review_url", "review_title", "review_description"]
    index_reviews(db, _redact_columns(db, "reviews", columns))
    query = "SELECT reviews.pk, key, name FROM reviews JOIN projects ON projects.pk = project_pk"
    for pk, key, project in db.execute(query).fetchall():
        if _redacted_key(key) != key:
            move_review(db, pk, project, _redacted_key(key))


def _redact_comments(db: Database) -> None:
    pks = {*_redact_columns(db, "comments", ["url", "body"]), *hunks.rewrite(db, redact)}
    reindex_comments(db, pks)
    # A comment keeps its id. The one that its source would be given today leads to it too.
    for pk in pks:
        comment = comments_at(db, [pk])[pk]
        if not comment.has_source_id and comment.derived_id() != comment.id:
            db.table("aliases").insert({"id": comment.derived_id(), "comment_pk": pk}, ignore=True)


def _redact_exclusions(db: Database) -> None:
    _redact_columns(db, "tombstones", ["url"])
    for key in db.column("SELECT DISTINCT review_key FROM tombstones"):
        query = "UPDATE tombstones SET review_key = ?1 WHERE review_key = ?2 AND ?1 != ?2"
        db.execute(query, _redacted_key(key), key)
    for mark in db.column("SELECT value FROM forgotten WHERE kind = 'review'"):
        clean = redact(mark) if " named " in mark else _redacted_key(mark)
        query = "UPDATE OR REPLACE forgotten SET value = ? WHERE kind = 'review' AND value = ?"
        db.execute(query, clean, mark)


def _note_addresses(db: Database) -> None:
    """Fills `addresses`. A project that is named unlike its repository has its first name."""
    addresses = db.table("addresses")
    sources = db.execute("SELECT address, project FROM sources WHERE project > ''").fetchall()
    for address, project in sources:
        host = links.host_of(address)
        first_name = project.removeprefix(f"{host}/")
        if not links.names_project(address, first_name):
            earlier = {"address": f"https://{host}/{first_name}", "project": project}
            addresses.insert(earlier, ignore=True)
    for address, project in sources:
        addresses.insert({"address": address, "project": project}, replace=True)


def _join_spellings(db: Database) -> None:
    """Joins projects whose names differ only in letter case, unless that would add readers."""
    projects = Projects(db)
    for name in {fold(name) for name in restrictions(db)}:
        spellings = projects.spellings(name)
        kept = max(spellings, key=lambda project: bool(project.channels), default=None)
        for project in spellings:
            if kept and project != kept and kept.is_within(project):
                _empty_into(db, project, kept)


def _empty_into(db: Database, project: Project, kept: Project) -> None:
    pk = db.value("SELECT pk FROM projects WHERE name = ?", project.name)
    reviews = db.execute("SELECT pk, key FROM reviews WHERE project_pk = ?", pk).fetchall()
    for review_pk, key in reviews:
        move_review(db, review_pk, kept.name, key)
    for table in ("sources", "addresses", "tombstones"):
        db.execute(f"UPDATE {table} SET project = ? WHERE project = ?", kept.name, project.name)
    db.table("projects").delete(pk)
