"""Answers with no subject: a person, a file, a folder or a review alone."""

import numpy as np

from bot.answers.ranking import Match, best_of
from bot.knowledge.catalog import Mask
from bot.knowledge.view import Entry, View

_WEIGHED = 300
_LATELY_DAYS = 730


def newest(allowed: Mask, view: View) -> list[Match]:
    pks = np.flatnonzero(allowed)
    entries = view.entries(best_of(pks, view.cards["day"][pks], _WEIGHED).tolist())
    entries.sort(key=lambda entry: entry.created_at or "", reverse=True)
    return [Match(entry) for entry in entries]


def weightiest(allowed: Mask, view: View, *, one_a_review: bool) -> list[Match]:
    """Thread-opening remarks by reviewers come first, the most substantial of them on top."""
    pks = np.flatnonzero(allowed)
    rough = view.cards["substance"][pks] - 256 * view.cards["is_reply"][pks].astype(np.float32)
    entries = view.entries(best_of(pks, rough, _WEIGHED).tolist())

    def opens(entry: Entry) -> bool:
        return not (entry.reply_to or entry.by_review_author)

    entries = [entry for entry in entries if opens(entry)] or entries
    entries.sort(
        key=lambda e: (not e.quotes, round(e.substance, 1), e.created_at or ""), reverse=True
    )
    if one_a_review:
        firsts = {entry.review_pk: entry for entry in reversed(entries)}
        entries = [entry for entry in entries if firsts[entry.review_pk] is entry]
    vectors = view.vectors(entry.pk for entry in entries)
    return [Match(entry, vectors.get(entry.pk)) for entry in entries]


def lately(allowed: Mask, view: View) -> list[Match]:
    """The remarks of the last two years in which there were any."""
    days = view.cards["day"]
    last = int(days[allowed].max(initial=0))
    return newest(allowed & (days >= max(0, last - _LATELY_DAYS)), view)
