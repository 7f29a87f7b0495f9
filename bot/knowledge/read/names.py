"""Looks people, paths and projects up by the names that an asker types."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from bot import links
from bot.identity import person_key
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.patterns import is_pattern, matches_project


@dataclass(frozen=True)
class Speaker:
    """A comment's author, as one project knows them."""

    pk: int
    handle: str
    name: str


class Names:
    """Resolves names within the projects that one asker may see."""

    def __init__(self, db: Database, projects: dict[int, str]) -> None:
        self._db = db
        self._projects = projects
        self._in_projects = f"project_pk IN ({', '.join(map(str, projects))})"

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
        return self._db.column(
            f"""SELECT pk FROM paths WHERE {self._in_projects}
                AND instr(lower('/' || path || '/'), lower(?))""",
            text,
        )

    def projects(self, name: str) -> list[int]:
        """Returns the key of the project so named, else of those that end in it or match it."""
        known = self._projects.items()
        exact = [pk for pk, project in known if project.casefold() == name.casefold()]
        # A bare word with a star, such as `char*`, is more likely code.
        if is_pattern(name) and not exact and ("/" in name or "-" in name):
            whole = [pk for pk, project in known if matches_project(name, project)]
            return whole or [pk for pk, project in known if matches_project(f"*/{name}", project)]
        return exact or [pk for pk, project in known if links.names_project(project, name)]

    def project_keys(self, names: Iterable[str]) -> list[int]:
        """Returns the keys of the projects that any of these names means."""
        return [pk for name in names for pk in self.projects(name)]

    def synced_at(self, projects: Collection[str]) -> datetime | None:
        """Returns when the stalest of these projects' sources last synced."""
        query = f"SELECT min(last_success) FROM sources WHERE project COLLATE NOCASE {ANY_OF}"
        moment = self._db.value(query, json_list(projects))
        return datetime.fromisoformat(moment) if moment else None

    def _people_where(self, condition: str, *parameters: object) -> list[Speaker]:
        query = f"SELECT pk, handle, name FROM people WHERE {self._in_projects} AND ({condition})"
        return [Speaker(*row) for row in self._db.execute(query, *parameters)]
