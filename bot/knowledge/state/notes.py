"""Stores conversations, channels' default projects and users' handles."""

from collections.abc import Iterable

from sqlite_utils import Database

from bot.identity import digest
from bot.knowledge.state import retention


def remember(db: Database, key: str, value: str) -> None:
    """Stores a conversation under a hash of its key, which names a user or a channel."""
    row = {"key": digest(key), "value": value, "written_at": retention.now()}
    db.table("conversations").insert(row, replace=True)


def recall(db: Database, key: str) -> str | None:
    """Returns a conversation, unless it has expired."""
    query = "SELECT value FROM conversations WHERE key = ? AND written_at > ?"
    oldest = retention.now() - retention.CONVERSATION_SECONDS
    row = db.execute(query, [digest(key), oldest]).fetchone()
    return row[0] if row else None


def set_default_projects(db: Database, channel: str, projects: Iterable[str]) -> None:
    """Replaces a channel's default projects."""
    defaults = db.table("defaults")
    defaults.delete_where("channel = ?", [channel])
    defaults.insert_all([{"channel": channel, "project": name} for name in projects], ignore=True)


def default_projects(db: Database, channel: str) -> list[str]:
    """Returns a channel's default projects, in the order in which they were given."""
    query = "SELECT project FROM defaults WHERE channel = ? ORDER BY rowid"
    return [name for (name,) in db.execute(query, [channel])]


def set_handle(db: Database, user: str, handle: str | None) -> None:
    """Replaces or removes a user's handle."""
    handles = db.table("handles")
    handles.delete_where("user = ?", [user])
    if handle:
        handles.insert({"user": user, "handle": handle})


def handle_of(db: Database, user: str) -> str | None:
    """Returns the handle that a user gave."""
    row = db.execute("SELECT handle FROM handles WHERE user = ?", [user]).fetchone()
    return row[0] if row else None
