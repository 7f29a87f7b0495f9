"""Reads a comment's Markdown as the forges do, and says what each of its lines is.

Markup that only wraps the author's words is taken off: an alert's `>`, and the tags of `<details>`.
"""

import re
from itertools import accumulate
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

LineKind = Literal["prose", "table", "code", "suggestion", "quote", "pasted", "blank"]

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_MAY_HAVE_BLOCKS = re.compile(
    r"(?=[\n\r`~|*_-])(?:\n {0,3}[\t>]|\n {4}|```|~~~|\|[ :]*-|-[ :]*\||---|\*\*\*|___|\r(?!\n))"
)
_ALERT = re.compile(r"\[![a-z]+\][ \t]*|\*\*(?:note|warning)\*\*[ \t]*(?=[\r\n])", re.IGNORECASE)
_TAG = re.compile(
    r"<(/?)(details|summary|blockquote|table|pre)(?:\s[^<>]*)?>|<!--|-->"
    r"|-----(BEGIN|END) PGP SIGNATURE-*",
    re.IGNORECASE,
)
_CODE_OR_TAG = re.compile(rf"`[^`\n]+`|{_TAG.pattern}", re.IGNORECASE)
_ROW_END, _CELL_END = re.compile(r"</tr>", re.I), re.compile(r"</t[dh]>", re.I)
_TABLE_TAG = re.compile(r"</?(?:t[rdh]|thead|tbody|tfoot|caption)\b[^<>]*>", re.IGNORECASE)
_ELEMENT_KINDS: dict[str, LineKind] = {"blockquote": "quote", "table": "table"}
_CONTAINERS = ("details", "summary", "blockquote")  # Inside any other element, a tag is text.
_DEEPEST = 8


