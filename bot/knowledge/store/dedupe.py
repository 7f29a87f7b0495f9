"""Decides which copies are one comment, finds them in a review, and merges them."""

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from bot import links
from bot.identity import normalized_body, shared_words, speaker_key
from bot.knowledge.file.rows import COMMENT_FIELDS
from bot.models import Comment

_HUNK_SPAN = re.compile(r"@@ -(\d{1,9}),(\d{1,9}) \+\1,\2 @@\n")
_DISTINCTIVE_LENGTH = 40
_SAME_MOMENT_SECONDS = 600


class _Origin(IntEnum):
    """Where a copy comes from. The higher one is the better copy."""

    QUOTATION = 0
    MAIL = 1
    API = 2


@dataclass
class Copy:
    """One source's version of a comment, prepared for comparing."""

    comment: Comment

    @cached_property
    def words(self) -> str:
        """Returns the normalised body, with a space at each end to match whole words."""
        return self._words_in(self.comment.body)

    def _words_in(self, text: str) -> str:
        return f" {shared_words(text, self.comment.review_url)} "

    @cached_property
    def paragraphs(self) -> list[str]:
        """Returns the normalised pieces between empty lines and marks of omission."""
        pieces = re.split(r"\n\s*\n|\[\.\.\.\]|\[snip\]|…", self.comment.body)
        own = [piece for piece in pieces if piece.strip() and not piece.lstrip().startswith(">")]
        return [self._words_in(piece) for piece in own] or [self.words]

    @cached_property
    def speakers(self) -> set[str]:
        """Returns the keys of all names under which its author may appear."""
        names = [name for name in (self.comment.author, self.comment.author_name) if name]
        # A quotation may name "ana.quell@example.org" where the mail itself says "Ana Quell".
        names += [re.sub(r"[._]", " ", name.partition("@")[0]) for name in names if "@" in name]
        names += [name.removesuffix("[bot]") for name in names]  # gh leaves this ending out.
        return set(map(speaker_key, names)) or {""}

    @cached_property
    def own_link(self) -> str | None:
        """Returns the end of the link, if that leads to this comment alone within its review."""
        return None if self.comment.quoted else links.own_anchor(self.comment.url)

    @cached_property
    def last_line(self) -> int | None:
        """Returns where a Gerrit comment's range ends: the one line that `gerrit query` gives."""
        span = _HUNK_SPAN.match(self.comment.code or "")
        if span and self.comment.line and "/+/" in (self.comment.review_url or ""):
            return int(span[1]) + int(span[2]) - 1
        return self.comment.line

    @cached_property
    def comparable_code(self) -> str | None:
        """Returns the commented line of code, if it comes from a mail that can be relied on."""
        comment = self.comment
        if not comment.code or comment.quoted or comment.has_source_id:
            return None
        return comment.last_code_line()

    def quotes(self, other: "Copy") -> bool:
        """Says whether this is a quotation of the other: of a part, or with more around it."""
        if not self.comment.quoted:
            return False
        if all(paragraph in other.words for paragraph in self.paragraphs):
            return True
        return len(other.words) > _DISTINCTIVE_LENGTH and other.words in self.words

    def is_same(self, other: "Copy") -> bool:
        """Says whether two copies in one review are the same comment."""
        one, two = self.comment, other.comment
        if (one.has_source_id and two.has_source_id) or self.speakers.isdisjoint(other.speakers):
            return False
        if self.own_link and other.own_link:
            return self.own_link == other.own_link
        if _places_differ(self, other):
            return False
        if self.quotes(other) or other.quotes(self):
            return True
        # Two mails are marked up alike, so every sign in them counts.
        is_mail_and_api = one.has_source_id or two.has_source_id
        return self.words == other.words and (
            is_mail_and_api or normalized_body(one.body) == normalized_body(two.body)
        )


def _places_differ(copy: Copy, other: Copy) -> bool:
    one, two = copy.comment, other.comment
    if one.path and two.path:
        # Stock Phabricator mail gives only a file's base name.
        shorter, longer = sorted((one.path, two.path), key=len)
        if shorter != longer and longer.rpartition("/")[2] != shorter:
            return True
    if one.line and two.line:
        ends_agree = copy.last_line == other.last_line and not (one.code and two.code)
        return one.line != two.line and not ends_agree
    # Where mail gives no line, the code above a remark is what tells two "Ditto" apart.
    codes = {copy.comparable_code, other.comparable_code}
    return None not in codes and len(codes) > 1


def same_as(copy: Copy, stored: dict[int, Copy]) -> list[int]:
    """Returns the keys of the stored copies that this one is; none if that cannot be decided."""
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

    def on_known_line(other: Copy) -> bool:
        return bool(copy.comment.line and other.comment.line)

    for test in (in_same_words, on_known_line, on_same_code, at_same_moment):
        matches = {pk: other for pk, other in matches.items() if test(other)} or matches
    return list(matches) if len(matches) == 1 else []


def _precedence(comment: Comment) -> tuple[_Origin, float, int]:
    """Ranks a copy by its origin, then by its age, then by how much a quotation holds."""
    written, length = comment.updated_at, 0
    if comment.quoted:
        origin, length = _Origin.QUOTATION, len(normalized_body(comment.body))
    elif comment.has_source_id:
        origin, written = _Origin.API, written or comment.created_at
    else:
        origin = _Origin.MAIL
    return origin, written.timestamp() if written else 0, length


