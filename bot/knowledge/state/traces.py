"""Finds in the state whatever names or may quote something that is being forgotten."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from sqlite_utils import Database

from bot.identity import fold, person_key

_WORD = re.compile(r"\w+")
_QUOTATION_WORDS = 4


@dataclass
class Traces:
    """Describes what is being forgotten, by all that the state might hold of it."""

    projects: Collection[str]
    people: Collection[str]
    names: Collection[str]  # By which a question might name it.
    texts: Callable[[], Iterable[str]]
    is_said_elsewhere: Callable[[str], bool]  # Whether a comment that stays has this word.

    def among(self, questions: Collection[str]) -> set[str]:
        """Returns the questions that hold a name, four words in a row, or a word of its own."""
        if not questions:
            return set()
        names = {_spaced(name) for name in self.names if _words(name)}
        spaced = {question: _spaced(question) for question in questions}
        naming = {each for each in questions if any(name in spaced[each] for name in names)}
        pieces = {question: set(_pieces(question)) for question in questions}
        asked = set().union(*pieces.values())
        shared = set()
        for text in self.texts():
            shared.update(asked.intersection(_pieces(text)))
        quoted = {each for each in shared if len(each) > 1 or not self.is_said_elsewhere(each[0])}
        return naming | {question for question in questions if pieces[question] & quoted}

    def delete(self, state: Database, questions: Iterable[str]) -> list[str]:
        """Deletes the defaults, the handles and these questions. Returns the handles' users."""
        projects, people = set(map(fold, self.projects)), set(map(person_key, self.people))
        defaults, handles = state.table("defaults"), state.table("handles")
        for row in list(defaults.rows):
            if fold(row["project"]) in projects:
                defaults.delete((row["channel"], row["project"]))
        users = [row["user"] for row in handles.rows if person_key(row["handle"]) in people]
        for user in users:
            handles.delete(user)
        for question in questions:
            state.table("passed_on").delete_where("question = ?", [question])
        return users


def _words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def _spaced(text: str) -> str:
    return f" {' '.join(_words(text))} "


def _pieces(text: str) -> Iterator[tuple[str, ...]]:
    """Yields each word, and each run of words that is long enough to be a quotation."""
    words = _words(text)
    for length in (1, _QUOTATION_WORDS):
        for start in range(len(words) - length + 1):
            yield tuple(words[start : start + length])
