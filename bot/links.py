"""Reads from a link which review and repository it belongs to."""

import ipaddress
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from bot.forges import KINDS
from bot.forges.kind import Kind, ReviewLink
from bot.identity import fold

_SITE = r"https?://(?P<host>[^/\s?#]+)"
_LINKABLE = re.compile(r"(?:https?://[^\s/]|mailto:|mid:)[^\s\x00-\x1f\x7f-\x9f]+\Z", re.IGNORECASE)
_LONGEST_LINK = 2000
_LINKS_KEPT = 64  # Storing a comment reads its review's link many times.


def _any_of(patterns: Iterable[str | None]) -> str:
    return f"(?:{'|'.join(filter(None, patterns))})"


_FILE = re.compile(
    rf"{_SITE}/(?P<repository>[^\s?#]+?)/{_any_of(kind.file_view for kind in KINDS)}/[^/\s]+/"
    r"(?P<path>[^\s?#]+)[^\s#]*(?:#L?(?P<line>\d{1,9}))?"
)
_ANCHOR = re.compile(_any_of([*(kind.anchor for kind in KINDS), r"#([\w-]+)"]) + r"/?\Z")
_OWN_ANCHOR = re.compile(_any_of(kind.own_anchor for kind in KINDS) + r"\Z")
_SIGNS = list(dict.fromkeys(shape.sign for kind in KINDS for shape in kind.reviews))


@lru_cache(maxsize=_LINKS_KEPT)
def review_in(url: str) -> ReviewLink | None:
    """Returns the review that a link leads into."""
    for kind in KINDS:
        for shape in kind.reviews:
            review = shape.read(url[:_LONGEST_LINK])
            if review and not (shape.is_vague and _is_on_another_forge(url, kind)):
                return review
    return None


def review_with_key(key: str) -> ReviewLink | None:
    """Returns the review that has this link key, in no particular letter case."""
    return review_in(f"https://{key}") or review_in(f"https://{key.upper()}")


def _is_on_another_forge(url: str, kind: Kind) -> bool:
    hosts = tuple(f".{each.public_host}" for each in KINDS if each.public_host and each is not kind)
    return f".{host_of(url)}".endswith(hosts)


class FileLink(NamedTuple):
    """A file on a forge. If the branch's name has slashes, the path starts with the rest of it."""

    repository: str
    path: str
    line: str | None


def file_in(url: str) -> FileLink | None:
    """Returns the file or folder that a link shows."""
    found = _FILE.match(url[:_LONGEST_LINK])
    if not found or review_in(url):
        return None
    return FileLink(found["repository"], unquote(found["path"]), found["line"])


def split_line(place: str) -> tuple[str, int | None]:
    """Returns the path and the line of a place such as `src/app.py:120`."""
    found = re.fullmatch(r"(.+?)(?::|#L)(\d{1,9})(?:[:-]L?\d+)?", place)
    if not found:
        return place, None
    return found[1], int(found[2])


def comment_anchor(url: str) -> str | None:
    """Returns the end of a link that names a comment, which is alike on all of a review's tabs."""
    found = _ANCHOR.search(url[:_LONGEST_LINK])
    return found[found.lastindex or 0] if found else None


def own_anchor(url: str) -> str | None:
    """Returns the end of a link, if that leads to one comment alone within its review."""
    found = _OWN_ANCHOR.search(url)
    return found[found.lastindex or 0] if found else None


def host_of(url: str) -> str | None:
    """Returns a web link's host and port, in lower case."""
    found = re.match(_SITE, url, re.IGNORECASE)
    return found["host"].rpartition("@")[2].lower() if found else None


def is_loopback(host: str) -> bool:
    """Tells whether a host's name or address, without a port, is this machine's loopback."""
    try:
        return ipaddress.ip_address(host.strip("[]").removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@lru_cache(maxsize=_LINKS_KEPT)
def link_key(url: str) -> str:
    """Returns one spelling for all links to a review."""
    review = review_in(url)
    if review:
        url = review.url
    return re.sub(r"^https?://(www\.)?", "", url.lower()).rstrip("/")


def repository_keys(key: str) -> list[str]:
    """Returns the link keys of the repositories that a link key may lie under, longest first."""
    review = review_in(f"https://{key}")
    if review and review.repository_url:
        return [link_key(review.repository_url)]
    parts = re.split(r"[?#]", key[:_LONGEST_LINK])[0].split("/")
    return ["/".join(parts[:end]) for end in range(len(parts), 1, -1)]


def is_linkable(url: str) -> bool:
    """Says whether this may be shown as a link, as only web and mail addresses are."""
    return len(url) <= _LONGEST_LINK and bool(_LINKABLE.match(url))


def review_names(name: str) -> tuple[str | None, list[str]]:
    """Returns the project in a name like `gui#512`, and the review names that it may mean."""
    project, sign, number = name.rpartition("#" if "#" in name else "!")
    if sign:
        return project or None, [sign + number]
    if name.isdigit():
        return None, [name, *(sign + name for sign in _SIGNS)]
    return None, [name]


def names_project(project: str | None, name: str | None) -> bool:
    """Says whether `name` is the project's, in full or its last part. No name fits them all."""
    return not name or fold(f"/{project}").endswith(fold(f"/{name}"))
