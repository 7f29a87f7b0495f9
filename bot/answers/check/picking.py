"""An optional stage of a check: a team's own language model picks among the candidates."""

from bot.answers.check.candidate import CheckCandidate
from bot.answers.check.scoring import above_bar
from bot.answers.context import Context
from bot.answers.excerpts.passages import select_passage
from bot.ml.llm import MOST_CANDIDATES, ChatModel

_QUESTION = "Which of these earlier remarks bear on the new lines?"
_CODE_CHARACTERS = 500


def pick(
    picker: ChatModel, candidates: list[CheckCandidate], context: Context
) -> list[CheckCandidate]:
    """Returns the candidates to show, best first. Raises LanguageModelError.

    Remarks that are kept from the model follow its first pick, if they clear the bar.
    """
    offered = [each for each in candidates if context.sendable[each.remark.comment.pk]]
    offered = offered[:MOST_CANDIDATES]
    shown_locally = above_bar(candidates)
    withheld = [each for each in shown_locally if not context.sendable[each.remark.comment.pk]]
    picks = []
    if offered:
        numbers = picker.start().picks(_QUESTION, list(map(_text_of, offered)), task="change")
        picks = [offered[number] for number in numbers]
    return [*picks[:1], *withheld, *picks[1:]]


def _text_of(candidate: CheckCandidate) -> str:
    place, remark = candidate.place, candidate.remark
    return (
        f"NEW lines:\n{place.code()[-_CODE_CHARACTERS:]}\n"
        f"EARLIER line: {remark.lines[-1].strip()}\n"
        f"REMARK: {select_passage(remark.stored.body)}"
    )
