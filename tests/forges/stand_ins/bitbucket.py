"""Bitbucket Cloud."""

import re
from datetime import datetime
from urllib.parse import unquote

from tests.forges.stand_in import StandIn
from tests.forges.world import BASE_COMMIT, BOT, DIFF, HEAD_COMMIT, PAGE_SIZE, PATH
from tests.support.forges import NOT_FOUND, paged, stamp_of

STATES = {"open": "OPEN", "merged": "MERGED", "closed": "DECLINED"}
SPEC = f"{HEAD_COMMIT[:12]}..{BASE_COMMIT[:12]}"


class Server(StandIn):
    lacks = {"second server": "there is one Bitbucket Cloud"}  # noqa: RUF012

    def settings(self):
        signing_in = {"BITBUCKET_USER": "ana@example.org", "BITBUCKET_TOKEN": self.token}
        return {"BITBUCKET_API_URL": self.url} | signing_in

    def link(self, repository):
        return f"https://bitbucket.org/{repository.full_name}"

    def group_link(self, owner):
        return f"https://bitbucket.org/{owner}/workspace/overview"

    def server_link(self):
        return "https://bitbucket.org/"

    def review_link(self, review):
        return f"{self.link(review.repository)}/pull-requests/{review.number}"

    def comment_link(self, comment):
        return f"{self.review_link(comment.review)}/_/diff#comment-{comment.id}"

    def answer(self, request):
        if not self.is_signed_in(request):
            return 401, "", {}
        path, query = unquote(request.path).removeprefix("/2.0"), request.query
        repositories = self.world.repositories
        if path == "/user/workspaces":
            owners = sorted({each.owner for each in repositories})
            return self._paged([{"workspace": {"slug": owner}} for owner in owners], query)
        if owned := [each for each in repositories if path == f"/repositories/{each.owner}"]:
            return self._paged(list(map(repo, owned)), query)
        name, rest = re.fullmatch(r"/repositories/([^/]+/?[^/]*)(.*)", path).groups()
        for repository in repositories:
            if name in (repository.full_name, f"{{}}/{repo(repository)['uuid']}"):
                return self._in_repository(repository, rest, query) if rest else repo(repository)
        return NOT_FOUND

    def _paged(self, items, query):
        _, values, more = paged(items, query | {"per_page": PAGE_SIZE})
        following = f"{self.elsewhere}/2.0/next?page={int(query.get('page', 1)) + 1}"
        return {"values": values} | ({"next": following} if more else {})

    def _in_repository(self, repository, path, query):
        if path == "/pullrequests":
            if int(query["pagelen"]) > 50:
                return 400, {"error": {"message": "Invalid pagelen"}}, {}
            since = query["q"].partition("updated_on >= ")[2] or "2000-01-01T00:00:00+00:00"
            listed = [
                pull(review)
                for review in sorted(repository.reviews, key=lambda review: review.updated_at)
                if STATES[review.state] in query["q"]
                and review.updated_at >= datetime.fromisoformat(since)
            ]
            return self._paged(listed[::-1], query)
        diff = f"/diff/{repository.full_name}:{SPEC}"
        if path == diff:
            return DIFF
        for review in repository.reviews:
            start = f"/pullrequests/{review.number}"
            if path == start:
                return pull(review)
            if path == f"{start}/diff":
                return 302, "", {"Location": f"/2.0/repositories/{repository.full_name}{diff}"}
            if path == f"{start}/comments":
                code = f"{self.elsewhere}/2.0/repositories/{repository.full_name}{diff}?path={PATH}"
                return self._paged(
                    [note(c, code) for c in review.comments if not c.is_system], query
                )
        if path == "/refs/branches":
            return {"values": [{"name": "main"}] if repository.files else []}
        return self._files(repository, path, query) if repository.files else NOT_FOUND

    def _files(self, repository, path, query):
        commit = {"hash": repository.commit, "date": stamp_of(repository.files_changed_at)}
        if path == "/src":
            root = f"/2.0/repositories/{repository.full_name}/src/{repository.commit}/"
            return 302, "", {"Location": root}
        if path.startswith(f"/filehistory/{repository.commit}/"):
            return {"values": [{"commit": commit}]}
        place = path.removeprefix(f"/src/{repository.commit}/")
        if not path.endswith("/"):
            return repository.files.get(place, NOT_FOUND)
        nodes = [
            {"path": child, "type": f"commit_{'directory' if is_folder else 'file'}"}
            for child, is_folder in repository.entries(place.rstrip("/")).items()
        ]
        return self._paged([node | {"commit": commit} for node in nodes], query)


def user(name):
    return {"type": "app_user", "display_name": name} if name == BOT else {"nickname": name}


def repo(repository):
    return {
        "uuid": f"{{{repository.id:08}}}",
        "full_name": repository.full_name,
        "is_private": repository.is_private,
    }


def pull(review):
    return {
        "id": review.number,
        "title": review.title,
        "description": review.description,
        "author": user(review.author),
        "state": STATES[review.state],
        "updated_on": stamp_of(review.updated_at),
        "closed_on": stamp_of(review.closed_at),
        "comment_count": len(review.published),
        "destination": {"repository": repo(review.repository)},
    }


def note(comment, code_link):
    inline = {
        "inline": {"path": PATH, "to": comment.line, "from": None},
        "links": {"code": {"href": code_link}},
    }
    return (inline if comment.line else {}) | {
        "id": comment.id,
        "content": {"raw": "" if comment.is_deleted else comment.body},
        "user": user(comment.author),
        "created_on": stamp_of(comment.created_at),
        "updated_on": stamp_of(comment.updated_at),
        "parent": comment.parent and {"id": comment.parent.id},
        "deleted": comment.is_deleted,
        "pending": comment.is_draft,
    }
