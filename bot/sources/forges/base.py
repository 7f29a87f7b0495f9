"""What every forge provides."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Self
from urllib.parse import unquote

from bot.models import Review
from bot.settings import Settings
from bot.sources.forges.http import Api

Cursor = dict[str, Any]

# A write can become visible a little after its timestamp, so each run looks back this far.
OVERLAP = timedelta(minutes=5)
CONTEXT_LINES = 3  # Above the commented line, where the code has to be fetched.


@dataclass
class Repository:
    address: str  # Where it is now, which after a rename is not where it was asked for.
    name: str
    is_private: bool


@dataclass
class Page:
    """Records to store in one transaction with the cursor as it stands."""

    records: list[Review] = field(default_factory=list)
    # Each pair of a review's link and a start of ids says: this page has all such comments.
    complete: list[tuple[str, str]] = field(default_factory=list)


class Forge(ABC):
    def __init__(self, site: str, name: str, api: Api) -> None:
        self.address = f"{site}/{name}"
        self._site = site
        self._name = name
        self.api = api

    @classmethod
    @abstractmethod
    def at(cls, url: str, settings: Settings) -> Self | None:
        """The repository at this web address, if it is on this forge's configured server."""

    @abstractmethod
    def describe(self) -> Repository: ...

    @abstractmethod
    def pages(self, cursor: Cursor, knows_review: Callable[[str], bool]) -> Iterator[Page]:
        """What changed since `cursor`, which is moved on in place. An empty one means all."""


def path_under(url: str, root: str) -> str | None:
    """What follows `root` in the address, if it lies there."""
    start = re.escape(root.partition("://")[2])
    found = re.match(rf"https?://{start}/(.*)", url, re.IGNORECASE)
    path = unquote(found[1]).strip("/") if found else ""
    return path if path and ".." not in path.split("/") else None


def as_hunk(first_line: int, lines: list[str]) -> str | None:
    """Source lines in the form of a diff hunk that ends at the commented line."""
    span = f"{first_line},{len(lines)}"
    return "\n ".join([f"@@ -{span} +{span} @@", *lines]) if lines else None
