"""Keeps personal tokens, each only as a hash."""

import hashlib
import secrets

from sqlite_utils import Database

_PREFIX = "prc_"
_LIFE_SECONDS = 90 * 24 * 60 * 60


def issue(db: Database, user: str, now: float) -> tuple[str, float]:
    """Makes a token for a user, and returns it with the time at which it ends."""
    token, ends_at = _PREFIX + secrets.token_hex(24), now + _LIFE_SECONDS
    db.table("tokens").insert({"hash": _hash(token), "user": user, "ends_at": ends_at})
    return token, ends_at


def holder(db: Database, token: str, now: float) -> str | None:
    """Returns the user of a token that has not ended."""
    rows = db.table("tokens").rows_where("hash = ? AND ends_at > ?", [_hash(token), now])
    return next((row["user"] for row in rows), None)


def revoke(db: Database, user: str, now: float) -> int:
    """Deletes a user's tokens, and returns how many had not ended yet."""
    delete_expired(db, now)
    return int(db.execute("DELETE FROM tokens WHERE user = ?", [user]).rowcount)


def delete_expired(db: Database, now: float) -> None:
    """Deletes the tokens that have ended."""
    db.table("tokens").delete_where("ends_at <= ?", [now])


def _hash(token: str) -> str:
    # A token is random and long, so it needs neither salt nor a slow hash.
    return hashlib.sha256(token.encode()).hexdigest()
