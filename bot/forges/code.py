"""Cuts the code that a comment stands under out of a file or a diff, and compares two files."""

import difflib
import re
from typing import NamedTuple

from bot.forges.payloads import CONTEXT_LINES, as_hunk, split_lines

_HEADER = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")


class Span(NamedTuple):
    """The lines that a comment is on, in the new text or the old."""

    first: int
    last: int
    is_old: bool = False

    @property
    def top(self) -> int:
        """Returns the first line to show."""
        return max(1, min(self.first, self.last - CONTEXT_LINES))


def hunk_in_file(text: str, span: Span) -> str | None:
    """Returns a hunk that ends at the span's last line, if the file has that line."""
    lines = _lines(text)
    if not 0 < span.last <= len(lines):
        return None
    return as_hunk(span.top, lines[span.top - 1 : span.last])


def hunk_in_diff(diff: str, span: Span) -> str | None:
    """Returns the part of one file's diff that ends at the span's last line, if it shows that."""
    old = new = 0
    start, shown = None, list[str]()
    for line in split_lines(diff):
        if header := _HEADER.match(line):
            old, new, start, shown = int(header[1]), int(header[2]), None, []
        elif (old or new) and line.startswith((" ", "+", "-")):
            number, other_side = (old, "+") if span.is_old else (new, "-")
            if number >= span.top:
                start = start or (old, new)
                shown.append(line)
            if start and number == span.last and line[0] != other_side:
                removed, added = (sum(each[0] != sign for each in shown) for sign in "+-")
                return "\n".join([f"@@ -{start[0]},{removed} +{start[1]},{added} @@", *shown])
            old += line[0] != "+"
            new += line[0] != "-"
    return None


def hunks_between(old: str, new: str) -> str:
    """Returns the hunks of a unified diff, for a forge that serves only whole files."""
    return "\n".join(list(difflib.unified_diff(_lines(old), _lines(new), lineterm=""))[2:])


def _lines(text: str) -> list[str]:
    lines = split_lines(text)
    return lines if lines[-1] else lines[:-1]
