"""Writes recurring advice as a Markdown page. Nothing that anybody wrote becomes markup."""

from dataclasses import replace
from datetime import date
from itertools import groupby

from bot.layout.addresses import is_start_of, titled_link
from bot.layout.elements import Code
from bot.layout.excerpt import Recurrence, commented_code, in_other_reviews, recurrence_of
from bot.layout.labels import SEPARATOR, person_name, single_line, staleness
from bot.layout.markdown import code_block, paragraph
from bot.models import Answer, Citation, Excerpt
from bot.text.formatting import counted, month, review_label
from bot.text.spans import Span, one_line
from bot.text.terms import words_of
from bot.text.word_lists import word_set

_MOST_LINKS = 5
_LABEL_WIDTH = 30
_OLD_AFTER_YEARS = 3
_OLDER = "Nobody has given this advice in the project's last two active years."
_FEW_WORDS = 7
_POINTING = word_set("above below here instead it that these this those")


def style_guide(answer: Answer, today: date) -> str:
    """Returns the page, with a section for each piece of advice. Old advice is an appendix."""
    paragraphs = [f"# {_text(answer.subject)}", _text(answer.summary.rstrip(".") + ".")]
    if answer.last_given:
        paragraphs.append(f"**{staleness(answer.last_given)}**")
    if answer.notice:
        paragraphs.append(_text(answer.notice))
    if answer.excerpts:
        paragraphs.append("Each rule is quoted from a review, and links to where it was given.")
    first_old = next((each for each in answer.excerpts if each.stale), None)
    for number, excerpt in enumerate(answer.excerpts, 1):
        if excerpt is first_old and not answer.stale:
            paragraphs += ["# Appendix: older advice", _OLDER]
        paragraphs += [
            f"## {number}. {_text(excerpt.theme or '')}",
            f"> {_quotation(excerpt.text)}",
            *_code(excerpt),
            _facts(excerpt, today, names_project=len(answer.projects) > 1),
        ]
    return "\n\n".join(paragraphs) + "\n"


def _code(excerpt: Excerpt) -> list[str]:
    """Returns the commented lines if the words lean on them: they are few, or point at them."""
    words = words_of(excerpt.text)
    if len(words) > _FEW_WORDS and _POINTING.isdisjoint(words):
        return []
    shown = [each for each in commented_code(excerpt) if isinstance(each, Code)]
    return [code_block("\n".join(each.lines)) for each in shown]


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
    elif excerpt.stale or age >= _OLD_AFTER_YEARS:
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
    return _line(titled_link(review_label(cited.review, None, _LABEL_WIDTH), cited.url))


def _quotation(markdown: str) -> str:
    """Returns a remark on one line. Its code stays code, and its links show their addresses."""
    shown: list[Span] = []
    for url, spans in groupby(one_line(markdown), lambda span: span.url):
        label = [Span(span.text, is_code=span.is_code) for span in spans]
        if not url:
            shown += label
        elif is_start_of("".join(span.text for span in label), url):
            shown.append(Span(url, is_code=True))
        else:
            shown += [*label, Span(" ("), Span(url, is_code=True), Span(")")]
    return _line(shown)


def _text(text: str) -> str:
    return _line([Span(text)])


def _line(spans: list[Span]) -> str:
    on_one_line = [replace(span, text=single_line(span.text)) for span in spans]
    return paragraph(on_one_line, may_notify=False)
