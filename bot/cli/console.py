"""What all commands share: options, opening the file, and printing. No text is read as markup."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import bot
from bot.errors import AmbiguousNameError, AudienceNeededError, ForgottenError, NoKnowledgeBaseError

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.text import Text

# The library's errors name no command or flag, so the command line adds its own advice.
_HINTS: dict[type[Exception], str] = {
    AmbiguousNameError: "Give a fuller name or a link; for an id, add --project.",
    AudienceNeededError: "Sync it with --channel ID or --everyone.",
    ForgottenError: "First run `precedent forget --undo --project NAME`.",
    NoKnowledgeBaseError: (
        "Check --db, or make one with `precedent ingest PATH` or `precedent sync URL`."
    ),
}
Db = Annotated[
    Path | None,
    typer.Option(
        "--db",
        metavar="FILE",
        help="The knowledge base, whose settings are in the .env beside it. "
        "Default: PRECEDENT_DB, or precedent.db.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Write JSON, as one object on a line.")]
NoLlm = Annotated[bool, typer.Option("--no-llm", help="Send nothing to the language model.")]
Limit = Annotated[int, typer.Option(min=1, metavar="N", help="The most excerpts to show.")]
CommentName = Annotated[str, typer.Argument(metavar="ID", help="A comment's id or link.")]
Project = Annotated[
    str | None, typer.Option(metavar="NAME", help="Its project, if several have that id.")
]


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


def settings_for(db: Path | None) -> "bot.Settings":
    """Reads a knowledge base's settings, with warnings on standard error."""
    from bot.settings import load_settings

    return load_settings(db, warn=lambda message: say(message, style="yellow", is_error=True))


@contextmanager
def opened(db: Path | None, *, create: bool = False) -> Iterator["bot.Precedent"]:
    """Opens the knowledge base, with progress and warnings on standard error."""
    from bot.cli import terminal

    with (
        terminal.progress() as progress,
        bot.Precedent(db, create=create, progress=progress) as precedent,
    ):
        yield precedent


def write_json(record: "BaseModel | Sequence[BaseModel]", *, flush: bool = True) -> None:
    """Prints a record, or a list of them, as one line of JSON."""
    from pydantic_core import to_jsonable_python

    # Python's encoder escapes every control character; pydantic's lets some through.
    print(json.dumps(to_jsonable_python(record)), flush=flush)
