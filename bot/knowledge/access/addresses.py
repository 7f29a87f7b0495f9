"""Tells which repository a link lies under, by every address that the repository has had."""

from typing import NamedTuple, TypeVar

from bot import links
from bot.identity import fold
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.models import Review

Record = TypeVar("Record", bound=Review)


class _Owner(NamedTuple):
    key: str  # Of the address, perhaps an earlier one, that the link lies under.
    repository_pk: int
    address: str
    project: str


def repository_key(link_key: str) -> str:
    """Returns the key of a review's repository, or the link's own key if it names none."""
    return next(iter(links.repository_keys(link_key)), link_key)


def is_named_by(project: str, review_key: str) -> bool:
    """Says whether a review's link names a repository that is called as this project is."""
    link = links.review_with_key(review_key)
    return bool(link and link.repository and fold(link.repository) == fold(project))


def under(column: str) -> str:
    """Returns the condition, fit for an index, that a column's key is parameter 1 or below it."""
    # "0" follows "/".
    return f"({column} = ?1 OR ({column} > ?1 || '/' AND {column} < ?1 || '0'))"


class Addresses:
    """Looks links up. It remembers what it found, so it is good for one transaction."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._is_empty = not db.value("SELECT 1 FROM addresses")
        self._owners: dict[str, _Owner | None] = {}

    def project_of(self, link_key: str) -> str | None:
        """Returns the project of the repository that a link lies under, if there is one."""
        owner = self._owner(link_key)
        return owner.project if owner else None

    def keys_of(self, project_pk: int) -> list[str]:
        """Returns the link keys of all addresses that a project's repository has had."""
        return self._db.column(
            """SELECT key FROM repositories CROSS JOIN addresses ON repository_pk = repositories.pk
               WHERE project_pk = ?""",
            project_pk,
        )

    def is_of_a_repository(self, project_pk: int) -> bool:
        """Says whether a forge's repository has or had this project."""
        return bool(self._db.value("SELECT 1 FROM repositories WHERE project_pk = ?", project_pk))

    def spellings_of(self, link_key: str) -> list[str]:
        """Returns a link key under every address that its repository has had."""
        owner = self._owner(link_key)
        if not owner or not link_key.startswith(owner.key):
            return [link_key]
        query = "SELECT key FROM addresses WHERE repository_pk = ?"
        keys = self._db.column(query, owner.repository_pk)
        return [key + link_key.removeprefix(owner.key) for key in keys]

    def current_link(self, url: str) -> str:
        """Returns a link as it is spelled since its repository was last renamed."""
        owner = self._owner(links.link_key(url))
        if not owner:
            return url
        start = url.lower().find(owner.key)
        if start < 0 or links.link_key(owner.address) == owner.key:
            return url
        return owner.address.rstrip("/") + url[start + len(owner.key) :]

    def with_current_links(self, record: Record) -> Record:
        """Returns the record with the links that its repository has today."""
        return record if self._is_empty else record.with_links(self.current_link)

    def _owner(self, link_key: str) -> _Owner | None:
        if self._is_empty:
            return None
        if link_key not in self._owners:
            row = self._db.execute(
                f"""SELECT addresses.key, repository_pk, address, name FROM addresses
                    JOIN repositories ON repositories.pk = repository_pk
                    JOIN projects ON projects.pk = project_pk
                    WHERE addresses.key {ANY_OF} ORDER BY length(addresses.key) DESC""",
                json_list(links.repository_keys(link_key)),
            ).fetchone()
            self._owners[link_key] = _Owner(*row) if row else None
        return self._owners[link_key]
