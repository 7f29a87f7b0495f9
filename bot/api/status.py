"""The facade's methods that say what the knowledge base holds."""

from collections.abc import Collection, Iterator
from contextlib import closing

from bot.api.base import Base
from bot.errors import PrecedentError
from bot.knowledge.file import rows
from bot.knowledge.read import status
from bot.models import Comment, ProjectStatus, Status
from bot.settings import Settings


class StatusMethods(Base):
    """Counts and exports."""

    def status(self) -> Status:
        """Returns the counts of every project, the sources, and the state of the index."""
        with self._snapshot() as snapshot:
            return status.status(snapshot, signed_in_gerrit(self.settings))

    def holdings(self, projects: Collection[str]) -> list[ProjectStatus]:
        """Returns the counts of these projects alone."""
        with self._snapshot(projects) as snapshot:
            return status.project_statuses(snapshot)

    def version(self) -> int:
        """Returns a number that changes whenever a comment or its vector does."""
        with self._reading() as db:
            return status.content_version(db)

    def export(self) -> Iterator[Comment]:
        """Yields every comment. A caller may pause, ask or write between two of them."""
        with closing(self.db.reopen()) as db:
            yield from rows.every_comment(db)

    def left_out_of_export(self) -> list[str]:
        """Names what the knowledge base holds beside comments, which `export` does not carry."""
        with self._reading() as db:
            return status.left_out_of_export(db)


def signed_in_gerrit(settings: Settings) -> str | None:
    """Returns Gerrit's site if credentials are set for it, with which release 0.1.0 signed in."""
    try:
        return settings.gerrit_url if settings.gerrit_user and settings.gerrit_password else None
    except PrecedentError:
        return None  # A bad setting is for `doctor` and `sync` to name.
