"""How answers, threads, help and App Home look."""

from bot.answers import wording
from bot.models import Answer, Excerpt
from bot.slack import buttons
from bot.slack.client import Blocks, Message
from bot.slack.rich_text import (
    Element,
    block,
    clipped,
    length,
    lines,
    part,
    small_print,
    styled,
    text,
)
from bot.text.spans import blocks_of, one_line, tidy_code

_DIVIDER: Blocks = [{"type": "divider"}]
_CODE_LINES, _CODE_WIDTH = 4, 80
_MOST_CHARACTERS, _MOST_BLOCKS = 10_000, 40
_EXAMPLES = {
    "what did reviewers say about error handling?": "a subject",
    "retries from:ana in src/api since 2024": "narrowed down",
    "src/api/client.py": "a file, a folder, or a review's number",
    "who knows about caching?": "whom to talk to",
    "what do reviewers keep saying?": "the unwritten style guide",
}


def plain_message(words: str) -> Message:
    escaped = words.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return Message(escaped, block(part("section", [text(words)])))


def help_message(command: str = "/precedent") -> Message:
    return Message("How to ask Precedent", _help(command))


def _help(command: str) -> Blocks:
    opening = (
        "I quote what reviewers said in past code reviews. "
        f"Ask with {command}, in a direct message, or by mentioning me:"
    )
    examples = [
        [text("• "), text(asked, code=True), text(f"  {why}")] for asked, why in _EXAMPLES.items()
    ]
    closing = 'In a direct message or a thread, go on with "more", "only from ana" or "since 2024".'
    return block(lines([[text(opening)], *examples])) + small_print(closing)


def answer_message(answer: Answer, row: dict[str, str], *, shared_by: str | None = None) -> Message:
    """`row` has the values of the buttons under the answer."""
    blocks = _shared_by(shared_by)
    if answer.excerpts:
        blocks += block(part("section", [text(clipped(answer.subject, 200), bold=True)]))
        blocks += small_print(answer.summary)
    else:
        blocks += block(part("section", [text(answer.summary)]))
    blocks += block(part("section", [text(answer.notice or "", italic=True)]))
    for excerpt in answer.excerpts:
        blocks += _DIVIDER + _excerpt(excerpt, answer)
        blocks += buttons.actions({buttons.THREAD: buttons.comment_value(excerpt)})
    closing = _changes(answer) + _people(answer) + buttons.actions(row)
    blocks += (_DIVIDER if closing else []) + closing
    blocks += small_print(f"Synced {wording.ago(answer.synced_at)}" if answer.synced_at else "")
    found = f"{wording.counted(len(answer.excerpts), 'excerpt')} from past reviews"
    return Message(found if answer.excerpts else "I found nothing", blocks)


def thread_message(answer: Answer, focus: Excerpt, *, can_share: bool) -> Message:
    turns = [_turn(excerpt, excerpt is focus) for excerpt in answer.excerpts]
    first, place, end = 0, answer.excerpts.index(focus), len(turns)
    while length(turns[first:end]) > _MOST_CHARACTERS or end - first > _MOST_BLOCKS:
        first, end = (first + 1, end) if place - first > end - 1 - place else (first, end - 1)
    blocks = block(lines([_source(focus, answer)]), _code(answer.excerpts[0].code, 8))
    left_out = len(turns) - (end - first)
    blocks += small_print(
        answer.summary + (f". {left_out} did not fit: follow the link." if left_out else "")
    )
    blocks += [each for turn in turns[first:end] for each in turn]
    blocks += buttons.actions(
        {buttons.SHARE_REMARK: buttons.comment_value(focus)} if can_share else {}
    )
    return Message("A review thread", blocks)


def remark_message(answer: Answer, focus: Excerpt, shared_by: str) -> Message:
    remark = focus.model_copy(update={"code": answer.excerpts[0].code})
    return Message("A remark from a past review", _shared_by(shared_by) + _excerpt(remark, answer))


