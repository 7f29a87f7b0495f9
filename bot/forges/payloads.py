"""What the forges' JSON has in common, and the diffs and hunks that are built from it."""

import re

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from bot.models import UtcDatetime

CONTEXT_LINES = 3  # Above the commented line.


class CamelCase(BaseModel):
    """JSON whose names are spelled likeThis."""

    model_config = ConfigDict(alias_generator=to_camel)


class Item(BaseModel):
    """Anything that a forge lists."""

    id: int | str


class Dated(Item):
    """A listed item that says when it last changed."""

    updated_at: UtcDatetime


def split_lines(text: str) -> list[str]:
    """Splits a file at line ends only, so that the numbering is the forge's."""
    return re.split(r"\r?\n", text)


def as_hunk(first_line: int, lines: list[str]) -> str | None:
    """Returns source lines in the form of a diff hunk that ends at the commented line."""
    if not lines:
        return None
    span = f"{first_line},{len(lines)}"
    return "\n ".join([f"@@ -{span} +{span} @@", *lines])


def as_diff(old_path: str, path: str, hunks: str | None) -> str:
    """Returns one file's part of a diff. A binary or huge file comes without hunks."""
    names = f"rename from {old_path}\nrename to {path}"
    return f"diff --git a/{old_path} b/{path}\n{names}\n{hunks or ''}\n"
