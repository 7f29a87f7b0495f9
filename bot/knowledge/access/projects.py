"""Projects, their audiences, and the one rule of who may see what."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from bot.identity import fold
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.models import Viewer
from bot.patterns import covers, specificity

Privacy = Literal["public", "private", "not found"]
Opened = Literal["while public", "always"]

# Ends the name of the project that takes another's private and vanished reviews.
HIDDEN_REVIEWS = " (hidden reviews)"

_SELECT = "SELECT name, pk, channels, pattern, opened, privacy FROM projects"
_GIVEN_IN_ADVANCE = f"""
    SELECT channels FROM projects WHERE folded_name {ANY_OF} AND channels > '' AND pattern IS NULL
    AND NOT EXISTS (SELECT 1 FROM reviews WHERE project_pk = projects.pk)
    AND NOT EXISTS (SELECT 1 FROM repositories WHERE project_pk = projects.pk)
    AND NOT EXISTS (SELECT 1 FROM forgotten WHERE kind = 'project' AND value = folded_name)
    ORDER BY length(name) DESC"""


@dataclass(frozen=True)
class Project:
    """Reviews that have one audience: some Slack channels' members, everyone, or nobody.

    The audience follows from what the operator has said and what the forge has. Neither overwrites
    the other, so what a passing fault hid comes back by itself.
    """

    name: str
    pk: int = 0  # 0 until it is stored.
    channels: tuple[str, ...] = ()
    pattern: str | None = None  # The pattern that gave the channels, unless they are its own.
    opened: Opened | None = None  # The operator has opened it to everyone.
    privacy: Privacy | None = None  # As a sync or an export last said.

    @property
    def may_be_private(self) -> bool:
        """Says whether its repository is private, or out of sight as a private one would be."""
        return self.privacy in ("private", "not found")

    @property
    def is_hidden(self) -> bool:
        """Says whether it may be private, and has no audience."""
        return self.may_be_private and not self.channels and self.opened != "always"

    @property
    def is_open(self) -> bool:
        """Says whether everyone may read it."""
        return not self.channels and not self.is_hidden

    @property
    def has_audience(self) -> bool:
        """Says whether the operator has said who may read it."""
        return bool(self.channels or self.opened)

    @property
    def has_hidden_reviews(self) -> bool:
        """Says whether it is there to keep single reviews of another project out of sight."""
        return self.name.endswith(HIDDEN_REVIEWS)

    def is_visible_to(self, viewer: Viewer) -> bool:
        """Says whether the viewer may see it. Every read is decided here."""
        if viewer.projects is not None and fold(self.name) not in viewer.projects:
            return False
        if self.is_hidden:
            # What its forge no longer shows is not quoted even in the terminal, unless named.
            is_wanted = viewer.projects is not None or not self.has_hidden_reviews
            return viewer.role == "operator" and is_wanted
        is_member = viewer.role != "member" or not viewer.channels.isdisjoint(self.channels)
        return not self.channels or is_member

    def is_within(self, other: "Project") -> bool:
        """Says whether all who may read this project may read the other, whatever a forge says.

        A hidden repository may turn public again, so it is within open projects alone.
        """
        if other.is_open or self.name == other.name:
            return True
        if self.is_hidden or other.is_hidden:
            return self.is_hidden and self.has_hidden_reviews
        return bool(self.channels) and set(self.channels) <= set(other.channels)

    def is_narrower_than(self, other: "Project") -> bool:
        """Says whether only some of the other project's readers may read this one."""
        return self.is_within(other) and not other.is_within(self)


def visible(viewer: Viewer, projects: Iterable[Project]) -> dict[int, Project]:
    """Returns those of the projects that the viewer may see, by their keys."""
    return {project.pk: project for project in projects if project.is_visible_to(viewer)}


