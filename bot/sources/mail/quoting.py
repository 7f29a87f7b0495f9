"""Who speaks on each line of a reply, and what of it is only the frame of a letter."""

import re
from dataclasses import dataclass
from itertools import dropwhile

from bot.sources.mail.message import without_relay

_MARKS = re.compile(r"(?: {0,2}>)+ ?")
_VERB = (
    r"wrote|writes|said|schrieb|schreef|skrev|a écrit|escribió|ha scritto|escreveu|kirjoitti"
    r"|napisał\S*|pisze|napsal\S*|пишет|写道|寫道"
)
_ATTRIBUTION = re.compile(
    rf".*(?:\b|(?=[写寫]))(?:{_VERB})(?:\b[^:]{{0,90}}(?::\d\d[^:]{{0,20}}){{0,2}})? ?[:：.]*\Z"
    r"|(?:Quoting|Excerpts from) .*[):]\Z|.*<[^\s<>@]+(?:@| at )[^\s<>]+>.*:\Z",
    re.IGNORECASE,
)
_OPENER = re.compile(
    r"(?:-+ )?(?:On|Am|Le|El|Il|Em|Op|Den|Dne|W dniu|At) .*\d|在 ?\d|\d{4}[-/年]|\* "
    r"|Excerpts from |Quoting |In message"
)
_DATE = re.compile(
    r".*(?:\d:\d\d|\d{4}|\d/\d+|\d\.\d+)(?:\s?[AP]\.?M\.?(?!\w))?(?: ?[+-]\d\d:?\d\d)?"
    r"(?: \(?[A-Z]{1,3}[TC]\)?(?=[ ,]))?[,\s]+(?=\S)",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"[<(\[] ?(?:mailto:)?([^\s<>()@]+(?:@| at )[^\s<>()]+) ?[>)\]]")
_FORWARDED = re.compile(r"-{2,} ?(?:Original Message|Forwarded|Ursprüngliche|Original Nach)", re.I)
_HEADER_BLOCK = re.compile(
    r"\*?(?:From|Von):.*\n\*?(?:Sent|Date|Subject|Gesendet):"
    r"|[^<\n]*<\S+@\S+> ?\n\d+/\d+/\d+ \d+:\d\d"
)

_TAG = re.compile(
    r"\s*(?:[A-Z][a-zA-Z]+(?:-[a-zA-Z]+)*-[bB]y ?:|Fixes: +[0-9a-f]{7}|(?:C[cC]|Link|Closes): +\S)"
)
_SNIP = re.compile(
    r"\s*(?:[\[<(] ?(?:\.+|…|\.* ?(?:snip|cut|trim)\w* ?\.*)? ?[\]>)]|\.{2,}|…|snip"
    r"|[-8<> ]{3,})\Z",
    re.IGNORECASE,
)
_GREETING = re.compile(
    r"(?:hi|hello|hey|dear|hallo|greetings|good (?:morning|day))\b"
    r"(?:[ ,]+[\w.'@&/-]+){0,4} ?[,!:.]*\Z",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    r"(?:(?:with |many |very )?(?:best|kind|kindest|warm|warmest) ?(?:regards|wishes)?|regards|rgds"
    r"|(?:many )?thanks(?: again| a lot| in advance)?|thank you|thanx|thx|cheers|br|b\.r|sincerely"
    r"|yours|ciao|greets|greetings|mbr|(?:thanks,? ?(?:and|&)? ?)(?:best )?regards"
    r"|gr\{oetje,eeting\}s)"
    r"(?:[ ,.!/]*|,? (?-i:[A-Z])\w+[.!]?)\Z",
    re.IGNORECASE,
)
_DISCLAIMER = re.compile(
    r"intended recipient|intended (?:only|solely) for|originated from (?:outside"
    r"|an external)|Sent from my \w+"
    r"|^\[(?:AMD )?(?:Official Use|Public)|To unsubscribe from this list|^EXTERNAL EMAIL",
    re.IGNORECASE,
)


@dataclass
class Line:
    depth: int
    text: str
    raw: str
    is_frame: bool = False


def read_lines(text: str) -> tuple[list[Line], dict[int, tuple[int, str | None]]]:
    """The lines, and for each line that names a speaker, that speaker's depth and name."""
    lines = []
    for raw in text.split("\n"):
        marks = _MARKS.match(raw)
        depth = marks[0].count(">") if marks else 0
        lines.append(Line(depth, raw[marks.end() if marks else 0 :], raw))
    _rejoin_wrapped(lines)
    speakers: dict[int, tuple[int, str | None]] = {}
    for number, line in enumerate(lines):
        if line.is_frame or not line.text:
            continue
        below = lines[number + 1].text if number + 1 < len(lines) else ""
        if _FORWARDED.match(line.text) or _HEADER_BLOCK.match(f"{line.text}\n{below}"):
            leads_in = _is_quoted_below(lines, number)
            if line.depth == 0 and not leads_in:
                return lines[:number], speakers
            speakers[number] = (line.depth + leads_in, _mark_header_block(lines, number))
        elif line.text == "--" or re.fullmatch(r"_{20,}", line.text):
            _mark_signature(lines, number)
        elif attribution := _mark_attribution(lines, number):
            speakers[number] = (line.depth + 1, _speaker(attribution))
    return lines, speakers


