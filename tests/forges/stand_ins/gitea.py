"""A Gitea under /tea. Each comment is a review, but for a general one with an odd id."""

import re
from urllib.parse import unquote

from tests.forges.stand_in import StandIn
from tests.forges.world import BOT, DIFF, HUNK, LONG_AGO, PAGE_SIZE, PATH, blob_hash
from tests.support.forges import NOT_FOUND, paged, stamp_of


class Server(StandIn):
    def settings(self):
        return {"GITEA_URL": f"{self.url}/tea", "GITEA_TOKEN": self.token}

    def link(self, repository):
        return f"{self.url}/tea/{repository.full_name}"

    def group_link(self, owner):
        return f"{self.url}/tea/{owner}"

    def server_link(self):
        return f"{self.url}/tea/"

    def review_link(self, review):
        return f"{self.link(review.repository)}/pulls/{review.number}"

    def comment_link(self, comment):
        return f"{self.review_link(comment.review)}#issuecomment-{comment.id}"

    def answer(self, request):
        if request.token and not self.is_signed_in(request):
            return 401, {"message": "invalid username, password or token"}, {}
        path, query = unquote(request.path).removeprefix("/tea/api/v1"), request.query
        if path == "/repos/search":
            found = [
                repo(each) for each in self.visible(request) if query.get("q", "") in each.full_name
            ]
            status, items, headers = self._paged(found, query)
            return status, {"ok": True, "data": items}, headers
        for repository in self.visible(request):
            start = f"/repos/{repository.full_name}"
            if path in (start, f"/repositories/{repository.id}"):
                return repo(repository)
            if path == f"{start}/issues":
                since = query.get("since", "")
                changed = [r for r in repository.reviews if stamp_of(r.updated_at) >= since]
                return self._paged(list(map(issue, reversed(changed))), query)
            for review in repository.reviews:
                if found := re.fullmatch(rf"{start}/(issues|pulls)/{review.number}\b(.*)", path):
                    return self._in_review(review, found[1] + found[2], query)
            if path.startswith(f"{start}/"):
                return files(repository, path.removeprefix(start), query)
        return NOT_FOUND

    def _paged(self, items, query):
        return paged(items, query | {"per_page": PAGE_SIZE}, self.elsewhere)

    def _in_review(self, review, path, query):
        said = [c for c in review.comments if not c.is_deleted]
        reviews = [c for c in said if not c.is_system and (c.line or c.is_draft or c.id % 2 == 0)]
        if path == "issues":
            return issue(review)
        if path == "pulls.diff":
            return DIFF
        if path == "issues/comments":
            return [note(c) for c in said if not c.is_system and c not in reviews]
        if path == "issues/timeline":
            kinds = {True: "pull_push", False: "review"}
            events = [note(c) | {"type": kinds[c.is_system], "review_id": c.id} for c in said]
            return events if query["page"] == "1" else "null"
        if path == "pulls/reviews":
            listed = [
                {
                    "id": c.id,
                    "state": "PENDING" if c.is_draft else "COMMENT",
                    "body": "" if c.line else "As it was first written.",
                    "comments_count": int(bool(c.line)),
                    "html_url": self.comment_link(c),
                }
                for c in reviews
            ]
            return 200, self._paged(listed, query)[1], {"X-Total-Count": len(listed)}
        (comment,) = [c for c in reviews if path == f"pulls/reviews/{c.id}/comments"]
        hunk = "\n".join(HUNK.split("\n")[: comment.line + 1])
        return [note(comment) | {"path": PATH, "position": comment.line, "diff_hunk": hunk}]


def user(login):
    return {"id": -2, "login": "gitea-actions"} if login == BOT else {"id": 7, "login": login}


def repo(repository):
    return {
        "id": repository.id,
        "full_name": repository.full_name,
        "owner": user(repository.owner) | {"visibility": "public"},
        "private": repository.is_private,
        "created_at": stamp_of(LONG_AGO),
    }


def issue(review):
    return {
        "id": 1000 + review.number,
        "number": review.number,
        "title": review.title,
        "body": review.description,
        "user": user(review.author),
        "state": "open" if review.state == "open" else "closed",
        "created_at": stamp_of(review.created_at),
        "updated_at": stamp_of(review.updated_at),
        "closed_at": stamp_of(review.closed_at),
        "pull_request": {"merged": review.state == "merged"},
        "repository": {"id": review.repository.id},
    }


def note(comment):
    return {
        "id": comment.id,
        "body": comment.body,
        "user": user(comment.author),
        "created_at": stamp_of(comment.created_at),
        "updated_at": stamp_of(comment.updated_at),
    }


def files(repository, path, query):
    if path == "/commits" and not repository.files:
        return 409, {"message": "Git Repository is empty."}, {}
    if path == "/commits":
        date = stamp_of(repository.files_changed_at)
        return [{"sha": repository.commit, "commit": {"committer": {"date": date}}}]
    if path.startswith("/git/trees/"):
        sha = path.removeprefix("/git/trees/")
        folder = "" if sha == repository.commit else bytes.fromhex(sha).decode()
        nodes = [
            {
                "path": child.rpartition("/")[2],
                "mode": "040000" if is_folder else "100644",
                "sha": child.encode().hex() if is_folder else blob_hash(repository.files[child]),
            }
            for child, is_folder in repository.entries(folder).items()
        ]
        _, page, more = paged(nodes, query | {"per_page": PAGE_SIZE})
        return {"tree": page, "truncated": bool(more)}
    return repository.files.get(path.removeprefix("/raw/"), NOT_FOUND)
