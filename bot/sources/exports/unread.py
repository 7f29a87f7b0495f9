"""Says what JSON that is not read looks like."""

import json

_READ = (
    "These are read: comments with a body and a url, GitHub's REST objects and events, "
    "gh's pull requests, migration archives, python-github-backup and gerrit query"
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
