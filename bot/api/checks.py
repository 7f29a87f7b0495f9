"""The facade's methods that check a change against earlier reviews."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from bot import links
from bot.answers.check.answer import answer_check
from bot.answers.context import Context
from bot.api.base import Base
from bot.errors import NotFoundError, UsageError
from bot.knowledge import sources
from bot.knowledge.projects import Repositories
from bot.lazy import LazyModule
from bot.models import Answer
from bot.sources import git
from bot.text.diffs import FileDiff, is_diff, parse_diff

if TYPE_CHECKING:
    from bot.sources.forges import addresses, diffs
else:
    addresses = LazyModule("bot.sources.forges.addresses")
    diffs = LazyModule("bot.sources.forges.diffs")

# Both https://host/path and user@host:path.
_REMOTE = re.compile(r"(?:\w[\w+]*://)?(?:[^/]*@)?([^/:]+)(?::\d+/|[:/])(.+?)(?:\.git)?/*")


class CheckMethods(Base):
    """Says what reviewers said before about the lines that a change touches."""

    @staticmethod
    def is_change(text: str) -> bool:
        """Says whether a text holds a diff, even inside a code fence with words around it."""
        return is_diff(text)

    def check(
        self,
        change: str,
        *,
        project: str | None = None,
        limit: int = 5,
        projects: Collection[str] | None = None,
    ) -> Answer:
        """Returns the earlier remarks that bear on a change: a diff's text, or a review's link.

        `project` says whose reviews to draw on. `projects` hides all projects but those named,
        and a link is then fetched only from a followed repository among them.
        """
        if limit < 1:
            raise UsageError("The limit must be at least 1.")
        if not change.strip():
            return Answer(question="check", kind="check", summary="The diff is empty.")
        if links.host_of(change.strip()) and len(change.split()) == 1:
            return self._check_review(change.strip(), project, limit, projects)
        return self._check_files(parse_diff(change), project, limit, projects)

    def check_branch(
        self, folder: str | os.PathLike[str] = ".", *, project: str | None = None, limit: int = 5
    ) -> Answer:
        """Checks a git checkout's branch against its base, uncommitted work included."""
        diff, base = git.branch_diff(Path(folder))
        if not is_diff(diff):
            return Answer(question="check", kind="check", summary=f"Nothing differs from {base}.")
        answer = self.check(diff, project=project or self.project_of_checkout(folder), limit=limit)
        answer.subject += f" against {base}"
        return answer

    def project_of_checkout(self, folder: str | os.PathLike[str] = ".") -> str | None:
        """Returns the stored project that a git checkout's remotes lead to, if there is one."""
        remotes = [_REMOTE.fullmatch(address) for address in git.remote_addresses(Path(folder))]
        for remote in filter(None, remotes):
            project = self._project_at(f"{remote[1]}/{remote[2]}".lower(), remote[2])
            if project:
                return project
        return None

    def _project_at(self, link_key: str, repository: str) -> str | None:
        """Finds a project by its address, else by its name, else as the origin of a fork."""
        with self._snapshot() as snapshot:
            followed = Repositories(snapshot.db).project_of(link_key)
            for name in filter(None, [followed, repository, repository.rpartition("/")[2]]):
                keys = snapshot.names.projects(name)
                if len(keys) == 1:
                    return snapshot.scope.projects[keys[0]]
        return None

    def _check_review(
        self, url: str, project: str | None, limit: int, projects: Collection[str] | None
    ) -> Answer:
        review = links.review_in(url)
        if not review or not review.repository:
            raise UsageError(
                "That is not the full link of a pull request, a merge request or a Gerrit change."
            )
        key = links.link_key(review.url)
        source = self._visible_source(key, projects)
        if source:
            forge = addresses.forge_for(source.address, self.settings)
        elif projects is None:
            forge = addresses.forge_for(review.url, self.settings)
        else:
            raise NotFoundError("I fetch changes only from followed repositories that you may see.")
        may_sign_in = projects is None or bool(source and source.audience_given)
        diff = diffs.fetch_diff(forge, int(review.name[1:]), may_sign_in=may_sign_in)
        files = parse_diff(diff) if is_diff(diff) else []
        if source:
            project = project or source.project
        project = project or self._project_at(key, forge.name)
        return self._check_files(files, project, limit, projects, review.url)

    def _visible_source(self, key: str, projects: Collection[str] | None) -> sources.Source | None:
        with self._snapshot(projects) as snapshot:
            spellings = Repositories(snapshot.db).spellings_of(key)
            repositories = {links.repository_keys(each)[0] for each in spellings}
            visible = {name.casefold() for name in snapshot.scope.projects.values()}
            for source in sources.all_sources(snapshot.db):
                is_visible = source.project.casefold() in visible
                if is_visible and links.link_key(source.address) in repositories:
                    return source
        return None

    def _check_files(
        self,
        files: list[FileDiff],
        project: str | None,
        limit: int,
        projects: Collection[str] | None,
        url: str | None = None,
    ) -> Answer:
        with self._snapshot(projects) as snapshot:
            return answer_check(files, Context(**vars(snapshot)), limit, project, url)
