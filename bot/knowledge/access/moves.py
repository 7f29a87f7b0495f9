"""Moves whole reviews between projects, so that a review has one set of readers."""

from collections.abc import Collection

from bot.identity import fold
from bot.knowledge.access.projects import Projects, Repositories, stored_key
from bot.knowledge.file.database import Database
from bot.knowledge.file.marks import clear_rule_if_edited, move_mark
from bot.knowledge.file.rows import REVIEW_FIELDS, comments_at, delete_comments
from bot.knowledge.index.ahead import NOTHING_AHEAD, Analyses
from bot.knowledge.index.update import index_comments, index_reviews

_INDEXED_AT_ONCE = 2000


def reindex_comments(
    db: Database, pks: Collection[int], analyses: Analyses = NOTHING_AHEAD
) -> None:
    """Brings the index up to date for any number of comments, a bounded number at a time."""
    ordered = sorted(pks)
    for start in range(0, len(ordered), _INDEXED_AT_ONCE):
        index_comments(db, ordered[start : start + _INDEXED_AT_ONCE], analyses)


def move_review(db: Database, review_pk: int, project: str, key: str) -> None:
    """Files a review under this project and key. It joins a review that is there already."""
    project_pk = stored_key(db, project)
    comment_pks = db.column("SELECT pk FROM comments WHERE review_pk = ?", review_pk)
    twin_pk = db.value("SELECT pk FROM reviews WHERE key = ? AND project_pk = ?", key, project_pk)
    if twin_pk == review_pk:
        return
    if twin_pk:
        comment_pks += _join(db, review_pk, twin_pk)
    else:
        db.table("reviews").update(review_pk, {"key": key, "project_pk": project_pk})
    reindex_comments(db, set(comment_pks))


def reviews_elsewhere(db: Database, project: str) -> list[tuple[int, str, str]]:
    """Returns key, link key and project of this project's reviews that other projects hold.

    They share a link with one of its reviews, or lie under its repository.
    """
    repositories = Repositories(db)
    rows = db.execute(
        """SELECT reviews.pk, key, name, review_url FROM reviews
           JOIN projects ON projects.pk = project_pk"""
    ).fetchall()
    own_keys = {key for _, key, name, link in rows if link and fold(name) == fold(project)}
    was_followed = bool(repositories.keys_of(project))
    found = []
    for pk, key, name, _ in rows:
        if fold(name) == fold(project):
            continue
        is_under = was_followed and fold(repositories.project_of(key) or "") == fold(project)
        if is_under or key in own_keys:
            found.append((pk, key, name))
    return found


def gather_reviews(db: Database, name: str) -> None:
    """Moves a project's reviews into it, out of any project that more people may read."""
    projects = Projects(db)
    project = projects.get(name)
    for pk, key, holder in reviews_elsewhere(db, name):
        if project.is_narrower_than(projects.get(holder)):
            move_review(db, pk, project.name, key)


def return_reviews(db: Database, name: str) -> None:
    """Moves reviews out of a project, back to their own repository's, if fewer may read that."""
    projects, repositories = Projects(db), Repositories(db)
    project = projects.get(name)
    query = "SELECT pk, key FROM reviews WHERE project_pk = ?"
    for pk, key in db.execute(query, stored_key(db, project.name)).fetchall():
        owner = repositories.project_of(key)
        if owner and projects.get(owner).is_narrower_than(project):
            move_review(db, pk, projects.get(owner).name, key)


def _join(db: Database, review_pk: int, twin_pk: int) -> list[int]:
    """Empties a review into its twin. Returns the keys of the doubled comments that gave way."""
    pairs = db.execute(
        """SELECT one.pk, other.pk, coalesce(one.updated_at, '') > coalesce(other.updated_at, '')
           FROM comments AS one JOIN comments AS other ON other.id = one.id
           WHERE one.review_pk = ? AND other.review_pk = ?""",
        review_pk,
        twin_pk,
    ).fetchall()
    dropped = []
    for moving, staying, is_newer in pairs:
        kept, gone = (moving, staying) if is_newer else (staying, moving)
        for table in ("aliases", "supplied"):
            query = f"UPDATE OR IGNORE {table} SET comment_pk = ? WHERE comment_pk = ?"
            db.execute(query, kept, gone)
        copies = comments_at(db, [kept, gone])
        clear_rule_if_edited(db, gone, copies[gone], copies[kept])
        move_mark(db, gone, kept)
        dropped.append(gone)
    delete_comments(db, dropped)
    reviews = db.table("reviews")
    review, twin = reviews.get(review_pk), reviews.get(twin_pk)
    reviews.update(twin_pk, {name: twin[name] or review[name] for name in REVIEW_FIELDS})
    db.execute("UPDATE comments SET review_pk = ? WHERE review_pk = ?", twin_pk, review_pk)
    reviews.delete(review_pk)
    index_reviews(db, [review_pk, twin_pk])
    return dropped
