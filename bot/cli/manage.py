"""The commands that fill and keep the knowledge base."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

import bot
from bot.cli.console import AsJson, Db, is_confirmed, opened, say, write_json
from bot.errors import NotFoundError, PrecedentError, UsageError
from bot.text.formatting import counted, in_words, some_in_words

Channels = Annotated[
    list[str] | None,
    typer.Option(
        "--channel",
        metavar="ID",
        help="In Slack, only this channel's members may read it. Give its ID or '#name', and "
        "repeat it for several.",
    ),
]
Everyone = Annotated[bool, typer.Option("--everyone", help="The whole workspace may read it.")]
Since = Annotated[
    datetime | None,
    typer.Option(
        metavar="DATE",
        formats=["%Y-%m-%d", "%Y-%m", "%Y"],
        help="Leave out what last changed before this day, also in later syncs.",
    ),
]

_MOST_NAMED = 10
_OUT_OF_REACH = (
    "Out of reach: quotations of it inside other people's comments, exports and backups."
)
_OTHER_HANDLES = "This person's other handles are not known here: forget each by itself."


def ingest(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH", help="Mail, JSON exports, folders or a guide."),
    ],
    project: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For comments whose link names no repository; if restricted, for all.",
        ),
    ] = None,
    channels: Channels = None,
    url: Annotated[
        str | None,
        typer.Option(metavar="LINK", help="The file is a written guide, and this is its link."),
    ] = None,
    db: Db = None,
) -> None:
    """Read review mail, forges' exports, JSON Lines or a written guide.

    A bad file or line is named, the rest is stored, and the exit status is 1.
    """
    channels = _channel_ids(channels, False, db)
    with _resumable(), opened(db, create=True) as precedent:
        report = precedent.ingest(*paths, project=project, channels=channels, url=url)
        _warn_of_channels(precedent, channels)
    is_markdown = all(path.suffix.lower() == ".md" and path.is_file() for path in paths)
    if is_markdown and report.passed and not report.outcomes:
        raise PrecedentError(
            "Nothing was stored. For a written guide, add --project NAME --url LINK."
        )
    say(report.summary())
    if url:
        say(f"It belongs to the project {report.source}, and has its audience.")
    raise typer.Exit(1 if report.unreadable else 0)


def guides(
    remove: Annotated[
        str | None, typer.Option(metavar="LINK", help="Remove the guide ingested with this link.")
    ] = None,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """List the written guides that answers may quote."""
    with opened(db) as precedent:
        if remove is not None:
            precedent.remove_guide(remove)
            say("Removed.")
            return
        stored = precedent.guides()
    if not stored and not as_json:
        say("There is no written guide. Add one: precedent ingest FILE --project NAME --url LINK")
    for guide in stored:
        if as_json:
            write_json(guide)
        else:
            changed = f", {guide.updated_at:%Y-%m-%d}" if guide.updated_at else ""
            say(f"{guide.project}: {guide.title}{changed}\n  {guide.url}")


def sync(
    urls: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="URL",
            help="A repository, or a group such as 'acme/*'. Default: all that are followed.",
        ),
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Fetch all again now, and drop what was deleted.")
    ] = False,
    channels: Channels = None,
    everyone: Everyone = False,
    since: Since = None,
    db: Db = None,
) -> None:
    """Follow repositories or groups, and fetch what is new.

    They may be on GitHub, GitLab, Gerrit, Phabricator, Gitea, Bitbucket or Azure DevOps.
    """
    if (channels or everyone) and not urls:
        raise UsageError("Name the repository that --channel or --everyone is for.")
    channels = _channel_ids(channels, everyone, db)
    with _resumable(), opened(db, create=bool(urls)) as precedent:
        reports = precedent.sync(
            *urls or (),
            full=full,
            channels=channels,
            everyone=everyone,
            since=since.date() if since else None,
        )
        _warn_of_channels(precedent, channels)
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


def _channel_ids(channels: list[str] | None, everyone: bool, db: Path | None) -> list[str]:
    """Looks channels up by name, and refuses wrong usage before a knowledge base is made for it."""
    if channels and everyone:
        raise UsageError("Give --channel or --everyone, not both.")
    if not channels:
        return []
    from bot.settings import load_settings
    from bot.slack.connect.checks import resolve_channels

    return resolve_channels(load_settings(db), channels)


def _warn_of_channels(precedent: "bot.Precedent", channels: list[str]) -> None:
    """Warns of each channel that anybody may join, or whose members the bot cannot list."""
    if not channels:
        return
    from bot.slack.connect.checks import channel_warnings

    for warning in channel_warnings(precedent.settings, channels):
        precedent.progress.warn(warning)


def restrict(
    name: Annotated[
        str,
        typer.Argument(
            help="A project, its short name, a repository's or group's link, or a pattern such "
            "as 'acme/*'."
        ),
    ],
    channels: Channels = None,
    everyone: Everyone = False,
    future: Annotated[
        bool, typer.Option("--future", help="Restrict it even though nothing matches it yet.")
    ] = False,
    db: Db = None,
) -> None:
    """Limit projects to the members of Slack channels, or lift that.

    A pattern also covers later projects. It passes over hidden ones, and those that have channels
    of their own.
    """
    if not (channels or everyone):
        raise UsageError("Give --channel ID or --everyone.")
    channels = _channel_ids(channels, everyone, db)
    with opened(db, create=future and not everyone) as precedent:
        try:
            done = precedent.restrict(name, channels, future=future)
        except NotFoundError as error:
            advice = " To restrict it before it arrives, add --future." if channels else ""
            raise NotFoundError(f"{error} Nothing was changed.{advice}") from None
        _warn_of_channels(precedent, channels)
    subject = ", ".join(done.projects)
    if done.pattern:
        later = ", and any that arrive later" if channels else ""
        subject = f"{done.pattern} ({counted(len(done.projects), 'project')}{later})"
    readers = "everyone"
    if channels:
        readers = f"members of {in_words(channels, 'or')} only. Invite the bot there"
    say(f"In Slack, {subject} is now for {readers}.")
    if done.kept and not done.pattern:
        holders = some_in_words(done.kept, _MOST_NAMED)
        say(f"Some of its reviews lie in {holders}, whose readers still see them.")
        return
    for names, state in ((done.kept, "keep their channels"), (done.hidden, "stay hidden")):
        if names:
            say(f"These {state} until you name each: {some_in_words(names, _MOST_NAMED)}.")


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
            if not yes and not is_confirmed():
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
    guides,
    status,
    export,
    forget,
    restrict,
    reindex,
]
