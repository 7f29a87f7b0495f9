"""Reads GitHub's JSON: REST objects, the files of python-github-backup, events, and gh's output."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict, Json
from pydantic.alias_generators import to_camel

from bot import links
from bot.forges.github import payloads
from bot.models import Comment, Review, UtcDatetime
from bot.sources.results import JsonObject, ReadResult, Skipped, UnreadableError

_ON_AN_ISSUE = Skipped("an issue or a commit, which is no review")
_PENDING = Skipped("a review that is not yet submitted")
_NO_COMMENTS = Skipped("a pull request without its comments")

_PAGE = re.compile(r"https?://[^/]+/[^/]+/[^/]+/(?:pull|issues|commit)/\w+")
_IN_THE_API = re.compile(
    r"(https?://)(?:api\.)?([^/]+)(?:/api/v3)?/repos(/[^/]+/[^/]+)/pulls/(\d+)"
)
_OTHER_EVENT = Skipped("an event that is no comment")
# The fields that lead to the repository's description. A fork is as private as its origin.
_TO_THE_REPOSITORY = (
    *("pull_request", "issue", "base", "head", "repo", "repository"),
    *("baseRepository", "headRepository"),
)
_COMMENT_LINK = re.compile(r"#issuecomment-(\d+)\Z")
# gh flags no commenter as a bot, and drops the "[bot]" from a name. These are GitHub's own apps.
_GITHUBS_APPS = {"github-actions", "dependabot", "copilot-pull-request-reviewer"}


class _Backup(BaseModel):
    """The lists that python-github-backup adds to a pull request or an issue."""

    review_data: list[JsonObject] = []
    comment_data: list[JsonObject] = []
    comment_regular_data: list[JsonObject] = []


class _Payload(BaseModel):
    """Says what happened in an event."""

    action: str | None = None
    pull_request: JsonObject | None = None
    issue: JsonObject | None = None
    comment: JsonObject | None = None
    review: JsonObject | None = None
    repository: object = None


class _Event(BaseModel):
    """Describes an event. A table of GH Archive holds its payload as text."""

    payload: _Payload | Json[_Payload]
    actor: object = None
    created_at: object = None

    def fill_pull_request(self) -> None:
        """Adds what the event tells of a pull request that it gives by its API address alone."""
        pull = self.payload.pull_request
        found = pull and "html_url" not in pull and _IN_THE_API.fullmatch(str(pull.get("url")))
        if not pull or not found:
            return
        pull["html_url"] = found.expand(r"\1\2\3/pull/\4")
        if self.payload.action == "opened" and isinstance(self.actor, dict):
            pull["user"] = self.actor
        elif self.payload.action == "merged":
            pull["merged_at"] = self.created_at


class Reader:
    """Reads one file's objects. It remembers pending reviews, to leave out their comments too."""

    def __init__(self) -> None:
        self._pending: set[int | str] = set()

    def read(self, record: JsonObject) -> list[ReadResult] | None:
        """Returns what an object holds, or None if it is not GitHub's."""
        return _with_privacy(self._read(record), record)

    def _read(self, record: JsonObject) -> list[ReadResult] | None:
        if "payload" in record and str(record.get("type")).endswith("Event"):
            event = _Event.model_validate(record)
            event.fill_pull_request()
            return _with_privacy(self._event(event.payload), dict(event.payload))
        if "action" in record and "sender" in record:  # A webhook delivers the payload alone.
            return self._event(_Payload.model_validate(record))
        link = record.get("html_url")
        if not isinstance(link, str) or not _PAGE.match(link):
            return _read_gh(record)
        if "#" in link:
            return [self.comment(record, None)]
        return list(self._pull_request(record))

    def comment(self, record: JsonObject, review: Review | None) -> Comment | Skipped:
        """Converts an inline comment, one in the discussion, or a review's summary."""
        link = str(record.get("html_url"))
        if not links.review_in(link):
            return _ON_AN_ISSUE
        if "#pullrequestreview-" in link:
            summary = payloads.ReviewSummary.model_validate(record)
            if not summary.submitted_at:
                self._pending.add(summary.id)
                return _PENDING
            return _in_review(summary.to_comment(), review)
        item = payloads.PullComment.model_validate(record)
        if item.is_hidden:
            return Skipped("hidden by a moderator")
        if item.pull_request_review_id in self._pending:
            return _PENDING
        kind = payloads.DISCUSSION if "#issuecomment-" in link else payloads.INLINE
        return _in_review(item.to_comment(kind), review)

    def _pull_request(self, record: JsonObject) -> Iterator[ReadResult]:
        review = _to_review(record)
        if not review:
            yield _ON_AN_ISSUE
            return
        yield review
        backup = _Backup.model_validate(record)
        # The reviews come first, because they say which comments are pending.
        items = backup.review_data + backup.comment_data + backup.comment_regular_data
        for item in items:
            yield self.comment(item, review)
        if not items:
            yield _NO_COMMENTS

    def _event(self, payload: _Payload) -> list[ReadResult]:
        review = _to_review(payload.pull_request or payload.issue or {})
        if review and review.review_state == "open":
            review.review_state = None  # It was open then, which says nothing about now.
        item = payload.comment or payload.review
        if item and payload.action != "deleted":
            return [self.comment(item, review)]
        if review:
            return [review, _OTHER_EVENT]
        return [_OTHER_EVENT]


def _with_privacy(found: list[ReadResult] | None, record: JsonObject) -> list[ReadResult] | None:
    """Passes on to what was found in a record its word that the repository is private."""
    if found and _says_private(record):
        for result in found:
            if isinstance(result, Review):
                result.private = "project"
    return found


