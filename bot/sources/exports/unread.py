"""What is not read: parts of a python-github-backup folder, and JSON of other shapes."""

import json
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
_READ = (
    "These are read: comments with a body and a url, GitHub's REST objects and events, "
    "gh's pull requests, python-github-backup and gerrit query"
)
# Each shape with the fields that give it away.
_LOOKALIKES = {
    "GitLab's notes": {"noteable_type", "body"},
    "GitLab's discussions": {"individual_note", "notes"},
    "GitLab's merge requests or issues": {"iid", "web_url"},
    "changes from Gerrit's REST API": {"_number", "change_id"},
    "Bitbucket's comments": {"content", "links", "created_on"},
    "a page from Bitbucket's API": {"pagelen", "values"},
    "Perceval's output": {"backend_name", "data"},
    "a Slack export": {"ts", "text"},
    "an error from GitHub's API": {"message", "documentation_url"},
}
_FIELDS_SHOWN = 6


def holds_no_reviews(path: Path) -> bool:
    """Tells whether a path is a backup's clone, wiki, attachments, labels or the like."""
    folder = path.absolute().parent
    if folder.name in ("pulls", "issues"):
        return path.name == "attachments" or path.name.endswith("last_update")
    if path.name in _IN_A_REPOSITORY:
        return folder.parent.name == "repositories" or os.access(folder / "pulls", os.F_OK)
    return path.name in _AT_THE_TOP and os.access(folder / "repositories", os.F_OK)


def describe(value: object) -> str:
    """Returns why a file is refused that holds values like this one."""
    return f"looks like {_likeness(value)}. {_READ}"


def _likeness(value: object) -> str:
    if not isinstance(value, dict) or not value:
        return "JSON without fields"
    for name, fields in _LOOKALIKES.items():
        if fields <= value.keys():
            return name
    names = [json.dumps(name[:30]) for name in list(value)[:_FIELDS_SHOWN]]
    if len(value) > _FIELDS_SHOWN:
        names.append("…")
    return f"JSON with the fields {', '.join(names)}"
