"""Lays out a check: each earlier remark under the place in the change that it bears on."""

from bot.layout import excerpt as excerpts
from bot.layout import labels
from bot.layout.elements import Element, Label, Layout, Line, Part, Role, Section, text_line
from bot.models import Answer, Excerpt, Person
from bot.text.formatting import ago, counted, projects_in_words

_CODE_LINES = 2


def check_layout(answer: Answer) -> Layout:
    """Lays out the answer to a check, whether or not it found anything."""
    heading = Label("Before you ask for review", is_bold=True)
    facts = Label(labels.trailing([answer.subject, projects_in_words(answer.projects)]))
    header: list[Element] = [Line([heading, facts])]
    if not answer.excerpts:
        header.append(text_line(answer.summary))
    if answer.notice:
        header.append(text_line(answer.notice, Role.NOTICE))
    footer: list[Element] = []
    if answer.synced_at:
        footer.append(text_line(f"Synced {ago(answer.synced_at)}", Role.FOOTNOTE))
    return Layout(
        title=f"{counted(len(answer.excerpts), 'remark')} from earlier reviews",
        header=header,
        body=[_remark_section(excerpt, answer) for excerpt in answer.excerpts],
        related=_reviewers(answer.people),
        footer=footer,
    )


def _remark_section(excerpt: Excerpt, answer: Answer) -> Section:
    elements: list[Element] = []
    if excerpt.match:
        place = labels.location(excerpt.match.path, excerpt.match.line)
        name = Label(place or f"line {excerpt.match.line}", is_bold=True)
        elements.append(Line([name, Label(labels.trailing([excerpt.match.reason]))]))
        elements += excerpts.code(excerpt.match.code, _CODE_LINES)
    # The new lines stand in for the earlier ones, and the reason has counted the repeats.
    remark = excerpt.model_copy(update={"code": None, "repeats": []})
    elements += excerpts.in_full(remark, answer)
    return Section(elements, citation=excerpt, is_set_apart=True)


def _reviewers(people: list[Person]) -> list[Section]:
    if not people:
        return []
    parts: list[Part] = [Label("Reviewers of these files: ")]
    for number, person in enumerate(people):
        if number:
            parts.append(Label(", "))
        reviews = counted(person.reviews, "review")
        parts.append(Label(f"{labels.person_name(person.author)} ({reviews})"))
    return [Section([Line(parts)])]
