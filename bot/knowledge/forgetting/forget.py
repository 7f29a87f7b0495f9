"""Takes things out for good."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from bot.errors import NotFoundError, PrecedentError
from bot.identity import digest, fold, person_digest, person_key
from bot.knowledge import erasure
from bot.knowledge.access.moves import reviews_elsewhere
from bot.knowledge.access.projects import Projects, Repositories
from bot.knowledge.file import marks
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.file.rows import comments_at
from bot.knowledge.forgetting import undo
from bot.knowledge.index.update import index_reviews
from bot.knowledge.read import lookup
from bot.knowledge.state.store import State
from bot.knowledge.state.traces import Traces
from bot.knowledge.store.exclusions import Exclusions, page_digest, review_identity
from bot.knowledge.store.placement import remember_homes
from bot.knowledge.store.writer import storing
from bot.models import ForgetTarget, Removal


@dataclass
class _Plan:
    """The rows that forgetting a target deletes, and the rules that keep it out."""

    label: str
    rules: list[tuple[str, str]] = field(default_factory=list)
    comment_pks: list[int] = field(default_factory=list)
    review_pks: list[int] = field(default_factory=list)
    described_pks: list[int] = field(default_factory=list)  # They lose author and description.
    project: str | None = None
    people: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # By which a question might name it.
    is_repeat: bool = False

    def removal(self) -> Removal:
        return Removal(
            label=self.label, comments=len(self.comment_pks), already_forgotten=self.is_repeat
        )


def plan(db: Database, target: ForgetTarget) -> Removal:
    """Says what forgetting the target would remove, and changes nothing."""
    with db.reading():
        return _plan(db, target).removal()


def forget(db: Database, state: State, target: ForgetTarget) -> Removal:
    """Removes the target, keeps it out from now on, and erases its traces from both files."""
    # One transaction, planned afresh: a sync may have added more since the operator looked.
    with storing(db) as batch:
        planned = _plan(db, target)
        if not planned.is_repeat:
            _delete_traces(db, state, planned)
            _add_rules(db, planned.rules)
            remember_homes(db, planned.review_pks, planned.project)
            batch.remove(planned.comment_pks, buried_as="forgotten" if target.comment else None)
            _delete_reviews(db, planned)
            if planned.project:
                _delete_sources(db, planned.project)
            erasure.schedule(db, _job_name(target))
    try:
        erasure.finish(db)
        state.erase_conversations()  # An answer that was under way may have added one.
    except PrecedentError as error:
        raise PrecedentError(
            "It is removed and no longer quoted, but its words are still in the file. "
            f"Forget it again to finish. {error}"
        ) from error
    return planned.removal()


def _job_name(target: ForgetTarget) -> str:
    return digest(target.project, target.review, target.comment, target.author)


def _plan(db: Database, target: ForgetTarget) -> _Plan:
    try:
        if target.author:
            return _plan_author(db, target.author)
        if target.comment:
            return _plan_comment(db, target.comment, target.project)
        if target.review:
            return _plan_review(db, target.review, target.project)
        return _plan_project(db, target.project or "")
    except NotFoundError:
        if _job_name(target) not in erasure.due(db) and not undo.is_forgotten(db, target):
            raise
    name = target.author or target.comment or target.review or target.project or ""
    return _Plan(name, is_repeat=True)


def _plan_author(db: Database, name: str) -> _Plan:
    people = db.execute(
        """SELECT coalesce(author, ''), coalesce(author_name, '') FROM comments
           UNION SELECT review_author, '' FROM reviews WHERE review_author > ''"""
    ).fetchall()

    def names_of(keys: set[str]) -> set[str]:
        """Returns both names of everybody who has one of these."""
        names = set()
        for handle, full_name in people:
            if keys & {person_key(handle), person_key(full_name)}:
                names.update([handle, full_name])
        return {each for each in names if person_key(each)}

    names = names_of({person_key(name)} - {""})
    if not names:
        raise NotFoundError(f"Nothing here is by {name}.")
    # Mail knows by their full name the person whom a forge knows by a handle.
    names = names_of(set(map(person_key, names)))
    spelled = json_list(names)
    by_person = f"SELECT pk FROM comments WHERE author {ANY_OF} OR author_name {ANY_OF}"
    return _Plan(
        f"everything by {', '.join(sorted(names))}",
        rules=[("author", person_digest(each)) for each in names],
        comment_pks=db.column(by_person, spelled, spelled),
        described_pks=db.column(f"SELECT pk FROM reviews WHERE review_author {ANY_OF}", spelled),
        people=sorted(names),
        names=sorted(names),
    )


def _plan_comment(db: Database, name: str, project: str | None) -> _Plan:
    pk, comment = lookup.find_comment(db, name, project)
    copies = db.column(
        """SELECT comments.pk FROM comments JOIN reviews ON reviews.pk = review_pk
           WHERE id = ? AND url = ? AND key = ?""",
        comment.id,
        comment.url,
        comment.review_key(),
    )
    speaker = comment.author or comment.author_name or "somebody"
    opening = " ".join(comment.body.split())[:80]
    return _Plan(
        f'{speaker}: "{opening}" ({comment.url})',
        comment_pks=sorted({pk, *copies}),
        names=[comment.id or "", comment.url],
    )


def _plan_review(db: Database, name: str, project: str | None) -> _Plan:
    found = lookup.find_review(db, name, project)
    review = next(iter(found.values()))
    planned = _Plan(f"the review {lookup.review_label(review)}", review_pks=list(found))
    planned.names = [review.review or "", review.review_key(), review.review_title or ""]
    if review.review_url:
        same_link = db.column("SELECT pk FROM reviews WHERE key = ?", review.review_key())
        planned.review_pks = sorted({*found, *same_link})
        planned.rules = [("review", review_identity(review))]
    else:
        key = db.value("SELECT key FROM reviews WHERE pk = ?", planned.review_pks[0])
        urls = db.column(f"SELECT url FROM comments WHERE review_pk {ANY_OF}", json_list(found))
        planned.rules = [("review", f"{(review.project or '').casefold()} {key}")]
        planned.rules += [("page", mark) for mark in set(map(page_digest, urls))]
    planned.comment_pks = _comments_in(db, planned.review_pks)
    return planned


def _plan_project(db: Database, name: str) -> _Plan:
    projects = Projects(db)
    spellings = [project.name for project in projects.spellings(name)]
    names = json_list(spellings)
    own_pks = db.column(
        f"""SELECT reviews.pk FROM reviews JOIN projects ON projects.pk = project_pk
            WHERE name {ANY_OF}""",
        names,
    )
    if not spellings or (not own_pks and Exclusions(db).bars_project(name)):
        raise NotFoundError(f"There is no project {name}.")
    planned = _Plan(f"the project {spellings[0]}", [("project", fold(name))], project=spellings[0])
    planned.names = [spellings[0].rpartition("/")[2]]
    # Without its forge's id, a renamed repository would be followed afresh under its new name.
    if db.value(f"SELECT 1 FROM sources WHERE project {ANY_OF} AND repository_id IS NULL", names):
        for key in Repositories(db).keys_of(name):
            other_name = key.partition("/")[2]
            if not projects.spellings(other_name):
                planned.rules.append(("project", fold(other_name)))
    elsewhere = reviews_elsewhere(db, name)
    if elsewhere:
        holders = sorted({holder for _, _, holder in elsewhere})
        planned.label += f", with its reviews in {', '.join(holders)}"
    planned.review_pks = own_pks + [pk for pk, _, _ in elsewhere]
    planned.comment_pks = _comments_in(db, planned.review_pks)
    return planned


def _comments_in(db: Database, review_pks: list[int]) -> list[int]:
    return db.column(f"SELECT pk FROM comments WHERE review_pk {ANY_OF}", json_list(review_pks))


def _delete_traces(db: Database, state: State, planned: _Plan) -> None:
    """Clears the state and the marks of what is about to be removed."""

    def is_said_elsewhere(word: str) -> bool:
        query = f"SELECT 1 FROM comments WHERE instr(lower(body), ?) AND pk NOT {ANY_OF} LIMIT 1"
        return bool(db.value(query, word, json_list(planned.comment_pks)))

    projects = [planned.project] if planned.project else []
    texts = partial(_texts, db, planned)
    traces = Traces(projects, planned.people, planned.names, texts, is_said_elsewhere)
    marks.forget_maintainer(db, [*planned.people, *state.delete_traces(traces)])


def _texts(db: Database, planned: _Plan) -> Iterator[str]:
    """Yields all the text that is about to be removed."""
    for pk in planned.comment_pks:
        comment = comments_at(db, [pk])[pk]
        yield from filter(None, [comment.body, comment.code, comment.path])
    for column, pks in (
        ("review_title", planned.review_pks),
        ("review_description", planned.review_pks + planned.described_pks),
    ):
        query = f"SELECT {column} FROM reviews WHERE {column} > '' AND pk {ANY_OF}"
        yield from db.column(query, json_list(pks))


def _add_rules(db: Database, rules: list[tuple[str, str]]) -> None:
    # A person's handle and name are forgotten together, and let in again together.
    together = digest(*sorted(rules))
    rows = [{"kind": kind, "value": value, "together": together} for kind, value in rules]
    db.table("forgotten").insert_all(rows, replace=True)


def _delete_reviews(db: Database, planned: _Plan) -> None:
    db.table("reviews").delete_where(f"pk {ANY_OF}", [json_list(planned.review_pks)])
    db.execute(
        f"UPDATE reviews SET review_author = NULL, review_description = NULL WHERE pk {ANY_OF}",
        json_list(planned.described_pks),
    )
    index_reviews(db, planned.review_pks + planned.described_pks)


def _delete_sources(db: Database, project: str) -> None:
    """Stops following a project, and drops the tombstones of what was deleted at its source."""
    names = db.column("SELECT project FROM sources UNION SELECT project FROM tombstones")
    spellings = json_list(name for name in names if name and fold(name) == fold(project))
    db.execute(
        f"DELETE FROM supplied WHERE source_pk IN (SELECT pk FROM sources WHERE project {ANY_OF})",
        spellings,
    )
    db.table("sources").delete_where(f"project {ANY_OF}", [spellings])
    db.table("tombstones").delete_where(f"project {ANY_OF} AND NOT forgotten", [spellings])
