"""GitHub and GitHub Enterprise: inline comments, discussion and review summaries."""

import re
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Self
from urllib.parse import urlsplit

from pydantic import BaseModel

from bot import links
from bot.models import Comment, Moment, Review, ReviewState
from bot.settings import Settings
from bot.sources.forges.base import OVERLAP, Cursor, Forge, Page, Repository, path_under
from bot.sources.forges.http import Api, RefusedError, bearer
from bot.sources.forges.paging import Dated, Item, Listing, by_rising_time, moment, timestamp

_PUBLIC_SITE = "https://github.com"
_TOO_DEEP = 422
_REVIEWS_A_PAGE = 10
# The letter that begins an id, since GitHub numbers each kind apart, and where each is listed.
_KINDS = {"r": "pulls", "c": "issues"}


class _User(BaseModel):
    login: str
    type: str = "User"


class _Repository(BaseModel):
    full_name: str
    private: bool
    visibility: str = "public"


class _Pull(Dated):
    number: int
    html_url: str
    title: str
    body: str | None = None
    user: _User | None = None
    state: ReviewState
    merged_at: Moment | None = None
    closed_at: Moment | None = None


class _Written(Item):
    html_url: str
    body: str | None = None
    user: _User | None = None


class _Summary(_Written):
    submitted_at: Moment | None = None


class _Comment(_Written, Dated):
    created_at: Moment
    path: str | None = None
    original_start_line: int | None = None
    original_line: int | None = None
    diff_hunk: str | None = None
    in_reply_to_id: int | None = None


