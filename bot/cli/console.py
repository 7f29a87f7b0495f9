"""Prints lines in the terminal. No text here is read as markup."""

from rich.console import Console
from rich.text import Text

from bot.text.spans import printable


def say(text: str | Text = "", *, style: str = "", is_error: bool = False) -> None:
    """Prints a line, on standard error if `is_error`. A `Text` must be printable already."""
    if isinstance(text, str):
        text = Text(printable(text), style)
    Console(stderr=is_error, highlight=False, soft_wrap=True, emoji=False).print(text)
