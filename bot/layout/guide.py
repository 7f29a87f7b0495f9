"""Lays out the section of a written guide that an answer quotes."""

from bot.layout import labels
from bot.layout.elements import Element, InlineQuote, Label, Line, Part, Quote
from bot.layout.shorten import LINE_WIDTH, shortened
from bot.models import Answer, GuideSection
from bot.text.formatting import month
from bot.text.spans import Span, blocks_of, one_line

_TITLE_WIDTH, _PROJECT_WIDTH = 50, 30


def in_full(answer: Answer) -> list[Element]:
    """Shows where it is written, and the whole passage."""
    elements: list[Element] = []
    for section in answer.documents:
        source = Line([*_source(section, answer, section.title)])
        elements += [source, Quote(blocks_of(section.text, answer.highlights))]
    return elements


def in_two_lines(answer: Answer) -> list[Element]:
    """Shows where it is written, and the passage from the sentence that matters if not all fits."""
    lines: list[Element] = []
    for section in answer.documents:
        source = _source(section, answer, labels.clipped(section.title, _TITLE_WIDTH))
        room = 2 * LINE_WIDTH - sum(len(label.text) for label in source) - len(": “…”")
        spans = one_line(section.text)
        if section.start and sum(len(span.text) for span in spans) > room:
            spans = [Span("…"), *one_line(section.text[section.start :])]
        parts: list[Part] = [*source, Label(": "), InlineQuote(shortened(spans, room))]
        lines.append(Line(parts))
    return lines


def _source(section: GuideSection, answer: Answer, title: str) -> list[Label]:
    notes = [month(section.updated_at) if section.updated_at else ""]
    if answer.projects != [section.project]:
        notes.append(labels.clipped(section.project, _PROJECT_WIDTH))
    return [
        Label("Written in ", is_bold=True),
        Label(title, section.url),
        Label(labels.trailing(notes)),
    ]
