"""Records what a forge says of a repository: which one it is, where it is, and if it is private.

A repository is known by its forge's id for it, since names are changed and then taken by others.
"""

import itertools
from dataclasses import dataclass, field

from bot import links
from bot.errors import ForgottenError
from bot.knowledge.access.addresses import Addresses
from bot.knowledge.access.moves import gather_reviews
from bot.knowledge.access.projects import Project, Projects
from bot.knowledge.access.resolver import repository_keys_of, resolve
from bot.knowledge.access.restrict import apply_pattern, note_privacy, set_audience
from bot.knowledge.file.database import Database
from bot.knowledge.following.renames import move_links, rename
from bot.knowledge.following.repositories import Repositories, StoredRepository
from bot.knowledge.store.exclusions import Exclusions


@dataclass
class Sighting:
    """A repository as its forge has it now."""

    id: str
    address: str
    name: str
    is_private: bool
    # The address and the name that were asked for, if the forge redirects from them.
    redirected_from: tuple[str, str] | None = None
    # The new addresses, by id, of other repositories that have left one which is now needed.
    displaced: dict[str, str] = field(default_factory=dict)


class Registry:
    """Ties repositories to their projects. Call its methods inside a write transaction."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._repositories = Repositories(db)

    def register(self, seen: Sighting) -> StoredRepository:
        """Returns the repository's row, at its present address. It does not start to follow it.

        Raises ForgottenError if its project is forgotten.
        """
        projects = Projects(self._db)
        repository = self._repositories.with_id(seen.id)
        self._follow_renames(seen, repository)
        repository = self._repositories.with_id(seen.id) or self._add(seen, projects)
        self._refuse_forgotten(repository.project)
        project = projects.get(repository.project)
        note_privacy(self._db, projects, project, "private" if seen.is_private else "public")
        return repository

    def note_not_found(self, repository: StoredRepository) -> None:
        """Records that a repository is out of sight, as one that has turned private would be."""
        projects = Projects(self._db)
        project = projects.get(repository.project)
        if project.privacy != "private":
            note_privacy(self._db, projects, project, "not found")

    def is_forgotten(self, repository: StoredRepository) -> bool:
        """Says whether a repository's project is forgotten."""
        return Exclusions(self._db).bars_project(repository.project)

    def set_audience(self, repository: StoredRepository, channels: tuple[str, ...]) -> None:
        """Limits a repository's project to these channels, or with none opens it."""
        projects = Projects(self._db)
        set_audience(self._db, projects, projects.get(repository.project), channels)

    def set_group_audience(self, address: str, channels: tuple[str, ...]) -> list[str]:
        """Does so for a group's repositories, private or not. Returns those that keep their own."""
        projects = Projects(self._db)
        meaning = resolve(self._db, address, projects.all())
        return apply_pattern(self._db, projects, meaning, channels, covers_private=True).kept

    def set_id(self, repository: StoredRepository, repository_id: str) -> None:
        """Gives a row of format 1 its id. Two rows that prove to be one repository are joined."""
        twin = self._repositories.with_id(repository_id)
        if twin:
            repository, twin = sorted([repository, twin], key=lambda each: each.pk)
            self._join(repository, twin)
        server, _, forge_id = repository_id.partition(" ")
        self._repositories.update(repository, server=server, forge_id=forge_id)

    def _follow_renames(self, seen: Sighting, repository: StoredRepository | None) -> None:
        moves = []
        for repository_id, address in ({seen.id: seen.address} | seen.displaced).items():
            moving = self._repositories.with_id(repository_id)
            if moving and moving.address.casefold() != address.casefold():
                moves.append((moving, address))
                if moving.is_followed:
                    self._db.warn(f"{moving.address} has moved to {address}; following that.")
        rename(self._db, moves)
        if repository:
            self._repositories.take_address(repository, links.link_key(seen.address))
        for moved, address in moves:
            projects = Projects(self._db)
            channels = projects.given_in_advance(links.link_key(address))
            if channels and projects.get(moved.project).is_open:
                set_audience(self._db, projects, projects.get(moved.project), channels)
            self._apply_pattern(moved.project, address, projects)

    def _add(self, seen: Sighting, projects: Projects) -> StoredRepository:
        before = self._repositories.at(seen.redirected_from[0]) if seen.redirected_from else None
        if before and before.is_followed:
            # The forge redirects to a copy. What that lacks is not deleted, and it is not opened.
            self._repositories.unfollow(before)
            project = projects.change(projects.get(before.project), opened=None)
        else:
            project = self._free_project(seen, projects)
        repository = self._repositories.add(seen.id, seen.address, projects.key_of(project.name))
        if before and project.name == before.project:
            self._repositories.update(repository, is_followed=True)
        self._apply_pattern(project.name, seen.address, projects)
        gather_reviews(self._db, projects, projects.get(project.name))
        return repository

    def _free_project(self, seen: Sighting, projects: Projects) -> Project:
        """Returns the project that has the repository's name, unless that is another's."""
        host, key = links.host_of(seen.address), links.link_key(seen.address)

        def is_taken(project: Project) -> bool:
            if Addresses(self._db).is_of_a_repository(project.pk):
                return True
            # A private namesake from another server must not be opened with this one.
            keys = repository_keys_of(self._db, project) if project.privacy else []
            return any(each.partition("/")[0] != key.partition("/")[0] for each in keys)

        for name in [seen.name, *(seen.redirected_from or ())[1:]]:
            for each in (name, f"{host}/{name}"):
                if not is_taken(projects.get(each, key)):
                    self._refuse_forgotten(each)
        numbered = (f"{host}/{seen.name}-{number}" for number in itertools.count(2))
        names = itertools.chain([seen.name, f"{host}/{seen.name}"], numbered)
        return next(itertools.filterfalse(is_taken, (projects.get(name, key) for name in names)))

    def _apply_pattern(self, name: str, address: str, projects: Projects) -> None:
        """Limits an open project whose repository has come under a restricted pattern."""
        project, pattern = projects.get(name), projects.pattern_for(links.link_key(address))
        if pattern and project.is_open and pattern != projects.pattern_for(project.name):
            channels = projects.patterns[pattern]
            projects.change(set_audience(self._db, projects, project, channels), pattern=pattern)

    def _refuse_forgotten(self, project: str) -> None:
        if Exclusions(self._db).bars_project(project):
            raise ForgottenError(f"It was forgotten, as the project {project}.")

    def _join(self, kept: StoredRepository, other: StoredRepository) -> None:
        """Keeps one row, and limits both projects to the channels that both allow."""
        projects = Projects(self._db)
        one, two = projects.get(kept.project), projects.get(other.project)
        self._repositories.update(kept, is_followed=kept.is_followed or other.is_followed)
        self._repositories.unfollow(other)
        for table in ("addresses", "reviews", "supplied"):
            query = f"UPDATE {table} SET repository_pk = ? WHERE repository_pk = ?"
            self._db.execute(query, kept.pk, other.pk)
        self._db.execute("DELETE FROM documents WHERE repository_pk = ?", other.pk)
        self._db.execute("DELETE FROM repositories WHERE pk = ?", other.pk)
        move_links(self._db, other.address, kept.address)
        if Exclusions(self._db).bars_project(two.name):
            self._db.execute("UPDATE repositories SET project_pk = ? WHERE pk = ?", two.pk, kept.pk)
        shared = tuple(channel for channel in one.channels if channel in two.channels)
        channels = shared or one.channels or two.channels
        if channels:
            set_audience(self._db, projects, one, channels)
        if channels and (shared or not two.channels):
            set_audience(self._db, projects, two, channels)
