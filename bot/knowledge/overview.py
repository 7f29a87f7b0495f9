"""What the knowledge base holds, and who may read it."""

import re
from collections import defaultdict
from pathlib import PurePath

import numpy as np

from bot.errors import PrecedentError, UsageError
from bot.knowledge.database import Database
from bot.knowledge.vectors import awaiting
from bot.knowledge.view import View
from bot.models import ProjectStatus, SourceStatus, Status

_MOST_FILES = 10


def holdings(db: Database, view: View) -> list[ProjectStatus]:
    """Counted from the cards, which is quick at any size."""
    channels, cards = audiences(db), view.cards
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
                channel=channels[name],
            )
        )
    return sorted(projects, key=lambda project: project.name.casefold())


def status(db: Database, view: View) -> Status:
    projects = holdings(db, view)
    return Status(
        comments=sum(project.comments for project in projects),
        reviews=sum(project.reviews for project in projects),
        projects=projects,
        sources=sources(db),
        model=db.meta("model"),
        awaiting_vectors=awaiting(db),
    )


def sources(db: Database) -> list[SourceStatus]:
    rows = db.execute(
        """SELECT address, project, last_success, last_error, comments +
           (SELECT count(*) FROM supplied WHERE source_pk = pk) AS comments FROM sources"""
    )
    listed, by_folder = [], defaultdict(list)
    for source in (SourceStatus.model_validate(dict(row)) for row in rows):
        if source.project or source.last_error:
            listed.append(source)
        else:
            by_folder[str(PurePath(source.address).parent)].append(source)
    for folder, files in by_folder.items():
        # A Maildir in the drop folder is one source to its owner, not thousands.
        whole = {"address": folder, "comments": sum(file.comments for file in files)}
        listed += [files[-1].model_copy(update=whole)] if len(files) > _MOST_FILES else files
    return listed


def audiences(db: Database) -> dict[str, str | None]:
    """Each project, with the Slack channel to whose members it is limited, if any."""
    return dict(map(tuple, db.execute("SELECT name, channel FROM projects")))


def check_channel(channel: str) -> None:
    if not re.fullmatch(r"[CG][A-Z0-9]{2,}", channel):
        raise UsageError(
            f"{channel} is not a channel ID. Slack shows one, such as C012AB3CD, at the foot of "
            "the channel's details."
        )


def restrict(db: Database, project: str, channel: str | None) -> None:
    if channel is not None:
        check_channel(channel)
    if not db.execute("UPDATE projects SET channel = ? WHERE name = ?", channel, project).rowcount:
        raise PrecedentError(f"There is no project {project}. See `precedent status`.")
    db.execute("UPDATE sources SET audience_given = 1 WHERE project = ? COLLATE NOCASE", project)


def left_out_of_export(db: Database) -> list[str]:
    checks = {
        "restrictions": "SELECT 1 FROM projects WHERE channel IS NOT NULL",
        "what was forgotten": "SELECT 1 FROM forgotten UNION SELECT 1 FROM tombstones",
        "what is followed": "SELECT 1 FROM sources WHERE project IS NOT NULL",
    }
    return [label for label, query in checks.items() if db.value(query)]


def soundness(db: Database) -> str:
    """SQLite's word on the file: "ok", or the first damage that it finds."""
    return str(db.value("PRAGMA quick_check(1)"))
