"""Taking things out for good, and letting them in again."""

from dataclasses import dataclass, field

from bot import links
from bot.errors import PrecedentError, UsageError
from bot.knowledge.database import ANY_OF, Database, listed
from bot.knowledge.exclusions import person_digest, review_mark
from bot.knowledge.indexing import WORD_INDEXES, index_reviews
from bot.knowledge.records import FROM_COMMENTS, comments_where, comments_with_id
from bot.knowledge.store import storing
from bot.knowledge.words import any_phrase
from bot.models import Review, digest, person_key
from bot.text.terms import bare_terms


@dataclass(frozen=True)
class Target:
    """What to forget. Beside a review or a comment, `project` only says which is meant."""

    project: str | None = None
    review: str | None = None
    comment: str | None = None
    author: str | None = None

    def __post_init__(self) -> None:
        named = [name for name in (self.review, self.comment, self.author) if name]
        if len(named) > 1 or not (named or self.project) or (self.author and self.project):
            raise UsageError(
                "Name one thing to forget: --project, --review, --comment or --author."
            )


@dataclass
class Removal:
    """What forgetting a target would take out."""

    label: str
    rules: list[tuple[str, str]] = field(default_factory=list)
    comment_pks: list[int] = field(default_factory=list)
    review_pks: list[int] = field(default_factory=list)
    described_pks: list[int] = field(default_factory=list)


def plan(db: Database, target: Target) -> Removal:
    if target.author:
        return _plan_author(db, target.author)
    if target.comment:
        return _plan_comment(db, target, target.comment)
    if target.review:
        removal = _plan_review(db, target, target.review)
    else:
        project = db.execute("SELECT * FROM projects WHERE name = ?", target.project).fetchone()
        if not project:
            raise PrecedentError(f"There is no project {target.project}. See `precedent status`.")
        removal = Removal(f"the project {project['name']}")
        removal.rules = [("project", project["name"].casefold())]
        removal.review_pks = db.column("SELECT pk FROM reviews WHERE project_pk = ?", project["pk"])
    query = f"SELECT pk FROM comments WHERE review_pk {ANY_OF}"
    removal.comment_pks = db.column(query, listed(removal.review_pks))
    return removal


def _plan_author(db: Database, name: str) -> Removal:
    key = person_key(name)
    people = db.execute("SELECT handle, name FROM people").fetchall()
    handles = {handle for handle, full in people if key in (person_key(handle), person_key(full))}
    authors = db.column("SELECT DISTINCT review_author FROM reviews WHERE review_author > ''")
    handles |= {author for author in authors if person_key(author) == key}
    if not handles:
        raise PrecedentError(f"Nothing here is by {name}.")
    # Mail knows by their full name the person whom a forge knows by a handle.
    names = handles | {full for handle, full in people if handle in handles and full}
    keys = set(map(person_key, names))
    names |= {handle for handle, _ in people if person_key(handle) in keys}
    spelled = listed(names)
    return Removal(
        f"everything by {', '.join(sorted(names))}",
        rules=[("author", person_digest(each)) for each in names],
        comment_pks=db.column(f"SELECT pk FROM comments WHERE author {ANY_OF}", spelled),
        described_pks=db.column(f"SELECT pk FROM reviews WHERE review_author {ANY_OF}", spelled),
    )


def _plan_comment(db: Database, target: Target, name: str) -> Removal:
    found = comments_with_id(db, name) or comments_where(db, "url = ?", name)
    found = {pk: c for pk, c in found.items() if links.names_project(c.project, target.project)}
    if not found:
        raise PrecedentError(f"No comment has the id or link {name}.")
    if len(found) > 1:
        choices = ", ".join(f"{c.id} in {c.project}" for c in list(found.values())[:5])
        raise UsageError(f"{name} could be {choices}. Give one id, and --project if need be.")
    ((pk, comment),) = found.items()
    opening = " ".join(comment.body.split())[:80]
    return Removal(f'{comment.author}: "{opening}" ({comment.url})', comment_pks=[pk])


def _plan_review(db: Database, target: Target, name: str) -> Removal:
    is_link = bool(links.host_of(name))
    project, names = (None, []) if is_link else links.review_names(name)
    rows = db.execute(
        f"""SELECT reviews.*, name AS project FROM reviews JOIN projects ON projects.pk = project_pk
            WHERE key = ?1 OR review {ANY_OF.replace("?", "?2")} OR review_title = ?3 OR reviews.pk
            IN (SELECT review_pk {FROM_COMMENTS} WHERE review_url IS NULL AND url = ?3)""",
        links.link_key(name),
        listed(names),
        name,
    )
    found = {
        row["pk"]: Review.model_validate(dict(row))
        for row in rows
        if links.names_project(row["project"], target.project or project)
    }
    labels = sorted({f"{r.project} {r.review_url or r.review or name}" for r in found.values()})
    marks = {review_mark(review) for review in found.values()}
    if not found:
        raise PrecedentError(f"There is no review {name}.")
    if len(marks) > 1:
        raise UsageError(f"{name} could be {' or '.join(labels)}. Give its link, or add --project.")
    return Removal(f"the review {labels[0]}", [("review", marks.pop())], review_pks=list(found))


