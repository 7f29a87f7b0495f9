"""Forges on loopback, in the shapes that their documentation gives.

They are for each forge's own oddities. What all forges share is tested in tests/forges.
"""

import base64
import hashlib
import json
import re
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

from bot.jobs.sync.connections import Connections
from bot.jobs.sync.repository import SyncOptions, syncing
from bot.knowledge.access.projects import Projects
from bot.knowledge.following import provenance
from bot.knowledge.following.repositories import Repositories
from bot.knowledge.session import Session
from tests.support import database
from tests.support.files import Tree

CUT = object()
NOT_FOUND = (404, {"message": "Not Found"}, {})
ANA = {"_account_id": 1, "name": "Ana Quell"}


def sync_one(kb, address, channels=None, longest_wait=None):
    """Syncs one repository, and raises its failure."""
    options = SyncOptions(channels=channels)
    with (
        closing(Connections(kb.settings, kb.progress, longest_wait)) as connections,
        syncing(Session(database(kb)), address, connections, options, is_named=True) as run,
    ):
        return run.fetch()


def follow(kb, address, project, **fields):
    """Follows a repository as format 1 did, without asking its forge for an id."""
    db = database(kb)
    with db.writing():
        added = Repositories(db).add("a.org", address, Projects(db).key_of(project))
        Repositories(db).update(added, is_followed=True, **fields)


def days_later(monkeypatch, days):
    """Moves on the clock by which reviews fall due for the sweep."""

    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=days)

    monkeypatch.setattr(provenance, "datetime", Later)


def is_on_disk(word):
    return any(word.encode() in file.read_bytes() for file in Path().glob("*.db*"))


@contextmanager
def server(answer, tls=None):
    """`answer(request)` gives a body, or (status, body, headers), or CUT to break the line.

    As on GitHub, an ETag holds for one token. Each request is kept with its reply's status.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"  # A connection and a thread for each request are slow.
        disable_nagle_algorithm = True

        def do_GET(self):
            url = urlsplit(self.path)
            request = SimpleNamespace(
                path=url.path, query=dict(parse_qsl(url.query)), token=self.headers["Authorization"]
            )
            request.method, request.status = self.command, None
            request.headers, request.pairs = dict(self.headers), parse_qsl(url.query)
            sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
            request.form = dict(parse_qsl(sent.decode()))
            requests.append(request)
            reply = answer(request)
            if reply is CUT:
                self.close_connection = True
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
    return stamp_of(at)


def stamp_of(at):
    return at and f"{at:%Y-%m-%dT%H:%M:%SZ}"


def paged(items, query, elsewhere="http://127.0.0.1:9"):
    size, page = int(query.get("per_page", 30)), int(query.get("page", 1))
    more = {"Link": f'<{elsewhere}/next>; rel="next"'} if page * size < len(items) else {}
    return 200, items[(page - 1) * size : page * size], more


class GitHub:
    TOKEN = "ghp_made_up"

    def __init__(self, pulls=3, comments=250):
        self.id, self.name, self.private = 1, "acme/api", False
        self.flags, self.tree = {}, Tree()
        self.interfere = lambda request: None
        self.pulls = {
            n: {"updated_at": stamp(n), "title": f"Change {n}"} for n in range(1, pulls + 1)
        }
        self.comments, self.hidden = {}, {}
        for number in range(1, comments + 1):
            self.write(f"r{number}", number % pulls + 1, f"Remark number {number}", stamp(number))
        self.write("c1", 1, "A word on the whole design", stamp(5))
        self.write("v1", 2, "Please split this change", stamp(6))

    def configure(self, url, monkeypatch):
        self.url, self.project = url, f"https://github.com/{self.name}"
        monkeypatch.setenv("GITHUB_API_URL", url)
        monkeypatch.setenv("GITHUB_TOKEN", self.TOKEN)

    def write(self, key, pull, body, at=None):
        self.comments[key] = {"pull": pull, "body": body, "updated_at": at or stamp()}
        if not at:
            self.pulls[pull]["updated_at"] = stamp()

    def edit(self, key, body):
        """The edit of an inline comment leaves its pull request's time as it was."""
        comment = self.comments[key]
        comment |= {"body": body, "updated_at": stamp()}
        if key[0] != "r":
            self.pulls[comment["pull"]]["updated_at"] = stamp()

    def delete(self, key):
        del self.comments[key]

    def hide(self, number):
        self.hidden[number] = self.pulls.pop(number)

    def show(self, number):
        self.pulls[number] = self.hidden.pop(number)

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
                "submitted_at" if letter == "v" else "created_at": stamp(1),
                **c,
            }
            for key, c in self.comments.items()
            if key[0] == letter and pull in (None, c["pull"]) and c["updated_at"] >= since
            if c["pull"] not in self.hidden
        ]
        items.sort(key=lambda item: item["updated_at"])
        unsent = {"pull", "updated_at"} if letter == "v" else {"pull"}
        return [
            {k: v for k, v in item.items() if k not in unsent and v is not None} for item in items
        ]

    def __call__(self, request):
        if reply := self.interfere(request):
            return reply
        if request.path == "/user":
            return {"login": "ana"}
        rest = re.sub(r"^/repos/[^/]+/[^/]+|^/repositories/\d+", "", request.path)
        query = request.query
        if not rest:
            return self.description()
        if reply := self.tree.github(rest, query):
            return reply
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


