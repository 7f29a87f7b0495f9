"""The made-up repositories that every forge's stand-in serves, each in its own forge's shapes."""

import hashlib
import itertools
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

# Every review changes this one file, by adding the last of these lines.
PATH = "src/pay.py"
LINES = [*(f"step({number})" for number in range(1, 9)), "gateway.charge(card, amount)"]
HUNK = "@@ -1,8 +1,9 @@\n" + "".join(f" {line}\n" for line in LINES[:-1]) + f"+{LINES[-1]}\n"
DIFF = f"diff --git a/{PATH} b/{PATH}\n--- a/{PATH}\n+++ b/{PATH}\n{HUNK}"
BASE_COMMIT, HEAD_COMMIT = "b" * 40, "c" * 40

BOT = "robot"  # A stand-in marks this author as its forge marks a program.
PAGE_SIZE = 2  # No page is longer, wherever the forge may cut one short.
LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def now():
    return datetime.now(UTC).replace(microsecond=0)


@dataclass(eq=False)
class Comment:
    id: int  # Unique in the world.
    review: "Review" = field(repr=False)
    body: str
    created_at: datetime
    updated_at: datetime
    author: str = "ana"
    line: int | None = None  # In PATH, after the change. Without it the comment is a general one.
    parent: "Comment | None" = None  # The first of its thread, which is on the same line.
    is_draft: bool = False
    is_system: bool = False  # A note by the forge itself.
    is_deleted: bool = False  # Some forges go on listing it, without its words.


@dataclass(eq=False)
class Review:
    number: int  # Unique in the world.
    repository: "Repository" = field(repr=False)
    title: str
    created_at: datetime
    updated_at: datetime  # A new comment or state moves it. An edit or a deletion does not.
    description: str = "It waits for the ledger."
    author: str = "ben"
    state: str = "open"  # Or merged, or closed.
    closed_at: datetime | None = None
    comments: list[Comment] = field(default_factory=list)
    is_hidden: bool = False  # Nobody is shown it, as if it did not exist.

    @property
    def published(self):
        """Its comments by people and bots that anybody who sees the review can read."""
        return [c for c in self.comments if not (c.is_draft or c.is_system or c.is_deleted)]


@dataclass(eq=False)
class Repository:
    id: int
    owner: str
    name: str
    is_private: bool = False
    all_reviews: list[Review] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # On the default branch, by path.
    files_changed_at: datetime = LONG_AGO

    @property
    def full_name(self):
        return f"{self.owner}/{self.name}"

    @property
    def reviews(self):
        return [review for review in self.all_reviews if not review.is_hidden]

    @property
    def commit(self):
        """The default branch's head, which is also each file's last commit."""
        return blob_hash(repr(self.files))

    def version(self, path):
        """The hash of a file, or of a folder."""
        return blob_hash(self.files.get(path, self.commit))

    def entries(self, folder=""):
        """The path of each child of a folder, and whether it is a folder too."""
        start = f"{folder}/" if folder else ""
        below = [path.removeprefix(start) for path in self.files if path.startswith(start)]
        return {start + path.partition("/")[0]: "/" in path for path in below}


def blob_hash(text):
    return hashlib.sha1(text.encode()).hexdigest()


class World:
    """Two owners and four repositories. `api` has one of everything, and `vault` is private."""

    def __init__(self):
        self._numbers, self._ids = itertools.count(1), itertools.count(101)
        self._clock = (LONG_AGO + timedelta(hours=n) for n in itertools.count())
        self.api, self.web, self.vault, self.tool = self.repositories = [
            Repository(1, "acme", "api"),
            Repository(2, "acme", "web"),
            Repository(3, "acme", "vault", is_private=True),
            Repository(4, "zoo", "tool"),
        ]
        review = self.open(self.api, "Retry the charge")
        first = self.write(review, "Charge only after the row is committed.", line=9)
        self.write(review, "Swapped them, thanks.", author="ben", line=9, parent=first)
        self.write(review, "Please split the migration off.")
        self.write(review, "Name this constant.", line=4)
        self.write(review, "Coverage fell by a point.", author=BOT)
        self.write(review, "Not sure about this yet.", line=2, is_draft=True)
        self.write(review, "ben pushed a commit", author="ben", is_system=True)
        self.close(review, "merged")
        review = self.open(self.api, "Cache the rates")
        self.write(review, "A cache would hide stale rates.")
        self.close(review, "closed")
        self.write(self.open(self.api, "Rename the queue"), "The staging word is zebrafrost.")
        for repository in self.repositories[1:]:
            self.write(self.open(repository, "Tidy"), f"Keep {repository.name} small.")
        # What a test does happens just now, and no two things in one second.
        self._clock = (now() + timedelta(seconds=n) for n in itertools.count(-30))

    @property
    def reviews(self):
        return [review for repository in self.repositories for review in repository.reviews]

    def open(self, repository, title):
        at = next(self._clock)
        repository.all_reviews.append(Review(next(self._numbers), repository, title, at, at))
        return repository.all_reviews[-1]

    def close(self, review, state):
        review.state = state
        review.updated_at = review.closed_at = next(self._clock)

    def write(self, review, body, **facts):
        at = review.updated_at = next(self._clock)
        review.comments.append(Comment(next(self._ids), review, body, at, at, **facts))
        return review.comments[-1]

    def edit(self, comment, body):
        comment.body, comment.updated_at = body, next(self._clock)

    def delete(self, comment):
        comment.is_deleted = True
