"""The commands that fill and keep the knowledge base."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.answers.wording import counted, in_words
from bot.cli import terminal
from bot.cli.common import AsJson, Db, opened, write_json
from bot.cli.status import show_status
from bot.errors import PrecedentError, UsageError
from bot.knowledge import following, forgetting, overview, restrictions

Channel = Annotated[
    str | None,
    typer.Option(metavar="ID", help="In Slack, only this channel's members may read it."),
]
Everyone = Annotated[bool, typer.Option("--everyone", help="The whole workspace may read it.")]

_OUT_OF_REACH = (
    "Out of reach: quotations of it inside other people's comments, exports and backups."
)
_OTHER_HANDLES = "This person's other handles are not known here: forget each by itself."


def ingest(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Mail, JSON Lines, or folders.")
    ],
    project: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For comments whose link names no repository."),
    ] = None,
    db: Db = None,
) -> None:
    """Read review mail and JSON Lines into the knowledge base."""
    with opened(db, create=True) as precedent:
        report = precedent.ingest(*paths, project=project)
    terminal.say(report.summary())
    raise typer.Exit(1 if report.unreadable else 0)


def sync(
    urls: Annotated[
        list[str] | None, typer.Argument(metavar="[URL...]", help="Default: all that are followed.")
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Fetch all again, and drop what was deleted.")
    ] = False,
    channel: Channel = None,
    everyone: Everyone = False,
    db: Db = None,
) -> None:
    """Follow repositories on GitHub, GitLab or Gerrit, and fetch what is new."""
    from bot import syncing  # Here, so that other commands need not wait for httpx.

    _check_audience(channel, everyone)
    audience = syncing.Audience((channel,) if channel else ()) if channel or everyone else None
    if audience and not urls:
        raise UsageError("Name the repository that --channel or --everyone is for.")
    results, has_failed = [], False
    with opened(db, create=bool(urls)) as precedent:
        addresses = urls or following.followed(precedent.db)
        if not addresses:
            results.append("No repository is followed yet. Start with: precedent sync OWNER/NAME")
        for address in addresses:
            try:
                report = syncing.sync(
                    precedent.db,
                    address,
                    precedent.settings,
                    precedent.progress,
                    full=full,
                    audience=audience,
                )
                results.append(f"{report.source}\n{report.summary()}")
            except PrecedentError as error:
                if isinstance(error, UsageError) and len(addresses) == 1:
                    raise
                precedent.progress.warn(str(error))
                has_failed = True
        if results:
            precedent.embed()
    for result in results:
        terminal.say(result)
    raise typer.Exit(1 if has_failed else 0)


def _check_audience(channel: str | None, everyone: bool) -> None:
    if channel is not None and everyone:
        raise UsageError("Give --channel or --everyone, not both.")
    if channel is not None:
        restrictions.check_channel(channel)


def restrict(
    project: str, channel: Channel = None, everyone: Everyone = False, db: Db = None
) -> None:
    """In Slack, limit a project to one channel's members, or lift that."""
    _check_audience(channel, everyone)
    if not (channel or everyone):
        raise UsageError("Give --channel ID or --everyone.")
    with opened(db) as precedent:
        precedent.restrict(project, channel)
    readers = f"members of {channel} only. Invite the bot there" if channel else "everyone"
    terminal.say(f"In Slack, {project} is now for {readers}.")


def forget(
    project: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A project; or the one that a review or comment is in."),
    ] = None,
    review: Annotated[
        str | None, typer.Option(metavar="NAME", help="A review's name or link.")
    ] = None,
    comment: Annotated[
        str | None, typer.Option(metavar="ID", help="A comment's id or link.")
    ] = None,
    author: Annotated[str | None, typer.Option(metavar="HANDLE", help="All by one person.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Let it in again.")] = False,
    db: Db = None,
) -> None:
    """Remove something for good: no later sync or ingest brings it back."""
    target = forgetting.Target(project, review, comment, author)
    with opened(db) as precedent:
        if undo:
            forgetting.undo(precedent.db, target)
            terminal.say("It may come in again. Sync or ingest its source to bring it back.")
            return
        with precedent.db.reading():
            removal = forgetting.plan(precedent.db, target)
        terminal.say(
            f"This removes {removal.label}: {counted(len(removal.comment_pks), 'comment')}."
        )
        terminal.say(f"{_OUT_OF_REACH} {_OTHER_HANDLES if author else ''}".strip())
        if not yes and not _is_confirmed():
            raise PrecedentError("Nothing was removed. Answer y, or add --yes.")
        terminal.say(f"Removed {counted(forgetting.forget(precedent.db, target), 'comment')}.")


def _is_confirmed() -> bool:
    print("Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def export(db: Db = None) -> None:
    """Write every comment as a line of JSON. This is no backup."""
    with opened(db) as precedent:
        if missing := overview.left_out_of_export(precedent.db):
            precedent.progress.warn(f"This export is no backup: it leaves out {in_words(missing)}.")
        for comment in precedent.export():
            write_json(comment, flush=False)


def status(as_json: AsJson = False, db: Db = None) -> None:
    """Show what the knowledge base holds, and how its sources fare."""
    with opened(db) as precedent:
        (write_json if as_json else show_status)(precedent.status())


def reindex(db: Db = None) -> None:
    """Rebuild the word index and the vectors. Answers go on meanwhile."""
    with opened(db) as precedent:
        precedent.reindex()
    terminal.say("Rebuilt.")
