"""Reads the index and the comments, never beyond what one asker may see."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from rapidfuzz import process
from rapidfuzz.distance import OSA

from bot.identity import person_key
from bot.knowledge.file import marks
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.file.rows import FROM_COMMENTS, comments_at
from bot.knowledge.index import vectors, words
from bot.knowledge.index.analyze import has_word
from bot.knowledge.index.vectors import VectorIndex
from bot.knowledge.read.lookup import find_comment
from bot.knowledge.read.scope import Scope
from bot.ml.arrays import Floats, Keys, Mask
from bot.models import Citation, Comment
from bot.text.terms import Terms, bare_terms

_REMARKS_READ_FOR_A_WORD = 1000


@dataclass(slots=True, eq=False)
class IndexedComment:
    """What ranking and threading need of a comment: no body, and no code."""

    pk: int
    review_pk: int
    id: str
    project: str
    review: str | None
    url: str
    author: str | None
    review_author: str | None
    created_at: str | None
    reply_to: str | None
    has_source_id: bool
    category: int
    prior: float
    quotes: str
    terms: Terms
    context: Terms

    @property
    def by_review_author(self) -> bool:
        """Whether its author also wrote the change under review."""
        if not (self.author and self.review_author):
            return False
        if self.author == self.review_author:
            return True
        return person_key(self.author) == person_key(self.review_author)

    def citation(self) -> Citation:
        """Returns where the comment stands."""
        return Citation.model_validate(self, from_attributes=True)


class IndexReader:
    """Looks comments up by their terms, their vectors and their keys."""

    def __init__(
        self, db: Database, scope: Scope, postings: words.Postings, vector_index: VectorIndex
    ) -> None:
        self._db = db
        self._scope = scope
        self._postings = postings
        self._vector_index = vector_index

    def matching(self, runs: Iterable[Sequence[str]], *, in_context: bool = False) -> Keys:
        """Returns the remarks whose prose, or else whose code, has any of these runs of terms."""
        table = "context_words" if in_context else "prose_words"
        pks = self._postings.matching(self._db, table, words.any_of_runs(runs))
        return pks[self._scope.remarks[pks]]

    def words_near(self, word: str, edits: int) -> Iterator[tuple[str, int]]:
        """Yields the remarks' words within so many edits of one, with their distances."""
        known = words.spelling_candidates(self._db, word)
        near = process.extract(word, known, scorer=OSA.distance, score_cutoff=edits, limit=None)
        return ((each, distance) for each, distance, _ in near if self._is_written(each))

    def words_starting(self, prefix: str) -> Iterator[str]:
        """Yields the remarks' words that begin with a prefix, the shortest first."""
        return filter(self._is_written, words.words_starting(self._db, prefix))

    def approximate_cosines(self, vector: Floats) -> Floats:
        """Estimates every comment's cosine with a vector."""
        return self._vector_index.approximate_cosines(self._db, vector, self._scope.columns.size)

    def model_name(self) -> str | None:
        """Returns the name of the model that made the stored vectors."""
        return self._db.meta("model") or None

    def model_fingerprint(self) -> str | None:
        """Returns the fingerprint of the model that made the stored vectors."""
        return vectors.model_fingerprint(self._db)

    def has_no_vectors_yet(self) -> bool:
        """Says whether remarks are queued, and none has been embedded."""
        return not self._embedded().any() and bool(
            self._scope.remarks[vectors.queued(self._db)].any()
        )

    def version(self) -> int:
        """Returns a number that grows with each change to a comment, a vector or a mark."""
        return content_version(self._db)

    def find(self, name: str, project: str | None = None) -> int:
        """Returns the key of the visible comment that has this id or link, or raises."""
        return find_comment(self._db, name, project, lambda pk: bool(self._scope.visible[pk]))[0]

    def vectors(self, pks: Iterable[int]) -> dict[int, Floats]:
        """Returns the unit vectors of those of the comments that have one."""
        return vectors.load_vectors(self._db, pks)

    def comments(self, pks: Iterable[int]) -> list[IndexedComment]:
        """Returns those of the comments that people wrote, in the order of their keys."""
        found = self._select(f"comments.pk {ANY_OF}", json_list(pks))
        return [comment for comment in found if self._scope.human[comment.pk]]

    def comments_of_review(self, review_pk: int, also: int | None = None) -> list[IndexedComment]:
        """Returns what people wrote in a review, and comment `also` even if a bot wrote it."""
        found = self._select("comments.review_pk = ?", review_pk)
        return [comment for comment in found if self._scope.human[comment.pk] or comment.pk == also]

    def stored_comment(self, pk: int) -> Comment:
        """Returns a comment whole, with its body and code."""
        return comments_at(self._db, [pk])[pk]

    def stored_comments(self, pks: Iterable[int]) -> dict[int, Comment]:
        """Returns comments whole, by their keys."""
        return comments_at(self._db, pks)

    def paths(self) -> dict[int, str]:
        """Returns the files that were commented on, by the keys in the `path` column."""
        query = f"SELECT pk, path FROM paths WHERE project_pk {ANY_OF}"
        return dict(map(tuple, self._db.execute(query, json_list(self._scope.projects))))

    def _embedded(self) -> Mask:
        return self._scope.remarks & self._vector_index.embedded(self._db, self._scope.columns.size)

    def _is_written(self, word: str) -> bool:
        """Says whether a visible remark has this very word. The vocabulary is of all projects."""
        pks = self.matching([bare_terms(word)])[-_REMARKS_READ_FOR_A_WORD:].tolist()
        query = f"SELECT body FROM comments WHERE pk {ANY_OF}"
        with closing(self._db.execute(query, json_list(pks))) as rows:
            return any(has_word(body, word) for (body,) in rows)

    def _select(self, condition: str, parameter: object) -> list[IndexedComment]:
        rows = self._db.execute(
            f"""SELECT comments.pk, comments.review_pk, id, name, review, url, author,
                       review_author, created_at, reply_to, has_source_id, category, prior,
                       quotes, terms, context
                {FROM_COMMENTS} JOIN remarks ON comment_pk = comments.pk
                WHERE {condition} ORDER BY comments.pk""",
            parameter,
        )
        rows.row_factory = None
        return [
            IndexedComment(*fields, terms=Terms(terms), context=Terms(context))  # type: ignore[misc]
            for *fields, terms, context in rows
        ]


def content_version(db: Database) -> int:
    """Returns a number that grows with each change to a comment, a vector or a mark."""
    logs = "('comment_columns', 'binary_codes')"
    changes = db.value(f"SELECT total(seq) FROM sqlite_sequence WHERE name IN {logs}")
    return marks.version(db) + int(changes)
