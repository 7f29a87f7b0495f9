"""The inverted indexes, kept by FTS5, and the vocabulary that spelling correction draws on."""

import string
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from cachetools import LRUCache

from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.ml.arrays import Keys
from bot.text.terms import bare_terms

# Each FTS5 table over the `remarks` table, and the column that it indexes.
WORD_INDEXES = {"prose_words": "terms", "context_words": "context"}
_SHORTEST_WORD, _LONGEST_WORD = 3, 30
_KEPT_BYTES, _BYTES_OF_AN_ENTRY = 32_000_000, 2000


def any_of_runs(runs: Iterable[Sequence[str]]) -> str:
    """Returns an FTS5 query for any of these runs of terms. Each is quoted, so none is syntax."""
    quoted = ['"' + " ".join(terms).replace('"', '""') + '"' for terms in runs]
    return " OR ".join(quoted)


class Postings:
    """Looks terms up in one state of the index, and keeps the lists. Threads may share it."""

    def __init__(self) -> None:
        # The commonest words have the longest lists, and come up in question after question.
        self._kept = LRUCache[tuple[str, str], Keys](_KEPT_BYTES, getsizeof=_size_in_cache)
        self._lock = threading.Lock()

    def matching(self, db: Database, table: str, query: str) -> Keys:
        """Returns the keys of the rows that match, whoever asks. The caller must filter them."""
        with self._lock:
            pks = self._kept.get((table, query))
        if pks is None:
            rows = db.value(f"SELECT group_concat(rowid) FROM {table} WHERE {table} MATCH ?", query)
            pks = np.fromstring(rows or "", np.int64, sep=",")
            with self._lock, suppress(ValueError):  # A list may be larger than the whole cache.
                self._kept[table, query] = pks
        return pks


def _size_in_cache(pks: Keys) -> int:
    return pks.nbytes + _BYTES_OF_AN_ENTRY


def add_to_vocabulary(db: Database, words: Iterable[str]) -> None:
    """Records the words that a typo could be corrected to."""
    kept = [w for w in words if _SHORTEST_WORD <= len(w) <= _LONGEST_WORD and w.isalpha()]
    db.execute(
        "INSERT OR IGNORE INTO vocabulary (word) SELECT value FROM json_each(?)",
        json_list(sorted(kept)),
    )


def prune_vocabulary(db: Database) -> None:
    """Removes the words that no comment has any more."""
    query = "SELECT 1 FROM prose_words WHERE prose_words MATCH ?"
    words = db.column("SELECT word FROM vocabulary")
    unused = [word for word in words if not db.value(query, any_of_runs([bare_terms(word)]))]
    db.execute(f"DELETE FROM vocabulary WHERE word {ANY_OF}", json_list(unused))


def words_starting(db: Database, prefix: str) -> list[str]:
    """Returns the known words, of any project, that begin with a prefix, the shortest first."""
    return db.column(
        """SELECT word FROM vocabulary WHERE word >= ?1 AND word < ?1 || char(1114111)
           ORDER BY length(word), word""",
        prefix,
    )


def spelling_candidates(db: Database, word: str) -> list[str]:
    """Returns the known words, of any project, that a typo may have turned into this one."""
    same_start = db.column(
        """SELECT word FROM vocabulary WHERE word >= ?1 AND word < ?1 || char(1114111)
           AND length(word) BETWEEN ?2 - 2 AND ?2 + 2""",
        word[0],
        len(word),
    )
    other_starts = [word[1:], word[1] + word[0] + word[2:]]
    for letter in string.ascii_lowercase:
        other_starts += [letter + word, letter + word[1:]]
    query = f"SELECT word FROM vocabulary WHERE word {ANY_OF}"
    return same_start + db.column(query, json_list(other_starts))
