"""Counts what the knowledge base holds, and checks its health."""

import numpy as np

from bot.knowledge import erasure
from bot.knowledge.access.restrictions import hidden_projects, restrictions
from bot.knowledge.file.database import Database
from bot.knowledge.following import drop_folder, groups, sources
from bot.knowledge.index import rebuild, vectors
from bot.knowledge.read.snapshot import Snapshot
from bot.models import ProjectStatus, SourceStatus, Status


def project_statuses(db: Database, snapshot: Snapshot) -> list[ProjectStatus]:
    """Counts each visible project's comments and reviews from memory, quick at any size."""
    scope, channels = snapshot.scope, restrictions(db)
    pks = np.flatnonzero(scope.visible)
    pks = pks[np.argsort(scope.columns.project[pks], kind="stable")]
    keys, starts = np.unique(scope.columns.project[pks], return_index=True)
    projects = []
    for key, own in zip(keys.tolist(), np.split(pks, starts[1:]), strict=False):
        name = scope.projects[key]
        first, last = scope.date_range(own)
        projects.append(
            ProjectStatus(
                name=name,
                comments=len(own),
                reviews=len(np.unique(scope.columns.review[own])),
                first=first,
                last=last,
                synced_at=snapshot.names.synced_at([name]),
                channel=next(iter(channels.get(name, [])), None),
                channels=channels.get(name, []),
                hidden=name not in channels,
            )
        )
    return sorted(projects, key=lambda project: project.name.casefold())


def source_statuses(db: Database, signed_in_gerrit: str | None) -> list[SourceStatus]:
    """Returns the status of each followed repository, and then of the drop folder's files."""
    return sources.statuses(db, signed_in_gerrit) + drop_folder.statuses(db)


def status(db: Database, snapshot: Snapshot, signed_in_gerrit: str | None) -> Status:
    """Returns the counts, the sources and the state of the index."""
    projects = project_statuses(db, snapshot)
    return Status(
        comments=sum(project.comments for project in projects),
        reviews=sum(project.reviews for project in projects),
        projects=projects,
        sources=source_statuses(db, signed_in_gerrit),
        groups=groups.statuses(db),
        hidden=hidden_projects(db),
        model=db.meta("model"),
        awaiting_vectors=vectors.queue_length(db),
        erasure_pending=erasure.is_overdue(db),
        index_outdated=rebuild.is_outdated(db),
    )


def left_out_of_export(db: Database) -> list[str]:
    """Names what the file holds beside comments, which an export does not carry."""
    checks = {
        "restrictions": """SELECT 1 FROM projects WHERE coalesce(channel, hidden) IS NOT NULL
                           UNION SELECT 1 FROM restricted_patterns""",
        "marks": "SELECT 1 FROM marks",
        "what was forgotten": "SELECT 1 FROM forgotten UNION SELECT 1 FROM tombstones",
        "what is followed": """SELECT 1 FROM sources WHERE project IS NOT NULL
                               UNION SELECT 1 FROM followed_groups""",
    }
    return [label for label, query in checks.items() if db.value(query)]
