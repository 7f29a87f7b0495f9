"""Takes out of the state whatever names or may quote something that is being forgotten."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

from sqlite_utils import Database

from bot.identity import fold, person_key

_WORD = re.compile(r"\w+")
_QUOTATION_WORDS = 4


def users_named(state: Database, people: Iterable[str]) -> list[str]:
    """Returns the Slack users who gave one of these names as their handle."""
    keys = set(map(person_key, people))
    return [row["user"] for row in state.table("handles").rows if person_key(row["handle"]) in keys]


def questions_naming(questions: Collection[str], names: Iterable[str]) -> set[str]:
    """Returns the questions that hold one of the names as whole words."""
    phrases = {_spaced(name) for name in names if _words(name)}
    return {each for each in questions if any(phrase in _spaced(each) for phrase in phrases)}


def questions_quoting(
    questions: Collection[str], texts: Iterable[str], is_said_elsewhere: Callable[[str], bool]
) -> set[str]:
    """Returns the questions that share four words in a row with a text, or a word of its own."""
    if not questions:
        return set()
    pieces = {question: set(_pieces(question)) for question in questions}
    asked = set().union(*pieces.values())
    shared = set()
    for text in texts:
        shared.update(asked.intersection(_pieces(text)))
    telling = {piece for piece in shared if len(piece) > 1 or not is_said_elsewhere(piece[0])}
    return {question for question in questions if pieces[question] & telling}


def delete_traces(
    state: Database, project: str | None, people: Iterable[str], questions: Iterable[str]
) -> None:
    """Deletes a project from all defaults, these people's handles, and these questions."""
    for row in list(state.table("defaults").rows):
        if project and fold(row["project"]) == fold(project):
            state.table("defaults").delete((row["channel"], row["project"]))
    for user in users_named(state, people):
        state.table("handles").delete(user)
    for question in questions:
        state.table("passed_on").delete_where("question = ?", [question])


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
