"""Reads a unified diff, also one that was pasted into a chat, and the hunk under a comment.

Pasting loses leading spaces and cuts hunks short. Diff libraries refuse such text, so this reader
takes a hunk's line counts only as a hint.
"""

import codecs
import re
from dataclasses import dataclass, field

from bot import limits
from bot.errors import UsageError

ADDED, REMOVED, UNCHANGED = "+", "-", " "

_NO_FILE = "/dev/null"
_GIT_HEADER = "diff --git "
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_HUNK_HEADER = re.compile(r"@@ -\d{1,9}(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_OPENING_FENCE = re.compile(r"```(?=diff --git |--- |@@ -)")
_QUOTED_NAME = r'"(?:[^"\\]|\\.)*"'
_TIMESTAMP = re.compile(r"(?:\t| +\d{4}-\d\d-\d\d ).*")
_GIT_PREFIX = re.compile(r"[abciow]/")
_RENAME = re.compile(r"(?:rename|copy) (from|to) (.+)")
_WITHOUT_HUNKS = re.compile(
    r"(?:rename|copy) to |(?:new|deleted) (?:file )?mode |index \w+\.\.|Binary files "
)
_LONGEST_LINE = 1000

_COMMENTED_LINE_WIDTH = 200


@dataclass(frozen=True)
class DiffLine:
    """One line of a hunk. A removed line has the number of the new line that takes its place."""

    sign: str
    text: str
    number: int


@dataclass
class FileDiff:
    """The change to one file. A binary or merely renamed file has no hunks."""

    path: str  # Empty for hunks that were pasted without a header.
    old_path: str
    hunks: list[list[DiffLine]] = field(default_factory=list)


def check_size(size: int) -> None:
    """Refuses a diff of so many bytes or characters, if that is past the limit."""
    if size > limits.DIFF_BYTES:
        megabytes = limits.DIFF_BYTES // limits.MEGABYTE
        raise UsageError(f"The diff is larger than {megabytes} MB. Check a part of it.")


def decode_diff(content: bytes) -> str:
    """Returns a saved diff's text. PowerShell saves one as UTF-16."""
    check_size(len(content))
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    return content.decode("utf-8-sig", "replace")


def is_diff(text: str) -> bool:
    """Says whether a text holds a diff, whatever stands around it."""
    return bool(files_in(text[: limits.DIFF_BYTES]))


def parse_diff(text: str) -> list[FileDiff]:
    """Returns the files that a diff or a series of patches changes, or raises UsageError."""
    check_size(len(text))
    files = files_in(text)
    if not files:
        raise UsageError("That is neither a unified diff nor the link of a review.")
    return files


def files_in(text: str) -> list[FileDiff]:
    """Returns the files that a text changes, or none if it is no diff. It checks no size."""
    lines = _lines_of(text)
    files = [file for file in _Reader(lines).read() if file.hunks or file.path]
    # A lone header is only somebody's sentence about git.
    if any(file.hunks for file in files) or any(map(_WITHOUT_HUNKS.match, lines)):
        return files
    return []


def commented_lines(hunk: str | None, first_line: int | None, most: int = 3) -> str | None:
    """Returns the lines that a comment is on. They end a forge's hunk, and begin a mail's."""
    lines = (hunk or "").replace("\r", "").rstrip().split("\n")
    if lines[0].startswith("@@"):
        lines = [line for line in lines[1:] if not line.startswith("\\ No newline")][-most:]
    elif first_line:
        lines = lines[: most + 1]  # Mail puts a line of context first.
    else:
        lines = lines[-most:]
    while lines and not lines[0][1:].strip():
        lines = lines[1:]
    return "\n".join(line[:_COMMENTED_LINE_WIDTH] for line in lines) or None


def _lines_of(text: str) -> list[str]:
    text = text.encode(errors="replace").decode().removeprefix("\ufeff")
    text = _COLOUR.sub("", text).replace("\xa0", " ")
    if "\n" not in text.rstrip():
        text = text.replace("\r", "\n")
    lines = [line[:_LONGEST_LINE].rstrip("\r") for line in text.split("\n")]
    return _without_fences(_dedented(lines))


def _dedented(lines: list[str]) -> list[str]:
    """Takes off the margin of a diff that was pasted as an indented block."""
    for line in lines:
        header = _HUNK_HEADER.search(line)
        if header and not line[: header.start()].strip():
            return [each.removeprefix(line[: header.start()]) for each in lines]
    return lines


def _without_fences(lines: list[str]) -> list[str]:
    """Puts the code fences of a chat message on lines of their own."""
    result = []
    is_fenced = has_diff_begun = False
    for line in lines:
        opening = _OPENING_FENCE.search(line)
        if "```" in line and not is_fenced and not has_diff_begun:
            is_fenced = True
            line = line[opening.end() :] if opening else ""
        if is_fenced and "```" in line and not line[1:].lstrip().startswith("```"):
            result += [line.partition("```")[0], "```"]
            is_fenced = has_diff_begun = False
            continue
        has_diff_begun = has_diff_begun or line.startswith("@@ -")
        result.append(line)
    return result


class _Reader:
    """Walks through the lines once, and passes over whatever is no part of a diff."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._at = 0
        self._files: list[FileDiff] = []

    def read(self) -> list[FileDiff]:
        while self._at < len(self._lines):
            line = self._lines[self._at]
            header = _HUNK_HEADER.match(line)
            if header:
                self._read_hunk(header)
            elif line.startswith(_GIT_HEADER):
                self._read_git_header()
            elif self._is_at_names():
                self._files.append(_file_named(*self._read_names()))
            else:
                self._at += 1
        return self._files

    def _ahead(self, steps: int = 0) -> str:
        if self._at + steps < len(self._lines):
            return self._lines[self._at + steps]
        return ""

    def _is_at_names(self) -> bool:
        has_names = self._ahead().startswith("--- ") and self._ahead(1).startswith("+++ ")
        return has_names and self._ahead(2).startswith("@@")

    def _is_at_header(self) -> bool:
        line = self._ahead()
        if line.startswith(_GIT_HEADER) or _HUNK_HEADER.match(line):
            return True
        return self._is_at_names()

    def _read_names(self) -> tuple[str, str]:
        old, new = (_unquoted(_TIMESTAMP.sub("", self._ahead(step)[4:])) for step in (0, 1))
        self._at += 2
        return old, new

    def _read_git_header(self) -> None:
        file = _file_named(*_split_names(self._ahead().removeprefix(_GIT_HEADER)))
        self._files.append(file)
        self._at += 1
        while self._at < len(self._lines) and not self._is_at_header():
            rename = _RENAME.fullmatch(self._ahead())
            if rename and rename[1] == "from":
                file.old_path = _unquoted(rename[2])
            elif rename:
                file.path = _unquoted(rename[2])
            elif not self._ahead().strip() and not self._ahead(1).startswith(("index ", "--- ")):
                return
            self._at += 1
        if self._is_at_names():
            self._at += 2

    def _read_hunk(self, header: re.Match[str]) -> None:
        old_left, number, new_left = int(header[1] or 1), int(header[2]), int(header[3] or 1)
        hunk = []
        self._at += 1
        while self._at < len(self._lines) and not self._is_at_header():
            line = self._ahead()
            is_counted = old_left > 0 or new_left > 0
            # A patch's signature begins with "-- ".
            goes_on = line.startswith((ADDED, REMOVED, UNCHANGED)) and line.strip("- ")
            if line.startswith("```") or not (is_counted or goes_on):
                break
            self._at += 1
            if line.startswith("\\"):
                continue
            if not line.startswith((ADDED, REMOVED, UNCHANGED)):
                line = UNCHANGED + line
            hunk.append(DiffLine(line[0], line[1:], max(1, number)))
            if line[0] != ADDED:
                old_left -= 1
            if line[0] != REMOVED:
                new_left -= 1
                number += 1
        if not self._files:
            self._files.append(FileDiff("", ""))
        if any(line.sign != UNCHANGED for line in hunk):
            self._files[-1].hunks.append(hunk)


def _split_names(names: str) -> tuple[str, str]:
    """Splits the two names in git's header. They may have spaces, and are alike but in a rename."""
    names = names.strip()
    quoted = re.fullmatch(rf'({_QUOTED_NAME}|[^"]+) ({_QUOTED_NAME}|[^"]+)', names)
    if '"' in names and quoted:
        return _unquoted(quoted[1]), _unquoted(quoted[2])
    middle = len(names) // 2
    if names[middle : middle + 1] != " " and " b/" in names:
        middle = names.index(" b/")
    elif names.count(" ") == 1:
        middle = names.index(" ")
    elif " " not in names:
        return "", ""
    return names[:middle], names[middle + 1 :]


def _unquoted(name: str) -> str:
    """Undoes the quoting that git gives to a name with unusual characters."""
    name = name.strip()
    if not re.fullmatch(_QUOTED_NAME, name):
        return name
    return re.sub(rb"\\([0-3][0-7]{2}|.)", _unescaped, name[1:-1].encode()).decode(errors="replace")


def _unescaped(escape: re.Match[bytes]) -> bytes:
    if len(escape[1]) == 3:
        return bytes([int(escape[1], 8)])
    return {b"t": b"\t", b"n": b"\n"}.get(escape[1], escape[1])


def _file_named(old: str, new: str) -> FileDiff:
    """Takes off the folders that only tell the old side from the new, such as a/ and b/."""
    if _NO_FILE in (old, new):
        path = new if old == _NO_FILE else old
        if _GIT_PREFIX.match(path):
            path = path[2:]
        return FileDiff(path, path)
    old_rest, new_rest = old.partition("/")[2], new.partition("/")[2]
    has_git_prefixes = _GIT_PREFIX.match(old) and _GIT_PREFIX.match(new) and old[0] != new[0]
    if has_git_prefixes or (old != new and old_rest and old_rest == new_rest):
        old, new = old_rest, new_rest
    return FileDiff(new.removeprefix("./"), old.removeprefix("./"))