class GitHub(Forge):
    @property
    def _path(self) -> str:
        return f"/repos/{self._name}"

    @staticmethod
    def site(settings: Settings) -> str:
        """The web address of the server whose API is configured."""
        api = urlsplit(settings.github_api_url)
        if api.hostname in ("127.0.0.1", "localhost", "::1"):
            return _PUBLIC_SITE
        if api.path.endswith("/api/v3"):
            return f"{api.scheme}://{api.netloc}"
        is_own_host = api.netloc.startswith("api.")
        return f"{api.scheme}://{api.netloc[4:]}" if is_own_host else _PUBLIC_SITE

    @classmethod
    def at(cls, url: str, settings: Settings) -> Self | None:
        root = settings.github_api_url
        sites = [cls.site(settings), *([root[:-7]] if root.endswith("/api/v3") else [])]
        for site in sites:
            if name := re.match(r"[\w.-]+/[\w.-]+", path_under(url, site) or "", re.ASCII):
                api = Api(root, bearer(settings.github_token), "GITHUB_TOKEN")
                return cls(site, name[0].removesuffix(".git"), api)
        return None

    def describe(self) -> Repository:
        found = self.api.parse(self.api.get(self._path).content, _Repository)
        self._name = found.full_name
        is_private = found.private or found.visibility != "public"
        return Repository(f"{self._site}/{found.full_name}", found.full_name, is_private)

    def pages(self, cursor: Cursor, knows_review: Callable[[str], bool]) -> Iterator[Page]:
        yield from self._pulls(cursor)
        for letter in _KINDS:
            yield from self._comments(letter, cursor, knows_review)
        # Last, because they cost a request for each pull request.
        yield from self._summaries(cursor)

    def _pulls(self, cursor: Cursor) -> Iterator[Page]:
        """Newest first: an edit then moves a pull request up, and pushes none out of sight."""
        listing = Listing(
            self.api,
            f"{self._path}/pulls",
            list[_Pull],
            state="all",
            sort="updated",
            direction="desc",
        )
        is_long = True
        while is_long:
            since = moment(cursor.get("pulls"))
            walk = cursor.setdefault(
                "walk", {"offset": 0, "began": timestamp(self.api.now - OVERLAP)}
            )
            is_long = False
            while walk["offset"] is not None:
                is_long = is_long or walk["offset"] > 0
                try:
                    pulls, following = listing.page(walk["offset"])
                except RefusedError as error:
                    if error.status != _TOO_DEEP:
                        raise
                    yield from self._pulls_by_number(cursor)
                    pulls, following = [], None
                changed = [pull for pull in pulls if not since or pull.updated_at >= since]
                walk["offset"] = following if len(changed) == len(pulls) else None
                yield self._pull_page(changed, cursor)
            cursor["pulls"] = cursor.pop("walk")["began"]
            cursor["seen"] = {
                n: at for n, at in cursor.get("seen", {}).items() if at >= cursor["pulls"]
            }
            # One that was edited during a long walk has moved to a page already read.
            is_long = is_long and since is None

    def _pulls_by_number(self, cursor: Cursor) -> Iterator[Page]:
        """The slow way round a cap on the depth of the listing."""
        walk, listed = cursor["walk"], set(cursor.get("unread", []))
        for number in range(walk.get("number") or self._highest_number(), 0, -1):
            walk["number"] = number
            if number not in listed and (pull := self._pull(number)):
                yield self._pull_page([pull], cursor)

    def _highest_number(self) -> int:
        query = {"state": "all", "sort": "created", "direction": "desc", "per_page": "1"}
        newest = self.api.parse(self.api.get(f"{self._path}/pulls", query).content, list[_Pull])
        return newest[0].number if newest else 0

    def _pull(self, number: int) -> _Pull | None:
        try:
            return self.api.parse(self.api.get(f"{self._path}/pulls/{number}").content, _Pull)
        except RefusedError as error:
            if not error.is_gone:
                raise
            return None

    def _pull_page(self, pulls: list[_Pull], cursor: Cursor) -> Page:
        """Also queues their summaries, unless this very state of them has been queued before."""
        seen, unread = cursor.setdefault("seen", {}), cursor.setdefault("unread", [])
        for pull in pulls:
            updated = timestamp(pull.updated_at)
            if seen.get(str(pull.number)) != updated:
                unread.append(pull.number)
            if pull.updated_at >= self.api.now - 2 * OVERLAP:
                seen[str(pull.number)] = updated
        return Page([_review(pull) for pull in pulls])

    def _comments(
        self, letter: str, cursor: Cursor, knows_review: Callable[[str], bool]
    ) -> Iterator[Page]:
        path = f"{self._path}/{_KINDS[letter]}/comments"
        listing = Listing(self.api, path, list[_Comment], sort="updated", direction="asc")
        settled = self.api.now - OVERLAP
        if f"{letter} by review" not in cursor:
            try:
                for items in by_rising_time(listing, "since", moment(cursor.get(letter))):
                    page = Page(list(_comments(letter, items)))
                    for url in {record.review_url or "" for record in page.records}:
                        if not knows_review(url) and (
                            pull := self._pull(int(url.rpartition("/")[2]))
                        ):
                            page.records += self._pull_page([pull], cursor).records
                    cursor[letter] = timestamp(min(items[0].updated_at, settled))
                    yield page
            except RefusedError as error:
                if error.status != _TOO_DEEP and error.status < 500:
                    raise
                cursor[f"{letter} by review"] = [self._highest_number(), timestamp(settled)]
            else:
                cursor[letter] = timestamp(settled)
                return
        yield from self._comments_by_review(letter, cursor)

    def _comments_by_review(self, letter: str, cursor: Cursor) -> Iterator[Page]:
        """The slow way, for when the repository's own listing cannot be got through."""
        walk = cursor[f"{letter} by review"]
        for number in range(walk[0], 0, -1):
            path = f"{self._path}/{_KINDS[letter]}/{number}/comments"
            items = Listing(self.api, path, list[_Comment]).everything()
            walk[0] = number - 1
            yield Page(list(_comments(letter, items)))
        cursor[letter] = cursor.pop(f"{letter} by review")[1]

    def _summaries(self, cursor: Cursor) -> Iterator[Page]:
        cursor["unread"] = unread = sorted(set(cursor.get("unread", [])))
        latest = moment(max(cursor["seen"].values(), default=None))
        if unread and latest and latest >= self.api.now - timedelta(seconds=1):
            time.sleep(1)  # Times are whole seconds: a second change within one would not show.
        while unread:
            page = Page()
            for number in unread[-_REVIEWS_A_PAGE:]:
                path = f"{self._path}/pulls/{number}/reviews"
                page.complete.append((f"{self._site}/{self._name}/pull/{number}", "v"))
                for summary in Listing(self.api, path, list[_Summary]).everything():
                    if summary.submitted_at and (comment := _comment("v", summary)):
                        comment.created_at = summary.submitted_at
                        page.records.append(comment)
            del unread[-_REVIEWS_A_PAGE:]
            yield page


def _review(pull: _Pull) -> Review:
    return Review(
        review=f"#{pull.number}",
        review_url=pull.html_url,
        review_title=pull.title,
        review_author=pull.user.login if pull.user else None,
        review_state="merged" if pull.merged_at else pull.state,
        review_closed_at=pull.merged_at or pull.closed_at,
        review_description=pull.body or None,
    )


def _comment(letter: str, item: _Written) -> Comment | None:
    link = links.review_in(item.html_url)
    if not link or not (item.body or "").strip():
        return None  # On a plain issue, or an approval without words.
    return Comment(
        id=f"{letter}{item.id}",
        review=link.name,
        review_url=link.url,
        author=item.user.login if item.user else None,
        is_bot=bool(item.user and item.user.type == "Bot"),
        body=item.body or "",
        url=item.html_url,
    )


def _comments(letter: str, items: list[_Comment]) -> Iterator[Comment]:
    for item in items:
        if comment := _comment(letter, item):
            comment.created_at, comment.updated_at = item.created_at, item.updated_at
            comment.path, comment.code = item.path, item.diff_hunk or None
            comment.line = item.original_start_line or item.original_line
            comment.reply_to = f"r{item.in_reply_to_id}" if item.in_reply_to_id else None
            yield comment
