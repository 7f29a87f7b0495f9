"""The few fields of a comment, or of a change, from which its index entry is worked out."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple, Self

from bot.knowledge.file import hunks
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.file.rows import FROM_COMMENTS
from bot.models import Comment

_CODE_LINES, _CODE_LINE_WIDTH = 3, 200
_DESCRIPTION_CHARACTERS = 4000


class AnalyzedFields(NamedTuple):
    """All that `analyze` reads of a comment. Two that agree in these have one analysis."""

    body: str
    last_code_lines: str
    path: str | None
    is_reply: bool
    author: str | None
    is_bot: bool
    project: str | None
    review_author: str | None

    @classmethod
    def of(cls, comment: Comment) -> Self:
        """Takes the fields from a whole comment."""
        return cls(
            comment.body,
            _last_lines(comment.code),
            comment.path,
            comment.reply_to is not None,
            comment.author,
            comment.is_bot,
            comment.project,
            comment.review_author,
        )


class ChangeFields(NamedTuple):
    """All that `analyze_changes` reads of a change."""

    title: str
    description: str

    @classmethod
    def of(cls, title: str | None, description: str | None) -> Self:
        """Takes the title, and the beginning of the description."""
        return cls(title or "", (description or "")[:_DESCRIPTION_CHARACTERS])


class StoredFields(NamedTuple):
    """A stored comment's keys, and what the index holds of it beside its analysis."""

    pk: int
    review_pk: int
    project_pk: int
    author_name: str | None
    written_on: date | None
    analyzed: AnalyzedFields


def read_fields(db: Database, pks: Collection[int]) -> list[StoredFields]:
    """Reads these comments in the order of their keys. It is far quicker than `comments_at`."""
    rows = db.execute(
        f"""SELECT comments.pk, review_pk, project_pk, author_name, created_at, body,
                   {hunks.PACKED}, path, reply_to IS NOT NULL, author, is_bot, projects.name,
                   review_author
            {FROM_COMMENTS} WHERE comments.pk {ANY_OF} ORDER BY 1""",
        json_list(pks),
    )
    rows.row_factory = None
    found = []
    for pk, review_pk, project_pk, author_name, created_at, body, packed, *others in rows:
        analyzed = AnalyzedFields(body, _last_lines(hunks.unpack(packed)), *others)
        written_on = date.fromisoformat(created_at[:10]) if created_at else None
        found.append(StoredFields(pk, review_pk, project_pk, author_name, written_on, analyzed))
    return found


def _last_lines(code: str | None) -> str:
    """Returns the end of a hunk, with each line as a paragraph."""
    lines = (code or "").rstrip().rsplit("\n", _CODE_LINES)[-_CODE_LINES:]
    return "\n\n".join([line[:_CODE_LINE_WIDTH] for line in lines])
