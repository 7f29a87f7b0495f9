"""What a link says about the review that it belongs to."""

import re
from typing import NamedTuple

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
_LONGEST_LINK = 2000


class ReviewLink(NamedTuple):
    url: str
    name: str
    repository: str | None


def review_in(url: str) -> ReviewLink | None:
    """The review that a GitHub, GitLab, Gerrit or Phabricator link leads into."""
    for shape, sign in _SHAPES:
        if found := shape.match(url[:_LONGEST_LINK]):
            return ReviewLink(found[0], sign + found["number"], found.groupdict().get("repository"))
    return None


def host_of(url: str) -> str | None:
    found = re.match(_SITE, url, re.IGNORECASE)
    return found["host"].rpartition("@")[2].lower() if found else None


def link_key(url: str) -> str:
    """One spelling for all links to a review."""
    review = review_in(url)
    return re.sub(r"^https?://(www\.)?", "", (review.url if review else url).lower()).rstrip("/")


def is_linkable(url: str) -> bool:
    """Only web and mail addresses are ever shown as links."""
    return len(url) <= _LONGEST_LINK and bool(_LINKABLE.match(url))


def review_names(name: str) -> tuple[str | None, list[str]]:
    """The project that a name like `gui#512` carries, and the review names that it may mean."""
    project, sign, number = name.rpartition("#" if "#" in name else "!")
    if sign:
        return project or None, [sign + number]
    return None, [name, *(sign + name for sign in "#!D" if name.isdigit())]


def names_project(project: str | None, name: str | None) -> bool:
    """Whether `name` is the project's, in full or its last part. No name fits every project."""
    return not name or f"/{project}".casefold().endswith(f"/{name}".casefold())
