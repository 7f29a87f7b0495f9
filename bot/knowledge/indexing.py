"""Keeps everything derived in step with the stored comments, inside the writer's transaction."""

from collections.abc import Collection
from functools import cache

from bot.knowledge.catalog import card, day_number
from bot.knowledge.database import ANY_OF, Database, listed
from bot.knowledge.records import comments_at
from bot.knowledge.remarks import Kind, Remark, remark_of
from bot.models import Comment
from bot.text.own_words import prose_of, stretches
from bot.text.terms import terms

WORD_INDEXES = {"prose_words": "terms", "context_words": "context"}
_DESCRIPTION_CHARACTERS = 4000


def index_comments(db: Database, pks: Collection[int]) -> None:
    """Derives these comments afresh, whether they are new, changed or gone."""
    if not pks:
        return
    comments = dict(sorted(comments_at(db, pks).items()))
    remarks = {pk: remark_of(comment) for pk, comment in comments.items()}
    places = {
        pk: (review_pk, project_pk)
        for pk, review_pk, project_pk in db.execute(
            f"""SELECT comments.pk, review_pk, project_pk FROM comments
                JOIN reviews ON reviews.pk = review_pk WHERE comments.pk {ANY_OF}""",
            listed(pks),
        )
    }
    _remove_remarks(db, pks, remarks)
    db.execute_many(
        "INSERT INTO remarks VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (pk, places[pk][0], r.kind, r.substance, r.stamp, r.terms, r.context, r.quotes)
            for pk, r in remarks.items()
        ],
    )
    newly_templates = _mark_templates(db, remarks)
    _write_cards(db, comments, remarks, places)
    db.execute_many(
        "REPLACE INTO cards (comment_pk, card) VALUES (?, ?)",
        [(pk, card(comment=pk)) for pk in pks if pk not in comments],
    )
    drop_vectors(db, [pk for pk in pks if pk not in remarks or not remarks[pk].wants_vector])
    db.execute_many(
        """REPLACE INTO awaiting_vectors SELECT ?1, ?2
           WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE comment_pk = ?1)""",
        [(pk, day_number(comments[pk].created_at)) for pk, r in remarks.items() if r.wants_vector],
    )
    words = {word for remark in remarks.values() for word in remark.words}
    db.execute(
        "INSERT OR IGNORE INTO vocabulary SELECT value FROM json_each(?)",
        listed(sorted(word for word in words if 3 <= len(word) <= 30 and word.isalpha())),
    )
    # Last, and together: FTS5 writes out a segment whenever another statement comes between.
    for table, column in WORD_INDEXES.items():
        db.execute_many(
            f"INSERT INTO {table} (rowid, {column}) VALUES (?, ?)",
            [(pk, getattr(remark, column)) for pk, remark in remarks.items()],
        )
    index_comments(db, newly_templates)


def drop_vectors(db: Database, pks: Collection[int]) -> None:
    for table in ("vectors", "sketches", "awaiting_vectors"):
        db.execute(f"DELETE FROM {table} WHERE comment_pk {ANY_OF}", listed(pks))


def index_reviews(db: Database, pks: Collection[int]) -> None:
    db.execute(f"DELETE FROM change_words WHERE rowid {ANY_OF}", listed(pks))
    rows = db.execute(
        f"SELECT pk, review_title, review_description FROM reviews WHERE pk {ANY_OF} ORDER BY pk",
        listed(pks),
    )
    db.execute_many(
        "INSERT INTO change_words (rowid, title, description) VALUES (?, ?, ?)",
        [
            (pk, terms(title or ""), terms(prose_of(stretches(text[:_DESCRIPTION_CHARACTERS]))))
            for pk, title, description in rows
            for text in [description or ""]
        ],
    )


def _remove_remarks(db: Database, pks: Collection[int], kept: dict[int, Remark]) -> None:
    old = db.execute(
        f"SELECT comment_pk, terms, context FROM remarks WHERE comment_pk {ANY_OF} ORDER BY 1",
        listed(pks),
    ).fetchall()
    for table, column in WORD_INDEXES.items():
        db.execute_many(
            f"INSERT INTO {table} ({table}, rowid, {column}) VALUES ('delete', ?, ?)",
            [(row["comment_pk"], row[column]) for row in old],
        )
    db.execute(f"DELETE FROM remarks WHERE comment_pk {ANY_OF}", listed(pks))
    drop_vectors(db, [pk for pk, before, _ in old if pk in kept and kept[pk].terms != before])


def _mark_templates(db: Database, remarks: dict[int, Remark]) -> list[int]:
    """Marks the templates among these, and returns the earlier comments that they give away."""

    @cache
    def is_template(stamp: int, needed: int) -> bool:
        reviews = db.column(
            "SELECT DISTINCT review_pk FROM remarks WHERE stamp = ? LIMIT ?", stamp, needed
        )
        return len(reviews) == needed

    stamps = set()
    for pk, remark in remarks.items():
        if remark.stamp and is_template(remark.stamp, remark.template_at):
            stamps.add(remark.stamp)
            remark.kind = max(remark.kind, Kind.TEMPLATE)
            db.execute("UPDATE remarks SET kind = ? WHERE comment_pk = ?", remark.kind, pk)
    earlier = db.column(
        f"SELECT comment_pk FROM remarks WHERE stamp {ANY_OF} AND kind = ?",
        listed(stamps),
        Kind.REMARK,
    )
    db.execute(
        f"UPDATE remarks SET kind = ? WHERE comment_pk {ANY_OF}", Kind.TEMPLATE, listed(earlier)
    )
    return earlier


def _write_cards(
    db: Database,
    comments: dict[int, Comment],
    remarks: dict[int, Remark],
    places: dict[int, tuple[int, int]],
) -> None:
    @cache
    def key_in(table: str, **row: object) -> int:
        condition = " AND ".join(f"{name} = ?" for name in row)
        insert = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        known = db.value(f"SELECT pk FROM {table} WHERE {condition}", *row.values())
        return int(known or db.execute(insert, *row.values()).lastrowid or 0)

    cards = []
    for pk, comment in comments.items():
        remark, (review_pk, project_pk) = remarks[pk], places[pk]
        handle, name, path = comment.author, comment.author_name or "", comment.path
        packed = card(
            comment=pk,
            project=project_pk,
            review=review_pk,
            person=key_in("people", project_pk=project_pk, handle=handle, name=name)
            if handle
            else 0,
            path=key_in("paths", project_pk=project_pk, path=path) if path else 0,
            day=day_number(comment.created_at),
            length=min(len(remark.words), 0xFFFF),
            substance=round(remark.substance * 255),
            kind=remark.kind,
            is_reply=comment.reply_to is not None,
        )
        cards.append((pk, packed))
    db.execute_many("REPLACE INTO cards (comment_pk, card) VALUES (?, ?)", cards)
