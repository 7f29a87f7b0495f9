"""The commands that fill and keep the knowledge base."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

import bot
from bot.cli.console import say
from bot.cli.options import AsJson, Db, opened, write_json
from bot.errors import PrecedentError, UsageError
from bot.patterns import is_pattern
from bot.redaction import redact_link
from bot.text.formatting import counted, in_words

Channels = Annotated[
    list[str] | None,
    typer.Option(
        "--channel",
        metavar="ID",
        help="In Slack, only this channel's members may read it. Repeat it for several.",
    ),
]
Everyone = Annotated[bool, typer.Option("--everyone", help="The whole workspace may read it.")]

_OUT_OF_REACH = (
    "Out of reach: quotations of it inside other people's comments, exports and backups."
)
_OTHER_HANDLES = "This person's other handles are not known here: forget each by itself."


def ingest(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH", help="Mail, JSON exports, or folders.")
    ],
    project: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For comments whose link names no repository."),
    ] = None,
    channels: Channels = None,
    db: Db = None,
) -> None:
    """Read review mail, forges' exports and JSON Lines.

    A bad file or line is named, the rest is stored, and the exit status is 1.
    """
    _check_audience(channels)
    with _resumable(), opened(db, create=True) as precedent:
        report = precedent.ingest(*paths, project=project, channels=channels or ())
        _warn_of_unknown_channels(precedent, channels)
    say(report.summary())
    raise typer.Exit(1 if report.unreadable else 0)


def sync(
    urls: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="URL",
            help="A repository, or a group such as 'acme/*'. Default: all that are followed.",
        ),
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Fetch all again, and drop what was deleted.")
    ] = False,
    channels: Channels = None,
    everyone: Everyone = False,
    since: Annotated[
        datetime | None,
        typer.Option(
            metavar="DATE",
            formats=["%Y-%m-%d", "%Y-%m", "%Y"],
            help="Leave out what last changed before this day, also in later syncs.",
        ),
    ] = None,
    db: Db = None,
) -> None:
    """Follow repositories or groups, and fetch what is new.

    They may be on GitHub, GitLab or Gerrit.
    """
    _check_audience(channels, everyone)
    if (channels or everyone) and not urls:
        raise UsageError("Name the repository that --channel or --everyone is for.")
    with _resumable(), opened(db, create=bool(urls)) as precedent:
        reports = precedent.sync(
            *urls or (),
            full=full,
            channels=channels or (),
            everyone=everyone,
            since=since.date() if since else None,
        )
        _warn_of_unknown_channels(precedent, channels)
    if not reports and not urls:
        say("No repository is followed yet. Start with: precedent sync OWNER/NAME")
    for report in reports:
        if not report.error:
            say(f"{report.source}\n{report.summary()}")
    if any(report.error for report in reports):
        raise typer.Exit(1)


def unfollow(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A repository, a group or a pattern.")
    ],
    db: Db = None,
) -> None:
    """Stop following a repository or a group, and keep its history."""
    with opened(db) as precedent:
        addresses = precedent.unfollow(source)
    named = addresses[0]
    if len(addresses) > 1:
        named += f" and {len(addresses) - 1:,} more"
    say(f"No longer following {named}. The comments are kept.")


@contextmanager
def _resumable() -> Iterator[None]:
    """Says after Ctrl-C that nothing is lost."""
    try:
        yield
    except KeyboardInterrupt:
        say("Stopped. What was stored is kept: run this again to go on.", is_error=True)
        raise


def _check_audience(channels: list[str] | None, everyone: bool = False) -> None:
    """Refuses wrong usage before a knowledge base is created for it."""
    from bot.models import check_channel

    for channel in channels or ():
        check_channel(channel)
    if channels and everyone:
        raise UsageError("Give --channel or --everyone, not both.")


def _warn_of_unknown_channels(precedent: "bot.Precedent", channels: list[str] | None) -> None:
    """Warns of each channel whose members the bot cannot list, as when its ID is mistyped."""
    if not channels:
        return
    from bot.slack.connect.checks import channel_warnings

    for warning in channel_warnings(precedent.settings, channels):
        precedent.progress.warn(warning)


def restrict(
    project: Annotated[str, typer.Argument(help="A project, or a pattern such as 'acme/*'.")],
    channels: Channels = None,
    everyone: Everyone = False,
    db: Db = None,
) -> None:
    """Limit a project to the members of Slack channels, or lift that."""
    _check_audience(channels, everyone)
    if not (channels or everyone):
        raise UsageError("Give --channel ID or --everyone.")
    with opened(db) as precedent:
        if is_pattern(project) or "://" in project:
            matching = precedent.restrict_matching(project, channels)
            later = ", and any that arrive later" if channels else ""
            project = f"{redact_link(project)} ({counted(len(matching), 'project')}{later})"
        else:
            precedent.restrict(project, channels)
        _warn_of_unknown_channels(precedent, channels)
    readers = "everyone"
    if channels:
        readers = f"members of {in_words(channels, 'or')} only. Invite the bot there"
    say(f"In Slack, {project} is now for {readers}.")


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
    author: Annotated[
        str | None, typer.Option(metavar="HANDLE", help="All that one person wrote.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Let the next sync or ingest store it again.")
    ] = False,
    db: Db = None,
) -> None:
    """Remove a project, a review, a comment or a person's comments.

    No later sync or ingest brings it back.
    """
    from bot.models import ForgetTarget

    target = {"project": project, "review": review, "comment": comment, "author": author}
    ForgetTarget(**target)  # Wrong usage is refused before the file is opened.
    with opened(db) as precedent:
        if undo:
            precedent.undo_forget(**target)
            say("It may come in again. Sync or ingest its source to bring it back.")
            return
        planned = precedent.plan_forget(**target)
        if not planned.already_forgotten:
            say(f"This removes {planned.label}: {counted(planned.comments, 'comment')}.")
            say(f"{_OUT_OF_REACH} {_OTHER_HANDLES}" if author else _OUT_OF_REACH)
            for copy in planned.old_copies:
                say(f"It also deletes the old copy {copy}.")
            if not yes and not _is_confirmed():
                raise PrecedentError("Nothing was removed. Answer y, or add --yes.")
        try:
            removal = precedent.forget(**target)
        except KeyboardInterrupt:
            precedent.progress.warn("Interrupted. Run the same command again to finish.")
            raise
    for copy in removal.old_copies:
        say(f"Deleted the old copy {copy}.")
    if removal.already_forgotten:
        say(f"{removal.label} was already removed. Its words are erased from the file.")
    else:
        say(f"Removed {counted(removal.comments, 'comment')}.")


def _is_confirmed() -> bool:
    print("Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def export(db: Db = None) -> None:
    """Write every comment as a line of JSON. This is no backup."""
    with opened(db) as precedent:
        missing = precedent.left_out_of_export()
        if missing:
            precedent.progress.warn(f"This export is no backup: it leaves out {in_words(missing)}.")
        for comment in precedent.export():
            write_json(comment, flush=False)


def status(
    as_json: AsJson = False,
    in_full: Annotated[
        bool, typer.Option("--all", help="List every project and source, however many.")
    ] = False,
    db: Db = None,
) -> None:
    """Show what the knowledge base holds, and how its sources fare."""
    with opened(db) as precedent:
        current = precedent.status()
        if current.erasure_pending:
            precedent.progress.warn(
                "Removed text is still in the file. The next forget, ingest or sync erases it."
            )
    if as_json:
        write_json(current)
    else:
        from bot.cli.status import show_status

        show_status(current, in_full=in_full)


def reindex(db: Db = None) -> None:
    """Rebuild the word index and the vectors. Answers go on meanwhile."""
    with opened(db) as precedent:
        precedent.reindex()
    say("Rebuilt.")


COMMANDS: list[Callable[..., None]] = [
    sync,
    unfollow,
    ingest,
    status,
    export,
    forget,
    restrict,
    reindex,
]
