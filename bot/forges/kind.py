"""Describes a kind of forge without loading the code that talks to it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

SEGMENT = r"[^/\s?#]+"  # One part of a link's path.


class ReviewLink(NamedTuple):
    """A review's own link and its name (such as `#512`), with its repository's path and link."""

    url: str
    name: str
    number: int
    repository: str | None
    repository_url: str | None


@dataclass(frozen=True)
class ReviewShape:
    """One form of the links into a review.

    `path` and `host` are patterns, and the path ends with the group `number`. The templates are
    filled with their groups, and with `site`, which is the scheme and the host.
    """

    path: str
    host: str = SEGMENT
    sign: str = "#"
    url: str | None = None  # The review's usual link, if this is another spelling of it.
    repository: str | None = "{repository}"
    repository_url: str = "{site}/{repository}"
    # Other forges have pages that look alike, so it does not hold on their public hosts.
    is_vague: bool = False

    def read(self, link: str) -> ReviewLink | None:
        """Returns the review that a link of this form leads into."""
        found = self._pattern.match(link)
        if not found:
            return None
        parts = found.groupdict("") | {"site": found["scheme"] + found["host"]}
        return ReviewLink(
            url=self.url.format_map(parts) if self.url else found[0],
            name=self.sign + found["number"],
            number=int(found["number"]),
            repository=self.repository and self.repository.format_map(parts),
            repository_url=self.repository and self.repository_url.format_map(parts),
        )

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        site = rf"(?P<scheme>https?://)(?:[^/\s?#]*@)?+(?P<host>{self.host})"
        return re.compile(rf"{site}{self.path}(?=$|[/?#])", re.IGNORECASE)


class Setting(NamedTuple):
    """A variable with a credential. A `key` is a secret that may also be the path of its file."""

    name: str
    form: Literal["token", "key", "text"] = "token"


@dataclass(frozen=True)
class Connector:
    """Names the classes that read a forge's servers, as `module:Class`, and their settings.

    The names of the settings begin alike, and a further server's have a number after that part.
    """

    forge: str
    url_setting: str
    credentials: dict[str, Setting]
    default_url: str | None = None
    group: str | None = None
    products: tuple[str, ...] = ()  # What a company's own server of this kind may be called.
    api_path: str = ""  # What the address has after the host, for a company's own server.
    site_path: str = ""  # A pattern of what it takes over from a link's path, if anything.
    takes_short_names: bool = False  # OWNER/NAME alone means a repository here.
    ssh_port: str | None = None  # A port that no other forge uses.

    @property
    def settings(self) -> list[str]:
        """Returns the names of its settings, the address first."""
        return [self.url_setting, *(setting.name for setting in self.credentials.values())]

    def name_for(self, setting: str, number: str) -> str:
        """Returns what one of its settings is called for the further server with this number."""
        start = self.url_setting
        while not all(name.startswith(f"{start}_") for name in self.settings) and "_" in start:
            start = start.rpartition("_")[0]
        return f"{start}_{number}{setting.removeprefix(start)}"

    def numbered(self, number: str) -> Self:
        """Returns the connector of a further server, whose address has no default."""
        credentials = {
            role: Setting(self.name_for(name, number), form)
            for role, (name, form) in self.credentials.items()
        }
        url_setting = self.name_for(self.url_setting, number)
        return replace(self, url_setting=url_setting, credentials=credentials, default_url=None)


@dataclass(frozen=True)
class Kind:
    """What the rest of the program needs to know of a forge. Each pattern is optional."""

    reviews: list[ReviewShape]
    connector: Connector | None = None  # Without one, it is known from links alone.
    public_host: str | None = None
    # What stands between a repository and a branch in the link of a file.
    file_view: str | None = None
    # The end of a comment's link, with a group for what is alike on all of a review's tabs.
    anchor: str | None = None
    # The end of a link that leads to one comment alone, with a group for what sets it apart.
    own_anchor: str | None = None
    # The handles that are always a program's.
    bots: str | None = None


class Credential(NamedTuple):
    """A setting's name, and its value on demand: reading one that may not be sent is an error."""

    setting: str
    read: Callable[[], str | None]


@dataclass(frozen=True)
class Server:
    """One installation of a forge, with the credentials that its connector names."""

    connector: Connector
    url: str
    credentials: dict[str, Credential]
