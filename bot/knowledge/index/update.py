"""Keeps the index in step with the stored comments, inside the writer's transaction."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.file.rows import FROM_COMMENTS
from bot.knowledge.index import vectors
from bot.knowledge.index.ahead import NOTHING_AHEAD, Analyses
from bot.knowledge.index.analyze import (
    Analysis,
    Category,
    ChangeFields,
    StoredFields,
    read_fields,
)
from bot.knowledge.index.columns import day_number, pack_row
from bot.knowledge.index.templates import Template
from bot.knowledge.index.words import WORD_INDEXES, add_to_vocabulary, prune_vocabulary

_LONGEST_LENGTH = 0xFFFF
_INDEXED_AT_ONCE = 2000


@dataclass(slots=True)
class _Analyzed:
    stored: StoredFields
    analysis: Analysis

    @property
    def pk(self) -> int:
        return self.stored.pk


def index_comments(db: Database, pks: Collection[int], analyses: Analyses = NOTHING_AHEAD) -> None:
    """Indexes these comments afresh, whether they are new, changed or gone."""
    ordered = sorted(pks)
    for start in range(0, len(ordered), _INDEXED_AT_ONCE):
        _index_batch(db, ordered[start : start + _INDEXED_AT_ONCE], analyses)


def _index_batch(db: Database, pks: Collection[int], analyses: Analyses) -> None:
    stored = read_fields(db, pks)
    batch = list(map(_Analyzed, stored, analyses.of_comments([each.analyzed for each in stored])))
    old_terms = _remove_terms(db, pks)
    _insert_remarks(db, batch)
    earlier_templates = _flag_templates(db, batch)
    _write_columns(db, batch, pks)
    _update_vector_queue(db, batch, pks, old_terms)
    add_to_vocabulary(db, set(" ".join(item.analysis.vocabulary for item in batch).split()))
    # Last, and together: FTS5 writes out a segment whenever another statement comes between.
    for table, column in WORD_INDEXES.items():
        db.execute_many(
            f"INSERT INTO {table} (rowid, {column}) VALUES (?, ?)",
            [(item.pk, getattr(item.analysis, column)) for item in batch],
        )
    index_comments(db, earlier_templates)


def index_reviews(db: Database, pks: Collection[int], analyses: Analyses = NOTHING_AHEAD) -> None:
    """Indexes these reviews' titles and descriptions afresh."""
    db.execute(f"DELETE FROM change_words WHERE rowid {ANY_OF}", json_list(pks))
    query = f"SELECT pk, review_title, review_description FROM reviews WHERE pk {ANY_OF} ORDER BY 1"
    changes = {pk: ChangeFields.of(*texts) for pk, *texts in db.execute(query, json_list(pks))}
    analyzed = analyses.of_changes(list(changes.values()))
    rows = [(pk, *terms) for pk, terms in zip(changes, analyzed, strict=True)]
    db.execute_many("INSERT INTO change_words (rowid, title, description) VALUES (?, ?, ?)", rows)


def _remove_terms(db: Database, pks: Collection[int]) -> dict[int, str]:
    """Takes these comments out of the word indexes, and returns the prose terms that they had."""
    old = db.execute(
        f"SELECT comment_pk, terms, context FROM remarks WHERE comment_pk {ANY_OF} ORDER BY 1",
        json_list(pks),
    ).fetchall()
    for table, column in WORD_INDEXES.items():
        db.execute_many(
            f"INSERT INTO {table} ({table}, rowid, {column}) VALUES ('delete', ?, ?)",
            [(row["comment_pk"], row[column]) for row in old],
        )
    db.execute(f"DELETE FROM remarks WHERE comment_pk {ANY_OF}", json_list(pks))
    return {row["comment_pk"]: row["terms"] for row in old}


