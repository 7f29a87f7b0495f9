"""Lays out an answer to be read in ten seconds: one remark in full, and the others in two lines."""

from bot.layout import excerpt as excerpts
from bot.layout import guide, labels
from bot.layout.elements import (
    Element,
    Label,
    Layout,
    Line,
    Links,
    Part,
    Quote,
    Section,
    citation_of,
)
from bot.layout.excerpt import line_that_matters
from bot.layout.shorten import LINE_WIDTH, height, shortened
from bot.models import Answer, Excerpt, Person
from bot.text.formatting import counted, month, review_label
from bot.text.spans import Block, blocks_of, one_line

# Three remarks take 20 lines with up to four rows of buttons, and a line for who shared them.
_TEXT_LINES = 15
_OTHER_REMARKS = 2
_LINES_KEPT_FOR_DETAILS = 2
_FEWEST_QUOTED_LINES = 2
_HEADING_WIDTH = 80
_SUMMARY_WIDTH = 2 * LINE_WIDTH - _HEADING_WIDTH
_TITLE_WIDTH = 60
_NAME_WIDTH = 40


def short_layout(answer: Answer) -> Layout:
    """Lays out an answer that has excerpts. The first gets the lines that the rest leaves."""
    # The guide goes first, since the heading and the notices are about the remarks.
    header = [*guide.in_two_lines(answer), _heading(answer), *labels.notices(answer)]
    related = _related(answer)
    footer = labels.last_sync(answer)
    sections = [
        Section(in_two_lines(each, answer), citation=citation_of(each)) for each in answer.excerpts
    ]
    if answer.kind != "who":
        room = _TEXT_LINES - height(header + related + footer)
        for section in sections[1 : 1 + _OTHER_REMARKS]:
            room -= height(section.elements)
        first = answer.excerpts[0]
        sections[0] = Section(in_lines(first, answer, room), citation=citation_of(first))
    if related:
        sections.append(Section(related))
    return Layout(labels.title(answer), header, sections, footer=footer)


def in_two_lines(excerpt: Excerpt, answer: Answer) -> list[Element]:
    """Shows who made a remark, when and where, and a line of it."""
    person = labels.person_of(excerpt, answer)
    if person:
        return [_person_byline(excerpt, person), _quote(excerpt, answer, 1)]
    notes = [_project(excerpt, answer)]
    # With no room for the replies, these two warn that the remark may not have prevailed.
    if excerpt.review_state == "closed":
        notes.append(labels.outcome(excerpt.review_state))
    if excerpt.last_word:
        notes.append("discussed further")
    if excerpt.other_reviews:
        notes.append(f"also in {counted(excerpt.other_reviews, 'other review')}")
    byline = [*_speaker(excerpt), *_review(excerpt, has_title=False), Label(labels.trailing(notes))]
    return [Line(byline + excerpts.standing(excerpt)), _quote(excerpt, answer, 1)]


def in_lines(excerpt: Excerpt, answer: Answer, room: int) -> list[Element]:
    """Shows a remark with as much of its code, replies and repeats as fits in `room` lines."""
    # A review's own answer has the title in its heading.
    parts = _speaker(excerpt) + _review(excerpt, has_title=answer.kind != "review")
    byline = Line([*parts, excerpts.review_notes(excerpt, answer), *excerpts.standing(excerpt)])
    room -= height([byline])

    code = line_that_matters(excerpt)
    answered = excerpts.answered(excerpt, LINE_WIDTH)
    replies = excerpts.replies(excerpt, LINE_WIDTH)
    repeats = excerpts.repeats(excerpt)
    # The replies come as a pair: a first one alone may have been overruled.
    details = [replies, code, repeats, answered]
    if answer.kind == "recurring":
        details = [repeats, replies, code, answered]

    reserved = min(_LINES_KEPT_FOR_DETAILS, sum(map(height, details)))
    quote = _quote(excerpt, answer, max(room - reserved, min(room, _FEWEST_QUOTED_LINES), 1))
    room -= height([quote])
    for detail in details:
        if height(detail) <= room:
            room -= height(detail)
        else:
            detail.clear()
    return [byline, *answered, quote, *code, *replies, *repeats]


def _quote(excerpt: Excerpt, answer: Answer, lines: int) -> Quote:
    whole = Quote(blocks_of(excerpt.text, answer.highlights))
    if height([whole]) <= lines:
        return whole
    spans = one_line(excerpt.text, answer.highlights)
    return Quote([Block(shortened(spans, lines * LINE_WIDTH))])


def _heading(answer: Answer) -> Line:
    subject = labels.clipped(labels.subject(answer), _HEADING_WIDTH)
    summary = answer.summary
    if subject:
        summary = labels.trailing([summary])
    return Line([Label(subject, is_bold=True), Label(labels.clipped(summary, _SUMMARY_WIDTH))])


def _speaker(excerpt: Excerpt) -> list[Part]:
    if not excerpt.theme:
        return excerpts.byline(excerpt)
    theme = Label(labels.clipped(excerpt.theme, _TITLE_WIDTH), is_bold=True)
    return [theme, Label(labels.trailing([labels.speaker(excerpt), *labels.byline_notes(excerpt)]))]


def _review(excerpt: Excerpt, *, has_title: bool) -> list[Part]:
    name = review_label(excerpt.review or excerpt.review_title, None, _NAME_WIDTH)
    if has_title:
        name = review_label(excerpt.review, excerpt.review_title, _TITLE_WIDTH)
    return [Label(labels.SEPARATOR), Label(name, excerpt.url)]


def _project(excerpt: Excerpt, answer: Answer) -> str:
    if len(answer.projects) < 2:
        return ""
    return labels.clipped(excerpt.project, _NAME_WIDTH)


def _person_byline(excerpt: Excerpt, person: Person) -> Line:
    parts = excerpts.activity(person) + _review(excerpt, has_title=False)
    if excerpt.created_at and not labels.is_same_month(excerpt.created_at, person.last_seen):
        parts.append(Label(f", {month(excerpt.created_at)}"))
    return Line(parts + excerpts.standing(excerpt))


def _related(answer: Answer) -> list[Element]:
    lines: list[Element] = []
    if answer.changes:
        first, *others = answer.changes
        name = Label(review_label(first.review, first.title, _TITLE_WIDTH), first.url)
        outcome = Label(labels.trailing([labels.dated_outcome(first)]))
        parts: list[Part] = [Label(labels.changes_heading(answer.changes) + " "), name, outcome]
        if others:
            names = [Label(review_label(c.review, None, _NAME_WIDTH), c.url) for c in others]
            parts.append(Links("; also ", names))
        lines.append(Line(parts))
    if answer.people and answer.kind != "who":
        people = [Label(labels.person_name(each.author), each.url) for each in answer.people]
        lines.append(Line([Label(labels.WHO_REVIEWS), Links(" ", people)]))
    return lines
