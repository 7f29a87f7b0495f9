"""Counts what the knowledge base holds, and checks its health."""

import numpy as np

from bot.knowledge import erasure
from bot.knowledge.database import Database
from bot.knowledge.following import source_statuses
from bot.knowledge.restrictions import restrictions
from bot.knowledge.vectors import awaiting
from bot.knowledge.view import View
from bot.models import ProjectStatus, Status


def holdings(db: Database, view: View) -> list[ProjectStatus]:
    """Counts each visible project's comments and reviews from memory, quick at any size."""
    channels, cards = restrictions(db), view.cards
    pks = np.flatnonzero(view.visible)
    pks = pks[np.argsort(cards["project"][pks], kind="stable")]
    keys, starts = np.unique(cards["project"][pks], return_index=True)
    projects = []
    for key, own in zip(keys.tolist(), np.split(pks, starts[1:]), strict=False):
        name, (first, last) = view.projects[key], view.span(own)
        projects.append(
            ProjectStatus(
                name=name,
                comments=len(own),
                reviews=len(np.unique(cards["review"][own])),
                first=first,
                last=last,
                synced_at=view.synced_at([name]),
                channel=next(iter(channels[name]), None),
                channels=channels[name],
            )
        )
    return sorted(projects, key=lambda project: project.name.casefold())


def status(db: Database, view: View) -> Status:
    """Returns the counts, the sources and the state of the index."""
    projects = holdings(db, view)
    return Status(
        comments=sum(project.comments for project in projects),
        reviews=sum(project.reviews for project in projects),
        projects=projects,
        sources=source_statuses(db),
        model=db.meta("model"),
        awaiting_vectors=awaiting(db),
        erasure_pending=bool(erasure.due(db)),
    )


def left_out_of_export(db: Database) -> list[str]:
    """Names what the file holds beside comments, which an export does not carry."""
    checks = {
        "restrictions": "SELECT 1 FROM projects WHERE channel IS NOT NULL",
        "what was forgotten": "SELECT 1 FROM forgotten UNION SELECT 1 FROM tombstones",
        "what is followed": "SELECT 1 FROM sources WHERE project IS NOT NULL",
    }
    return [label for label, query in checks.items() if db.value(query)]


def soundness(db: Database) -> str:
    """Runs SQLite's integrity check, and returns "ok" or the first damage that it finds."""
    return str(db.value("PRAGMA quick_check(1)"))
