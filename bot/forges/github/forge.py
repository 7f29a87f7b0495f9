"""Walks a GitHub repository: pull requests, inline comments, discussion and review summaries."""

import re
import time
from collections.abc import Callable, Collection, Generator, Iterator
from datetime import datetime
from functools import cached_property
from urllib.parse import urlsplit

from bot.errors import PrecedentError
from bot.forges.base import (
    OVERLAP,
    Forge,
    Page,
    Repository,
    forge_key,
    repository_id,
    review_number,
)
from bot.forges.github.api import ENTERPRISE_PATH, GitHubApi
from bot.forges.github.cursor import (
    HEAD_SIZE,
    CommentCursor,
    Description,
    GitHubCursor,
    Head,
    PullWalk,
    read_head,
)
from bot.forges.github.files import GitHubFiles
from bot.forges.github.payloads import (
    DISCUSSION,
    INLINE,
    SUMMARY,
    PullComment,
    PullRequest,
    Repo,
)
from bot.forges.github.pulls import Pulls
from bot.forges.http import Api, RequestError
from bot.forges.kind import Server
from bot.forges.paging import (
    LARGEST_PAGE,
    MARGIN,
    EmptyPageError,
    NumberedListing,
    iter_updated_since,
)

_PUBLIC_SITE = "https://github.com"
_TOO_DEEP = 422
_REVIEWS_PER_PAGE = 10
_PULLS = "pulls"
_LISTS = [_PULLS, INLINE, DISCUSSION]


