"""Reads Gitea and Forgejo: a repository's pull requests, and an owner's repositories."""

import itertools
import re
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from urllib.parse import quote

from pydantic import BaseModel, RootModel

from bot.errors import PrecedentError
from bot.forges.base import Group, Repository, forge_key, repository_id
from bot.forges.gitea import KIND
from bot.forges.gitea.files import GiteaFiles
from bot.forges.gitea.payloads import Note, PullRequest, PullReview, Repo
from bot.forges.http import Api, SignIn
from bot.forges.kind import Server
from bot.forges.paging import EmptyPageError, Listed, Listing, timestamp
from bot.forges.pulls import Fetched, PullForge, owner_pattern
from bot.text.diffs import decode_diff

_API_PATH = "/api/v1"
_PAGE = 50  # The most that a server gives by default.
_PAGES_OF_DRAFTS = 5


class _Pages(Listing[Listed, str]):
    """Pages by number, for as long as a reply links to a next page."""

    def __init__(self, api: Api, path: str, shape: type[list[Listed]], **query: str) -> None:
        super().__init__(api)
        self._path, self._shape, self._query = path, shape, query

    def _fetch(self, place: str | None, query: dict[str, str]) -> tuple[list[Listed], str | None]:
        number = int(place or 1)
        reply = self._api.get(self._path, self._query | {"limit": str(_PAGE), "page": str(number)})
        return self._parse(reply.content), str(number + 1) if "next" in reply.links else None

    def _parse(self, body: bytes) -> list[Listed]:
        return self._api.parse(body, self._shape)


_Timeline = RootModel[list[Note] | None]  # An empty page is null.


class _Found(BaseModel):
    data: list[Repo]


class _Search(_Pages[Repo]):
    def _parse(self, body: bytes) -> list[Repo]:
        return self._api.parse(body, _Found).data


