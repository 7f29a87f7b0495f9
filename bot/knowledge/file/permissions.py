"""Keeps a knowledge base's files to their owner, whatever the umask."""

import os
import stat
from contextlib import suppress
from pathlib import Path

_OWNER = 0o600
_OWNER_AND_GROUP = 0o660


def private_mode(database: Path) -> int:
    """Returns the mode for a file beside a database. A group that may change it shares the file."""
    with suppress(OSError):
        if database.stat().st_mode & stat.S_IWGRP:
            return _OWNER_AND_GROUP
    return _OWNER


def create_private(file: Path, database: Path) -> None:
    """Makes an empty file, unless there is one, for those who may change the database."""
    mode = private_mode(database)
    with suppress(FileExistsError):
        file.touch(_OWNER, exist_ok=False)
        hand_to_owner(file, database)
        with suppress(PermissionError):  # Some file systems have no modes.
            file.chmod(mode)


def hand_to_owner(file: Path, database: Path) -> None:
    """Gives a file the database's owner and group, so that root's run locks nobody out."""
    if hasattr(os, "chown"):
        with suppress(OSError):
            like = database.stat()
            owner = like.st_uid if os.geteuid() == 0 else -1
            os.chown(file, owner, like.st_gid, follow_symlinks=False)
