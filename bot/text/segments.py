"""Splits a comment into prose, code, quotations and pasted output, and prose into sentences."""

import re
from itertools import accumulate, groupby, pairwise
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt

from bot.redaction import MASK
from bot.text import mail_history

SegmentKind = Literal["prose", "code", "suggestion", "quote", "pasted", "blank"]

# HTML blocks are off: `<T>` or `<!channel>` at the start of a line is somebody's text.
_blocks = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "text_join"])
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_MAY_HAVE_BLOCKS = re.compile(r"^(?:[ \t]|[>\[])|```|~~~|\||---|\*\*\*|___|\r(?!\n)", re.MULTILINE)
_FOLDED_AWAY = re.compile(r"\s*(?:<(details|pre|table)\b|(<!--)|(-----BEGIN PGP SIGNATURE))", re.I)
_LOG_LINE = re.compile(
    r"\s*(?:\S+:\d+(?::\d+)?: |\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d|\[?\d\d:\d\d:\d\d|#\d+ +0x|==\d+=="
    r"|\[ *\d+\.\d+\]|at [\w.$]+\(|File \".*\", line \d|Traceback \(|make(?:\[\d+\])?: |\$ \w"
    r"|diff --git |@@ -\d|[+-]\t|(?:\+\+\+|---) [ab]/)"
)
_LOG_LEVEL = re.compile(r"\s*\[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL|FAIL|PASS)\b[\]: ]")
_NOT_WORDS = re.compile(
    r"!\[[^\[\]\n]*\]\([^()\n]*\)|\]\([^()\s]*\)|https?://\S+"
    r"|</?(?:img|a|br|p|b|i|em|strong|sub|sup|kbd|code|summary|div|span|h\d|ul|li)\b[^<>]*>"
    r"|^[ \t]*(?:[*#]+|-)[ \t]",
    re.MULTILINE,
)
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3})(\w[^*\n]{0,300}?(?<=\S))\1(?![\w*])")
# What ends no sentence comes first, and is passed over.
_ENDS = re.compile(
    r"""
    (?=[`\[.?!…\n\dEeIiVvCc]) (?:                               # For speed.
      ```.*?(?:```|\Z) | `[^`\n]*` | \[[^\[\]\n]*\]\(           # Code, and a link's text.
    | \b(?i:e\.g|i\.e|etc|vs|cf)\. | ^\d\.                      # An abbreviation, a list's number.
    | (?<!\S)\?(?:\?|(?=[ ]+[a-z\d]))                           # The operators ? and ??.
    | (?P<sure> [.?!][)"'*]*\s++(?=[^a-z]) | \n(?=[ \t]*(?:[-*+]|\d+\.)[ ]) )
    | (?P<likely> [.?!…]\s+ )
    )
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)


class Segment(NamedTuple):
    """Consecutive lines of one kind, and where they stand in the body."""

    kind: SegmentKind
    start: int
    end: int
    text: str


def split_segments(body: str) -> list[Segment]:
    """Splits a comment into runs of prose, code, suggestion, quotation and pasted text."""
    may_have_blocks = _MAY_HAVE_BLOCKS.search(body)
    may_be_mailed = mail_history.may_be_mailed(body)
    if not (may_have_blocks or may_be_mailed) and _is_one_line_of_prose(body):
        text = body.rstrip()
        return [Segment("prose", 0, len(text), text)]
    lines = _LINE.findall(body)
    kinds = _prose_or_blank(lines)
    lazily_quoted = []
    if may_have_blocks:
        lazily_quoted = _label_blocks(body, lines, kinds)
    history: set[int] = set()
    if may_be_mailed:
        history = _label_mail_history(lines, kinds)
    if "prose" not in kinds:
        # Markdown joins a reply to the quotation right above it. Its writer meant it as a reply.
        for number in set(lazily_quoted) - history:
            kinds[number] = "prose"
    _label_pasted(lines, kinds)
    starts = [0, *accumulate(map(len, lines))]
    found = []
    for kind, run in groupby(range(len(lines)), kinds.__getitem__):
        numbers = list(run)
        start = starts[numbers[0]]
        text = body[start : starts[numbers[-1] + 1]].rstrip()
        if kind != "blank":
            found.append(Segment(kind, start, start + len(text), text))
    return found


def has_mail_history(body: str) -> bool:
    """Tells whether a mail program added to a comment: an attribution, history or a footer."""
    if not mail_history.may_be_mailed(body):
        return False
    lines = _LINE.findall(body)
    kinds = _prose_or_blank(lines)
    _label_blocks(body, lines, kinds)
    return bool(_label_mail_history(lines, kinds))


def plain(markdown: str) -> str:
    """Returns prose without addresses, images and emphasis."""
    text = _NOT_WORDS.sub(" ", markdown)
    if "*" in text:
        text = _EMPHASIS.sub(r"\2", text)
    return text.replace("`", "").strip()


def prose_of(parts: list[Segment]) -> str:
    """Returns what the author says, without masks. For a bare suggestion, that is its code."""
    prose = "\n\n".join(plain(part.text) for part in parts if part.kind == "prose")
    prose = prose.replace(MASK, "").strip()
    if prose:
        return prose
    return "\n\n".join(unfenced(part.text) for part in parts if part.kind == "suggestion")


def unfenced(code: str) -> str:
    """Returns a block of code without its fences."""
    return re.sub(r"^[ \t]*(?:```|~~~).*\n?", "", code, flags=re.MULTILINE).strip()


def _is_one_line_of_prose(body: str) -> bool:
    """Recognises most comments, which are then spared the labelling of lines."""
    if "\n" in body or not body.strip():
        return False
    return not (_FOLDED_AWAY.match(body) or _LOG_LINE.match(body))


def _prose_or_blank(lines: list[str]) -> list[SegmentKind]:
    return ["prose" if line.strip() else "blank" for line in lines]


def _label_blocks(body: str, lines: list[str], kinds: list[SegmentKind]) -> list[int]:
    """Labels quotations, code and tables. Returns the quoted lines that have no `>`."""
    lazily_quoted = []
    for token in _blocks.parse(body):
        first, end = token.map or (0, 0)
        numbers = range(first, min(end, len(lines)))
        kind: SegmentKind
        if token.type == "blockquote_open" and numbers and kinds[first] != "quote":
            kind = "quote"
            for number in numbers:
                if kinds[number] == "prose" and ">" not in lines[number][:8]:
                    lazily_quoted.append(number)
        elif token.type in ("fence", "code_block"):
            kind = "suggestion" if token.info.startswith("suggestion") else "code"
        elif token.type in ("table_open", "hr"):
            kind = "pasted"
        else:
            continue
        for number in numbers:
            if kinds[number] != "quote":
                kinds[number] = kind
    return lazily_quoted


def _label_mail_history(lines: list[str], kinds: list[SegmentKind]) -> set[int]:
    """Labels as quoted what a mail program added, and returns the numbers of those lines."""
    code = {number for number, kind in enumerate(kinds) if kind in ("code", "suggestion")}
    for first, end in _folded_ranges(lines, kinds):
        code.update(range(first, end))
    history = mail_history.history_lines(lines, code)
    for number in history:
        if lines[number].strip():
            kinds[number] = "quote"
        else:
            kinds[number] = "blank"
    return history


def _label_pasted(lines: list[str], kinds: list[SegmentKind]) -> None:
    """Labels HTML blocks, PGP signatures and lines of logs."""
    for first, end in _folded_ranges(lines, kinds):
        kinds[first:end] = ["pasted"] * (end - first)
    prose = [number for number, kind in enumerate(kinds) if kind == "prose"]
    logs = {number for number in prose if _LOG_LINE.match(lines[number])}
    levels = {number for number in prose if _LOG_LEVEL.match(lines[number])}
    # People open a sentence with WARNING too, so such a line is a log only beside another.
    alike = logs | levels
    logs.update(number for number in levels if number - 1 in alike or number + 1 in alike)
    for number in logs:
        kinds[number] = "pasted"


def _folded_ranges(lines: list[str], kinds: list[SegmentKind]) -> list[tuple[int, int]]:
    """Returns where each HTML block, HTML comment and PGP signature begins and ends."""
    ranges = []
    first, closer = 0, ""
    for number, line in enumerate(lines):
        if not closer and kinds[number] == "prose":
            first, closer = number, _closer_of(line)
        if closer and closer in line.lower():
            ranges.append((first, number + 1))
            closer = ""
    if closer:
        ranges.append((first, len(lines)))
    return ranges


def _closer_of(line: str) -> str:
    """Returns the text that ends the block which a line opens, or "" if it opens none."""
    opening = _FOLDED_AWAY.match(line)
    if not opening:
        return ""
    tag, is_comment, _ = opening.groups()
    if tag:
        return f"</{tag.lower()}>"
    if not is_comment:
        return "-----end pgp"
    if line.partition("-->")[2].strip():
        return ""
    return "-->"


def split_sentences(text: str, *, only_if_sure: bool = False) -> list[str]:
    """Returns the sentences, each with the space after it, so that joined they are the text.

    With `only_if_sure`, no sentence starts in lower case: "approx. one" is then never cut in two.
    """
    kinds = ["sure"] if only_if_sure else ["sure", "likely"]
    ends = [found.end() for found in _ENDS.finditer(text) if found.lastgroup in kinds]
    return [text[start:end] for start, end in pairwise([0, *ends, len(text)])]
