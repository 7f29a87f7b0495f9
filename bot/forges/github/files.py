"""Reads the files of a GitHub repository's default branch."""

from urllib.parse import quote

from pydantic import Base64Bytes, BaseModel

from bot.forges.files import LINK_MODE, Entry, File, Files
from bot.forges.http import Api, RequestError
from bot.models import UtcDatetime

_EMPTY_REPOSITORY = 409


class _Node(BaseModel):
    path: str
    type: str
    sha: str
    mode: str = ""
    size: int | None = None


class _Tree(BaseModel):
    sha: str
    tree: list[_Node]
    truncated: bool = False


class _Blob(BaseModel):
    content: Base64Bytes


class _Signature(BaseModel):
    date: UtcDatetime | None = None


class _Details(BaseModel):
    committer: _Signature | None = None


class _Commit(BaseModel):
    sha: str
    commit: _Details


class GitHubFiles(Files):
    """Lists all files in one request, which is free while they stay the same."""

    permission = "read access to Contents"

    def __init__(self, api: Api, name: str, address: str) -> None:
        self._api = api
        self._path = f"/repos/{name}"
        self._address = address
        self._whole = _Tree(sha="", tree=[])

    def revision(self, earlier: str | None) -> str | None:
        """Returns the tree's ETag, or else its hash."""
        try:
            reply = self._api.get(
                f"{self._path}/git/trees/HEAD", {"recursive": 1}, fail_fast=True, etag=earlier
            )
        except RequestError as error:
            if error.status != _EMPTY_REPOSITORY:
                raise
            return None
        if reply.status_code == 304:
            return earlier
        self._whole = self._api.parse(reply.content, _Tree)
        return reply.headers.get("etag") or self._whole.sha

    def entries(self, folder: Entry | None) -> list[Entry]:
        """Asks for the folder by itself only if the whole tree was too large to be listed."""
        nodes, inside, prefix = self._whole.tree, folder.path if folder else "", ""
        if self._whole.truncated:
            sha = folder.version if folder else self._whole.sha
            nodes = self._api.get_json(f"{self._path}/git/trees/{sha}", _Tree).tree
            inside, prefix = "", f"{inside}/" if folder else ""
        return [
            Entry(prefix + node.path, node.type == "tree", node.sha, node.size)
            for node in nodes
            if node.path.rpartition("/")[0] == inside
            and node.type != "commit"
            and node.mode != LINK_MODE
        ]

    def read(self, entry: Entry) -> File:
        """Fetches the blob, and the last commit that touched it."""
        content = self._api.get_json(f"{self._path}/git/blobs/{entry.version}", _Blob).content
        query: dict[str, str | int] = {"path": entry.path, "per_page": 1}
        commits = self._api.get_json(f"{self._path}/commits", list[_Commit], query)
        committer = commits[0].commit.committer if commits else None
        url = f"{self._address}/blob/{commits[0].sha if commits else 'HEAD'}/{quote(entry.path)}"
        return File(content, url, committer.date if committer else None)
