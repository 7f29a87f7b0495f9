"""Stores each repository that a forge has named: its id, its address, and where its sync stands."""

from datetime import UTC, date, datetime, time
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, TypeAdapter

from bot import links
from bot.knowledge.access.projects import Project, Projects
from bot.knowledge.file.database import Database
from bot.knowledge.file.rows import to_column
from bot.models import SetAsideReview
from bot.patterns import matches

_SET_ASIDE = TypeAdapter(list[SetAsideReview])
_SELECT = """SELECT repositories.*, name AS project FROM repositories
             JOIN projects ON projects.pk = project_pk"""


def _parse_set_aside(stored: str | None) -> list[SetAsideReview]:
    return _SET_ASIDE.validate_json(stored or "[]")


class StoredRepository(BaseModel):
    """A repository's row. It outlasts renames, unfollowing and forgetting."""

    pk: int
    server: str
    forge_id: str | None  # The server's own id for it. Format 1 had none; the next sync asks.
    address: str
    project: str
    is_followed: bool
    is_left_out: bool  # It was unfollowed, so no group takes it up again.
    cursor: str | None  # JSON that only the forge's module reads.
    round: int  # Goes up with each full sync.
    set_aside: Annotated[list[SetAsideReview], BeforeValidator(_parse_set_aside)]
    last_success: datetime | None
    last_error: str | None
    since: date | None  # The operator wants nothing from before this day.
    read_from: datetime | None  # What last changed before this has not been read.

    @property
    def id(self) -> str | None:
        """Returns the id by which forges know it, which is unique across servers."""
        return self.forge_id and f"{self.server} {self.forge_id}"

    @property
    def bound(self) -> datetime | None:
        """Returns the moment at which the day `since` begins."""
        return datetime.combine(self.since, time(), UTC) if self.since else None

    @property
    def has_history_pending(self) -> bool:
        """Tells whether older reviews are wanted and not yet read."""
        return self.read_from is not None and (self.bound is None or self.bound < self.read_from)


class Repositories:
    """Reads and writes the repositories' rows."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self) -> list[StoredRepository]:
        """Returns every repository, followed or not."""
        return self._select("1")

    def followed(self, pattern: str = "*") -> list[StoredRepository]:
        """Returns the followed repositories whose address matches, the first one added first."""
        return [each for each in self._select("is_followed") if matches(pattern, each.address)]

    def without_id(self) -> list[StoredRepository]:
        """Returns the repositories whose forge has not been asked for their id."""
        return self._select("forge_id IS NULL")

    def with_key(self, pk: int) -> StoredRepository:
        """Returns a repository as it stands now."""
        return self._select("repositories.pk = ?", pk)[0]

    def find(self, pk: int) -> StoredRepository | None:
        """Returns a repository as it stands now, unless it has been joined to another."""
        return next(iter(self._select("repositories.pk = ?", pk)), None)

    def of_project(self, project: Project) -> list[StoredRepository]:
        """Returns a project's repository, and any that it has replaced."""
        return self._select("project_pk = ?", project.pk)

    def with_id(self, repository_id: str) -> StoredRepository | None:
        """Returns the repository that has this id, at whatever address."""
        server, _, forge_id = repository_id.partition(" ")
        return next(iter(self._select("forge_id = ? AND server = ?", forge_id, server)), None)

    def at(self, address: str) -> StoredRepository | None:
        """Returns the repository that was last seen at this address, in any letter case."""
        key = links.link_key(address)
        found = self.having_had(key)
        return found if found and links.link_key(found.address) == key else None

    def having_had(self, key: str) -> StoredRepository | None:
        """Returns the last repository to have had the address with this link key."""
        condition = "repositories.pk = (SELECT repository_pk FROM addresses WHERE key = ?)"
        return next(iter(self._select(condition, key)), None)

    def project_of(self, repository: StoredRepository) -> Project:
        """Returns a repository's project as it stands now."""
        return Projects(self._db).get(repository.project)

    def add(self, repository_id: str, address: str, project_pk: int) -> StoredRepository:
        """Stores a repository, which is not followed yet."""
        server, _, forge_id = repository_id.partition(" ")
        added = self._db.execute(
            "INSERT INTO repositories (server, forge_id, address, project_pk) VALUES (?, ?, ?, ?)",
            *(server, forge_id or None, address, project_pk),
        )
        repository = self.with_key(added.lastrowid or 0)
        self.take_address(repository, links.link_key(address))
        return repository

    def take_address(self, repository: StoredRepository, key: str) -> None:
        """Lets the links under an address lead to this repository."""
        query = "REPLACE INTO addresses (key, repository_pk) VALUES (?, ?)"
        self._db.execute(query, key, repository.pk)

    def update(self, repository: StoredRepository, **fields: object) -> None:
        """Changes only these fields, both in the row and in `repository`."""
        for name, value in fields.items():
            setattr(repository, name, value)
        columns = {name: to_column(value) for name, value in fields.items()}
        if isinstance(columns.get("since"), date):
            columns["since"] = str(columns["since"])
        if "set_aside" in columns:
            columns["set_aside"] = _SET_ASIDE.dump_json(repository.set_aside).decode()
        assignments = ", ".join(f"{name} = ?" for name in columns)
        query = f"UPDATE repositories SET {assignments} WHERE pk = ?"
        self._db.execute(query, *columns.values(), repository.pk)

    def note_success(self, repository: StoredRepository) -> None:
        """Records that a sync has come to its end."""
        now = datetime.now(UTC).replace(microsecond=0)
        self.update(repository, last_success=now, last_error=None)

    def unfollow(self, repository: StoredRepository) -> None:
        """Stops following. Following it again starts over, and checks all that it had supplied."""
        unset = dict.fromkeys(["cursor", "since", "read_from", "last_success", "last_error"])
        next_round = repository.round + 1
        self.update(repository, is_followed=False, round=next_round, set_aside=[], **unset)

    def _select(self, condition: str, *parameters: object) -> list[StoredRepository]:
        query = f"{_SELECT} WHERE {condition} ORDER BY +repositories.pk"
        rows = self._db.execute(query, *parameters)
        return [StoredRepository(**dict(zip(row.keys(), row, strict=True))) for row in rows]
