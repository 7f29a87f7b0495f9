"""Lays out each kind of answer, and the help."""

from collections.abc import Sequence

from bot.layout import excerpt as excerpts
from bot.layout import guide, labels
from bot.layout.elements import (
    Code,
    Element,
    Label,
    Layout,
    Line,
    Quote,
    Role,
    Section,
    citation_of,
    text_line,
)
from bot.layout.short import in_lines, in_two_lines, short_layout
from bot.layout.shorten import LINE_WIDTH, height
from bot.models import Answer, Change, Excerpt, Match, Person
from bot.text.formatting import counted, projects_in_words, review_label
from bot.text.spans import blocks_of, tidy_code

_CHANGE_WIDTH = 90
_THREAD_CODE_LINES = 12
_LONE_GUIDE_LINES = 10
_SHARED_REMARK_LINES = 16
# For an asker who can find nothing yet, so they name nothing.
_PATTERNS = (
    "what did reviewers say about SUBJECT?",
    "who knows about SUBJECT?",
    "what do reviewers keep saying?",
)
_NARROWING = "Narrow any question with from:NAME, in FOLDER, or since YEAR."


def answer_layout(
    answer: Answer, *, in_full: bool = False, explains: bool = False, examples: Sequence[str] = ()
) -> Layout:
    """Lays out an answer of any kind, short unless `in_full`.

    In full, `explains` adds the signals that ranked each excerpt. A call for help lists `examples`.
    """
    if answer.kind == "chat":
        return _chat(answer, examples)
    if answer.kind == "check":
        return check_layout(answer)
    if not answer.excerpts:
        return _without_remarks(answer, in_full)
    if answer.kind == "thread":
        return thread_layout(answer, _focus(answer))
    if not in_full:
        return short_layout(answer)
    return Layout(
        title=labels.title(answer),
        header=[
            *guide.in_full(answer),
            text_line(labels.subject(answer), Role.HEADING),
            text_line(answer.summary, Role.CAPTION),
            *labels.notices(answer),
        ],
        body=[_excerpt_section(excerpt, answer, explains) for excerpt in answer.excerpts],
        related=_related(answer),
        footer=labels.last_sync(answer),
    )


def thread_layout(thread: Answer, focus: Excerpt) -> Layout:
    """Lays out a thread: its review and code, then each comment, with `focus` pointed out."""
    source = Line([excerpts.review_link(focus, is_bold=True), excerpts.review_notes(focus, thread)])
    turns = []
    for excerpt in thread.excerpts:
        is_focus = excerpt is focus
        elements = excerpts.as_turn(excerpt, is_focus=is_focus)
        turns.append(Section(elements, citation=excerpt, is_focus=is_focus))
    return Layout(
        title="A review thread",
        header=[
            source,
            *excerpts.code(_thread_code(thread), _THREAD_CODE_LINES),
            text_line(thread.summary, Role.CAPTION),
            *labels.notices(thread),
        ],
        body=turns,
        footer=labels.last_sync(thread),
    )


def remark_layout(thread: Answer, focus: Excerpt) -> Layout:
    """Lays out one remark of a thread by itself, with the code that the thread is about."""
    remark = focus.model_copy(update={"code": _thread_code(thread)})
    section = Section(in_lines(remark, thread, _SHARED_REMARK_LINES), citation=focus, is_focus=True)
    return Layout(title="A remark from a past review", body=[section])


def brief_layout(answer: Answer) -> Layout:
    """Lays out only an answer's remarks, in two lines each, as part of a larger page."""
    sections = [
        Section(in_two_lines(each, answer), citation=citation_of(each)) for each in answer.excerpts
    ]
    header = labels.notices(answer.model_copy(update={"notice": None}))
    return Layout(title="Remarks from past reviews", header=header, body=sections)


def check_layout(answer: Answer) -> Layout:
    """Lays out the answer to a check, whether or not it found anything."""
    heading = Label("Before you ask for review", is_bold=True)
    facts = Label(labels.trailing([answer.subject, projects_in_words(answer.projects)]))
    header: list[Element] = [Line([heading, facts])]
    if not answer.excerpts:
        header.append(text_line(answer.summary))
    return Layout(
        title=f"{counted(len(answer.excerpts), 'remark')} from earlier reviews",
        header=header + labels.notices(answer),
        body=[_check_section(excerpt, answer) for excerpt in answer.excerpts],
        related=_reviewers(answer.people),
        footer=labels.last_sync(answer),
    )