def merged(stored: Comment, arriving: Comment, *, wins_a_tie: bool = False) -> Comment:
    """Returns the better copy, with what only the other knows."""
    ours, theirs = _precedence(stored), _precedence(arriving)
    winner, other = stored, arriving
    if theirs > ours or (theirs == ours and wins_a_tie):
        winner, other = arriving, stored
    # What a quotation stands under, or was answering, is less sure than the original's silence.
    unsure = set()
    if other.quoted and not winner.quoted:
        unsure = {"code", "reply_to"}
    if winner.has_source_id and not other.has_source_id:
        unsure |= {"code", "reply_to", "path", "line"}
    known = {
        name: getattr(other, name)
        for name in COMMENT_FIELDS
        if getattr(winner, name) is None and name not in unsure
    }
    if known.get("code") and other.line and not winner.has_source_id:
        known["line"] = other.line  # The copy with the code knows where a range begins.
    lacks_link = not winner.has_source_id and not links.own_anchor(winner.url)
    if other.url.startswith(winner.url + "#") or (lacks_link and Copy(other).own_link):
        known["url"] = other.url
    return winner.model_copy(update=known)


# A feature and its value, such as ("line", 12). A value of None says that it is unknown.
Posting = tuple[str, Hashable]


class Neighbours:
    """An inverted index over one review's comments, by speaker, words and place.

    It never decides that two copies are the same. It only leaves out those that cannot be.
    """

    def __init__(self, comments: dict[int, Comment]) -> None:
        self._copies: dict[int, Copy] = {}
        self._postings: defaultdict[Posting, set[int]] = defaultdict(set)
        for pk, comment in comments.items():
            self.put(pk, comment)

    def __len__(self) -> int:
        return len(self._copies)

    def put(self, pk: int, comment: Comment) -> None:
        """Adds a comment, or replaces the one with this key."""
        copy = Copy(comment)
        self._copies[pk] = copy
        rarest = self._rarest_word(copy)
        postings: list[Posting] = [
            ("words", copy.words),
            ("rarest", rarest),
            ("anchor", copy.own_link),
            ("path", comment.path or None),
            ("file name", (comment.path or "").rpartition("/")[2]),
            ("line", comment.line or None),
            ("line", copy.last_line or None),
            ("code", copy.comparable_code),
        ]
        if comment.quoted:
            postings.append(("rarest quoted", rarest))
            postings += [("quoted word", word) for word in set(copy.words.split())]
        if not comment.line:
            postings.append(("code without line", copy.comparable_code))
        postings += [("speaker", speaker) for speaker in copy.speakers]
        postings += [("word", word) for word in set(copy.words.split())]
        for posting in postings:
            self._postings[posting].add(pk)

    def drop(self, pk: int) -> None:
        """Removes a comment. Its postings stay, and are skipped."""
        self._copies.pop(pk, None)

    def near(self, copy: Copy) -> dict[int, Copy]:
        """Returns, by key, every stored copy that might be the same comment."""
        # A candidate is in at least one set of every condition.
        conditions = [self._sets(postings) for postings in _place_conditions(copy)]
        conditions.append(self._sets([("speaker", speaker) for speaker in copy.speakers]))
        conditions.append(self._sets(self._word_condition(copy)))
        conditions.sort(key=lambda sets: sum(map(len, sets)))
        pks: set[int] = set().union(*conditions[0])
        for sets in conditions[1:]:
            pks = set().union(*(pks & each for each in sets))
        if copy.own_link:
            pks.update(*self._sets([("anchor", copy.own_link)]))  # An edit may change every word.
        return {pk: self._copies[pk] for pk in sorted(pks) if pk in self._copies}

    def _word_condition(self, copy: Copy) -> list[Posting]:
        """Returns the postings of the copies that may have these words, quote them or be quoted."""
        # A quotation has no word that the original lacks, so its rarest word finds the other.
        words = {"", *copy.words.split()}
        rarest = self._rarest_word(copy)
        if copy.comment.quoted:
            return [("word", rarest), *(("rarest", word) for word in words)]
        quotations = [("quoted word", rarest), *(("rarest quoted", word) for word in words)]
        return [("words", copy.words), *quotations]

    def _rarest_word(self, copy: Copy) -> str:
        words = "".join(copy.paragraphs).split()
        return min(words, key=lambda word: len(self._postings.get(("word", word), ())), default="")

    def _sets(self, postings: list[Posting]) -> list[set[int]]:
        return [self._postings[posting] for posting in postings if posting in self._postings]


def _place_conditions(copy: Copy) -> list[list[Posting]]:
    """Returns, for each thing known of a copy's place, the postings that do not contradict it."""
    path, line, code = copy.comment.path, copy.comment.line, copy.comparable_code
    conditions: list[list[Posting]] = []
    if copy.own_link:
        conditions.append([("anchor", None)])
    if path:
        file_name = path.rpartition("/")[2]
        conditions.append(
            [("path", path), ("path", file_name), ("file name", path), ("path", None)]
        )
    lines: list[Posting] = [("line", line), ("line", copy.last_line)]
    if line and code is not None:
        conditions.append([*lines, ("code without line", code), ("code without line", None)])
    elif line:
        conditions.append([*lines, ("line", None)])
    elif code is not None:
        conditions.append([("code", code), ("code", None)])
    return conditions
