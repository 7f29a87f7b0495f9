"""Draws layouts as Slack messages and as App Home: adds the buttons, and keeps Slack's limits."""

import html
from collections.abc import Sequence

from bot.layout.answer import answer_layout, brief_layout, help_layout, remark_layout, thread_layout
from bot.layout.elements import Element, Layout, Section, text_line
from bot.models import Answer, Citation, Excerpt
from bot.slack import buttons, rich_text
from bot.slack.delivery import Blocks, Message
from bot.slack.manifest import COMMAND
from bot.slack.markup import line_as_markup

_DIVIDER = {"type": "divider"}
# Slack takes 50 blocks a message, and has refused about 13,000 characters. These limits are
# for a layout's body, and leave room for what stands around it.
_MOST_BODY_BLOCKS, _MOST_BODY_CHARACTERS = 40, 10_000
_FOLLOW_UP_HINT = (
    'Go on with "more", "why?", "the second one" or "anything newer?". Paste a diff to check it. '
    '"default PROJECT" makes a channel search that first, and "i am HANDLE" says who you are.'
)


def plain_message(words: str, row: dict[str, str] | None = None) -> Message:
    """Returns a message that shows the words as they are, and the buttons of `row` below."""
    shown = rich_text.paragraph([rich_text.text(words)])
    return Message(_escaped(words), shown + buttons.actions(row or {}))


def help_message(command: str = COMMAND, examples: Sequence[str] = ()) -> Message:
    """Returns the help, which names `command` as the way to ask."""
    how_to_ask = f"Ask with {command}, in a direct message, or by mentioning me:"
    return draw(help_layout(how_to_ask, _FOLLOW_UP_HINT, examples))


def answer_message(answer: Answer, row: dict[str, str], *, shared_by: str | None = None) -> Message:
    """Returns an answer, with a Thread button on each excerpt and the buttons of `row` below."""
    return draw(answer_layout(answer), row, has_thread_buttons=True, shared_by=shared_by)


def choice_message(answer: Answer, values: dict[str, str]) -> Message:
    """Returns the question which review is meant, with a button for each choice in `values`."""
    shown = draw(answer_layout(answer)).blocks + buttons.choices(values)
    if len(answer.choices) > len(values):
        others = len(answer.choices) - len(values)
        shown += rich_text.small_print(f"For one of {others} more, type its project.")
    return Message("Which review do you mean", shown)


def thread_message(
    answer: Answer, focus: Excerpt, *, can_share: bool, can_mark: bool = False
) -> Message:
    """Returns the thread around `focus`, with buttons to copy, share and mark that remark."""
    names = [buttons.COPY]
    if can_share:
        names.insert(0, buttons.SHARE_REMARK)
    if can_mark:
        names += [buttons.MARK_RULE, buttons.MARK_OUTDATED, buttons.CLEAR_MARK]
    return draw(thread_layout(answer, focus), dict.fromkeys(names, buttons.comment_value(focus)))


def quotation_message(markdown: str) -> Message:
    """Returns Markdown in a block of code, from which it can be copied as it is."""
    # Not `rich_text.text`, which would clip the link off the end.
    code = {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": markdown}]}
    shown = rich_text.small_print("Copy this into a review:")
    return Message("A quotation to copy", [*shown, {"type": "rich_text", "elements": [code]}])


def remark_message(answer: Answer, focus: Excerpt, shared_by: str) -> Message:
    """Returns one remark of a thread, under the name of the user who shares it."""
    return draw(remark_layout(answer, focus), shared_by=shared_by)


def home(holdings: list[str], recurring: Answer, examples: Sequence[str] = ()) -> Blocks:
    """Returns App Home: a line for each project, the help, and the recurring advice in brief."""
    blocks = [_header("What I know"), *rich_text.draw([text_line(line) for line in holdings])]
    blocks += [_header("How to ask"), *help_message(examples=examples).blocks]
    advice = draw(brief_layout(recurring)).blocks
    if advice:
        blocks += [_header("What reviewers keep saying"), *advice]
    return blocks


def draw(
    layout: Layout,
    row: dict[str, str] | None = None,
    *,
    has_thread_buttons: bool = False,
    shared_by: str | None = None,
) -> Message:
    """Returns a layout as one message.

    `row` maps each button below the message to its value. `shared_by` is a Slack user's id.
    """
    blocks: Blocks = []
    if shared_by:
        mention = {"type": "user", "user_id": shared_by}
        blocks += rich_text.paragraph([rich_text.text("Shared by "), mention])
    blocks += rich_text.draw(layout.header)
    blocks += _body(layout.body, has_thread_buttons)

    closing: Blocks = []
    for section in layout.related:
        closing += _section(section, has_thread_buttons)
    closing += buttons.actions(row or {})
    has_dividers = any(section.is_set_apart for section in layout.body)
    if layout.related or (closing and has_dividers):
        blocks.append(_DIVIDER)
    blocks += closing
    blocks += rich_text.draw(layout.footer)
    return Message(_escaped(layout.title), blocks)


def _body(sections: list[Section], has_thread_buttons: bool) -> Blocks:
    """Draws the sections that fit, leaving out those farthest from the focus or from the top."""
    drawn = [_section(section, has_thread_buttons) for section in sections]
    focused = [number for number, section in enumerate(sections) if section.is_focus]
    kept = _fitting_around(drawn, focused[0] if focused else 0)

    blocks: Blocks = []
    left_out = len(drawn) - len(kept)
    if left_out and focused:
        blocks += rich_text.small_print(f"{left_out} did not fit: follow the link.")
    elif left_out:
        blocks += rich_text.small_print(f"{left_out} more did not fit.")
    for section_blocks in kept:
        blocks += section_blocks
    return blocks


def _fitting_around(sections: list[Blocks], focus: int) -> list[Blocks]:
    first, last = 0, len(sections) - 1
    block_count = sum(map(len, sections))
    characters = rich_text.length(sections)
    while first < last and (block_count > _MOST_BODY_BLOCKS or characters > _MOST_BODY_CHARACTERS):
        if focus - first > last - focus:
            dropped = sections[first]
            first += 1
        else:
            dropped = sections[last]
            last -= 1
        block_count -= len(dropped)
        characters -= rich_text.length(dropped)
    return sections[first : last + 1]


def _section(section: Section, has_thread_button: bool) -> Blocks:
    blocks: Blocks = []
    if section.is_set_apart:
        blocks.append(_DIVIDER)
    if has_thread_button and section.citation:
        return blocks + _with_thread_button(section.elements, section.citation)
    return blocks + rich_text.draw(section.elements)


def _with_thread_button(elements: list[Element], cited: Citation) -> Blocks:
    """Draws a remark with Thread beside the first line that can have it, or else below."""
    row = buttons.actions({buttons.THREAD: buttons.comment_value(cited)})
    for number, element in enumerate(elements):
        text = line_as_markup(element)
        if row and text:
            beside = {"type": "section", "text": text, "accessory": row[0]["elements"][0]}
            above, below = elements[:number], elements[number + 1 :]
            return [*rich_text.draw(above), beside, *rich_text.draw(below)]
    return rich_text.draw(elements) + row


def _header(words: str) -> rich_text.Json:
    return {"type": "header", "text": {"type": "plain_text", "text": words}}


def _escaped(words: str) -> str:
    """Escapes a notification, which unlike rich text is read as markup."""
    return html.escape(words, quote=False)
