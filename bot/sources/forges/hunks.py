"""Builds the code shown with a comment, for forges that give files rather than diff hunks."""

import re

CONTEXT_LINES = 3  # Above the commented line.


def split_lines(text: str) -> list[str]:
    """Splits a file at line ends only, so that the numbering is the forge's."""
    return re.split(r"\r?\n", text)


def as_hunk(first_line: int, lines: list[str]) -> str | None:
    """Returns source lines in the form of a diff hunk that ends at the commented line."""
    if not lines:
        return None
    span = f"{first_line},{len(lines)}"
    return "\n ".join([f"@@ -{span} +{span} @@", *lines])