class Gitea(PullForge[PullRequest]):
    """Reads one repository on Gitea or Forgejo."""

    least_access = "the scopes read:repository and read:issue"

    @staticmethod
    def sites(server: Server) -> list[str]:
        """Returns the server's address, which may also be given as the API's."""
        return [server.url.removesuffix(_API_PATH)]

    @staticmethod
    def connect(server: Server, name: str) -> Api:
        """Signs in with the token."""
        return Api(Gitea.sites(server)[0] + _API_PATH, SignIn.bearer(server.credentials["token"]))

    def find(self, repository_id: str) -> Repository | None:
        """Asks for a repository by its id."""
        reply = self.api.get_if_found(f"/repositories/{forge_key(repository_id)}")
        if reply is None:
            return None
        return _to_repositories(self.site, self.api, [self.api.parse(reply.content, Repo)])[0]

    def files(self) -> GiteaFiles:
        """Returns a reader of the default branch."""
        return GiteaFiles(self.api, self._path, self.address)

    @property
    def _path(self) -> str:
        return f"/repos/{quote(self.name)}"

    @cached_property
    def _created_at(self) -> datetime:
        return self.api.get_json(self._path, Repo).created_at

    def _describe(self) -> Repository:
        repo = self.api.get_json(self._path, Repo)
        if not repo.has_pull_requests:
            raise PrecedentError("Pull requests are turned off in this repository.")
        return _to_repositories(self.site, self.api, [repo])[0]

    def _link(self, number: int) -> str:
        return f"{self.address}/pulls/{number}"

    def _changed_since(self, since: datetime | None) -> _Pages[PullRequest]:
        query = {"type": "pulls", "state": "all"} | ({"since": timestamp(since)} if since else {})
        return _Pages(self.api, f"{self._path}/issues", list[PullRequest], **query)

    def _pull(self, number: int) -> PullRequest:
        return self.api.get_json(f"{self._path}/issues/{number}", PullRequest)

    def _author(self, pull: PullRequest) -> str | None:
        author = pull.author(self._created_at)
        return author.login if author else None

    def _diff_parts(self, number: int, may_sign_in: bool) -> Iterator[str]:
        yield decode_diff(self.api.get(f"{self._path}/pulls/{number}.diff", fail_fast=True).content)

    def _comments(self, pull: PullRequest) -> Iterator[Fetched]:
        # A draft is listed for its author and for admins, and only its state tells.
        reviews = [review for review in self._reviews(pull) if review.state != "PENDING"]
        notes = self.api.get_json(f"{self._path}/issues/{pull.id}/comments", list[Note])
        notes += self._summaries(pull, reviews)
        for review in reviews:
            notes += self._inline(pull, review)
        first_in_thread: dict[object, str | None] = {}
        for note in sorted(notes, key=lambda note: (note.created_at, note.id)):
            comment = note.to_comment(self._link(pull.id), self._created_at)
            if comment and comment.path:
                comment.reply_to = first_in_thread.get(note.thread)
                first_in_thread.setdefault(note.thread, comment.id)
            if comment:
                yield Fetched(comment)

    def _reviews(self, pull: PullRequest) -> list[PullReview]:
        """Reads on to the announced total or an empty page: the total counts others' drafts."""
        found: list[PullReview] = []
        for number in itertools.count(1):
            path = f"{self._path}/pulls/{pull.id}/reviews"
            reply = self.api.get(path, {"limit": _PAGE, "page": number})
            reviews = self.api.parse(reply.content, list[PullReview])
            found += reviews
            if not reviews or reply.headers.get("x-total-count") == str(len(found)):
                break
        return found

    def _inline(self, pull: PullRequest, review: PullReview) -> list[Note]:
        if not review.comments_count:
            return []
        path = f"{self._path}/pulls/{pull.id}/reviews/{review.id}/comments"
        notes = self.api.get_json(path, list[Note])
        if not notes:
            raise EmptyPageError(self.api)
        return notes

    def _summaries(self, pull: PullRequest, reviews: list[PullReview]) -> Iterator[Note]:
        """Finds them in the timeline, which alone has their present words, and drafts too."""
        wanted = {review.id for review in reviews if review.has_summary}
        # Comments on lines, drafts too, are taken out of the timeline after it is cut into pages.
        empty_pages_left = sum(review.comments_count for review in reviews) + _PAGES_OF_DRAFTS
        for number in itertools.count(1):
            if not wanted:
                return
            if not empty_pages_left:
                raise EmptyPageError(self.api)
            path = f"{self._path}/issues/{pull.id}/timeline"
            events = self.api.get_json(path, _Timeline, {"limit": _PAGE, "page": number}).root or []
            empty_pages_left -= not events
            for event in events:
                if event.type == "review" and event.review_id in wanted:
                    wanted.remove(event.review_id)
                    yield event


class GiteaOwner(Group):
    """Lists an organisation's or a user's repositories, or a whole server's."""

    forge = Gitea

    @staticmethod
    def pattern_in(path: str) -> str | None:
        """Takes the server's own address, `acme`, `acme/*` and `acme/web-*`."""
        return owner_pattern(re.sub(r"^(?:explore(?:/repos)?$|org/(?=[^*]+$))", "", path))

    def _list(self) -> list[Repository]:
        owner, slash, _ = self._prefix.partition("/")
        listing: _Pages[Repo]
        if not slash and self.api.host == KIND.public_host:
            listing = _Pages(self.api, "/user/repos", list[Repo])
        else:
            # Unlike an owner's own list, a search needs no further scope.
            query = {"q": owner + slash if slash else "", "sort": "id", "order": "asc"}
            listing = _Search(self.api, "/repos/search", list[Repo], **query)
        return _to_repositories(self.site, self.api, listing.read_all())


def _to_repositories(site: str, api: Api, repos: list[Repo]) -> list[Repository]:
    """Converts them. Asking for one as a stranger shows whether the server demands signing in."""
    public = next((repo for repo in repos if repo.is_marked_public), None)
    is_closed = not public or api.refuses_strangers(f"/repos/{quote(public.full_name)}")
    return [
        Repository(
            id=repository_id(site, repo.id),
            address=f"{site}/{repo.full_name}",
            name=repo.full_name,
            is_private=is_closed or not repo.is_marked_public,
            is_fork=repo.fork,
            is_archived=repo.archived,
            has_reviews=repo.has_pull_requests,
            active_at=repo.updated_at,
        )
        for repo in repos
    ]