def _rejoin_wrapped(lines: list[Line]) -> None:
    """Some programs wrap a long quoted line, and leave its tail with fewer marks."""
    for above, line, below in zip(lines, lines[1:], lines[2:], strict=False):
        is_tail = len(above.raw) > 64 and len(above.raw) + len(line.text.partition(" ")[0]) > 71
        is_between = above.depth > line.depth < below.depth
        if (
            is_tail
            and is_between
            and line.text
            and (" " not in line.text or line.text[0].islower())
        ):
            line.depth = above.depth if len(line.text) < 30 else line.depth


def _is_quoted_below(lines: list[Line], start: int) -> bool:
    """Whether a deeper quotation follows this block of headers."""
    below = dropwhile(
        lambda line: line.text and line.depth == lines[start].depth, lines[start : start + 40]
    )
    first = next((line for line in below if line.text), lines[start])
    return first.depth > lines[start].depth


def _mark_header_block(lines: list[Line], start: int) -> str | None:
    name = None
    for line in lines[start : start + 40]:
        if not line.text or line.depth != lines[start].depth:
            break
        line.is_frame = True
        if line.text.startswith("From:"):
            name = _speaker(line.text[5:])
    return name


def _mark_signature(lines: list[Line], start: int) -> None:
    for number in range(start, len(lines)):
        if lines[number].depth != lines[start].depth:
            break
        lines[number].is_frame = True


def _mark_attribution(lines: list[Line], start: int) -> str | None:
    """ "On Monday, Ana wrote:", which may be wrapped over three lines."""
    depth, text = lines[start].depth, ""
    has_opener = bool(_OPENER.match(lines[start].text.strip()))
    for end in range(start, min(start + 3, len(lines))):
        if lines[end].depth != depth or not lines[end].text or len(lines[end].text) > 300:
            return None
        text = f"{text} {lines[end].text.strip()}".strip()
        if _ATTRIBUTION.match(text):
            following = next((line for line in lines[end + 1 : end + 5] if line.text), None)
            leads_in = bool(following and following.depth > depth)
            is_signed = has_opener or bool(_ADDRESS.search(text))
            is_short = len(text.split()) <= 5 and text.endswith(":")
            if (is_signed and (leads_in or text.endswith(":"))) or (leads_in and is_short):
                for line in lines[start : end + 1]:
                    line.is_frame = True
                return text
        if not (has_opener or _ADDRESS.search(text)):
            return None
    return None


def _speaker(attribution: str) -> str | None:
    if attribution.startswith("In message"):
        return None  # What looks like an address there is a Message-ID.
    address = _ADDRESS.search(attribution) or re.search(r"([^\s<>]+@[^\s<>,:]+)", attribution)
    text = attribution[: address.start()] if address else attribution
    text = re.sub(r"^(?:Quoting|Excerpts from|\*) |'s message.*| \(\d.*", "", text.strip())
    before, *after = re.split(rf"(?:\b|(?=[写寫]))(?:{_VERB})\b", text, maxsplit=1)
    # In German and its kin the name follows the verb.
    name = "".join(after).strip(" ,:：.") or _DATE.sub("", before + " ", count=1).strip(" ,:：")
    name = re.sub(r"(?:^| )on \w{3,9},? .*\d.*", "", name).replace("\\", "")
    if (
        not re.match(r"[\"']?[^\W\d]", name)
        or _OPENER.match(name)
        or name.lower() in ("you", "am", "pm")
    ):
        return address[1].replace(" at ", "@") if address else None
    return without_relay(name)


def letter_body(lines: list[str], speaker: str | None) -> str:
    """The lines without greeting, sign-off, tags, marks of snipping and legal small print."""
    kept = "\n".join(line for line in lines if not (_TAG.match(line) or _SNIP.match(line.strip())))
    paragraphs = [part for part in re.split(r"\n{2,}", kept) if not _DISCLAIMER.search(part)]
    lines = "\n\n".join(paragraphs).strip("\n").split("\n")
    if _GREETING.match(lines[0].strip()) or re.fullmatch(r"[A-Z][a-z]+,", lines[0]):
        lines = lines[1:]
    filled = [number for number, line in enumerate(lines) if line.strip()]
    end = len(lines)
    for number in reversed(filled[-6:]):
        line = lines[number].strip()
        stands_apart = number > filled[0] and not lines[number - 1].strip()
        if _CLOSING.match(line) or _is_signed_name(line, speaker or "", stands_apart):
            end = number
        elif len(line.split()) > 4 and not re.search(r"https?://|@|\|", line):
            break
    return "\n".join(lines[:end]).strip("\n")


def _is_signed_name(line: str, speaker: str, stands_apart: bool) -> bool:
    """The speaker's name or part of it; on a line apart, also "-ana", "Dave" or initials."""
    names = re.findall(r"\w+", speaker.casefold())
    words = re.findall(r"\w+", line.casefold())
    if not 0 < len(words) <= 4:
        return False
    if words[0] in names and all(word in names or len(word) < 3 for word in words):
        return True
    is_nickname = line.isalpha() and any(name[:3] == words[0][:3] for name in names)
    is_initials = line.isupper() and "".join(name[0] for name in names).startswith(line.casefold())
    return stands_apart and bool(
        is_nickname or is_initials or re.fullmatch(r"[-~/]+[A-Za-z]+", line)
    )
