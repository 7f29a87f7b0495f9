"""Counts what the knowledge base has, and says how its sources fare."""

from datetime import UTC, datetime, timedelta

import numpy as np

from bot.knowledge import erasure
from bot.knowledge.access.projects import Project, Projects
from bot.knowledge.access.resolver import is_empty
from bot.knowledge.file.database import Database
from bot.knowledge.following.drop_folder import DroppedFiles
from bot.knowledge.following.groups import Groups
from bot.knowledge.following.provenance import DUE_AT_ONCE
from bot.knowledge.following.repositories import Repositories, StoredRepository
from bot.knowledge.index import rebuild, vectors
from bot.knowledge.read.snapshot import Snapshot
from bot.models import GroupStatus, ProjectStatus, SourceStatus, Status
from bot.patterns import matches

_GUIDES_PROBLEM = "SELECT iif(json_valid(?1), json_extract(?1, '$.guides.problem'), NULL)"
_SWEEP_MAY_LAG = timedelta(days=1)
_SWEEP_IS_BEHIND = (
    "The check for deleted comments is over a day behind. Sync more often, or with a token that "
    "allows more requests."
)


def project_statuses(snapshot: Snapshot) -> list[ProjectStatus]:
    """Counts each visible project's comments and reviews from memory, quick at any size."""
    scope = snapshot.scope
    pks = np.flatnonzero(scope.visible)
    pks = pks[np.argsort(scope.columns.project[pks], kind="stable")]
    keys, starts = np.unique(scope.columns.project[pks], return_index=True)
    found = []
    for key, own in zip(keys.tolist(), np.split(pks, starts[1:]), strict=False):
        project = snapshot.names.visible[key]
        first, last = scope.date_range(own)
        found.append(
            ProjectStatus(
                name=project.name,
                comments=len(own),
                reviews=len(np.unique(scope.columns.review[own])),
                first=first,
                last=last,
                synced_at=snapshot.names.synced_at([project.name]),
                channels=list(project.channels),
                hidden=project.is_hidden,
            )
        )
    return sorted(found, key=lambda project: project.name.casefold())


def status(db: Database, counted: list[ProjectStatus]) -> Status:
    """Returns the status of the whole, given that of every project which has comments."""
    projects, sources = Projects(db), source_statuses(db)
    stored = projects.all()
    in_use = {project.name for project in counted} | {source.project for source in sources}
    in_advance = {
        each.name: each.channels for each in stored if each.channels and is_empty(db, each)
    }
    checks = [source.oldest_check for source in sources if source.oldest_check]
    return Status(
        comments=sum(project.comments for project in counted),
        reviews=sum(project.reviews for project in counted),
        projects=counted,
        sources=sources,
        groups=_group_statuses(db),
        hidden=[each.name for each in stored if each.is_hidden and each.name in in_use],
        future={name: list(each) for name, each in (in_advance | projects.patterns).items()},
        oldest_check=min(checks, default=None),
        model=db.meta("model"),
        awaiting_vectors=vectors.queue_length(db),
        erasure_pending=erasure.is_overdue(db),
        index_outdated=rebuild.is_outdated(db),
    )


def source_statuses(db: Database) -> list[SourceStatus]:
    """Returns the status of each followed repository, and then of the drop folder's files."""
    projects = Projects(db)
    followed = Repositories(db).followed()
    found = [_repository_status(db, each, projects.get(each.project)) for each in followed]
    return found + DroppedFiles(db).statuses()


def failed_groups(db: Database) -> list[SourceStatus]:
    """Returns a status for each group that could not be listed."""
    return [
        SourceStatus(**group.model_dump(), project=group.address, comments=0)
        for group in Groups(db).all()
        if group.last_error
    ]


def left_out_of_export(db: Database) -> list[str]:
    """Names what the file has beside comments, which an export does not carry."""
    checks = {
        "restrictions": """SELECT 1 FROM projects WHERE channels > ''
                           UNION SELECT 1 FROM restricted_patterns""",
        "marks": "SELECT 1 FROM marks",
        "written guides": "SELECT 1 FROM documents",
        "what was forgotten": "SELECT 1 FROM forgotten UNION SELECT 1 FROM tombstones",
        "what is followed": """SELECT 1 FROM repositories WHERE is_followed
                               UNION SELECT 1 FROM followed_groups""",
    }
    return [label for label, query in checks.items() if db.value(query)]


def _repository_status(
    db: Database, repository: StoredRepository, project: Project
) -> SourceStatus:
    def least(column: str) -> datetime | None:
        query = f"SELECT min({column}) FROM reviews WHERE repository_pk = ? AND {column} > ?"
        found = db.value(query, repository.pk, DUE_AT_ONCE)
        return datetime.fromisoformat(found) if found else None

    due = least("check_due_at")
    is_behind = due and due < datetime.now(UTC) - _SWEEP_MAY_LAG
    return SourceStatus(
        address=repository.address,
        project=project.name,
        comments=db.value("SELECT count(*) FROM supplied WHERE repository_pk = ?", repository.pk),
        last_success=repository.last_success,
        last_error=repository.last_error,
        set_aside=repository.set_aside,
        warning=_SWEEP_IS_BEHIND if is_behind and not repository.last_error else None,
        guides_problem=db.value(_GUIDES_PROBLEM, repository.cursor),
        hidden=project.is_hidden,
        read_from=repository.read_from.date() if repository.read_from else None,
        history_pending=repository.has_history_pending,
        oldest_check=least("checked_at"),
    )


def _group_statuses(db: Database) -> list[GroupStatus]:
    found, followed = [], Repositories(db).followed()
    for group in Groups(db).all():
        members = [each for each in followed if matches(group.address, each.address)]
        pending = sum(member.has_history_pending for member in members)
        found.append(
            GroupStatus(**group.model_dump(), repositories=len(members), history_pending=pending)
        )
    return found