def note(number, body, **fields):
    author = {"username": "ana", "name": "Ana Quell"}
    dates = {"created_at": stamp(number), "updated_at": stamp(number)}
    return {"id": number, "body": body, "author": author, **dates, **fields}


class GitLab:
    """Serves the project org/team/app under /lab, with the one merge request !4."""

    TOKEN = "glpat-made-up"

    def __init__(self):
        at = {"head_sha": "new", "base_sha": "old"}
        at |= {"new_path": "lib/a b.py", "old_path": "lib/a.py"}
        self.threads = [
            [
                note(1, "Name this", position=at | {"new_line": 5}),
                note(2, "pushed", system=True),
                note(3, "Named"),
            ],
            [note(4, "Why drop it?", position=at | {"old_line": 2})],
            [note(5, "For members only", internal=True)],
            [note(6, "Gone file", position=at | {"head_sha": "lost", "new_line": 1})],
            [note(7, "Built", author={"username": "project_7_bot_1a"})],
        ]
        self.request = {"id": 70, "iid": 4, "title": "Tidy", "state": "merged"}
        self.request |= {"updated_at": stamp(9), "user_notes_count": 5}
        self.hidden, self.tree = set(), Tree()
        self.interfere = lambda request: None

    def configure(self, url, monkeypatch):
        self.url, self.project = url, f"{url}/lab/org/team/app"
        monkeypatch.setenv("GITLAB_URL", f"{url}/lab")
        monkeypatch.setenv("GITLAB_TOKEN", self.TOKEN)

    def __call__(self, asked):
        if reply := self.interfere(asked):
            return reply
        if asked.token != f"Bearer {self.TOKEN}":
            return 401, {}, {}
        if asked.path == "/lab/api/v4/projects/org%2Fteam%2Fapp":
            return {"id": 7, "path_with_namespace": "org/team/app", "visibility": "public"}
        if reply := self.tree.gitlab(asked.path, asked.query):
            return reply
        if asked.path.endswith("/7/merge_requests"):
            request = self.request | {"web_url": f"{self.project}/-/merge_requests/4"}
            is_due = request["updated_at"] >= asked.query.get("updated_after", "")
            return paged([request] * is_due, asked.query)
        if asked.path.endswith("/discussions"):
            return paged([{"id": f"t{t[0]['id']}", "notes": t} for t in self.threads], asked.query)
        ref = asked.query["ref"]
        return (404, {}, {}) if ref == "lost" else "\n".join(f"{ref} {n}" for n in range(1, 9))