class GitHub(Forge):
    """Reads one repository on GitHub or GitHub Enterprise."""

    cursor: GitHubCursor
    least_access = "read access to Pull requests and Metadata"

    def __init__(self, site: str, name: str, api: Api) -> None:
        super().__init__(site, name, api)
        self.cursor = GitHubCursor()
        self._description: Description | None = None
        self._newest_read: dict[str, datetime] = {}  # In each list, by this sync.

    @staticmethod
    def sites(server: Server) -> list[str]:
        """Derives the web address from the API's. An API on loopback is a proxy for github.com."""
        api = urlsplit(server.url)
        sites = []
        if api.hostname in ("127.0.0.1", "localhost", "::1"):
            sites.append(_PUBLIC_SITE)
        if api.path.endswith(ENTERPRISE_PATH):
            sites.append(f"{api.scheme}://{api.netloc}")
            sites.append(server.url.removesuffix(ENTERPRISE_PATH))
        elif api.netloc.startswith("api."):
            sites.append(f"{api.scheme}://{api.netloc.removeprefix('api.')}")
        return sites or [_PUBLIC_SITE]

    @staticmethod
    def advice(server: Server, host: str) -> str | None:
        """Notices an Enterprise Server that was named without the path of its API."""
        api = urlsplit(server.url)
        if api.hostname != host.lower() or api.path:
            return None
        setting = server.connector.url_setting
        return f"For GitHub Enterprise Server, {setting} must end in {ENTERPRISE_PATH}."

    @staticmethod
    def name_in(path: str) -> str | None:
        """Takes the first two parts of the path as owner and name."""
        name = re.match(r"[\w.-]+/[\w.-]+", path, re.ASCII)
        return name and name[0].removesuffix(".git")

    @staticmethod
    def connect(server: Server, name: str) -> Api:
        """Signs in for the owner, since an app has a token for each."""
        return GitHubApi(server, name.partition("/")[0])

    def describe(self) -> Repository:
        """Asks for the repository by name, which GitHub redirects after a rename."""
        known = self._description or self.cursor.description
        reply = self.api.get(f"/repos/{self.name}", etag=known.etag if known else None)
        if known is None or reply.status_code != 304:
            repo = self.api.parse(reply.content, Repo)
            known = Description(repo=repo, etag=reply.headers.get("etag"))
        self._description = known
        if not known.repo.has_pull_requests:
            raise PrecedentError("Pull requests are turned off in this repository.")
        return to_repository(self.site, known.repo)

    def find(self, repository_id: str) -> Repository | None:
        """Asks for a repository by id, at the address that GitHub's own redirects use."""
        return self._find(f"/repositories/{forge_key(repository_id)}")

    def find_by_name(self, name: str) -> Repository | None:
        """Asks for a repository by a name that it has or had."""
        return self._find(f"/repos/{name}")

    def files(self) -> GitHubFiles:
        """Reads files, which takes a permission of its own in a private repository."""
        return GitHubFiles(self.api, self.name, self.address)

    def pages(self, knows_review: Callable[[str], bool]) -> Iterator[Page]:
        """Yields the pull requests, their comments and their summaries, if any have changed."""
        if self._until:
            yield from self._read_lists(_LISTS, knows_review)
            return
        cursor = self.cursor
        cursor.description = self._description
        cursor.is_first_pass |= cursor.pulls is None and not cursor.heads
        # A word in the discussion moves its pull request too, so a group saves that request.
        watched = [_PULLS, INLINE] if self.is_in_group else _LISTS
        heads = self._read_heads(watched, {})
        if all(_is_same(heads.get(name), cursor.heads.get(name)) for name in watched):
            cursor.heads |= heads
            return
        heads = self._read_heads([name for name in _LISTS if name not in watched], heads)
        unchanged = [name for name in watched if _is_same(heads.get(name), cursor.heads.get(name))]
        cursor.heads = {}
        if _PULLS in heads:
            cursor.active_at = heads[_PULLS].newest
        if not all(head.is_older_than(self.api.now - MARGIN) for head in heads.values()):
            time.sleep(1)  # Times are whole seconds: a second change within one would not show.
        due = [name for name in _LISTS if self._is_due(name, heads.get(name))]
        if _PULLS not in due:
            due = [name for name in due if name not in unchanged]
        if _PULLS in due and DISCUSSION not in due + watched:
            due.append(DISCUSSION)  # No later pass would notice if its head were wrong.
        yield from self._read_lists(due, knows_review)
        if all(self._has_read(name, heads.get(name)) for name in due):
            cursor.heads = heads
        cursor.is_first_pass = False

    def _cursor_at(self, since: datetime | None) -> GitHubCursor:
        place = CommentCursor(since=since, has_caught_up=since is not None)
        return GitHubCursor(
            is_first_pass=True, pulls=since, inline=place, discussion=place.model_copy(deep=True)
        )

    def _next_start(self, bound: datetime | None) -> datetime | None:
        head = self.cursor.heads.get(_PULLS)
        if head and head.size < HEAD_SIZE:
            return bound  # So few pull requests are not worth two passes.
        return super()._next_start(bound)

    def _place(self, kind: str) -> CommentCursor:
        return self.cursor.inline if kind == INLINE else self.cursor.discussion

    def _read_heads(self, names: list[str], known: dict[str, Head]) -> dict[str, Head]:
        """Returns the known heads, and those of these lists that can be had."""
        heads = dict(known)
        for name in names:
            earlier = self.cursor.heads.get(name)
            if name == _PULLS:
                head = read_head(self.api, self._pulls.path, earlier, state="all")
            else:
                # The head must show all that the cursor has yet to read, and all that is to come.
                starts = [self._place(name).since]
                if _PULLS in heads:
                    starts.append(heads[_PULLS].newest)
                since = min((start - OVERLAP for start in starts if start), default=None)
                head = read_head(self.api, self._pulls.comments_path(name), earlier, since)
            if head:
                heads[name] = head
        return heads

    def _is_due(self, name: str, head: Head | None) -> bool:
        """Tells whether a list may hold something beyond its cursor."""
        if name == _PULLS:
            is_interrupted, since = self.cursor.walk is not None, self.cursor.pulls
        else:
            place = self._place(name)
            is_interrupted, since = place.unlisted_until is not None, place.since
        return is_interrupted or head is None or not head.is_older_than(since)

    def _has_read(self, name: str, head: Head | None) -> bool:
        """Tells whether this sync came as far as the head. A list may be empty by mistake."""
        if head is None or head.newest is None:
            return head is not None
        return name in self._newest_read and self._newest_read[name] >= head.newest

    def _note_read(self, name: str, moment: datetime) -> None:
        self._newest_read[name] = max(moment, self._newest_read.get(name, moment))

    def _is_in_period(self, moment: datetime) -> bool:
        return self._until is None or moment <= self._until

    def _read_lists(self, names: list[str], knows_review: Callable[[str], bool]) -> Iterator[Page]:
        if _PULLS in names:
            reads_all = self.cursor.pulls is None and self._until is None
            pages = yield from self._pull_pages()
            if reads_all and pages > 1:
                # A pull request that was edited meanwhile has moved to a page already read.
                yield from self._pull_pages()
        for kind in (INLINE, DISCUSSION):
            if kind in names:
                yield from self._comment_pages(kind, self._place(kind), knows_review)
        # Last, because they cost a request for each pull request.
        yield from self._unread_pages()

    def _read_review(self, page: Page, number: int, stored_ids: Collection[str]) -> None:
        pull = self._pulls.get(number)
        self._check_not_renamed(pull.html_url)
        page.records.append(pull.to_review())
        for kind, count in ((INLINE, pull.review_comments), (DISCUSSION, pull.comments)):
            items = self._pulls.comments(kind, number)
            self._add_comments(page, kind, items)
            if count and not items and any(key.startswith(kind) for key in stored_ids):
                raise EmptyPageError(self.api)
        if self._add_summaries(page, number):
            return
        # No count vouches for an empty list of summaries, so ask for the stored ones themselves.
        for key in stored_ids:
            path = f"{self._pulls.path}/{number}/reviews/{key.removeprefix(SUMMARY)}"
            if key.startswith(SUMMARY) and self.api.get_if_found(path):
                raise EmptyPageError(self.api)

    def _diff_parts(self, number: int, may_sign_in: bool) -> Iterator[str]:
        return (file.to_diff() for file in self._pulls.files(number))

    @cached_property
    def _pulls(self) -> Pulls:
        return Pulls(self.api, self.name)  # Not before `resume`, which may change the name.

    def _link(self, number: int) -> str:
        return f"{self.site}/{self.name}/pull/{number}"

    def _find(self, path: str) -> Repository | None:
        reply = self.api.get_if_found(path)
        if reply is None:
            return None
        return to_repository(self.site, self.api.parse(reply.content, Repo))

    def _pull_pages(self) -> Generator[Page, None, int]:
        """Yields changed pull requests, and returns how many pages of the list lie behind it.

        They come newest first: an edit then moves one up, and pushes none out of sight.
        """
        cursor = self.cursor
        walk = cursor.walk or PullWalk(began=self.api.now - OVERLAP)
        listing = self._pulls.newest_first("updated")
        listing.confirms_empty = self._until is not None
        pages = 1
        while walk.offset is not None:
            if walk.offset:
                pages += 1
            try:
                pulls, next_offset = listing.page(walk.offset)
            except RequestError as error:
                if error.status != _TOO_DEEP:
                    raise
                cursor.walk = walk
                yield from self._pull_pages_by_number(walk)
                break
            if not pulls and not walk.offset:
                return 0
            cursor.walk = walk
            if not pulls:
                # The next sync steps back a page, in case the list has really become shorter.
                walk.offset = max(0, walk.offset - LARGEST_PAGE)
                yield Page()
                raise EmptyPageError(self.api)
            changed = _updated_since(pulls, cursor.pulls)
            walk.offset = next_offset if len(changed) == len(pulls) else None
            self._note_read(_PULLS, pulls[0].updated_at)
            page = Page()
            for pull in changed:
                if self._is_in_period(pull.updated_at):
                    self._add_pull(page, pull)
                else:
                    cursor.passed_over.append(pull.number)
            yield page
        cursor.pulls = walk.began
        cursor.walk = None
        cursor.seen = {number: at for number, at in cursor.seen.items() if at >= walk.began}
        return pages

    def _pull_pages_by_number(self, walk: PullWalk) -> Iterator[Page]:
        self._announce_slow_way("pull requests")
        listed = set(self.cursor.unread)
        for number in range(walk.number or self._pulls.highest_number(), 0, -1):
            walk.number = number
            if number in listed:
                continue
            page = Page()
            with self._setting_aside(page, self._link(number)):
                pull = self._pull_unless_issue(number)
                if pull:
                    self._add_pull(page, pull)
            yield page

    def _pull_unless_issue(self, number: int) -> PullRequest | None:
        """Takes a number for an issue's only after two 404s, with the repository there between."""
        for _ in range(2):
            reply = self.api.get_if_found(f"{self._pulls.path}/{number}")
            if reply:
                return self.api.parse(reply.content, PullRequest)
            self.describe()
        return None

    def _add_pull(self, page: Page, pull: PullRequest) -> None:
        """Adds a pull request, and queues its summaries unless this change was queued before."""
        self._check_not_renamed(pull.html_url)
        page.records.append(pull.to_review())
        if self.cursor.seen.get(pull.number) != pull.updated_at:
            self.cursor.unread.append(pull.number)
            self._note_active(page, pull.html_url)
        if pull.updated_at >= self.api.now - 2 * OVERLAP:
            self.cursor.seen[pull.number] = pull.updated_at

    def _note_active(self, page: Page, url: str | None) -> None:
        if url and not (self.cursor.is_first_pass or self._until):
            page.active.add(url)

    def _comment_pages(
        self, kind: str, place: CommentCursor, knows_review: Callable[[str], bool]
    ) -> Iterator[Page]:
        """Yields changed comments from the repository's list, for as long as that can be had."""
        try:
            yield from self._listed_comment_pages(kind, place, knows_review)
        except RequestError as error:
            is_too_much = error.status == _TOO_DEEP or error.is_server_error
            if not is_too_much or self.cursor.pulls is None:
                raise
            self._announce_slow_way("comments")
            place.unlisted_until = place.unlisted_until or self.cursor.pulls
            self.cursor.unread += self.cursor.passed_over
            self.cursor.passed_over = []
        else:
            place.unlisted_until = None

    def _listed_comment_pages(
        self, kind: str, place: CommentCursor, knows_review: Callable[[str], bool]
    ) -> Iterator[Page]:
        """Moves the cursor only to comments that it has seen, so an empty page skips nothing."""
        path = self._pulls.comments_path(kind)
        listing = NumberedListing(
            self.api, path, list[PullComment], sort="updated", direction="asc"
        )
        listing.confirms_empty = self._until is not None
        settled = self.api.now - OVERLAP
        for items in iter_updated_since(listing, "since", place.since):
            changed = [item for item in items if place.seen.get(str(item.id)) != item.updated_at]
            changed = [item for item in changed if self._is_in_period(item.updated_at)]
            self._note_read(kind, items[-1].updated_at)
            page = Page()
            self._add_comments(page, kind, changed)
            for item in changed:
                if place.has_caught_up and place.recent.get(str(item.id)) != item.updated_at:
                    self._note_active(page, item.review_url)
            for url in {record.review_url for record in page.records}:
                if url and not knows_review(url):
                    with self._setting_aside(page, url):
                        self._add_pull(page, self._pulls.get(review_number(url)))
            since = place.since = min(items[-1].updated_at, settled)
            seen = place.seen | place.recent | {str(item.id): item.updated_at for item in items}
            place.recent = {key: at for key, at in seen.items() if at > settled}
            place.seen = {key: at for key, at in seen.items() if since - MARGIN <= at <= settled}
            yield page
        place.has_caught_up = True

    def _announce_slow_way(self, what: str) -> None:
        self.api.progress.warn(
            f"{self.address}: GitHub cannot list the {what}, so they are read one pull request "
            "at a time, which is slower."
        )

    def _add_comments(self, page: Page, kind: str, items: list[PullComment]) -> None:
        for item in items:
            comment = item.to_comment(kind)
            if not comment or not comment.review_url or comment.review_url in page.unreadable:
                continue
            self._check_not_renamed(comment.review_url)
            with self._setting_aside(page, comment.review_url):
                if item.is_hidden:
                    page.hidden.append(comment)
                elif not self._pulls.is_draft(item, review_number(comment.review_url)):
                    page.records.append(comment)

    def _unread_pages(self) -> Iterator[Page]:
        """Asks each changed pull request for its summaries, and for comments whose list failed."""
        unread = self.cursor.unread = sorted(set(self.cursor.unread))
        unlisted = [kind for kind in (INLINE, DISCUSSION) if self._place(kind).unlisted_until]
        if unread and any(at >= self.api.now - MARGIN for at in self.cursor.seen.values()):
            time.sleep(1)  # Times are whole seconds: a second change within one would not show.
        while unread:
            page = Page()
            for number in unread[-_REVIEWS_PER_PAGE:]:
                with self._setting_aside(page, self._link(number)):
                    for kind in unlisted:
                        self._add_comments(page, kind, self._pulls.comments(kind, number))
                    self._add_summaries(page, number)
                    page.complete.append((self._link(number), SUMMARY))
            del unread[-_REVIEWS_PER_PAGE:]
            yield page
        for place in map(self._place, unlisted):
            # A later pass leaves the cursor, since an edit need not move its pull request.
            if not place.has_caught_up:
                place.since, place.has_caught_up = place.unlisted_until, True
            place.unlisted_until = None

    def _add_summaries(self, page: Page, number: int) -> bool:
        """Adds a pull request's summaries, and tells whether GitHub listed any at all."""
        summaries = self._pulls.summaries(number)
        for summary in summaries:
            comment = summary.to_comment()
            if comment:
                self._check_not_renamed(comment.url)
                page.records.append(comment)
        return bool(summaries)


def to_repository(site: str, repo: Repo) -> Repository:
    """Converts GitHub's description of a repository."""
    return Repository(
        id=repository_id(site, repo.id),
        address=f"{site}/{repo.full_name}",
        name=repo.full_name,
        is_private=repo.private or repo.visibility != "public",
        is_fork=repo.fork,
        is_archived=repo.archived,
        has_reviews=repo.has_pull_requests,
        active_at=repo.pushed_at,
    )


def _is_same(head: Head | None, earlier: Head | None) -> bool:
    return head is not None and earlier is not None and head.fingerprint == earlier.fingerprint


def _updated_since(pulls: list[PullRequest], since: datetime | None) -> list[PullRequest]:
    return [pull for pull in pulls if since is None or pull.updated_at >= since]
