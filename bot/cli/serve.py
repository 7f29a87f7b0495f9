"""The commands that set up and run the servers: the Slack bot, and MCP."""

import json
from collections.abc import Callable
from typing import Annotated

import typer

import bot
from bot import links
from bot.cli.console import AsJson, Db, opened, say, settings_for
from bot.errors import UsageError
from bot.slack import manifest as app_manifest

_VERDICTS = {"ok": ("ok  ", ""), "warn": ("warn", "yellow"), "fail": ("FAIL", "red")}
_LOOPBACK = "127.0.0.1"
# An agent's call times out, so it is answered by words alone while a model still downloads.
_MODEL_WAIT_SECONDS = 10


def serve(db: Db = None) -> None:
    """Run the Slack bot, and keep its sources current.

    It syncs what is followed, and reads what is put in the PRECEDENT_SEEDS folder.
    """
    from bot.logs import log, start_logging
    from bot.service import serve as service
    from bot.settings import load_settings

    start_logging()
    service.serve(load_settings(db, warn=log.warning))


def manifest(
    url: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="For HTTP mode: the bot's public address.")
    ] = None,
    db: Db = None,
) -> None:
    """Print the Slack app's manifest, and a link that creates it."""
    if url and not links.host_of(url):
        raise UsageError("--url takes a web address, such as https://precedent.example.org")
    settings_for(db)  # For its warnings.
    described = app_manifest.manifest(url)
    say(json.dumps(described, indent=2))
    if url:
        credential = "the Signing Secret (Basic Information) as SLACK_SIGNING_SECRET"
    else:
        credential = (
            "an app-level token with connections:write (Basic Information) as SLACK_APP_TOKEN"
        )
    say(
        f"\n1. Create the app:\n{app_manifest.creation_link(described)}\n"
        "2. Choose Install to Workspace.\n"
        f"3. In .env, put the Bot User OAuth Token as SLACK_BOT_TOKEN, and {credential}.\n"
        "4. Run: precedent serve"
    )
    if url:
        say("5. Under Event Subscriptions, choose Retry to verify the address, and save.")


def doctor(as_json: AsJson = False, db: Db = None) -> None:
    """Check the installation, and say how to mend what is wrong.

    It covers the settings, Slack, the models, the files and the sources, and exits with 1 if a
    check fails.
    """
    from bot.service.doctor import checks, server_checks
    from bot.settings import load_settings

    settings, results = load_settings(db), []
    for check in (server_checks if settings.uses_server and not db else checks)(settings):
        finding = check.finding.removeprefix("WARNING: ")
        results.append({"subject": check.subject, "status": check.status, "finding": finding})
        if not as_json:
            label, style = _VERDICTS[check.status]
            say(f"{label} {check.subject}: {check.finding}", style=style)
    is_well = all(each["status"] != "fail" for each in results)
    if as_json:
        print(json.dumps({"ok": is_well, "checks": results}))
    raise typer.Exit(0 if is_well else 1)


def mcp(
    project: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Serve only this project, even if it is restricted. "
            "Repeat it for several. Default: all open projects.",
        ),
    ] = None,
    http: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=65535,
            metavar="PORT",
            help="Serve over HTTP to clients that send PRECEDENT_MCP_TOKEN. "
            "Default: over standard input and output.",
        ),
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help=f"Where --http listens. Default: {_LOOPBACK}."),
    ] = None,
    db: Db = None,
) -> None:
    """Serve editors and coding agents, by the Model Context Protocol.

    Its tools are `ask`, `check`, `thread` and `recurring`.
    """
    if host and http is None:
        raise UsageError("--host goes with --http PORT.")
    from bot.api.server import serve_team
    from bot.logs import start_logging
    from bot.mcp.server import serve_stdio

    start_logging()
    with opened(db) as precedent:
        precedent.model_wait_seconds = _MODEL_WAIT_SECONDS
        viewer = bot.Viewer()
        if project:
            # A short name is resolved once, so that it never comes to mean a newer project.
            viewer = bot.Viewer(role="insider").within(precedent.shareable_projects(project))
        if http is None:
            serve_stdio(precedent, viewer)
            return
        token = precedent.settings.precedent_mcp_token
        if not token:
            raise UsageError("--http needs PRECEDENT_MCP_TOKEN: a long secret that clients send.")
        serve_team(precedent, viewer, host or _LOOPBACK, http, token)


COMMANDS: list[Callable[..., None]] = [manifest, serve, doctor, mcp]
