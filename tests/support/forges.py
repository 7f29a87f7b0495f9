"""Forges on loopback, in the shapes that their documentation gives."""

import hashlib
import json
import re
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

from bot.jobs.connections import Connections
from bot.jobs.sync import SyncOptions, sync

CUT = object()
NOT_FOUND = (404, {"message": "Not Found"}, {})


def sync_one(kb, address, audience=None, longest_wait=None):
    """Syncs one repository, and raises its failure."""
    with closing(Connections(kb.settings, kb.progress, longest_wait)) as connections:
        return sync(kb.db, address, connections, SyncOptions(audience=audience), is_named=True)


@contextmanager
def server(answer, tls=None):
    """`answer(request)` gives a body, or (status, body, headers), or CUT to break the line.

    As on GitHub, an ETag holds for one token. Each request is kept with its reply's status.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            request = SimpleNamespace(
                path=url.path, query=dict(parse_qsl(url.query)), token=self.headers["Authorization"]
            )
            request.method, request.status = self.command, None
            requests.append(request)
            reply = answer(request)
            if reply is CUT:
                return
            status, body, headers = reply if isinstance(reply, tuple) else (200, reply, {})
            content = (body if isinstance(body, str) else json.dumps(body)).encode()
            if status == 200:
                etag = hashlib.sha1(content + str(request.token).encode()).hexdigest()
                headers = headers | {"ETag": f'W/"{etag}"'}
                if self.headers["If-None-Match"] == headers["ETag"]:
                    status, content = 304, b""
            request.status = status
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.handle_error = lambda *_: None  # Clients are killed on purpose.
        if tls:
            running.socket = tls.wrap_socket(running.socket, server_side=True)
        url = f"{'https' if tls else 'http'}://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(url=url, requests=requests)
        running.shutdown()


def stamp(seconds=None):
    """Now, or so many seconds into 2020."""
    at = datetime.now(UTC) if seconds is None else datetime(2020, 1, 1) + timedelta(seconds=seconds)
    return f"{at:%Y-%m-%dT%H:%M:%SZ}"


def paged(items, query):
    size, page = int(query.get("per_page", 30)), int(query.get("page", 1))
    more = {"Link": '<http://127.0.0.1:9/next>; rel="next"'} if page * size < len(items) else {}
    return 200, items[(page - 1) * size : page * size], more


class GitHub:
    def __init__(self, pulls=3, comments=250):
        self.id, self.name, self.private = 1, "acme/api", False
        self.flags = {}
        self.interfere = lambda request: None
        self.pulls = {
            n: {"updated_at": stamp(n), "title": f"Change {n}"} for n in range(1, pulls + 1)
        }
        self.comments = {}
        for number in range(1, comments + 1):
            self.write(f"r{number}", number % pulls + 1, f"Remark number {number}", stamp(number))
        self.write("c1", 1, "A word on the whole design", stamp(5))
        self.write("v1", 2, "Please split this change", stamp(6))

    def write(self, key, pull, body, at=None):
        self.comments[key] = {"pull": pull, "body": body, "updated_at": at or stamp()}
        if not at:
            self.pulls[pull]["updated_at"] = stamp()

    def description(self):
        return {"id": self.id, "full_name": self.name, "private": self.private} | self.flags

    def _pull(self, number):
        link = f"https://github.com/{self.name}/pull/{number}"
        facts = {"id": number, "number": number, "html_url": link, "user": {"login": "ben"}}
        return (
            facts | {"state": "closed", "merged_at": stamp(9), "body": "Why"} | self.pulls[number]
        )

    def _listed(self, letter, pull=None, since=""):
        anchor = {"r": "discussion_r", "c": "issuecomment-", "v": "pullrequestreview-"}[letter]
        items = [
            {
                "id": int(key[1:]),
                "html_url": f"https://github.com/{self.name}/pull/{c['pull']}#{anchor}{key[1:]}",
                "user": {"login": "ana"},
                "created_at": stamp(1),
                "submitted_at": stamp(1),
                **c,
            }
            for key, c in self.comments.items()
            if key[0] == letter and pull in (None, c["pull"]) and c["updated_at"] >= since
        ]
        return sorted(items, key=lambda item: item["updated_at"])

    def __call__(self, request):
        if reply := self.interfere(request):
            return reply
        if request.path == "/user":
            return {"login": "ana"}
        rest = re.sub(r"^/repos/[^/]+/[^/]+|^/repositories/\d+", "", request.path)
        query = request.query
        if not rest:
            return self.description()
        if rest == "/pulls":
            order = "number" if query["sort"] == "created" else "updated_at"
            pulls = sorted(map(self._pull, self.pulls), key=lambda pull: pull[order], reverse=True)
            return paged(pulls, query)
        route = re.fullmatch(r"/(\w+)(?:/(\d+))?(?:/(\w+))?(?:/(\d+))?", rest)
        kind, number, listing, summary = route.groups()
        if number and int(number) not in self.pulls:
            return NOT_FOUND
        if summary:
            return {"id": int(summary)} if f"v{summary}" in self.comments else NOT_FOUND
        if not listing:
            inline, discussion = (len(self._listed(letter, int(number))) for letter in "rc")
            return self._pull(int(number)) | {"review_comments": inline, "comments": discussion}
        letter = "v" if listing == "reviews" else "r" if kind == "pulls" else "c"
        items = self._listed(letter, number and int(number), query.get("since", ""))
        return paged(items[::-1] if query.get("direction") == "desc" else items, query)


class GitHubSite:
    """Serves several repositories, and redirects an old name until another repository takes it."""

    def __init__(self):
        self.repositories, self.old_names, self.created = [], {}, 0

    def create(self, name, private=False):
        self.created += 1
        repository = GitHub(comments=0)
        repository.id, repository.name, repository.private = self.created, name, private
        repository.comments = {}
        for pull in repository.pulls:
            key = f"r{100 * repository.id + pull}"
            repository.write(key, pull, f"Remark {pull} in repository {repository.id}", stamp(pull))
        self.repositories.append(repository)
        return repository

    def rename(self, repository, name):
        self.old_names[repository.name] = repository
        repository.name = name

    def __call__(self, request):
        path = f"{request.path}/"
        if owner := re.fullmatch(r"/orgs/([^/]+/)repos/", path):
            owned = [r.description() for r in self.repositories if r.name.startswith(owner[1])]
            return paged(owned, request.query) if owned else NOT_FOUND
        for repository in self.repositories:
            if path.startswith((f"/repos/{repository.name}/", f"/repositories/{repository.id}/")):
                return repository(request)
        for name, repository in self.old_names.items():
            if path.startswith(f"/repos/{name}/") and repository in self.repositories:
                return repository(request)
        return NOT_FOUND
