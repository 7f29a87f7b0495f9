"""Which copies are one comment, and what the comment is when they meet."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from bot.knowledge.records import COMMENT_FIELDS
from bot.models import Comment, person_key, wording

# Other anchors are shared: every inline comment of a mailed review may carry the review's.
_OWN_ANCHOR = re.compile(r"#(?:discussion_r|issuecomment-|note_)\d+\Z")
_TELLING_LENGTH = 40
_SAME_MOMENT_SECONDS = 600


@dataclass
class Copy:
    comment: Comment

    @cached_property
    def words(self) -> str:
        return f" {wording(self.comment.body)} "

    @cached_property
    def paragraphs(self) -> list[str]:
        pieces = re.split(r"\n\s*\n|\[\.\.\.\]|\[snip\]|…", self.comment.body)
        own = [piece for piece in pieces if piece.strip() and not piece.lstrip().startswith(">")]
        return [f" {wording(piece)} " for piece in own] or [self.words]

    @cached_property
    def speakers(self) -> set[str]:
        names = [name for name in (self.comment.author, self.comment.author_name) if name]
        # A quotation may name "ana.quell@example.org" where the mail itself says "Ana Quell".
        names += [re.sub(r"[._]", " ", name.partition("@")[0]) for name in names if "@" in name]
        return set(map(person_key, names)) or {""}

    def quotes(self, other: "Copy") -> bool:
        """Whether this is a quotation of the other: of a part, or with more around it."""
        if not self.comment.quoted:
            return False
        if all(paragraph in other.words for paragraph in self.paragraphs):
            return True
        return len(other.words) > _TELLING_LENGTH and other.words in self.words

    def is_same(self, other: "Copy") -> bool:
        """For two copies in one review."""
        one, two = self.comment, other.comment
        if (one.has_source_id and two.has_source_id) or self.speakers.isdisjoint(other.speakers):
            return False
        if not (one.quoted or two.quoted) and all(_OWN_ANCHOR.search(c.url) for c in (one, two)):
            return one.url == two.url
        if _places_differ(one, two):
            return False
        return self.words == other.words or self.quotes(other) or other.quotes(self)


def _places_differ(one: Comment, two: Comment) -> bool:
    if one.path and two.path:
        # Stock Phabricator mail gives only a file's base name.
        shorter, longer = sorted((one.path, two.path), key=len)
        if shorter != longer and longer.rpartition("/")[2] != shorter:
            return True
    if one.line and two.line:
        return one.line != two.line
    # Where mail gives no line, the code above a remark is what tells two "Ditto" apart.
    comparable = all(c.code and not (c.quoted or c.has_source_id) for c in (one, two))
    return comparable and one.last_code_line() != two.last_code_line()


class Neighbours:
    """The copies stored for one review, indexed so that few of them need comparing.

    Of two copies that are the same, one has all the other's words, its rarest among them.
    """

    def __init__(self, comments: dict[int, Comment]) -> None:
        self._copies: dict[int, Copy] = {}
        self._by_word: defaultdict[str, set[int]] = defaultdict(set)
        self._by_rarest: defaultdict[str, set[int]] = defaultdict(set)
        for pk, comment in comments.items():
            self.put(pk, comment)

    def put(self, pk: int, comment: Comment) -> None:
        copy = self._copies[pk] = Copy(comment)
        self._by_rarest[self._rarest(copy)].add(pk)
        if _OWN_ANCHOR.search(comment.url):
            self._by_word[comment.url].add(pk)  # An edit may have changed every word.
        for word in copy.words.split():
            self._by_word[word].add(pk)

    def drop(self, pk: int) -> None:
        self._copies.pop(pk, None)

    def near(self, copy: Copy) -> dict[int, Copy]:
        if not self._copies:
            return {}
        pks = self._by_word[self._rarest(copy)] | self._by_word.get(copy.comment.url, set())
        pks.update(*(self._by_rarest.get(word, ()) for word in {"", *copy.words.split()}))
        return {pk: self._copies[pk] for pk in sorted(pks) if pk in self._copies}

    def _rarest(self, copy: Copy) -> str:
        words = "".join(copy.paragraphs).split()
        return min(words, key=lambda word: len(self._by_word.get(word, ())), default="")


def same_as(copy: Copy, stored: dict[int, Copy]) -> list[int]:
    """The stored copies that this one is. None, where that cannot be decided."""
    matches = {pk: other for pk, other in stored.items() if copy.is_same(other)}
    if len(matches) <= 1:
        return list(matches)
    if not copy.comment.quoted:
        # Several people may each have quoted a different part of it.
        originals = {pk: other for pk, other in matches.items() if not other.comment.quoted}
        quotations = [pk for pk in matches if pk not in originals]
        return _the_one(copy, originals) + quotations
    if all(other.comment.quoted and other.words in copy.words for other in matches.values()):
        return list(matches)
    if len({other.words for other in matches.values()}) > 1 and all(
        other.words in copy.words for other in matches.values()
    ):
        return list(matches)[:1]  # It quotes several remarks of one mail, and adds nothing.
    return _the_one(copy, matches)


def _the_one(copy: Copy, matches: dict[int, Copy]) -> list[int]:
    def at_same_moment(other: Copy) -> bool:
        one, two = copy.comment.created_at, other.comment.created_at
        return bool(one and two and abs((one - two).total_seconds()) < _SAME_MOMENT_SECONDS)

    def on_same_code(other: Copy) -> bool:
        return copy.comment.last_code_line() == other.comment.last_code_line()

    def in_same_words(other: Copy) -> bool:
        return copy.words == other.words

    for test in (in_same_words, on_same_code, at_same_moment):
        matches = {pk: other for pk, other in matches.items() if test(other)} or matches
    return list(matches) if len(matches) == 1 else []


def _standing(comment: Comment) -> tuple[int, float, int]:
    origin = 0 if comment.quoted else 2 if comment.has_source_id else 1
    written = comment.updated_at or (comment.created_at if origin == 2 else None)
    fullness = len(wording(comment.body)) if comment.quoted else 0
    return origin, written.timestamp() if written else 0, fullness


def merged(stored: Comment, arriving: Comment, *, wins_a_tie: bool = False) -> Comment:
    """The better copy, with what only the other knows."""
    ours, theirs = _standing(stored), _standing(arriving)
    arriving_wins = theirs > ours or (theirs == ours and wins_a_tie)
    winner, other = (arriving, stored) if arriving_wins else (stored, arriving)
    # What a quotation stands under, or was answering, is less sure than the original's silence.
    unsure = {"code", "reply_to"} if other.quoted and not winner.quoted else set()
    if winner.has_source_id and not other.has_source_id:
        unsure |= {"code", "reply_to", "path", "line"}
    known = {
        name: getattr(other, name)
        for name in COMMENT_FIELDS
        if getattr(winner, name) is None and name not in unsure
    }
    if other.url.startswith(winner.url + "#"):
        known["url"] = other.url
    return winner.model_copy(update=known)
