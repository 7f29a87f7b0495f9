"""Reads the files of a repository on Gitea."""

import itertools
from collections.abc import Iterator
from urllib.parse import quote

from pydantic import AliasPath, BaseModel, Field

from bot.forges.files import Entry, File, Files
from bot.forges.http import Api, RequestError
from bot.models import UtcDatetime

_EMPTY_REPOSITORY = 409
_FOLDER, _FILES = "040000", ("100644", "100755")  # Git's modes.


class _Commit(BaseModel):
    sha: str
    date: UtcDatetime = Field(validation_alias=AliasPath("commit", "committer", "date"))


class _Node(BaseModel):
    path: str
    mode: str
    sha: str
    size: int | None = None


class _Tree(BaseModel):
    tree: list[_Node] | None = None
    truncated: bool = False


class GiteaFiles(Files):
    """Reads the default branch."""

    def __init__(self, api: Api, path: str, address: str) -> None:
        self._api, self._path, self._address = api, path, address
        self._commit = ""

    def revision(self, earlier: str | None) -> str | None:
        """Returns the latest commit."""
        try:
            commit = self._last_commit()
        except RequestError as error:
            if error.status != _EMPTY_REPOSITORY:
                raise
            return None
        self._commit = commit.sha if commit else ""
        return self._commit or None

    def entries(self, folder: Entry | None) -> Iterator[Entry]:
        """Lists a tree."""
        prefix, sha = (f"{folder.path}/", folder.version) if folder else ("", self._commit)
        for number in itertools.count(1):
            tree = self._api.get_json(f"{self._path}/git/trees/{sha}", _Tree, {"page": number})
            for node in tree.tree or []:
                if node.mode in (_FOLDER, *_FILES):
                    yield Entry(prefix + node.path, node.mode == _FOLDER, node.sha, node.size)
            if not tree.tree or not tree.truncated:
                return

    def read(self, entry: Entry) -> File:
        """Asks for the content and for its last commit."""
        path = quote(entry.path)
        content = self._api.get(f"{self._path}/raw/{path}", {"ref": self._commit}).content
        last = self._last_commit(sha=self._commit, path=entry.path)
        url = f"{self._address}/src/commit/{self._commit}/{path}"
        return File(content, url, last.date if last else None)

    def _last_commit(self, **query: str) -> _Commit | None:
        query |= {"limit": "1", "stat": "false", "files": "false", "verification": "false"}
        return next(iter(self._api.get_json(f"{self._path}/commits", list[_Commit], query)), None)