def help_layout(how_to_ask: str, footnote: str = "", examples: Sequence[str] = ()) -> Layout:
    """Lays out the help. `how_to_ask` leads into the examples, and `footnote` follows them."""
    opening = f"I quote what reviewers said in past code reviews. {how_to_ask}"
    footer: list[Element] = []
    if footnote:
        footer.append(text_line(footnote, Role.FOOTNOTE))
    header = [text_line(opening), *_example_lines(examples)]
    return Layout(title="How to ask Precedent", header=header, footer=footer)


def _chat(answer: Answer, examples: Sequence[str]) -> Layout:
    header = [text_line(answer.summary), *labels.notices(answer)]
    if answer.subject == "help":
        return Layout(title="How to ask Precedent", header=header + _example_lines(examples))
    return Layout(title="A reply from Precedent", header=header)


def _without_remarks(answer: Answer, in_full: bool) -> Layout:
    written = guide.in_full(answer)
    if not in_full and height(written) > _LONE_GUIDE_LINES:
        written = guide.in_two_lines(answer)
    return Layout(
        title="From a written guide" if answer.documents else "I found nothing",
        header=[text_line(answer.summary), *written, *labels.notices(answer)],
        related=_related(answer),
        footer=labels.last_sync(answer),
    )


def _focus(thread: Answer) -> Excerpt:
    for excerpt in thread.excerpts:
        if excerpt.id == thread.focus:
            return excerpt
    return thread.excerpts[0]


def _thread_code(thread: Answer) -> str | None:
    # Only a thread's first comment carries the code.
    return thread.excerpts[0].code


def _excerpt_section(excerpt: Excerpt, answer: Answer, explains: bool) -> Section:
    person = labels.person_of(excerpt, answer)
    if person:
        elements = excerpts.under_person(excerpt, person, answer)
    else:
        elements = excerpts.in_full(excerpt, answer, explains=explains)
    return Section(elements, citation=citation_of(excerpt), is_set_apart=True)


def _related(answer: Answer) -> list[Section]:
    sections = []
    if answer.changes:
        heading = text_line(labels.changes_heading(answer.changes), Role.HEADING)
        sections.append(Section([heading, *map(_change_line, answer.changes)]))
    # An answer to "who knows" has already named its people, one above each excerpt.
    if answer.people and answer.kind != "who":
        heading = text_line(labels.WHO_REVIEWS, Role.HEADING)
        sections.append(Section([heading, *map(_person_line, answer.people)]))
    return sections


def _change_line(change: Change) -> Line:
    name = Label(review_label(change.review, change.title, _CHANGE_WIDTH), change.url)
    outcome = Label(labels.trailing([labels.dated_outcome(change)]))
    return Line([name, outcome], is_indented=True)


def _person_line(person: Person) -> Line:
    name = Label(labels.person_name(person.author), person.url)
    activity = Label(labels.trailing([labels.activity(person)]))
    return Line([name, activity], is_indented=True)


def _check_section(excerpt: Excerpt, answer: Answer) -> Section:
    elements: list[Element] = []
    if excerpt.match:
        elements += _place(excerpt.match)
    source = [*excerpts.byline(excerpt), Label(labels.SEPARATOR), excerpts.review_link(excerpt)]
    notes = [labels.outcome(excerpt.review_state)]
    if len(answer.projects) > 1:
        notes.append(excerpt.project)
    source += [Label(labels.trailing(notes)), *excerpts.standing(excerpt)]
    elements.append(Quote(blocks_of(excerpt.text)))
    elements += excerpts.replies(excerpt, LINE_WIDTH)
    elements.append(Line(source, is_indented=True))
    return Section(elements, citation=excerpt, is_set_apart=True)


def _place(match: Match) -> list[Element]:
    name = Label(labels.location(match.path, match.line) or f"Line {match.line}", is_bold=True)
    return [Line([name, Label(labels.trailing([match.reason]))]), Code([tidy_code(match.code, 1)])]


def _reviewers(people: list[Person]) -> list[Section]:
    if not people:
        return []
    names = []
    for person in people:
        names.append(f"{labels.person_name(person.author)} ({counted(person.reviews, 'review')})")
    return [Section([text_line(f"Reviewers of these files: {', '.join(names)}")])]


def _example_lines(examples: Sequence[str]) -> list[Element]:
    """Lists questions to try, and says how to narrow them."""
    lines: list[Element] = []
    for question in examples or _PATTERNS:
        lines.append(Line([Label("• "), Label(question, is_code=True)]))
    return [*lines, text_line(_NARROWING)]
