"""What every forge provides: a reader of one repository, and one of a group of them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Self
from urllib.parse import unquote

from pydantic import BaseModel, Field, ValidationError

from bot import links
from bot.errors import PrecedentError, describe_invalid
from bot.forges.files import Files
from bot.forges.http import Api, RequestError
from bot.forges.kind import Server
from bot.models import Comment, Review, UtcDatetime
from bot.patterns import matches
from bot.text.diffs import check_size

# A write can become visible a little after its timestamp, so each run looks back this far.
OVERLAP = timedelta(minutes=5)

# So much of a group's history is read first.
RECENT = timedelta(days=90)


class NotListedError(RequestError):
    """A search for one review came back without it."""

    def __init__(self) -> None:
        super().__init__(
            "The forge no longer lists it: it was deleted, or is hidden from this account.", 404
        )


@dataclass(frozen=True)
class Repository:
    """Describes a repository as its forge has it now."""

    id: str  # Unique across servers, and unchanged by a rename.
    address: str
    name: str
    is_private: bool
    is_fork: bool = False
    is_archived: bool = False
    has_reviews: bool = True  # False where pull or merge requests are turned off.
    active_at: datetime | None = None


@dataclass
class Page:
    """What is stored in one transaction, together with the cursor as it then stands."""

    records: list[Review] = field(default_factory=list)
    # Comments that a moderator has hidden.
    hidden: list[Comment] = field(default_factory=list)
    # What edited comments said before, by their ids. A mail may still have those words.
    earlier_bodies: dict[str | None, list[str]] = field(default_factory=dict)
    # Pairs of a review's link and an id prefix for which `records` should have every comment.
    complete: list[tuple[str, str]] = field(default_factory=list)
    # The link of each review that could not be read, with the reason.
    unreadable: dict[str, str] = field(default_factory=dict)
    # Those of them that the forge denies having, or forbids, while their repository is readable.
    invisible: set[str] = field(default_factory=set)
    # The links of reviews that changed since the last sync, and of which the pages show no
    # deletion. Each change is reported once.
    active: set[str] = field(default_factory=set)


class GuidesCursor(BaseModel):
    """Records what was found when a repository's guides were last looked for."""

    checked_at: UtcDatetime | None = None
    active_at: UtcDatetime | None = None  # What the forge then said of the repository.
    revision: str | None = None
    versions: dict[str, str | None] = Field(default_factory=dict)  # By path.
    problem: str | None = None  # Why they could not be read.


