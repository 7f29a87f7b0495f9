"""Reads the files of a repository on Bitbucket Data Center."""

from collections.abc import Iterator
from urllib.parse import quote

from pydantic import AliasPath, Field

from bot.forges.bitbucket_server.paging import Pages
from bot.forges.files import Entry, File, Files
from bot.forges.http import Api, RequestError
from bot.forges.payloads import CamelCase, Item
from bot.models import UtcDatetime


class _Commit(CamelCase, Item):
    committer_timestamp: UtcDatetime | None = None


class _Node(CamelCase, Item):
    id: str = Field(validation_alias=AliasPath("path", "toString"))  # From its folder.
    type: str
    content_id: str | None = None
    size: int | None = None
    link: object = None  # True for a symbolic link. Old servers put an address here.


class BitbucketServerFiles(Files):
    """Reads the default branch."""

    def __init__(self, api: Api, path: str, address: str) -> None:
        self._api, self._path, self._address = api, path, address
        self._commit = ""

    def revision(self, earlier: str | None) -> str | None:
        """Returns the latest commit."""
        try:
            commit = self._last_commit()
        except RequestError as error:
            if not error.is_not_found or self._has_branches():
                raise
            return None
        self._commit = str(commit.id) if commit else ""
        return self._commit or None

    def entries(self, folder: Entry | None) -> Iterator[Entry]:
        """Lists a folder. One that holds only another is listed as a longer path."""
        prefix = f"{folder.path}/" if folder else ""
        path = f"{self._path}/browse/{quote(prefix)}".rstrip("/")
        for node in Pages(self._api, path, _Node, at=self._commit).read_all():
            name, slash, _ = node.id.partition("/")
            if slash or node.type == "DIRECTORY":
                yield Entry(prefix + name, is_folder=True)
            elif node.type == "FILE" and node.link is not True:
                yield Entry(prefix + name, version=node.content_id, size=node.size)

    def read(self, entry: Entry) -> File:
        """Asks for the content and for its last commit."""
        path = quote(entry.path)
        content = self._api.get(f"{self._path}/raw/{path}", {"at": self._commit}).content
        last = self._last_commit(until=self._commit, path=entry.path)
        url = f"{self._address}/browse/{path}?at={self._commit}"
        return File(content, url, last.committer_timestamp if last else None)

    def _last_commit(self, **query: str) -> _Commit | None:
        commits, _ = Pages(self._api, f"{self._path}/commits", _Commit, limit="1", **query).page()
        return next(iter(commits), None)

    def _has_branches(self) -> bool:
        return bool(Pages(self._api, f"{self._path}/branches", Item, limit="1").page()[0])
