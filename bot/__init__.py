"""Precedent: what reviewers said, in their own words. docs/python.md shows how to call it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bot.chat.chat import Chat
    from bot.chat.messages import Button, ChatMessage, ChatPage
    from bot.errors import (
        AmbiguousNameError,
        AudienceNeededError,
        FileReplacedError,
        ForgottenError,
        NoKnowledgeBaseError,
        NotFoundError,
        PrecedentError,
        UsageError,
    )
    from bot.jobs.ingest import Report
    from bot.logs import Progress
    from bot.models import (
        Answer,
        Change,
        Citation,
        Comment,
        Excerpt,
        GroupStatus,
        Guide,
        GuideSection,
        MarkedRemark,
        Match,
        PassedOnQuestion,
        Person,
        ProjectStatus,
        Question,
        QuestionOutcome,
        Removal,
        Reply,
        Restoration,
        Restriction,
        SetAsideReview,
        SourceStatus,
        Status,
        Usage,
        Viewer,
        WeekUsage,
    )
    from bot.precedent import Precedent
    from bot.settings import Settings

__all__ = [
    "AmbiguousNameError",
    "Answer",
    "AudienceNeededError",
    "Button",
    "Change",
    "Chat",
    "ChatMessage",
    "ChatPage",
    "Citation",
    "Comment",
    "Excerpt",
    "FileReplacedError",
    "ForgottenError",
    "GroupStatus",
    "Guide",
    "GuideSection",
    "MarkedRemark",
    "Match",
    "NoKnowledgeBaseError",
    "NotFoundError",
    "PassedOnQuestion",
    "Person",
    "Precedent",
    "PrecedentError",
    "Progress",
    "ProjectStatus",
    "Question",
    "QuestionOutcome",
    "Removal",
    "Reply",
    "Report",
    "Restoration",
    "Restriction",
    "SetAsideReview",
    "Settings",
    "SourceStatus",
    "Status",
    "Usage",
    "UsageError",
    "Viewer",
    "WeekUsage",
]

# The command line imports this package too, so each name is loaded only when it is asked for.
_MODULES = ["errors", "models", "logs", "settings", "jobs.ingest", "precedent", "chat.chat"]

if not TYPE_CHECKING:  # A type checker would take any misspelt name for one that this returns.

    def __getattr__(name: str) -> object:
        if name in __all__:
            for module in _MODULES:
                names = vars(import_module(f"bot.{module}"))
                if name in names:
                    return names[name]
        raise AttributeError(f"module 'bot' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
