"""Precedent: what reviewers said, in their own words. docs/commands.md shows how to call it."""

from bot.errors import (
    AmbiguousNameError,
    FileReplacedError,
    NoKnowledgeBaseError,
    NotFoundError,
    PrecedentError,
    UsageError,
)
from bot.ingesting import Report
from bot.models import (
    Answer,
    Change,
    Citation,
    Comment,
    Excerpt,
    Person,
    ProjectStatus,
    Question,
    Removal,
    Reply,
    SetAsideReview,
    SourceStatus,
    Status,
)
from bot.precedent import Precedent
from bot.progress import Progress
from bot.settings import Settings

__all__ = [
    "AmbiguousNameError",
    "Answer",
    "Change",
    "Citation",
    "Comment",
    "Excerpt",
    "FileReplacedError",
    "NoKnowledgeBaseError",
    "NotFoundError",
    "Person",
    "Precedent",
    "PrecedentError",
    "Progress",
    "ProjectStatus",
    "Question",
    "Removal",
    "Reply",
    "Report",
    "SetAsideReview",
    "Settings",
    "SourceStatus",
    "Status",
    "UsageError",
]
