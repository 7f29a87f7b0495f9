"""The answer when nothing was found, which says where it looked."""

from bot.answers.context import Context
from bot.answers.query.filters import describe_filters
from bot.answers.query.terms import Query
from bot.answers.request import Request
from bot.text.formatting import in_words, projects_in_words, years


def say_nothing_found(request: Request, context: Context, query: Query | None = None) -> None:
    """Writes the opening line of an answer with no excerpts."""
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

    if query and query.unknown_terms:
        unknown = [f'"{term.text}"' for term in query.unknown_terms[:3]]
        sentences.append(f"No remark has the word {in_words(unknown, 'or')}.")
    if answer.projects:
        where = [projects_in_words(answer.projects), years(*scope.date_range(searched))]
        if query and query.terms and query.vector is None:
            where.append("by words alone")
        sentences.append(f"Searched {', '.join(filter(None, where))}.")
        if query:
            sentences.append("Try other words, or a file's path.")
    elif not question.projects:
        sentences.append("There are no reviews to search yet.")
    answer.summary = " ".join(sentences)
