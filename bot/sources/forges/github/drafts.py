"""Recognises inline comments whose review has not been submitted."""

from collections.abc import Callable
from functools import cached_property

from bot.sources.forges.github.models import PullComment, ReviewSummary, User
from bot.sources.forges.http import Api, RequestError


class Drafts:
    """Finds drafts among listed comments. GitHub shows a draft to its own author alone."""

    def __init__(self, api: Api, summaries_of: Callable[[int], list[ReviewSummary]]) -> None:
        self._api = api
        self._summaries_of = summaries_of
        self._submitted: set[int | str] = set()

    def is_draft(self, comment: PullComment, number: int) -> bool:
        """Tells whether a comment on this pull request is a draft, or raises RequestError."""
        review_id = comment.pull_request_review_id
        if review_id is None or review_id in self._submitted or not self._may_be_ours(comment):
            return False
        pending = set()
        for summary in self._summaries_of(number):
            if summary.submitted_at:
                self._submitted.add(summary.id)
            else:
                pending.add(summary.id)
        if review_id not in pending and review_id not in self._submitted:
            raise RequestError("GitHub does not list the review that a comment belongs to.")
        return review_id in pending

    def _may_be_ours(self, comment: PullComment) -> bool:
        if not self._api.has_credentials or not comment.user:
            return False
        return comment.user.login == self._own_login

    @cached_property
    def _own_login(self) -> str | None:
        try:
            return self._api.get_json("/user", User).login
        except RequestError as error:
            if error.status != 403:
                raise
            return None  # An app's token belongs to no person.
