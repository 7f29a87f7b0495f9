"""Tries the language model on made-up remarks whose right pick is known."""

import time
from collections.abc import Callable

from bot.errors import LanguageModelError
from bot.ml.llm import ChatModel
from bot.ml.llm.endpoint import TOO_SLOW
from bot.settings import Settings

QUESTION = "Is it all right to put a customer's password in the log when a login fails?"
UNANSWERED_QUESTION = "How should I choose the colours of a chart?"
RIGHT_PICK = (
    "Never log a customer's password, even when the login fails. Support staff read the log."
)
REMARKS = (
    "Rebased, and fixed the typo in the login test.",
    "This loop sends a query for each row. Fetch them all at once.",
    "The commit log would be easier to read if you squashed these two.",
    "Close the file in a finally block, or it leaks when parsing fails.",
    "Does the password field have the focus when the page opens?",
    "Money is held in whole cents here. A float will round it wrongly.",
    RIGHT_PICK,
    "A tree makes this lookup O(log n), which matters for large accounts.",
    "Please give this timeout a name, and say what its unit is.",
    "Build passed: 412 tests, 0 failures.",
    "Only retry calls that are safe to repeat.",
    "Store times in UTC, and convert them only for display.",
)

# Real candidates are more and longer, so the trial has to finish well within the limit.
_SHARE_OF_LIMIT = 0.5
_MOST_STRAY_PICKS = 1
_IF_SLOW = "Raise PRECEDENT_LLM_SECONDS, or use a quicker model."


def check_language_model(settings: Settings, clock: Callable[[], float] = time.monotonic) -> str:
    """Says how the model did, with a warning if it is weak or slow. Raises if it fails."""
    model = ChatModel(settings)
    started = clock()
    try:
        session = model.start()
        phrases = session.wordings(QUESTION)
        picks = session.picks(QUESTION, REMARKS)
        seconds = clock() - started
        needless_picks = model.start().picks(UNANSWERED_QUESTION, REMARKS)
    except LanguageModelError as error:
        if str(error) == TOO_SLOW:
            return f"WARNING: too slow: it passed the time limit. {_IF_SLOW}"
        raise

    limit = settings.precedent_llm_seconds
    timing = f"{seconds:.1f} s of the {limit:g} s allowed"
    warnings = []
    weakness = _weakness(phrases, picks, needless_picks)
    if weakness:
        warnings.append(f"too weak: it {weakness}. Use a larger model, or unset PRECEDENT_LLM_URL.")
    if seconds > limit * _SHARE_OF_LIMIT:
        warnings.append(f"too slow: a small trial took {timing}. {_IF_SLOW}")
    if warnings:
        return "WARNING: " + " Also ".join(warnings)
    return f"picked the right remark, in {timing}"


def _weakness(phrases: list[str], picks: list[int], needless_picks: list[int]) -> str | None:
    if picks[:1] != [REMARKS.index(RIGHT_PICK)]:
        return "missed the remark that answers a made-up question"
    if needless_picks or len(picks) > 1 + _MOST_STRAY_PICKS:
        return "picked remarks that have nothing to do with the question"
    if not phrases:
        return "suggested nothing to search for"
    return None
