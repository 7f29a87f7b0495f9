"""Lays out one excerpt with its code, replies and repeats: in full, or as a turn in a thread."""

import re
from datetime import date

from pydantic import BaseModel, Field

from bot.identity import person_key
from bot.layout import labels
from bot.layout.elements import (
    Code,
    Element,
    InlineQuote,
    Label,
    Line,
    Links,
    Part,
    Quote,
    Role,
    text_line,
)
from bot.layout.shorten import LINE_WIDTH, shortened
from bot.links import link_key
from bot.models import Answer, Citation, Excerpt, Person, Reply
from bot.text.formatting import month, review_label
from bot.text.spans import Span, blocks_of, one_line, printable, tidy_code
from bot.text.terms import token_terms
from bot.text.word_lists import STOP_TERMS

_MOST_REPEATS_LINKED = 4
_REPEAT_LABEL_WIDTH = 30
_SHORT_REVIEW_WIDTH = 70
_SHORT_NOTES_WIDTH = 90
_NARROWEST_REPLY = 40
_NAME = re.compile(r"(\w{3,80})")
_WORD_CHARACTER = re.compile(r"\w")
_MOST_CODE_LINES = 4
_CODE_WIDTH = LINE_WIDTH - 15  # Code is set in wider letters.


def in_full(excerpt: Excerpt, answer: Answer, *, explains: bool = False) -> list[Element]:
    """Shows a remark with its code, replies and repeats, and if `explains` with its signals."""
    elements = _remark(excerpt, answer)
    elements += commented_code(excerpt)
    elements += replies(excerpt)
    elements += repeats(excerpt)
    if explains:
        elements += _signals(excerpt)
    elements.append(_source_line(excerpt, answer))
    return elements


def under_person(excerpt: Excerpt, person: Person, answer: Answer) -> list[Element]:
    """Shows how active a reviewer is, with one remark as evidence."""
    return [
        Line(activity(person) + standing(excerpt)),
        Quote(blocks_of(excerpt.text, answer.highlights)),
        *commented_code(excerpt),
        # The name is followed by when they were last seen, so the remark's date goes below.
        _source_line(excerpt, answer, is_dated=True),
    ]


def as_turn(excerpt: Excerpt, *, is_focus: bool) -> list[Element]:
    """Shows one comment of a thread: who wrote it, when, and their words."""
    parts = byline(excerpt) + standing(excerpt)
    parts.append(Links(labels.SEPARATOR, [Label("link", excerpt.url)]))
    if is_focus:
        parts.append(Label(" ← this remark", is_italic=True))
    return [Line(parts), Quote(blocks_of(excerpt.text))]


def code(hunk: str | None, most_lines: int) -> list[Element]:
    """Shows the last lines of a hunk, or nothing if it has none."""
    tidied = tidy_code(hunk or "", most_lines)
    if not tidied:
        return []
    return [Code(tidied.split("\n"))]


def review_link(excerpt: Excerpt, *, is_bold: bool = False) -> Label:
    """Returns the review's name and title, linked to the remark."""
    return Label(
        review_label(excerpt.review, excerpt.review_title),
        url=excerpt.url,
        short_text=review_label(excerpt.review, excerpt.review_title, _SHORT_REVIEW_WIDTH),
        is_bold=is_bold,
    )


def review_notes(excerpt: Excerpt, answer: Answer) -> Label:
    """Returns the review's outcome, the file and line, and the project if there are several."""
    outcome = labels.outcome(excerpt.review_state)
    project = excerpt.project if len(answer.projects) > 1 else ""
    file_name = (excerpt.path or "").rpartition("/")[2]
    notes = labels.trailing([outcome, labels.location(excerpt.path, excerpt.line), project])
    short_notes = labels.trailing([outcome, labels.location(file_name, excerpt.line), project])
    return Label(notes, short_text=labels.clipped(short_notes, _SHORT_NOTES_WIDTH))


def byline(excerpt: Excerpt) -> list[Part]:
    """Returns who made a remark, and when."""
    parts: list[Part] = [
        Label(labels.speaker(excerpt), is_bold=True),
        Label(labels.trailing(labels.byline_notes(excerpt))),
    ]
    if excerpt.newest:
        parts += [Label(labels.SEPARATOR), Label("newest", is_bold=True)]
    elif excerpt.earlier:
        parts += [Label(labels.SEPARATOR), Label("earlier", is_bold=True)]
    return parts


def activity(person: Person) -> list[Part]:
    """Returns a reviewer's name, and how much and how lately they reviewed."""
    name = Label(labels.person_name(person.author), is_bold=True)
    return [name, Label(labels.trailing([labels.activity(person)]))]


def standing(excerpt: Excerpt) -> list[Part]:
    """Returns what a maintainer has marked a remark as, or that recurring advice is old."""
    label = labels.standing(excerpt) or ("old advice" if excerpt.theme and excerpt.stale else "")
    if not label:
        return []
    return [Label(labels.SEPARATOR), Label(label, is_bold=True)]


def answered(excerpt: Excerpt, width: int | None = None) -> list[Element]:
    """Shows the comment that a remark answers, in a line of `width` characters if that is given."""
    if not excerpt.in_reply_to:
        return []
    lead_in = Label(f"Answering {labels.speaker(excerpt.in_reply_to)}: ", is_italic=True)
    return [_reply_line(lead_in, excerpt.in_reply_to, width, Role.BACKGROUND)]


