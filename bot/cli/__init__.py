"""The `precedent` command."""

import io
import sys

import typer

from bot.cli import asking, keeping, serving, terminal
from bot.errors import PrecedentError, UsageError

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


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="precedent")
    except (PrecedentError, OSError) as error:
        terminal.say(" ".join(str(error).split()), style="red", is_error=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
