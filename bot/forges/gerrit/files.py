"""Reads the files of a Gerrit project's default branch.

Gerrit itself can neither list files nor tell when one changed. Its Gitiles plugin can.
"""

import base64
from collections.abc import Callable
from datetime import datetime
from typing import Annotated
from urllib.parse import quote

import httpx2
from pydantic import BaseModel, BeforeValidator

from bot.forges.files import LINK_MODE, Entry, File, Files
from bot.forges.gerrit.payloads import JSON_PREFIX
from bot.forges.http import Api, Query, RequestError, Shape
from bot.models import UtcDatetime
from bot.text.guides import USUAL_PATHS


def _parse_time(text: str) -> datetime | None:
    try:
        return datetime.strptime(text, "%a %b %d %H:%M:%S %Y %z")
    except ValueError:
        return None  # Without its zone, as some servers give it.


class _Link(BaseModel):
    url: str


class _Branch(BaseModel):
    revision: str
    web_links: list[_Link] = []


class _Node(BaseModel):
    id: str
    name: str
    type: str
    mode: int


class _Tree(BaseModel):
    entries: list[_Node]


class _Signature(BaseModel):
    time: Annotated[UtcDatetime | None, BeforeValidator(_parse_time)]


class _Commit(BaseModel):
    commit: str
    committer: _Signature


class _Log(BaseModel):
    log: list[_Commit]


class GerritFiles(Files):
    """Lists files through Gitiles, and without it tries the usual paths of guides."""

    def __init__(
        self, api: Api, name: str, get: Callable[[str, Query | None], httpx2.Response]
    ) -> None:
        """`get` asks as the project's changes are asked for: signed in, or as a stranger."""
        self._api = api
        self._get = get
        self._project = f"/projects/{quote(name, safe='')}"
        self._gitiles = f"/plugins/gitiles/{quote(name)}"
        self._branch = _Branch(revision="")

    def revision(self, earlier: str | None) -> str | None:
        """Returns the commit of the branch that HEAD names."""
        branch = quote(self._json(f"{self._project}/HEAD", str), safe="")
        self._branch = self._json(f"{self._project}/branches/{branch}", _Branch)
        return self._branch.revision

    def entries(self, folder: Entry | None) -> list[Entry]:
        """Lists a folder, or guesses at the whole repository."""
        prefix = f"{folder.path}/" if folder else ""
        path = f"{self._gitiles}/+/{self._branch.revision}/{quote(prefix)}"
        try:
            tree = self._json(path, _Tree, {"format": "JSON"})
        except RequestError as error:
            if folder or not 300 <= error.status < 500:
                raise
            return [Entry(guess) for guess in USUAL_PATHS]
        return [
            Entry(prefix + node.name, node.type == "tree", node.id)
            for node in tree.entries
            if node.type != "commit" and f"{node.mode:o}" != LINK_MODE
        ]

    def read(self, entry: Entry) -> File | None:
        """Fetches the file from Gerrit, and its last commit from Gitiles if that has listed it."""
        commit, path = self._branch.revision, quote(entry.path)
        address = f"{self._project}/commits/{commit}/files/{quote(entry.path, safe='')}/content"
        try:
            content = base64.b64decode(
                b"".join(self._get(address, None).content.split()), validate=True
            )
        except ValueError:
            raise RequestError(f"{self._api.host} did not answer with a file.") from None
        except RequestError as error:
            if entry.version or not error.is_not_found:
                raise
            return None
        if not entry.version:
            return File(content, self._browsed(path) or self._api.root + address)
        query: Query = {"n": 1, "format": "JSON"}
        log = self._json(f"{self._gitiles}/+log/{commit}/{path}", _Log, query).log
        url = f"{self._api.root}{self._gitiles}/+/{log[0].commit if log else commit}/{path}"
        return File(content, url, log[0].committer.time if log else None)

    def _browsed(self, path: str) -> str | None:
        """Returns a file's link on a Gitiles that stands apart, if the branch links to one."""
        for link in self._branch.web_links:
            repository, is_gitiles, _ = link.url.partition("/+/")
            if is_gitiles and repository.startswith(("https://", "http://")):
                return f"{repository}/+/{self._branch.revision}/{path}"
        return None

    def _json(self, path: str, shape: type[Shape], query: Query | None = None) -> Shape:
        return self._api.parse(self._get(path, query).content.removeprefix(JSON_PREFIX), shape)
