"""Fetches the diff of one review from its forge."""

import base64
import binascii
import itertools
from collections.abc import Iterator
from contextlib import closing
from urllib.parse import quote

from pydantic import AliasChoices, BaseModel, Field

from bot.errors import PrecedentError
from bot.sources.forges.base import Forge
from bot.sources.forges.gerrit import forge as gerrit
from bot.sources.forges.github.forge import GitHub
from bot.sources.forges.http import Api, RequestError
from bot.text.diffs import check_size, decode_diff

# Some versions of GitLab fail on larger pages of diffs.
_GITHUB_PAGE, _GITLAB_PAGE = 100, 30


class _ChangedFile(BaseModel):
    """A file of a pull request or a merge request. A binary or huge one comes without hunks."""

    path: str = Field(validation_alias=AliasChoices("filename", "new_path"))
    old_path: str | None = Field(
        default=None, validation_alias=AliasChoices("previous_filename", "old_path")
    )
    hunks: str | None = Field(default=None, validation_alias=AliasChoices("patch", "diff"))

    def as_diff(self) -> str:
        old_path = self.old_path or self.path
        names = f"rename from {old_path}\nrename to {self.path}"
        return f"diff --git a/{old_path} b/{self.path}\n{names}\n{self.hunks or ''}\n"


def fetch_diff(forge: Forge, number: int, *, may_sign_in: bool) -> str:
    """Returns a review's diff. Unless `may_sign_in`, Gerrit is asked as a stranger would ask."""
    forge.api.wait = _refuse_to_wait
    name = quote(forge.name, safe="")
    with closing(forge.api) as api:
        if isinstance(forge, gerrit.Gerrit):
            return _gerrit_patch(api, f"{name}~{number}", may_sign_in and api.has_credentials)
        path, per_page = f"/projects/{name}/merge_requests/{number}/diffs", _GITLAB_PAGE
        if isinstance(forge, GitHub):
            path, per_page = f"/repos/{forge.name}/pulls/{number}/files", _GITHUB_PAGE
        diffs = []
        size = 0
        for file in _changed_files(api, path, per_page):
            diffs.append(file.as_diff())
            size += len(diffs[-1])
            check_size(size)
        return "".join(diffs)


def _changed_files(api: Api, path: str, per_page: int) -> Iterator[_ChangedFile]:
    for page in itertools.count(1):
        reply = api.get(path, {"per_page": per_page, "page": page}, fail_fast=True)
        files = api.parse(reply.content, list[_ChangedFile])
        yield from files
        if not files or not ("next" in reply.links or reply.headers.get("x-next-page")):
            return


def _gerrit_patch(api: Api, change: str, signs_in: bool) -> str:
    path = f"/changes/{change}/revisions/current/patch"
    reply = gerrit.get(api, path, signed_in=signs_in, fail_fast=True)
    try:
        return decode_diff(base64.b64decode(b"".join(reply.content.split()), validate=True))
    except binascii.Error:
        raise RequestError(f"{api.host} did not answer with a patch.") from None


def _refuse_to_wait(seconds: float) -> None:
    raise PrecedentError("The forge's rate limit is used up. Try later, or give the diff itself.")
