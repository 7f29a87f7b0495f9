"""Defines a comment and its review, as every source delivers them."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from bot import identity, limits, links
from bot.redaction import redact, redact_link

UtcDatetime = Annotated[
    datetime,
    AfterValidator(lambda at: at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)),
]
ReviewState = Annotated[
    Literal["open", "merged", "closed"],
    BeforeValidator(lambda state: state.strip().lower() if isinstance(state, str) else state),
]
Privacy = Annotated[
    Literal["project", "review"] | None,
    BeforeValidator(lambda said: ("project" if said else None) if isinstance(said, bool) else said),
]

_LINK_FIELDS = ("review_url", "url")
_TEXT_FIELDS = ("review_title", "review_description", "body", "code")


class Review(BaseModel):
    """A change under review."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    project: str | None = Field(
        default=None, description="The project, such as a repository's OWNER/NAME."
    )
    review: str | None = Field(default=None, description="The review's short name, such as #512.")
    review_url: str | None = Field(default=None, description="The review's link.")
    review_title: str | None = Field(default=None, description="The review's title.")
    review_author: str | None = Field(
        default=None, description="The handle of the change's author."
    )
    review_state: ReviewState | None = Field(
        default=None, description="Whether the change is open, merged or closed."
    )
    review_closed_at: UtcDatetime | None = Field(
        default=None, description="When the change was merged or closed."
    )
    review_description: str | None = Field(default=None, description="The change's description.")
    private: Privacy = Field(
        default=None,
        exclude_if=lambda private: private is None,
        description="What its source says is private: the whole project, or this review alone.",
    )

    def any_link(self) -> str:
        """Returns the record's own link, or an empty string."""
        return self.review_url or ""

    def with_links(self, change: Callable[[str], str]) -> Self:
        """Returns a copy in which each link has passed through `change`."""
        copy = self.model_copy()
        copy._change(_LINK_FIELDS, change)
        return copy

    def redacted(self) -> Self:
        """Returns a copy without passwords and mail recipients' tokens."""
        copy = self.with_links(redact_link)
        copy._change(_TEXT_FIELDS, redact)
        return copy

    def _change(self, names: tuple[str, ...], change: Callable[[str], str]) -> None:
        fields = vars(self)
        for name in names:
            if fields.get(name):
                fields[name] = change(fields[name])

    def review_key(self) -> str:
        """Returns what the review is known by: its link, or else its name or title."""
        if self.review_url:
            return links.link_key(self.review_url)
        label = self.review or self.review_title
        if label:
            return "named " + " ".join(label.casefold().split())
        return links.link_key(self.any_link().partition("#")[0])

    def fill_location(self, project: str | None = None, mailing_list: str | None = None) -> Self:
        """Fills in the project and the review from the link, where the source gave none."""
        if self.project and self.review and self.review_url:
            return self
        link = links.review_in(self.review_url or self.any_link())
        if link:
            self.review = self.review or link.name
            self.review_url = self.review_url or link.url
        self.project = (
            self.project
            or (link.repository if link else None)
            or project
            or links.host_of(self.review_url or "")
            or mailing_list
            or links.host_of(self.any_link())
            or "mail"
        )
        return self


class Comment(Review):
    """One person's remark on a change. docs/files.md explains the fields."""

    id: str | None = Field(
        default=None, description="Its source's id. Without one, an id is derived."
    )
    author: str | None = Field(default=None, description="The handle of the comment's author.")
    author_name: str | None = Field(default=None, description="The author's full name.")
    is_bot: bool = Field(default=False, description="Whether a program wrote it.")
    quoted: bool = Field(
        default=False, description="Whether it is known only from a quotation in a later mail."
    )
    created_at: UtcDatetime | None = Field(default=None, description="When it was written.")
    updated_at: UtcDatetime | None = Field(default=None, description="When it was last edited.")
    path: str | None = Field(default=None, description="The file that it is about.")
    line: Annotated[int, Field(ge=0, lt=2**31)] | None = Field(
        default=None, description="The line that it is about."
    )
    code: str | None = Field(
        default=None, description="The diff hunk that ends at the commented line."
    )
    reply_to: str | None = Field(default=None, description="The id of the comment that it answers.")
    body: str = Field(
        max_length=limits.BODY_CHARACTERS, description="The comment as written, in Markdown."
    )
    url: str = Field(description="The comment's link.")

    @field_validator("body", "url")
    @classmethod
    def _not_blank(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("is empty")
        return text

    def any_link(self) -> str:
        """Returns the comment's own link."""
        return self.url

    @property
    def has_source_id(self) -> bool:
        """Says whether its source gave the id, so that it was not derived."""
        return self.id is not None and not identity.is_derived_id(self.id)

    def last_code_line(self) -> str:
        """Returns the line of code that the comment stands under."""
        return (self.code or "").rstrip().rpartition("\n")[2].strip()

    def derived_id(self) -> str:
        """Makes the id that the comment has if its source gives none. No secret enters it."""
        clean = self.redacted()
        place = clean.line or clean.last_code_line()
        return identity.derive_id(
            clean.review_key(), clean.author or "", clean.body, clean.path, place
        )