def _read_fenced_quote(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Reads GitLab's quotation between two lines of `>>>`."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].strip()

    if not state.src.startswith(">>>", state.bMarks[first] + state.tShift[first]):
        return False
    title = line(first)[3:].strip()
    # In mail, `>>>` is a blank line of the third quotation, with more of it below.
    if (title and not _ALERT.match(title)) or first + 1 >= end or line(first + 1)[:2] == ">>":
        return False
    last = next((n for n in range(first + 1, end) if line(n).startswith(">>>")), None)
    if last is None or line(last) != ">>>":
        return False
    if not silent:
        token = state.push("fenced_quote", "blockquote", 0)
        token.map, token.info, state.line = [first, last + 1], title, last + 1
    return True


# HTML blocks are off: `<T>` or `<!channel>` at the start of a line is somebody's text.
_parser = MarkdownIt("commonmark").enable("table")
_parser.disable(["html_block", "inline", "text_join"])
_parser.block.ruler.before("blockquote", "fenced_quote", _read_fenced_quote, {"alt": ["paragraph"]})


class Element(NamedTuple):
    """An HTML element, an HTML comment or a PGP signature, and the lines within it."""

    tag: str
    lines: range


class Lines:
    """A comment's lines: the text of each, its kind, and where it starts in the body."""

    def __init__(self, body: str) -> None:
        self.texts: list[str] = _LINE.findall(body)
        self.starts = [0, *accumulate(map(len, self.texts))]
        self.elements: list[Element] = []
        self.lazily_quoted: list[int] = []  # Quoted, though they have no `>`.
        tokens = self._parse()
        if tokens and self._unwrap_alerts(tokens):
            tokens = self._parse()
        if _has_tags(body) and self._take_out_tags(tokens):
            tokens = self._parse()
        self.kinds: list[LineKind] = ["prose" if text.strip() else "blank" for text in self.texts]
        self._label_blocks(tokens)
        self._label_elements()

    def _parse(self) -> list[Token]:
        text = "".join(self.texts)
        return _parser.parse(text) if _MAY_HAVE_BLOCKS.search(f"\n{text}") else []

    def _lines_of(self, token: Token) -> range:
        first, end = token.map or (0, 0)
        return range(first, min(end, len(self.texts)))

    def _unwrap_alerts(self, tokens: list[Token]) -> bool:
        """Makes each alert's lines ordinary ones. Returns whether there were any."""
        texts, found, depth = self.texts, False, 0
        for position, token in enumerate(tokens):
            if token.tag != "blockquote":
                continue
            is_outermost, depth = not depth, depth + token.nesting
            lines = self._lines_of(token)
            if not is_outermost:
                continue
            if token.type == "fenced_quote" and token.info:
                texts[lines[0]], texts[lines[-1]] = f"{token.info}\n", "\n"
            elif token.nesting == 1 and _opens_alert(tokens[position + 1 : position + 3]):
                for number in lines:
                    texts[number] = re.sub(r"\A([ \t]*)> ?", r"\1", texts[number])
            else:
                continue
            texts[lines[0]] = _ALERT.sub("", texts[lines[0]], count=1) or "\n"
            found = True
        return found

    def _take_out_tags(self, tokens: list[Token]) -> bool:
        """Parts the lines at each element's tags, and notes the elements. Returns if any."""
        fenced = {n for each in tokens if each.type == "fence" for n in self._lines_of(each)}
        indented = {n for each in tokens if each.type == "code_block" for n in self._lines_of(each)}
        scan = _TagScan("".join(self.texts))
        for number, text in enumerate(self.texts):
            is_code = number in fenced or (number in indented and not scan.opened)
            scan.read(text, self.starts[number], is_literal=is_code or text.lstrip()[:1] == ">")
        self.elements = scan.finish()
        if self.elements:
            self.texts, self.starts = scan.texts, [*scan.starts, self.starts[-1]]
        return bool(self.elements)

    def _label_blocks(self, tokens: list[Token]) -> None:
        kinds = self.kinds
        for token in tokens:
            kind: LineKind
            if token.type in ("blockquote_open", "fenced_quote"):
                kind = "quote"
            elif token.type in ("fence", "code_block"):
                kind = "suggestion" if token.info.startswith("suggestion") else "code"
            elif token.type in ("table_open", "hr"):
                kind = "table" if token.type == "table_open" else "pasted"
            else:
                continue
            for number in self._lines_of(token):
                is_lazy = token.type == "blockquote_open" and ">" not in self.texts[number][:8]
                if is_lazy and kinds[number] == "prose":
                    self.lazily_quoted.append(number)
                if kinds[number] != "quote":
                    kinds[number] = kind

    def _label_elements(self) -> None:
        for tag, lines in self.elements:
            if tag in ("details", "summary"):
                continue
            for number in lines:
                if self.kinds[number] != "quote":
                    self.kinds[number] = _ELEMENT_KINDS.get(tag, "pasted")
            if tag == "table" and lines:
                table = _pipe_table("".join(self.texts[lines.start : lines.stop]))
                self.texts[lines.start : lines.stop] = [table, *[""] * (len(lines) - 1)]


class _TagScan:
    """Copies lines, with a blank one in place of each tag that opens or closes an element."""

    def __init__(self, whole: str) -> None:
        self.texts: list[str] = []
        self.starts: list[int] = []
        self.opened: list[tuple[str, int]] = []
        self._elements: list[Element] = []
        self._closed = {name for name, is_closing in map(_tag, _TAG.finditer(whole)) if is_closing}

    def read(self, line: str, start: int, *, is_literal: bool) -> None:
        """Takes the next line, which starts at this place in the body."""
        done, text_starts = 0, len(line) - len(line.lstrip())
        for found in () if is_literal else _CODE_OR_TAG.finditer(line):
            name, is_closing = _tag(found)
            if not self._counts(name, is_closing, opens_line=found.start() in (done, text_starts)):
                continue
            if before := line[done : found.start()].strip():
                self._add(f"{before}\n", start + done)
            if is_closing:
                self._close(name)
            self._add("\n", start + found.start())
            if not is_closing:
                self.opened.append((name, len(self.texts)))
            done = found.end()
        if not done or line[done:].strip():
            self._add(line[done:].lstrip() if done else line, start + done, is_literal)

    def finish(self) -> list[Element]:
        """Returns the elements, each after those within it."""
        if self.opened:
            self._close(self.opened[0][0])
        return self._elements

    def _counts(self, name: str, is_closing: bool, opens_line: bool) -> bool:
        """Tells an element's tag from one that is spoken of, as in "use a <table> here"."""
        if is_closing:
            return any(name == each for each, _ in self.opened)
        if self.opened and (self.opened[-1][0] not in _CONTAINERS or len(self.opened) > _DEEPEST):
            return False
        if opens_line and name in ("details", "pre", "comment", "pgp"):
            return True
        return name in self._closed and name != "comment"

    def _close(self, name: str) -> None:
        closed = None
        while closed != name:
            closed, first = self.opened.pop()
            self._elements.append(Element(closed, range(first, len(self.texts))))

    def _add(self, text: str, start: int, is_literal: bool = False) -> None:
        if is_literal or text.strip() or "".join(self.texts[-1:]).strip():
            self.texts.append(text)
            self.starts.append(start)


def is_one_paragraph(line: str) -> bool:
    """Tells quickly that a line has no block or element in it."""
    return not (_MAY_HAVE_BLOCKS.search(f"\n{line}") or _has_tags(line))


def _has_tags(body: str) -> bool:
    return ("<" in body or "PGP" in body) and bool(_TAG.search(body))


def _opens_alert(tokens: list[Token]) -> bool:
    """Tells from the first tokens within a block quote whether it is an alert."""
    return tokens[0].type == "paragraph_open" and bool(_ALERT.match(f"{tokens[1].content}\n"))


def _tag(found: re.Match[str]) -> tuple[str, bool]:
    """Returns a tag's name, and whether it closes. A span of code has no name."""
    slash, name, pgp = found.groups()
    if name or pgp:
        return (name or "pgp").lower(), bool(slash) or pgp == "END"
    return "" if found[0][0] == "`" else "comment", found[0] == "-->"


def _pipe_table(html: str) -> str:
    """Writes the inside of an HTML table as a Markdown one."""
    rows = []
    for row in _ROW_END.split(html):
        cells = [" ".join(_TABLE_TAG.sub(" ", cell).split()) for cell in _CELL_END.split(row)]
        if any(cells):
            rows.append([cell.replace("|", r"\|") for cell in (cells if cells[-1] else cells[:-1])])
    if not rows:
        return ""
    width = max(map(len, rows))
    rows[:1] = [rows[0] + [""] * (width - len(rows[0])), ["---"] * width]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
