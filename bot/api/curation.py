"""The facade's methods that decide what is kept, and who may read it."""

import os
from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

from bot.api.base import Base, channel_ids
from bot.errors import NotFoundError, UsageError
from bot.knowledge.access import restrictions
from bot.knowledge.access.projects import Projects
from bot.knowledge.backup import back_up
from bot.knowledge.file import marks
from bot.knowledge.forgetting import forget, undo
from bot.knowledge.read.lookup import find_comment, is_in_projects
from bot.models import Comment, ForgetTarget, Removal
from bot.patterns import is_pattern


class CurationMethods(Base):
    """Marks, backs up, forgets and restricts."""

    def mark(
        self,
        comment: str,
        standing: Literal["rule", "outdated"] | None,
        *,
        by: str,
        project: str | None = None,
        projects: Collection[str] | None = None,
    ) -> Comment:
        """Marks a remark, named by id or link, as the rule or as outdated. None clears its mark.

        `by` names the maintainer. `project` says which comment is meant if several have that id,
        and `projects` hides all projects but those named. Returns the comment.
        """
        if standing not in ("rule", "outdated", None):
            raise UsageError("A remark is marked as rule or as outdated.")
        maintainer = " ".join(by.encode(errors="replace").decode().split())
        if standing and not maintainer:
            raise UsageError("A mark needs the name of the maintainer who sets it.")
        with self._write_lock, self.db.writing():
            pk, found = find_comment(self.db, comment, project, is_in_projects(self.db, projects))
            marks.set_mark(self.db, pk, standing, maintainer)
        return found

    def backup(self, file: str | os.PathLike[str]) -> None:
        """Writes all that a restore needs into one file, while others go on asking and storing.

        An earlier backup there is replaced once the new one is whole. Any other file is refused.
        """
        with closing(self.db.reopen()) as db:
            back_up(db, self._state, Path(file))

    def plan_forget(
        self,
        *,
        project: str | None = None,
        review: str | None = None,
        comment: str | None = None,
        author: str | None = None,
    ) -> Removal:
        """Says what `forget` would remove, and changes nothing."""
        with self._write_lock:
            return forget.plan(self.db, ForgetTarget(project, review, comment, author))

    def forget(
        self,
        *,
        project: str | None = None,
        review: str | None = None,
        comment: str | None = None,
        author: str | None = None,
    ) -> Removal:
        """Removes a project, a review, a comment or a person's comments, and keeps them out.

        Beside a review or a comment, `project` only says which is meant. If it is interrupted,
        calling it again finishes the job.
        """
        target = ForgetTarget(project, review, comment, author)
        with self._write_lock:
            return forget.forget(self.db, self._state, target)

    def undo_forget(
        self,
        *,
        project: str | None = None,
        review: str | None = None,
        comment: str | None = None,
        author: str | None = None,
    ) -> None:
        """Lets in again what was forgotten. The next sync or ingest of its source restores it."""
        with self._write_lock:
            undo.undo(self.db, ForgetTarget(project, review, comment, author))

    def restrict(self, project: str, channel: str | Sequence[str] | None) -> None:
        """Limits a project in Slack to the members of one channel, or of any of several.

        None opens it to everyone. A project may be restricted before it has any comment.
        """
        channels = channel_ids(channel)
        if is_pattern(project):
            with self._write_lock, self.db.writing():
                restrictions.restrict_matching(self.db, project, channels)
            return
        with self._write_lock, self.db.writing():
            is_known = bool(Projects(self.db).spellings(project))
            if not is_known and not (channels and project.strip()):
                raise NotFoundError(f"There is no project {project}.")
            restrictions.restrict(self.db, project, channels)
        if not is_known:
            self.progress.warn(
                f"There is no project {project} yet, so check the spelling. "
                "It will be restricted from its first comment."
            )

    def restrictions(self) -> dict[str, list[str]]:
        """Returns each project's Slack channels. A project with none is open to everyone."""
        with self._reading() as db:
            return restrictions.restrictions(db)

    def audiences(self) -> dict[str, str | None]:
        """Returns the first of each project's Slack channels, or None if it is open."""
        return {name: next(iter(channels), None) for name, channels in self.restrictions().items()}
