"""Lays out each kind of answer."""

from collections.abc import Sequence

from bot.layout import excerpt as excerpts
from bot.layout import frame, labels
from bot.layout.check import check_layout
from bot.layout.elements import Label, Layout, Line, Role, Section, citation_of, text_line
from bot.layout.help import example_lines
from bot.layout.short import in_lines, in_two_lines, short_layout
from bot.models import Answer, Change, Excerpt, Person
from bot.text.formatting import review_label

_CHANGE_WIDTH = 90
_THREAD_CODE_LINES = 12
_SHARED_REMARK_LINES = 16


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
        return _nothing_found(answer)
    if answer.kind == "thread":
        return thread_layout(answer, _focus(answer))
    if not in_full:
        return short_layout(answer)
    return Layout(
        title=frame.title(answer),
        header=[
            text_line(frame.subject(answer), Role.HEADING),
            text_line(answer.summary, Role.CAPTION),
            *frame.notices(answer),
        ],
        body=[_excerpt_section(excerpt, answer, explains) for excerpt in answer.excerpts],
        related=_related(answer),
        footer=frame.last_sync(answer),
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
            *frame.notices(thread),
        ],
        body=turns,
        footer=frame.last_sync(thread),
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
    header = frame.notices(answer.model_copy(update={"notice": None}))
    return Layout(title="Remarks from past reviews", header=header, body=sections)


def _chat(answer: Answer, examples: Sequence[str]) -> Layout:
    header = [text_line(answer.summary), *frame.notices(answer)]
    if answer.subject == "help":
        return Layout(title="How to ask Precedent", header=header + example_lines(examples))
    return Layout(title="A reply from Precedent", header=header)


def _nothing_found(answer: Answer) -> Layout:
    return Layout(
        title="I found nothing",
        header=[text_line(answer.summary), *frame.notices(answer)],
        related=_related(answer),
        footer=frame.last_sync(answer),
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
    person = frame.person_of(excerpt, answer)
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
