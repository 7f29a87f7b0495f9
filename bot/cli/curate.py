"""The commands with which the bot's owner looks after it."""

import getpass
import textwrap
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal

import typer

import bot
from bot.cli.console import AsJson, CommentName, Db, Project, is_confirmed, opened, say, write_json
from bot.errors import PrecedentError, UsageError
from bot.text.formatting import counted

_OPENING_CHARACTERS = 70
_HEADINGS = (
    "Week of   ",
    "Questions",
    "Askers",
    "Unanswered",
    "Unsure",
    "Helpful",
    "Not helpful",
    "Median",
    "   95%",
)


def mark(
    comment: CommentName,
    rule: Annotated[bool, typer.Option("--rule", help="It is the rule on its subject.")] = False,
    outdated: Annotated[bool, typer.Option("--outdated", help="It no longer holds.")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Take its mark off.")] = False,
    before: Annotated[
        str | None,
        typer.Option(
            metavar="DATE", help="Cover the same point before this date. Default: up to its own."
        ),
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who marks it. Default: your login name.")
    ] = None,
    project: Project = None,
    db: Db = None,
) -> None:
    """Mark a remark as the rule, or as outdated.

    Give one of --rule, --outdated and --clear. --outdated also covers the remarks of its project
    that make the same point in other words.
    """
    from bot.layout import labels

    if rule + outdated + clear != 1:
        raise UsageError("Give one of --rule, --outdated and --clear.")
    standing: Literal["rule", "outdated"] | None = None
    outcome = "No longer marked"
    if rule:
        standing, outcome = "rule", "Marked as the rule"
    elif outdated:
        standing, outcome = "outdated", "Marked as outdated"
    with opened(db) as precedent:
        marked = precedent.mark(
            comment, standing, by=by or _login_name(), before=before, project=project
        )
    say(f"{outcome}: {_opening(marked)}\n{marked.url}")
    if reach := labels.reach(marked):
        say(reach)
    if marked.last_said:
        say(f"To cover them too, add --before {marked.last_said + timedelta(days=1)}.")


def marks(as_json: AsJson = False, db: Db = None) -> None:
    """List the remarks that are marked as the rule, or as outdated."""
    from bot.layout import labels

    with opened(db) as precedent:
        marked = precedent.marks()
    if as_json:
        write_json(marked)
        return
    if not marked:
        say("Nothing is marked. `precedent mark` marks a remark.")
    for each in marked:
        say(
            f"{'The rule' if each.standing == 'rule' else 'Outdated'}: {_opening(each)}",
            style="bold",
        )
        say(f"  {each.id} in {each.project}, {labels.marking(each)}\n  {each.url}")
        if reach := labels.reach(each):
            say(f"  {reach}")


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where the backup goes.")],
    db: Db = None,
) -> None:
    """Write all that a restore needs into one file.

    This is safe while the bot is serving.
    """
    with opened(db) as precedent:
        precedent.backup(file)
    say(f"Backed up to {file} ({file.stat().st_size / 1e6:,.1f} MB).")


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The backup. It is left as it is.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    db: Db = None,
) -> None:
    """Put a backup in place. What was forgotten, restricted or marked since then stays so."""
    from bot.cli import terminal
    from bot.settings import load_settings

    path = load_settings(db).precedent_db
    if not yes and file.is_file():
        say(f"This replaces {path} with {file}. What was stored since that backup is lost.")
        if not is_confirmed():
            raise PrecedentError("Nothing was replaced. Answer y, or add --yes.")
    with terminal.progress() as progress:
        restoration = bot.Precedent.restore_to(path, file, progress=progress)
    made_at = f"{restoration.backed_up_at:%Y-%m-%d %H:%M} UTC"
    say(f"Restored {path} from the backup of {made_at}.")
    if restoration.damaged_copy:
        say(f"The damaged file is kept for now as {restoration.damaged_copy}.")
    if restoration.keeps_rules:
        say("What was forgotten, restricted or marked since then stays so.")
    else:
        say(
            f"The file that was backed up is lost or damaged, so the rules are those of {made_at}. "
            "Before you serve, repeat each forget and restrict since then.",
            style="yellow",
        )


def usage(as_json: AsJson = False, db: Db = None) -> None:
    """Show by week how much the bot is asked, and whether it helps."""
    with opened(db) as precedent:
        figures = precedent.usage()
    if as_json:
        write_json(figures)
    else:
        _show_usage(figures)


def _opening(remark: "bot.MarkedRemark") -> str:
    return '"' + textwrap.shorten(remark.body, _OPENING_CHARACTERS, placeholder="…") + '"'


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "a maintainer"


def _show_usage(figures: "bot.Usage") -> None:
    if figures.weeks:
        votes = f"{figures.helpful:,} helpful, {figures.not_helpful:,} not helpful"
        say(f"{counted(figures.questions, 'question')}; {votes}", style="bold")
        say(" ".join(_HEADINGS))
    else:
        say("Nobody has asked the bot yet.")
    for week in figures.weeks:
        cells = zip(_cells(week), _HEADINGS, strict=True)
        say(" ".join(cell.rjust(len(heading)) for cell, heading in cells))
    if figures.routes:
        routes = ", ".join(f"{route} {count:,}" for route, count in figures.routes.items())
        say(f"Of these, outside Slack: {routes}")
    if figures.passed_on:
        say("Passed on after an answer that did not help", style="bold")
    for passed in figures.passed_on:
        times = f" ({passed.times} times)" if passed.times > 1 else ""
        say(f"  {passed.day}  {passed.question}{times}")


def _cells(week: "bot.WeekUsage") -> list[str]:
    counts = [str(week.week), f"{week.questions:,}", f"{week.askers:,}"]
    votes = [f"{week.helpful:,}", f"{week.not_helpful:,}"]
    if not week.questions:
        return [*counts, "-", "-", *votes, "-", "-"]
    shares = [f"{count / week.questions:.0%}" for count in (week.unanswered, week.unsure)]
    return [*counts, *shares, *votes, f"{week.median_seconds:g} s", f"{week.p95_seconds:g} s"]


COMMANDS: list[Callable[..., None]] = [mark, marks, usage, backup, restore]
