"""The `precedent` command."""

import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from bot.cli import asking, keeping, serving, terminal
from bot.errors import AmbiguousNameError, NoKnowledgeBaseError, PrecedentError, UsageError

# The library's errors name no command or flag, so the advice is added here.
_HINTS: dict[type[Exception], str] = {
    AmbiguousNameError: "Give one id or link, or a fuller --project.",
    NoKnowledgeBaseError: (
        "Check --db, or make one with `precedent ingest PATH` or `precedent sync URL`."
    ),
}

app = typer.Typer(
    help="What did reviewers say about X? Linked excerpts from your team's past code reviews.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for free_text in (asking.demo, asking.ask):
    app.command(context_settings={"ignore_unknown_options": True})(free_text)
for command in (
    asking.thread,
    asking.recurring,
    keeping.sync,
    keeping.ingest,
    keeping.status,
    keeping.export,
    keeping.forget,
    keeping.restrict,
    keeping.reindex,
    serving.manifest,
    serving.serve,
    serving.doctor,
):
    app.command()(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        terminal.say(f"precedent {version('precedent')}")
        raise typer.Exit


@app.callback()
def _options(
    show_version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Declares the options that stand before a command."""


def main() -> None:
    """Runs the command line. A failure is one line, with status 2 for wrong usage and else 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="precedent")
    except (PrecedentError, OSError) as error:
        message = f"{error} {_HINTS.get(type(error), '')}"
        terminal.say(" ".join(message.split()), style="red", is_error=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
