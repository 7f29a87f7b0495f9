"""A Bitbucket Data Center under /bb, on which a comment moves no date."""

import re
from urllib.parse import unquote

from tests.forges.stand_in import StandIn
from tests.forges.world import BOT, DIFF, LINES, PAGE_SIZE, PATH, blob_hash
from tests.support.forges import NOT_FOUND

STATES = {"open": "OPEN", "merged": "MERGED", "closed": "DECLINED"}
SEGMENTS = [
    {"type": "CONTEXT", "lines": [{"line": line} for line in LINES[:-1]]},
    {"type": "ADDED", "lines": [{"line": LINES[-1]}]},
]


class Server(StandIn):
    def settings(self):
        return {"BITBUCKET_SERVER_URL": f"{self.url}/bb", "BITBUCKET_SERVER_TOKEN": self.token}

    def link(self, repository):
        return f"{self.group_link(repository.owner)}/repos/{repository.name}"

    def group_link(self, owner):
        return f"{self.url}/bb/projects/{owner.upper()}"

    def server_link(self):
        return f"{self.url}/bb/"

    def review_link(self, review):
        return f"{self.link(review.repository)}/pull-requests/{review.number}"

    def comment_link(self, comment):
        return f"{self.review_link(comment.review)}/overview?commentId={comment.id}"

    def answer(self, request):
        if request.token and not self.is_signed_in(request):
            return 401, {"errors": [{"message": "Authentication failed."}]}, {}
        path, query = unquote(request.path).removeprefix("/bb/rest/api/1.0"), request.query
        key, slug, rest = re.fullmatch(r"(?:/projects/(\w+))?/repos/?(\w*)(.*)", path).groups()
        owned = [each for each in self.visible(request) if key in (None, each.owner.upper())]
        if not slug:
            return paged(list(map(repo, owned)), query)
        for repository in owned:
            if repository.name == slug:
                return in_repository(repository, rest, query) if rest else repo(repository)
        return NOT_FOUND


def paged(items, query):
    start = int(query["start"])
    end = start + min(PAGE_SIZE, int(query["limit"]))
    more = {"nextPageStart": end} if end < len(items) else {}
    return {"values": items[start:end], "isLastPage": not more} | more


def in_repository(repository, path, query):
    if path == "/pull-requests":
        pulls = [pull(review) for review in repository.reviews]
        pulls = [each for each in pulls if query["state"] in ("ALL", each["state"])]
        return paged(sorted(pulls, key=lambda each: each["updatedDate"])[::-1], query)
    for review in repository.reviews:
        start = f"/pull-requests/{review.number}"
        if path == start:
            return pull(review)
        if path == f"{start}.diff":
            return DIFF.replace(" a/", " src://").replace(" b/", " dst://")
        if path == f"{start}/activities":
            events = [activity(c) for c in review.comments if not (c.parent or c.is_deleted)]
            return paged([*reversed(events), {"id": 1, "action": "OPENED"}], query)
    if path == "/branches":
        return paged([{"id": "refs/heads/main"}] if repository.files else [], query)
    return files(repository, path, query) if repository.files else NOT_FOUND


def files(repository, path, query):
    if path == "/commits":
        date = milliseconds(repository.files_changed_at)
        return paged([{"id": repository.commit, "committerTimestamp": date}], query)
    if path.startswith("/raw/"):
        return repository.files.get(path.removeprefix("/raw/"), NOT_FOUND)
    nodes = [
        {"path": {"toString": child.rpartition("/")[2]}, "type": "DIRECTORY"}
        | ({} if is_folder else {"type": "FILE", "contentId": blob_hash(repository.files[child])})
        for child, is_folder in repository.entries(path.removeprefix("/browse")[1:]).items()
    ]
    return {"children": paged(nodes, query)}


def milliseconds(at):
    return at and int(at.timestamp() * 1000)


def user(name):
    return {"name": name, "type": "SERVICE" if name == BOT else "NORMAL"}


def repo(repository):
    return {
        "id": repository.id,
        "slug": repository.name,
        "project": {"key": repository.owner.upper(), "public": False},
        "public": not repository.is_private,
    }


def pull(review):
    return {
        "id": review.number,
        "title": review.title,
        "description": review.description,
        "author": {"user": user(review.author)},
        "state": STATES[review.state],
        "updatedDate": milliseconds(review.closed_at or review.created_at),
        "closedDate": milliseconds(review.closed_at),
        "toRef": {"repository": repo(review.repository)},
    }


def activity(comment):
    event = {"id": comment.id, "action": "RESCOPED"}
    if not comment.is_system:
        event |= {"action": "COMMENTED", "commentAction": "ADDED", "comment": note(comment)}
    if comment.line:
        event["commentAnchor"] = {"path": PATH, "line": comment.line, "fileType": "TO"}
        event["diff"] = {"hunks": [{"sourceLine": 1, "destinationLine": 1, "segments": SEGMENTS}]}
    return event


def note(comment):
    replies = [c for c in comment.review.comments if c.parent is comment and not c.is_deleted]
    return {
        "id": comment.id,
        "text": comment.body,
        "author": user(comment.author),
        "createdDate": milliseconds(comment.created_at),
        "updatedDate": milliseconds(comment.updated_at),
        "state": "PENDING" if comment.is_draft else "OPEN",
        "comments": list(map(note, replies)),
    }
