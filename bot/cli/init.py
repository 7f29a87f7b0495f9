"""The command that sets everything up."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.console import Db
from bot.cli.manage import Channels, Everyone, Since
from bot.errors import UsageError


def init(
    url: Annotated[
        str | None,
        typer.Argument(metavar="URL", help="A repository, or an organisation such as 'acme/*'."),
    ] = None,
    channels: Channels = None,
    everyone: Everyone = False,
    since: Since = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help="A setting for .env, such as PRECEDENT_BACKUPS=/backups. Repeat it for several.",
        ),
    ] = None,
    db: Db = None,
) -> None:
    """Set up the forge, Slack and .env, and make the first sync.

    It proves each token, and can be run again. Without a terminal it asks nothing, and takes
    tokens and servers' addresses from the environment, .env or --set.
    """
    if channels and everyone:
        raise UsageError("Give --channel or --everyone, not both.")
    if (channels or everyone or since) and not url:
        raise UsageError("Name the repository that --channel, --everyone or --since is for.")
    if not all("=" in each for each in settings or []):
        raise UsageError("--set takes NAME=VALUE.")
    folder = (db or Path("precedent.db")).expanduser().parent
    if not folder.is_dir():
        raise UsageError(f"There is no folder {folder}.")
    from bot.cli.interview import Interview, Source

    pairs = (each.partition("=") for each in settings or [])
    given = {name.strip().upper(): value.strip() for name, _, value in pairs}
    source = Source(url or "", channels or [], everyone, since.date() if since else None)
    Interview(db).run(source, given)


COMMANDS: list[Callable[..., None]] = [init]
