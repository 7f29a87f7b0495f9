"""Moves whole reviews and guides between projects, so that each has one set of readers."""

from typing import NamedTuple

from bot import links
from bot.knowledge.access.addresses import Addresses, is_named_by, repository_key, under
from bot.knowledge.access.projects import Project, Projects
from bot.knowledge.file.database import Database
from bot.knowledge.file.marks import clear_rule_if_edited, move_mark
from bot.knowledge.file.rows import REVIEW_FIELDS, comments_at, delete_comments
from bot.knowledge.index.update import index_comments, index_reviews

_REVIEWS = """SELECT reviews.pk, reviews.key, name FROM reviews
              JOIN projects ON projects.pk = reviews.project_pk"""
_OF_ITS_FORGE = ["repository_pk", "checked_at", "check_due_at"]


class StoredReview(NamedTuple):
    """A review's row, its link key, and the project that it lies in."""

    pk: int
    key: str
    project: str


def move_review(db: Database, review_pk: int, project_pk: int, key: str) -> None:
    """Files a review under this project and key. It joins a review that is there already."""
    twin_pk = db.value("SELECT pk FROM reviews WHERE key = ? AND project_pk = ?", key, project_pk)
    if twin_pk == review_pk:
        return
    comment_pks = db.column("SELECT pk FROM comments WHERE review_pk = ?", review_pk)
    if twin_pk:
        comment_pks += _join(db, review_pk, twin_pk)
    else:
        if db.value("SELECT project_pk FROM reviews WHERE pk = ?", review_pk) == project_pk:
            comment_pks = []  # The index knows no links.
        db.execute(
            "UPDATE reviews SET key = ?, repository_key = ?, project_pk = ? WHERE pk = ?",
            *(key, repository_key(key), project_pk, review_pk),
        )
    index_comments(db, set(comment_pks))


def reviews_with_key(db: Database, key: str) -> list[StoredReview]:
    """Returns the rows of a review, which has several if it lies in unrelated projects."""
    rows = db.execute(f"{_REVIEWS} WHERE reviews.key = ? ORDER BY reviews.pk", key)
    return [StoredReview(*row) for row in rows]


def reviews_elsewhere(db: Database, project: Project) -> list[StoredReview]:
    """Returns this project's reviews that lie in other projects.

    They share a link with one of its reviews, or lie under its repository.
    """
    addresses = Addresses(db)
    found = db.execute(
        f"""{_REVIEWS} WHERE project_pk != ?1 AND reviews.key IN
            (SELECT key FROM reviews WHERE project_pk = ?1 AND review_url IS NOT NULL)""",
        project.pk,
    ).fetchall()
    query = f"{_REVIEWS} WHERE {under('repository_key')} AND +project_pk != ?2"
    for key in addresses.keys_of(project.pk):
        rows = db.execute(query, key, project.pk).fetchall()
        found += [row for row in rows if addresses.project_of(row["key"]) == project.name]
    if not addresses.is_of_a_repository(project.pk):
        keys = "SELECT repository_key FROM reviews WHERE project_pk = ?"
        found += _named_after(db, project, f"repository_key IN ({keys})", project.pk)
    return sorted({StoredReview(*row) for row in found})


def gather_reviews(db: Database, projects: Projects, project: Project) -> None:
    """Moves a project's reviews into it, out of any project that more people may read.

    Each guide that was filed apart from its repository does the same.
    """
    if not project.is_open:
        take_reviews(db, projects, project, reviews_elsewhere(db, project))
    for pk, holder, origin in guides_filed_apart(db, projects):
        if origin.is_narrower_than(holder):
            home = projects.key_of(origin.name)
            db.execute("UPDATE OR IGNORE documents SET project_pk = ? WHERE pk = ?", home, pk)
            # It has stayed behind only if a copy was there already.
            db.execute("DELETE FROM documents WHERE project_pk != ? AND pk = ?", home, pk)


def origin_of_guide(db: Database, projects: Projects, url: str) -> Project | None:
    """Returns the project of the repository that a guide's link lies in, followed or not."""
    if owner := Addresses(db).project_of(links.link_key(url)):
        return projects.get(owner)
    file = links.file_in(url)
    if not file:
        return None
    return projects.get(file.repository, f"{links.host_of(url)}/{file.repository.lower()}")


def guides_filed_apart(db: Database, projects: Projects) -> list[tuple[int, Project, Project]]:
    """Returns the key, the project and the origin of each ingested guide where those two differ."""
    rows = db.execute(
        """SELECT documents.pk, name, url FROM documents JOIN projects ON projects.pk = project_pk
           WHERE repository_pk IS NULL"""
    ).fetchall()
    return [
        (pk, projects.get(name), origin)
        for pk, name, url in rows
        if (origin := origin_of_guide(db, projects, url)) and origin.name != name
    ]


def gather_by_name(db: Database, projects: Projects, project: Project) -> None:
    """Does so for a project with no review to tell where its repository is. It reads every link."""
    last_part = project.name.rpartition("/")[2].lower()
    take_reviews(
        db, projects, project, _named_after(db, project, "instr(repository_key, ?)", last_part)
    )


def _named_after(
    db: Database, project: Project, condition: str, value: object
) -> list[StoredReview]:
    """Returns other projects' reviews whose link names this one, and no known repository."""
    rows = db.execute(f"{_REVIEWS} WHERE {condition} AND +project_pk != ?", value, project.pk)
    named = [StoredReview(*row) for row in rows if is_named_by(project.name, row["key"])]
    addresses = Addresses(db)
    return [review for review in named if not addresses.project_of(review.key)]


def take_reviews(
    db: Database, projects: Projects, project: Project, reviews: list[StoredReview]
) -> None:
    """Moves those of the reviews into the project that it would show to fewer people."""
    for review in reviews:
        holder, target = projects.get(review.project), project
        if not project.is_narrower_than(holder):
            continue
        if project.has_hidden_reviews and not projects.shown(project).is_within(holder):
            target = projects.hidden_reviews_of(holder)  # It must return to its own readers.
        move_review(db, review.pk, projects.key_of(target.name), review.key)


def return_reviews(db: Database, projects: Projects, project: Project) -> None:
    """Moves reviews out of a project, back to their own repository's, if fewer may read that."""
    addresses = Addresses(db)
    query = "SELECT pk, key FROM reviews WHERE project_pk = ?"
    for pk, key in db.execute(query, project.pk).fetchall():
        owner = addresses.project_of(key)
        if owner and projects.get(owner).is_narrower_than(project):
            move_review(db, pk, projects.key_of(owner), key)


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
    names = REVIEW_FIELDS + _OF_ITS_FORGE
    reviews.update(twin_pk, {name: twin[name] or review[name] for name in names})
    db.execute("UPDATE comments SET review_pk = ? WHERE review_pk = ?", twin_pk, review_pk)
    reviews.delete(review_pk)
    index_reviews(db, [review_pk, twin_pk])
    return dropped
