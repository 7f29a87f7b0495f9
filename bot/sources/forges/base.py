"""Defines what every forge provides."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Self
from urllib.parse import unquote

from pydantic import BaseModel, ValidationError

from bot import links
from bot.errors import PrecedentError, describe_invalid
from bot.models import Comment, Review
from bot.settings import Settings
from bot.sources.forges.http import Api, RequestError

# A write can become visible a little after its timestamp, so each run looks back this far.
OVERLAP = timedelta(minutes=5)

NOT_LISTED = "The forge no longer lists it: it was deleted, or is hidden from this account."


@dataclass(frozen=True)
class Repository:
    """Describes a repository as its forge has it now."""

    id: str  # Unique across servers, and unchanged by a rename.
    address: str
    name: str
    is_private: bool


@dataclass
class Page:
    """Holds what is stored in one transaction, together with the cursor as it then stands."""

    records: list[Review] = field(default_factory=list)
    # Comments that a moderator has hidden.
    hidden: list[Comment] = field(default_factory=list)
    # Pairs of a review's link and an id prefix for which `records` should have every comment.
    complete: list[tuple[str, str]] = field(default_factory=list)
    # The link of each review that could not be read, with the reason.
    unreadable: dict[str, str] = field(default_factory=dict)


class Cursor(BaseModel):
    """Records how far a source has been read. Each forge adds its own fields."""

    is_full: bool = False  # A full sync has begun and not yet ended.

    @classmethod
    def load(cls, stored: str | None) -> Self:
        """Parses a stored cursor. A missing or damaged one starts from the beginning."""
        try:
            return cls.model_validate_json(stored or "{}")
        except ValidationError:
            return cls()


class Forge(ABC):
    """Reads one repository. `pages` advances `cursor`, which the caller stores with each page."""

    cursor: Cursor
    # Whether signing in can show reviews that strangers cannot see, even in a public repository.
    has_restricted_branches = False

    def __init__(self, site: str, name: str, api: Api) -> None:
        self.site = site
        self.name = name
        self.address = f"{site}/{name}"
        self.api = api
        self._key = ""  # The forge's own id for the repository, once `resume` has been called.
        self._has_audience = False  # Whether the operator has said who may read the repository.

    @classmethod
    @abstractmethod
    def sites(cls, settings: Settings) -> list[str]:
        """Returns the web addresses of this forge's configured server."""

    @classmethod
    @abstractmethod
    def at(cls, site: str, path: str, settings: Settings) -> Self | None:
        """Returns the repository that this path on the site belongs to, if it names one."""

    @abstractmethod
    def describe(self) -> Repository:
        """Asks the forge about the repository, following a rename."""

    @abstractmethod
    def pages(self, knows_review: Callable[[str], bool]) -> Iterator[Page]:
        """Yields what changed since the cursor. `knows_review` tells if a review is stored."""

    @abstractmethod
    def _read_review(self, page: Page, number: int, stored_ids: Collection[str]) -> None:
        """Adds one review and all its comments to the page, or raises RequestError."""

    def find(self, repository_id: str) -> Repository | None:
        """Looks a repository up by its id, on a forge where repositories can be renamed."""
        return None

    def find_by_name(self, name: str) -> Repository | None:
        """Looks a repository up by a name that it has or had, on such a forge."""
        return None

    def resume(self, repository: Repository, cursor: str | None, *, has_audience: bool) -> None:
        """Prepares to read this repository, at its present address, from a stored cursor."""
        self.name = repository.name
        self.address = repository.address
        self.cursor = self.cursor.load(cursor)
        self._key = forge_key(repository.id)
        self._has_audience = has_audience

    def read_review(self, url: str, stored_ids: Collection[str]) -> Page:
        """Reads one review whole. Unless it is unreadable, a comment that it lacks is gone."""
        page = Page()
        with self._setting_aside(page, url):
            self._read_review(page, review_number(url), stored_ids)
        return page

    @staticmethod
    def path_under(site: str, url: str) -> str:
        """Returns what follows the site in an address, or "" if the address lies elsewhere."""
        start = re.escape(site.partition("://")[2])
        found = re.match(rf"https?://{start}/(.*)", url, re.IGNORECASE)
        if not found:
            return ""
        path = unquote(found[1]).strip("/")
        if ".." in path.split("/"):
            return ""
        return path

    def _repository(self, key: object, name: str, *, is_private: bool) -> Repository:
        repository_id = f"{links.link_key(self.site)} {key}"
        return Repository(repository_id, f"{self.site}/{name}", name, is_private)

    @contextmanager
    def _setting_aside(self, page: Page, url: str) -> Iterator[None]:
        """Notes on the page that this review is unreadable, if the block fails to read it."""
        try:
            yield
        except ValidationError as error:
            page.unreadable[url] = f"It cannot be stored ({describe_invalid(error)})."
        except RequestError as error:
            if error.is_unauthorized:
                raise
            self.describe()  # If the whole repository fails, the sync ends with its cursor unmoved.
            page.unreadable[url] = str(error)

    def _check_not_renamed(self, review_url: str) -> None:
        """Stops at a link under a new name, which what was forgotten would not yet cover."""
        link = links.review_in(review_url)
        if link and not links.names_project(link.repository, self.name):
            raise PrecedentError("It was renamed during the sync. Sync it again.")


def review_number(url: str) -> int:
    """Returns the number that ends a review's link."""
    return int(url.rstrip("/").rpartition("/")[2])


def forge_key(repository_id: str) -> str:
    """Returns the part of a repository's id that its own forge knows it by."""
    return repository_id.partition(" ")[2]
