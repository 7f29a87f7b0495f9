"""Draws pages as Slack messages and as App Home, with their buttons and within Slack's limits."""

import html
from dataclasses import dataclass

from bot.chat import buttons
from bot.chat.messages import Button, ChatPage, plain_page
from bot.layout.elements import Element, Section
from bot.layout.labels import clipped, single_line
from bot.slack.views import rich_text
from bot.slack.views.rich_text import Json

Blocks = list[Json]

_DIVIDER = {"type": "divider"}
# Slack takes 50 blocks a message, and has refused about 13,000 characters. These limits are
# for a layout's body, and leave room for what stands around it.
_MOST_BODY_BLOCKS, _MOST_BODY_CHARACTERS = 40, 10_000
_LONGEST_LABEL = 75


@dataclass
class Post:
    """A message's blocks, and the text of its notification."""

    notification: str
    blocks: Blocks


def page_post(page: ChatPage, footnote: str = "") -> Post:
    """Returns a page as one message, with the footnote in small print below."""
    layout = page.layout
    blocks: Blocks = []
    if page.shared_by:
        mention = {"type": "user", "user_id": page.shared_by}
        blocks += rich_text.paragraph([rich_text.text("Shared by "), mention])
    blocks += rich_text.draw(layout.header)
    blocks += _body(layout.body, page.thread_buttons)
    if page.to_copy:
        blocks += rich_text.unclipped_code(page.to_copy)

    closing = [block for section in layout.related for block in _section(section, None)]
    closing += _row(page.buttons)
    has_dividers = any(section.is_set_apart for section in layout.body)
    if layout.related or (closing and has_dividers):
        blocks.append(_DIVIDER)
    blocks += closing + rich_text.draw(layout.footer) + rich_text.small_print(footnote)
    # Unlike rich text, a notification is read as markup.
    return Post(html.escape(layout.title, quote=False), blocks)


def plain_post(words: str) -> Post:
    """Returns a message that shows the words as they are."""
    return page_post(plain_page(words, outcome=""))


def home_post(pages: dict[str, ChatPage]) -> Post:
    """Returns App Home: each page under its heading."""
    blocks: Blocks = []
    for heading, page in pages.items():
        blocks.append({"type": "header", "text": {"type": "plain_text", "text": heading}})
        blocks += page_post(page).blocks
    return Post("App Home", blocks)


def _body(sections: list[Section], thread_buttons: dict[int, Button]) -> Blocks:
    """Draws the sections that fit, leaving out those farthest from the focus or from the top."""
    drawn = [_section(each, thread_buttons.get(number)) for number, each in enumerate(sections)]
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


def _section(section: Section, button: Button | None) -> Blocks:
    blocks: Blocks = [_DIVIDER] if section.is_set_apart else []
    if button:
        return blocks + _with_button(section.elements, button)
    return blocks + rich_text.draw(section.elements)


def _with_button(elements: list[Element], button: Button) -> Blocks:
    """Draws a remark with a button beside the first line that can have it, or else below."""
    row = _row([button])
    for number, element in enumerate(elements):
        text = rich_text.line_as_markup(element)
        if row and text:
            beside = {"type": "section", "text": text, "accessory": row[0]["elements"][0]}
            above, below = elements[:number], elements[number + 1 :]
            return [*rich_text.draw(above), beside, *rich_text.draw(below)]
    return rich_text.draw(elements) + row


def _row(shown: list[Button]) -> Blocks:
    elements = []
    for number, button in enumerate(shown):
        # An action's id may stand only once in a row.
        action = f"{button.action}_{number}" if button.action == buttons.CHOICE else button.action
        label = clipped(single_line(button.label), _LONGEST_LABEL)
        text = {"type": "plain_text", "text": label, "emoji": False}
        if len(button.value) <= buttons.LONGEST_VALUE:
            elements.append(
                {"type": "button", "action_id": action, "text": text, "value": button.value}
            )
    return [{"type": "actions", "elements": elements}] if elements else []
