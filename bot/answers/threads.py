"""Who answered whom in one review. Where nothing links two comments, they are not linked."""

from bisect import bisect_right
from datetime import datetime, timedelta
from functools import cached_property
from itertools import accumulate

from bot.knowledge.remarks import Kind
from bot.knowledge.view import Entry, View

_QUOTE_REACH = 600  # How many comments back a quotation is looked for.


class Conversation:
    def __init__(self, entries: list[Entry]) -> None:
        self.entries = _in_order(entries)
        self._place = {entry.pk: number for number, entry in enumerate(self.entries)}
        self._by_id = {entry.id: entry for entry in entries}

    @cached_property
    def _parents(self) -> dict[int, Entry]:
        parents = {}
        latest_reply: dict[str, Entry] = {}
        for number, entry in enumerate(self.entries):
            named = self._by_id.get(entry.reply_to or "")
            if named and self._place[named.pk] < number:
                # Forges name a thread's first comment, whichever of it is being answered.
                parents[entry.pk] = (
                    latest_reply.get(named.id, named) if entry.has_source_id else named
                )
                latest_reply[named.id] = entry
            elif entry.quotes and (quoted := self._quoted_by(entry, number)):
                parents[entry.pk] = quoted
        return parents

    def _quoted_by(self, entry: Entry, number: int) -> Entry | None:
        """The one earlier comment that has the quoted words as its own."""
        text, starts = self._all_terms
        reach = (starts[max(0, number - _QUOTE_REACH)], starts[number])
        for quote in entry.quotes.split("\n"):
            found = (find(f" {quote} ", *reach) for find in (text.find, text.rfind))
            first, last = (bisect_right(starts, at) - 1 for at in found)
            if first == last >= 0 and self.entries[first].author != entry.author:
                return self.entries[first]
        return None

    @cached_property
    def _all_terms(self) -> tuple[str, list[int]]:
        """Every comment's terms without breaks in one text, and where each comment starts."""
        each = [f" {e.terms} |".replace(" .", "").replace(" ,", "") for e in self.entries]
        return "".join(each), [0, *accumulate(map(len, each))]

    def answered_by(self, entry: Entry) -> Entry | None:
        """The other person's comment that this one answers."""
        parent = self._parents.get(entry.pk)
        while parent and parent.author == entry.author:
            parent = self._parents.get(parent.pk)
        return parent

    def opener(self, entry: Entry) -> Entry:
        while parent := self._parents.get(entry.pk):
            entry = parent
        return entry

    def after(self, entry: Entry) -> list[Entry]:
        """All that followed from a comment, in order."""
        reached, found = {entry.pk}, []
        for other in self.entries[self._place[entry.pk] + 1 :]:
            if (parent := self._parents.get(other.pk)) and parent.pk in reached:
                reached.add(other.pk)
                found.append(other)
        return found

    def echoes(self, entry: Entry) -> list[Entry]:
        """The "Ditto" and "same here" with which its author went on."""
        found = []
        for other in self.entries[self._place[entry.pk] + 1 :]:
            if other.author == entry.author and not other.reply_to:
                if other.kind != Kind.ECHO or not _in_one_sitting(entry, other):
                    break
                found.append(other)
        return found

    def around(self, entry: Entry, reach: int, among: set[int]) -> list[Entry]:
        """A comment with its nearest neighbours of those given."""
        place = self._place[entry.pk]
        before = [other for other in self.entries[:place] if other.pk in among]
        after = [other for other in self.entries[place + 1 :] if other.pk in among]
        return [*before[-reach:], entry, *after[:reach]]

    def sorted(self, entries: list[Entry]) -> list[Entry]:
        return [self.entries[place] for place in sorted({self._place[e.pk] for e in entries})]


def _in_order(entries: list[Entry]) -> list[Entry]:
    """By date. An undated comment stays before the one that was stored after it."""
    keys, following = {}, "~"
    for entry in reversed(entries):
        following = entry.created_at or following
        keys[entry.pk] = (following, entry.pk)
    return sorted(entries, key=lambda entry: keys[entry.pk])


def _in_one_sitting(one: Entry, other: Entry) -> bool:
    if not (one.created_at and other.created_at):
        return True
    gap = datetime.fromisoformat(other.created_at) - datetime.fromisoformat(one.created_at)
    return gap < timedelta(days=1)


class Conversations:
    """Reads each review at most once for an answer."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._read: dict[int, Conversation] = {}

    def of(self, entry: Entry) -> Conversation:
        if entry.review_pk not in self._read:
            self._read[entry.review_pk] = Conversation(
                self._view.entries_of_review(entry.review_pk)
            )
        return self._read[entry.review_pk]
