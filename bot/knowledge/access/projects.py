"""Finds projects by name, and by the addresses that their repositories have had."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TypeVar

from bot import links
from bot.identity import fold
from bot.knowledge.file.database import Database
from bot.models import Review
from bot.patterns import matches_project

Record = TypeVar("Record", bound=Review)

# The reasons for which a project is hidden.
TURNED_PRIVATE, NOT_FOUND = "private", "not found"
# Stands in for the channels of a project that turned private, so that no review leaves it.
_NOBODY = "nobody"


@dataclass(frozen=True)
class Project:
    """A project's name, and the Slack channels whose members may read it. None means everyone."""

    name: str
    channels: frozenset[str] = frozenset()

    def is_within(self, other: "Project") -> bool:
        """Says whether everybody who may read this project may also read the other."""
        if not other.channels:
            return True
        return bool(self.channels) and self.channels <= other.channels

    def is_narrower_than(self, other: "Project") -> bool:
        """Says whether only some of the other project's readers may read this one."""
        return self.is_within(other) and self.channels != other.channels


class Projects:
    """The stored projects, as they were when a transaction first asked."""

    def __init__(self, db: Database) -> None:
        self._by_name: defaultdict[str, list[Project]] = defaultdict(list)
        self._patterns = restricted_patterns(db)
        rows = db.execute("SELECT name, channel, hidden FROM projects ORDER BY pk")
        for name, channels, hidden in rows:
            if hidden == TURNED_PRIVATE:
                channels = _NOBODY
            self._by_name[fold(name)].append(Project(name, frozenset((channels or "").split())))

    def spellings(self, name: str) -> list[Project]:
        """Returns the projects of this name in any letter case. An old file may have several."""
        return self._by_name.get(fold(name), [])

    def get(self, name: str) -> Project:
        """Returns the project of this name, or a new one, open unless a pattern covers it."""
        known = self._by_name[fold(name)]
        if not known:
            channels = _channels_by_pattern(self._patterns, name) or ""
            known.append(Project(name, frozenset(channels.split())))
        for project in known:
            if project.name == name:
                return project
        return known[0]

    def note_channels(self, name: str, channels: frozenset[str]) -> None:
        """Takes in a restriction that was stored since."""
        known = self._by_name[fold(name)]
        known[:] = [Project(project.name, channels) for project in known]


def restricted_patterns(db: Database) -> dict[str, str]:
    """Returns the channels of each restricted pattern. The longest, which decides, comes first."""
    query = "SELECT pattern, channel FROM restricted_patterns ORDER BY length(pattern) DESC"
    return dict(map(tuple, db.execute(query)))


def _channels_by_pattern(patterns: dict[str, str], name: str) -> str | None:
    for pattern, channels in patterns.items():
        if matches_project(pattern, name):
            return channels
    return None


def stored_key(db: Database, name: str) -> int:
    """Returns the key of the project that is spelled so, and creates it if need be."""
    pk = db.value("SELECT pk FROM projects WHERE name = ?", name)
    if pk:
        return int(pk)
    channels = _channels_by_pattern(restricted_patterns(db), name)
    query = "INSERT INTO projects (name, channel) VALUES (?, ?)"
    return db.execute(query, name, channels).lastrowid or 0


def project_key(db: Database, name: str) -> int:
    """Returns the key of the project of this name in any letter case, and creates it if need be."""
    return stored_key(db, Projects(db).get(name).name)


class Repositories:
    """The repositories that are or were followed, under every address that they have had."""

    def __init__(self, db: Database) -> None:
        self._projects: dict[str, str] = {}
        self._keys: dict[str, list[str]] = {}
        self._current: dict[str, str] = {}
        # A project's latest address comes last.
        for address, project in db.execute("SELECT address, project FROM addresses ORDER BY rowid"):
            self._projects[links.link_key(address)] = project
            self._keys.setdefault(fold(project), []).append(links.link_key(address))
            self._current[fold(project)] = address

    def project_of(self, link_key: str) -> str | None:
        """Returns the project of the repository that a link lies under, if there is one."""
        return self._projects.get(self._repository_of(link_key) or "")

    def keys_of(self, project: str) -> list[str]:
        """Returns the link keys of all addresses that a project's repository has had."""
        return self._keys.get(fold(project), [])

    def spellings_of(self, link_key: str) -> list[str]:
        """Returns a link key under every address that its repository has had."""
        repository = self._repository_of(link_key)
        if not repository or not link_key.startswith(repository):
            return [link_key]
        rest = link_key.removeprefix(repository)
        return [key + rest for key in self._keys[fold(self._projects[repository])]]

    def current_link(self, url: str) -> str:
        """Returns a link as it is spelled since its repository was last renamed."""
        old = self._repository_of(links.link_key(url))
        if not old:
            return url
        address = self._current[fold(self._projects[old])]
        start = url.lower().find(old)
        if links.link_key(address) == old or start < 0:
            return url
        return address.rstrip("/") + url[start + len(old) :]

    def with_current_links(self, record: Record) -> Record:
        """Returns the record with the links that its repository has today."""
        if not self._projects:
            return record
        return record.with_links(self.current_link)

    def _repository_of(self, link_key: str) -> str | None:
        if self._projects:
            for key in links.repository_keys(link_key):
                if key in self._projects:
                    return key
        return None
