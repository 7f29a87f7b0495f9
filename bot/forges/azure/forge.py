"""Reads Azure DevOps: a repository's pull requests, and a project's repositories.

A site is an organisation, or a server's collection. A name is ORGANISATION/PROJECT/REPOSITORY.
"""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache, partial
from urllib.parse import quote, unquote, urlsplit

from bot.errors import PrecedentError, UsageError
from bot.forges.azure.api import AzureApi, Pages, get_list
from bot.forges.azure.files import AzureFiles, read_blob
from bot.forges.azure.payloads import (
    Change,
    Changes,
    Iteration,
    PullRequest,
    Repo,
    Thread,
    mentions,
)
from bot.forges.base import Group, Repository, forge_key, repository_id
from bot.forges.code import hunk_in_file, hunks_between
from bot.forges.http import Api
from bot.forges.kind import Server
from bot.forges.paging import timestamp
from bot.forges.payloads import as_diff
from bot.forges.pulls import Fetched, PullForge

_SERVICE = "https://dev.azure.com"
_OLD_SITE = re.compile(r"https://([\w-]+)\.visualstudio\.com(?:/DefaultCollection)?", re.IGNORECASE)
_PART = r"(?!_)[^/?#]+"  # The site's own pages begin with an underscore.
_NAME = re.compile(
    rf"(?:(?P<project>{_PART})/)?_git/(?P<name>[^/?#]+)(?:[/?#].*)?|(?P<short>{_PART}/{_PART})"
)
_GROUP = re.compile(rf"(?:(?P<project>{_PART})(?:/_git)?+(?:/(?P<name>[^/]*\*[^/]*))?)?")
_REPOSITORIES = "/_apis/git/repositories"
_COMPARED_FILES = 300  # Each costs two requests.
_COMPARED_BYTES = 1_000_000  # Of a file's two sides.


class AzureDevOps(PullForge[PullRequest]):
    """Reads one repository on Azure DevOps."""

    least_access = "the scope Code (read)"
    sign = "!"

    def __init__(self, site: str, name: str, api: Api) -> None:
        site = _usual(site)
        project, repository = name.split("/")[-2:]
        super().__init__(site, f"{_organisation(site)}/{project}/{repository}", api)
        self.address = _address(site, project, repository)

    @staticmethod
    def sites(server: Server) -> list[str]:
        """Returns the address, and on the service the older ones of the same organisation."""
        site = _usual(server.url)
        if not site.startswith(f"{_SERVICE}/"):
            return [site]
        old = f"https://{_organisation(site)}.visualstudio.com"
        return [site, f"{old}/DefaultCollection", old]

    @staticmethod
    def advice(server: Server, host: str) -> str | None:
        """Says that a setting covers one organisation."""
        if urlsplit(_usual(server.url)).hostname != host.lower():
            return None
        return (
            f"{server.connector.url_setting} covers one organisation or collection, as in "
            f"{_SERVICE}/acme, by its web links. Name another in AZURE_DEVOPS_2_URL."
        )

    @staticmethod
    def name_in(path: str) -> str | None:
        """Takes the project and the repository. A link may leave out a project of the same name."""
        found = _NAME.fullmatch(path)
        return found and (found["short"] or f"{found['project'] or found['name']}/{found['name']}")

    @staticmethod
    def connect(server: Server, name: str) -> Api:
        """Signs in with a personal access token."""
        if not urlsplit(_usual(server.url)).path:
            raise PrecedentError(
                f"{server.connector.url_setting} must end in the organisation or the collection, "
                f"as in {_SERVICE}/acme."
            )
        return AzureApi(server)

    def find(self, repository_id: str) -> Repository | None:
        """Asks for a repository by its id."""
        reply = self.api.get_if_found(f"{_REPOSITORIES}/{forge_key(repository_id)}")
        if reply is None:
            return None
        return _to_repository(self.site, self.api, self.api.parse(reply.content, Repo))

    def files(self) -> AzureFiles:
        """Returns a reader of the default branch."""
        return AzureFiles(self.api, self._path, self.address)

    @property
    def _path(self) -> str:
        project, repository = self.name.split("/")[-2:]
        return _path(project, self._key or repository)

    def _describe(self) -> Repository:
        return _to_repository(self.site, self.api, self.api.get_json(self._path, Repo))

    def _link(self, number: int) -> str:
        return f"{self.address}/pullrequest/{number}"

    def _changed_since(self, since: datetime | None) -> Pages[PullRequest]:
        query = {"searchCriteria.status": "all"}
        if since:  # Older servers ignore this, and list them all.
            query["searchCriteria.queryTimeRangeType"] = "closed"
            query["searchCriteria.minTime"] = timestamp(since)
        return Pages(self.api, f"{self._path}/pullrequests", PullRequest, query)

    def _undated(self) -> Pages[PullRequest]:
        query = {"searchCriteria.status": "active"}
        return Pages(self.api, f"{self._path}/pullrequests", PullRequest, query)

    def _pull(self, number: int) -> PullRequest:
        return self.api.get_json(f"{self._path}/pullrequests/{number}", PullRequest)

    def _author(self, pull: PullRequest) -> str | None:
        return pull.created_by.handle if pull.created_by else None

    def _comments(self, pull: PullRequest) -> Iterator[Fetched]:
        threads = get_list(self.api, f"{self._path}/pullRequests/{pull.id}/threads", Thread)
        iterations, names = cache(partial(self._iterations, pull.id)), mentions(pull, threads)
        for thread in threads:
            for comment in thread.to_comments(pull.id, self._link(pull.id), names):
                yield Fetched(comment, partial(self._code, thread, iterations))

    def _iterations(self, number: int) -> list[Iteration]:
        return get_list(self.api, f"{self._path}/pullRequests/{number}/iterations", Iteration)

    def _code(self, thread: Thread, iterations: Callable[[], list[Iteration]]) -> str | None:
        commit = thread.commit_in(iterations()) if thread.span and thread.compared else None
        if not commit or not thread.span:
            return None
        query = {"versionDescriptor.versionType": "commit", "versionDescriptor.version": commit}
        query |= {"path": f"/{thread.path}", "$format": "octetStream"}
        return hunk_in_file(self._source_text(f"{self._path}/items", **query), thread.span)

    def _diff_parts(self, number: int, may_sign_in: bool) -> Iterator[str]:
        """Compares each file's two blobs, since the API has no diff."""
        latest = max((each.id for each in self._iterations(number)), default=1)
        path = f"{self._path}/pullRequests/{number}/iterations/{latest}/changes"
        page = self.api.get_json(path, Changes, {"$top": _COMPARED_FILES})
        if page.next_skip:
            raise UsageError(f"It changes more than {_COMPARED_FILES} files. Give the diff itself.")
        for change in page.change_entries:
            new, old = change.path or change.old_path, change.old_path or change.path
            if new and old and change.kind.lower() == "blob":
                yield as_diff(old.lstrip("/"), new.lstrip("/"), self._hunks(change))

    def _hunks(self, change: Change) -> str | None:
        blobs = [change.old_blob, change.blob]
        if "delete" in change.change_type:
            blobs = [change.old_blob or change.blob, None]
        if blobs[0] == blobs[1]:
            return None
        old, new = (read_blob(self.api, self._path, blob) if blob else b"" for blob in blobs)
        if b"\0" in old + new or len(old + new) > _COMPARED_BYTES:
            return None
        return hunks_between(old.decode(errors="replace"), new.decode(errors="replace"))


