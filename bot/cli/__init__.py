"""The `precedent` command.

Each command imports what it needs when it runs, so that `--help` waits for no library.
"""

import io
import sys
from typing import Annotated

import typer

from bot.cli import ask, curate, init, manage, serve
from bot.cli.console import say, with_hint
from bot.errors import PrecedentError, UsageError
from bot.process import tune_process

app = typer.Typer(
    help="What did reviewers say about X? Linked excerpts from your team's past code reviews.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in [*init.COMMANDS, *ask.COMMANDS, *manage.COMMANDS, *curate.COMMANDS, *serve.COMMANDS]:
    # A question may begin with a dash, as "-Wshadow" does.
    takes_a_question = command in (ask.demo, ask.ask)
    app.command(context_settings={"ignore_unknown_options": takes_a_question})(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"precedent {version('precedent')}")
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
    tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="precedent")
    except (PrecedentError, OSError) as error:
        say(with_hint(error), style="red", is_error=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
