"""Reads Bitbucket Cloud: a repository's pull requests, and a workspace's repositories."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from urllib.parse import quote

from bot.forges.base import OVERLAP, Group, Repository, forge_key, repository_id
from bot.forges.bitbucket.files import BitbucketFiles
from bot.forges.bitbucket.paging import Pages
from bot.forges.bitbucket.payloads import Note, PullRequest, Repo, Workspace
from bot.forges.code import hunk_in_diff
from bot.forges.http import Api, SignIn
from bot.forges.kind import Server
from bot.forges.paging import EmptyPageError
from bot.forges.pulls import Fetched, PullForge, owner_pattern
from bot.patterns import matches
from bot.text.diffs import decode_diff

_SITE = "https://bitbucket.org"
_API_PATH = "/2.0"
_PULLS_PER_PAGE = "50"  # More are refused.
_STATES = " OR ".join(f'state="{each}"' for each in ("OPEN", "MERGED", "DECLINED", "SUPERSEDED"))
_COMMITS = re.compile(r"/diff/((?:[\w.-]+/[\w.-]+:)?\w+(?:\.\.|%0D)\w+)(?:\?|$)")


class Bitbucket(PullForge[PullRequest]):
    """Reads one repository on Bitbucket Cloud."""

    least_access = "the scopes read:repository:bitbucket and read:pullrequest:bitbucket"
    watched_for = OVERLAP  # A token has only 1,000 requests an hour.

    @staticmethod
    def sites(server: Server) -> list[str]:
        """Returns the one site that there is."""
        return [_SITE]

    @staticmethod
    def connect(server: Server, name: str) -> Api:
        """Signs in with an account's API token, or without a user with an access token."""
        user, token = server.credentials["user"], server.credentials["token"]
        sign_in = SignIn.basic(user, token) if user.read() else SignIn.bearer(token)
        return Api(server.url.removesuffix(_API_PATH) + _API_PATH, sign_in)

    def find(self, repository_id: str) -> Repository | None:
        """Asks for a repository by its UUID, in whichever workspace it is."""
        reply = self.api.get_if_found(quote(f"/repositories/{{}}/{forge_key(repository_id)}"))
        if reply is None:
            return None
        return _to_repository(self.site, self.api.parse(reply.content, Repo))

    def files(self) -> BitbucketFiles:
        """Returns a reader of the main branch."""
        return BitbucketFiles(self.api, self._path, self.address)

    @property
    def _path(self) -> str:
        return f"/repositories/{quote(self.name)}"

    def _describe(self) -> Repository:
        return _to_repository(self.site, self.api.get_json(self._path, Repo))

    def _link(self, number: int) -> str:
        return f"{self.address}/pull-requests/{number}"

    def _changed_since(self, since: datetime | None) -> Pages[PullRequest]:
        # Beside `q`, a `state` parameter is ignored.
        condition = f"({_STATES})"
        if since:
            condition += f" AND updated_on >= {since.isoformat(timespec='seconds')}"
        query = {"q": condition, "sort": "-updated_on", "fields": "+values.closed_on"}
        path = f"{self._path}/pullrequests"
        return Pages(self.api, path, PullRequest, pagelen=_PULLS_PER_PAGE, **query)

    def _pull(self, number: int) -> PullRequest:
        path = f"{self._path}/pullrequests/{number}"
        return self.api.get_json(path, PullRequest, {"fields": "+closed_on"})

    def _diff_parts(self, number: int, may_sign_in: bool) -> Iterator[str]:
        path = f"{self._path}/pullrequests/{number}/diff"
        yield decode_diff(self.api.get(path, fail_fast=True).content)

    def _author(self, pull: PullRequest) -> str | None:
        return pull.author.handle if pull.author else None

    def _comments(self, pull: PullRequest) -> Iterator[Fetched]:
        if pull.comment_count == 0:
            return
        notes = Pages(self.api, f"{self._path}/pullrequests/{pull.id}/comments", Note).read_all()
        if pull.comment_count and not notes:
            raise EmptyPageError(self.api)
        for note in notes:
            if comment := note.to_comment(self._link(pull.id)):
                yield Fetched(comment, partial(self._code, note))

    def _code(self, note: Note) -> str | None:
        commits, inline = _COMMITS.search(note.diff_link), note.inline
        if not commits or not inline or not inline.path or not inline.span:
            return None
        diff = self._source_text(f"{self._path}/diff/{commits[1]}", path=inline.path)
        return hunk_in_diff(diff, inline.span)


class BitbucketWorkspace(Group):
    """Lists a workspace's repositories, or those of all that the account belongs to."""

    forge = Bitbucket

    @staticmethod
    def pattern_in(path: str) -> str | None:
        """Takes the site's own address, `acme`, `acme/*` and `acme/web-*`."""
        return owner_pattern(re.sub(r"/workspace/(?:overview|repositories)$", "", path))

    def _list(self) -> list[Repository]:
        owner = self.pattern.partition("/")[0]
        names = [owner]
        if "*" in owner:
            joined = Pages(self.api, "/user/workspaces", Workspace).read_all()
            names = [each.id for each in joined if matches(owner, each.id)]
        return [
            _to_repository(self.site, repo)
            for name in names
            for repo in Pages(self.api, f"/repositories/{quote(name)}", Repo).read_all()
        ]


def _to_repository(site: str, repo: Repo) -> Repository:
    return Repository(
        id=repository_id(site, repo.id),
        address=f"{site}/{repo.full_name}",
        name=repo.full_name,
        is_private=repo.is_private,
        is_fork=repo.parent is not None,
        active_at=repo.updated_on,
    )
