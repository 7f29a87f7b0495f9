"""Reads whether a question asks for remarks, for people to ask, or for recurring advice."""

import re

from bot.answers.query.draft import Draft
from bot.answers.query.subject import ANYBODY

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
_COMMON_REMARKS = (
    r"(?:(?:what (?:is|are|were)|what's|list|show(?: me)?|give me) )?(?:the |some |our )?"
    r"(?:top(?: \d+| five| ten)?|main|(?:most )?(?:recurring|common|frequent|repeated|typical))"
    r" (?:(?:code )?review(?:er)? (?:comments|topics|themes|issues)"
    r"|(?:review )?(?:advice|remarks|feedback|nits|nitpicks|complaints))"
)
_RECURRING = (
    rf"(?:{_KEEPS_SAYING}|{_COMMON_REMARKS}|what keeps coming up|^recurring(?=\W*\Z))"
    r"(?: in (?:code )?reviews?)?(?: (?:about|on))?\b"
)


def read_intent(draft: Draft) -> None:
    """Sets the question's intent, and cuts out the words that said it."""

    def who(found: re.Match[str]) -> bool:
        draft.question.intent = "who"
        return True

    def recurring(found: re.Match[str]) -> bool:
        draft.question.intent = "recurring"
        if found["who"] and ANYBODY.isdisjoint(found["who"].lower().split()):
            draft.add("authors", found["who"].lstrip("@"))
        return True

    draft.take(_CLAUSE + _WHO, who)
    if draft.question.intent == "search":
        draft.take(_CLAUSE + _RECURRING, recurring)
