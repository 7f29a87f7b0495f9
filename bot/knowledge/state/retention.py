"""Says how long each part of the state is kept."""

import time
from datetime import UTC, date, datetime, timedelta

from sqlite_utils import Database

CONVERSATION_SECONDS = 24 * 60 * 60
PASSED_ON_DAYS = 90


def now() -> float:
    """Returns the time by which the state is dated."""
    return time.time()


def today() -> date:
    """Returns the day in UTC."""
    return datetime.fromtimestamp(now(), UTC).date()


def this_week() -> str:
    """Returns the date of this week's Monday."""
    day = today()
    return (day - timedelta(days=day.weekday())).isoformat()


def oldest_passed_on() -> str:
    """Returns the first day whose passed-on questions are still kept."""
    return (today() - timedelta(days=PASSED_ON_DAYS)).isoformat()


def delete_conversations(db: Database) -> None:
    """Deletes every conversation, however new."""
    db.table("conversations").delete_where()


def delete_expired(db: Database) -> None:
    """Deletes old conversations and questions, and what told earlier weeks' askers apart."""
    db.table("conversations").delete_where("written_at <= ?", [now() - CONVERSATION_SECONDS])
    db.table("passed_on").delete_where("day < ?", [oldest_passed_on()])
    for name in ("salts", "asker_hashes"):
        db.table(name).delete_where("week < ?", [this_week()])
