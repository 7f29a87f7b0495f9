"""Fetches the diff of a review that is to be checked."""

from typing import NamedTuple

from bot import links
from bot.errors import NotFoundError, UsageError
from bot.forges import addresses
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
    if not review or not review.repository:
        raise UsageError(
            "That is not the full link of a pull request, a merge request or a Gerrit change."
        )
    is_operator = viewer == Viewer.operator()
    followed = knowledge.followed_repository(review.url, viewer)
    if not followed and not is_operator:
        raise NotFoundError("I fetch changes only from followed repositories that you may see.")
    address, project = followed or (review.url, None)
    forge = addresses.forge_for(address, settings)
    may_sign_in = is_operator or bool(project and project.has_audience)
    files = files_in(forge.diff(review.number, may_sign_in=may_sign_in))
    name = project.name if project else knowledge.project_at(forge.address, viewer)
    return FetchedChange(files, review.url, name)
