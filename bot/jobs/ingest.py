"""Reads files and other programs' comments into the knowledge base."""

import os
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from bot.knowledge.index.ahead import NOTHING_AHEAD, Analyses, Analyzer
from bot.knowledge.session import Session
from bot.knowledge.store.writer import Batch, Outcome
from bot.limits import MEGABYTE
from bot.logs import Progress
from bot.models import Comment, Review
from bot.sources.results import Skipped, Unreadable

_BATCH_RECORDS = 1000
_BATCH_CHARACTERS = 16 * MEGABYTE
_BYTES_WORTH_A_PROCESS = MEGABYTE
_BATCHES_AHEAD = 3  # So that neither process waits when the other meets a slow batch.


@dataclass
class Report:
    """Says what became of everything that was read."""

    source: str = ""
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    guides: Counter[Outcome] = field(default_factory=Counter)
    passed: Counter[str] = field(default_factory=Counter)  # What held no comment, by reason.
    unreadable: int = 0
    first_problem: str | None = None
    refiled: Counter[str] = field(default_factory=Counter)  # By the project that has their review.
    restricted: list[str] = field(default_factory=list)  # Projects limited to the given channels.
    hidden: list[str] = field(default_factory=list)  # Private projects without an audience.
    error: str | None = None  # Why this source's sync failed.

    def summary(self) -> str:
        """Puts the counts into a few lines."""
        counts = self.outcomes
        told = [
            f"{counts['new']:,} new",
            f"{counts['updated']:,} updated",
            f"{counts['unchanged']:,} already known",
        ]
        if counts["removed"]:
            told.append(f"{counts['removed']:,} removed")
        if counts["kept out"]:
            told.append(f"{counts['kept out']:,} kept out as forgotten or deleted")
        lines = [f"Comments: {', '.join(told)}."]
        if self.guides:
            guides = [f"{count:,} {outcome}" for outcome, count in self.guides.items()]
            lines = [*(lines if counts else []), f"Written guides: {', '.join(guides)}."]
        for project, count in self.refiled.most_common():
            lines.append(f"Filed under {project}, where their review belongs: {count:,}.")
        if self.restricted:
            lines.append(f"Restricted in Slack: {', '.join(self.restricted)}.")
        if self.hidden:
            lines.append(f"Private, and hidden until given an audience: {', '.join(self.hidden)}.")
        for reason, count in self.passed.most_common():
            lines.append(f"Held no review comment: {count:,} ({reason}).")
        if self.unreadable:
            lines.append(f"Could not be read: {self.unreadable:,}. The first: {self.first_problem}")
        return "\n".join(lines)


class _Importer:
    """Collects records, and stores them a batch at a time."""

    def __init__(self, session: Session, project: str | None, channels: tuple[str, ...]) -> None:
        self.report = Report()
        self._session = session
        self._project = project
        self._channels = channels
        self._records: list[Review] = []
        self._characters = 0
        self._last_batch: Batch | None = None
        self._analyzer: Analyzer | None = None
        self._waiting: deque[tuple[list[Review], Analyses]] = deque()

    def collect(self, record: Review) -> bool:
        """Takes a record, and says whether the batch is full."""
        self._records.append(record)
        self._characters += len(record.review_description or "")
        if isinstance(record, Comment):
            self._characters += len(record.body) + len(record.code or "")
        return len(self._records) >= _BATCH_RECORDS or self._characters >= _BATCH_CHARACTERS

    def store(self) -> None:
        """Stores all that is collected."""
        while self._waiting:
            self._store_longest_waiting()
        self._store(self._take_records(), NOTHING_AHEAD)

    def store_behind(self) -> None:
        """Has the collected records analyzed on another core, and stores an earlier batch."""
        self._analyzer = self._analyzer or Analyzer()
        records = self._take_records()
        self._waiting.append((records, self._analyzer.begin(records)))
        if len(self._waiting) > _BATCHES_AHEAD:
            self._store_longest_waiting()

    def close(self) -> None:
        """Ends the work on the other core."""
        if self._analyzer:
            self._analyzer.close()

    def _take_records(self) -> list[Review]:
        records = self._records
        self._records, self._characters = [], 0
        return records

    def _store_longest_waiting(self) -> None:
        records, analyses = self._waiting.popleft()
        self._store(records, analyses)
        analyses.discard()

    def _store(self, records: list[Review], analyses: Analyses) -> None:
        """Stores records. Their projects are restricted in the same transaction."""
        with self._session.storing(after=self._last_batch) as batch:
            batch.analyses = analyses
            projects = batch.placement.projects
            wanted = self._project and projects.get(self._project).name
            named = {record.project: record for record in records} if self._channels else {}
            restricted = {batch.restrict(each, self._channels, wanted) for each in named.values()}
            is_for_channels = self._channels and (not wanted or projects.get(wanted).is_open)
            for record in records:
                batch.add(record, record.project if is_for_channels else wanted)
        report = self.report
        report.outcomes += batch.outcomes
        report.refiled += batch.refiled
        report.restricted = sorted({*report.restricted, *filter(None, restricted)})
        report.hidden = sorted({*report.hidden, *batch.hidden})
        self._last_batch = batch


def ingest(
    session: Session,
    paths: Iterable[Path],
    project: str | None,
    progress: Progress,
    channels: tuple[str, ...] = (),
) -> Report:
    """Stores what the files and folders hold. With `channels`, restricts its projects to them."""
    from bot.sources import files  # The mail readers are slow to load.

    importer = _Importer(session, project, channels)
    report = importer.report
    sizes = {}
    for path in paths:
        for file in files.files_under(path):
            sizes[file] = file.stat().st_size if file.is_file() else 0
    total = sum(sizes.values())
    starts = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
    done = 0

    def note_position(file: Path, offset: int) -> None:
        nonlocal done
        done = starts[file] + min(offset, sizes[file])

    store_batch = importer.store
    if total >= _BYTES_WORTH_A_PROCESS and (os.cpu_count() or 1) > 1:
        store_batch = importer.store_behind
    with closing(importer):
        for finding in files.read_files(sizes, project, note_position):
            if isinstance(finding, Skipped):
                report.passed[finding.reason] += 1
            elif isinstance(finding, Unreadable):
                problem = f"{finding.where}: {finding.reason}"
                report.unreadable += 1
                report.first_problem = report.first_problem or problem
                progress.warn(problem)
            elif importer.collect(finding):
                store_batch()
                if report.outcomes:  # The first batches may only have been handed on.
                    progress.step("Reading", done, total)
        importer.store()
    progress.step("Reading", total, total)
    return report


def add(
    session: Session,
    comments: Iterable[Comment],
    project: str | None,
    channels: tuple[str, ...] = (),
) -> Report:
    """Stores comments that a program made, by the same rules as those from files."""
    importer = _Importer(session, project, channels)
    for comment in comments:
        if importer.collect(comment.model_copy().fill_location(project)):
            importer.store()
    importer.store()
    return importer.report