class AzureProject(Group):
    """Lists a project's repositories, or the whole organisation's."""

    forge = AzureDevOps

    def __init__(self, site: str, pattern: str, api: Api) -> None:
        super().__init__(_usual(site), pattern, api)
        self._project, _, name = pattern.partition("/")
        self.pattern = f"{_organisation(self.site)}/{pattern}"
        if name:
            self.address = _address(self.site, self._project, name)

    @staticmethod
    def pattern_in(path: str) -> str | None:
        """Takes the organisation's own address, `shop`, `shop/*` and `shop/_git/web-*`."""
        found = _GROUP.fullmatch(path)
        if not found:
            return None
        pattern = f"{found['project'] or '*'}/{found['name'] or '*'}"
        return "*" if pattern == "*/*" else pattern

    def _list(self) -> list[Repository]:
        project = "" if "*" in self._project else f"/{quote(self._project)}"
        repos = get_list(self.api, project + _REPOSITORIES, Repo)
        return [_to_repository(self.site, self.api, repo) for repo in repos]


def _usual(site: str) -> str:
    old = _OLD_SITE.fullmatch(site)
    return f"{_SERVICE}/{old[1]}" if old else site


def _organisation(site: str) -> str:
    return unquote(site.rpartition("/")[2])


def _address(site: str, project: str, repository: str) -> str:
    return f"{site}/{quote(project, safe='*()')}/_git/{quote(repository, safe='*()')}"


def _path(project: str, repository: object) -> str:
    return quote(f"/{project}{_REPOSITORIES}/{repository}")


def _to_repository(site: str, api: Api, repo: Repo) -> Repository:
    """Converts it. A public project may still keep strangers from one repository."""
    project = repo.project
    is_marked_public = project.visibility == "public"
    return Repository(
        id=repository_id(site, repo.id),
        address=_address(site, project.name, repo.name),
        name=f"{_organisation(site)}/{project.name}/{repo.name}",
        is_private=not is_marked_public or api.refuses_strangers(_path(project.name, repo.id)),
        is_fork=repo.is_fork,
        has_reviews=not repo.is_disabled,
    )
