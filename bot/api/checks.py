"""The facade's methods that check a change against earlier reviews."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bot import links
from bot.api.deferred import checking, contexts
from bot.api.questions import QuestionMethods
from bot.errors import NotFoundError, UsageError
from bot.knowledge.access.projects import Repositories
from bot.knowledge.access.restrictions import restrictions
from bot.knowledge.following import sources
from bot.lazy import LazyModule
from bot.models import Answer
from bot.sources import git
from bot.text.diffs import FileDiff, files_in, is_diff, parse_diff

if TYPE_CHECKING:
    from bot.sources.forges import addresses, diffs
else:
    addresses = LazyModule("bot.sources.forges.addresses")
    diffs = LazyModule("bot.sources.forges.diffs")

# Both https://host/path and user@host:path.
_REMOTE = re.compile(r"(?:\w[\w+]*://)?(?:[^/]*@)?([^/:]+)(?::\d+/|[:/])(.+?)(?:\.git)?/*")


class _FetchedReview(NamedTuple):
    files: list[FileDiff]
    url: str
    project: str | None
    is_open: bool  # Its project is not restricted.


class CheckMethods(QuestionMethods):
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
        llm: bool = True,
        picked: Sequence[int] | None = None,
    ) -> Answer:
        """Returns the earlier remarks that bear on a change: a diff's text, or a review's link.

        `project` says whose reviews to draw on. `projects` hides all projects but those named,
        and a link is then fetched only from a followed repository among them. `llm` and `picked`
        are as for `ask`.
        """
        if limit < 1:
            raise UsageError("The limit must be at least 1.")
        if not change.strip():
            return Answer(question="check", kind="check", summary="The diff is empty.")
        url = None
        if links.host_of(change.strip()) and len(change.split()) == 1:
            review = self._fetch_review(change.strip(), projects)
            files, url, project = review.files, review.url, project or review.project
            llm = llm and (review.is_open or self.settings.precedent_llm_restricted)
        else:
            files = parse_diff(change)
        with self._snapshot(projects) as snapshot:
            context = contexts.Context(**vars(snapshot), picked=picked)
            if llm:
                self._add_picker(context)
            return checking.answer_check(files, context, limit, project, url)

    def check_branch(
        self,
        folder: str | os.PathLike[str] = ".",
        *,
        project: str | None = None,
        limit: int = 5,
        llm: bool = True,
    ) -> Answer:
        """Checks a git checkout's branch against its base, uncommitted work included."""
        diff, base = git.branch_diff(Path(folder))
        if not is_diff(diff):
            return Answer(question="check", kind="check", summary=f"Nothing differs from {base}.")
        project = project or self.project_of_checkout(folder)
        answer = self.check(diff, project=project, limit=limit, llm=llm)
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

    def _fetch_review(self, url: str, projects: Collection[str] | None) -> _FetchedReview:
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
        files = files_in(diff)
        project = source.project if source else self._project_at(key, forge.name)
        with self._reading() as db:
            is_open = project is None or restrictions(db).get(project) == []
        return _FetchedReview(files, review.url, project, is_open)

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
