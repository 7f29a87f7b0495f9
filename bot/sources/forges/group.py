"""Defines what every forge provides for following many repositories at once."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime

from bot.patterns import matches
from bot.sources.forges.base import Forge, Repository
from bot.sources.forges.http import Api


@dataclass(frozen=True)
class Activity:
    """Says which of a group's repositories have reviews that changed."""

    repository_ids: set[str]
    latest: datetime | None


class Group(ABC):
    """Lists the repositories on one site whose names match a pattern, such as `acme/*`."""

    forge: type[Forge]
    # Whether groups lie inside groups, so that a link of one looks like a repository's.
    is_nested = False

    def __init__(self, site: str, pattern: str, api: Api) -> None:
        self.site = site
        self.pattern = pattern
        self.address = f"{site}/{pattern}"
        self.api = api

    @staticmethod
    @abstractmethod
    def pattern_in(path: str) -> str | None:
        """Returns the pattern of the group that a path on the site names, if it names one."""

    @abstractmethod
    def _list(self) -> list[Repository]:
        """Returns at least the repositories that match, or raises RequestError."""

    def repositories(self) -> list[Repository]:
        """Returns the repositories that match, the most recently active first."""
        found = [each for each in self._list() if matches(self.pattern, each.name)]
        return sorted(found, key=_last_activity, reverse=True)

    def activity(self, since: datetime) -> Activity | None:
        """Returns what changed since then, or None if each repository must be asked."""
        return None

    @property
    def _prefix(self) -> str:
        return self.pattern.partition("*")[0]


def _last_activity(repository: Repository) -> float:
    return repository.active_at.timestamp() if repository.active_at else 0
