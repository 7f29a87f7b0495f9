"""Asks GitHub for a repository's pull requests and their parts."""

from collections.abc import Iterator
from functools import cached_property

from bot.forges.github.api import own_login
from bot.forges.github.payloads import (
    DISCUSSION,
    INLINE,
    PullComment,
    PullFile,
    PullRequest,
    ReviewSummary,
)
from bot.forges.http import Api, RequestError
from bot.forges.paging import LARGEST_PAGE, EmptyPageError, NumberedListing, iter_numbered

_LISTED_UNDER = {INLINE: "pulls", DISCUSSION: "issues"}


class Pulls:
    """The pull requests of one repository. Each method may raise RequestError."""

    def __init__(self, api: Api, name: str) -> None:
        self.path = f"/repos/{name}/pulls"
        self._api = api
        self._name = name
        self._submitted: set[int | str] = set()  # The reviews that are known to be no drafts.

    def get(self, number: int) -> PullRequest:
        """Returns one pull request, with its counts of comments."""
        return self._api.get_json(f"{self.path}/{number}", PullRequest)

    def newest_first(self, order: str) -> NumberedListing[PullRequest]:
        """Returns the list of them all, by when they were `created` or `updated`."""
        query = {"state": "all", "sort": order, "direction": "desc"}
        return NumberedListing(self._api, self.path, list[PullRequest], **query)

    def highest_number(self) -> int:
        """Returns the number of the latest one."""
        newest, _ = self.newest_first("created").page()
        if not newest:
            raise EmptyPageError(self._api)
        return newest[0].number

    def comments_path(self, kind: str) -> str:
        """Returns where all the repository's INLINE or DISCUSSION comments are listed."""
        return f"/repos/{self._name}/{_LISTED_UNDER[kind]}/comments"

    def comments(self, kind: str, number: int) -> list[PullComment]:
        """Returns one pull request's INLINE or DISCUSSION comments."""
        path = f"/repos/{self._name}/{_LISTED_UNDER[kind]}/{number}/comments"
        return NumberedListing(self._api, path, list[PullComment]).read_all()

    def summaries(self, number: int) -> list[ReviewSummary]:
        """Returns one pull request's summaries, drafts included."""
        path = f"{self.path}/{number}/reviews"
        return NumberedListing(self._api, path, list[ReviewSummary]).read_all()

    def files(self, number: int) -> Iterator[PullFile]:
        """Yields the files that a pull request changes."""
        return iter_numbered(self._api, f"{self.path}/{number}/files", list[PullFile], LARGEST_PAGE)

    def is_draft(self, comment: PullComment, number: int) -> bool:
        """Tells whether a comment's review is not yet submitted. Only its author is shown that."""
        review_id = comment.pull_request_review_id
        if review_id is None or review_id in self._submitted:
            return False
        if not comment.user or comment.user.login != self._own_login:
            return False
        summaries = self.summaries(number)
        if all(summary.id != review_id for summary in summaries):
            raise RequestError("GitHub does not list the review that a comment belongs to.")
        self._submitted.update(summary.id for summary in summaries if summary.submitted_at)
        return review_id not in self._submitted

    @cached_property
    def _own_login(self) -> str | None:
        return own_login(self._api)
