"""Lays out a check: each earlier remark under the place in the change that it bears on."""

from bot.layout import excerpt as excerpts
from bot.layout import frame, labels
from bot.layout.elements import Code, Element, Label, Layout, Line, Quote, Section, text_line
from bot.layout.shorten import LINE_WIDTH
from bot.models import Answer, Excerpt, Match, Person
from bot.text.formatting import counted, projects_in_words
from bot.text.spans import blocks_of, tidy_code


def check_layout(answer: Answer) -> Layout:
    """Lays out the answer to a check, whether or not it found anything."""
    heading = Label("Before you ask for review", is_bold=True)
    facts = Label(labels.trailing([answer.subject, projects_in_words(answer.projects)]))
    header: list[Element] = [Line([heading, facts])]
    if not answer.excerpts:
        header.append(text_line(answer.summary))
    return Layout(
        title=f"{counted(len(answer.excerpts), 'remark')} from earlier reviews",
        header=header + frame.notices(answer),
        body=[_remark_section(excerpt, answer) for excerpt in answer.excerpts],
        related=_reviewers(answer.people),
        footer=frame.last_sync(answer),
    )


def _remark_section(excerpt: Excerpt, answer: Answer) -> Section:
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
