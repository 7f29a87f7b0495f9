"""A GitHub Enterprise Server. A general comment with an even id is a review's summary."""

import base64
import re

from tests.forges.stand_in import StandIn
from tests.forges.world import BOT, HUNK, PAGE_SIZE, PATH, blob_hash
from tests.support.forges import NOT_FOUND, paged, stamp_of

ANCHORS = {"inline": "discussion_r", "discussion": "issuecomment-", "summary": "pullrequestreview-"}
PENDING = 9000  # The id of the review that drafts belong to.


class Server(StandIn):
    def settings(self):
        return {"GITHUB_API_URL": f"{self.url}/api/v3", "GITHUB_TOKEN": self.token}

    def link(self, repository):
        return f"{self.url}/{repository.full_name}"

    def group_link(self, owner):
        return f"{self.url}/{owner}/*"

    def server_link(self):
        return f"{self.url}/"

    def review_link(self, review):
        return f"{self.link(review.repository)}/pull/{review.number}"

    def comment_link(self, comment):
        return f"{self.review_link(comment.review)}#{ANCHORS[kind_of(comment)]}{comment.id}"

    def answer(self, request):
        if not self.is_signed_in(request):
            return 401, {"message": "Bad credentials"}, {}
        path, query = request.path.removeprefix("/api/v3"), request.query
        repositories = self.world.repositories
        if path == "/user":
            return user("ana")
        if path == "/organizations":
            owners = enumerate(sorted({each.owner for each in repositories}), 1)
            later = [{"id": n, "login": name} for n, name in owners if n > int(query["since"])]
            return later[:1]
        if found := re.fullmatch(r"/(?:orgs/(\w+)|user)/repos", path):
            # The account is a member of acme alone.
            owned = [repo(each) for each in repositories if each.owner == (found[1] or "acme")]
            return self._paged(owned, query) if owned else NOT_FOUND
        name, rest = re.fullmatch(r"/(?:repos/([^/]+/[^/]+)|.*?)(/.*)?", path).groups("")
        for repository in repositories:
            if name == repository.full_name:
                return self._in_repository(repository, rest, query)
        return NOT_FOUND

    def _in_repository(self, repository, path, query):
        if not path:
            return repo(repository)
        if path == "/pulls":
            order = f"{query['sort']}_at"
            newest_first = sorted(repository.reviews, key=lambda r: getattr(r, order), reverse=True)
            return self._paged(list(map(self._pull, newest_first)), query)
        if path.startswith(("/git/", "/commits")):
            return files(repository, path)
        lists = {"/pulls/comments": "inline", "/issues/comments": "discussion"}
        if path in lists:
            return self._paged(self._comments(repository.reviews, lists[path], query), query)
        lists["/pulls/reviews"] = "summary"
        for review in repository.reviews:
            rest = re.sub(rf"^(/pulls|/issues)/{review.number}\b", r"\1", path, count=1)
            if rest == path:
                continue
            if rest == "/pulls":
                inline, discussion, _ = (self._comments([review], kind, {}) for kind in ANCHORS)
                counts = {"review_comments": len(inline), "comments": len(discussion)}
                return self._pull(review) | counts
            if rest == "/pulls/files":
                return [{"filename": PATH, "patch": HUNK}]
            if rest in lists:
                return self._paged(self._comments([review], lists[rest], query), query)
        return NOT_FOUND

    def _paged(self, items, query):
        size = PAGE_SIZE if query["per_page"] == "100" else query["per_page"]
        return paged(items, query | {"per_page": size}, self.elsewhere)

    def _pull(self, review):
        return {
            "id": 1000 + review.number,
            "number": review.number,
            "html_url": self.review_link(review),
            "title": review.title,
            "body": review.description,
            "user": user(review.author),
            "state": "open" if review.state == "open" else "closed",
            "updated_at": stamp_of(review.updated_at),
            "closed_at": stamp_of(review.closed_at),
            "merged_at": stamp_of(review.closed_at) if review.state == "merged" else None,
        }

    def _comments(self, reviews, kind, query):
        """The signed-in account is shown its own drafts. System notes are in no such list."""
        listed = [
            self._comment(comment)
            for review in reviews
            for comment in sorted(review.comments, key=lambda comment: comment.updated_at)
            if kind_of(comment) == kind and not (comment.is_system or comment.is_deleted)
            if stamp_of(comment.updated_at) >= query.get("since", "")
        ]
        if kind == "summary":
            drafts = [r for r in reviews if any(comment.is_draft for comment in r.comments)]
            pending = {"id": PENDING, "state": "PENDING", "body": "Unsent", "user": user("ana")}
            return listed + [pending | {"html_url": self.review_link(each)} for each in drafts]
        is_falling = query.get("direction") == "desc"
        return sorted(listed, key=lambda each: each["updated_at"], reverse=is_falling)

    def _comment(self, comment):
        text = {"id": comment.id, "html_url": self.comment_link(comment), "body": comment.body}
        text["user"] = user(comment.author)
        if kind_of(comment) == "summary":
            return text | {"state": "COMMENTED", "submitted_at": stamp_of(comment.created_at)}
        text["created_at"], text["updated_at"] = map(
            stamp_of, (comment.created_at, comment.updated_at)
        )
        if comment.line:
            text["diff_hunk"] = "\n".join(HUNK.split("\n")[: comment.line + 1])
            text |= {"path": PATH, "original_line": comment.line}
            text["pull_request_review_id"] = PENDING if comment.is_draft else None
        return text | ({"in_reply_to_id": comment.parent.id} if comment.parent else {})


def files(repository, path):
    blobs = {name: blob_hash(text) for name, text in repository.files.items()}
    if path == "/commits":
        committer = {"date": stamp_of(repository.files_changed_at)}
        return [{"sha": repository.commit, "commit": {"committer": committer}}]
    for name, sha in blobs.items():
        if path == f"/git/blobs/{sha}":
            return {"content": base64.encodebytes(repository.files[name].encode()).decode()}
    tree = [{"path": name, "type": "blob", "sha": sha} for name, sha in blobs.items()]
    folders = [name for name, is_folder in repository.entries().items() if is_folder]
    tree += [{"path": name, "type": "tree", "sha": repository.commit} for name in folders]
    return {"sha": repository.commit, "tree": tree} if tree else (409, {}, {})


def kind_of(comment):
    return "inline" if comment.line else "discussion" if comment.id % 2 else "summary"


def user(login):
    return {"login": login, "type": "Bot" if login == BOT else "User"}


def repo(repository):
    return {
        "id": repository.id,
        "full_name": repository.full_name,
        "private": repository.is_private,
        "visibility": "private" if repository.is_private else "public",
    }
