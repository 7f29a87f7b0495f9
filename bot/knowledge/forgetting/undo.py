"""Lets in again what was forgotten."""

from dataclasses import dataclass
from typing import Any

from bot import links
from bot.errors import AmbiguousNameError, NotFoundError
from bot.identity import fold
from bot.knowledge.access.addresses import Addresses
from bot.knowledge.access.resolver import meant_among
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.following.repositories import Repositories
from bot.knowledge.store.exclusions import page_digest, person_rules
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
        addresses, repositories = Addresses(db), Repositories(db)
        projects = set(map(addresses.project_of, link_keys))
        # A link that names no repository may belong to any on its server.
        reviews = filter(None, map(links.review_with_key, link_keys))
        hosts = {links.host_of(review.url) for review in reviews if not review.repository}
        # A dropped file may have anything, and a person may have written anywhere.
        db.execute("UPDATE dropped_files SET signature = NULL")
        for repository in repositories.followed():
            is_on_host = links.host_of(repository.address) in hosts
            if target.author or is_on_host or repository.project in projects:
                repositories.update(repository, cursor=None)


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
    together = json_list(rule.together for rule in rules)
    values = set(db.column(f"SELECT value FROM forgotten WHERE together {ANY_OF}", together))
    db.table("forgotten").delete_where(f"together {ANY_OF}", [together])
    former = db.execute("SELECT key, project FROM former_projects")
    return [*values, *(key for key, project in former if fold(project) in values)]


def _tombstones_named(db: Database, name: str, project: str | None) -> list[dict[str, Any]]:
    name = redact_link(name)
    names = [name, name, Addresses(db).current_link(name)]
    found = list(
        db.table("tombstones").rows_where("forgotten AND (id = ? OR url IN (?, ?))", names)
    )
    meant = meant_among(db, project, (tombstone["project"] for tombstone in found))
    return [tombstone for tombstone in found if tombstone["project"] in meant]


def _rules_named(db: Database, target: ForgetTarget) -> list[_Rule]:
    rules = [_Rule(**row) for row in db.table("forgotten").rows]
    if target.review:
        return _review_rules(db, rules, redact_link(target.review), target.project)
    if target.author:
        return [rule for rule in rules if (rule.kind, rule.value) in person_rules(target.author)]
    forgotten = {rule.value: rule for rule in rules if rule.kind == "project"}
    # A forgotten project is empty, which would let one that ends alike come before it.
    name = fold(target.project or "")
    meant = [name] if name in forgotten else sorted(meant_among(db, name, forgotten))
    if len(meant) > 1:
        raise AmbiguousNameError(f"{target.project} could be {' or '.join(meant)}.")
    return [forgotten[each] for each in meant]


def _review_rules(db: Database, rules: list[_Rule], name: str, project: str | None) -> list[_Rule]:
    addresses = Addresses(db)
    named_project, names = links.review_names(" ".join(name.casefold().split()))
    names = [each.casefold() for each in names]
    project = project or named_project
    link_keys = {links.link_key(name), links.link_key(addresses.current_link(name))}

    def is_meant(rule: _Rule) -> bool:
        if rule.kind == "page":
            return rule.value == page_digest(name)
        if rule.kind != "review":
            return False
        if rule.value in link_keys:
            return True
        link = links.review_with_key(rule.value)
        if link and link.name.casefold() in names:
            owners = (link.repository, addresses.project_of(rule.value))
            return not link.repository or bool(meant_among(db, project, owners))
        owner, _, label = rule.value.partition(" named ")
        return label in names and bool(meant_among(db, project, [owner]))

    meant = list(filter(is_meant, rules))
    if len({rule.together for rule in meant}) > 1:
        raise AmbiguousNameError(f"{name} could be {' or '.join(rule.value for rule in meant)}.")
    return meant
