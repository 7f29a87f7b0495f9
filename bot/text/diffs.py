"""Reads a diff, also one that was pasted into a chat, and the hunk under a comment.

Pasting loses leading spaces and cuts hunks short. Diff libraries refuse such text, so this reader
takes a hunk's line counts only as a hint.
"""

import codecs
import re
from dataclasses import dataclass, field

from bot import limits
from bot.errors import UsageError
from bot.text.diff_paths import path_of, paths_of, split_names

ADDED, REMOVED, UNCHANGED = "+", "-", " "

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
# A merge's combined diff has one more @, and one more range, for each further parent.
_HUNK_HEADER = re.compile(r"(@{2,9})((?: -\d{1,9}(?:,\d{1,9})?)+) \+(\d{1,9})(?:,(\d{1,9}))? \1")
# What `diff` and Perforce write when they are not asked for a unified diff.
_PLAIN_HUNK_HEADER = re.compile(r"\d{1,9}(?:,\d{1,9})?[acd](\d{1,9})(?:,\d{1,9})?")
_PLAIN_SIGNS = {"<": REMOVED, ">": ADDED}
_CONTEXT_HUNK_HEADER = re.compile(r"^\*\*\* \d+(?:,\d+)? \*\*\*\*", re.MULTILINE)
_OPENING_FENCE = re.compile(r"```(?=diff -|--- |@@+ -|Index: |==== //)")
_GIT_HEADER = re.compile(r"diff --(git|cc|combined) (.*)")
_OTHER_HEADER = re.compile(
    r"Index: (.+)"  # Subversion and CVS.
    r"|diff(?: -r [0-9a-f]{12,40})+ (.+)"  # Mercurial.
    r"|==== (//[^#]+)#.* ====.*|\.\.\. (//[^#]+)#\d+ \S+"  # Perforce.
    r'|diff -.*? ("[^"]+"|[^\s/]*/\S+) ("[^"]+"|[^\s/]*/\S+)'  # This and the next: `diff -r`.
    r"|Binary files (?>(.+?) and )(.+) differ|Only in [^:]+: (.+)"
)
_RENAME = re.compile(r"(?:rename|copy) (from|to) (.+)")
_WITHOUT_HUNKS = re.compile(
    r"(?:rename|copy) to |(?:new|deleted) (?:file )?mode |index [\w,]+\.\.|Binary files "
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

    old_path: str
    path: str  # Empty for hunks that were pasted without a header.
    is_from_git: bool = False  # Other tools' paths may begin above the repository's root.
    hunks: list[list[DiffLine]] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The path without its folders."""
        return self.path.rpartition("/")[2]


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
    if not files and _CONTEXT_HUNK_HEADER.search(text):
        raise UsageError("That is a context diff. Make it again as a unified one, with -u.")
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
        has_diff_begun = has_diff_begun or bool(_HUNK_HEADER.match(line))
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
            line = self._ahead()
            if header := _HUNK_HEADER.match(line):
                self._add(self._read_hunk(header))
            elif header := self._plain_hunk_header():
                self._add(self._read_plain_hunk(header))
            elif header := _GIT_HEADER.match(line):
                self._read_git_header(header)
            elif self._is_at_names():
                self._read_names()
            elif header := _OTHER_HEADER.fullmatch(line.rstrip()):
                self._read_other_header(header)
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
        return bool(_GIT_HEADER.match(line) or _HUNK_HEADER.match(line)) or self._is_at_names()

    def _plain_hunk_header(self) -> re.Match[str] | None:
        if self._ahead(1)[:2].rstrip() not in _PLAIN_SIGNS:
            return None
        return _PLAIN_HUNK_HEADER.fullmatch(self._ahead().rstrip())

    def _start(self, file: FileDiff) -> None:
        """Adds a file, unless another tool's header has just named it."""
        last = self._files[-1] if self._files else None
        if not last or last.hunks or last.is_from_git or last.name != file.name:
            self._files.append(file)

    def _add(self, hunk: list[DiffLine]) -> None:
        if not self._files:
            self._files.append(FileDiff("", ""))
        if any(line.sign != UNCHANGED for line in hunk):
            self._files[-1].hunks.append(hunk)

    def _read_names(self) -> None:
        self._start(FileDiff(*paths_of(self._ahead()[4:], self._ahead(1)[4:])))
        self._at += 2

    def _read_other_header(self, header: re.Match[str]) -> None:
        names = [name for name in header.groups() if name]
        self._files.append(FileDiff(*paths_of(names[0], names[-1])))
        self._at += 1

    def _read_git_header(self, header: re.Match[str]) -> None:
        names = split_names(header[2]) if header[1] == "git" else (header[2], header[2])
        self._start(FileDiff(*paths_of(*names), is_from_git=True))
        file = self._files[-1]
        self._at += 1
        while self._at < len(self._lines) and not self._is_at_header():
            rename = _RENAME.fullmatch(self._ahead())
            if rename and rename[1] == "from":
                file.old_path = path_of(rename[2])
            elif rename:
                file.path = path_of(rename[2])
            elif not self._ahead().strip() and not self._ahead(1).startswith(("index ", "--- ")):
                return
            self._at += 1
        if self._is_at_names():
            self._at += 2

    def _read_hunk(self, header: re.Match[str]) -> list[DiffLine]:
        """Reads a unified hunk, whose lines begin with one sign for each parent."""
        old_left = [int(each.partition(",")[2] or 1) for each in header[2].split()]
        number, new_left, width = int(header[3]), int(header[4] or 1), len(old_left)
        hunk = []
        self._at += 1
        while self._at < len(self._lines) and not self._is_at_header():
            line = self._ahead()
            has_signs = bool(line) and not line[:width].strip(ADDED + REMOVED + UNCHANGED)
            is_counted = max(*old_left, new_left) > 0
            # A patch's signature begins with "-- ".
            goes_on = has_signs and line.strip("- ")
            if line.startswith("```") or not (is_counted or goes_on):
                break
            if not has_signs and _OTHER_HEADER.fullmatch(line.rstrip()):
                break
            self._at += 1
            if line.startswith("\\"):
                continue
            if not has_signs:
                line = UNCHANGED * width + line
            signs = line[:width].ljust(width)
            hunk.append(DiffLine(_sign_of(signs), line[width:], max(1, number)))
            in_parent = REMOVED if REMOVED in signs else UNCHANGED
            old_left = [left - (signs[at] == in_parent) for at, left in enumerate(old_left)]
            if REMOVED not in signs:
                new_left -= 1
                number += 1
        return hunk

    def _read_plain_hunk(self, header: re.Match[str]) -> list[DiffLine]:
        # A deletion's header names the line before it.
        number = int(header[1]) + ("d" in header[0])
        hunk = []
        self._at += 1
        while (line := self._ahead()).startswith((*_PLAIN_SIGNS, "\\")) or line.rstrip() == "---":
            if sign := _PLAIN_SIGNS.get(line[0]):
                hunk.append(DiffLine(sign, line[2:], max(1, number)))
                number += sign == ADDED
            self._at += 1
        return hunk


def _sign_of(signs: str) -> str:
    """Returns one sign for a line. What a merge takes from one of its parents is not new."""
    if REMOVED in signs:
        return REMOVED
    return UNCHANGED if UNCHANGED in signs else ADDED
