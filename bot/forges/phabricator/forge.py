"""Reads Phabricator and Phorge: a repository's revisions, and the repositories of a server."""

import re
from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from functools import cache, cached_property

from bot.errors import NotFoundError
from bot.forges import base
from bot.forges.base import OVERLAP, Activity, NotListedError, Page, Repository, forge_key
from bot.forges.code import Span
from bot.forges.http import Api, RequestError
from bot.forges.kind import Server
from bot.forges.paging import LARGEST_PAGE, EmptyPageError
from bot.forges.phabricator.conduit import REFUSED, Conduit
from bot.forges.phabricator.files import DiffusionFiles
from bot.forges.phabricator.payloads import Diff, Object, Repo, Revision, Transaction, User
from bot.forges.phabricator.remarkup import to_markdown
from bot.forges.phabricator.repositories import UNFILED, Repositories, address_of
from bot.models import Review, UtcDatetime

_NAME = re.compile(r"(?:source/|diffusion/)?([\w.-]+?)(?:\.git)?(?=$|[/?#])", re.ASCII)
_GROUP = re.compile(r"(?:source|diffusion)?|(?:source/)?([\w.*-]*\*[\w.-]*)", re.ASCII)


class PhabricatorCursor(base.Cursor):
    """The place in the revisions. They go by id, so `since` moves when a pass ends."""

    phid: str | None = None  # Of the repository, which no redirect would find after a rename.
    since: UtcDatetime | None = None
    began: UtcDatetime | None = None  # Set during a pass.
    done: int = 0  # The last revision that this pass has read.


class Phabricator(base.Forge):
    """Reads one repository's revisions. A revision's name stands in for it until `describe`."""

    api: Conduit
    cursor: PhabricatorCursor
    least_access = "an account that may view the repository; a bot account in no project will do"

    def __init__(self, site: str, name: str, api: Api) -> None:
        super().__init__(site, name, api)
        self.address = address_of(site, name)
        self.cursor = PhabricatorCursor()
        self._users: dict[str | None, User] = {}

    @staticmethod
    def sites(server: Server) -> list[str]:
        """Returns the server's address, which may also be given as Conduit's."""
        return [server.url.removesuffix("/api")]

    @staticmethod
    def name_in(path: str) -> str | None:
        """Takes `source/NAME`, `diffusion/CALLSIGN`, `differential`, a bare name and `D123`."""
        found = _NAME.match(path)
        return found and (UNFILED.short_name if found[0] == "differential" else found[1])

    @staticmethod
    def connect(server: Server, name: str) -> Api:
        """Signs in with the token."""
        return Conduit(Phabricator.sites(server)[0], server.credentials["token"])

    def describe(self) -> Repository:
        """Asks for the repository by name, or else by what it was when last seen."""
        vars(self).pop("_described", None)
        return self._described[1]

    def find(self, repository_id: str) -> Repository | None:
        """Asks for a repository by its PHID."""
        repositories = Repositories(self.api)
        repo = repositories.with_phid(forge_key(repository_id))
        return repositories.describe(repo) if repo else None

    def files(self) -> DiffusionFiles:
        """Returns a reader of the server's copy of the repository."""
        return DiffusionFiles(self.api, self._described[0], self.address)

    def pages(self, knows_review: Callable[[str], bool]) -> Iterator[Page]:
        """Yields a page for each changed revision."""
        cursor = self.cursor
        cursor.phid = self._key
        began = cursor.began or self.api.now - OVERLAP
        for revision in self._changed():
            cursor.began, cursor.done = began, revision.id
            is_in_period = not self._until or revision.date_modified <= self._until
            if is_in_period and (revision.repository_phid or UNFILED.phid) == self._key:
                page = Page()
                with self._setting_aside(page, self._link(revision)):
                    self._add_revision(page, revision)
                    page.complete.append((self._link(revision), ""))
                yield page
        # An empty list proves nothing, so `since` then stays.
        cursor.since, cursor.began, cursor.done = cursor.began or cursor.since, None, 0

    def _cursor_at(self, since: datetime | None) -> PhabricatorCursor:
        return PhabricatorCursor(since=since)

    def _read_review(self, page: Page, number: int, stored_ids: Collection[str]) -> None:
        self._add_revision(page, self._revision(number))

    def _diff_parts(self, number: int, may_sign_in: bool) -> Iterator[str]:
        revision = self._revision(number)
        if self._is_closed(revision):
            raise NotFoundError("Fewer may view that revision than its repository.")
        latest = {"phids": [revision.diff_phid]}
        method = "differential.diff.search"
        for diff in self.api.search(method, list[Object], constraints=latest):
            yield self.api.call("differential.getrawdiff", str, diffID=diff.id)

    @cached_property
    def _described(self) -> tuple[Repo, Repository]:
        repositories = Repositories(self.api)
        if self._key:
            repo = repositories.with_phid(self._key)
        elif re.fullmatch(r"D\d+", self.name):
            repo = repositories.with_phid(self._revision(int(self.name[1:])).repository_phid)
            self.name = repositories.describe(repo).name if repo else self.name
            self.address = address_of(self.site, self.name)
        else:
            repo = repositories.named(self.name)
        if not repo and self.cursor.phid:
            repo = repositories.with_phid(self.cursor.phid)
        if not repo:
            raise self.api.refusal(404)
        return repo, repositories.describe(repo)

    def _changed(self) -> Iterator[Revision]:
        """Yields the changed revisions that this pass has yet to read."""
        wanted = _modified_since(self.cursor.since)
        if self._key != UNFILED.phid:
            wanted["repositoryPHIDs"] = [self._key]
        try:
            yield from _revisions(self.api, wanted, self.cursor.done)
        except RequestError as error:
            # Conduit refuses to go on from a revision that has been hidden meanwhile.
            if error.status != REFUSED or not self.cursor.done:
                raise
            yield from (each for each in _revisions(self.api, wanted) if each.id > self.cursor.done)

    def _revision(self, number: int) -> Revision:
        for revision in _revisions(self.api, {"ids": [number]}):
            if revision.id == number:
                return revision
        raise NotListedError

    def _link(self, revision: Revision) -> str:
        return revision.uri or f"{self.site}/D{revision.id}"

    def _is_closed(self, revision: Revision) -> bool:
        """Tells whether it has left the repository, or fewer may view it than that."""
        repo, repository = self._described
        open_enough = ["public", "users", repo.view_policy] if repository.is_private else ["public"]
        has_left = (revision.repository_phid or UNFILED.phid) != repo.phid
        return has_left or revision.view_policy not in open_enough

    def _add_revision(self, page: Page, revision: Revision) -> None:
        url = self._link(revision)
        if self._is_closed(revision):
            page.records.append(Review(review_url=url, private="review"))
            return
        name, method = f"D{revision.id}", "transaction.search"
        timeline = list(self.api.search(method, list[Transaction], objectIdentifier=name))
        if not timeline:
            raise EmptyPageError(self.api)
        said = [each for each in reversed(timeline) if each.is_comment]
        self._look_up_users({revision.author_phid, *(each.author_phid for each in said)})
        review = revision.to_review(url, timeline, self.site)
        author = self._users.get(revision.author_phid)
        review.review_author = author.username if author else None
        page.records.append(review)
        diff_with_id = cache(self._diff)
        for each in said:
            comment = each.to_comment(url, timeline, self.site)
            comment.is_bot = (each.author_phid or "").startswith("PHID-APPS-")
            if user := self._users.get(each.author_phid):
                comment.author, comment.author_name = user.username, user.real_name or None
                comment.is_bot = "bot" in user.roles
            if each.path and each.line and (diff := diff_with_id(each.diff_id)):
                span = Span(each.line, each.line + (each.length or 1) - 1)
                comment.code = diff.hunk_at(each.path, span)
            page.records.append(comment)
            earlier = [to_markdown(version.text or "", self.site) for version in each.comments[1:]]
            page.earlier_bodies[comment.id] = list(filter(None, earlier))

    def _look_up_users(self, phids: set[str | None]) -> None:
        unknown = [each for each in phids - self._users.keys() if "-USER-" in (each or "")]
        for start in range(0, len(unknown), LARGEST_PAGE):
            some = unknown[start : start + LARGEST_PAGE]
            found = self.api.search("user.search", list[User], constraints={"phids": some})
            self._users.update((user.phid, user) for user in found)

    def _diff(self, diff_id: int | None) -> Diff | None:
        try:
            diffs = self.api.call("differential.querydiffs", dict[int, Diff], ids=[diff_id])
        except RequestError as error:
            if error.is_unauthorized or not error.status:
                raise
            return None  # The comment is still worth having without its code.
        return diffs.get(diff_id or 0)


