"""Adds the command line's own advice to the library's errors, which name no command or flag."""

from bot.errors import AmbiguousNameError, AudienceNeededError, ForgottenError, NoKnowledgeBaseError

_HINTS: dict[type[Exception], str] = {
    AmbiguousNameError: "Give one id or link, or a fuller --project.",
    AudienceNeededError: "Sync it with --channel ID or --everyone.",
    ForgottenError: "First run `precedent forget --undo --project NAME`.",
    NoKnowledgeBaseError: (
        "Check --db, or make one with `precedent ingest PATH` or `precedent sync URL`."
    ),
}


def with_hint(error: Exception) -> str:
    """Returns an error's message on one line, followed by what to do about it."""
    return " ".join(f"{error} {_HINTS.get(type(error), '')}".split())