def _says_private(record: JsonObject) -> bool:
    """Reads the fields of the REST API, of events, and of the GraphQL API that gh uses."""
    if record.get("private") or record.get("isPrivate") or record.get("public") in (False, "false"):
        return True
    if str(record.get("visibility")).lower() in ("private", "internal"):
        return True
    parts = map(record.get, _TO_THE_REPOSITORY)
    return any(_says_private(part) for part in parts if isinstance(part, dict))


def _to_review(record: JsonObject) -> Review | None:
    """Converts as much of a pull request as an export gives. Returns None if it has no link."""
    link = links.review_in(str(record.get("html_url")))
    if not link:
        return None
    # The payload requires these, but an export may hold any choice of fields.
    fields: dict[str, Any] = {"title": "", "state": "open"}
    fields.update((name, value) for name, value in record.items() if value is not None)
    fields.update(id=0, updated_at=0, number=link.name[1:], comments=0, review_comments=0)
    as_issue = record.get("pull_request")
    merge_facts = as_issue if isinstance(as_issue, dict) else record
    fields["merged_at"] = merge_facts.get("merged_at")
    review = payloads.PullRequest.model_validate(fields).to_review()
    review.review_title = review.review_title or None
    may_be_merged = review.review_state == "closed" and "merged_at" not in merge_facts
    if may_be_merged or not (record.get("state") or fields["merged_at"]):
        review.review_state = None
    return review


def _in_review(comment: Comment | None, review: Review | None) -> Comment | Skipped:
    """Adds what is known of its review to a comment, which then dates those facts."""
    if not comment:
        return Skipped("a vote or a notice")
    if not review:
        return comment
    return comment.model_copy(update=review.model_dump(exclude_none=True))


class _GhAuthor(BaseModel):
    """Describes an account. A deleted one has no login."""

    login: str = ""
    is_bot: bool = False

    def to_user(self) -> JsonObject | None:
        """Converts it to the REST object."""
        name = self.login.removeprefix("app/").removesuffix("[bot]")
        if not name:
            return None
        if self.is_bot or name != self.login or name in _GITHUBS_APPS:
            return {"login": f"{name}[bot]", "type": "Bot"}
        return {"login": name}


class _GhText(BaseModel):
    """Describes a comment or a review's summary."""

    model_config = ConfigDict(alias_generator=to_camel)

    url: str = ""
    author: _GhAuthor | None = None
    body: str | None = None
    state: str | None = None
    created_at: UtcDatetime | None = None
    submitted_at: UtcDatetime | None = None
    minimized_reason: str | None = None

    def to_rest(self, link: str, number: str = "0") -> JsonObject:
        """Converts it to the REST object with this link and id."""
        return {
            "id": number,
            "html_url": link,
            "user": self.author.to_user() if self.author else None,
            "body": self.body,
            "created_at": self.created_at,
            "updated_at": self.created_at,
            "submitted_at": None if self.state == "PENDING" else self.submitted_at,
            "minimized": {"reason": self.minimized_reason},
        }


class _GhPull(_GhText):
    """Describes a pull request, with whichever fields were asked for."""

    title: str | None = None
    merged_at: UtcDatetime | None = None
    closed_at: UtcDatetime | None = None
    comments: list[_GhText] = []
    reviews: list[_GhText] = []
    latest_reviews: list[_GhText] = []


def _read_gh(record: JsonObject) -> list[ReadResult] | None:
    """Reads what `gh pr view --json` and `gh pr list --json` write, as REST objects."""
    link = str(record.get("url", ""))
    if _COMMENT_LINK.search(link) and "createdAt" in record:
        return [_gh_comment(_GhText.model_validate(record), None)]
    if not _is_gh_pull(record, link):
        return None
    pull = _GhPull.model_validate(record)
    link = pull.url or next((comment.url for comment in pull.comments), "")
    if not link:
        raise UnreadableError("is gh's, but has no link; add url to the fields after --json")
    facts = pull.model_dump(include={"title", "state", "merged_at", "closed_at"})
    review = _to_review(pull.to_rest(link.partition("#")[0]) | facts)
    if not review:
        return [_ON_AN_ISSUE]
    texts = pull.comments + (pull.reviews or pull.latest_reviews)
    found: list[ReadResult] = [_gh_comment(text, review) for text in texts]
    return [review, *(found or [_NO_COMMENTS])]


def _is_gh_pull(record: JsonObject, link: str) -> bool:
    """Tells whether it is a pull request or an issue. Only GitHub says `authorAssociation`."""
    is_page = bool(re.search(r"/(?:pull|issues)/\d+\Z", link))
    for name in ("comments", "reviews", "latestReviews"):
        items = record.get(name)
        if not isinstance(items, list):
            continue
        if is_page or any(isinstance(item, dict) and "authorAssociation" in item for item in items):
            return True
    return is_page and "number" in record and "title" in record


def _gh_comment(text: _GhText, review: Review | None) -> Comment | Skipped:
    """Converts a comment or a summary. One without a link has no REST id: its words identify it."""
    number = _COMMENT_LINK.search(text.url)
    page = review.any_link() if review else ""
    if number:
        rest = text.to_rest(text.url, number[1])
    elif text.created_at and not text.submitted_at:
        rest = text.to_rest(f"{page}#issuecomment-0")  # Old versions of gh give no link.
    else:
        rest = text.to_rest(f"{page}#pullrequestreview-0")
    comment = Reader().comment(rest, review)
    if isinstance(comment, Comment):
        comment.updated_at = None
        if not number:
            comment.id, comment.url = None, page
    return comment
