"""Fetches the diff of a review that is to be checked."""

from typing import NamedTuple

from bot import links
from bot.errors import NotFoundError, UsageError
from bot.forges import addresses
from bot.forges.http import RequestError
from bot.knowledge.base import KnowledgeBase
from bot.models import Viewer
from bot.settings import Settings
from bot.text.diffs import FileDiff, files_in


class FetchedChange(NamedTuple):
    """A review's changed files, its link, and its project if that is stored."""

    files: list[FileDiff]
    url: str
    project: str | None


def fetch_change(
    url: str, viewer: Viewer, knowledge: KnowledgeBase, settings: Settings
) -> FetchedChange:
    """Fetches a review's diff: for the operator any, for others that of a review they may see."""
    review = links.review_in(url)
    if not review:
        raise UsageError("That is not the full link of a review, such as a pull request.")
    is_operator = viewer == Viewer.operator()
    located = None
    if not review.repository:
        try:
            located = addresses.forge_for(review.url, settings).locate()
        except RequestError as error:
            # Whether it exists is not for everybody to know.
            if is_operator or not error.is_denial:
                raise
    followed = knowledge.followed_repository(review.url, viewer, located)
    if not followed and not is_operator:
        raise NotFoundError("I fetch changes only from followed repositories that you may see.")
    address, project = followed or (located or review.url, None)
    forge = addresses.forge_for(address, settings)
    may_sign_in = is_operator or bool(project and project.has_audience)
    files = files_in(forge.diff(review.number, may_sign_in=may_sign_in))
    name = project.name if project else knowledge.project_at(forge.address, viewer)
    return FetchedChange(files, review.url, name)
