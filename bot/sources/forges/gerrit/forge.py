"""Gerrit: the comments and messages on a project's changes."""

import base64
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from typing import Self
from urllib.parse import quote

from pydantic import BaseModel, Field

from bot.models import Comment, Moment, Review
from bot.settings import Settings
from bot.sources.forges.base import (
    CONTEXT_LINES,
    OVERLAP,
    Cursor,
    Forge,
    Page,
    Repository,
    as_hunk,
    path_under,
)
from bot.sources.forges.http import Api, RefusedError, Shape

_PAGE = 100
_STATES = {"MERGED": "merged", "ABANDONED": "closed"}
_PROJECT = re.compile(r"(?:#/)?(?:c/|a/|admin/(?:repos|projects)/|q/project:)?\"?([^,+?#\" ]+)")
# What Gerrit itself writes at the head of a message, or as the whole of an old, untagged one.
_MESSAGE_FRAME = re.compile(
    r"\A(?:Patch Set \d+:.*|Abandoned|Restored)\s*(?:\(\d+ (?:inline )?comments?\))?"
)
_NOTICE = re.compile(
    r"Uploaded patch set \d|Change has been successfully|Patch Set \d+: (?:Cherry Picked|Reverted)"
    r"|Topic (?:set|changed|\S+ removed)|Removed (?:reviewer|the following votes|\S+[+-]\d by)"
    r"|Hashtags? (?:added|removed)|Assignee (?:added|changed|deleted)|Change message removed by"
    r"|Created a revert of this change"
)


class _Account(BaseModel):
    account_id: int | None = Field(default=None, alias="_account_id")
    name: str | None = None
    username: str | None = None
    tags: list[str] = []

    @property
    def handle(self) -> str:
        return self.username or self.name or f"account {self.account_id}"


class _Written(BaseModel):
    id: str
    author: _Account | None = None
    message: str = ""
    tag: str = ""


class _Message(_Written):
    date: Moment
    accounts_in_message: list[_Account] = []


class _Commit(BaseModel):
    message: str = ""


class _Revision(BaseModel):
    commit: _Commit | None = None


class _Change(BaseModel):
    number: int = Field(alias="_number")
    subject: str
    status: str
    owner: _Account | None = None
    updated: Moment
    submitted: Moment | None = None
    is_private: bool = False
    total_comment_count: int | None = None
    messages: list[_Message] = []
    revisions: dict[str, _Revision] = {}
    has_more: bool = Field(default=False, alias="_more_changes")


class _Range(BaseModel):
    start_line: int


class _ContextLine(BaseModel):
    line_number: int
    context_line: str = ""


class _Comment(_Written):
    updated: Moment
    patch_set: int = 1
    side: str = "REVISION"
    line: int | None = None
    range: _Range | None = None
    in_reply_to: str | None = None
    context_lines: list[_ContextLine] | None = None