class Cursor(BaseModel):
    """Records how far a repository has been read. Each forge adds its own fields."""

    is_full: bool = False  # A full sync has begun and not yet ended.
    has_caught_up: bool = False  # The last sync came to its end.
    was_archived: bool = False  # The repository was archived when that sync began.
    active_at: UtcDatetime | None = None
    read_from: UtcDatetime | None = None  # What last changed before this is not read yet.
    history: str | None = None  # The cursor of an unfinished pass over that older part.
    guides: GuidesCursor = Field(default_factory=GuidesCursor)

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
    least_access = "read access"  # What an account needs, in the forge's own words.

    def __init__(self, site: str, name: str, api: Api) -> None:
        self.site = site
        self.name = name
        self.address = f"{site}/{name}"
        self.api = api
        self._key = ""  # The forge's own id for the repository, once `resume` has been called.
        self._has_audience = False  # Whether the operator has said who may read the repository.
        self._until: datetime | None = None  # Set in a reader of older history: where that ends.
        self.is_in_group = False

    @staticmethod
    def sites(server: Server) -> list[str]:
        """Returns the web addresses of a server, the usual one first."""
        return [server.url]

    @staticmethod
    def advice(server: Server, host: str) -> str | None:
        """Says what to mend, if an unknown address on this host was meant for the server."""
        return None

    @staticmethod
    @abstractmethod
    def name_in(path: str) -> str | None:
        """Returns the repository that a path on the site belongs to, if it names one."""

    @staticmethod
    @abstractmethod
    def connect(server: Server, name: str) -> Api:
        """Returns a client for the repository of this name, or for those that fit this pattern."""

    @abstractmethod
    def describe(self) -> Repository:
        """Asks the forge about the repository, following a rename."""

    @abstractmethod
    def pages(self, knows_review: Callable[[str], bool]) -> Iterator[Page]:
        """Yields what changed since the cursor. `knows_review` tells if a review is stored."""

    @abstractmethod
    def _cursor_at(self, since: datetime | None) -> Cursor:
        """Returns a cursor that passes over all that last changed before then."""

    @abstractmethod
    def _read_review(self, page: Page, number: int, stored_ids: Collection[str]) -> None:
        """Adds one review and all its comments to the page, or raises RequestError."""

    @abstractmethod
    def _diff_parts(self, number: int, may_sign_in: bool) -> Iterator[str]:
        """Yields a review's diff, in as many parts as the forge gives it."""

    def find(self, repository_id: str) -> Repository | None:
        """Looks a repository up by its id, on a forge where repositories can be renamed."""
        return None

    def find_by_name(self, name: str) -> Repository | None:
        """Looks a repository up by a name that it has or had, on such a forge."""
        return None

    def files(self) -> Files | None:
        """Returns a reader of the repository's files, after `resume`, if the forge has one."""
        return None

    def check_access(self) -> None:
        """Asks for the repository and its latest reviews, and says what a refused account needs."""
        try:
            self.resume(self.describe(), None, has_audience=True)
            self.start_at(self.api.now)
            next(self.pages(lambda url: True), None)
        except RequestError as error:
            if not (error.is_denial or error.is_unauthorized):
                raise
            raise PrecedentError(f"{error} It needs {self.least_access}.") from None

    def recall(self, cursor: str | None) -> None:
        """Loads a stored cursor early, since what it remembers can make `describe` free."""
        self.cursor = self.cursor.load(cursor)

    def resume(self, repository: Repository, cursor: str | None, *, has_audience: bool) -> None:
        """Prepares to read this repository, at its present address, from a stored cursor."""
        self.name = repository.name
        self.address = repository.address
        self.cursor = self.cursor.load(cursor)
        self._key = forge_key(repository.id)
        self._has_audience = has_audience

    def start_at(self, since: datetime | None, *, is_full: bool = False) -> None:
        """Starts over from that time, or with None from the repository's beginning."""
        self.cursor = self._cursor_at(since)
        self.cursor.read_from = since
        self.cursor.is_full = is_full

    def has_caught_up(self) -> bool:
        """Tells whether there is nothing to read unless the repository has changed."""
        return self.cursor.has_caught_up

    def history_pages(
        self, knows_review: Callable[[str], bool], bound: datetime | None
    ) -> Iterator[Page]:
        """Yields the next period of older history, which reaches back to `bound` at most."""
        reader = type(self)(self.site, self.name, self.api)
        reader._key, reader._has_audience = self._key, self._has_audience
        reader._until = self.cursor.read_from
        reader.recall(self.cursor.history)
        start = reader.cursor.read_from
        is_past_bound = bound is not None and (start is None or start < bound)
        if self.cursor.history is None or is_past_bound:
            reader.start_at(self._next_start(bound))
        for page in reader.pages(knows_review):
            self.cursor.history = reader.cursor.model_dump_json()
            yield page
        self.cursor.history = None
        self.cursor.read_from = reader.cursor.read_from

    def _next_start(self, bound: datetime | None) -> datetime | None:
        """Returns where to start. A dormant repository's last months come before the rest."""
        active_at, read_from = self.cursor.active_at, self.cursor.read_from
        if not active_at or not read_from or active_at >= read_from:
            return bound
        if bound and bound > active_at - RECENT:
            return bound
        return active_at - RECENT

    def read_review(self, url: str, stored_ids: Collection[str]) -> Page:
        """Reads one review whole. Unless it is unreadable, a comment that it lacks is gone."""
        page = Page()
        with self._setting_aside(page, url):
            self._read_review(page, review_number(url), stored_ids)
        return page

    def locate(self) -> str:
        """Returns the repository's address as `diff` returns a diff: for someone who waits."""
        self.api.wait = _refuse_to_wait
        with closing(self.api):
            return self.describe().address

    def diff(self, number: int, *, may_sign_in: bool) -> str:
        """Returns a review's diff without waiting for a rate limit, and closes the client.

        Unless `may_sign_in`, a forge with restricted branches is asked as a stranger would ask.
        """
        self.api.wait = _refuse_to_wait
        parts, size = [], 0
        with closing(self.api):
            for part in self._diff_parts(number, may_sign_in):
                size += len(part)
                check_size(size)
                parts.append(part)
        return "".join(parts)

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
            self._check_readable()  # If all of it fails, the sync ends with its cursor unmoved.
            page.unreadable[url] = str(error)
            if error.is_denial:
                page.invisible.add(url)

    def _check_readable(self) -> None:
        """Raises RequestError unless the repository can be read in the way that its reviews are."""
        self.describe()

    def _check_not_renamed(self, review_url: str) -> None:
        """Stops at a link under a new name, which what was forgotten would not yet cover."""
        link = links.review_in(review_url)
        if link and not links.names_project(link.repository, self.name):
            raise PrecedentError("It was renamed during the sync. Sync it again.")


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
        self.is_whole_server = pattern == "*"
        self.api = api

    @staticmethod
    @abstractmethod
    def pattern_in(path: str) -> str | None:
        """Returns the pattern of the group that a path on the site names. An empty one is `*`."""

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


def review_number(url: str) -> int:
    """Returns the number in a review's link. On a site with a long path, it is the last part."""
    review = links.review_in(url)
    return review.number if review else int(url.rstrip("/").rpartition("/")[2])


def _refuse_to_wait(seconds: float) -> None:
    raise PrecedentError("The forge's rate limit is used up. Try later, or give the diff itself.")


def repository_id(site: str, key: object) -> str:
    """Returns the id of the repository that this site knows by this key."""
    return f"{links.link_key(site)} {key}"


def forge_key(repository_id: str) -> str:
    """Returns the part of a repository's id that its own forge knows it by."""
    return repository_id.partition(" ")[2]
