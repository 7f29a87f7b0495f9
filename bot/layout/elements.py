"""Defines what a layout is made of: sections of lines, quotations and code.

All text here is literal. A drawer must never let it be read as markup or as an escape sequence.
"""

from dataclasses import dataclass, field
from enum import Enum, auto

from bot.models import Citation, Excerpt
from bot.text.spans import Block, Span


@dataclass(frozen=True)
class Label:
    """Shows Precedent's own words, or a name, date or title. It never takes a second line."""

    text: str
    url: str | None = None
    short_text: str | None = None  # Replaces `text` on a narrow screen.
    is_bold: bool = False
    is_italic: bool = False
    is_code: bool = False


@dataclass(frozen=True)
class InlineQuote:
    """Quotes a person's words within a line."""

    spans: list[Span]


@dataclass(frozen=True)
class Links:
    """Lists links whose labels only stand in for their addresses.

    A drawer that cannot link leaves out the separator and the labels, and prints the addresses.
    """

    separator: str
    labels: list[Label]


Part = Label | InlineQuote | Links


class Role(Enum):
    """Says what a line is for, so that each drawer can choose its look."""

    TEXT = auto()
    HEADING = auto()
    SUBHEADING = auto()
    NOTICE = auto()
    BACKGROUND = auto()  # Where a remark stands, or what it answers.
    DIAGNOSTIC = auto()
    # Slack shows these two in small print, which has neither links nor styles.
    CAPTION = auto()
    FOOTNOTE = auto()


@dataclass(frozen=True)
class Line:
    """Puts labels, inline quotes and links side by side."""

    parts: list[Part]
    role: Role = Role.TEXT
    is_indented: bool = False


@dataclass(frozen=True)
class Quote:
    """Quotes a person's words in full, as paragraphs and blocks of code."""

    blocks: list[Block]


@dataclass(frozen=True)
class Code:
    """Shows the code that a remark is about. The last line is the one commented on."""

    lines: list[str]


Element = Line | Quote | Code


@dataclass(frozen=True)
class Section:
    """Keeps together the elements of one excerpt or one list."""

    elements: list[Element]
    citation: Citation | None = None  # Of the excerpt shown, for its id and its buttons.
    is_focus: bool = False  # The reader asked for this one, so it is never left out.
    is_set_apart: bool = False  # A rule may be drawn above it.


@dataclass(frozen=True)
class Layout:
    """All that one reply shows, from top to bottom.

    A drawer that is short of room leaves out sections of the body, and nothing else.
    """

    title: str  # Describes the reply in a notification. It holds no asker's or reviewer's text.
    header: list[Element] = field(default_factory=list)
    body: list[Section] = field(default_factory=list)
    related: list[Section] = field(default_factory=list)
    footer: list[Element] = field(default_factory=list)


def citation_of(excerpt: Excerpt) -> Citation | None:
    """Returns the excerpt, unless it is a change's description, which has no id and no thread."""
    if excerpt.id == excerpt.review_url:
        return None
    return excerpt


def text_line(text: str, role: Role = Role.TEXT) -> Line:
    """Returns a line that has one plain label."""
    return Line([Label(text)], role)
