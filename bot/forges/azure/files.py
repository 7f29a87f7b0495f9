"""Reads the files of a repository on Azure DevOps."""

from collections.abc import Iterator
from urllib.parse import quote

from pydantic import AliasPath, Field

from bot.forges.azure.api import get_list
from bot.forges.files import Entry, File, Files
from bot.forges.http import Api, RequestError
from bot.forges.payloads import CamelCase
from bot.models import UtcDatetime


class _Commit(CamelCase):
    date: UtcDatetime | None = Field(None, validation_alias=AliasPath("committer", "date"))


class _Node(CamelCase):
    path: str
    object_id: str
    git_object_type: str
    commit_id: str | None = None
    is_sym_link: bool = False


def read_blob(api: Api, repository_path: str, blob: str) -> bytes:
    """Returns the content that has this hash."""
    path = f"{repository_path}/blobs/{quote(blob, safe='')}"
    return api.get(path, {"$format": "octetstream"}, fail_fast=True).content


class AzureFiles(Files):
    """Reads the default branch."""

    def __init__(self, api: Api, path: str, address: str) -> None:
        self._api, self._path, self._address = api, path, address
        self._commit = ""

    def revision(self, earlier: str | None) -> str | None:
        """Returns the commit that the root is listed at."""
        query = {"scopePath": "/", "recursionLevel": "none"}
        try:
            root = get_list(self._api, f"{self._path}/items", _Node, query)
        except RequestError as error:
            if not error.is_not_found or self._has_branches():
                raise
            return None
        self._commit = next((node.commit_id or "" for node in root), "")
        return self._commit or None

    def entries(self, folder: Entry | None) -> Iterator[Entry]:
        """Lists a folder. The reply begins with that folder itself."""
        scope = f"/{folder.path if folder else ''}"
        query = {"scopePath": scope, "recursionLevel": "oneLevel"} | self._at("versionDescriptor")
        for node in get_list(self._api, f"{self._path}/items", _Node, query):
            kind = node.git_object_type
            if node.path != scope and kind in ("blob", "tree") and not node.is_sym_link:
                yield Entry(node.path.lstrip("/"), kind == "tree", node.object_id)

    def read(self, entry: Entry) -> File:
        """Asks for the content and for its last commit."""
        content = read_blob(self._api, self._path, entry.version or "")
        query = {"searchCriteria.itemPath": f"/{entry.path}", "searchCriteria.$top": "1"}
        query |= self._at("searchCriteria.itemVersion")
        last = get_list(self._api, f"{self._path}/commits", _Commit, query)
        url = f"{self._address}?path=/{quote(entry.path)}&version=GC{self._commit}"
        return File(content, url, last[0].date if last else None)

    def _at(self, parameter: str) -> dict[str, str]:
        return {f"{parameter}.versionType": "commit", f"{parameter}.version": self._commit}

    def _has_branches(self) -> bool:
        return bool(
            get_list(self._api, f"{self._path}/refs", object, {"filter": "heads/", "$top": 1})
        )
