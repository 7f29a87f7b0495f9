"""Draws the status in the terminal."""

from bot.answers import wording
from bot.cli.terminal import say
from bot.models import Status


def show_status(status: Status) -> None:
    say(
        wording.in_reviews(status.comments, "comment", status.reviews),
        style="bold",
    )
    for project in status.projects:
        facts = [
            wording.counted(project.comments, "comment"),
            wording.counted(project.reviews, "review"),
            wording.years(project.first, project.last),
            f"for members of {project.channel} only" if project.channel else "",
        ]
        say(f"  {project.name}: {', '.join(filter(None, facts))}")
    say(f"Model: {status.model or 'none'}")
    if status.awaiting_vectors:
        say(f"  {wording.counted(status.awaiting_vectors, 'remark')} can be found by words alone")
    if status.sources:
        say("Sources", style="bold")
    for source in status.sources:
        success = (
            f"last success {wording.ago(source.last_success)}"
            if source.last_success
            else "no success yet"
        )
        say(f"  {source.address}: {wording.counted(source.comments, 'comment')}, {success}")
        if source.last_error:
            say(f"    last error: {source.last_error}", style="red")