def _insert_remarks(db: Database, batch: list[_Analyzed]) -> None:
    rows = []
    for item in batch:
        pk, review_pk, analysis = item.pk, item.stored.review_pk, item.analysis
        template_hash = analysis.template.hash if analysis.template else None
        texts = (analysis.terms, analysis.context, analysis.quotes)
        rows.append((pk, review_pk, analysis.category, analysis.prior, template_hash, *texts))
    db.execute_many(
        """INSERT INTO remarks
           (comment_pk, review_pk, category, prior, template, terms, context, quotes)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
        rows,
    )


def _flag_templates(db: Database, batch: list[_Analyzed]) -> list[int]:
    """Flags the batch's templates. Returns the earlier comments that now prove to be ones too."""

    @cache
    def is_frequent(template: Template) -> bool:
        query = "SELECT DISTINCT review_pk FROM remarks WHERE template = ? LIMIT ?"
        return len(db.column(query, *template)) == template.reviews_needed

    hashes = set()
    for item in batch:
        analysis = item.analysis
        if analysis.template and is_frequent(analysis.template):
            hashes.add(analysis.template.hash)
            item.analysis = analysis._replace(category=max(analysis.category, Category.TEMPLATE))
            query = "UPDATE remarks SET category = ? WHERE comment_pk = ?"
            db.execute(query, item.analysis.category, item.pk)
    query = f"SELECT comment_pk FROM remarks WHERE template {ANY_OF} AND category = ?"
    earlier = db.column(query, json_list(hashes), Category.REMARK)
    query = f"UPDATE remarks SET category = ? WHERE comment_pk {ANY_OF}"
    db.execute(query, Category.TEMPLATE, json_list(earlier))
    return earlier


def _write_columns(db: Database, batch: list[_Analyzed], pks: Collection[int]) -> None:
    @cache
    def key_in(table: str, **row: object) -> int:
        condition = " AND ".join(f"{name} = ?" for name in row)
        known = db.value(f"SELECT pk FROM {table} WHERE {condition}", *row.values())
        insert = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return int(known or db.execute(insert, *row.values()).lastrowid or 0)

    packed = {}
    for item in batch:
        stored, comment, analysis = item.stored, item.stored.analyzed, item.analysis
        project_pk = stored.project_pk
        person = path = 0
        if comment.author:
            name = stored.author_name or ""
            person = key_in("people", project_pk=project_pk, handle=comment.author, name=name)
        if comment.path:
            path = key_in("paths", project_pk=project_pk, path=comment.path)
        packed[item.pk] = pack_row(
            comment=item.pk,
            project=project_pk,
            review=stored.review_pk,
            person=person,
            path=path,
            day=day_number(stored.written_on),
            length=min(analysis.word_count, _LONGEST_LENGTH),
            prior=analysis.prior,
            category=analysis.category,
            is_reply=comment.is_reply,
        )
    rows = [(pk, packed.get(pk) or pack_row(comment=pk)) for pk in sorted(pks)]
    db.execute_many("REPLACE INTO comment_columns (comment_pk, packed) VALUES (?, ?)", rows)


def _update_vector_queue(
    db: Database, batch: list[_Analyzed], pks: Collection[int], old_terms: dict[int, str]
) -> None:
    """Keeps the vectors of the remarks whose words are unchanged, and queues the others."""
    wanted = [item for item in batch if item.analysis.needs_vector]
    unchanged = set()
    for item in wanted:
        if item.pk in old_terms and _words(old_terms[item.pk]) == _words(item.analysis.terms):
            unchanged.add(item.pk)
    vectors.drop_vectors(db, set(pks) - unchanged)
    urgencies = {
        item.pk: vectors.urgency(day_number(item.stored.written_on), item.analysis.prior)
        for item in wanted
    }
    vectors.enqueue(db, urgencies)


def _words(spaced_terms: str) -> str:
    """Returns the terms' letters and digits, which a change to the rules for operators spares."""
    return "".join(filter(str.isalnum, spaced_terms))


def drop_leftovers(db: Database) -> None:
    """Removes the names, paths and words that no comment has any more."""
    for table, column, source in (("people", "handle", "author"), ("paths", "path", "path")):
        db.execute(
            f"""DELETE FROM {table} WHERE project_pk || ' ' || {column} NOT IN
                (SELECT project_pk || ' ' || {source} {FROM_COMMENTS} WHERE {source} IS NOT NULL)"""
        )
    # FTS5 keeps a deleted row's terms until its segments are merged.
    for table in (*WORD_INDEXES, "change_words"):
        db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
    prune_vocabulary(db)
