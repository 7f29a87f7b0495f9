"""Reads from a link which review and repository it belongs to."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from bot.identity import fold

_SITE = r"https?://(?P<host>[^/\s?#]+)"
_END = r"(?=$|[/?#])"
_SHAPES = [
    (re.compile(_SITE + shape + _END, re.IGNORECASE), sign)
    for shape, sign in [
        (r"/(?P<repository>[^/\s]+/[^/\s]+)/pull/(?P<number>\d+)", "#"),
        (r"/(?P<repository>[^\s?#]+?)(?:/-)?/merge_requests/(?P<number>\d+)", "!"),
        (r"(?:/[^/\s]+)??/c/(?P<repository>[^\s?#]+?)/\+/(?P<number>\d+)", "#"),
        (r"(?:/[^/\s]+)?/D(?P<number>\d+)", "D"),
    ]
]
_LINKABLE = re.compile(r"(?:https?://[^\s/]|mailto:|mid:)[^\s\x00-\x1f\x7f-\x9f]+\Z", re.IGNORECASE)
_REVIEW_SUFFIX = re.compile(r"/(?:pull|(?:-/)?merge_requests)/\d+\Z")
_GERRIT_KEY = re.compile(r"(?P<site>[^/]+(?:/[^/]+)??)/c/(?P<repository>.+)/\+/\d+")
_FILE = re.compile(
    _SITE + r"/(?P<repository>[^\s?#]+?)/(?:(?:-/)?(?:blob|blame|tree)|\+)/[^/\s]+/"
    r"(?P<path>[^\s?#]+)[^\s#]*(?:#L?(?P<line>\d{1,9}))?"
)
_COMMENT_ANCHOR = re.compile(r"(?:#(?:discussion_)?|/comment/)([\w-]+)/?\Z")
_LONGEST_LINK = 2000


class ReviewLink(NamedTuple):
    """A review's own link, its name (such as `#512`) and its repository's path."""

    url: str
    name: str
    repository: str | None


def review_in(url: str) -> ReviewLink | None:
    """Returns the review that a GitHub, GitLab, Gerrit or Phabricator link leads into."""
    for shape, sign in _SHAPES:
        found = shape.match(url[:_LONGEST_LINK])
        if found:
            return ReviewLink(found[0], sign + found["number"], found.groupdict().get("repository"))
    return None


class FileLink(NamedTuple):
    """A file on a forge. If the branch's name has slashes, the path starts with the rest of it."""

    repository: str
    path: str
    line: str | None


def file_in(url: str) -> FileLink | None:
    """Returns the file or folder that a GitHub, GitLab or Gitiles link shows."""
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
    found = _COMMENT_ANCHOR.search(url[:_LONGEST_LINK])
    return found[1] if found else None


def host_of(url: str) -> str | None:
    """Returns a web link's host and port, in lower case."""
    found = re.match(_SITE, url, re.IGNORECASE)
    return found["host"].rpartition("@")[2].lower() if found else None


@lru_cache(maxsize=64)  # Storing a comment asks for its review's key many times.
def link_key(url: str) -> str:
    """Returns one spelling for all links to a review."""
    review = review_in(url)
    if review:
        url = review.url
    return re.sub(r"^https?://(www\.)?", "", url.lower()).rstrip("/")


def repository_keys(key: str) -> list[str]:
    """Returns the link keys of the repositories that a link key may lie under, longest first."""
    gerrit = _GERRIT_KEY.fullmatch(key)
    if gerrit:
        return [f"{gerrit['site']}/{gerrit['repository']}"]
    repository = _REVIEW_SUFFIX.sub("", key)
    if repository != key:
        return [repository]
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
        return None, [name, f"#{name}", f"!{name}", f"D{name}"]
    return None, [name]


def names_project(project: str | None, name: str | None) -> bool:
    """Says whether `name` is the project's, in full or its last part. No name fits them all."""
    return not name or fold(f"/{project}").endswith(fold(f"/{name}"))
