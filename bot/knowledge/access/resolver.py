"""Finds the projects that a typed name, link or pattern means. Every command asks here."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from bot import links
from bot.errors import AmbiguousNameError, NotFoundError
from bot.identity import fold
from bot.knowledge.access.addresses import Addresses, repository_key
from bot.knowledge.access.projects import Project, Projects
from bot.knowledge.file.database import Database
from bot.patterns import covers, is_pattern
from bot.redaction import redact_link
from bot.text.formatting import some_in_words

_MOST_CHOICES = 5
# Both ssh://user@host:port/path and user@host:path.
_SSH = re.compile(r"(?:(?:git\+)?ssh://(?:[^/]*@)?|[\w.+-]+@)([\w.-]+)(?::\d+/|[:/])(.+)")
_HOST = re.compile(r"(?:[\w-]+(?:\.[\w-]+)+(?::\d+)?|[\w-]+:\d+)/.")


@dataclass(frozen=True)
class Meaning:
    """What a name stands for."""

    name: str  # As it may be shown and stored: a project's name, a link's key or a pattern.
    projects: list[Project]
    is_pattern: bool = False  # It stands for all that it covers, and not for one of them.

    def one(self) -> Project:
        """Returns the one project that is meant, or raises an error that says why there is none."""
        if not self.projects:
            raise NotFoundError(f"There is no project {self.name}.")
        if len(self.projects) > 1:
            names = some_in_words([project.name for project in self.projects], _MOST_CHOICES)
            raise AmbiguousNameError(f"{self.name} fits several projects: {names}.")
        return self.projects[0]


def resolve(db: Database, typed: str, among: Iterable[Project]) -> Meaning:
    """Reads a project's name, the end of its name, a link into it, or a pattern.

    Projects that are not `among` the given ones have no bearing on the result.
    """
    projects = list(among)
    name = redact_link(typed.strip()).rstrip("/")
    exact = [project for project in projects if fold(project.name) == fold(name)]
    key = _link_key(name)
    if is_pattern(name) and not exact:
        return _pattern(db, fold(key or name), projects)
    if exact and not is_empty(db, exact[0]):
        return Meaning(exact[0].name, exact)
    if key:
        linked = _link(db, key, projects)
        return Meaning(name, exact) if exact and not linked.projects else linked
    name = name.removesuffix(".git")
    ending = [each for each in projects if name and fold(each.name).endswith(fold(f"/{name}"))]
    if name and not ending:
        renamed = _at_address_ending(db, name)
        ending = [each for each in projects if each.pk in renamed]
    # A project that was only named in advance does not hide a real one that ends alike.
    return Meaning(name, ending or [each for each in projects if fold(each.name) == fold(name)])


def meant_among(db: Database, typed: str | None, names: Iterable[str | None]) -> set[str]:
    """Returns those of these projects' names that a typed name means. None means them all."""
    known = set(filter(None, names))
    if not typed or not known:
        return known
    projects = Projects(db)
    meant = {each.name for each in resolve(db, typed, map(projects.get, sorted(known))).projects}
    return {name for name in known if projects.get(name).name in meant}


def is_empty(db: Database, project: Project) -> bool:
    """Says whether a project has no review, repository or guide."""
    return not db.value(
        """SELECT 1 FROM reviews WHERE project_pk = ?1
           UNION ALL SELECT 1 FROM repositories WHERE project_pk = ?1
           UNION ALL SELECT 1 FROM documents WHERE project_pk = ?1""",
        project.pk,
    )


def repository_keys_of(db: Database, project: Project) -> list[str]:
    """Returns where a project's repository is now, or else where its stored links lead."""
    addresses = db.column("SELECT address FROM repositories WHERE project_pk = ?", project.pk)
    query = "SELECT DISTINCT repository_key FROM reviews WHERE project_pk = ?"
    keys = list(map(links.link_key, addresses)) or db.column(query, project.pk)
    query = "SELECT url FROM documents WHERE project_pk = ?"
    return keys or list(map(links.link_key, db.column(query, project.pk)))


def _at_address_ending(db: Database, name: str) -> set[int]:
    """Returns the keys of the projects whose repository is called so today."""
    rows = db.execute("SELECT project_pk, address FROM repositories")
    return {pk for pk, address in rows if fold(address).endswith(fold(f"/{name}"))}


def _link_key(name: str) -> str | None:
    """Returns the key of a web or clone address, with or without its scheme."""
    if ssh := _SSH.fullmatch(name):
        name = f"{ssh[1]}/{ssh[2]}"
    elif not (links.host_of(name) or _HOST.match(name)):
        return None
    url = name if links.host_of(name) else f"https://{name}"
    return re.split(r"[?#]", links.link_key(url))[0].rstrip("/").removesuffix(".git")


def _link(db: Database, key: str, projects: list[Project]) -> Meaning:
    """Reads a link to or into a repository. One that leads to none may be a group's."""
    owner = Addresses(db).project_of(key)
    found = [project for project in projects if project.name == owner]
    keys = links.repository_keys(key)
    for each in [] if found else keys:
        query = "SELECT DISTINCT project_pk FROM reviews WHERE repository_key = ?"
        holders = set(db.column(query, each))
        fitting = [
            project
            for project in projects
            if (project.pk in holders and not project.has_hidden_reviews)
            or (fold(project.name) == each.partition("/")[2] and is_empty(db, project))
        ]
        if fitting:
            # Its reviews may lie in several projects, or among others'. The link then covers those
            # projects as a pattern would, and shows none of them to more people.
            is_whole = len(fitting) == 1 and _stands_for(db, each, fitting[0])
            return Meaning(each, fitting, is_pattern=not is_whole)
    return Meaning(key, found) if found else _pattern(db, repository_key(key), projects)


def _stands_for(db: Database, key: str, project: Project) -> bool:
    """Says whether a project is named after this repository, or has no other's reviews."""
    return key.endswith(fold(f"/{project.name}")) or set(repository_keys_of(db, project)) <= {key}


def _pattern(db: Database, pattern: str, projects: list[Project]) -> Meaning:
    def is_covered(project: Project) -> bool:
        if covers(pattern, project.name):
            return True
        return any(covers(pattern, key) for key in repository_keys_of(db, project) if "/" in key)

    found = [each for each in projects if not each.has_hidden_reviews and is_covered(each)]
    return Meaning(pattern, found, is_pattern=True)
