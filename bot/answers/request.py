"""One question while it is being answered, and the lines with which its answer opens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from bot.answers.context import Context
from bot.answers.query.filters import Selection, describe_filters
from bot.answers.query.terms import Query
from bot.knowledge.read.scope import Scope
from bot.ml.arrays import Keys, Mask
from bot.models import Answer, Question
from bot.text.formatting import in_reviews, in_words, projects_in_words, years

Item = TypeVar("Item")


@dataclass
class Request:
    """A parsed question, the remarks that its filters allow, and the answer so far."""

    question: Question
    selection: Selection
    answer: Answer
    offset: int
    limit: int
    found_nothing: bool = False

    @property
    def wanted(self) -> int:
        """How many results to find: up to this page's end, and one to show if more follow."""
        return self.offset + self.limit + 1

    def page_of(self, results: Sequence[Item]) -> Sequence[Item]:
        """Returns the results of this page, and notes in the answer whether more follow."""
        end = self.offset + self.limit
        self.answer.more = len(results) > end
        return results[self.offset : end]

    def notify(self, notice: str) -> None:
        """Adds a sentence to the answer's notice."""
        self.answer.notice = f"{self.answer.notice or ''} {notice}".strip()

    def notify_corrections(self, corrections: dict[str, str]) -> None:
        """Says how each misspelt word was read."""
        for typed, corrected in corrections.items():
            self.notify(f'I read "{typed}" as "{corrected}".')

    def summarize(self, found: Mask | Keys, scope: Scope, *, names_filters: bool = True) -> None:
        """Writes the answer's opening line, which counts the remarks that were found."""
        self.answer.projects = scope.project_names(found)
        parts = [
            in_reviews(len(scope.columns.review[found]), "remark", scope.count_reviews(found)),
            describe_filters(self.question) if names_filters else "",
            years(*scope.date_range(found)),
            f"in {projects_in_words(self.answer.projects)}",
        ]
        self.answer.summary = ", ".join(filter(None, parts))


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
    elif query and query.unknown_terms and not query.phrases:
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
