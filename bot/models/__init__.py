"""The records that every layer shares."""

from bot.models.access import (
    Caller,
    ForgetTarget,
    Removal,
    Restoration,
    Restriction,
    Viewer,
    check_channel,
)
from bot.models.answers import Answer, Change, Citation, Excerpt, Match, Person, Question, Reply
from bot.models.comments import Comment, Review, ReviewState, UtcDatetime
from bot.models.guides import Guide, GuideSection
from bot.models.marks import MarkedRemark
from bot.models.status import (
    GroupStatus,
    PassedOnQuestion,
    ProjectStatus,
    QuestionOutcome,
    SetAsideReview,
    SourceStatus,
    Status,
    Usage,
    WeekUsage,
)

__all__ = [
    "Answer",
    "Caller",
    "Change",
    "Citation",
    "Comment",
    "Excerpt",
    "ForgetTarget",
    "GroupStatus",
    "Guide",
    "GuideSection",
    "MarkedRemark",
    "Match",
    "PassedOnQuestion",
    "Person",
    "ProjectStatus",
    "Question",
    "QuestionOutcome",
    "Removal",
    "Reply",
    "Restoration",
    "Restriction",
    "Review",
    "ReviewState",
    "SetAsideReview",
    "SourceStatus",
    "Status",
    "Usage",
    "UtcDatetime",
    "Viewer",
    "WeekUsage",
    "check_channel",
]
