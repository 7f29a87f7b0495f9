"""Files into the knowledge base."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from bot.knowledge.database import Database
from bot.knowledge.store import Outcome, storing
from bot.limits import MEGABYTE
from bot.models import Comment, Review
from bot.progress import Progress
from bot.sources.files import files_under, read_file
from bot.sources.findings import Passed, Unreadable

_BATCH_RECORDS = 1000
_BATCH_CHARACTERS = 16 * MEGABYTE


@dataclass
class Report:
    """What became of everything that was read."""

    source: str = ""
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    passed: Counter[str] = field(default_factory=Counter)
    unreadable: int = 0
    first_problem: str | None = None

    def summary(self) -> str:
        counts = self.outcomes
        told = [f"{counts['new']:,} new", f"{counts['updated']:,} updated"]
        told.append(f"{counts['unchanged']:,} already known")
        told += [f"{counts['removed']:,} removed"] if counts["removed"] else []
        told += (
            [f"{counts['kept out']:,} kept out as forgotten or deleted"]
            if counts["kept out"]
            else []
        )
        lines = [f"Comments: {', '.join(told)}."]
        lines += [f"Held no review comment: {n:,} ({why})." for why, n in self.passed.most_common()]
        if self.unreadable:
            lines.append(f"Could not be read: {self.unreadable:,}. The first: {self.first_problem}")
        return "\n".join(lines)


def ingest(db: Database, paths: Iterable[Path], project: str | None, progress: Progress) -> Report:
    report = Report()
    files = {
        file: file.stat().st_size if file.is_file() else 0
        for path in paths
        for file in files_under(path)
    }
    total, done = sum(files.values()), 0
    batch: list[Review] = []
    size = position = 0

    def note_position(offset: int) -> None:
        nonlocal position
        position = offset

    def store() -> None:
        with storing(db) as writer:
            for record in batch:
                writer.add(record)
        report.outcomes += writer.outcomes
        batch.clear()
        progress.step("Reading", done + position, total)

    for file, file_size in files.items():
        for finding in read_file(file, project, note_position):
            if isinstance(finding, Passed):
                report.passed[finding.reason] += 1
            elif isinstance(finding, Unreadable):
                problem = f"{finding.where}: {finding.reason}"
                report.unreadable += 1
                report.first_problem = report.first_problem or problem
                progress.warn(problem)
            else:
                size = _size(finding) + (size if batch else 0)
                batch.append(finding)
                if len(batch) >= _BATCH_RECORDS or size >= _BATCH_CHARACTERS:
                    store()
        done, position = done + file_size, 0
    store()
    return report


def _size(record: Review) -> int:
    own = len(record.body) + len(record.code or "") if isinstance(record, Comment) else 0
    return own + len(record.review_description or "")