class Projects:
    """Reads and writes the projects. It remembers them, so it is good for one transaction."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._known: dict[str, Project] = {}

    def all(self) -> list[Project]:
        """Returns every stored project, in the order of their names."""
        return [_project(*row) for row in self._db.execute(f"{_SELECT} ORDER BY name")]

    def get(self, name: str, repository_key: str | None = None) -> Project:
        """Returns the project of this name in any letter case, or else what it would be if new.

        A new one takes the channels that its short name was given in advance, or else those of the
        longest pattern that covers its name or its repository.
        """
        key = fold(name)
        if key not in self._known:
            row = self._db.execute(f"{_SELECT} WHERE folded_name = ?", key).fetchone()
            self._known[key] = _project(*row) if row else self._new(name, repository_key)
        elif repository_key and not self._known[key].pk and self._known[key].is_open:
            self._known[key] = self._new(self._known[key].name, repository_key)
        return self._known[key]

    def hidden_reviews_of(self, project: Project) -> Project:
        """Returns the project in which this one's reviews lie while they may not be shown."""
        return self.get(project.name.removesuffix(HIDDEN_REVIEWS) + HIDDEN_REVIEWS)

    def shown(self, project: Project) -> Project:
        """Returns the project to which hidden reviews return, or any other project itself."""
        return self.get(project.name.removesuffix(HIDDEN_REVIEWS))

    def key_of(self, name: str) -> int:
        """Returns a project's key, and stores the project if it is new."""
        project = self.get(name)
        return project.pk or self.change(project).pk

    def change(self, project: Project, **fields: Any) -> Project:
        """Stores a project with these fields changed, and returns it. It moves no review."""
        project = replace(project, **fields)
        values = (" ".join(project.channels), project.pattern, project.opened, project.privacy)
        if not project.pk:
            query = "INSERT INTO projects (name, folded_name) VALUES (?, ?)"
            pk = self._db.execute(query, project.name, fold(project.name)).lastrowid or 0
            project = replace(project, pk=pk)
        self._db.execute(
            "UPDATE projects SET channels = ?, pattern = ?, opened = ?, privacy = ? WHERE pk = ?",
            *values,
            project.pk,
        )
        self._known[fold(project.name)] = project
        return project

    @cached_property
    def patterns(self) -> dict[str, tuple[str, ...]]:
        """The channels of each restricted pattern. The longest, which decides, comes first."""
        stored = dict(map(tuple, self._db.execute("SELECT * FROM restricted_patterns")))
        ordered = sorted(stored, key=specificity, reverse=True)
        return {pattern: tuple(stored[pattern].split()) for pattern in ordered}

    def set_pattern(self, pattern: str, channels: tuple[str, ...]) -> None:
        """Stores a pattern's channels for projects that arrive later. With none, it is lifted."""
        self._db.execute("DELETE FROM restricted_patterns WHERE pattern = ?", pattern)
        if channels:
            query = "INSERT INTO restricted_patterns (pattern, channels) VALUES (?, ?)"
            self._db.execute(query, pattern, " ".join(channels))
        vars(self).pop("patterns", None)

    def pattern_for(self, *names: str | None) -> str | None:
        """Returns the longest pattern that covers any of these names and repositories' keys."""
        for pattern in self.patterns:
            if any(name and covers(pattern, name) for name in names):
                return pattern
        return None

    def given_in_advance(self, name: str) -> tuple[str, ...]:
        """Returns the channels of a project that is still empty, and is named as this ends."""
        parts = fold(name).split("/")
        endings = ["/".join(parts[start:]) for start in range(1, len(parts))]
        return tuple((self._db.value(_GIVEN_IN_ADVANCE, json_list(endings)) or "").split())

    def _new(self, name: str, repository_key: str | None) -> Project:
        if name.endswith(HIDDEN_REVIEWS):
            return Project(name, privacy="private")
        if channels := self.given_in_advance(name):
            return Project(name, channels=channels)
        pattern = self.pattern_for(name, repository_key)
        return Project(name, channels=self.patterns[pattern] if pattern else (), pattern=pattern)


def _project(name: str, pk: int, channels: str | None, *others: Any) -> Project:
    return Project(name, pk, tuple((channels or "").split()), *others)