def home(holdings: list[str], recurring: Answer) -> Blocks:
    blocks = _heading("What I know") + block(lines([[text(line)] for line in holdings]))
    blocks += _heading("How to ask") + _help("/precedent")
    if recurring.excerpts:
        blocks += _heading("What reviewers keep saying")
        for excerpt in recurring.excerpts:
            brief = excerpt.model_copy(update=dict.fromkeys(["code", "reply", "last_word"]))
            blocks += _excerpt(brief, recurring) + _DIVIDER
    return blocks


def _heading(words: str) -> Blocks:
    return [{"type": "header", "text": {"type": "plain_text", "text": words}}]


def _shared_by(user: str | None) -> Blocks:
    mention: Element = {"type": "user", "user_id": user}
    return block(part("section", [text("Shared by "), mention])) if user else []


def _byline(excerpt: Excerpt) -> list[Element]:
    notes = "".join(f" · {note}" for note in wording.about(excerpt))
    newest = [text(" · "), text("newest", bold=True)] if excerpt.newest else []
    return [text(clipped(wording.speaker(excerpt), 80), bold=True), text(notes), *newest]


def _words(excerpt: Excerpt, marks: list[str]) -> list[Element]:
    return [
        part("preformatted", [text(each.code)]) if each.code else part("quote", styled(each.spans))
        for each in blocks_of(excerpt.text, marks)
    ]


def _code(hunk: str | None, count: int) -> Element:
    rows = tidy_code(hunk, count).split("\n") if hunk else []
    return part("preformatted", [text("\n".join(clipped(row, _CODE_WIDTH) for row in rows))])


def _source(excerpt: Excerpt, answer: Answer) -> list[Element]:
    notes = wording.source_notes(excerpt, answer, is_short=True)
    label = wording.review_label(excerpt.review, excerpt.review_title, 50)
    return [text(label, excerpt.url), text(clipped("".join(f" · {note}" for note in notes), 200))]


def _excerpt(excerpt: Excerpt, answer: Answer) -> Blocks:
    above = [[text(excerpt.theme, bold=True)] if excerpt.theme else [], _byline(excerpt)]
    for person in answer.people if answer.kind == "who" else []:
        if person.author == excerpt.author:
            above = [
                [
                    text(clipped(person.author, 80), bold=True),
                    text(f" · {wording.activity(person)}"),
                ]
            ]
    if answered := excerpt.in_reply_to:
        lead_in = text(f"Answering {clipped(wording.speaker(answered), 80)}: ", italic=True)
        above.append([lead_in, text("“"), *styled(one_line(answered.text)), text("”")])
    below = [
        [text(clipped(lead_in, 120) + "“"), *styled(one_line(reply.text)), text("”")]
        for lead_in, reply in wording.voices(excerpt)
    ]
    if repeats := wording.repeats(excerpt):
        below.append([text(repeats)])
        for number, cited in enumerate(wording.repeat_links(excerpt, 4)):
            label = clipped(cited.review or cited.author or "link", 30)
            below[-1] += [text(", " if number else ": "), text(label, cited.url)]
    below.append(_source(excerpt, answer))
    return block(
        lines(above), *_words(excerpt, answer.marks), _code(excerpt.code, _CODE_LINES), lines(below)
    )


def _turn(excerpt: Excerpt, is_focus: bool) -> Blocks:
    byline = [*_byline(excerpt), text(" · "), text("link", excerpt.url)]
    pointer = [text(" ← this remark", italic=True)] if is_focus else []
    return block(lines([byline + pointer]), *_words(excerpt, []))


def _changes(answer: Answer) -> Blocks:
    rows = [
        [
            text(wording.review_label(change.review, change.title, 90), change.url),
            text(f" · {wording.outcome(change)}" if wording.outcome(change) else ""),
        ]
        for change in answer.changes
    ]
    return (
        block(lines([[text(wording.changes_heading(answer.changes), bold=True)], *rows]))
        if rows
        else []
    )


def _people(answer: Answer) -> Blocks:
    if answer.kind == "who" or not answer.people:
        return []
    rows = [
        [text(clipped(p.author, 80), p.url), text(f" · {wording.activity(p)}")]
        for p in answer.people
    ]
    return block(lines([[text("Who reviews it now:", bold=True)], *rows]))
