"""Hands a parsed question to the module for its kind."""

from bot import links
from bot.answers.advice.answer import answer_recurring
from bot.answers.context import Context
from bot.answers.kinds.browse import answer_browse
from bot.answers.kinds.guides import add_guide
from bot.answers.kinds.marked import answer_marks, asks_for_marks
from bot.answers.kinds.reordered import answer_reordered
from bot.answers.kinds.search import answer_search
from bot.answers.kinds.small_talk import answer_small_talk
from bot.answers.kinds.story import answer_story
from bot.answers.kinds.thread import answer_thread
from bot.answers.query.filters import describe_filters, expand_projects, select
from bot.answers.query.parse import to_query_string
from bot.answers.query.reviews import linked_comment
from bot.answers.request import Request
from bot.models import Answer, Question


def answer_question(
    text: str, question: Question, context: Context, limit: int, offset: int = 0
) -> Answer:
    """Answers a message, `text`, which was read as this question or else is small talk."""
    return answer_small_talk(text, context) or _answer(text, question, context, limit, offset)


def answer_parsed(question: Question, context: Context, limit: int, offset: int = 0) -> Answer:
    """Answers a question that a program has put together. It is never small talk."""
    if not question.topic:
        quoted = " ".join(f'"{phrase}"' for phrase in question.phrases)
        question = question.model_copy(update={"topic": quoted})
    return _answer(to_query_string(question), question, context, limit, offset)


def _answer(text: str, question: Question, context: Context, limit: int, offset: int) -> Answer:
    """Answers with `limit` excerpts from `offset` on."""
    if thread := _linked_thread(text, question, context):
        return thread
    question = expand_projects(question, context)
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
    elif not has_filters and asks_for_marks(text, question):
        _answer_rules(request, context)
    elif question.intent == "recurring":
        answer_recurring(request, context)
    elif selection.reviews and _names_one_review(question):
        answer = _answer_in_review(request, context)
    elif question.topic and len(question.paths) > 1:
        answer = _answer_in_files(request, context)
    elif question.topic:
        is_reordered = question.order != "best" and question.intent == "search"
        (answer_reordered if is_reordered else answer_search)(request, context)
        add_guide(request, context)
    elif question.projects and not has_filters and question.intent == "search":
        answer_recurring(request, context)
    elif has_filters or question.intent == "who":
        answer_browse(request, context)
    else:
        answer.summary = 'Name a subject, a file or a review, as in "error handling".'
    answer.synced_at = context.names.synced_at(answer.projects)
    if not question.before:  # Otherwise it cannot tell what was said since.
        _note_age(
            answer, by_first=answer.kind == "search" and question.order == "best" and not offset
        )
    return answer


def _answer_rules(request: Request, context: Context) -> None:
    """Lists the marks. With none, what reviewers keep saying is the nearest thing to rules."""
    if not answer_marks(request, context):
        request.notify("No maintainer has marked a rule.")
        request.question = request.question.model_copy(update={"topic": ""})
        answer_recurring(request, context)


def _note_age(answer: Answer, *, by_first: bool) -> None:
    """Calls advice stale that nobody has given lately, going by the first excerpt or by all."""
    if answer.kind not in ("search", "recurring", "author", "path") or not answer.excerpts:
        return
    judged = answer.excerpts[:1] if by_first else answer.excerpts
    if all(excerpt.stale for excerpt in judged):
        # The latest good match may make the same point in other words.
        judged = judged + [each for each in answer.excerpts if each.newest and each.stale]
        said = [each for excerpt in judged for each in [excerpt, *excerpt.repeats]]
        answer.stale = True
        answer.last_given = max(each.created_at.date() for each in said if each.created_at)


def _names_one_review(question: Question) -> bool:
    """Returns whether one review is the only filter, apart from its project."""
    others = question.authors or question.paths or question.since or question.before
    return len(question.reviews) == 1 and question.intent == "search" and not others


def _linked_thread(text: str, question: Question, context: Context) -> Answer | None:
    if question.topic or not _names_one_review(question) or not links.host_of(question.reviews[0]):
        return None
    pk = linked_comment(question.reviews[0], context)
    return answer_thread(text, pk, context) if pk else None


def _answer_in_files(request: Request, context: Context) -> Answer:
    """Returns the files' remarks on the subject, or on anything: the rest may be mere chat."""
    notice = request.answer.notice
    answer_search(request, context)
    searched = request.answer
    if request.found_nothing and request.selection.allowed.any():
        request.answer = Answer(question=searched.question, as_of=searched.as_of, notice=notice)
        request.notify(f'I found nothing on "{searched.subject}" there, so this is on the files.')
        answer_browse(request, context)
    return request.answer


def _answer_in_review(request: Request, context: Context) -> Answer:
    """Returns a review's remarks on the subject. With no subject or no match, its story."""
    if request.question.topic:
        answer_search(request, context)
        searched = request.answer
        if not request.found_nothing:
            return searched
        request.answer = Answer(question=searched.question, as_of=searched.as_of)
        request.notify(f'I found nothing on "{searched.subject}" in it, so here is its story.')
    answer_story(request, context)
    return request.answer
