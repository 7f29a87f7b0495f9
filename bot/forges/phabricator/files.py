"""Reads the files of a repository of which Phabricator holds a copy."""

from urllib.parse import quote

from pydantic import AliasPath, Base64Bytes, Field

from bot.forges.files import Entry, File, Files
from bot.forges.http import Shape
from bot.forges.phabricator.conduit import Conduit
from bot.forges.phabricator.payloads import Payload, Repo
from bot.models import UtcDatetime

_FOLDER, _FILE = 4, 7


class _Ref(Payload):
    identifier: str


class _Path(Payload):
    full_path: str
    file_type: int
    hash: str | None = None


class _Listing(Payload):
    paths: list[_Path]


class _Content(Payload):
    file_phid: str


class _Commit(Payload):
    at: UtcDatetime | None = Field(default=None, validation_alias=AliasPath("committer", "epoch"))


class DiffusionFiles(Files):
    """Reads every file at the commit that the default branch was first seen at."""

    def __init__(self, api: Conduit, repo: Repo, address: str) -> None:
        self._api, self._repo, self._address = api, repo, address
        self._branch, self._commit = repo.default_branch or "", ""

    def revision(self, earlier: str | None) -> str | None:
        """Returns the default branch's last commit. Subversion has no branches."""
        if not self._branch:
            return None
        refs = self._call("resolverefs", dict[str, list[_Ref]], refs=[self._branch])
        self._commit = next((ref.identifier for ref in refs.get(self._branch, [])), "")
        return self._commit or None

    def entries(self, folder: Entry | None) -> list[Entry]:
        """Lists a folder, which comes in one piece."""
        path = f"{folder.path}/" if folder else ""
        listed = self._call("browsequery", _Listing, path=path, commit=self._commit).paths
        kept = [each for each in listed if each.file_type in (_FOLDER, _FILE)]
        return [Entry(each.full_path, each.file_type == _FOLDER, each.hash) for each in kept]

    def read(self, entry: Entry) -> File:
        """Fetches the file, and the last commit that touched it."""
        stored = self._call("filecontentquery", _Content, path=entry.path, commit=self._commit)
        content = self._api.call("file.download", Base64Bytes, phid=stored.file_phid)
        last = self._call("lastmodifiedquery", dict[str, str], paths={entry.path: self._commit})
        url = f"{self._address}/browse/{quote(self._branch, safe='').replace('%2F', '%252F')}"
        url += f"/{quote(entry.path)};{last.get(entry.path) or self._commit}"
        if not last.get(entry.path):
            return File(content, url)
        named = {"repositories": [self._repo.phid], "identifiers": [last[entry.path]]}
        commits = self._api.search("diffusion.commit.search", list[_Commit], constraints=named)
        return File(content, url, next((commit.at for commit in commits), None))

    def _call(self, method: str, shape: type[Shape], **parameters: object) -> Shape:
        parameters["repository"] = self._repo.phid
        return self._api.call(f"diffusion.{method}", shape, **parameters)