class PhabricatorGroup(base.Group):
    """Lists a server's repositories, which have no owners."""

    api: Conduit
    forge = Phabricator

    def __init__(self, site: str, pattern: str, api: Api) -> None:
        super().__init__(site, pattern, api)
        if not self.is_whole_server:
            self.address = address_of(site, pattern)

    @staticmethod
    def pattern_in(path: str) -> str | None:
        """Takes the server's own address, `diffusion`, `web-*` and `source/web-*`."""
        found = _GROUP.fullmatch(path)
        return found and (found[1] or "*")

    def activity(self, since: datetime) -> Activity:
        """Searches the revisions of all repositories at once."""
        changed = list(_revisions(self.api, _modified_since(since)))
        phids = {each.repository_phid or UNFILED.phid for each in changed}
        latest = max((each.date_modified for each in changed), default=None)
        return Activity({base.repository_id(self.site, phid) for phid in phids}, latest)

    def _list(self) -> list[Repository]:
        repositories = Repositories(self.api)
        listed = repositories.search() + [UNFILED] * self.is_whole_server
        return [repositories.describe(repo) for repo in listed]


def _modified_since(since: datetime | None) -> dict[str, object]:
    return {"modifiedStart": max(1, int(since.timestamp())) if since else 1}


def _revisions(api: Conduit, constraints: dict[str, object], after: int = 0) -> Iterator[Revision]:
    """Goes by id. In the order of updates, a comment on a page's last one would end the list."""
    method = "differential.revision.search"
    return api.search(method, list[Revision], after, constraints=constraints, order="oldest")