class Gerrit(Forge):
    def __init__(self, site: str, name: str, api: Api, *, is_signed_in: bool) -> None:
        super().__init__(site, name, api)
        self._prefix = "/a" if is_signed_in else ""

    @classmethod
    def at(cls, url: str, settings: Settings) -> Self | None:
        site = settings.gerrit_url
        project = _PROJECT.match(path_under(url, site) or "") if site else None
        if not site or not project:
            return None
        authorization = None
        if settings.gerrit_user and settings.gerrit_password:
            pair = f"{settings.gerrit_user}:{settings.gerrit_password.get_secret_value()}"
            authorization = f"Basic {base64.b64encode(pair.encode()).decode()}"
        api = Api(site, authorization, "GERRIT_PASSWORD (with GERRIT_USER)")
        name = project[1].rstrip("/").removesuffix(".git")
        return cls(site, name, api, is_signed_in=bool(authorization))

    def describe(self) -> Repository:
        """No field says that a project is private: it is, if a stranger cannot see it."""
        path = f"/projects/{quote(self._name, safe='')}"
        self._get(path, dict[str, object])
        try:
            if self._prefix and not self.api.get(path, signed=False).content.startswith(b")]}'"):
                return Repository(self.address, self._name, is_private=True)
        except RefusedError:
            return Repository(self.address, self._name, is_private=True)
        return Repository(self.address, self._name, is_private=False)

    def pages(self, cursor: Cursor, knows_review: Callable[[str], bool]) -> Iterator[Page]:
        """Changes come newest first only, so `after` moves on when a walk has ended."""
        is_resumed = "walk" in cursor
        walk = cursor.setdefault("walk", {"began": _time(self.api.now - OVERLAP)})
        read: dict[str, str] = cursor.setdefault("read", {})
        skip, done = 0, set[int]()
        while True:
            before = walk.get("before")
            bounds = [
                f'{k}:"{v}"' for k, v in (("after", cursor.get("after")), ("before", before)) if v
            ]
            query: dict[str, str | int | list[str]] = {
                "q": " ".join([f'project:"{self._name}"', *bounds]),
                "n": _PAGE,
                "o": ["MESSAGES", "DETAILED_ACCOUNTS", "CURRENT_REVISION", "CURRENT_COMMIT"],
            }
            changes = self._get("/changes/", list[_Change], query | ({"S": skip} if skip else {}))
            for change in changes:
                updated = _time(change.updated)
                state = f"{updated} {change.total_comment_count} {len(change.messages)}"
                if change.number in done or read.get(str(change.number)) == state:
                    continue
                page = self._page(change)
                done.add(change.number)
                walk["before"] = updated
                if updated >= walk["began"]:
                    read[str(change.number)] = state
                yield page
            if not changes or not changes[-1].has_more:
                break
            walk["before"] = _time(changes[-1].updated)
            skip = skip + len(changes) if walk["before"] == before else 0
        cursor["after"] = cursor.pop("walk")["began"]
        cursor["read"] = {
            number: state for number, state in read.items() if state >= cursor["after"]
        }
        if is_resumed or len(done) > _PAGE:
            yield from self.pages(cursor, knows_review)  # What changed meanwhile jumped ahead.

    def _get(
        self,
        path: str,
        shape: type[Shape],
        query: Mapping[str, str | int | list[str]] | None = None,
    ) -> Shape:
        body = self.api.get(self._prefix + path, query).content
        return self.api.parse(body.removeprefix(b")]}'"), shape)

    def _page(self, change: _Change) -> Page:
        url = f"{self._site}/c/{quote(self._name)}/+/{change.number}"
        page = Page(complete=[(url, "")])
        if change.is_private:
            return page
        commits = [
            revision.commit.message for revision in change.revisions.values() if revision.commit
        ]
        description = re.sub(r"(?m)^[\w-]+: \S.*\n?", "", "".join(commits).partition("\n")[2])
        review = {
            "review": f"#{change.number}",
            "review_url": url,
            "review_title": change.subject,
            "review_author": change.owner.handle if change.owner else None,
            "review_state": _STATES.get(change.status, "open"),
            "review_closed_at": change.submitted,
            "review_description": description.strip() or None,
        }
        page.records.append(Review.model_validate(review))
        for message in change.messages:
            text = "" if _NOTICE.match(message.message) else _MESSAGE_FRAME.sub("", message.message)
            for account in message.accounts_in_message:
                text = text.replace(f"<GERRIT_ACCOUNT_{account.account_id}>", account.handle)
            if comment := _comment(message, text, url, f"{url}#message-{message.id}"):
                comment.created_at = message.date
                page.records.append(comment)
        if change.total_comment_count != 0:
            page.records += self._inline_comments(change, url)
        return page

    def _inline_comments(self, change: _Change, url: str) -> Iterator[Comment]:
        address = f"/changes/{quote(self._name, safe='')}~{change.number}"
        shape = dict[str, list[_Comment]]
        try:
            query = {"enable-context": "true", "context-padding": str(CONTEXT_LINES)}
            by_path = self._get(f"{address}/comments", shape, query)
        except RefusedError as error:
            if error.is_gone:
                return
            if error.status != 400:
                raise
            by_path = self._get(f"{address}/comments", shape)  # Older servers give no context.
        for path, items in by_path.items():
            files: dict[tuple[int, str], list[str]] = {}
            for item in items:
                comment = _comment(item, item.message, url, f"{url}/comment/{item.id}/")
                if not comment or item.message.startswith("Comment removed by: "):
                    continue
                comment.created_at = comment.updated_at = item.updated
                comment.reply_to = item.in_reply_to
                if not path.startswith("/"):
                    comment.path = path
                    comment.line = (item.range.start_line if item.range else item.line) or None
                if item.line and item.context_lines:
                    lines = [c for c in item.context_lines if c.line_number <= item.line]
                    comment.code = as_hunk(
                        item.line - len(lines) + 1, [c.context_line for c in lines]
                    )
                elif item.line and comment.path and item.context_lines is None:
                    version = (item.patch_set, item.side)
                    if version not in files:
                        files[version] = self._file(address, path, item)
                    first = max(1, item.line - CONTEXT_LINES)
                    comment.code = as_hunk(first, files[version][first - 1 : item.line])
                yield comment

    def _file(self, change_address: str, path: str, item: _Comment) -> list[str]:
        address = (
            f"{change_address}/revisions/{item.patch_set}/files/{quote(path, safe='')}/content"
        )
        try:
            reply = self.api.get(
                self._prefix + address, {"parent": 1} if item.side == "PARENT" else None
            )
            return re.split(r"\r?\n", base64.b64decode(reply.content).decode(errors="replace"))
        except RefusedError as error:
            if not error.is_gone and error.status != 400:
                raise
        except ValueError:
            pass  # Not base64: the remark is still worth having without its code.
        return []


def _time(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S}"


def _comment(item: _Written, text: str, review_url: str, url: str) -> Comment | None:
    author = item.author
    is_noise = item.tag.startswith("autogenerated:") or (author and "SERVICE_USER" in author.tags)
    if not author or is_noise or not text.strip():
        return None
    return Comment(
        id=item.id,
        review_url=review_url,
        author=author.handle,
        author_name=author.name,
        body=text.strip(),
        url=url,
    )
