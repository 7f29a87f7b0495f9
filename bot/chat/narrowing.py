"""Reads what a follow-up such as "only from ana" or "I meant in tests" does to a question."""

import re
from datetime import date

from bot.answers.query.subject import ASKING_WORDS
from bot.chat import answering
from bot.chat.conversation import Conversation
from bot.chat.preferences import handles_named
from bot.errors import UsageError
from bot.models import Question
from bot.text.word_lists import STOP_WORDS, word_set

Changes = dict[str, object]  # Fields of a Question.

_FILTERS = {"authors", "recipients", "paths", "projects", "reviews", "since", "before"}
_LEFT_OUT = re.compile(
    r"\b(?:not|don't|leave out|exclud\w+|except|skip|ignore|minus|drop|less)\b[^,.;]*", re.I
)
# These say that something limits the subject, and are not that limit.
_LIMITING = STOP_WORDS.union(
    ASKING_WORDS,
    word_set("""
        actually angle apply area asking aspect bit care case clear code comment comments cover
        different directory especially files filter focus folder hear interested keep kind language
        limit mainly mean meant mine module narrow ones oops opinion package part particular
        particularly pls point project question remarks repo repository restrict reviews scope
        service show side sorry specifically stick stuff take talking terms thing thinking typo view
        want wanted weigh well wrote
    """),
)
_PREPOSITIONS = word_set("for in inside on under when with within without")
_YEAR = re.compile(r"(?:19|20)\d\d")
_SPEAKER = re.compile(r"\bwhat (?:did |does )?\S+ (?:said|says?|wrote|thinks?)\b", re.I)
_ONWARDS = word_set("later onward onwards")
_EXTENSIONS = {
    "c++": ".cpp",
    "go": ".go",
    "golang": ".go",
    "java": ".java",
    "javascript": ".js",
    "kotlin": ".kt",
    "python": ".py",
    "ruby": ".rb",
    "rust": ".rs",
    "shell": ".sh",
    "typescript": ".ts",
}
_HOW_TO_NARROW = (
    'I can narrow that to a person, a folder, a project, a time or a word, as in "only from ana" '
    'or "only in tests". I cannot leave anything out.'
)


def filters_in(question: Question) -> Changes:
    """Returns the filters that a question has. Dates replace the earlier ones as a pair."""
    changes = question.model_dump(include=_FILTERS, exclude_defaults=True)
    if question.since or question.before:
        changes |= {"since": question.since, "before": question.before}
    return changes


def narrowing(conversation: Conversation, earlier: Question, message: str) -> Changes:
    """Returns the fields that a message sets, or raises UsageError if it names no limit."""
    later = conversation.parse(_LEFT_OUT.sub("", message), conversation.message.is_open)
    changes = filters_in(later)
    words = [word.strip(",.;:?!").removesuffix("'s") for word in later.topic.split()]
    places = [at for at, word in enumerate(words) if _is_limit(word, words[:at])]
    if places:
        limit = words[places[0] : places[-1] + 1]
        lead_in = [word for word in words[: places[0]][-2:] if word.lower() in _PREPOSITIONS]
        if len(limit) == 1 and _SPEAKER.search(later.topic):
            return {"authors": [limit[0].lstrip("@")]} | changes  # Unknown, the answer says so.
        changes = _limited(conversation, earlier, limit, lead_in[-1:]) | changes
    if not changes:
        raise UsageError(_HOW_TO_NARROW)
    return changes


def _is_limit(word: str, before: list[str]) -> bool:
    if word.lower() == "go":
        return word == "Go" or not {"for", "in", "only"}.isdisjoint(before[-1:])
    return bool(word) and word.lower().replace("'", "") not in _LIMITING


def _limited(
    conversation: Conversation, earlier: Question, words: list[str], lead_in: list[str]
) -> Changes:
    """Reads words as a year, a person, a project or files that have an answer, else as subject."""
    name, is_open = " ".join(words), conversation.message.is_open
    if _YEAR.fullmatch(words[0]):
        end = None if _ONWARDS.intersection(words) else date(int(words[0]) + 1, 1, 1)
        return {"since": date(int(words[0]), 1, 1), "before": end}
    if not lead_in and (handles := handles_named(conversation, name, is_open)):
        return {"authors": handles}
    if len(words) == 1 and conversation.precedent.visible(conversation.viewer(is_open), name):
        return {"projects": [name]}
    if len(words) == 1 and lead_in != ["when"] and (len(name) > 3 or name.lower() in _EXTENSIONS):
        # The singular finds tests/ and test_pay.py.
        paths = [_EXTENSIONS.get(name.lower(), name.removesuffix("s"))]
        answer = answering.ask(conversation, answering.narrowed(earlier, is_open, paths=paths))
        if answer.excerpts and (answer.confident or lead_in in (["in"], ["under"])):
            return {"paths": paths}
    changes: Changes = {"topic": " ".join([earlier.topic.rstrip("?"), *lead_in, name]).strip()}
    return changes | {"paths": []} if lead_in == ["in"] else changes
