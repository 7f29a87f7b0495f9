"""Converts Remarkup to Markdown, where the two differ."""

import re
import textwrap
from collections.abc import Callable
from urllib.parse import quote

from bot.forges.payloads import split_lines

_OPTION = r"(?:lang *= *(?P<lang>[\w+#-]+)|(?:name|lines) *= *[^,\n]+|counterexample)"
_OPTIONS = re.compile(rf"\s*(?:{_OPTION}(?:, *| *$))+$", re.IGNORECASE)
_BLOCK = re.compile(
    r"^[ \t]*```(?P<fenced>.*?)(?:```[ \t]*$|\Z)"
    # Two spaces make a paragraph code, unless it is a list.
    r"|(?:\A|(?<=\n\n))(?P<indented>  (?! *+(?:[-*#]+|\d+[.)]) )[^\n]*(?:\n+  [^\n]*)*)",
    re.MULTILINE | re.DOTALL,
)
_LINE_RULES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"^([> ]*)>>! ?", r"\1> "),  # It opens a quotation that names its speaker.
    (r"^(>.*)\n(?=[^>\n])", r"\1\n\n"),  # Markdown would quote the next line too.
    (r"^( *)# +", r"\g<1>1. "),
    (r"^(={1,5}) +(\S.*)", lambda found: f"{'#' * len(found[1])} {found[2].rstrip('= ')}"),
    (r"^(-{2,4}) (?=\S)", lambda found: "  " * (len(found[1]) - 1) + "- "),
    (r"^\((?:NOTE|WARNING|IMPORTANT)\) *", ""),
]
_INLINE = re.compile(
    r"`[^`\n]+`|\bhttps?://[^\s\]|]+|%%%(?P<literal>[^%]+)%%%|##(?P<code>[^\s#][^#\n]{0,300})##"
    r"|(?<![\w:/])//(?P<italic>[^\s/][^\n]{0,300}?)(?<![\s:/])//(?![\w/])"
    r"|(?<![\w!])!!(?P<bold>\w[^!\n]{0,300})(?<! )!!(?![\w!])"
    r"|\[\[ *+(?P<target>(?:https?://|[\w -]{0,99}/)[^\[\]|\n]{0,2000})"
    r"(?:\|(?P<label>[^\]\n]{1,300}))?\]\]"
    r"|\{(?P<object>[DFMPT]\d+)(?:,[^{}\n]{0,300})?\}"
)


def to_markdown(text: str, site: str) -> str:
    """Returns the same words in Markdown. Links that begin at the site are written out."""
    text = "\n".join(line.rstrip() for line in split_lines(text)).strip("\n")
    parts, done = [], 0
    for block in _BLOCK.finditer(text):
        parts += [_prose(text[done : block.start()], site), _code(block)]
        done = block.end()
    return "".join([*parts, _prose(text[done:], site)])


def _code(block: re.Match[str]) -> str:
    first, _, rest = (block["indented"] or block["fenced"]).partition("\n")
    language = ""
    if block["fenced"] and rest and re.fullmatch(r"[\w+#-]*", first):
        language, (first, _, rest) = first, rest.partition("\n")
    if rest.strip() and (options := _OPTIONS.match(first[:300])):
        language, first = options["lang"] or language, ""
    code = textwrap.dedent(f"{first}\n{rest}").strip("\n")
    fence = "````" if "```" in code else "```"
    return f"{fence}{language}\n{code}\n{fence}"


def _prose(text: str, site: str) -> str:
    def convert(found: re.Match[str]) -> str:
        for group, mark in (("literal", ""), ("code", "`"), ("italic", "*"), ("bold", "**")):
            if found[group]:
                return mark + found[group] + mark
        target = (found["target"] or "").strip()
        if not (target or found["object"]):
            return found[0]
        label = (found["label"] or found["object"] or target).strip()
        if not target.startswith("http"):
            target = site + (
                target if target[:1] == "/" else f"/{found['object'] or 'w/' + target}"
            )
        return f"[{label}]({quote(target, safe='%/:?#&=+,;@~!')})"

    for pattern, replacement in _LINE_RULES:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return _INLINE.sub(convert, text)
