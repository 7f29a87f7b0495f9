"""Lays out what stands around an answer's excerpts, which is the same in every view."""

from bot.layout import labels
from bot.layout.elements import Element, Label, Line, Role, text_line
from bot.layout.shorten import LINE_WIDTH
from bot.models import Answer, Excerpt, Person
from bot.text.formatting import ago, counted

UNSURE = "I am not sure that this answers your question."

_SHORT_NOTICE_WIDTH = 3 * LINE_WIDTH


def title(answer: Answer) -> str:
    """Describes an answer for a notification."""
    return f"{counted(len(answer.excerpts), 'excerpt')} from past reviews"


def subject(answer: Answer) -> str:
    """Returns what was searched for, without the backticks that it was typed with."""
    return answer.subject.replace("`", "")


def notices(answer: Answer) -> list[Element]:
    """Says whether the answer is unsure, and gives its notice."""
    sentences = []
    if answer.excerpts and not answer.confident:
        sentences.append(UNSURE)
    if answer.notice:
        sentences.append(answer.notice)
    if not sentences:
        return []
    text = " ".join(sentences)
    if not answer.excerpts:
        return [text_line(text, Role.NOTICE)]
    return [Line([Label(text, short_text=labels.clipped(text, _SHORT_NOTICE_WIDTH))], Role.NOTICE)]


def last_sync(answer: Answer) -> list[Element]:
    """Says how fresh the answer is, if its projects are followed."""
    if not answer.synced_at:
        return []
    return [text_line(f"Synced {ago(answer.synced_at)}", Role.FOOTNOTE)]


def person_of(excerpt: Excerpt, answer: Answer) -> Person | None:
    """Returns the reviewer whom an answer to "who knows" recommends with this excerpt."""
    if answer.kind != "who":
        return None
    return next((person for person in answer.people if person.author == excerpt.author), None)
