"""Writes recurring advice as a Markdown page. Nothing that anybody wrote becomes markup."""

import re
from datetime import date
from itertools import groupby

from bot.layout.labels import SEPARATOR, person_name, single_line
from bot.layout.quotation import markdown_link
from bot.layout.recurrence import Recurrence, in_other_reviews, recurrence_of
from bot.models import Answer, Citation, Excerpt
from bot.text.formatting import counted, month, review_label
from bot.text.spans import one_line

_MOST_LINKS = 5
_LABEL_WIDTH = 30
_OLD_AFTER_YEARS = 3
# An underscore between letters or digits is never emphasis, so identifiers stay readable.
_MARKUP = re.compile(r"[\\*\[\]<>&|~$]|#(?!\w)|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_OPENING = re.compile(r"\A(\d*)([-+=.)])")


def style_guide(answer: Answer, today: date) -> str:
    """Returns the page, with a section for each piece of advice."""
    paragraphs = [f"# {_text(answer.subject)}", _text(answer.summary.rstrip(".") + ".")]
    if answer.notice:
        paragraphs.append(_text(answer.notice))
    if answer.excerpts:
        paragraphs.append("Each rule is quoted from a review, and links to where it was given.")
    for number, excerpt in enumerate(answer.excerpts, 1):
        paragraphs += [
            f"## {number}. {_text(excerpt.theme or '')}",
            f"> {_quotation(excerpt.text)}",
            _facts(excerpt, today, names_project=len(answer.projects) > 1),
        ]
    return "\n\n".join(paragraphs) + "\n"


def _facts(excerpt: Excerpt, today: date, *, names_project: bool) -> str:
    """Returns a list of who said it, how often and where else."""
    recurrence = recurrence_of(excerpt, _MOST_LINKS)
    source = f"Quoted from {_text(person_name(excerpt.author))} in {_link(excerpt)}"
    if names_project:
        source += f", {_text(excerpt.project)}"
    facts = [source, _counts(recurrence)]
    if elsewhere := in_other_reviews(excerpt)[:_MOST_LINKS]:
        facts.append("Also in " + SEPARATOR.join(map(_link, elsewhere)))
    age = (today - (recurrence.last or today)).days // 365
    if excerpt.standing == "rule":
        facts.append("**A maintainer marked this as a rule.**")
    elif age >= _OLD_AFTER_YEARS:
        facts.append(f"**Last given {age} years ago.** It may no longer hold.")
    return "\n".join(f"- {fact}" for fact in facts)


def _counts(recurrence: Recurrence) -> str:
    counts = f"Said in {counted(recurrence.reviews, 'review')}"
    if recurrence.people:
        counts += f" by {counted(recurrence.people, 'person', 'people')}"
    months = [month(day) for day in (recurrence.first, recurrence.last) if day]
    if months:
        counts += ", " + " to ".join(dict.fromkeys(months))
    return counts


def _link(cited: Citation) -> str:
    return markdown_link(review_label(cited.review, None, _LABEL_WIDTH), cited.url)


def _quotation(markdown: str) -> str:
    """Returns a remark on one line. Its code stays code, and its links show their addresses."""
    pieces: list[tuple[bool, str]] = []  # Whether each is code, and its text.
    for url, spans in groupby(one_line(markdown), lambda span: span.url):
        label = [(span.is_code, span.text) for span in spans]
        if not url:
            pieces += label
        elif url.startswith(label[0][1].rstrip("…")):
            pieces.append((True, url))
        else:
            pieces += [*label, (False, " ("), (True, url), (False, ")")]
    written = ""
    for is_code, run in groupby(pieces, lambda piece: piece[0]):
        text = single_line("".join(text for _, text in run))
        written += _code(text) if is_code else _escaped(text)
    return _as_paragraph(written)


def _code(text: str) -> str:
    if "`" in text or not text.strip():
        return _escaped(text)
    return f"`{text}`"


def _text(text: str) -> str:
    return _as_paragraph(_escaped(single_line(text)))


def _escaped(text: str) -> str:
    # A backtick after a backslash could still close a span of code. An entity cannot.
    return _MARKUP.sub(r"\\\g<0>", text).replace("`", "&#96;")


def _as_paragraph(line: str) -> str:
    """Keeps a line from opening a list, a rule or a block of code."""
    return _BLOCK_OPENING.sub(r"\1\\\2", line.strip())
