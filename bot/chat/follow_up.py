"""Tells a follow-up, such as "only from ana" or "why?", from a new question, and answers it."""

import re
from collections.abc import Sequence
from datetime import timedelta

from bot.answers.kinds.small_talk import reply_to_thanks
from bot.answers.query.cleaning import clean_message
from bot.answers.query.subject import ANYBODY, ASKING_WORDS
from bot.chat import answering, remarks
from bot.chat.buttons import PageRef
from bot.chat.conversation import Conversation, Turn
from bot.chat.messages import ChatPage, plain_page
from bot.chat.narrowing import Changes, filters_in, narrowing
from bot.chat.preferences import with_defaults
from bot.errors import UsageError
from bot.ml.moves import Move, is_talk
from bot.models import Question
from bot.text.formatting import counted
from bot.text.word_lists import STOP_WORDS, word_set

_OPENING = re.compile(r"\A(?:(?:and|but|ok|okay|now|so|no|hm+|actually|well)\b[\s,.]*)+", re.I)
_CLOSING = re.compile(r"(?:,? please)?[\s?!.]*\Z", re.I)
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "last"]
_POSITION = (
    r"(?:(?:show|give|tell|open|expand)(?: me)? )?"
    r"(?:(?:more (?:about|on)|what about|why|i meant?) )?(?:the )?"
    rf"(?:(?P<word>{'|'.join(_ORDINALS)})|(?:number )?(?P<digit>[1-9])(?:st|nd|rd|th)?)"
    r"(?: one| remark| result| comment)?"
)
_FILTERING = re.compile(
    r"(?:from|by|in|under|since|before|after|until|between|during|last|this|path|project|review)\b"
    r"|to:",
    re.I,
)
_POINTERS = word_set("above that these this those")
# What people ask of a message that they point to, beside the words of any question.
_VAGUE = word_set("""
    already anything came check come discussed earlier find history idea ideas know look message
    past precedent precedents previous prior review said say see seen similar something think thread
    thoughts ok okay
""")
_NEED_AN_ANSWER = ("more", "why", "newer", "current", "older", "example", "summary")
_NO_SUMMARY = "I quote, and do not sum up. This is the remark that I would read first."
_NO_SUBJECT = "I have no earlier answer here to go on from. Ask me a question first."
_OBJECTION = (
    "Sorry. Not helpful, under the answer, lets you pass the question on. "
    "A maintainer can mark a remark as outdated, from its Thread."
)


def follow_up(conversation: Conversation, text: str, move: Move) -> ChatPage | None:
    """Answers a message that builds on the last answer. A new question gives None."""
    if not re.search(r"\w", clean_message(text)):
        return None  # A greeting, a bare "thanks", or an operator to search for.
    turn = conversation.last_turn()
    if not turn:
        if move in _NEED_AN_ANSWER and _has_no_subject(text, move):
            raise UsageError(_NO_SUBJECT)
        return None
    choice = _choice_in(text, turn.choices)
    if not turn.choices and (move == "why" or re.fullmatch(_POSITION, _bare(text), re.I)):
        return _thread(conversation, turn, text)
    if move == "thanks" and not choice:
        return plain_page(reply_to_thanks(text), "small talk", is_open=conversation.message.is_open)
    if move == "objection" and not choice:
        raise UsageError(_OBJECTION)
    if move == "more" and not turn.choices:
        if turn.page.is_check:
            return plain_page(answering.NO_MORE, "no more", is_open=conversation.message.is_open)
        return answering.further_page(conversation, turn.page.following())
    if turn.page.is_check:
        return None
    earlier = answering.parsed(conversation, turn.page)
    if choice:
        page = answering.narrowed(earlier, turn.page.is_open, reviews=[choice])
    elif (changes := _changes(conversation, turn, earlier, text, move)) is not None:
        page = answering.narrowed(earlier, conversation.message.is_open, **changes)
        # The channel's default holds, unless the conversation has gone beyond it.
        page = with_defaults(conversation, page) if turn.page.within else page
    else:
        return None
    return _answer(conversation, page, move)


