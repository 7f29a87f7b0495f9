"""Look-ups in the word indexes."""

import string
from collections.abc import Iterable, Sequence

import numpy as np

from bot.knowledge.catalog import Keys
from bot.knowledge.database import ANY_OF, Database, listed


def any_phrase(phrases: Iterable[Sequence[str]]) -> str:
    """An FTS5 query in which every term is quoted, and so can never be syntax."""
    return " OR ".join('"' + " ".join(terms).replace('"', '""') + '"' for terms in phrases)


def matching(db: Database, table: str, query: str) -> Keys:
    """The rows of a word index that match. Scoring is left to the caller, who knows the asker."""
    rows = db.value(f"SELECT group_concat(rowid) FROM {table} WHERE {table} MATCH ?", query)
    return np.fromstring(rows, np.int64, sep=",") if rows else np.zeros(0, np.int64)


def words_near(db: Database, word: str) -> list[str]:
    """Known words that a typo may have turned into this one, in any project."""
    same_start = db.column(
        """SELECT word FROM vocabulary WHERE word >= ?1 AND word < ?1 || char(1114111)
           AND length(word) BETWEEN ?2 - 2 AND ?2 + 2""",
        word[0],
        len(word),
    )
    other_starts = [word[1:], word[1] + word[0] + word[2:]]
    other_starts += [
        letter + rest for letter in string.ascii_lowercase for rest in (word, word[1:])
    ]
    query = f"SELECT word FROM vocabulary WHERE word {ANY_OF}"
    return same_start + db.column(query, listed(other_starts))
