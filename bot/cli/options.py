"""Holds the options and helpers that all commands share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import bot
from bot.cli.console import say

if TYPE_CHECKING:
    from pydantic import BaseModel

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


def write_json(record: "BaseModel", *, flush: bool = True) -> None:
    """Prints a record as one line of JSON."""
    # Python's encoder escapes every control character; pydantic's lets some through.
    print(json.dumps(record.model_dump(mode="json")), flush=flush)
