"""Lets in again what was forgotten."""

from dataclasses import dataclass
from typing import Any

from bot import links
from bot.errors import AmbiguousNameError, NotFoundError
from bot.identity import fold, person_digest
from bot.knowledge.access.projects import Repositories
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.read.lookup import projects_meant
from bot.knowledge.store.exclusions import page_digest
from bot.models import ForgetTarget
from bot.redaction import redact_link


@dataclass(frozen=True)
class _Rule:
    """A row of the table `forgotten`. Rules that share `together` are lifted together."""

    kind: str
    value: str
    together: str


def is_forgotten(db: Database, target: ForgetTarget) -> bool:
    """Says whether the target was forgotten and has not been let in again."""
    if target.comment:
        return bool(_tombstones_named(db, target.comment, target.project))
    return bool(_rules_named(db, target))


def undo(db: Database, target: ForgetTarget) -> None:
    """Lifts the exclusion, and starts over the sources that may hold what was kept out."""
    with db.writing():
        if not is_forgotten(db, target):
            raise NotFoundError("Nothing by that name has been forgotten.")
        if target.comment:
            link_keys = _lift_tombstones(db, _tombstones_named(db, target.comment, target.project))
        else:
            link_keys = _lift_rules(db, _rules_named(db, target))
        repositories = Repositories(db)
        projects = {fold(repositories.project_of(key) or "") for key in link_keys}
        for pk, project in db.execute("SELECT pk, project FROM sources").fetchall():
            # A dropped file may hold anything, and a person may have written anywhere.
            if project is None or target.author or fold(project) in projects:
                db.table("sources").update(pk, {"cursor": None})


def _lift_tombstones(db: Database, tombstones: list[dict[str, Any]]) -> list[str]:
    """Deletes the tombstones under all their ids, and returns the keys of their reviews."""
    for tombstone in tombstones:
        db.table("tombstones").delete_where(
            """forgotten AND review_key = :review_key AND url = :url AND wording = :wording
               AND speaker = :speaker AND path IS :path AND line IS :line""",
            tombstone,
        )
    return [tombstone["review_key"] for tombstone in tombstones]


def _lift_rules(db: Database, rules: list[_Rule]) -> list[str]:
    """Deletes the rules and their companions, and returns the keys of the reviews they barred."""
    groups = json_list(rule.together for rule in rules)
    values = set(db.column(f"SELECT value FROM forgotten WHERE together {ANY_OF}", groups))
    db.table("forgotten").delete_where(f"together {ANY_OF}", [groups])
    homes = db.execute("SELECT mark, project FROM former_homes")
    return [*values, *(mark for mark, project in homes if fold(project) in values)]


def _tombstones_named(db: Database, name: str, project: str | None) -> list[dict[str, Any]]:
    name = redact_link(name)
    names = [name, name, Repositories(db).current_link(name)]
    found = list(
        db.table("tombstones").rows_where("forgotten AND (id = ? OR url IN (?, ?))", names)
    )
    meant = projects_meant((tombstone["project"] for tombstone in found), project)
    return [tombstone for tombstone in found if tombstone["project"] in meant]


def _rules_named(db: Database, target: ForgetTarget) -> list[_Rule]:
    rules = [_Rule(**row) for row in db.table("forgotten").rows]
    if target.review:
        return _review_rules(db, rules, redact_link(target.review), target.project)
    wanted = ("project", fold(target.project or ""))
    if target.author:
        wanted = ("author", person_digest(target.author))
    return [rule for rule in rules if (rule.kind, fold(rule.value)) == wanted]


def _review_rules(db: Database, rules: list[_Rule], name: str, project: str | None) -> list[_Rule]:
    repositories = Repositories(db)
    named_project, names = links.review_names(" ".join(name.casefold().split()))
    names = [each.casefold() for each in names]
    project = project or named_project
    link_keys = {links.link_key(name), links.link_key(repositories.current_link(name))}

    def is_meant(rule: _Rule) -> bool:
        if rule.kind == "page":
            return rule.value == page_digest(name)
        if rule.kind != "review":
            return False
        if rule.value in link_keys:
            return True
        link = links.review_with_key(rule.value)
        if link and link.name.casefold() in names:
            owners = (link.repository, repositories.project_of(rule.value))
            return not link.repository or any(links.names_project(o, project) for o in owners)
        owner, _, label = rule.value.partition(" named ")
        return label in names and links.names_project(owner, project)

    meant = list(filter(is_meant, rules))
    if len({rule.together for rule in meant}) > 1:
        raise AmbiguousNameError(f"{name} could be {' or '.join(rule.value for rule in meant)}.")
    return meant
