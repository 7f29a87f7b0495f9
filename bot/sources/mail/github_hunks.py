"""Splits the text of a GitHub review notification into its general and inline comments.

The text part gives each inline comment as a hunk, an empty line and the remark. Only the hunk's
first line has `> `. The HTML part, where there is one, repeats each hunk with its path and link.
"""

import html
import re
from dataclasses import dataclass, field

_PLACE = re.compile(
    r'\b(?:In|On) <a href="(?P<url>[^"#]+#(?:discussion_)?r\d+)[^"]*"[^<>]*>(?P<path>[^<]+)</a>:'
    r"(?:\s*</p>\s*<pre[^<>]*>(?P<hunk>[^<]*)</pre>)?"
)
_WHOLE_FILE = re.compile(r"On (\S*[./]\S+):")
_HUNK_START = re.compile(r">(?: [ +-].*| @@ .*| ?)\Z")
_HUNK_LINE = re.compile(r"[ +-]|@@ -\d|\\ No newline")
_LONE_HUNK_LINE = re.compile(r"> (?:@@ -\d|\+(?!1\b)|-[^ ]|-  )")
_LIST_OR_VOTE = re.compile(r" ?[-+] [^\s*]|[-+][01]\b|-{2,}[ >]|-{3,}\Z|->")


@dataclass
class Section:
    """Holds one comment of a review. The general comment has only a remark."""

    remark: list[str] = field(default_factory=list)
    code: str | None = None
    path: str | None = None
    url: str | None = None


def without_query(url: str) -> str:
    """Returns a link without its query, in which GitHub puts a token of the recipient's."""
    return re.sub(r"\?[^#]*", "", url)


def split_review(lines: list[str], html_part: str, *, has_exact_spaces: bool) -> list[Section]:
    """Returns the general comment, which may be empty, and then each inline comment.

    `has_exact_spaces` says that no editor has changed the spaces at the ends of the lines.
    """
    places = list(_PLACE.finditer(html_part))
    trimmed = [line.rstrip() for line in lines]
    sections = _split_by_html(trimmed, places)
    if not sections and has_exact_spaces:
        sections = _split_by_shape(lines, has_exact_spaces=True)
    elif not sections:
        sections = _split_by_shape(trimmed, has_exact_spaces=False)
    if len(places) == len(sections) - 1:
        for section, place in zip(sections[1:], places, strict=True):
            section.url = without_query(html.unescape(place["url"]))
            section.path = html.unescape(place["path"])
    return sections


def _split_by_html(lines: list[str], places: list[re.Match[str]]) -> list[Section]:
    """Looks up the hunks of the HTML part in the text. Returns nothing if one is missing."""
    if not places:
        return []
    text = "\n" + "\n".join(lines) + "\n\n"
    sections = [Section()]
    position = 0
    for place in places:
        hunk = html.unescape(place["hunk"] or f"On {place['path']}:").lstrip("\r\n")
        hunk = "\n".join(line.rstrip() for line in re.split(r"\r\n?|\n", hunk)).rstrip()
        start = text.find(f"\n{hunk}\n\n", position)
        if start < 0:
            return []
        sections[-1].remark = text[position:start].split("\n")
        sections.append(Section())
        if place["hunk"]:
            sections[-1].code = hunk[2:] or None
        position = start + len(hunk) + 2
    sections[-1].remark = text[position:].split("\n")
    return sections


def _split_by_shape(lines: list[str], *, has_exact_spaces: bool) -> list[Section]:
    """Splits the text where a paragraph has the shape of a hunk or names a whole file."""
    sections = [Section()]
    awaits_remark = False
    number = 0
    while number < len(lines):
        line = lines[number].rstrip()
        opens_paragraph = number == 0 or not lines[number - 1].strip()
        if opens_paragraph and not awaits_remark:
            whole_file = _WHOLE_FILE.fullmatch(line)
            end = _hunk_end(lines, number, has_exact_spaces)
            if whole_file:
                sections.append(Section(path=whole_file[1]))
                end = number + 1
            elif end > number:
                code = "\n".join(row.rstrip() for row in lines[number:end])
                sections.append(Section(code=code[2:].rstrip() or None))
            if end > number:
                awaits_remark = True
                number = end
                continue
        sections[-1].remark.append(line)
        awaits_remark = awaits_remark and not line
        number += 1
    return sections


def _hunk_end(lines: list[str], start: int, has_exact_spaces: bool) -> int:
    """Returns the number of the line below the hunk at `start`, or `start` if none is there."""
    if not _HUNK_START.match(lines[start]):
        return start
    end = _diff_lines_end(lines, start + 1)
    if end < len(lines) and lines[end]:
        return start  # A quotation, with more of it or the answer right below.
    while not has_exact_spaces:
        # An empty line of context has lost its one space, and looks like the end of the hunk.
        below = _next_filled(lines, end)
        below_end = _diff_lines_end(lines, below)
        if not _continues_hunk(lines, below, below_end):
            break
        end = below_end
    is_hunk = end > start + 1 or bool(_LONE_HUNK_LINE.match(lines[start]))
    # Empty lines of context at the end of a hunk leave more than one empty line below it.
    is_hunk = is_hunk or (not has_exact_spaces and _next_filled(lines, end) > end + 1)
    if not is_hunk or _next_filled(lines, end) == len(lines):
        return start
    return end


def _continues_hunk(lines: list[str], start: int, end: int) -> bool:
    """Tells whether a run of lines that begin like a diff's is code, and not the remark."""
    following = _next_filled(lines, end)
    if end == start or following in (end, len(lines)):
        return False
    if (
        _HUNK_START.match(lines[following])
        and _diff_lines_end(lines, following + 1) > following + 1
    ):
        return False  # The next hunk follows, so this must be the remark.
    return not _LIST_OR_VOTE.match(lines[start])


def _diff_lines_end(lines: list[str], start: int) -> int:
    while start < len(lines) and _HUNK_LINE.match(lines[start]):
        start += 1
    return start


def _next_filled(lines: list[str], start: int) -> int:
    while start < len(lines) and not lines[start].strip():
        start += 1
    return start
