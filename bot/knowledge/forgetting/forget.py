"""Takes things out for good."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from bot.errors import NotFoundError, PrecedentError, UsageError
from bot.identity import digest, fold
from bot.knowledge import erasure
from bot.knowledge.access.moves import guides_filed_apart, reviews_elsewhere
from bot.knowledge.access.projects import Project, Projects
from bot.knowledge.access.resolver import resolve
from bot.knowledge.file import marks
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.file.rows import comments_at
from bot.knowledge.following.repositories import Repositories
from bot.knowledge.forgetting import people, undo
from bot.knowledge.index.update import index_reviews
from bot.knowledge.read import lookup
from bot.knowledge.state.store import State
from bot.knowledge.state.traces import Traces
from bot.knowledge.store.exclusions import Exclusions, page_digest, person_rules, review_identity
from bot.knowledge.store.placement import remember_projects
from bot.knowledge.store.writer import Batch, storing
from bot.models import Comment, ForgetTarget, Removal, Review
from bot.patterns import is_pattern
from bot.text.formatting import in_words

_READ_AT_ONCE = 500


@dataclass
class _Plan:
    """The rows that forgetting a target deletes, and the rules that keep it out."""

    label: str
    rules: list[tuple[str, str]] = field(default_factory=list)
    comment_pks: list[int] = field(default_factory=list)
    review_pks: list[int] = field(default_factory=list)
    described_pks: list[int] = field(default_factory=list)  # They lose author and description.
    project: Project | None = None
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
            _add_rules(db, planned.rules)
            remember_projects(
                db, planned.review_pks, planned.project.name if planned.project else None
            )
            _delete(db, state, batch, planned, is_single=bool(target.comment))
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
    person = people.identify(db, name)
    label = f"everything by {', '.join(person.names)}"
    if person.namesakes:
        label += f" (but nothing by {in_words(person.namesakes, 'or')}, who has the same name)"
    signatures = json_list(person.signatures)
    by_person = f"SELECT pk FROM comments WHERE coalesce(nullif(author, ''), author_name) {ANY_OF}"
    return _Plan(
        label,
        rules=sorted({person_rules(each)[0] for each in person.signatures}),
        comment_pks=db.column(by_person, signatures),
        described_pks=db.column(f"SELECT pk FROM reviews WHERE review_author {ANY_OF}", signatures),
        people=person.names,
        names=person.names,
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
        planned.rules += [("page", page) for page in set(map(page_digest, urls))]
    planned.comment_pks = _comments_in(db, planned.review_pks)
    return planned


def _plan_project(db: Database, name: str) -> _Plan:
    projects = Projects(db)
    meaning = resolve(db, name, projects.all())
    if is_pattern(name) and meaning.is_pattern:
        raise UsageError("A pattern cannot be forgotten. Name each project by itself.")
    # Repeated, the command must not come to mean another project that ends alike.
    is_forgotten = Exclusions(db).bars_project
    project = projects.get(name) if is_forgotten(name) else meaning.one()
    hidden = projects.hidden_reviews_of(project)
    query = "SELECT pk FROM reviews WHERE project_pk IN (?, ?)"
    own_pks = db.column(query, project.pk, hidden.pk)
    if not own_pks and is_forgotten(project.name):
        raise NotFoundError(f"There is no project {name}.")
    planned = _Plan(f"the project {project.name}", [("project", fold(project.name))])
    planned.project, planned.names = project, [project.name.rpartition("/")[2]]
    elsewhere = [each for each in reviews_elsewhere(db, project) if each.project != hidden.name]
    if elsewhere:
        holders = sorted({review.project for review in elsewhere})
        planned.label += f", with its reviews in {', '.join(holders)}"
    planned.review_pks = own_pks + [review.pk for review in elsewhere]
    planned.comment_pks = _comments_in(db, planned.review_pks)
    return planned


def _comments_in(db: Database, review_pks: list[int]) -> list[int]:
    return db.column(f"SELECT pk FROM comments WHERE review_pk {ANY_OF}", json_list(review_pks))


def _delete_traces(db: Database, state: State, planned: _Plan) -> None:
    """Clears the state and the marks of what is about to be removed."""

    def is_said_elsewhere(word: str) -> bool:
        query = f"SELECT 1 FROM comments WHERE instr(lower(body), ?) AND pk NOT {ANY_OF} LIMIT 1"
        return bool(db.value(query, word, json_list(planned.comment_pks)))

    projects = [planned.project.name] if planned.project else []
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


def _delete(db: Database, state: State, batch: Batch, planned: _Plan, *, is_single: bool) -> None:
    _delete_traces(db, state, planned)
    batch.remove(planned.comment_pks, reason="forgotten" if is_single else None)
    db.table("reviews").delete_where(f"pk {ANY_OF}", [json_list(planned.review_pks)])
    db.execute(
        f"UPDATE reviews SET review_author = NULL, review_description = NULL WHERE pk {ANY_OF}",
        json_list(planned.described_pks),
    )
    index_reviews(db, planned.review_pks + planned.described_pks)
    if planned.project:
        repositories = Repositories(db)
        for repository in repositories.of_project(planned.project):
            repositories.unfollow(repository)
        query = "DELETE FROM tombstones WHERE project = ? AND NOT forgotten"
        db.execute(query, planned.project.name)
        db.execute("DELETE FROM documents WHERE project_pk = ?", planned.project.pk)
        for pk, _, origin in guides_filed_apart(db, Projects(db)):
            if origin.name == planned.project.name:
                db.table("documents").delete(pk)


def remove_excluded(db: Database, stays: Callable[[Comment], bool]) -> None:
    """Removes all that the stored rules keep out, as after they were copied from another file."""
    with storing(db) as batch:
        exclusions, placement = batch.exclusions, batch.placement
        planned = _Plan("")
        query = "SELECT reviews.*, name FROM reviews JOIN projects ON projects.pk = project_pk"
        for row in db.execute(query).fetchall():
            review = Review(**row, project=row["name"])
            has_no_place = review.review_url and not placement.destination_of(review)
            if has_no_place or exclusions.bars_review(review, row["key"]):
                planned.review_pks.append(row["pk"])
                if not exclusions.bars_project(review.project):
                    planned.names += [review.review or "", row["key"], review.review_title or ""]
            elif exclusions.bars_person(review.review_author):
                planned.described_pks.append(row["pk"])
                planned.people.append(review.review_author or "")
        gone = set(_comments_in(db, planned.review_pks))
        pks = db.column("SELECT pk FROM comments")
        for start in range(0, len(pks), _READ_AT_ONCE):
            for pk, comment in comments_at(db, pks[start : start + _READ_AT_ONCE]).items():
                if stays(comment):
                    continue
                if exclusions.bars_person(comment.author, comment.author_name):
                    planned.people += filter(None, [comment.author, comment.author_name])
                is_barred = exclusions.bars_comment(comment, is_live=False)
                if pk not in gone and (is_barred or not placement.destination_of(comment)):
                    gone.add(pk)
                    planned.names += [comment.id or "", comment.url]
        maintainers = {mark.by for mark in marks.load_marks(db).values()}
        planned.people += [name for name in maintainers if name and exclusions.bars_person(name)]
        planned.people += filter(exclusions.bars_person, State(db).saved_handles())
        planned.comment_pks, planned.people = sorted(gone), sorted(set(planned.people))
        planned.names += planned.people
        _delete(db, State(db), batch, planned, is_single=False)
        for project in placement.projects.all():
            if exclusions.bars_project(project.name):
                names = [project.name.rpartition("/")[2]]
                _delete(
                    db, State(db), batch, _Plan("", project=project, names=names), is_single=False
                )
        erasure.schedule(db, "restore")
