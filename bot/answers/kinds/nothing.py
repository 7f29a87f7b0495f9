"""The answer when nothing was found, which says where it looked."""

from collections.abc import Callable

from bot.answers.context import Context
from bot.answers.query.filters import describe_filters
from bot.answers.query.terms import Query
from bot.answers.request import Request
from bot.ml.arrays import Keys
from bot.text.formatting import in_reviews, in_words, projects_in_words, years


def say_nothing_found(
    request: Request,
    context: Context,
    query: Query | None = None,
    count_without_filters: Callable[[], Keys] | None = None,
) -> None:
    """Writes the opening line of an answer with no excerpts.

    `count_without_filters` returns the remarks that match if the filters are left out.
    """
    request.found_nothing = True
    question, answer, scope = request.question, request.answer, context.scope
    searched = scope.visible
    if question.projects:
        searched = scope.in_projects(context.names.project_keys(question.projects))
    answer.projects = scope.project_names(searched)

    opening = ["I found nothing"]
    if query:
        opening.append('on "' + query.text.strip('"') + '"')
    elif answer.kind == "recurring":
        opening.append("that recurs")
    opening.append(describe_filters(question))
    sentences = [" ".join(opening).strip() + "."]

    first_day, last_day = scope.date_range(searched)
    if question.since and last_day and last_day < question.since:
        sentences.append(f"The reviews that I have end on {last_day}.")
    elsewhere = ""
    if count_without_filters and (describe_filters(question) or question.projects):
        elsewhere = _describe(count_without_filters(), context)
    if elsewhere:
        dropped = "the filters" if question.topic else "the dates"
        sentences.append(f"Without {dropped}, I find {elsewhere}.")
    elif query and query.unknown_terms:
        unknown = [f'"{term.text}"' for term in query.unknown_terms[:3]]
        sentences.append(f"No remark has the word {in_words(unknown, 'or')}.")
    if answer.projects:
        where = [projects_in_words(answer.projects), years(first_day, last_day)]
        if query and query.terms and query.vector is None:
            where.append("by words alone")
        sentences.append(f"Searched {', '.join(filter(None, where))}.")
        if query and not elsewhere:
            sentences.append("Try other words, or a file's path.")
    elif not question.projects:
        sentences.append("There are no reviews to search yet.")
    answer.summary = " ".join(sentences)


def _describe(pks: Keys, context: Context) -> str:
    """Returns "9 remarks in 6 reviews, 2019–2024" for those that the asker may see, or nothing."""
    scope = context.scope
    pks = pks[scope.remarks[pks]]
    if not len(pks):
        return ""
    parts = [
        in_reviews(len(pks), "remark", scope.count_reviews(pks)),
        years(*scope.date_range(pks)),
    ]
    return ", ".join(filter(None, parts))