class Gerrit:
    """Serves the project tools/build under /r. Change 1 has inline comments, and 2 is private."""

    WHEN = "2020-01-01 10:00:00.000000000"

    def __init__(self, changes=4):
        texts = [
            "Uploaded patch set 2.",
            "Patch Set 2: Code-Review+1\n\n(2 comments)",
            "Patch Set 2: Code-Review-1\n\n(1 comment)\n\nAsk <GERRIT_ACCOUNT_1> about the cache.",
        ]
        messages = [self._message(f"m{n}", text) for n, text in enumerate(texts)]
        self.changes = [
            {
                "_number": n,
                "subject": f"Change {n}",
                "status": "MERGED",
                # The first hundred and fifty are all of one second.
                "updated": self.WHEN if n <= 150 else f"2019-01-01 10:00:{210 - n:02}.000000000",
                "total_comment_count": 3 * (n == 1),
                "messages": messages if n == 1 else [messages[2] | {"id": f"x{n}"}],
                "is_private": n == 2,
            }
            for n in range(1, changes + 1)
        ]
        written = {"author": ANA, "updated": self.WHEN, "patch_set": 2}
        self.inline = {
            "src/a.c": [
                written | {"id": "a", "message": "Free it", "line": 4, "range": {"start_line": 3}}
            ],
            "/PATCHSET_LEVEL": [
                written | {"id": "b", "message": "Overall fine", "in_reply_to": "a"},
                written | {"id": "c", "message": "Comment removed by: admin"},
            ],
        }
        self.hidden, self.tree = set(), Tree()
        self.is_private = self.is_old = False
        self.interfere = lambda request: None

    def configure(self, url, monkeypatch):
        self.url, self.project = url, f"{url}/r/tools/build"
        monkeypatch.setenv("GERRIT_URL", f"{url}/r/")

    def _message(self, key, text):
        written = {"id": key, "author": ANA, "date": self.WHEN}
        return written | {"message": text, "accounts_in_message": [ANA]}

    def _search(self, asked):
        bounds = dict(re.findall(r'(\w+):"([^"]+)"', asked.query["q"]))
        number = re.search(r"change:(\d+)", asked.query["q"])
        due = [
            change
            for change in self.changes
            if bounds.get("after", "") <= change["updated"][:19] <= bounds.get("before", "~")
            if asked.token or not change.get("is_restricted")
            if not number or change["_number"] == int(number[1])
        ]
        due.sort(key=lambda change: change["updated"], reverse=True)
        due = due[int(asked.query.get("S", 0)) :]
        reply = [dict(change) for change in due[:100]]
        if len(due) > 100:
            reply[-1]["_more_changes"] = True
        return reply

    def __call__(self, asked):
        if reply := self.interfere(asked):
            return reply
        if self.is_private and not asked.token:
            return 404, "Not found", {}
        if reply := self.tree.gerrit(asked.path):
            return reply
        reply = {}
        if asked.path.endswith("/changes/"):
            reply = self._search(asked)
        elif asked.path.endswith("/tools%2Fbuild~1/comments"):
            if self.is_old and asked.query:
                return 400, "no such option", {}
            lines = [{"line_number": n, "context_line": f"line {n}"} for n in range(2, 8)]
            context = {} if self.is_old else {"context_lines": lines}
            reply = self.inline | {"src/a.c": [each | context for each in self.inline["src/a.c"]]}
        elif asked.path.endswith("/projects/"):
            reply = {"tools/build": {}}
        elif asked.path.endswith("/changes/1"):
            reply = {"project": "tools/build"}
        elif asked.path.endswith("/projects/1"):
            return NOT_FOUND
        elif asked.path.endswith("/content"):
            return base64.b64encode(b"line 1\nline 2\nline 3\nline 4\nline 5").decode()
        return ")]}'\n" + json.dumps(reply)


@contextmanager
def serving(forge, monkeypatch):
    """Runs a stand-in, and points the settings at it."""
    with server(forge) as running:
        forge.requests = running.requests
        forge.configure(running.url, monkeypatch)
        yield forge
