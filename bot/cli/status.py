"""Draws the status in the terminal."""

from bot.cli.console import say
from bot.models import ProjectStatus, SourceStatus, Status
from bot.text.formatting import ago, counted, in_reviews, in_words, years

_MOST_SET_ASIDE_SHOWN = 20


def show_status(status: Status) -> None:
    """Prints what the knowledge base holds, and how each source fares."""
    say(in_reviews(status.comments, "comment", status.reviews), style="bold")
    for project in status.projects:
        _show_project(project)
    say(f"Model: {status.model or 'none'}")
    if status.awaiting_vectors:
        say(f"  {counted(status.awaiting_vectors, 'remark')} can be found by words alone")
    if status.index_outdated:
        say("The index is an older release's. The next ingest, sync or serve updates it.")
    if status.sources:
        say("Sources", style="bold")
    for source in status.sources:
        _show_source(source)


def _show_project(project: ProjectStatus) -> None:
    facts = [
        counted(project.comments, "comment"),
        counted(project.reviews, "review"),
        years(project.first, project.last),
    ]
    if project.channels:
        facts.append(f"for members of {in_words(project.channels, 'or')} only")
    say(f"  {project.name}: {', '.join(filter(None, facts))}")


def _show_source(source: SourceStatus) -> None:
    success = "no success yet"
    if source.last_success:
        success = f"last success {ago(source.last_success)}"
    say(f"  {source.address}: {counted(source.comments, 'comment')}, {success}")
    if source.last_error:
        say(f"    last error: {source.last_error}", style="red")
    if source.warning:
        say(f"    warning: {source.warning}", style="yellow")
    for review in source.set_aside[:_MOST_SET_ASIDE_SHOWN]:
        say(f"    set aside: {review.url}: {review.reason}", style="yellow")
    more = len(source.set_aside) - _MOST_SET_ASIDE_SHOWN
    if more > 0:
        say(f"    and {more:,} more set aside, which --json lists", style="yellow")
