"""Looks people, paths and projects up by the names that an asker types."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from bot.identity import fold, person_key
from bot.knowledge.access.projects import Project
from bot.knowledge.access.resolver import resolve
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.index.columns import Columns
from bot.patterns import is_pattern


@dataclass(frozen=True)
class Speaker:
    """A comment's author, as one project knows them."""

    pk: int
    handle: str
    name: str


class Names:
    """Resolves names within the projects that one asker may see."""

    def __init__(self, db: Database, visible: dict[int, Project], columns: Columns) -> None:
        self.visible = visible
        self._db = db
        self._columns = columns
        self._in_projects = f"project_pk IN ({', '.join(map(str, visible))})"

    @cached_property
    def all_people(self) -> list[Speaker]:
        """Everybody who wrote a comment."""
        return self._people_where("1")

    def people(self, name: str) -> list[Speaker]:
        """Returns who has this handle or full name, and the same person in other sources."""
        key = person_key(name)
        # SQLite folds the case of ASCII only, so it narrows by the name's longest run of ASCII.
        ascii_runs = "".join(c if c.isascii() else " " for c in key).split()
        longest = max(ascii_runs, key=len, default="")
        similar = self._people_where("instr(lower(handle || ' ' || name), ?)", longest)
        found = [s for s in similar if key in (person_key(s.handle), person_key(s.name))]
        full_names = [speaker.name for speaker in found if " " in speaker.name]
        found += self._people_where(f"handle {ANY_OF}", json_list(full_names))
        return list(dict.fromkeys(found))

    def people_keys(self, names: Iterable[str]) -> list[int]:
        """Returns the keys of all who have one of these handles or full names."""
        return [speaker.pk for name in names for speaker in self.people(name)]

    def full_names_in(self, text: str) -> list[str]:
        """Returns the known names of two or more words that occur in a text."""
        found = self._people_where(
            """(instr(name, ' ') AND instr(lower(?1), lower(name)))
               OR (instr(handle, ' ') AND instr(lower(?1), lower(handle)))""",
            text,
        )
        return sorted({s.name if " " in s.name else s.handle for s in found})

    def paths(self, text: str, *, whole_parts: bool) -> list[int]:
        """Returns the keys of the paths that contain a text, if need be as whole names."""
        if whole_parts:
            text = "/" + text.removeprefix("./").strip("/") + "/"
        found = self._db.column(
            f"""SELECT pk FROM paths WHERE {self._in_projects}
                AND instr(lower('/' || path || '/'), lower(?))""",
            text,
        )
        if not found:
            return []
        in_use = np.bincount(self._columns.path, minlength=max(found) + 1)
        return [pk for pk in found if in_use[pk]]

    def projects(self, name: str) -> list[int]:
        """Returns the keys of the projects that a name or a pattern means."""
        # A bare word with a star, such as `char*`, is more likely code.
        if is_pattern(name) and "/" not in name and "-" not in name:
            return []
        found = resolve(self._db, name, self.visible.values()).projects
        if is_pattern(name) and not found:
            found = resolve(self._db, f"*/{name}", self.visible.values()).projects
        return [project.pk for project in found]

    def project_keys(self, names: Iterable[str]) -> list[int]:
        """Returns the keys of the projects that any of these names means."""
        return [pk for name in names for pk in self.projects(name)]

    def synced_at(self, projects: Collection[str]) -> datetime | None:
        """Returns when the stalest of these projects' repositories last synced."""
        query = f"""SELECT min(last_success) FROM projects CROSS JOIN repositories
                    ON project_pk = projects.pk WHERE folded_name {ANY_OF}"""
        moment = self._db.value(query, json_list(map(fold, projects)))
        return datetime.fromisoformat(moment) if moment else None

    def _people_where(self, condition: str, *parameters: object) -> list[Speaker]:
        query = f"SELECT pk, handle, name FROM people WHERE {self._in_projects} AND ({condition})"
        found = [Speaker(*row) for row in self._db.execute(query, *parameters)]
        return [person for person in found if person.pk in self._people_with_comments]

    @cached_property
    def _people_with_comments(self) -> set[int]:
        # A name outlasts comments that were deleted or moved to where fewer may read them.
        return set(np.flatnonzero(np.bincount(self._columns.person)).tolist())
