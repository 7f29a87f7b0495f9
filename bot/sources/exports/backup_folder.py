"""Knows which parts of a python-github-backup folder hold no reviews."""

import os
from pathlib import Path

_AT_THE_TOP = {"account", "gists", "starred", "last_update"}
_IN_A_REPOSITORY = {
    "repository",
    "wiki",
    "labels",
    "milestones",
    "releases",
    "hooks",
    "discussions",
    "security-advisories",
}


def holds_no_reviews(path: Path) -> bool:
    """Tells whether a path is such a part: a clone, a wiki, attachments, labels and the like."""
    folder = path.absolute().parent
    if folder.name in ("pulls", "issues"):
        return path.name == "attachments" or path.name.endswith("last_update")
    if path.name in _IN_A_REPOSITORY:
        return folder.parent.name == "repositories" or os.access(folder / "pulls", os.F_OK)
    return path.name in _AT_THE_TOP and os.access(folder / "repositories", os.F_OK)