def replies(excerpt: Excerpt, width: int | None = None) -> list[Element]:
    """Shows the reply and the last word, each in a line of `width` characters if that is given."""
    lines: list[Element] = []
    if excerpt.reply:
        lead_in = f"↳ {labels.speaker(excerpt.reply)}: "
        lines.append(_reply_line(Label(lead_in), excerpt.reply, width))
    if excerpt.last_word:
        lead_in = labels.last_word_lead_in(excerpt.last_word, excerpt.replies_between)
        lines.append(_reply_line(Label(lead_in), excerpt.last_word, width))
    return lines


def repeats(excerpt: Excerpt) -> list[Element]:
    """Says where else the remark was made, with links."""
    if not excerpt.repeats:
        return []
    parts: list[Part] = [Label(labels.repeats(excerpt))]
    links = []
    for repeat in in_other_reviews(excerpt)[:_MOST_REPEATS_LINKED]:
        name = repeat.review or repeat.author or "link"
        links.append(Label(labels.clipped(name, _REPEAT_LABEL_WIDTH), repeat.url))
    if links:
        parts.append(Links(": ", links))
    return [Line(parts, is_indented=True)]


def commented_code(excerpt: Excerpt) -> list[Element]:
    """Shows the commented lines, without the bare brackets before and after them."""
    lines = printable(excerpt.code or "").split("\n")
    with_words = [number for number, line in enumerate(lines) if _WORD_CHARACTER.search(line)]
    if not with_words:
        return []
    kept = "\n".join(lines[with_words[0] : with_words[-1] + 1])
    return [Code(tidy_code(kept, _MOST_CODE_LINES).split("\n"))]


def line_that_matters(excerpt: Excerpt) -> list[Element]:
    """Shows the line that has the most names which the remark uses, or else the last with words."""
    lines = printable(excerpt.code or "").split("\n")
    with_words = [line for line in lines if _WORD_CHARACTER.search(line)]
    if not with_words:
        return []
    discussed = _names(excerpt.text)
    best = max(reversed(with_words), key=lambda line: len(_names(line) & discussed))
    pieces = _NAME.split(tidy_code(best, 1))
    spans = [Span(piece, is_highlighted=piece.lower() in discussed) for piece in pieces]
    return [Code(["".join(span.text for span in shortened(spans, _CODE_WIDTH))])]


class Recurrence(BaseModel):
    """The counts of a remark together with its repeats."""

    reviews: int = Field(description="In how many reviews it was said.")
    people: int = Field(description="How many named people said it.")
    first: date | None = Field(description="When it was first said.")
    last: date | None = Field(description="When it was last said.")
    links: list[str] = Field(description="Some repeats, each in another review.")


def recurrence_of(excerpt: Excerpt, most_links: int) -> Recurrence:
    """Counts an excerpt and its repeats."""
    said = [excerpt, *excerpt.repeats]
    days = [each.created_at.date() for each in said if each.created_at]
    return Recurrence(
        reviews=excerpt.other_reviews + 1,
        people=len({person_key(each.author) for each in said if each.author}),
        first=min(days, default=None),
        last=max(days, default=None),
        links=[each.url for each in in_other_reviews(excerpt)[:most_links]],
    )


def in_other_reviews(excerpt: Excerpt) -> list[Citation]:
    """Returns one of an excerpt's repeats for each review but its own."""
    by_review: dict[str, Citation] = {}
    for repeat in excerpt.repeats:
        by_review.setdefault(link_key(repeat.url), repeat)
    by_review.pop(link_key(excerpt.url), None)
    return list(by_review.values())


def _remark(excerpt: Excerpt, answer: Answer) -> list[Element]:
    elements: list[Element] = []
    if excerpt.theme:
        elements.append(text_line(excerpt.theme, Role.SUBHEADING))
    elements.append(Line(byline(excerpt) + standing(excerpt)))
    elements += answered(excerpt)
    elements.append(Quote(blocks_of(excerpt.text, answer.highlights)))
    return elements


def _reply_line(lead_in: Label, reply: Reply, width: int | None, role: Role = Role.TEXT) -> Line:
    spans = one_line(reply.text)
    if width:
        spans = shortened(spans, max(_NARROWEST_REPLY, width - len(f"{lead_in.text}“”")))
    return Line([lead_in, InlineQuote(spans)], role, is_indented=True)


def _signals(excerpt: Excerpt) -> list[Element]:
    if not excerpt.signals:
        return []
    values = ", ".join(f"{name} {value:.2f}" for name, value in excerpt.signals.items())
    return [Line([Label(values)], Role.DIAGNOSTIC, is_indented=True)]


def _source_line(excerpt: Excerpt, answer: Answer, *, is_dated: bool = False) -> Line:
    parts: list[Part] = [review_link(excerpt)]
    if is_dated and excerpt.created_at:
        parts.append(Label(labels.trailing([month(excerpt.created_at)])))
    parts.append(review_notes(excerpt, answer))
    return Line(parts, Role.BACKGROUND, is_indented=True)


def _names(text: str) -> set[str]:
    return {name.lower() for name in _NAME.findall(text) if token_terms(name) not in STOP_TERMS}
