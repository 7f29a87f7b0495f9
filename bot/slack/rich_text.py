"""Block Kit's rich text, in which text is literal: it cannot format, link or notify by itself."""

from typing import Any

from bot import links
from bot.text.spans import Span, printable

Element = dict[str, Any]

_LONGEST_TEXT = 700


def clipped(text: str, length: int) -> str:
    text = printable(text)
    return text if len(text) <= length else text[: length - 1] + "…"


def text(words: str, url: str | None = None, **styles: bool) -> Element:
    element: Element = {"type": "text", "text": clipped(words, _LONGEST_TEXT)}
    if url and links.is_linkable(url):
        element |= {"type": "link", "url": url}
    if style := {name: True for name, is_on in styles.items() if is_on}:
        element["style"] = style
    return element


def styled(spans: list[Span]) -> list[Element]:
    return [
        text(
            s.text, s.url, bold=s.is_marked, italic=s.is_italic, strike=s.is_struck, code=s.is_code
        )
        for s in spans
    ]


def part(kind: str, elements: list[Element]) -> Element:
    """`kind` is "section", "quote" or "preformatted"."""
    return {"type": f"rich_text_{kind}", "elements": [e for e in elements if e.get("text") != ""]}


def lines(rows: list[list[Element]]) -> Element:
    joined = [element for row in rows if row for element in [text("\n"), *row]]
    return part("section", joined[1:])


def block(*parts: Element) -> list[Element]:
    """Slack refuses anything empty, so an empty block is no block."""
    filled = [each for each in parts if each["elements"]]
    return [{"type": "rich_text", "elements": filled}] if filled else []


def small_print(words: str) -> list[Element]:
    note = {"type": "plain_text", "text": clipped(words, _LONGEST_TEXT), "emoji": False}
    return [{"type": "context", "elements": [note]}] if words else []


def length(value: object) -> int:
    """How many characters these blocks show."""
    if isinstance(value, dict):
        shown = value.get("text")
        return len(shown) if isinstance(shown, str) else sum(map(length, value.values()))
    return sum(map(length, value)) if isinstance(value, list) else 0
