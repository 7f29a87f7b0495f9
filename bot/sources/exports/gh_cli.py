"""Reads what `gh pr view --json` and `gh pr list --json` write, by turning it into REST objects."""

import re

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from bot.models import Comment, Review, UtcDatetime
from bot.sources.exports import github
from bot.sources.results import JsonObject, ReadResult, Skipped, UnreadableError

_COMMENT_LINK = re.compile(r"#issuecomment-(\d+)\Z")
# gh flags no commenter as a bot, and drops the "[bot]" from a name. These are GitHub's own apps.
_GITHUBS_APPS = {"github-actions", "dependabot", "copilot-pull-request-reviewer"}


class _Author(BaseModel):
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


class _Text(BaseModel):
    """Describes a comment or a review's summary."""

    model_config = ConfigDict(alias_generator=to_camel)

    url: str = ""
    author: _Author | None = None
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


class _PullRequest(_Text):
    """Describes a pull request, with whichever fields were asked for."""

    title: str | None = None
    merged_at: UtcDatetime | None = None
    closed_at: UtcDatetime | None = None
    comments: list[_Text] = []
    reviews: list[_Text] = []
    latest_reviews: list[_Text] = []


def read(record: JsonObject) -> list[ReadResult] | None:
    """Returns what a pull request or one of its comments holds, or None if it is not gh's."""
    return github.with_privacy(_read(record), record)


def _read(record: JsonObject) -> list[ReadResult] | None:
    link = str(record.get("url", ""))
    if _COMMENT_LINK.search(link) and "createdAt" in record:
        return [_comment(_Text.model_validate(record), None)]
    if not _is_pull_request(record, link):
        return None
    pull = _PullRequest.model_validate(record)
    link = pull.url or next((comment.url for comment in pull.comments), "")
    if not link:
        raise UnreadableError("is gh's, but has no link; add url to the fields after --json")
    facts = pull.model_dump(include={"title", "state", "merged_at", "closed_at"})
    review = github.to_review(pull.to_rest(link.partition("#")[0]) | facts)
    if not review:
        return [github.ON_AN_ISSUE]
    texts = pull.comments + (pull.reviews or pull.latest_reviews)
    found: list[ReadResult] = [_comment(text, review) for text in texts]
    return [review, *(found or [github.NO_COMMENTS])]


def _is_pull_request(record: JsonObject, link: str) -> bool:
    """Tells whether it is a pull request or an issue. Only GitHub says `authorAssociation`."""
    is_page = bool(re.search(r"/(?:pull|issues)/\d+\Z", link))
    for name in ("comments", "reviews", "latestReviews"):
        items = record.get(name)
        if not isinstance(items, list):
            continue
        if is_page or any(isinstance(item, dict) and "authorAssociation" in item for item in items):
            return True
    return is_page and "number" in record and "title" in record


def _comment(text: _Text, review: Review | None) -> Comment | Skipped:
    """Converts a comment or a summary. One without a link has no REST id: its words identify it."""
    number = _COMMENT_LINK.search(text.url)
    page = review.any_link() if review else ""
    if number:
        rest = text.to_rest(text.url, number[1])
    elif text.created_at and not text.submitted_at:
        rest = text.to_rest(f"{page}#issuecomment-0")  # Old versions of gh give no link.
    else:
        rest = text.to_rest(f"{page}#pullrequestreview-0")
    comment = github.Reader().comment(rest, review)
    if isinstance(comment, Comment):
        comment.updated_at = None
        if not number:
            comment.id, comment.url = None, page
    return comment
