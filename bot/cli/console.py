"""Prints lines in the terminal. No text here is read as markup."""

import sys
from typing import TYPE_CHECKING

from bot.errors import AmbiguousNameError, AudienceNeededError, ForgottenError, NoKnowledgeBaseError

if TYPE_CHECKING:
    from rich.text import Text

# The library's errors name no command or flag, so the command line adds its own advice.
_HINTS: dict[type[Exception], str] = {
    AmbiguousNameError: "Give one id or link, or a fuller --project.",
    AudienceNeededError: "Sync it with --channel ID or --everyone.",
    ForgottenError: "First run `precedent forget --undo --project NAME`.",
    NoKnowledgeBaseError: (
        "Check --db, or make one with `precedent ingest PATH` or `precedent sync URL`."
    ),
}


def with_hint(error: Exception) -> str:
    """Returns an error's message on one line, followed by what to do about it."""
    return " ".join(f"{error} {_HINTS.get(type(error), '')}".split())


def say(text: "str | Text" = "", *, style: str = "", is_error: bool = False) -> None:
    """Prints a line, on standard error if `is_error`. A `Text` must be printable already."""
    from rich.console import Console
    from rich.text import Text

    from bot.text.spans import printable

    if isinstance(text, str):
        text = Text(printable(text), style)
    Console(stderr=is_error, highlight=False, soft_wrap=True, emoji=False).print(text)


def is_confirmed() -> bool:
    """Asks whether to go on."""
    print("Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
