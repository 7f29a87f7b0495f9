"""Tells a follow-up, such as "only from ana", from a new question."""

import re

from bot.answers.query.parse import to_query_string
from bot.models import Question

_MORE = re.compile(
    r"(?:(?:show|give|tell)(?: me)? |any |some |and )?(?:more|next|go on|anything else|what else)"
    r"(?: results| remarks| excerpts)?(?:,? please)?\W*",
    re.IGNORECASE,
)
_NARROWING = re.compile(
    r"(?:(?:and|but|ok|now),? )?(?:only|just|(?:what|how) about|and|from|by|in|under|since|before"
    r"|after|until|between|during|last|this|path|project|review)\b",
    re.IGNORECASE,
)


def asks_for_more(text: str) -> bool:
    return bool(_MORE.fullmatch(text.strip()))


def may_follow_up(text: str) -> bool:
    return bool(_NARROWING.match(text.strip()))


def narrowed(earlier: Question, later: Question) -> str | None:
    """The earlier question under the later one's filters. None if the later stands by itself."""
    filters = later.model_dump(exclude_defaults=True)
    if not filters or later.topic or later.intent != "search":
        return None
    if later.since or later.before:
        filters |= {"since": later.since, "before": later.before}
    return to_query_string(earlier.model_copy(update=filters))
