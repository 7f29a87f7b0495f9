"""Reads a question: its intent, its subject, and its filters, whether typed or in plain words."""

import re
from datetime import date

from bot import limits
from bot.answers.query.cleaning import CODE, clean_message
from bot.answers.query.dates import period, read_dates
from bot.answers.query.draft import Draft, paste_span, words_in
from bot.answers.query.people import is_person, is_word, read_people
from bot.answers.query.places import has_no_subject, read_places
from bot.answers.query.reviews import asks_for_story, read_reviews
from bot.answers.query.subject import ANYBODY, is_stop_word, strip_question_words
from bot.errors import UsageError
from bot.knowledge.read.snapshot import Snapshot
from bot.models import Question

_LISTS = {
    "from": "authors",
    "to": "recipients",
    "path": "paths",
    "project": "projects",
    "review": "reviews",
}
_FILTER = (
    r"(?<!\S)(?:in )?(from|to|path|project|review|since|before|sort):(?:\"([^\"]+)\"|([^\s:\"]\S*))"
)
_QUOTED = re.compile(r'"([^"\n]+)"')
_OPENINGS = {
    "search": "",
    "who": "who knows about",
    "recurring": "what do reviewers keep saying",
}
_MOST_WORDS_AROUND_A_PHRASE = 8
_MOST_WORDS_IN_A_PHRASE = 7
_CLAUSE = r"(?:^|(?<=[,.?!:] )|(?<=\n))(?:(?:so|and) )?"
_WHO = (
    r"(?:(?:does )?any(?:one|body) know )?whom?(?:'s)? (?:here |else )?"
    r"(?:knows?(?: the)?(?: most| best| a lot)?|understands|reviews"
    r"|(?:should|can|could|do) (?:i|we) (?:ask|talk to|speak to|contact)|to (?:ask|talk to)"
    r"|(?:is |are )?(?:an |the |our )?experts?|has (?:reviewed|worked)|(?:should|can) review|cares)"
    r"(?: (?:about|on|in|for|regarding|with))?\b"
)
_HABIT = r"(?:usually|often|typically|normally|commonly|mostly|most often|tend to)"
_CRITICIZE = r"(?:complain|flag|nitpick|object to|pick on|point|push back|repeat|request)\w*"
_KEEPS_SAYING = (
    r"what (?:\w+ )?(?:do|does|did) (?:the |our )?(?P<who>[\w.@-]+(?: [\w.-]+)??) "
    rf"(?:(?:keeps?|kept|always) (?:on )?(?:say\w*|ask\w*|{_CRITICIZE})"
    rf"|{_HABIT} (?:ask for|look for|comment on|{_CRITICIZE}|say(?! about| on))"
    r"|complain about(?: the)? most)(?: (?:for|out))?"
)
_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_NUMBER = rf"\b(?:[1-9]\d?|{'|'.join(_NUMBERS)})\b"
_SHOW = r"(?:(?:what (?:is|are|were)|what's|list|show(?: me)?|give me) )?(?:the |some |our )?"
_REMARKS = r" (?:best )?(?:review )?(?:remark|comment|result)s?(?= (?:about|on|from|by) )"
_SO_MANY_REMARKS = (
    rf"{_SHOW}(?:top {_NUMBER}(?:{_REMARKS})?|(?:best )?{_NUMBER}{_REMARKS})"
    r"(?::|(?![\w%-])(?: (?:about|on|for)\b)?)"
)
_COMMON_REMARKS = (
    rf"{_SHOW}(?:(?:top )?{_NUMBER} )?"
    rf"(?:top(?: {_NUMBER})?|main|(?:most )?(?:recurring|common|frequent|repeated|typical))"
    r" (?:(?:code )?review(?:er)? (?:comments|topics|themes|issues)"
    r"|(?:review )?(?:advice|remarks|feedback|nits|nitpicks|complaints))"
)
_RECURRING = (
    rf"(?:{_KEEPS_SAYING}|(?P<common>{_COMMON_REMARKS}|^top {_NUMBER}(?=\W*\Z))"
    r"|what keeps coming up|^recurring(?=\W*\Z))"
    r"(?: in (?:code )?reviews?)?(?: (?:about|on))?\b"
)


def parse_question(text: str, snapshot: Snapshot, today: date) -> Question:
    """Returns a message's intent and filters, and as its topic all that is left of it."""
    limits.check_question(text)
    draft = Draft(clean_message(text))
    paste = range(*paste_span(draft.text))
    draft.cut(_FILTER, lambda found: _read_typed_filter(found, draft, paste))
    draft.set_paste_aside()
    draft.set_aside(_QUOTED)
    _read_intent(draft)
    draft.cut(rf"{_CLAUSE}(?:{_SO_MANY_REMARKS})", lambda found: _read_limit(found[0], draft))
    read_reviews(draft, snapshot)
    read_people(draft, snapshot)
    read_dates(draft, today, snapshot.scope)
    read_places(draft, snapshot)
    question = draft.question
    if _has_subject(draft, snapshot) and not _read_name_alone(draft, snapshot):
        question.topic = draft.restore(draft.text)
        question.phrases = _required_phrases(question.topic)
    return question


