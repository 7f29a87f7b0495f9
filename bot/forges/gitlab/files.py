"""Reads the files of a GitLab project's default branch."""

from urllib.parse import quote

from pydantic import Base64Bytes, BaseModel

from bot.forges.files import LINK_MODE, Entry, File, Files
from bot.forges.http import Api
from bot.forges.paging import LARGEST_PAGE, iter_numbered
from bot.models import UtcDatetime


class _Node(BaseModel):
    id: str
    path: str
    type: str
    mode: str = ""


class _Content(BaseModel):
    content: Base64Bytes
    last_commit_id: str


class _Commit(BaseModel):
    id: str
    committed_date: UtcDatetime | None = None


class GitLabFiles(Files):
    """Reads every file at the commit that the default branch was first seen at."""

    permission = "a role that may read the code, such as Reporter"

    def __init__(self, api: Api, project_path: str, address: str) -> None:
        self._api = api
        self._path = f"{project_path}/repository"
        self._address = address
        self._commit = ""

    def revision(self, earlier: str | None) -> str | None:
        """Returns the default branch's last commit."""
        reply = self._api.get(f"{self._path}/commits", {"per_page": 1}, fail_fast=True)
        commits = self._api.parse(reply.content, list[_Commit])
        self._commit = commits[0].id if commits else ""
        return self._commit or None

    def entries(self, folder: Entry | None) -> list[Entry]:
        """Reads all pages of the folder's tree."""
        query = {"ref": self._commit} | ({"path": folder.path} if folder else {})
        nodes = iter_numbered(self._api, f"{self._path}/tree", list[_Node], LARGEST_PAGE, query)
        return [
            Entry(node.path, node.type == "tree", node.id)
            for node in nodes
            if node.type != "commit" and node.mode != LINK_MODE
        ]

    def read(self, entry: Entry) -> File:
        """Fetches the file, and the last commit that touched it."""
        path = f"{self._path}/files/{quote(entry.path, safe='')}"
        file = self._api.get_json(path, _Content, {"ref": self._commit})
        commit = self._api.get_json(f"{self._path}/commits/{file.last_commit_id}", _Commit)
        url = f"{self._address}/-/blob/{commit.id}/{quote(entry.path)}"
        return File(file.content, url, commit.committed_date)
