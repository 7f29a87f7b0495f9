"""Judges whether a source is still being read, for `serve` and `doctor` alike."""

from datetime import UTC, datetime, timedelta

from bot.models import SourceStatus
from bot.settings import Settings
from bot.text.formatting import counted

# A repository has stopped if it missed this many syncs, and has had no success for this long.
_MISSED_SYNCS = 6
_SHORTEST_SILENCE = timedelta(hours=1)


def source_problem(source: SourceStatus, settings: Settings) -> str | None:
    """Returns what is wrong with a source and how to mend it, or None if all is well."""
    problems = []
    if source.hidden:
        problems.append(
            "hidden in Slack and MCP, as it is no longer public. Say who may read it with "
            "`precedent restrict`."
        )
    elif source.last_error and source.project:
        problems.append(f"last failed with: {source.last_error} Run `precedent sync` to try again.")
    elif source.last_error:
        problems.append(f"last failed with: {source.last_error} Mend or remove the file.")
    elif source.project and not source.last_success:
        problems.append("its first sync has not finished. `precedent sync` or `serve` goes on.")
    elif source.project and source.last_success and _is_overdue(source.last_success, settings):
        problems.append(
            f"no sync has succeeded since {source.last_success:%Y-%m-%d %H:%M} UTC. "
            "`precedent sync` or `serve` tries again."
        )
    if source.set_aside:
        first = source.set_aside[0]
        problems.append(
            f"{counted(len(source.set_aside), 'review')} set aside, which each sync tries again. "
            f"The first is {first.url}: {first.reason}"
        )
    if source.warning:
        problems.append(source.warning)
    return " ".join(problems) or None


def _is_overdue(last_success: datetime, settings: Settings) -> bool:
    allowed = _MISSED_SYNCS * timedelta(minutes=settings.precedent_sync_minutes)
    return datetime.now(UTC) - last_success > max(allowed, _SHORTEST_SILENCE)