def to_query_string(question: Question) -> str:
    """Returns a text that reads back as this question."""
    filters = [
        f'{name}:"{value}"' if " " in value else f"{name}:{value}"
        for name, field in _LISTS.items()
        for value in getattr(question, field)
    ]
    for name in ("since", "before"):
        if getattr(question, name):
            filters.append(f"{name}:{getattr(question, name)}")
    if question.order != "best":
        filters.append(f"sort:{question.order}")
    parts = [_OPENINGS[question.intent], question.topic]
    if question.intent == "recurring" and question.topic:
        parts.insert(1, "about")
    # A block of code that is never closed would swallow the filters after it.
    parts = filters + parts if question.topic.count("```") % 2 else parts + filters
    if question.limit:
        parts.insert(0, f"top {question.limit}:")
    return " ".join(filter(None, parts))


def _read_typed_filter(found: re.Match[str], draft: Draft, paste: range) -> bool:
    name, value = found[1].lower(), draft.restore(found[2] or found[3].rstrip("?,")).strip("`")
    # Within a paste, only the filters that end the message are the asker's.
    if found.start() in paste and found.re.sub("", found.string[found.end() :]).strip():
        return False
    if name in _LISTS:
        return bool(value.strip("@ ")) and draft.add(_LISTS[name], value.strip("@ "))
    if name == "sort":
        is_order = value in ("latest", "examples")
        if is_order:
            draft.question.order = "latest" if value == "latest" else "examples"
        return is_order
    days = period(value)
    if not days:
        raise UsageError(f"{name}:{value} is not a date. Write it as 2024, 2024-06 or 2024-06-01.")
    setattr(draft.question, name, days[0])
    return True


def _read_limit(text: str, draft: Draft) -> bool:
    """Takes the number in these words, if any, for the limit. Returns True, for use with `cut`."""
    if found := re.search(_NUMBER, text.lower()):
        number = found[0]
        draft.question.limit = int(number) if number.isdigit() else _NUMBERS.index(number) + 1
    return True


def _has_subject(draft: Draft, snapshot: Snapshot) -> bool:
    question, text = draft.question, draft.text
    if not words_in(text):
        return bool(text)  # An operator such as ?? is a subject.
    if question.reviews and asks_for_story(text, snapshot):
        return False
    if question.intent != "search" and len(words_in(text)) > 2 and has_no_subject(text):
        return False
    subject = words_in(strip_question_words(text))
    if question != Question(limit=question.limit):
        return not all(map(is_stop_word, subject))
    # With no filter, even a keyword such as "with" is a subject.
    return len(text.split()) == 1 or subject not in ([], ["this"], ["that"], ["it"])


def _read_name_alone(draft: Draft, snapshot: Snapshot) -> bool:
    """Reads a question that is about nothing but a project or a person."""
    name = strip_question_words(draft.text)
    if len(name.split()) != 1:
        return False
    if snapshot.names.projects(name) and ("/" in name or not is_word(name, snapshot)):
        return draft.add("projects", name)
    return is_person(name, snapshot) and not is_word(name, snapshot) and draft.add("authors", name)


def _required_phrases(topic: str) -> list[str]:
    """Returns the quoted phrases of a short question. A long one or a paste only quotes."""
    prose = CODE.sub(" ", topic)
    around = words_in(strip_question_words(_QUOTED.sub("_", prose)))
    is_paste = any(paste_span(prose)) and not _QUOTED.fullmatch(prose)
    if len(around) > _MOST_WORDS_AROUND_A_PHRASE or is_paste:
        return []
    phrases = [phrase.strip() for phrase in _QUOTED.findall(prose) if phrase.strip()]
    if words_in(_QUOTED.sub(" ", prose)):
        return [phrase for phrase in phrases if len(phrase.split()) <= _MOST_WORDS_IN_A_PHRASE]
    return phrases


def _read_intent(draft: Draft) -> None:
    """Sets the question's intent, and cuts out the words that said it."""

    def who(found: re.Match[str]) -> bool:
        draft.question.intent = "who"
        return True

    def recurring(found: re.Match[str]) -> bool:
        draft.question.intent = "recurring"
        if found["who"] and ANYBODY.isdisjoint(found["who"].lower().split()):
            draft.add("authors", found["who"].lstrip("@"))
        return _read_limit(found["common"] or "", draft)

    draft.cut(_CLAUSE + _WHO, who)
    if draft.question.intent == "search":
        draft.cut(_CLAUSE + _RECURRING, recurring)
