"""Reads the files of a repository on Bitbucket Cloud."""

from collections.abc import Iterator
from urllib.parse import quote

from pydantic import AliasPath, Field

from bot.forges.bitbucket.paging import Pages
from bot.forges.files import Entry, File, Files
from bot.forges.http import Api, RequestError
from bot.forges.payloads import Item
from bot.models import UtcDatetime


class _Node(Item):
    id: str = Field(alias="path")
    type: str
    attributes: list[str] = Field(default_factory=list)
    size: int | None = None
    commit: str = Field(validation_alias=AliasPath("commit", "hash"))


class _Branch(Item):
    id: str = Field(alias="name")


class _Change(Item):
    id: str = Field(validation_alias=AliasPath("commit", "hash"))
    date: UtcDatetime = Field(validation_alias=AliasPath("commit", "date"))


class BitbucketFiles(Files):
    """Reads the main branch. No hash is listed, so a file has no version."""

    def __init__(self, api: Api, path: str, address: str) -> None:
        self._api, self._path, self._address = api, path, address
        self._commit = ""

    def revision(self, earlier: str | None) -> str | None:
        """Returns the commit that the root is listed at."""
        try:
            nodes, _ = Pages(self._api, f"{self._path}/src", _Node, pagelen="1").page()
        except RequestError as error:
            if not error.is_not_found or self._has_branches():
                raise
            return None
        self._commit = nodes[0].commit if nodes else ""
        return self._commit or None

    def entries(self, folder: Entry | None) -> Iterator[Entry]:
        """Lists a folder."""
        path = f"{self._path}/src/{self._commit}/" + (f"{quote(folder.path)}/" if folder else "")
        for node in Pages(self._api, path, _Node).read_all():
            if not {"link", "subrepository", "lfs"} & set(node.attributes):
                yield Entry(node.id, node.type == "commit_directory", size=node.size)

    def read(self, entry: Entry) -> File:
        """Asks for the content and for its last commit."""
        place = f"{self._commit}/{quote(entry.path)}"
        content = self._api.get(f"{self._path}/src/{place}").content
        fields = "values.commit.hash,values.commit.date"
        history = f"{self._path}/filehistory/{place}"
        changes, _ = Pages(self._api, history, _Change, pagelen="1", fields=fields).page()
        # Its own commit keeps the link as it is while the file does not change.
        commit, date = (changes[0].id, changes[0].date) if changes else (self._commit, None)
        return File(content, f"{self._address}/src/{commit}/{quote(entry.path)}", date)

    def _has_branches(self) -> bool:
        return bool(Pages(self._api, f"{self._path}/refs/branches", _Branch, pagelen="1").page()[0])
