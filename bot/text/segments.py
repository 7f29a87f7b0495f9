"""Splits a comment into prose, code, quotations and pasted output, and prose into sentences."""

import re
from itertools import groupby, pairwise
from typing import NamedTuple

from bot.redaction import MASK
from bot.text import mail_history, tool_marks
from bot.text.markup import LineKind, Lines, is_one_paragraph
from bot.text.scripts import COMMAS, FULL_STOPS, UNSPACED
from bot.text.terms import words_of

_LOG_LINE = re.compile(
    r"\s*(?:\S+:\d+(?::\d+)?: |\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d|\[?\d\d:\d\d:\d\d|#\d+ +0x|==\d+=="
    r"|\[ *\d+\.\d+\]|at [\w.$]+\(|File \".*\", line \d|Traceback \(|make(?:\[\d+\])?: |\$ \w"
    r"|diff --git |@@ -\d|[+-]\t|(?:\+\+\+|---) [ab]/)"
)
_LOG_LEVEL = re.compile(r"\s*\[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL|FAIL|PASS)\b[\]: ]")
_NOT_WORDS = re.compile(
    r"(?=[!\]h<*#\- \t])(?:!\[[^\[\]\n]*\]\([^()\n]*\)|\]\([^()\s]*\)"
    rf"|https?://[^\s{UNSPACED}{FULL_STOPS}{COMMAS}]+"
    r"|</?(?:img|a|br|p|b|i|em|strong|sub|sup|kbd|code|summary|div|span|h\d|ul|li)\b[^<>]*>"
    r"|<!--[^<>]*-->"
    r"|^[ \t]*(?:[*#]+|-)[ \t])",
    re.MULTILINE,
)
# A part of an address that names a ticket, an advisory or a rule: PAY-4821, a CVE, or E501.
_KEY = re.compile(
    r"(?:(?<=[/=])(?:[A-Z][A-Z\d]+(?:-\d+)+|[A-Z]{1,4}\d{3,7}|(?i:cve(?:-\d+){2}|ghsa(?:-\w{4}){3}))"
    r"|(?:(?<=/issues/)|(?<=/tickets/)|(?<=/ticket/)|(?<=[?&]id=))\d{3,})(?![\w%+=-])"
)
_TABLE_RULE = re.compile(r"^[ \t|:-]+(?:\r?\n|\Z)", re.MULTILINE)
_CODE_OR_LINK = re.compile(r"`[^`\n]+`|https?://\S+|<[^<>]+>")
_SIGN_OF_OUTPUT = re.compile(r"[\d/\\=_:\[\]{}<>|#$@]|  ")
_MOST_SIGNS_IN_PROSE = 0.05
_FEWEST_WORDS = 5  # Of prose that does not end as a sentence does.
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3})(\w[^*\n]{0,300}?(?<=\S))\1(?![\w*])")
# What ends no sentence comes first, and is passed over.
_ENDS = re.compile(
    rf"""
    (?=[`\[.?!…\n\dEeIiVvCc{FULL_STOPS}]) (?:                   # For speed.
      ```.*?(?:```|\Z) | `[^`\n]*` | \[[^\[\]\n]*\]\(           # Code, and a link's text.
    | \b(?i:e\.g|i\.e|etc|vs|cf)\. | ^\d\.                      # An abbreviation, a list's number.
    | (?<!\S)\?(?:\?|(?=[ ]+[a-z\d]))                           # The operators ? and ??.
    | (?P<sure> [.?!][)"'*]*\s++(?=[^a-z]) | \n(?=[ \t]*(?:[-*+]|\d+\.)[ ])
              | [{FULL_STOPS}]++\s*+(?=[^」』）]) )
    | (?P<likely> [.?!…]\s+ )
    )
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)


class Segment(NamedTuple):
    """Consecutive lines of one kind, without the markup that wraps them."""

    kind: LineKind
    start: int  # In the body.
    end: int
    text: str
    gap: str = ""  # The white space before it, with "…" in place of any tags.


def split_segments(body: str) -> list[Segment]:
    """Splits a comment into runs of prose, table, code, suggestion, quotation and pasted text."""
    may_be_mailed = mail_history.may_be_mailed(body)
    if not may_be_mailed and _is_one_line_of_prose(body):
        text = body.rstrip()
        return [Segment("prose", 0, len(text), text)]
    lines = Lines(body)
    kinds = lines.kinds
    history = _label_mail_history(lines) if may_be_mailed else set()
    if "prose" not in kinds:
        # Markdown joins a reply to the quotation right above it. Its writer meant it as a reply.
        for number in set(lines.lazily_quoted) - history:
            kinds[number] = "prose"
    _label_logs(lines)
    if lines.elements:
        _label_details(lines)
    if lines.elements or "://" in body:
        _label_frames(lines)
    _label_credit(lines)
    return _segments(body, lines)


def has_mail_history(body: str) -> bool:
    """Tells whether a mail program added to a comment: an attribution, history or a footer."""
    return mail_history.may_be_mailed(body) and bool(_label_mail_history(Lines(body)))


def plain(markdown: str) -> str:
    """Returns prose without images and emphasis. Of an address, only the keys in it are left."""
    text = _NOT_WORDS.sub(_keys_in_place, markdown)
    if "*" in text:
        text = _EMPHASIS.sub(r"\2", text)
    return text.replace("`", "").strip()


def link_keys(address: str) -> list[str]:
    """Returns the tickets, advisories and rules that an address names."""
    return list(dict.fromkeys(_KEY.findall(address)))


def prose_of(parts: list[Segment]) -> str:
    """Returns what the author says, without masks. For a bare suggestion, that is its code."""
    texts = [_as_prose(part) for part in parts if part.kind in ("prose", "table")]
    prose = "\n\n".join(map(plain, texts)).replace(MASK, "").strip()
    if prose:
        return prose
    return "\n\n".join(unfenced(part.text) for part in parts if part.kind == "suggestion")


def unfenced(code: str) -> str:
    """Returns a block of code without its fences."""
    return re.sub(r"^[ \t]*(?:```|~~~).*\n?", "", code, flags=re.MULTILINE).strip()


def _keys_in_place(markup: re.Match[str]) -> str:
    if "://" not in markup[0] or markup[0].startswith(("!", "<img")):
        return " "
    keys = link_keys(markup[0])
    unsaid = [key for key in keys if not markup.string.endswith(key, 0, markup.start())]
    return " ".join(["", *unsaid, ""])


def _as_prose(part: Segment) -> str:
    """Returns a segment's text. Each row of a table becomes a paragraph."""
    if part.kind != "table":
        return part.text
    rows = _TABLE_RULE.sub("", part.text).splitlines()
    return "\n\n".join(row.replace("|", " ") for row in rows)


def _is_one_line_of_prose(body: str) -> bool:
    """Recognises most comments, which are then spared the labelling of lines."""
    if "\n" in body or not body.strip():
        return False
    return is_one_paragraph(body) and not _LOG_LINE.match(body)


def _segments(body: str, lines: Lines) -> list[Segment]:
    found: list[Segment] = []
    gap, first = "", 0
    for kind, run in groupby(lines.kinds):
        end = first + len(list(run))
        whole = "".join(lines.texts[first:end])
        text = "" if kind == "blank" else whole.rstrip()
        if text:
            start = lines.starts[first]
            written = body[start : lines.starts[end]].rstrip()
            if found and "<" in body[found[-1].end : start]:
                gap += f"…{gap}"
            found.append(Segment(kind, start, start + len(written), text, gap))
            gap = ""
        gap += whole[len(text) :]
        first = end
    return found


def _label_mail_history(lines: Lines) -> set[int]:
    """Labels as quoted what a mail program added, and returns the numbers of those lines."""
    code = {number for number, kind in enumerate(lines.kinds) if kind in ("code", "suggestion")}
    within = {number for element in lines.elements for number in element.lines}
    history = mail_history.history_lines(lines.texts, code | within)
    for tag, folded in lines.elements:
        if tag == "details":  # A mail that is folded away ends with its element.
            texts = lines.texts[folded.start : folded.stop]
            own_code = {number - folded.start for number in folded if number in code}
            history.update(folded[n] for n in mail_history.history_lines(texts, own_code))
    for number in history:
        lines.kinds[number] = "quote" if lines.texts[number].strip() else "blank"
    return history


def _label_logs(lines: Lines) -> None:
    prose = [number for number, kind in enumerate(lines.kinds) if kind == "prose"]
    logs = {number for number in prose if _LOG_LINE.match(lines.texts[number])}
    levels = {number for number in prose if _LOG_LEVEL.match(lines.texts[number])}
    # People open a sentence with WARNING too, so such a line is a log only beside another.
    alike = logs | levels
    logs.update(number for number in levels if number - 1 in alike or number + 1 in alike)
    for number in logs:
        lines.kinds[number] = "pasted"


def _label_details(lines: Lines) -> None:
    """Labels as pasted what is folded away and is no prose, and the summary that only names it."""
    kinds = lines.kinds
    summaries = {n for tag, within in lines.elements if tag == "summary" for n in within}
    for within in [element.lines for element in lines.elements if element.tag == "details"]:
        inside = [number for number in within if number not in summaries]
        for _, run in groupby(inside, lambda number: kinds[number] == "blank"):
            numbers = [number for number in run if kinds[number] in ("prose", "code", "pasted")]
            text = "".join(lines.texts[number] for number in numbers if kinds[number] != "code")
            is_output = not _reads_as_prose(text)
            for number in numbers:
                if is_output or kinds[number] == "code":
                    kinds[number] = "pasted"
        if not any(kinds[number] in ("prose", "table") for number in inside):
            for number in summaries.intersection(within):
                if kinds[number] == "prose" and not _is_sentence(lines.texts[number]):
                    kinds[number] = "pasted"


def _reads_as_prose(paragraph: str) -> bool:
    """Tells sentences from a program's output that was pasted without a fence."""
    text = _CODE_OR_LINK.sub("", paragraph).strip()
    signs = len(_SIGN_OF_OUTPUT.findall(text))
    if _is_sentence(text):
        return signs <= 2 * _MOST_SIGNS_IN_PROSE * len(text)
    return signs <= _MOST_SIGNS_IN_PROSE * len(text) and len(words_of(text)) >= _FEWEST_WORDS


def _is_sentence(markdown: str) -> bool:
    text = plain(markdown)
    return text.endswith((*".?!", *FULL_STOPS)) and not text.endswith("...")


def _label_frames(lines: Lines) -> None:
    """Labels as pasted the lines that a tool has set around a person's words."""
    prose = [number for number, kind in enumerate(lines.kinds) if kind == "prose"]
    has_frame = any(tool_marks.is_frame(lines.texts[number]) for number in prose)
    is_tagged = any(element.tag == "comment" for element in lines.elements)
    if not (is_tagged or (has_frame and len(prose) > 1)):
        return
    for number in prose:
        if tool_marks.is_frame(lines.texts[number], in_tools_comment=True):
            lines.kinds[number] = "pasted"


def _label_credit(lines: Lines) -> None:
    """Labels as pasted a last line that credits a tool, and any rule above it."""
    last = len(lines.texts) - 1
    while last > 0 and lines.kinds[last] == "blank":
        last -= 1
    if last < 2 or lines.kinds[last] != "prose":
        return
    above = last - 1 - (lines.kinds[last - 1] == "blank")
    is_ruled_off = set(lines.texts[above].strip()) in ({"-"}, {"_"}, {"*"})
    first = above if is_ruled_off else last
    if "prose" in lines.kinds[:first] and tool_marks.is_credit(lines.texts[last], is_ruled_off):
        lines.kinds[first : last + 1] = ["pasted"] * (last + 1 - first)


def split_sentences(text: str, *, only_if_sure: bool = False) -> list[str]:
    """Returns the sentences, each with the space after it, so that joined they are the text.

    With `only_if_sure`, no sentence starts in lower case: "approx. one" is then never cut in two.
    """
    kinds = ["sure"] if only_if_sure else ["sure", "likely"]
    ends = [found.end() for found in _ENDS.finditer(text) if found.lastgroup in kinds]
    return [text[start:end] for start, end in pairwise([0, *ends, len(text)])]
