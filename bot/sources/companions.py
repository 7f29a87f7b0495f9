"""Knows by their names the files that programs keep beside mail and exports."""

import os
import re
from pathlib import Path

# A folder that holds this file is the made-up sample, which is read only when asked for.
SAMPLE_NOTICE = "MADE-UP.md"

_BACKUP_TOP = {"account", "gists", "starred", "last_update"}
_BACKUP_REPOSITORY = (
    "repository|wiki|labels|milestones|releases|hooks|discussions|security-advisories"
)
_LEFT_OUT = re.compile(
    "(?:^|/)(?:"
    # Hidden files, but not Maildir's subfolders; Maildir's unfinished mail; the sample.
    r"\.(?!\.?/|[^/]+/(?:cur|new)/)|__MACOSX/|tmp/\d{9,}\.[^/]+\Z|seeds/sample/"
    r"|Takeout/[^/]+/User Settings/"
    # python-github-backup.
    rf"|repositories/[^/]+/(?:{_BACKUP_REPOSITORY})/|(?:pulls|issues)/attachments/"
    r"|account/(?:starred|watched|followers|following)\.json\Z|\w*last_update\Z"
    # GitHub's migration archive.
    r"|repositories/[^/]+/[^/]+\.git/|attachments/[0-9a-f-]{32,}/|(?:schema|urls)\.json\Z"
    ")"
)
_BESIDE_MAIL = re.compile(
    r"(?:^|/)(?:table_of_contents|archive_browser\.html|thumbs\.db|desktop\.ini|maildirfolder"
    r"|subscriptions|dovecot[^/]*|[^/]+\.(?:plist|emlxpart|msf|cmeta|toc)"
    r"|(?:attachments|maildata)/.*)\Z",
    re.IGNORECASE,
)
_NOTES = re.compile(r"(?:^|/)(?:readme|licen[sc]e)[^/]*\Z|\.md\Z", re.IGNORECASE)


def is_left_out(name: str) -> bool:
    """Tells whether a file is never opened. `name` is its path within a folder or an archive."""
    return bool(_LEFT_OUT.search(name))


def is_part_of_backup(path: Path) -> bool:
    """Tells by its neighbours whether a path is a backup's clone, wiki, labels or the like."""
    folder = path.absolute().parent
    if folder.name in ("pulls", "issues"):
        return path.name == "attachments"
    if re.fullmatch(_BACKUP_REPOSITORY, path.name):
        return folder.parent.name == "repositories" or os.access(folder / "pulls", os.F_OK)
    return path.name in _BACKUP_TOP and os.access(folder / "repositories", os.F_OK)


def is_notes(name: str) -> bool:
    """Tells whether a file is named like a folder's own notes."""
    return bool(_NOTES.search(name))


def describe(name: str) -> str | None:
    """Says what a file in no known format is, if that is no fault."""
    if is_notes(name):
        return "a folder's own notes"
    return "a program's index, settings or attachments" if _BESIDE_MAIL.search(name) else None
