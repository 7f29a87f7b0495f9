"""Describes Conduit's JSON, and converts it to reviews and comments."""

from pydantic import AliasPath, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from bot.forges.code import Span, hunk_in_diff
from bot.forges.phabricator.remarkup import to_markdown
from bot.models import Comment, Review, UtcDatetime

_ENDED_BY = {"published": "close", "abandoned": "abandon"}
# A comment that was sent with one of these stands under its anchor, and has none of its own.
_ACTIONS = {"accept", "request-changes", "request-review", "plan-changes", "resign", "commandeer"}
_ACTIONS |= {"abandon", "reclaim", "reopen", "close", "update"}


class Payload(BaseModel):
    """Takes Conduit's names, such as `dateCreated` and `authorPHID`."""

    model_config = ConfigDict(alias_generator=lambda name: to_camel(name).replace("Phid", "PHID"))


class Object(Payload):
    """Anything that a search finds."""

    id: int
    phid: str


class Repo(Object):
    """Describes a repository."""

    name: str
    short_name: str | None = None
    callsign: str | None = None
    default_branch: str | None = None
    space_phid: str | None = None
    view_policy: str = Field(validation_alias=AliasPath("policy", "view"))


class User(Object):
    """Describes an account."""

    username: str
    real_name: str | None = None
    roles: list[str] = Field(default_factory=list)


class Version(Object):
    """Gives a comment's text as it stood after one edit."""

    date_created: UtcDatetime
    removed: bool = False
    text: str | None = Field(validation_alias=AliasPath("content", "raw"))


class Transaction(Object):
    """Describes an entry in a revision's timeline."""

    type: str | None = None
    author_phid: str | None = None
    group: str | None = Field(default=None, alias="groupID")
    date_created: UtcDatetime
    comments: list[Version] = Field(default_factory=list)  # The newest first.
    diff_id: int | None = Field(default=None, validation_alias=AliasPath("diff", "id"))
    path: str | None = None
    line: int | None = None
    length: int | None = None
    reply_to_comment_phid: str | None = None

    @property
    def is_comment(self) -> bool:
        """Tells whether it holds words that somebody wrote, and has not removed."""
        latest = self.comments[0] if self.type in ("comment", "inline") and self.comments else None
        return bool(latest and not latest.removed and (latest.text or "").strip())

    def to_comment(self, review_url: str, timeline: list["Transaction"], site: str) -> Comment:
        """Converts it to a comment, without its author and its code."""
        latest = self.comments[0]
        actions = [each for each in timeline if each.group == self.group and each.type in _ACTIONS]
        anchor = f"#{min(each.id for each in actions) if self.group and actions else self.id}"
        parents = (
            f"t{each.id}"
            for each in (timeline if self.reply_to_comment_phid else [])
            if any(version.phid == self.reply_to_comment_phid for version in each.comments)
        )
        return Comment(
            id=f"t{self.id}",
            review_url=review_url,
            url=review_url + (f"?id={self.diff_id}#inline-{latest.id}" if self.path else anchor),
            body=to_markdown(latest.text or "", site),
            created_at=self.date_created,
            updated_at=max(self.date_created, latest.date_created),
            path=self.path,
            line=self.line or None,
            reply_to=next(parents, None),
        )


class Revision(Object):
    """Describes a revision."""

    title: str
    summary: str | None = None
    uri: str | None = None
    author_phid: str
    repository_phid: str | None = None
    diff_phid: str | None = None
    date_modified: UtcDatetime
    status: str = Field(validation_alias=AliasPath("status", "value"))
    view_policy: str = Field(validation_alias=AliasPath("policy", "view"))

    def to_review(self, url: str, timeline: list[Transaction], site: str) -> Review:
        """Converts it to the review with this link, without its author."""
        review = Review(review_url=url, review_title=self.title, review_state="open")
        review.review_description = to_markdown(self.summary or "", site) or None
        if self.status in _ENDED_BY:
            ends = [each.date_created for each in timeline if each.type == _ENDED_BY[self.status]]
            review.review_state = "merged" if self.status == "published" else "closed"
            review.review_closed_at = max(ends, default=None)
        return review


class _Hunk(Payload):
    old_offset: int
    new_offset: int
    corpus: str | None = None


class _Change(Payload):
    current_path: str | None = None
    hunks: list[_Hunk]


class Diff(Payload):
    """Gives all that was uploaded of each changed file."""

    changes: list[_Change]

    def hunk_at(self, path: str, span: Span) -> str | None:
        """Returns the hunk ending at a span. Conduit tells no side, so the new is tried first."""
        hunks = [hunk for each in self.changes if each.current_path == path for hunk in each.hunks]
        diff = "\n".join(f"@@ -{h.old_offset} +{h.new_offset} @@\n{h.corpus or ''}" for h in hunks)
        return hunk_in_diff(diff, span) or hunk_in_diff(diff, span._replace(is_old=True))
