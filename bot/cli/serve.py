"""Defines the commands that set up and run the Slack bot. Only they load Slack's libraries."""

import json
from collections.abc import Callable
from typing import Annotated

import typer

from bot import links
from bot.cli import curate
from bot.cli.deferred import diagnosis, service, settings, terminal
from bot.cli.options import Db
from bot.errors import UsageError
from bot.logs import start_logging
from bot.slack import manifest as app_manifest


def serve(db: Db = None) -> None:
    """Run the Slack bot, and keep its sources current."""
    start_logging()
    service.serve(settings.load_settings(db))


def manifest(
    url: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="For HTTP mode: the bot's public address.")
    ] = None,
    db: Db = None,
) -> None:
    """Print the Slack app's manifest, and the link that creates the app from it."""
    if url and not links.host_of(url):
        raise UsageError("--url takes a web address, such as https://precedent.example.org")
    described = app_manifest.manifest(url)
    terminal.say(json.dumps(described, indent=2))
    if url:
        credential = "the Signing Secret (Basic Information) as SLACK_SIGNING_SECRET"
    else:
        credential = (
            "an app-level token with connections:write (Basic Information) as SLACK_APP_TOKEN"
        )
    terminal.say(
        f"\n1. Create the app:\n{app_manifest.creation_link(described)}\n"
        "2. Choose Install to Workspace.\n"
        f"3. In .env, put the Bot User OAuth Token as SLACK_BOT_TOKEN, and {credential}.\n"
        "4. Run: precedent serve"
    )
    if url:
        terminal.say("5. Under Event Subscriptions, choose Retry to verify the address, and save.")


def doctor(db: Db = None) -> None:
    """Check the settings, Slack, database, model and sources, and say how to mend each."""
    has_failed = False
    for check in diagnosis.checks(settings.load_settings(db)):
        if check.is_warning:
            terminal.say(f"warn {check.subject}: {check.finding}", style="yellow")
        elif check.is_well:
            terminal.say(f"ok   {check.subject}: {check.finding}")
        else:
            terminal.say(f"FAIL {check.subject}: {check.finding}", style="red")
            has_failed = True
    raise typer.Exit(1 if has_failed else 0)


COMMANDS: list[Callable[..., None]] = [manifest, serve, doctor, *curate.COMMANDS]
