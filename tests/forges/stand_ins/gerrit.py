"""A Gerrit under /r. Its comments are edited and deleted as an administrator would."""

import base64
import json
import re
from urllib.parse import unquote

from tests.forges.stand_in import StandIn
from tests.forges.world import BOT, DIFF, LINES, PAGE_SIZE, PATH

NOT_FOUND = (404, "Not found", {})


class Server(StandIn):
    lacks = {"bots": "A service user's comments are left out."}  # noqa: RUF012

    def settings(self):
        return {"GERRIT_URL": f"{self.url}/r", "GERRIT_USER": "sam", "GERRIT_PASSWORD": self.token}

    def link(self, repository):
        return f"{self.url}/r/admin/repos/{repository.full_name}"

    def group_link(self, owner):
        return f"{self.url}/r/{owner}/*"

    def server_link(self):
        return f"{self.url}/r/"

    def review_link(self, review):
        return f"{self.url}/r/c/{review.repository.full_name}/+/{review.number}"

    def comment_link(self, comment):
        ending = f"/comment/c{comment.id}/" if comment.line else f"#message-c{comment.id}"
        return self.review_link(comment.review) + ending

    def answer(self, request):
        if request.path.startswith("/r/a/") != self.is_signed_in(request):
            return 401, "Unauthorized", {}
        path = unquote(re.sub(r"^/r(/a)?/", "/", request.path))
        reply = self._route(path, request.query, self.visible(request))
        return reply if isinstance(reply, tuple | str) else ")]}'\n" + json.dumps(reply)

    def _route(self, path, query, repositories):
        reviews = [review for each in repositories for review in each.reviews]
        if path == "/projects/":
            names = [
                r.full_name for r in repositories if r.full_name.startswith(query.get("p", ""))
            ]
            return {name: {} for name in names[int(query.get("S", 0)) :][:PAGE_SIZE]}
        if path == "/changes/":
            return search(reviews, query)
        for each in repositories:
            if path == f"/projects/{each.full_name}":
                return {"state": "ACTIVE"}
            _, is_its, rest = path.partition(f"/{each.full_name}/")
            if is_its and each.files:
                return files(each, rest)
        for review in reviews:
            change = f"/changes/{review.repository.full_name}~{review.number}"
            if path == f"{change}/comments":
                return {PATH: [inline(c) for c in review.comments if c.line and not c.is_draft]}
            if path == f"{change}/revisions/current/patch":
                return base64.b64encode(DIFF.encode()).decode()
        return NOT_FOUND


def files(repository, path):
    """Answers for Gerrit and for its Gitiles."""
    if path == "HEAD":
        return ")]}'\n" + json.dumps("refs/heads/main")
    if path.startswith("branches/"):
        return {"revision": repository.commit}
    if path.startswith("+log/"):
        committer = {"time": f"{repository.files_changed_at:%a %b %d %H:%M:%S %Y %z}"}
        return {"log": [{"commit": repository.commit, "committer": committer}]}
    if found := re.fullmatch(r"commits/\w+/files/(.+)/content", path):
        return base64.b64encode(repository.files[found[1]].encode()).decode()
    folder = path.removeprefix(f"+/{repository.commit}").strip("/")
    entries = [
        {"name": name.rpartition("/")[2], "type": "tree" if is_folder else "blob", "mode": 0o100644}
        | {"id": repository.version(name)}
        for name, is_folder in repository.entries(folder).items()
    ]
    return {"entries": entries}


def search(reviews, query):
    terms = dict(re.findall(r'(\w+):"?((?<=")[^"]+|\d+)', query["q"]))
    due = [
        review
        for review in sorted(reviews, key=lambda review: review.updated_at, reverse=True)
        if terms.get("after", "") <= time_of(review.updated_at)[:19] <= terms.get("before", "~")
        if terms.get("project") in (None, review.repository.full_name)
        if review.repository.full_name.startswith(terms.get("projects", ""))
        if terms.get("change") in (None, str(review.number))
    ][int(query.get("S", 0)) :]
    changes = list(map(change, due[:PAGE_SIZE]))
    if len(due) > PAGE_SIZE:
        changes[-1]["_more_changes"] = True
    return changes


def change(review):
    sent = [comment for comment in review.comments if not comment.is_draft]
    commit = {"message": f"{review.title}\n\n{review.description}\n\nChange-Id: I1\n"}
    return {
        "_number": review.number,
        "project": review.repository.full_name,
        "subject": review.title,
        "status": {"open": "NEW", "merged": "MERGED", "closed": "ABANDONED"}[review.state],
        "owner": account(review.author),
        "updated": time_of(review.updated_at),
        "submitted": time_of(review.closed_at) if review.state == "merged" else None,
        "total_comment_count": sum(bool(comment.line) for comment in sent),
        "messages": [message(comment) for comment in sent if not comment.line],
        "revisions": {"c0ffee": {"commit": commit}},
    }


def message(comment):
    text = f"Patch Set 1:\n\n{comment.body}"
    return {
        "id": f"c{comment.id}",
        "author": account(comment.author),
        "date": time_of(comment.created_at),
        "message": "Change message removed by: admin" if comment.is_deleted else text,
        "tag": "autogenerated:gerrit:newPatchSet" if comment.is_system else "",
    }


def inline(comment):
    return {
        "id": f"c{comment.id}",
        "author": account(comment.author),
        "updated": time_of(comment.created_at),
        "message": "Comment removed by: admin" if comment.is_deleted else comment.body,
        "line": comment.line,
        "in_reply_to": comment.parent and f"c{comment.parent.id}",
        "context_lines": [{"line_number": n, "context_line": s} for n, s in enumerate(LINES, 1)],
    }


def account(name):
    return {"username": name, "tags": ["SERVICE_USER"] * (name == BOT)}


def time_of(at):
    return f"{at:%Y-%m-%d %H:%M:%S}.000000000"
