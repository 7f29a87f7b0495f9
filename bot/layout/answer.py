"""Lays out each kind of answer."""

from bot.layout import excerpt as excerpts
from bot.layout import labels
from bot.layout.elements import Element, Label, Layout, Line, Role, Section, text_line
from bot.models import Answer, Change, Excerpt, Person
from bot.text.formatting import ago, counted, review_label

_SHORT_SUBJECT_WIDTH = 200
_CHANGE_WIDTH = 90
_THREAD_CODE_LINES = 12


def answer_layout(answer: Answer, *, explains: bool = False) -> Layout:
    """Lays out an answer of any kind. `explains` adds the signals that ranked each excerpt."""
    if not answer.excerpts:
        return _nothing_found(answer)
    if answer.kind == "thread":
        return thread_layout(answer, _focus(answer))
    subject = Label(answer.subject, short_text=labels.clipped(answer.subject, _SHORT_SUBJECT_WIDTH))
    return Layout(
        title=f"{counted(len(answer.excerpts), 'excerpt')} from past reviews",
        header=[
            Line([subject], Role.HEADING),
            text_line(answer.summary, Role.CAPTION),
            *_notice(answer),
        ],
        body=[_excerpt_section(excerpt, answer, explains) for excerpt in answer.excerpts],
        related=_related(answer),
        footer=_last_sync(answer),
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
            *_notice(thread),
        ],
        body=turns,
        footer=_last_sync(thread),
    )


def remark_layout(thread: Answer, focus: Excerpt) -> Layout:
    """Lays out one remark of a thread by itself, with the code that the thread is about."""
    remark = focus.model_copy(update={"code": _thread_code(thread)})
    section = Section(excerpts.in_full(remark, thread), citation=focus, is_focus=True)
    return Layout(title="A remark from a past review", body=[section])


def brief_layout(answer: Answer) -> Layout:
    """Lays out only an answer's remarks, without code or replies, as part of a larger page."""
    sections = []
    for number, excerpt in enumerate(answer.excerpts):
        elements = excerpts.in_brief(excerpt, answer)
        sections.append(Section(elements, citation=excerpt, is_set_apart=number > 0))
    return Layout(title="Remarks from past reviews", body=sections)


def _nothing_found(answer: Answer) -> Layout:
    return Layout(
        title="I found nothing",
        header=[text_line(answer.summary), *_notice(answer)],
        related=_related(answer),
        footer=_last_sync(answer),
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
    people = {person.author: person for person in answer.people}
    if answer.kind == "who" and excerpt.author in people:
        elements = excerpts.under_person(excerpt, people[excerpt.author], answer)
    else:
        elements = excerpts.in_full(excerpt, answer, explains=explains)
    return Section(elements, citation=excerpt, is_set_apart=True)


def _notice(answer: Answer) -> list[Element]:
    if not answer.notice:
        return []
    return [text_line(answer.notice, Role.NOTICE)]


def _related(answer: Answer) -> list[Section]:
    sections = []
    if answer.changes:
        heading = text_line(labels.changes_heading(answer.changes), Role.HEADING)
        sections.append(Section([heading, *map(_change_line, answer.changes)]))
    # An answer to "who knows" has already named its people, one above each excerpt.
    if answer.people and answer.kind != "who":
        heading = text_line("Who reviews it now:", Role.HEADING)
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


def _last_sync(answer: Answer) -> list[Element]:
    if not answer.synced_at:
        return []
    return [text_line(f"Synced {ago(answer.synced_at)}", Role.FOOTNOTE)]