def forget(db: Database, target: Target) -> int:
    # One transaction, planned afresh: a sync may have added more since the operator looked.
    with storing(db) as batch:
        removal = plan(db, target)
        # A person's handle and name are forgotten together, and let in again together.
        together = digest(*sorted(removal.rules))
        db.execute_many(
            "REPLACE INTO forgotten VALUES (?, ?, ?)", [(*rule, together) for rule in removal.rules]
        )
        batch.remove(removal.comment_pks, buried_as="forgotten" if target.comment else None)
        db.execute(f"DELETE FROM reviews WHERE pk {ANY_OF}", listed(removal.review_pks))
        db.execute(
            f"UPDATE reviews SET review_author = NULL, review_description = NULL WHERE pk {ANY_OF}",
            listed(removal.described_pks),
        )
        index_reviews(db, removal.review_pks + removal.described_pks)
        for kind, value in removal.rules:
            if kind == "project":
                db.execute("DELETE FROM sources WHERE project = ? COLLATE NOCASE", value)
                db.execute("DELETE FROM tombstones WHERE project = ? AND NOT forgotten", value)
    with db.writing():
        drop_leftovers(db)
    db.compact()
    return len(removal.comment_pks)


def drop_leftovers(db: Database) -> None:
    """Removes the names, paths and words that no comment has any more."""
    for table, column, source in (("people", "handle", "author"), ("paths", "path", "path")):
        db.execute(
            f"""DELETE FROM {table} WHERE pk IN (SELECT pk FROM {table} WHERE project_pk || ' ' ||
                {column} NOT IN (SELECT project_pk || ' ' || {source} {FROM_COMMENTS}
                                 WHERE {source} IS NOT NULL) )"""
        )
    for table in (*WORD_INDEXES, "change_words"):
        db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
    query = "SELECT 1 FROM prose_words WHERE prose_words MATCH ?"
    words = db.column("SELECT word FROM vocabulary")
    unused = [word for word in words if not db.value(query, any_phrase([bare_terms(word)]))]
    db.execute(f"DELETE FROM vocabulary WHERE word {ANY_OF}", listed(unused))


def undo(db: Database, target: Target) -> None:
    with db.writing():
        if target.comment:
            lifted = _undo_comment(db, target)
        else:
            rules = _rules_named(db, target)
            db.execute_many(
                """DELETE FROM forgotten WHERE together =
                   (SELECT together FROM forgotten WHERE kind = ? AND value = ?)""",
                rules,
            )
            lifted = len(rules)
        if not lifted:
            raise PrecedentError("Nothing by that name has been forgotten.")
        # Sources start over, or they would never offer it again.
        db.execute("UPDATE sources SET cursor = NULL")


def _undo_comment(db: Database, target: Target) -> int:
    stones = db.execute(
        "SELECT project, url, wording FROM tombstones WHERE forgotten AND ? IN (id, url)",
        target.comment,
    )
    meant = [
        tuple(stone) for stone in stones if links.names_project(stone["project"], target.project)
    ]
    db.execute_many("DELETE FROM tombstones WHERE project = ? AND url = ? AND wording = ?", meant)
    return len(meant)


def _rules_named(db: Database, target: Target) -> list[tuple[str, str]]:
    rules = list(map(tuple, db.execute("SELECT kind, value FROM forgotten")))
    if target.author:
        return [rule for rule in rules if rule == ("author", person_digest(target.author))]
    if not target.review:
        return [rule for rule in rules if rule == ("project", (target.project or "").casefold())]
    project, names = links.review_names(target.review.casefold())
    project = target.project or project

    def is_meant(mark: str) -> bool:
        if link := links.review_in(f"https://{mark}"):
            is_in = not link.repository or links.names_project(link.repository, project)
            if is_in and link.name.casefold() in map(str.casefold, names):
                return True
        owner, _, name = mark.partition(" named ")
        is_named = name in names and links.names_project(owner, project)
        return is_named or mark == links.link_key(target.review or "")

    meant = [(kind, value) for kind, value in rules if kind == "review" and is_meant(value)]
    if len(meant) > 1:
        raise UsageError(f"{target.review} could be {' or '.join(value for _, value in meant)}.")
    return meant
