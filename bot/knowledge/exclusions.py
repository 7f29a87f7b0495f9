"""What must not come back: all that was forgotten, and comments deleted at their source."""

from collections.abc import Iterable

from bot.knowledge.database import Database
from bot.models import Comment, Review, digest, person_key, wording


def person_digest(name: str | None) -> str:
    """A forgotten person is recognised without their name staying in the file."""
    return digest(person_key(name or ""))


def review_mark(review: Review) -> str:
    key = review.review_key()
    return key if review.review_url else f"{(review.project or '').casefold()} {key}"


def bury(db: Database, comment: Comment, ids: Iterable[str], *, forgotten: bool) -> None:
    speaker, words = person_digest(comment.author), digest(wording(comment.body))
    place = (comment.url, speaker, words, comment.path, comment.line, forgotten)
    db.execute_many(
        "INSERT INTO tombstones VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [(comment.review_key(), comment.project, comment_id, *place) for comment_id in ids],
    )


class Exclusions:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._rules = set(map(tuple, db.execute("SELECT kind, value FROM forgotten")))
        self._has_tombstones = bool(db.value("SELECT 1 FROM tombstones"))

    def bars_project(self, name: str | None) -> bool:
        return ("project", (name or "").casefold()) in self._rules

    def bars_person(self, name: str | None) -> bool:
        return bool(self._rules and name) and ("author", person_digest(name)) in self._rules

    def bars_review(self, review: Review) -> bool:
        return bool(self._rules) and (
            self.bars_project(review.project) or ("review", review_mark(review)) in self._rules
        )

    def bars_comment(self, comment: Comment, *, is_live: bool) -> bool:
        """A comment that its forge serves right now is not deleted, whatever was thought."""
        names = (comment.author, comment.author_name)
        if self.bars_review(comment) or any(map(self.bars_person, names)):
            return True
        if not self._has_tombstones:
            return False
        stones = self._db.execute(
            """SELECT *, rowid FROM tombstones
               WHERE review_key = ? OR (id = ? AND project = ? COLLATE NOCASE)""",
            comment.review_key(),
            comment.id,
            comment.project,
        ).fetchall()
        for stone in stones:
            if is_live and not stone["forgotten"]:
                if stone["id"] == comment.id:
                    self._db.execute("DELETE FROM tombstones WHERE rowid = ?", stone["rowid"])
                continue
            if stone["id"] == comment.id:
                return True
            # Two ids from a source are two comments; any other copy is known by its words.
            if comment.has_source_id and not stone["id"].startswith("m-"):
                continue
            if stone["speaker"] not in [person_digest(name) for name in names if name]:
                continue
            places = [(stone["path"], comment.path), (stone["line"], comment.line)]
            if any(one and two and one != two for one, two in places):
                continue
            # The words are gone, so a quotation of a part of them cannot be told from another.
            if comment.quoted or stone["wording"] == digest(wording(comment.body)):
                return True
        return False
