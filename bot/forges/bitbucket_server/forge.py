"""Reads Bitbucket Data Center: a repository's pull requests, and a project's repositories."""

import re
from collections.abc import Iterator
from datetime import datetime
from urllib.parse import quote

from bot.forges.base import Group, Repository, repository_id
from bot.forges.bitbucket_server.files import BitbucketServerFiles
from bot.forges.bitbucket_server.paging import Pages
from bot.forges.bitbucket_server.payloads import Activity, PullRequest, Repo, comments_in
from bot.forges.http import Api, SignIn
from bot.forges.kind import Server
from bot.forges.paging import EmptyPageError
from bot.forges.pulls import Fetched, PullForge
from bot.text.diffs import decode_diff

_API_PATH = "/rest/api/1.0"
# A project's key or a person, as a page, a clone address or a pattern spells it.
_OWNER = r"(?:users/(?P<person>[^/?#]+)|(?:projects/|scm/)?+(?P<key>[^/?#]+))"
_NAME = re.compile(rf"{_OWNER}(?:/repos)?+/(?P<slug>[\w.-]+?)(?:\.git)?(?:[/?#].*)?")
_GROUP = re.compile(rf"(?:projects|dashboard)?|{_OWNER}(?:/repos)?+(?:/(?P<slug>[^/]*\*[^/]*))?")


class _UpdatedSince(Pages[PullRequest]):
    """Ends at a time, since the server has no filter for it."""

    def __init__(self, api: Api, path: str, since: datetime | None) -> None:
        super().__init__(api, path, PullRequest, state="ALL", order="NEWEST")
        self._since = since

    def _fetch(
        self, place: str | None, query: dict[str, str]
    ) -> tuple[list[PullRequest], str | None]:
        pulls, following = super()._fetch(place, query)
        dates = [pull.updated_date for pull in pulls]
        # The spec does not say by which date they come, so the page must show it.
        is_by_update = dates == sorted(dates, reverse=True)
        if self._since and dates and is_by_update and dates[-1] < self._since:
            return pulls, None
        return pulls, following


class BitbucketServer(PullForge[PullRequest]):
    """Reads one repository on Bitbucket Data Center."""

    least_access = "the permission Repository read, and Project read for a project"

    def __init__(self, site: str, name: str, api: Api) -> None:
        super().__init__(site, name, api)
        self.address = _address(site, name)

    @staticmethod
    def sites(server: Server) -> list[str]:
        """Returns the server's address, which may also be given as the API's."""
        return [re.sub(r"/rest/api/(?:1\.0|latest)$", "", server.url)]

    @staticmethod
    def name_in(path: str) -> str | None:
        """Takes the project's key and the slug."""
        found = _NAME.fullmatch(path)
        return found and f"{_owner(found)}/{found['slug']}"

    @staticmethod
    def connect(server: Server, name: str) -> Api:
        """Signs in with an HTTP access token."""
        root = BitbucketServer.sites(server)[0] + _API_PATH
        return Api(root, SignIn.bearer(server.credentials["token"]))

    def find(self, repository_id: str) -> Repository | None:
        """Looks through all repositories, since none can be asked for by its id."""
        repos = Pages(self.api, "/repos", Repo, archived="ALL").read_all()
        listed = _to_repositories(self.site, self.api, repos)
        return next((each for each in listed if each.id == repository_id), None)

    def files(self) -> BitbucketServerFiles:
        """Returns a reader of the default branch."""
        return BitbucketServerFiles(self.api, _path(self.name), self.address)

    @property
    def _pulls_path(self) -> str:
        return f"{_path(self.name)}/pull-requests"

    def _describe(self) -> Repository:
        return _to_repositories(self.site, self.api, [self.api.get_json(_path(self.name), Repo)])[0]

    def _link(self, number: int) -> str:
        return f"{self.address}/pull-requests/{number}"

    def _changed_since(self, since: datetime | None) -> Pages[PullRequest]:
        return _UpdatedSince(self.api, self._pulls_path, since)

    def _undated(self) -> Pages[PullRequest]:
        return Pages(self.api, self._pulls_path, PullRequest, state="OPEN", order="NEWEST")

    def _pull(self, number: int) -> PullRequest:
        return self.api.get_json(f"{self._pulls_path}/{number}", PullRequest)

    def _diff_parts(self, number: int, may_sign_in: bool) -> Iterator[str]:
        reply = self.api.get(f"{self._pulls_path}/{number}.diff", fail_fast=True)
        yield decode_diff(reply.content)

    def _author(self, pull: PullRequest) -> str | None:
        return pull.author.name if pull.author else None

    def _comments(self, pull: PullRequest) -> Iterator[Fetched]:
        activities = Pages(
            self.api, f"{self._pulls_path}/{pull.id}/activities", Activity
        ).read_all()
        if not activities:  # Its opening is one.
            raise EmptyPageError(self.api)
        return map(Fetched, comments_in(activities, self._link(pull.id)))


class BitbucketProject(Group):
    """Lists a project's or a person's repositories, or a whole server's."""

    forge = BitbucketServer

    def __init__(self, site: str, pattern: str, api: Api) -> None:
        super().__init__(site, pattern, api)
        if not self.is_whole_server:
            self.address = _address(site, pattern)

    @staticmethod
    def pattern_in(path: str) -> str | None:
        """Takes the server's own address, `projects/ACME`, `users/ana` and `ACME/web-*`."""
        found = _GROUP.fullmatch(path)
        if not found:
            return None
        pattern = f"{_owner(found) or '*'}/{found['slug'] or '*'}"
        return "*" if pattern == "*/*" else pattern

    def _list(self) -> list[Repository]:
        key = self.pattern.partition("/")[0]
        listing = Pages(self.api, f"/projects/{quote(key)}/repos", Repo)
        if "*" in key:
            listing = Pages(self.api, "/repos", Repo, archived="ALL")
        return _to_repositories(self.site, self.api, listing.read_all())


def _owner(found: re.Match[str]) -> str:
    owner = f"~{found['person']}" if found["person"] else found["key"] or ""
    return owner.lower() if owner.startswith("~") else owner.upper()


def _address(site: str, name: str) -> str:
    key, _, slug = name.partition("/")
    owner = f"users/{key[1:]}" if key.startswith("~") else f"projects/{key}"
    return f"{site}/{owner}/repos/{slug}"


def _path(name: str) -> str:
    return "/projects/" + quote(name).replace("/", "/repos/")


def _to_repositories(site: str, api: Api, repos: list[Repo]) -> list[Repository]:
    """Converts them. Asking for one as a stranger shows whether the server demands signing in."""
    public = next((repo for repo in repos if repo.is_marked_public), None)
    is_closed = not public or api.refuses_strangers(_path(public.name))
    return [
        Repository(
            id=repository_id(site, repo.id),
            address=_address(site, repo.name),
            name=repo.name,
            is_private=is_closed or not repo.is_marked_public,
            is_fork=repo.origin is not None,
            is_archived=repo.archived,
        )
        for repo in repos
    ]
