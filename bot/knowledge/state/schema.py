"""Defines the state file's tables, and how a backup carries the lasting ones."""

import json

from sqlite_utils import Database, Migrations

# Conversations and the hashes of this week's askers are short-lived, so no backup holds them.
_LASTING = ("defaults", "handles", "questions", "askers", "votes", "passed_on")

migrations = Migrations("precedent-state")


@migrations()
def state_1(db: Database) -> None:
    """Creates the tables. Counts have no rowid, which would tell the order of events."""
    db.table("conversations").create({"key": str, "value": str, "written_at": float}, pk="key")
    db.table("defaults").create({"channel": str, "project": str}, pk=("channel", "project"))
    db.table("handles").create({"user": str, "handle": str}, pk="user")
    db.table("passed_on").create({"question": str, "day": str, "times": int}, pk="question")
    for table in (
        """questions (week TEXT, outcome TEXT, seconds REAL, count INTEGER,
                      PRIMARY KEY (week, outcome, seconds))""",
        "askers (week TEXT PRIMARY KEY, count INTEGER)",
        "salts (week TEXT PRIMARY KEY, salt TEXT)",
        "asker_hashes (week TEXT, hash TEXT, PRIMARY KEY (week, hash))",
        "votes (hash TEXT PRIMARY KEY, week TEXT, helpful INTEGER)",
    ):
        db.execute(f"CREATE TABLE {table} WITHOUT ROWID")


def dump(db: Database) -> str:
    """Returns the lasting tables as JSON."""
    return json.dumps({name: list(db.table(name).rows) for name in _LASTING})


def load(db: Database, dumped: str) -> None:
    """Replaces all that the tables hold with what `dump` returned."""
    for name in (*_LASTING, "conversations", "salts", "asker_hashes"):
        db.table(name).delete_where()
    for name, rows in json.loads(dumped).items():
        db.table(name).insert_all(rows)
