"""A GitLab under /lab."""

import base64
import re
from urllib.parse import unquote

from tests.forges.stand_in import StandIn
from tests.forges.world import BASE_COMMIT, BOT, HEAD_COMMIT, HUNK, LINES, PAGE_SIZE, PATH
from tests.support.forges import NOT_FOUND, paged, stamp_of


class Server(StandIn):
    def settings(self):
        return {"GITLAB_URL": f"{self.url}/lab", "GITLAB_TOKEN": self.token}

    def link(self, repository):
        return f"{self.url}/lab/{repository.full_name}"

    def group_link(self, owner):
        return f"{self.url}/lab/{owner}"

    def server_link(self):
        return f"{self.url}/lab/"

    def review_link(self, review):
        return f"{self.link(review.repository)}/-/merge_requests/{review.number}"

    def comment_link(self, comment):
        return f"{self.review_link(comment.review)}#note_{comment.id}"

    def answer(self, request):
        if not self.is_signed_in(request):
            return 401, {"message": "401 Unauthorized"}, {}
        path, query = request.path.removeprefix("/lab/api/v4"), request.query
        repositories = self.world.repositories
        if found := re.fullmatch(r"(?:/groups/(\w+))?/(projects|merge_requests)", path):
            owned = [each for each in repositories if found[1] in (None, each.owner)]
            if found[2] == "projects":
                return self._paged(list(map(self._project, owned)), query)
            return self._merge_requests([r for each in owned for r in each.reviews], query)
        key, rest = re.fullmatch(r"/projects/([^/]+)(.*)", path).groups()
        for repository in repositories:
            if unquote(key) in (str(repository.id), repository.full_name):
                return self._in_project(repository, unquote(rest), query)
        return NOT_FOUND

    def _in_project(self, repository, path, query):
        if not path:
            return self._project(repository)
        if path == "/merge_requests":
            return self._merge_requests(repository.reviews, query)
        if path == f"/repository/files/{PATH}/raw" and query["ref"] == HEAD_COMMIT:
            return "\n".join(LINES)
        if path.startswith("/repository/"):
            return self._files(repository, path.removeprefix("/repository/"), query)
        for review in repository.reviews:
            if path == f"/merge_requests/{review.number}/diffs":
                return [{"old_path": PATH, "new_path": PATH, "diff": HUNK}]
            if path == f"/merge_requests/{review.number}/discussions":
                notes = [c for c in review.comments if not (c.is_draft or c.is_deleted)]
                threads = [
                    {
                        "id": f"t{first.id}",
                        "notes": [note(c) for c in notes if first in (c, c.parent)],
                    }
                    for first in notes
                    if not first.parent
                ]
                return self._paged(threads, query)
        return NOT_FOUND

    def _files(self, repository, path, query):
        commit = {"id": repository.commit, "committed_date": stamp_of(repository.files_changed_at)}
        if path.startswith("commits"):
            return commit if "/" in path else [commit] * bool(repository.files)
        if path == "tree":
            nodes = [
                {
                    "path": name,
                    "type": "tree" if is_folder else "blob",
                    "id": repository.version(name),
                }
                for name, is_folder in repository.entries(query.get("path", "")).items()
            ]
            return self._paged(nodes, query)
        content = base64.b64encode(repository.files[path.removeprefix("files/")].encode())
        return {"content": content.decode(), "last_commit_id": repository.commit}

    def _paged(self, items, query):
        return paged(items, query | {"per_page": PAGE_SIZE}, self.elsewhere)

    def _project(self, repository):
        visibility = "private" if repository.is_private else "public"
        return {
            "id": repository.id,
            "path_with_namespace": repository.full_name,
            "visibility": visibility,
        }

    def _merge_requests(self, reviews, query):
        after, before = query.get("updated_after", ""), query.get("updated_before", "~")
        listed = [
            {
                "id": 1000 + review.number,
                "iid": review.number,
                "project_id": review.repository.id,
                "web_url": self.review_link(review),
                "title": review.title,
                "description": review.description,
                "author": {"username": review.author},
                "state": review.state.replace("open", "opened"),
                f"{review.state}_at": stamp_of(review.closed_at),
                "updated_at": stamp_of(review.updated_at),
                "user_notes_count": len(review.published),
            }
            for review in sorted(reviews, key=lambda review: review.updated_at)
            if after <= stamp_of(review.updated_at) <= before
            if query.get("iids[]") in (None, str(review.number))
        ]
        return self._paged(listed, query)


def note(comment):
    position = {"base_sha": BASE_COMMIT, "head_sha": HEAD_COMMIT, "new_line": comment.line}
    return {
        "id": comment.id,
        "body": comment.body,
        "author": {"username": "project_1_bot_7f" if comment.author == BOT else comment.author},
        "created_at": stamp_of(comment.created_at),
        "updated_at": stamp_of(comment.updated_at),
        "system": comment.is_system,
        "position": comment.line and position | {"old_path": PATH, "new_path": PATH},
    }
