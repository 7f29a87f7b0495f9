"""Answers small talk: a greeting, thanks, a question about Precedent, or what is no search."""

import re

from bot.answers.context import Context
from bot.answers.query.cleaning import clean_message
from bot.answers.query.draft import words_in
from bot.ml.moves import move_of
from bot.ml.remark_kind import SURE_NOISE, classify_text
from bot.models import Answer
from bot.text.formatting import counted, in_reviews, in_words, years
from bot.text.word_lists import STOP_WORDS, word_set

_HELP = re.compile(
    r"(?:please |i need |can you )?help(?: me)?(?: please)?|(?:who|what|how) are you"
    r"|what (?:else )?(?:can|do) (?:you do|i ask(?: you)?|you know)"
    r"|how (?:do you|does (?:this|it)(?: bot)?) work|how (?:do i|to) use (?:you|this(?: bot)?)"
)
_PROJECTS = re.compile(
    r"(?:which|what|list(?: the| your| all)?) (?:repos?|repositories|projects)"
    r"(?: (?:do|can|have) you \w+(?: about| of| to| access to)?| are (?:there|\w+ed))?"
)
_THANKS = re.compile(r"\b(?:thank|thx|ty\b|cheers)", re.IGNORECASE)
# Only these are small talk alone, since "ACK", "ping" or "done" may be what is asked about.
_REACTIONS = word_set("awesome bye cool excellent great lol nice nope ok okay perfect wow yep yes")
_APPRAISALS = _REACTIONS | word_set("good got helped helpful helps mind sense useful")
_ASKING = word_set("any can how should what where which who why")
_MOST_WORDS, _OPENING_WORDS = 8, 3
_MOST_PROJECTS_NAMED = 20
_INTRODUCTION = "Ask me about a subject, a file or a review, and I quote what reviewers said."
_NO_SEARCH = {
    "request": "I only search past reviews and written guides, so I cannot do that. To search for "
    'these words, ask "what did reviewers say about …".',
    "mine": "I don't know who you are here. For the feedback on your changes, ask to:HANDLE.",
}


def answer_small_talk(text: str, context: Context) -> Answer | None:
    """Returns the reply to small talk, or None if the text is anything else."""
    cleaned = clean_message(text)
    words = words_in(cleaned.lower())
    said = " ".join(words)
    answer = Answer(question=text, kind="chat")
    is_pleasantry = not words and cleaned != text.strip()
    is_greeting = is_pleasantry and re.match(r"[^:]*[a-zA-Z]", text) and not _THANKS.search(text)
    if is_greeting or _HELP.fullmatch(said):
        answer.subject, answer.summary = "help", _INTRODUCTION
    elif _PROJECTS.fullmatch(said):
        answer.projects = context.scope.project_names(context.scope.visible)
        answer.summary = _describe_projects(answer.projects, context)
    elif is_pleasantry or ("?" not in cleaned and _is_reaction(words)):
        answer.summary = reply_to_thanks(text)
    elif (move := move_of(text, context.embedder)) in _NO_SEARCH:
        answer.summary = _NO_SEARCH[move]
    else:
        return None
    return answer


def reply_to_thanks(text: str) -> str:
    """Returns the reply to words that close the talk."""
    return "You're welcome." if _THANKS.search(text) else "Ask again any time."


def _is_reaction(words: list[str]) -> bool:
    if len(words) == 1:
        return words[0] in _REACTIONS
    if len(words) > _MOST_WORDS or _APPRAISALS.isdisjoint(words):
        return False
    if not _ASKING.isdisjoint(words[:_OPENING_WORDS]):
        return False
    if all(word in _APPRAISALS or word in STOP_WORDS for word in words):
        return True
    return classify_text(" ".join(words)).noise >= SURE_NOISE


def _describe_projects(projects: list[str], context: Context) -> str:
    scope = context.scope
    if not projects:
        return "There are no reviews to search yet."
    named = projects[:_MOST_PROJECTS_NAMED]
    if len(projects) > len(named):
        named.append(counted(len(projects) - len(named), "more project"))
    extent = [
        in_reviews(scope.remark_count, "remark", scope.count_reviews(scope.remarks)),
        years(*scope.date_range(scope.remarks)),
    ]
    return f"I know {in_words(named)}: {', '.join(filter(None, extent))}."
