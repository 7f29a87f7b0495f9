"""Stores the repositories that are followed, and where each one's sync stands."""

from datetime import UTC, date, datetime, time
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, TypeAdapter

from bot.knowledge.access.restrictions import channels_of, hidden_projects
from bot.knowledge.file.database import Database
from bot.knowledge.file.rows import to_column
from bot.models import SetAsideReview, SourceStatus

_IS_REPOSITORY = "project IS NOT NULL"
# Kept in `meta`, because it must outlive the source's row when the project is forgotten.
_PROJECT_OF = "project of repository "
SIGNED_IN_BEFORE = (
    "Earlier syncs may have signed in, so reviews on restricted branches may be open to everyone "
    "in Slack. Say who may read it: sync it for some channels or for everyone."
)
_SET_ASIDE = TypeAdapter(list[SetAsideReview])


def _parse_set_aside(stored: str | None) -> list[SetAsideReview]:
    return _SET_ASIDE.validate_json(stored or "[]")


class Source(BaseModel):
    """Holds the row of a followed repository."""

    pk: int
    address: str
    project: str
    repository_id: str | None  # Release 0.1.0 stored none; the next sync does.
    audience_given: bool
    is_private: bool | None  # As the forge last said, if it has been asked.
    cursor: str | None  # JSON that only the forge's module reads.
    round: int  # Goes up with each full sync.
    set_aside: Annotated[list[SetAsideReview], BeforeValidator(_parse_set_aside)]
    warning: str | None
    last_success: datetime | None
    last_error: str | None
    since: date | None  # The operator wants nothing from before this day.
    read_from: datetime | None  # What last changed before this has not been read.

    @property
    def bound(self) -> datetime | None:
        """Returns the moment at which the day `since` begins."""
        return datetime.combine(self.since, time(), UTC) if self.since else None

    @property
    def has_history_pending(self) -> bool:
        """Tells whether older reviews are wanted and not yet read."""
        return self.read_from is not None and (self.bound is None or self.bound < self.read_from)


def all_sources(db: Database) -> list[Source]:
    """Returns the followed repositories, in the order in which they were added."""
    rows = db.table("sources").rows_where(_IS_REPOSITORY, order_by="pk")
    return [Source.model_validate(row) for row in rows]


def followed(db: Database) -> list[str]:
    """Returns the addresses of the followed groups and repositories."""
    groups = db.column("SELECT address FROM followed_groups")
    return groups + [source.address for source in all_sources(db)]


def source_at(db: Database, address: str) -> Source | None:
    """Returns the source that is followed at this address, in any letter case."""
    return _source_with(db, "address", address)


def source_of(db: Database, repository_id: str) -> Source | None:
    """Returns the source that follows this repository, at whatever address."""
    return _source_with(db, "repository_id", repository_id)


def source_by_key(db: Database, pk: int) -> Source | None:
    """Returns the source as it stands now, if it is still followed."""
    return _source_with(db, "pk", pk)


def _source_with(db: Database, column: str, value: object) -> Source | None:
    rows = list(db.table("sources").rows_where(f"{_IS_REPOSITORY} AND {column} = ?", [value]))
    if not rows:
        return None
    return Source.model_validate(rows[0])


def follow(db: Database, address: str, project: str) -> Source:
    """Adds a source."""
    table = db.table("sources")
    table.insert({"address": address, "project": project})
    (row,) = table.rows_where("address = ?", [address])
    # Keys are used again, and release 0.1.0 could leave a deleted source's rows behind.
    db.table("supplied").delete_where("source_pk = ?", [row["pk"]])
    return Source.model_validate(row)


def unfollow(db: Database, source: Source) -> None:
    """Removes a source. Its comments stay."""
    db.table("supplied").delete_where("source_pk = ?", [source.pk])
    db.table("sources").delete(source.pk)


def update(db: Database, source: Source, **fields: object) -> None:
    """Changes only these fields, both in the row and in `source`."""
    columns = dict(fields)
    for name, value in fields.items():
        setattr(source, name, value)
    if "set_aside" in columns:
        columns["set_aside"] = _SET_ASIDE.dump_json(source.set_aside).decode()
    db.table("sources").update(source.pk, columns)


def note_result(db: Database, address: str, error: str | None) -> None:
    """Records a failure or a success for the source at this address, if there is one."""
    columns: dict[str, object] = {"last_error": error}
    if not error:
        columns["last_success"] = to_column(datetime.now(UTC).replace(microsecond=0))
    table = db.table("sources")
    for row in list(table.rows_where("address = ?", [address], select="pk")):
        table.update(row["pk"], columns)


def remember_project(db: Database, repository_id: str, project: str) -> None:
    """Records which project a repository's reviews belong to, for as long as the file lives."""
    db.set_meta(_PROJECT_OF + repository_id, project)


def remembered_projects(db: Database) -> dict[str, str]:
    """Returns the project of every repository that is or was followed, by the repository's id."""
    rows = db.table("meta").rows_where("key GLOB ?", [f"{_PROJECT_OF}*"])
    return {row["key"].removeprefix(_PROJECT_OF): row["value"] for row in rows}


def statuses(db: Database, signed_in_gerrit: str | None = None) -> list[SourceStatus]:
    """Returns the status of each followed repository. Name Gerrit's site if it has credentials."""
    found = []
    hidden = hidden_projects(db)
    for source in all_sources(db):
        status = SourceStatus(
            address=source.address,
            project=source.project,
            comments=db.table("supplied").count_where("source_pk = ?", [source.pk]),
            last_success=source.last_success,
            last_error=source.last_error,
            set_aside=source.set_aside,
            hidden=source.project in hidden,
            read_from=source.read_from.date() if source.read_from else None,
            history_pending=source.has_history_pending,
        )
        # The warning asks for an audience, so stating one ends it.
        if not source.audience_given and not channels_of(db, source.project):
            status.warning = source.warning
            is_on_gerrit = signed_in_gerrit and source.address.startswith(f"{signed_in_gerrit}/")
            if is_on_gerrit and source.repository_id is None:
                status.warning = SIGNED_IN_BEFORE
        found.append(status)
    return found
