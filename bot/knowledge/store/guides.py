"""Stores and removes written guides. Each lies in one project, and has its audience."""

from datetime import datetime

from bot import links
from bot.errors import ForgottenError, NotFoundError, UsageError
from bot.identity import digest, fold
from bot.knowledge import erasure
from bot.knowledge.access.moves import origin_of_guide
from bot.knowledge.access.projects import Project, Projects
from bot.knowledge.access.resolver import resolve
from bot.knowledge.access.restrict import set_audience
from bot.knowledge.file.database import Database
from bot.knowledge.file.rows import to_column
from bot.knowledge.store.exclusions import Exclusions
from bot.knowledge.store.writer import Outcome
from bot.redaction import redact, redact_link

# A synced guide's link changes with each commit, so it is known by its path.
_ALL = """SELECT documents.*, name AS project, iif(repository_pk, title, url) AS identity
          FROM documents JOIN projects ON projects.pk = project_pk"""
_REMOVED = "guide"  # In `forgotten`. It keeps nothing out, but a restore does not undo a removal.


class Guides:
    """Writes the guides' rows. Call what changes them inside a write transaction."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def project_for(self, url: str, name: str | None, channels: tuple[str, ...]) -> Project:
        """Returns the project for a guide at this link, and limits it to any `channels`.

        That is the named one, unless the link lies in a repository that fewer may read.
        """
        projects, key = Projects(self._db), links.link_key(url)
        origin = origin_of_guide(self._db, projects, url)
        # A repository that is not known here may be a private one.
        name = (name or "").strip() or (origin.name if origin and origin.pk else "")
        if not name:
            raise UsageError("Name the project that the guide belongs to, with --project.")
        meaning = resolve(self._db, name, projects.all())
        if meaning.projects or meaning.is_pattern:
            project = meaning.one()
        else:
            project = projects.get(meaning.name, key)
        origin = origin or project
        for each in (project, origin):
            if Exclusions(self._db).bars_project(each.name):
                raise ForgottenError(f"The project {each.name} was forgotten.")
        if channels:
            project = set_audience(self._db, projects, project, channels)
        if projects.get(origin.name).is_narrower_than(project):
            project = projects.get(origin.name)
        return project if project.pk else projects.change(project)

    def put(
        self,
        project: Project,
        title: str,
        url: str,
        body: str,
        updated_at: datetime | None = None,
        repository_pk: int | None = None,
    ) -> Outcome:
        """Stores a guide, with its secrets masked, in the place of any earlier version."""
        title, url, body = redact(title), redact_link(url), redact(body)
        identity = title if repository_pk else url
        query = f"{_ALL} WHERE project_pk = ? AND identity = ?"
        earlier = self._db.execute(query, project.pk, identity).fetchone()
        self._db.execute(
            """REPLACE INTO documents (pk, project_pk, repository_pk, url, title, body, updated_at)
               VALUES (?, ?, ?, ?, ?, ?, ?)""",
            *(earlier and earlier["pk"], project.pk, repository_pk),
            *(url, title, body, to_column(updated_at)),
        )
        query = "DELETE FROM forgotten WHERE kind = ? AND value = ?"
        self._db.execute(query, _REMOVED, digest(fold(project.name), identity))
        if not earlier:
            return "new"
        if earlier["body"] == body:
            return "unchanged"
        erasure.schedule(self._db, erasure.SOURCE)
        return "updated"

    def synced_paths(self, project: Project) -> set[str]:
        """Returns the paths of the guides that a project has from its repository."""
        query = "SELECT title FROM documents WHERE project_pk = ? AND repository_pk NOT NULL"
        return set(self._db.column(query, project.pk))

    def remove_synced(self, project: Project, path: str) -> None:
        """Removes a guide that the project's repository no longer has."""
        self._remove("project_pk = ? AND repository_pk NOT NULL AND title = ?", project.pk, path)

    def remove_ingested(self, url: str) -> None:
        """Removes the guides that have this link and that no sync keeps, or raises."""
        url = redact_link(url.strip())
        is_kept = "EXISTS (SELECT 1 FROM repositories WHERE pk = repository_pk AND is_followed)"
        if self._remove(f"NOT {is_kept} AND url = ?", url):
            return
        if self._db.value("SELECT 1 FROM documents WHERE url = ?", url):
            raise UsageError("A sync keeps that guide. It goes when its repository drops it.")
        raise NotFoundError(f"No guide has the link {url}.")

    def carry_from(self, present: Database) -> None:
        """Brings a restored file's guides up to the edits and removals made since its backup."""
        today = {(fold(row["project"]), row["identity"]): row for row in present.execute(_ALL)}
        removed = set(present.column("SELECT value FROM forgotten WHERE kind = ?", _REMOVED))
        for row in self._db.execute(_ALL).fetchall():
            key = (fold(row["project"]), row["identity"])
            if key in today:
                self._db.execute(
                    """UPDATE OR REPLACE documents SET url = ?, body = ?, updated_at = ?
                       WHERE pk = ?""",
                    *(today[key][name] for name in ("url", "body", "updated_at")),
                    row["pk"],
                )
            elif digest(*key) in removed:
                self._remove("documents.pk = ?", row["pk"])

    def _remove(self, condition: str, *parameters: object) -> bool:
        rows = self._db.execute(f"{_ALL} WHERE {condition}", *parameters).fetchall()
        for row in rows:
            self._db.execute("DELETE FROM documents WHERE pk = ?", row["pk"])
            self._db.execute(
                "REPLACE INTO forgotten (kind, value, together) VALUES (?1, ?2, ?2)",
                *(_REMOVED, digest(fold(row["project"]), row["identity"])),
            )
            erasure.schedule(self._db, erasure.SOURCE)
        return bool(rows)
