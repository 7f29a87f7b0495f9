"""Merges what many records say of a review into its one row."""

import json
from dataclasses import dataclass
from statistics import mode
from typing import Any

from bot.knowledge import erasure
from bot.knowledge.access.addresses import repository_key
from bot.knowledge.access.projects import Projects
from bot.knowledge.file.database import Database
from bot.knowledge.file.rows import REVIEW_FIELDS, to_column
from bot.knowledge.index.ahead import NOTHING_AHEAD, Analyses
from bot.knowledge.index.update import index_reviews
from bot.knowledge.store.exclusions import Exclusions
from bot.models import Comment, Review

# A field's version starts with the rank of the copy that gave it, so versions compare as text.
_FROM_MAIL, _FROM_API, _FROM_FORGE_NOW = "0", "1", "2"
_OTHER_FIELDS = "*"
_TEXTS = ("review_title", "review_description")


@dataclass
class _Row:
    """A review's row while a transaction is at work on it."""

    pk: int
    fields: dict[str, Any]
    field_versions: dict[str, str]
    fields_as_read: dict[str, Any]
    versions_as_read: dict[str, str]


class ReviewRows:
    """Collects the changes to reviews' rows until they are flushed."""

    def __init__(
        self, db: Database, projects: Projects, exclusions: Exclusions, is_live: bool
    ) -> None:
        self._db = db
        self._projects = projects
        self._exclusions = exclusions
        self._is_live = is_live
        self._rows: dict[tuple[str, str], _Row] = {}

    def key_of(self, record: Review) -> int:
        """Returns the key of the record's review, and creates its row if need be."""
        is_new = not self._row(record).field_versions
        return self.note(record) if is_new else self._row(record).pk

    def note(self, record: Review) -> int:
        """Takes each field for which this record is the best copy. Returns the review's key."""
        row = self._row(record)
        is_whole = self._is_live and not isinstance(record, Comment)
        version = _FROM_FORGE_NOW if is_whole else _version(record)
        for name in REVIEW_FIELDS:
            value = getattr(record, name)
            held = row.field_versions.get(name, "")
            # Of two mails that disagree the first stands, so reading both again changes nothing.
            is_better = version > held or (version == held and version > _FROM_API)
            if is_better and (value is not None or is_whole):
                row.fields[name] = value
                row.field_versions[name] = version
        authors = (row.fields["review_author"], record.review_author)
        if any(map(self._exclusions.bars_person, authors)):
            row.fields.update(review_author=None, review_description=None)
        return row.pk

    def flush(self, analyses: Analyses = NOTHING_AHEAD) -> None:
        """Writes the rows that changed, and indexes their words."""
        assignments = ", ".join(f"{name} = ?" for name in REVIEW_FIELDS)
        reworded = []
        for row in self._rows.values():
            fields = {name: to_column(value) for name, value in row.fields.items()}
            if fields != row.fields_as_read:
                reworded.append(row.pk)
                if any(lost_words(row.fields_as_read[name], fields[name]) for name in _TEXTS):
                    erasure.schedule(self._db, erasure.SOURCE)
            elif row.field_versions == row.versions_as_read:
                continue
            self._db.execute(
                f"UPDATE reviews SET {assignments}, field_versions = ? WHERE pk = ?",
                *fields.values(),
                _pack_versions(row.field_versions),
                row.pk,
            )
        if reworded:
            index_reviews(self._db, reworded, analyses)
        self._rows.clear()

    def _row(self, record: Review) -> _Row:
        project, key = record.project or "", record.review_key()
        if (project, key) not in self._rows:
            place = (key, self._projects.key_of(project))
            query = "SELECT * FROM reviews WHERE key = ? AND project_pk = ?"
            if not self._db.value(query, *place):
                insert = "INSERT INTO reviews (key, project_pk, repository_key) VALUES (?, ?, ?)"
                self._db.execute(insert, *place, repository_key(key))
            stored = self._db.execute(query, *place).fetchone()
            fields = {name: stored[name] for name in REVIEW_FIELDS}
            versions = _unpack_versions(stored["field_versions"])
            self._rows[project, key] = _Row(
                stored["pk"], fields, versions, dict(fields), dict(versions)
            )
        return self._rows[project, key]


def lost_words(before: object, after: object) -> bool:
    """Says whether an edit took anything out of a text."""
    return bool(before) and not set(str(before).split()) <= set(str(after or "").split())


def _pack_versions(versions: dict[str, str]) -> str:
    """Writes the version that most fields share once, and then those that differ."""
    every = {name: versions.get(name, "") for name in REVIEW_FIELDS}
    usual = mode(every.values())
    unusual = {name: version for name, version in every.items() if version != usual}
    return json.dumps({_OTHER_FIELDS: usual, **unusual})


def _unpack_versions(packed: str | None) -> dict[str, str]:
    """Returns the version of each field that has one. Format 1 names every such field."""
    stored = json.loads(packed or "{}")
    every = {name: stored.get(name, stored.get(_OTHER_FIELDS)) for name in REVIEW_FIELDS}
    return {name: version for name, version in every.items() if version}


def _version(record: Review) -> str:
    if not isinstance(record, Comment):
        return _FROM_MAIL
    moments = [record.created_at, record.updated_at, record.review_closed_at]
    latest = max(filter(None, moments), default=None)
    rank = _FROM_API if record.has_source_id else _FROM_MAIL
    return f"{rank} {to_column(latest) or ''}"
