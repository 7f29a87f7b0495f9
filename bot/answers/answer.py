"""Hands a parsed question to the module for its kind."""

from bot.answers.context import Context
from bot.answers.kinds.browse import answer_browse
from bot.answers.kinds.recurring import answer_recurring
from bot.answers.kinds.search import answer_search
from bot.answers.query.filters import describe_filters, select
from bot.answers.request import Request
from bot.models import Answer, Question


def answer_question(
    text: str, question: Question, context: Context, limit: int, offset: int = 0
) -> Answer:
    """Answers a question, which was typed as `text`, with `limit` excerpts from `offset` on."""
    selection = select(question, context)
    answer = Answer(
        question=text,
        subject=question.topic,
        choices=selection.choices,
        notice=" ".join(selection.notices) or None,
        as_of=context.scope.as_of,
    )
    request = Request(question, selection, answer, offset, limit)
    has_filters = bool(describe_filters(question))
    if answer.choices:
        answer.summary = "More than one review has that number."
    elif question.topic:
        answer_search(request, context)
    elif question.intent == "recurring" or (question.projects and not has_filters):
        answer_recurring(request, context)
    elif has_filters or question.intent == "who":
        answer_browse(request, context)
    else:
        answer.summary = 'Name a subject, a file or a review, as in "error handling".'
    answer.synced_at = context.names.synced_at(answer.projects)
    return answer
