"""A repository's files, served as GitHub, GitLab and Gerrit document."""

import base64
import hashlib
import json
import re
from datetime import date
from urllib.parse import unquote

_NOT_FOUND = (404, {"message": "Not Found"}, {})


def _hash(content):
    return hashlib.sha1(content).hexdigest()


def _encoded(content):
    return base64.encodebytes(content).decode()


class Tree:
    """Each forge's method returns None for a request that is not about files."""

    def __init__(self):
        self.files, self.commits, self.head = {}, {}, None
        self.is_forbidden = self.is_truncated = False
        self.has_gitiles = True

    def commit(self, path, content, day="2024-03-05"):
        """Writes a file, or with None deletes it."""
        self.head = _hash(f"{self.head} {path}".encode())
        self.commits[path] = (self.head, day)
        self.files[path] = content.encode() if isinstance(content, str) else content
        if content is None:
            del self.files[path]

    def _nodes(self, folder=None):
        """Returns (path, type, hash) for all that is in a folder, or for everything."""
        nodes = {path: ("blob", _hash(content)) for path, content in self.files.items()}
        for path in self.files:
            while path := path.rpartition("/")[0]:
                nodes[path] = ("tree", _hash(path.encode()))
        inside = [path for path in sorted(nodes) if folder in (None, path.rpartition("/")[0])]
        return [(path, *nodes[path]) for path in inside]

    def github(self, rest, query):
        if not rest.startswith(("/git/", "/commits")):
            return None
        if self.is_forbidden:
            return 403, {"message": "Resource not accessible by integration"}, {}
        if not self.head:
            return 409, {"message": "Git Repository is empty."}, {}
        if rest == "/commits":
            sha, day = self.commits[query["path"]]
            return [{"sha": sha, "commit": {"committer": {"date": f"{day}T10:00:00Z"}}}]
        paths = {sha: path for path, _, sha in self._nodes()}
        path = paths.get(rest.rpartition("/")[2], "")
        if "/blobs/" in rest:
            return {"content": _encoded(self.files[path]), "encoding": "base64"}
        is_whole = "recursive" in query
        tree = [
            {"path": each.removeprefix(f"{path}/"), "type": kind, "sha": sha, "mode": "100644"}
            | ({"size": len(self.files[each])} if kind == "blob" else {})
            for each, kind, sha in self._nodes(None if is_whole else path)
        ]
        is_cut = is_whole and self.is_truncated
        return {"sha": self.head, "tree": tree[:1] if is_cut else tree, "truncated": is_cut}

    def gitlab(self, path, query):
        found = re.search(r"/repository/(commits|tree|files)(?:/([^/]+))?\Z", path)
        if not found:
            return None
        if self.is_forbidden:
            return 403, {"message": "403 Forbidden"}, {}
        kind, name = found.groups()
        if kind == "tree":
            nodes = self._nodes(query.get("path", ""))
            return [{"id": sha, "path": each, "type": kind} for each, kind, sha in nodes]
        if kind == "files":
            name = unquote(name)
            return {"content": _encoded(self.files[name]), "last_commit_id": self.commits[name][0]}
        if name:
            day = dict(self.commits.values())[name]
            return {"id": name, "committed_date": f"{day}T11:00:00.000+01:00"}
        return 200, [{"id": self.head}] if self.head else [], {}

    def gerrit(self, path):
        if not re.search(r"/HEAD\Z|/branches/|/commits/|/plugins/gitiles/", path):
            return None
        if self.is_forbidden or not self.head or ("/plugins/" in path and not self.has_gitiles):
            return _NOT_FOUND
        if file := re.search(r"/files/([^/]+)/content", path):
            content = self.files.get(unquote(file[1]))
            return _NOT_FOUND if content is None else (200, _encoded(content), {})
        reply = "refs/heads/main" if path.endswith("/HEAD") else {"revision": self.head}
        if file := re.search(r"/\+log/\w+/(.+)", path):
            sha, day = self.commits[unquote(file[1])]
            time = f"{date.fromisoformat(day):%a %b %d} 11:00:00 {day[:4]} +0100"
            reply = {"log": [{"commit": sha, "committer": {"time": time}}]}
        elif folder := re.search(r"/\+/\w+/(.*)", path):
            reply = {
                "entries": [
                    {"id": sha, "name": each.rpartition("/")[2], "type": kind, "mode": 33188}
                    for each, kind, sha in self._nodes(folder[1].rstrip("/"))
                ]
            }
        return ")]}'\n" + json.dumps(reply)
