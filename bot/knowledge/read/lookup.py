"""Finds the one comment or review that a user means by a name."""

from collections.abc import Callable, Iterator

from bot import links
from bot.errors import AmbiguousNameError, NotFoundError
from bot.knowledge.access.addresses import Addresses
from bot.knowledge.access.projects import Projects, visible
from bot.knowledge.access.resolver import meant_among
from bot.knowledge.file.database import Database, json_list
from bot.knowledge.file.rows import FROM_COMMENTS, comments_where, comments_with_id
from bot.knowledge.store.exclusions import review_identity
from bot.models import Comment, Review, Viewer
from bot.redaction import redact_link

_MOST_CHOICES = 5


def find_comment(
    db: Database,
    name: str,
    project: str | None = None,
    is_visible: Callable[[int], bool] = lambda pk: True,
) -> tuple[int, Comment]:
    """Returns the key and the comment that has this id, former id or link.

    `is_visible` takes a comment's key. A comment that it refuses is treated as absent.
    """
    name = redact_link(name)
    for found in _comments_named(db, name):
        shown = {pk: comment for pk, comment in found.items() if is_visible(pk)}
        meant = meant_among(db, project, (comment.project for comment in shown.values()))
        matches = [(pk, comment) for pk, comment in shown.items() if comment.project in meant]
        if len(matches) == 1:
            return matches[0]
        if matches:
            choices = [f"{comment.id} in {comment.project}" for _, comment in matches]
            raise AmbiguousNameError(f"That could be {' or '.join(choices[:_MOST_CHOICES])}.")
    raise NotFoundError(f"No comment has the id or link {name}.")


def is_visible_to(db: Database, viewer: Viewer) -> Callable[[int], bool]:
    """Returns a test of whether the viewer may see the comment that has a key."""
    projects = visible(viewer, Projects(db).all())
    query = f"SELECT project_pk {FROM_COMMENTS} WHERE comments.pk = ?"
    return lambda pk: db.value(query, pk) in projects


def _comments_named(db: Database, name: str) -> Iterator[dict[int, Comment]]:
    """Yields the results of each way to look, the quickest first."""
    yield comments_with_id(db, name)
    if ":" in name or "/" in name:
        current = Addresses(db).current_link(name)
        key = links.link_key(current)
        yield comments_where(db, "key = ? AND url IN (?, ?)", key, name, current)
        yield comments_where(db, "url IN (?, ?)", name, current)


def find_review(db: Database, name: str, project: str | None = None) -> dict[int, Review]:
    """Returns the rows, by key, of the review that has this link, name or title."""
    addresses = Addresses(db)
    name = redact_link(name)
    names: list[str] = []
    if not links.host_of(name):
        named_project, names = links.review_names(name)
        project = project or named_project
    rows = db.execute(
        f"""SELECT reviews.*, name AS project FROM reviews JOIN projects ON projects.pk = project_pk
            WHERE key = ?1 OR review IN (SELECT value FROM json_each(?2)) OR review_title = ?3
            OR reviews.pk IN (SELECT review_pk {FROM_COMMENTS}
                              WHERE review_url IS NULL AND url = ?3)""",
        links.link_key(addresses.current_link(name)),
        json_list(names),
        name,
    ).fetchall()
    meant = meant_among(db, project, (row["project"] for row in rows))
    found = {
        row["pk"]: addresses.with_current_links(Review.model_validate(dict(row)))
        for row in rows
        if row["project"] in meant
    }
    if not found:
        raise NotFoundError(f"There is no review {name}.")
    if len({review_identity(review) for review in found.values()}) > 1:
        choices = sorted({review_label(review) for review in found.values()})
        raise AmbiguousNameError(f"{name} could be {' or '.join(choices[:_MOST_CHOICES])}.")
    return found


def review_label(review: Review) -> str:
    """Names a review by its project and its link, name or title."""
    label = review.review_url or review.review or review.review_title or ""
    return f"{review.project} {label}".strip()
