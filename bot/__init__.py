"""Precedent: what reviewers said, in their own words. docs/python.md shows how to call it."""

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
from bot.models import (
    Answer,
    Change,
    Citation,
    Comment,
    Excerpt,
    Match,
    PassedOnQuestion,
    Person,
    ProjectStatus,
    Question,
    QuestionOutcome,
    Removal,
    Reply,
    SetAsideReview,
    SourceStatus,
    Status,
    Usage,
    WeekUsage,
)
from bot.precedent import Precedent
from bot.progress import Progress
from bot.settings import Settings

__all__ = [
    "AmbiguousNameError",
    "Answer",
    "AudienceNeededError",
    "Change",
    "Citation",
    "Comment",
    "Excerpt",
    "FileReplacedError",
    "ForgottenError",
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
    "SetAsideReview",
    "Settings",
    "SourceStatus",
    "Status",
    "Usage",
    "UsageError",
    "WeekUsage",
]
