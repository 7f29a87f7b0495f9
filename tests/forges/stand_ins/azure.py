"""An Azure DevOps Server 2022 with one collection, whose projects have a space in their names."""

import re
from urllib.parse import quote, unquote

from tests.forges.stand_in import StandIn
from tests.forges.world import BASE_COMMIT, BOT, HEAD_COMMIT, LINES, PATH, blob_hash
from tests.support.forges import NOT_FOUND, stamp_of

STATES = {"open": "active", "merged": "completed", "closed": "abandoned"}
BLOBS = {"old": "\n".join(LINES[:-1]) + "\n", "new": "\n".join(LINES) + "\n"}
ITERATION = {
    "id": 1,
    "sourceRefCommit": {"commitId": HEAD_COMMIT},
    "commonRefCommit": {"commitId": BASE_COMMIT},
}


class Server(StandIn):
    def settings(self):
        return {"AZURE_DEVOPS_URL": f"{self.url}/tfs/Main", "AZURE_DEVOPS_TOKEN": self.token}

    def link(self, repository):
        return f"{self.group_link(repository.owner)}/_git/{quote(repository.name)}"

    def group_link(self, owner):
        return f"{self.url}/tfs/Main/{quote(project(owner))}"

    def server_link(self):
        return f"{self.url}/tfs/Main/"

    def review_link(self, review):
        return f"{self.link(review.repository)}/pullrequest/{review.number}"

    def comment_link(self, comment):
        thread, at = (comment.parent or comment).id, int(comment.created_at.timestamp())
        return f"{self.review_link(comment.review)}?discussionId={thread}#{at}"

    def answer(self, request):
        path, query = unquote(request.path), request.query
        if request.token and not self.is_signed_in(request):
            return 203, "<html>Sign in</html>", {}
        if float(query["api-version"]) > 7:
            refusal = f"The requested REST API version of {query['api-version']} is out of range."
            return 400, {"message": refusal}, {}
        shape = r"/tfs/Main(?:/([^/]+))?/_apis/git/repositories/?([^/]*)(.*)"
        named, key, rest = re.fullmatch(shape, path).groups()
        owned = [each for each in self.visible(request) if named in (None, project(each.owner))]
        if not key:
            return {"value": list(map(repo, owned))}
        for repository in owned:
            if key in (repository.name, repo(repository)["id"]):
                return in_repository(repository, rest, query) if rest else repo(repository)
        return NOT_FOUND if request.token else (203, "<html>Sign in</html>", {})


def project(owner):
    return f"{owner} team"


def in_repository(repository, path, query):
    if path == "/pullrequests":
        pulls = [
            each
            for each in map(pull, reversed(repository.reviews))
            if query["searchCriteria.status"] in ("all", each["status"])
            and (each["closedDate"] or "") >= query.get("searchCriteria.minTime", "")
        ]
        return {"value": pulls[int(query["$skip"]) :][: int(query["$top"])]}
    if path == "/items" and query.get("path") == f"/{PATH}":
        return BLOBS[{BASE_COMMIT: "old", HEAD_COMMIT: "new"}[query["versionDescriptor.version"]]]
    if path.startswith("/blobs/"):
        blobs = BLOBS | {blob_hash(text): text for text in repository.files.values()}
        return blobs.get(path.removeprefix("/blobs/"), NOT_FOUND)
    for review in repository.reviews:
        start = f"/pullrequests/{review.number}"
        if path.lower() == start:
            return pull(review)
        if path.lower() == f"{start}/threads":
            return {"value": [thread(c) for c in review.comments if not (c.parent or c.is_draft)]}
        if path.lower() == f"{start}/iterations":
            return {"value": [ITERATION]}
        if path.lower() == f"{start}/iterations/1/changes":
            item = {"path": f"/{PATH}", "objectId": "new", "originalObjectId": "old"}
            return {"changeEntries": [{"item": item, "changeType": "edit"}]}
    if path == "/refs":
        return {"value": [{"name": "refs/heads/main"}] if repository.files else []}
    return files(repository, path, query) if repository.files else NOT_FOUND


def files(repository, path, query):
    if path == "/commits":
        return {"value": [{"committer": {"date": stamp_of(repository.files_changed_at)}}]}
    if path != "/items":
        return NOT_FOUND
    folder = query["scopePath"][1:]
    children = repository.entries(folder) if query["recursionLevel"] == "oneLevel" else {}
    nodes = [
        {
            "path": f"/{child}",
            "gitObjectType": "tree" if is_folder else "blob",
            "objectId": blob_hash(repository.files.get(child, child)),
            "commitId": repository.commit,
        }
        for child, is_folder in ({folder: True} | children).items()
    ]
    return {"value": nodes}


def identity(name):
    if name == BOT:
        return {"displayName": "Build Service (Main)", "descriptor": "svc.bWFkZS11cA"}
    return {"displayName": name.title(), "uniqueName": f"{name}@example.org", "descriptor": "aad.0"}


def repo(repository):
    visibility = "private" if repository.is_private else "public"
    return {
        "id": f"0000-{repository.id}",
        "name": repository.name,
        "project": {"name": project(repository.owner), "visibility": visibility},
    }


def pull(review):
    return {
        "pullRequestId": review.number,
        "title": review.title,
        "description": review.description,
        "createdBy": identity(review.author),
        "status": STATES[review.state],
        "closedDate": stamp_of(review.closed_at),
        "repository": {"id": repo(review.repository)["id"]},
    }


def thread(first):
    said = [c for c in first.review.comments if first in (c, c.parent)]
    notes = [
        {
            "id": number,
            "parentCommentId": int(number > 1),
            "author": identity(comment.author),
            "publishedDate": stamp_of(comment.created_at),
            "lastContentUpdatedDate": stamp_of(comment.updated_at),
            "commentType": "system" if comment.is_system else "text",
        }
        | ({"isDeleted": True} if comment.is_deleted else {"content": comment.body})
        for number, comment in enumerate(said, 1)
    ]
    place = {"filePath": f"/{PATH}", "rightFileStart": {"line": first.line}}
    compared = {"firstComparingIteration": 1, "secondComparingIteration": 1}
    return {
        "id": first.id,
        "comments": notes,
        "threadContext": first.line and place,
        "pullRequestThreadContext": first.line and {"iterationContext": compared},
    }
