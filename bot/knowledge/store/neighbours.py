"""Narrows a review's stored comments to the few that an arriving copy could be."""

from collections import defaultdict
from collections.abc import Hashable

from bot.knowledge.store.dedupe import Copy
from bot.models import Comment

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
        """Of two copies that are the same, one has all the other's words, its rarest among them."""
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
