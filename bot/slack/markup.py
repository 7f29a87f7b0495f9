"""Writes a line of rich text as Slack's markup, for the one place that takes no rich text.

A button can stand beside a section, but not beside rich text. Markup has no way to escape its own
signs, so a line that holds any is not written.
"""

import re

from bot.layout.elements import Element, InlineQuote, Line
from bot.slack import rich_text
from bot.slack.rich_text import Json

# An underscore within a word is no sign. A pair of colons may be an emoji.
_SIGN = re.compile(r"[*~`<>|\n]|(?<![^\W_])[_@]|_(?![^\W_])|:[\w+'-]+:")
_WEB_ADDRESS = re.compile(r"https?://[^<>|\s]+")
_LONGEST_MARKUP = 3000


def line_as_markup(element: Element) -> Json | None:
    """Returns a text object that shows exactly a line's words and links, or None if none can.

    A quotation is never written as markup.
    """
    if not isinstance(element, Line) or any(isinstance(p, InlineQuote) for p in element.parts):
        return None
    match rich_text.draw([element]):
        case [{"type": "rich_text", "elements": [{"elements": list(nodes)}]}]:
            return _text_object(nodes)
    return None


def _text_object(nodes: list[Json]) -> Json | None:
    if _SIGN.search("".join(node["text"] for node in nodes)):
        return None
    written = ""
    for node in nodes:
        if _SIGN.search(node["text"]):
            return None
        if node["type"] == "link" and not _WEB_ADDRESS.fullmatch(node["url"]):
            return None
        written += _node_as_markup(node)
    if not written.strip() or len(written) > _LONGEST_MARKUP:
        return None
    # Unless it is verbatim, Slack finds links and mentions in the words.
    return {"type": "mrkdwn", "text": written, "verbatim": True}


def _node_as_markup(node: Json) -> str:
    words: str = node["text"]
    written = words
    if node["type"] == "link":
        written = f"<{node['url']}|{words}>"
    written = written.replace("&", "&amp;")
    if node.get("style", {}).get("bold") and words == words.strip():
        return f"*{written}*"
    return written
