"""Decides which copies are one comment, and merges them."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from bot import links
from bot.identity import normalized_body, person_key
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
        return f" {normalized_body(self.comment.body)} "

    @cached_property
    def paragraphs(self) -> list[str]:
        """Returns the normalised pieces between empty lines and marks of omission."""
        pieces = re.split(r"\n\s*\n|\[\.\.\.\]|\[snip\]|…", self.comment.body)
        own = [piece for piece in pieces if piece.strip() and not piece.lstrip().startswith(">")]
        return [f" {normalized_body(piece)} " for piece in own] or [self.words]

    @cached_property
    def speakers(self) -> set[str]:
        """Returns the keys of all names under which its author may appear."""
        names = [name for name in (self.comment.author, self.comment.author_name) if name]
        # A quotation may name "ana.quell@example.org" where the mail itself says "Ana Quell".
        names += [re.sub(r"[._]", " ", name.partition("@")[0]) for name in names if "@" in name]
        names += [name.removesuffix("[bot]") for name in names]  # gh leaves this ending out.
        return set(map(person_key, names)) or {""}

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
        return self.words == other.words or self.quotes(other) or other.quotes(self)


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
