"""The facade's methods that decide what is kept, and who may read it."""

from collections.abc import Sequence

from bot.api.base import Base, channel_ids
from bot.errors import NotFoundError
from bot.knowledge import forget, restrictions, undo
from bot.knowledge.projects import Projects
from bot.models import ForgetTarget, Removal


class CurationMethods(Base):
    """Forgets and restricts."""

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
        with self._write_lock:
            return forget.forget(self.db, ForgetTarget(project, review, comment, author))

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
