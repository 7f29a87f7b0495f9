"""Tells a follow-up, such as "only from ana" or "why?", from a new question, and answers it."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Literal

from bot.answers.query.cleaning import clean_message
from bot.answers.query.subject import ANYBODY, ASKING_WORDS
from bot.chat import answering, remarks
from bot.chat.buttons import PageRef
from bot.chat.conversation import Conversation, Turn
from bot.chat.messages import ChatPage, plain_page
from bot.chat.preferences import with_defaults
from bot.errors import UsageError
from bot.models import Question
from bot.text.formatting import counted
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
_NEED_AN_ANSWER = ("more", "why", "newer", "older")
_NO_SUBJECT = "I have no earlier answer here to go on from. Ask me a question first."
_OBJECTION = (
    "Sorry. Not helpful, under the answer, lets you pass the question on. "
    "A maintainer can mark a remark as outdated, from its Thread."
)


def follow_up(conversation: Conversation, text: str) -> ChatPage | None:
    """Answers a message that builds on the last answer. A new question gives None."""
    turn, kind = conversation.last_turn(), _kind_of(text)
    if not turn:
        if kind in _NEED_AN_ANSWER:
            raise UsageError(_NO_SUBJECT)
        return None
    if kind == "objection":
        raise UsageError(_OBJECTION)
    if kind == "more" and turn.page.is_check:
        return plain_page(answering.NO_MORE, "no more", is_open=conversation.message.is_open)
    if kind == "more":
        return answering.further_page(conversation, turn.page.following())
    if kind in ("why", "position") and not turn.choices:
        return _thread(conversation, turn, text, kind)
    page = _question_after(conversation, turn, text, kind)
    if not page:
        return None
    page, answer = answering.first_page(conversation, page)
    answering.count(conversation, answer)
    # A dead end is no turn: the next message goes on from the last answer that had remarks.
    if answer.excerpts or answer.choices:
        conversation.keep(Turn.of(page, answer))
    return answering.page_of(conversation, page, answer, is_open=conversation.message.is_open)


def has_only_pronouns(text: str) -> bool:
    """Tells whether a message's subject is only "this" or the like, which means another message."""
    message = clean_message(text).lower()
    if re.search(r'[`"]', message):
        return False
    words = set(re.sub(r"[?!.,^]|'s\b", " ", message).split())
    subject = words.difference(_POINTERS, _VAGUE, STOP_WORDS, ANYBODY, ASKING_WORDS)
    return bool(words & _POINTERS) and not subject


def _thread(conversation: Conversation, turn: Turn, text: str, kind: Kind | None) -> ChatPage:
    """Shows a remark's thread, which is where its reasons are."""
    if not turn.remarks:
        raise UsageError("My last answer here had no remark. Try other words.")
    if kind == "position":
        position = _position_in(text, len(turn.remarks))
        if position is None:
            raise UsageError(f"My last answer had {counted(len(turn.remarks), 'remark')}.")
        turn.focus = position
        conversation.keep(turn)
    if turn.opens_with_description and turn.focus == 0:
        raise UsageError("That is the change's description, which has no thread.")
    return remarks.thread(conversation, *turn.remarks[turn.focus])


def _question_after(
    conversation: Conversation, turn: Turn, text: str, kind: Kind | None
) -> PageRef | None:
    """Returns the question that a message makes of the last one, or None if it is new."""
    message = conversation.message
    choice = _choice_in(text, turn.choices)
    # A command has no visible thread of talk, so "since 2024" there is a whole question.
    is_new = kind is None or (kind == "filter" and message.command)
    if turn.page.is_check or (is_new and not choice):
        return None
    earlier = answering.parsed(conversation, turn.page)
    if choice:
        return answering.narrowed(earlier, turn.page.is_open, reviews=[choice])
    changes = _changes(conversation, turn, earlier, text, kind)
    if changes is None:
        return None
    page = answering.narrowed(earlier, message.is_open, **changes)
    # The channel's default holds, unless the conversation has gone beyond it.
    return with_defaults(conversation, page) if turn.page.within else page


def _changes(
    conversation: Conversation, turn: Turn, earlier: Question, text: str, kind: Kind | None
) -> dict[str, object] | None:
    """Returns the fields of the earlier question that a message sets, or None if it is new."""
    if kind in ("why", "position"):
        return {}  # No choice was named, so they are offered again.
    if kind in ("newer", "older") and not turn.days:
        raise UsageError("My last answer here had no dated remark to go on from.")
    if kind == "newer":
        return {"since": max(turn.days) + timedelta(days=1), "before": None}
    if kind == "older":
        return {"since": None, "before": min(turn.days)}
    own_words = _ENDS_WITH_IT.sub("", re.sub(r"\Ai meant? ", "", _bare(text), flags=re.I))
    filters = _filters_of(conversation.parse(own_words, conversation.message.is_open))
    if filters or kind != "refinement":
        return filters
    return _circumstance(conversation, earlier, _bare(text))


def _filters_of(later: Question) -> dict[str, object] | None:
    """Returns what a follow-up sets, or None if it has a subject of its own."""
    changes = later.model_dump(exclude_defaults=True)
    if not changes or later.topic:
        return None
    if later.intent != "search":
        if len(changes) > 1:
            return None
        changes["authors"] = []  # Whom to ask is not limited to whoever was quoted.
    if later.since or later.before:
        changes |= {"since": later.since, "before": later.before}
    return changes


def _circumstance(
    conversation: Conversation, earlier: Question, message: str
) -> dict[str, object] | None:
    """Reads "in tests" as the files so named if they have an answer, else as more subject."""
    found = _CIRCUMSTANCE.fullmatch(message)
    # "In tests, may I sleep?" is a whole question.
    if not found or "," in message or len(found["words"].split()) > 3:
        return None
    topic = f"{earlier.topic.rstrip('?')} {found['phrase']}".strip()
    if not found["place"]:
        return {"topic": topic}
    if found["words"].isalpha() and len(found["words"]) > 3:
        paths = [found["words"].removesuffix("s")]  # The singular finds tests/ and test_pay.py.
        in_files = answering.narrowed(earlier, conversation.message.is_open, paths=paths)
        answer = answering.ask(conversation, in_files)
        if answer.excerpts and answer.confident:
            return {"paths": paths}
    return {"topic": topic, "paths": []}


def _kind_of(text: str) -> Kind | None:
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


def _position_in(text: str, count: int) -> int | None:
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


def _choice_in(text: str, choices: Sequence[str]) -> str | None:
    """Returns the one choice that a reply names by its position or by a part of its name."""
    position = _position_in(text, len(choices))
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


def _bare(text: str) -> str:
    message = " ".join(clean_message(text).split())
    return _CLOSING.sub("", _OPENING.sub("", message), count=1)
