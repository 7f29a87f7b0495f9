"""Defines the commands with which the bot's owner looks after it."""

from collections.abc import Callable

from bot.cli.console import say
from bot.cli.options import AsJson, Db, opened, write_json
from bot.models import Usage, WeekUsage
from bot.text.formatting import counted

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


def usage(as_json: AsJson = False, db: Db = None) -> None:
    """Show, by week, how much the Slack bot is asked and whether it helps."""
    with opened(db) as precedent:
        figures = precedent.usage()
    if as_json:
        write_json(figures)
    else:
        _show_usage(figures)


def _show_usage(figures: Usage) -> None:
    if figures.weeks:
        votes = f"{figures.helpful:,} helpful, {figures.not_helpful:,} not helpful"
        say(f"{counted(figures.questions, 'question')}; {votes}", style="bold")
        say(" ".join(_HEADINGS))
    else:
        say("Nobody has asked in Slack yet.")
    for week in figures.weeks:
        cells = zip(_cells(week), _HEADINGS, strict=True)
        say(" ".join(cell.rjust(len(heading)) for cell, heading in cells))
    if figures.passed_on:
        say("Passed on after an answer that did not help", style="bold")
    for passed in figures.passed_on:
        times = f" ({passed.times} times)" if passed.times > 1 else ""
        say(f"  {passed.day}  {passed.question}{times}")


def _cells(week: WeekUsage) -> list[str]:
    counts = [str(week.week), f"{week.questions:,}", f"{week.askers:,}"]
    votes = [f"{week.helpful:,}", f"{week.not_helpful:,}"]
    if not week.questions:
        return [*counts, "-", "-", *votes, "-", "-"]
    shares = [f"{count / week.questions:.0%}" for count in (week.unanswered, week.unsure)]
    return [*counts, *shares, *votes, f"{week.median_seconds:g} s", f"{week.p95_seconds:g} s"]


COMMANDS: list[Callable[..., None]] = [usage]
