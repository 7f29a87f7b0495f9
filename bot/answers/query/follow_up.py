"""Tells a follow-up, such as "only from ana" or "why?", from a new question."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from bot.answers.query.cleaning import clean_message
from bot.answers.query.parse import to_query_string
from bot.answers.query.subject import ANYBODY, ASKING_WORDS
from bot.models import Question
from bot.text.word_lists import STOP_WORDS, word_set

# A "refinement" makes no sense without the last question. A "filter" is also a question by itself.
Kind = Literal["more", "why", "position", "newer", "older", "objection", "refinement", "filter"]

_OPENING = re.compile(r"\A(?:(?:and|but|ok|okay|now|so|no|hm+|actually|well)\b[\s,.]*)+", re.I)
_CLOSING = re.compile(r"(?:,? please)?[\s?!.]*\Z", re.I)
_IT = r"(?:this|that|it|these|those|them)(?: one| topic| subject)?"
_SHOW = r"(?:(?:show|give|tell|open|expand)(?: me)? )?"
_ANY = rf"{_SHOW}(?:(?:is|are) there |do you have |got )?(?:any|anything|something|what'?s) "
_RESULTS = r"(?: results| remarks| excerpts| ones?| comments)?"
_ABOUT_IT = rf"(?: (?:about|on|than|like) {_IT})?"
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "last"]
_POSITION = (
    rf"{_SHOW}(?:(?:more (?:about|on)|what about|why|i meant?) )?(?:the )?"
    rf"(?:(?P<word>{'|'.join(_ORDINALS)})|(?:number )?(?P<digit>[1-9])(?:st|nd|rd|th)?)"
    r"(?: one| remark| result| comment)?"
)
_WHOLE_MESSAGES: dict[Kind, str] = {
    "more": rf"{_SHOW}(?:any |some )?(?:more|next|go on|anything else|what else){_RESULTS}"
    + _ABOUT_IT,
    "why": rf"why(?: not| so| though| (?:is|was) {_IT}|'s that)?|how come"
    r"|what(?:'s| is| was) the (?:reason|rationale)",
    "position": _POSITION,
    "newer": rf"(?:{_ANY}|{_SHOW})(?:newer|more recent(?:ly)?){_RESULTS}{_ABOUT_IT}"
    rf"|{_ANY}(?:new|recent|later|since(?: then)?)",
    "older": rf"(?:{_ANY}|{_SHOW})(?:older|earlier){_RESULTS}{_ABOUT_IT}",
    "objection": rf"{_IT}(?:'s| is| are) (?:wrong|outdated|out of date|not (?:right|true|it))",
}
_REFINING = re.compile(r"(?:only|just|(?:what|how) about|i meant?)\b", re.I)
_FILTERING = re.compile(
    r"(?:from|by|in|under|since|before|after|until|between|during|last|this|path|project|review)\b",
    re.I,
)
_ENDS_WITH_IT = re.compile(rf"(?: (?:about|on|for|with))? {_IT}\Z", re.I)
_WHO_ALONE = re.compile(r"whom?(?: (?:should|can|could|do) (?:i|we) ask| to ask| knows)", re.I)
_CIRCUMSTANCE = re.compile(
    r"(?:(?:only|just|(?:what|how) about|i meant?) )?"
    r"(?P<phrase>(?:(?P<place>in|inside|within|under)|for|with|when) (?:the |our )?(?P<words>.+))",
    re.I,
)
_POINTERS = word_set("above that these this those")
# What people ask of a message that they point to, beside the words of any question.
_VAGUE = word_set("""
    already anything came check come discussed earlier find history idea ideas know look message
    past precedent precedents previous prior review said say see seen similar something think thread
    thoughts ok okay
""")


class Circumstance(NamedTuple):
    """A phrase such as "in the tests", and its own words if they may name a place."""

    phrase: str
    place: str | None


def kind_of(text: str) -> Kind | None:
    """Says how a message may build on the last answer, or None if it is a new question."""
    message = _bare(text)
    for kind, pattern in _WHOLE_MESSAGES.items():
        if re.fullmatch(pattern, message, re.I):
            return kind
    if _REFINING.match(message) or _ENDS_WITH_IT.search(message) or _WHO_ALONE.fullmatch(message):
        return "refinement"
    is_filter = bool(_FILTERING.match(message))
    if _OPENING.match(text.strip()) and (is_filter or _CIRCUMSTANCE.fullmatch(message)):
        return "refinement"
    if is_filter:
        return "filter"
    return None


def position_in(text: str, count: int) -> int | None:
    """Returns which of `count` items "the second one" or "2" means, from 0, or None."""
    found = re.fullmatch(_POSITION, _bare(text), re.I)
    if not found:
        return None
    if found["digit"]:
        position = int(found["digit"]) - 1
    elif found["word"].lower() == "last":
        position = count - 1
    else:
        position = _ORDINALS.index(found["word"].lower())
    return position if 0 <= position < count else None


def choice_in(text: str, choices: Sequence[str]) -> str | None:
    """Returns the one choice that a reply names by its position or by a part of its name."""
    position = position_in(text, len(choices))
    if position is not None:
        return choices[position]
    name = re.sub(
        r"\A(?:i meant? )?(?:the )?(?:(?:one )?(?:in|from) )?(?:the )?|"
        r" (?:one|repo|repository|project)\Z",
        "",
        _bare(text).lower(),
    )
    if not name:
        return None
    as_whole_parts = re.compile(rf"(?<![^/]){re.escape(name)}(?![^/#!])", re.I)
    named = [choice for choice in choices if as_whole_parts.search(choice)]
    return named[0] if len(named) == 1 else None


def own_words(text: str) -> str:
    """Returns a follow-up without the words that only tie it to the last question."""
    message = re.sub(r"\Ai meant? ", "", _bare(text), flags=re.I)
    return _ENDS_WITH_IT.sub("", message)


def circumstance_in(text: str) -> Circumstance | None:
    """Returns "in tests" for "what about in tests?", which adds to a subject but is none itself."""
    message = _bare(text)
    found = _CIRCUMSTANCE.fullmatch(message)
    # "In tests, may I sleep?" is a whole question.
    if not found or "," in message or len(found["words"].split()) > 3:
        return None
    return Circumstance(found["phrase"], found["words"] if found["place"] else None)


def narrowed(earlier: Question, later: Question) -> str | None:
    """Returns the earlier question under the later one's filters, or None if that has a subject."""
    changes = later.model_dump(exclude_defaults=True)
    if not changes or later.topic:
        return None
    if later.intent != "search":
        if len(changes) > 1:
            return None
        changes["authors"] = []  # Whom to ask is not limited to whoever was quoted.
    if later.since or later.before:
        changes |= {"since": later.since, "before": later.before}
    return to_query_string(earlier.model_copy(update=changes))


def only_points(text: str) -> bool:
    """Tells whether a message only points to another, as "any precedent for this?" does."""
    message = clean_message(text).lower()
    if re.search(r'[`"]', message):
        return False
    words = set(re.sub(r"[?!.,^]|'s\b", " ", message).split())
    subject = words.difference(_POINTERS, _VAGUE, STOP_WORDS, ANYBODY, ASKING_WORDS)
    return bool(words & _POINTERS) and not subject


def _bare(text: str) -> str:
    message = " ".join(clean_message(text).split())
    return _CLOSING.sub("", _OPENING.sub("", message), count=1)