def has_only_pronouns(text: str) -> bool:
    """Tells whether a message's subject is only "this" or the like, which means another message."""
    message = clean_message(text).lower()
    if re.search(r'[`"]', message):
        return False
    words = set(re.sub(r"[?!.,^]|'s\b", " ", message).split())
    subject = words.difference(_POINTERS, _VAGUE, STOP_WORDS, ANYBODY, ASKING_WORDS)
    return bool(words & _POINTERS) and not subject


def _has_no_subject(text: str, move: Move) -> bool:
    """Tells whether there is nothing to search for. A lone word such as "context" may be meant."""
    words = _bare(text).lower().split()
    if has_only_pronouns(text) or not all(map(is_talk, words)):
        return False
    return len(words) > 1 or words in ([move], ["next"], ["tldr"])


def _answer(conversation: Conversation, page: PageRef, move: Move) -> ChatPage:
    page, answer = answering.first_page(conversation, page)
    answering.count(conversation, answer)
    if move == "summary" and answer.excerpts:
        answering.add_notice(answer, _NO_SUMMARY)
    # A dead end is no turn: the next message goes on from the last answer that had remarks.
    if answer.excerpts or answer.choices:
        conversation.keep(Turn.of(page, answer))
    return answering.page_of(conversation, page, answer, is_open=conversation.message.is_open)


def _thread(conversation: Conversation, turn: Turn, text: str) -> ChatPage:
    """Shows a remark's thread, which is where its reasons are."""
    if not turn.remarks:
        raise UsageError("My last answer here had no remark. Try other words.")
    if re.fullmatch(_POSITION, _bare(text), re.I):
        position = _position_in(text, len(turn.remarks))
        if position is None:
            raise UsageError(f"My last answer had {counted(len(turn.remarks), 'remark')}.")
        turn.focus = position
        conversation.keep(turn)
    if turn.opens_with_description and turn.focus == 0:
        raise UsageError("That is the change's description, which has no thread.")
    return remarks.thread(conversation, *turn.remarks[turn.focus])


def _changes(
    conversation: Conversation, turn: Turn, earlier: Question, text: str, move: Move
) -> Changes | None:
    """Returns the fields of the earlier question that a message sets, or None if it is new."""
    # An example or a summary was one remark, which is no wish for the next answer.
    afresh: Changes = {"order": "best", "limit": None if earlier.limit == 1 else earlier.limit}
    remarks_again = afresh | {"intent": "search"}
    if move in ("new", "narrower") and _FILTERING.match(_bare(text)):
        # A command has no visible thread of talk, so "since 2024" there is a whole question.
        is_whole = conversation.message.command and not _OPENING.match(text)
        later = conversation.parse(_bare(text), conversation.message.is_open)
        if filters_in(later) and not later.topic and later.intent == "search":
            return None if is_whole else afresh | filters_in(later)
    match move:
        case "narrower":
            return afresh | narrowing(conversation, earlier, _bare(text))
        case "who":
            # Whom to ask is not limited to whoever was quoted.
            return afresh | {"intent": "who", "authors": []}
        case "example":
            return remarks_again | {"order": "examples", "limit": 1}
        case "summary":
            return remarks_again | {"limit": 1}
        case "current" if earlier.topic:
            anybody_ever: Changes = {"authors": [], "reviews": [], "since": None, "before": None}
            return remarks_again | anybody_ever | {"order": "latest"}
        case "newer" | "current" | "older" if not turn.days:
            raise UsageError("My last answer here had no dated remark to go on from.")
        case "newer" | "current":
            return afresh | {"since": max(turn.days) + timedelta(days=1), "before": None}
        case "older":
            return afresh | {"since": None, "before": min(turn.days)}
        case "why" | "more":
            return {}  # No choice was named, so they are offered again.
    return {} if re.fullmatch(_POSITION, _bare(text), re.I) else None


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
