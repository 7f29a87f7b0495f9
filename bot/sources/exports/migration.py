"""Reads GitHub's migration archive, whose records name each other by their web links."""

import re
from collections.abc import Callable, Iterable
from urllib.parse import unquote

from bot import links
from bot.models import Review
from bot.sources.exports import github
from bot.sources.results import JsonObject, ReadResult, Skipped, UnreadableError

# What each kind of comment has in its link, as the REST API writes it.
_ANCHORS = {
    "issue_comment": "issuecomment-",
    "pull_request_review": "pullrequestreview-",
    "pull_request_review_comment": "discussion_r",
}
_OTHER_KINDS = {
    "attachment", "bot", "commit_comment", "discussion", "discussion_category",
    "discussion_comment", "issue", "issue_event", "label", "mannequin", "milestone",
    "organization", "project", "protected_branch", "pull_request_review_thread", "release",
    "repository", "repository_file", "team", "user",
}  # fmt: skip
_NO_REVIEW = Skipped("a part of a migration archive that is no review")
_NUMBER = re.compile(r"#[a-z_-]+(\d+)\Z")
_PENDING_STATES = (0, "pending", "PENDING")


def read(record: JsonObject, public: Callable[[], set[str]]) -> list[ReadResult] | None:
    """Returns what a record holds, or None if it is not from such an archive.

    A repository counts as private unless `public` returns its link key.
    """
    kind = str(record.get("type"))
    if "html_url" in record or not {"url", "repository_url"} & record.keys():
        return None
    if kind in _OTHER_KINDS:
        return [_NO_REVIEW]
    if kind != "pull_request" and kind not in _ANCHORS:
        return None
    link = links.review_in(str(record.get("pull_request") or record.get("url")))
    if not link:
        return [_NO_REVIEW]
    if record.get("state") in _PENDING_STATES:
        return [Skipped("a review that is not yet submitted")]
    found, *_ = github.Reader().read(_to_rest(record, kind, link.url)) or [_NO_REVIEW]
    if isinstance(found, Review) and links.link_key(link.repository_url or "") not in public():
        found.private = "project"
    return [found]


def public_repositories(records: Iterable[object]) -> set[str]:
    """Returns the link keys of the repositories that the records call public, and none private."""
    public, private = set[str](), set[str]()
    for record in records:
        if isinstance(record, dict) and record.get("type") == "repository":
            is_public = record.get("private") is False
            is_public = is_public and record.get("visibility") in (None, "public")
            (public if is_public else private).add(links.link_key(str(record.get("url"))))
    return public - private


def _to_rest(record: JsonObject, kind: str, page: str) -> JsonObject:
    """Converts a record to the REST API's object."""
    rest = record | {"html_url": page, "user": _user(record.get("user"))}
    if kind == "pull_request":
        state = "closed" if record.get("closed_at") else "open"
        return rest | {"state": state, "merged_at": record.get("merged_at")}
    number = _number(record.get("url"))
    if not number:
        raise UnreadableError("url: names no comment")
    return rest | {
        "id": number,
        "html_url": f"{page}#{_ANCHORS[kind]}{number}",
        "in_reply_to_id": _number(record.get("in_reply_to")),
        "updated_at": record.get("updated_at") or record.get("created_at"),
        "submitted_at": record.get("submitted_at", record.get("created_at")),
    }


def _user(link: object) -> JsonObject | None:
    if not isinstance(link, str):
        return None
    above, _, login = unquote(link).rstrip("/").rpartition("/")
    if above.endswith("/apps") or login.endswith("[bot]"):
        return {"login": f"{login.removesuffix('[bot]')}[bot]", "type": "Bot"}
    return {"login": login}


def _number(link: object) -> str | None:
    found = _NUMBER.search(str(link))
    return found[1] if found else None
