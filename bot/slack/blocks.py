"""Draws layouts as Slack messages and as App Home: adds the buttons, and keeps Slack's limits."""

import html

from bot.layout.answer import answer_layout, brief_layout, remark_layout, thread_layout
from bot.layout.elements import Layout, Section, text_line
from bot.layout.help import help_layout
from bot.models import Answer, Excerpt
from bot.slack import buttons, rich_text
from bot.slack.delivery import Blocks, Message

_DIVIDER = {"type": "divider"}
# Slack takes 50 blocks a message, and has refused about 13,000 characters. These limits are
# for a layout's body, and leave room for what stands around it.
_MOST_BODY_BLOCKS, _MOST_BODY_CHARACTERS = 40, 10_000
_FOLLOW_UP_HINT = (
    'In a direct message or a thread, go on with "more", "only from ana" or "since 2024".'
)


def plain_message(words: str) -> Message:
    """Returns a message that shows the words as they are."""
    return Message(_escaped(words), rich_text.paragraph([rich_text.text(words)]))


def help_message(command: str = "/precedent") -> Message:
    """Returns the help, which names `command` as the way to ask."""
    how_to_ask = f"Ask with {command}, in a direct message, or by mentioning me:"
    return draw(help_layout(how_to_ask, _FOLLOW_UP_HINT))


def answer_message(answer: Answer, row: dict[str, str], *, shared_by: str | None = None) -> Message:
    """Returns an answer, with a Thread button on each excerpt and the buttons of `row` below."""
    return draw(answer_layout(answer), row, has_thread_buttons=True, shared_by=shared_by)


def thread_message(answer: Answer, focus: Excerpt, *, can_share: bool) -> Message:
    """Returns the thread around `focus`, with a button to share that remark if `can_share`."""
    row = {}
    if can_share:
        row[buttons.SHARE_REMARK] = buttons.comment_value(focus)
    return draw(thread_layout(answer, focus), row)


def remark_message(answer: Answer, focus: Excerpt, shared_by: str) -> Message:
    """Returns one remark of a thread, under the name of the user who shares it."""
    return draw(remark_layout(answer, focus), shared_by=shared_by)


def home(holdings: list[str], recurring: Answer) -> Blocks:
    """Returns App Home: a line for each project, the help, and the recurring advice in brief."""
    blocks = [_header("What I know"), *rich_text.draw([text_line(line) for line in holdings])]
    blocks += [_header("How to ask"), *help_message().blocks]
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
    blocks += rich_text.draw(section.elements)
    if has_thread_button and section.citation:
        blocks += buttons.actions({buttons.THREAD: buttons.comment_value(section.citation)})
    return blocks


def _header(words: str) -> rich_text.Json:
    return {"type": "header", "text": {"type": "plain_text", "text": words}}


def _escaped(words: str) -> str:
    """Escapes a notification, which unlike rich text is read as markup."""
    return html.escape(words, quote=False)
