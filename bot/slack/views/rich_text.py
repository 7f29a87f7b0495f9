"""Draws a layout's elements as Block Kit's rich text.

Rich text is literal: it cannot format, link or notify by itself. Slack refuses a whole message
for one empty or overlong text, so every text is clipped here, and whatever is empty is left out.
"""

import re
from typing import Any

from bot import links
from bot.layout.addresses import honest_links, titled_link
from bot.layout.elements import Code, Element, InlineQuote, Label, Line, Links, Part, Quote, Role
from bot.layout.labels import clipped, single_line
from bot.text.spans import Span, printable

Json = dict[str, Any]

_LONGEST_TEXT = 700
_CODE_LINES, _CODE_WIDTH = 8, 80
_SMALL_PRINT_ROLES = (Role.CAPTION, Role.FOOTNOTE)
_BOLD_ROLES = (Role.HEADING, Role.SUBHEADING)
# An underscore within a word is no sign. A pair of colons may be an emoji.
_SIGN = re.compile(r"[*~`<>|\n]|(?<![^\W_])[_@]|_(?![^\W_])|:[\w+'-]+:")
_WEB_ADDRESS = re.compile(r"https?://[^<>|\s]+")
_LONGEST_MARKUP = 3000


def draw(elements: list[Element]) -> list[Json]:
    """Returns the blocks that show these elements. Neighbours share a block where they can."""
    blocks = []
    run: list[Element] = []
    for element in elements:
        if isinstance(element, Line) and element.role in _SMALL_PRINT_ROLES:
            blocks += _block(_containers(run))
            blocks += small_print("".join(node["text"] for node in _line(element)))
            run = []
        else:
            run.append(element)
    return blocks + _block(_containers(run))


def text(words: str, url: str | None = None, **styles: bool) -> Json:
    """Returns a piece of literal text, which is a link if `url` is a web or mail address."""
    node: Json = {"type": "text", "text": clipped(words, _LONGEST_TEXT)}
    if url and links.is_linkable(url) and url == printable(url):
        node |= {"type": "link", "url": url}
    style = {name: True for name, is_on in styles.items() if is_on}
    if style:
        node["style"] = style
    return node


def paragraph(nodes: list[Json]) -> list[Json]:
    """Returns a block that shows these pieces of text, or no block if they are empty."""
    return _block([_container("section", nodes)])


def small_print(words: str) -> list[Json]:
    """Returns a block of small plain text, or no block if the words are empty."""
    shown = clipped(words, _LONGEST_TEXT)
    if not shown:
        return []
    return [
        {"type": "context", "elements": [{"type": "plain_text", "text": shown, "emoji": False}]}
    ]


def unclipped_code(code: str) -> list[Json]:
    """Returns a block of code that can be copied whole."""
    return _block([_container("preformatted", [{"type": "text", "text": code}])])


def length(value: object) -> int:
    """Counts the characters that a block, or a list of blocks, shows."""
    if isinstance(value, list):
        return sum(map(length, value))
    if not isinstance(value, dict):
        return 0
    if isinstance(value.get("text"), str):
        return len(value["text"])
    return sum(map(length, value.values()))


def line_as_markup(element: Element) -> Json | None:
    """Returns a line in Slack's markup, since a button cannot stand beside rich text.

    Markup cannot escape its own signs, so a line that has any gives None. So does a quotation.
    """
    if not isinstance(element, Line) or any(isinstance(p, InlineQuote) for p in element.parts):
        return None
    match draw([element]):
        case [{"type": "rich_text", "elements": [{"elements": list(nodes)}]}]:
            return _text_object(nodes)
    return None


def _block(containers: list[Json]) -> list[Json]:
    filled = [container for container in containers if container["elements"]]
    if not filled:
        return []
    return [{"type": "rich_text", "elements": filled}]


def _container(kind: str, nodes: list[Json]) -> Json:
    """Returns a "section", a "quote" or a "preformatted" that holds these pieces of text."""
    return {"type": f"rich_text_{kind}", "elements": _without_empty(nodes)}


def _without_empty(nodes: list[Json]) -> list[Json]:
    return [node for node in nodes if node.get("text") != ""]


def _containers(elements: list[Element]) -> list[Json]:
    containers: list[Json] = []
    for element in elements:
        match element:
            case Line():
                _add_line(containers, _line(element))
            case Quote():
                containers += _quote(element)
            case Code():
                containers.append(_code(element))
    return containers


def _add_line(containers: list[Json], nodes: list[Json]) -> None:
    """Adds a line to the last container if that holds lines, and else to a new one."""
    if not nodes:
        return
    if containers and containers[-1]["type"] == "rich_text_section":
        containers[-1]["elements"] += [text("\n"), *nodes]
    else:
        containers.append(_container("section", nodes))


def _quote(quote: Quote) -> list[Json]:
    containers = []
    for block in quote.blocks:
        if block.code:
            containers.append(_container("preformatted", [text(block.code)]))
        else:
            containers.append(_container("quote", _words(block.spans)))
    return containers


def _code(code: Code) -> Json:
    *earlier, commented = code.lines[-_CODE_LINES:]
    context = "".join(clipped(line, _CODE_WIDTH) + "\n" for line in earlier)
    return _container("preformatted", [text(context), text(commented)])


def _line(line: Line) -> list[Json]:
    nodes = []
    for part in line.parts:
        nodes += _part(part, line.role)
    return _without_empty(nodes)


def _part(part: Part, role: Role) -> list[Json]:
    match part:
        case Label():
            return _label(part, role)
        case InlineQuote():
            return [text("“"), *_words(part.spans), text("”")]
        case Links():
            nodes = []
            separator = part.separator
            for label in part.labels:
                nodes += [text(separator), *_label(label, role)]
                separator = ", "
            return nodes


def _label(label: Label, role: Role) -> list[Json]:
    words = label.text if label.short_text is None else label.short_text
    styles = {
        "bold": label.is_bold or role in _BOLD_ROLES,
        "italic": label.is_italic or role is Role.NOTICE,
        "code": label.is_code,
    }
    return [text(s.text, s.url, **styles) for s in titled_link(single_line(words), label.url)]


def _words(spans: list[Span]) -> list[Json]:
    return [
        text(
            span.text,
            span.url,
            bold=span.is_highlighted,
            italic=span.is_italic,
            strike=span.is_struck,
            code=span.is_code,
        )
        for span in honest_links(spans)
    ]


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
