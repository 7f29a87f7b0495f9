"""Words the names, dates and counts that stand around an excerpt, and an answer's notices."""

import re
from collections.abc import Iterable, Sequence
from datetime import date

from bot.layout.elements import Element, Label, Line, Role, text_line
from bot.layout.shorten import LINE_WIDTH
from bot.models import Answer, Change, Excerpt, MarkedRemark, Person, Reply
from bot.text.formatting import ago, counted, month, years
from bot.text.spans import printable

SEPARATOR = " · "
WHO_REVIEWS = "Who reviews it now:"
_OUTCOMES = {"merged": "merged", "closed": "closed unmerged", "open": "open"}
_LINE_BREAK_OR_TAB = re.compile("[\n\t\u2028\u2029]")
_SLACK_USER_ID = re.compile(r"(?:<@)?([UW](?=[A-Z]*\d)[A-Z\d]+)>?")
_LONGEST_NAME = 40
UNSURE = "I am not sure that this answers your question."
_SHORT_NOTICE_WIDTH = 3 * LINE_WIDTH


def clipped(text: str, length: int) -> str:
    """Returns at most `length` printable characters, ending in "…" if some were cut."""
    text = printable(text)
    if len(text) <= length:
        return text
    return text[: length - 1] + "…"


def single_line(text: str) -> str:
    """Returns the text printable and on one line, so that a name cannot forge a line of its own."""
    return _LINE_BREAK_OR_TAB.sub(" ", printable(text))


def trailing(notes: Iterable[str]) -> str:
    """Returns " · a · b", to follow a name. Empty notes are left out."""
    return "".join(SEPARATOR + note for note in notes if note)


def person_name(author: str | None) -> str:
    """Returns a name of readable length, or "unknown"."""
    return clipped(author or "unknown", _LONGEST_NAME)


def speaker(comment: Excerpt | Reply) -> str:
    """Returns who wrote a comment, and says so if they also wrote the change."""
    name = person_name(comment.author)
    if comment.by_review_author:
        return f"{name} (author)"
    return name


def byline_notes(excerpt: Excerpt) -> list[str]:
    """Returns a remark's date, and whether it is only known as quoted."""
    notes = []
    if excerpt.created_at:
        notes.append(month(excerpt.created_at))
    if excerpt.quoted:
        notes.append("as quoted by another")
    return notes


def standing(excerpt: Excerpt) -> str:
    """Returns "the rule, marked by ana in Mar 2026" or "marked outdated", or nothing."""
    if not excerpt.standing:
        return ""
    if excerpt.standing == "outdated":
        return "marked outdated"
    return f"the rule, {marking(excerpt)}"


def marking(remark: Excerpt | MarkedRemark) -> str:
    """Returns "marked by ana in Mar 2026"."""
    label = f"marked by {_maintainer(remark.marked_by)}"
    if remark.marked_at:
        label += f" in {month(remark.marked_at)}"
    return label


def reach(remark: MarkedRemark) -> str:
    """Says how many remarks a mark as outdated covers, and how many came too late for that."""
    if remark.covered_by:
        return f"It is still outdated, by the mark on {remark.covered_by}"
    if remark.standing != "outdated":
        return ""
    end = f"before {remark.covers_before}" if remark.covers_before else "up to its date"
    text = f"The mark covers {counted(remark.covers, 'other remark')} with the same point, {end}."
    if remark.later:
        text += f" It leaves out {counted(remark.later, 'later one')}."
    return text


def is_same_month(day: date, other: date | None) -> bool:
    """Returns whether two dates would be written alike."""
    return other is not None and month(day) == month(other)


def outcome(state: str | None) -> str:
    """Returns "merged", "closed unmerged" or "open", or nothing if the state is unknown."""
    return _OUTCOMES.get(state or "", "")


def dated_outcome(change: Change) -> str:
    """Returns "merged Nov 2025", or as much of that as is known."""
    if not change.closed_at:
        return outcome(change.state)
    return f"{outcome(change.state)} {month(change.closed_at)}".strip()


def location(path: str | None, line: int | None) -> str:
    """Returns "src/pay.py:88", or as much of that as is known."""
    if path and line:
        return f"{path}:{line}"
    return path or ""


def repeats(excerpt: Excerpt) -> str:
    """Returns "Also in 3 other reviews, by 2 people, 2024" for a remark that has repeats."""
    if not excerpt.other_reviews and len(excerpt.repeats) == 1:
        return "Repeated once in this review"
    if not excerpt.other_reviews:
        return f"Repeated {len(excerpt.repeats):,} times in this review"
    facts = [
        f"Also in {counted(excerpt.other_reviews, 'other review')}",
        f"by {counted(excerpt.repeated_by, 'person', 'people')}",
    ]
    dates = [cited.created_at for cited in [excerpt, *excerpt.repeats] if cited.created_at]
    if dates:
        facts.append(years(min(dates), max(dates)))
    return ", ".join(facts)


def last_word_lead_in(last_word: Reply, replies_between: int) -> str:
    """Returns "↳ 2 more, then ana, last: "."""
    if replies_between:
        return f"↳ {replies_between} more, then {speaker(last_word)}, last: "
    return f"↳ {speaker(last_word)}, last: "


def changes_heading(changes: Sequence[Change]) -> str:
    """Returns the heading above the changes that are on the subject."""
    if len(changes) == 1:
        return "A change on this subject:"
    return "Changes on this subject:"


def activity(person: Person) -> str:
    """Returns "12 reviews, last seen Mar 2026"."""
    reviews = counted(person.reviews, "review")
    if person.last_seen:
        return f"{reviews}, last seen {month(person.last_seen)}"
    return reviews


def title(answer: Answer) -> str:
    """Describes an answer for a notification."""
    return f"{counted(len(answer.excerpts), 'excerpt')} from past reviews"


def subject(answer: Answer) -> str:
    """Returns what was searched for, without the backticks that it was typed with."""
    return answer.subject.replace("`", "")


def staleness(last_given: date) -> str:
    """Says since when nobody has given some advice."""
    return f"Old advice: last given in {month(last_given)}. It may no longer hold."


def notice_text(answer: Answer) -> str:
    """Says whether the answer is stale or unsure, and gives its notice."""
    sentences = [staleness(answer.last_given)] if answer.last_given else []
    if answer.excerpts and not answer.confident:
        sentences.append(UNSURE)
    if answer.notice:
        sentences.append(answer.notice)
    return " ".join(sentences)


def notices(answer: Answer) -> list[Element]:
    """Shows an answer's notices, if it has any."""
    text = notice_text(answer)
    if not text:
        return []
    if not answer.excerpts:
        return [text_line(text, Role.NOTICE)]
    return [Line([Label(text, short_text=clipped(text, _SHORT_NOTICE_WIDTH))], Role.NOTICE)]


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


def _maintainer(marked_by: str | None) -> str:
    # A mention would notify them each time that the rule is shown.
    user_id = _SLACK_USER_ID.fullmatch(marked_by or "")
    if user_id:
        return person_name(f"Slack user {user_id[1]}")
    return person_name(marked_by or "a maintainer")
