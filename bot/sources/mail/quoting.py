"""Finds who speaks on each line of a reply."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.sources.mail.message import without_relay
from bot.text import mail_history
from bot.text.mail_history import ATTRIBUTION_OPENER, WROTE, Line

_LEADING_DATE = re.compile(
    r".*(?:\d:\d\d|\d{4}|\d/\d+|\d\.\d+)(?:\s?[AP]\.?M\.?(?!\w))?(?: ?[+-]\d\d:?\d\d)?"
    r"(?: \(?[A-Z]{1,3}[TC]\)?(?=[ ,]))?[,\s]+(?=\S)",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"[<(\[] ?(?:mailto:)?([^\s<>()@]+(?:@| at )[^\s<>()]+) ?[>)\]]")
_BARE_ADDRESS = re.compile(r"([^\s<>]+@[^\s<>,:]+)")


class Speaker(NamedTuple):
    """Says who wrote the lines at one depth of quotation."""

    depth: int
    name: str | None


@dataclass
class Reply:
    """Holds a reply's lines, who speaks on them, and which of them are nobody's words."""

    lines: list[Line]
    # By the number of the line that names them: the speakers.
    speakers: dict[int, Speaker] = field(default_factory=dict)
    boilerplate: set[int] = field(default_factory=set)


def read_reply(text: str) -> Reply:
    """Splits a reply into lines, and finds its attributions and signatures.

    An earlier mail that follows without `>` is cut off.
    """
    lines = [Line.parse(raw) for raw in text.split("\n")]
    _rejoin_wrapped(lines)
    reply = Reply(lines)
    for number, line in enumerate(lines):
        if number in reply.boilerplate:
            continue
        introduction = mail_history.introduction_at(lines, number)
        if not introduction:
            if line.text == "--" or re.fullmatch(r"_{20,}", line.text):
                reply.boilerplate.update(_rest_of_run(lines, number))
            continue
        reply.boilerplate.update(range(number, introduction.end))
        name = _speaker_name(introduction.sender)
        if not introduction.is_history_unmarked:
            reply.speakers[number] = Speaker(line.depth + 1, name)
        elif not line.depth:
            reply.lines = lines[:number]
            break
        elif mail_history.has_words_above(lines, number):
            reply.boilerplate.update(_rest_of_run(lines, number))
        else:
            reply.speakers[number] = Speaker(line.depth, name)
    return reply


def _rejoin_wrapped(lines: list[Line]) -> None:
    """Restores the depth of a long quoted line's tail, which some programs wrap with fewer `>`."""
    for above, line, below in zip(lines, lines[1:], lines[2:], strict=False):
        if not line.text or len(line.text) >= 30:
            continue
        first_word = line.text.partition(" ")[0]
        did_not_fit = len(above.raw) > 64 and len(above.raw) + len(first_word) > 71
        is_between = line.depth < min(above.depth, below.depth)
        is_fragment = first_word == line.text or line.text[0].islower()
        if did_not_fit and is_between and is_fragment:
            line.depth = above.depth


def _rest_of_run(lines: list[Line], start: int) -> range:
    """Returns the numbers of the lines from `start` up to the next change of depth."""
    end = start
    while end < len(lines) and lines[end].depth == lines[start].depth:
        end += 1
    return range(start, end)


def _speaker_name(attribution: str) -> str | None:
    """Returns the name in an attribution, or else the address."""
    if attribution.startswith("In message"):
        return None  # What looks like an address there is a Message-ID.
    address = _ADDRESS.search(attribution) or _BARE_ADDRESS.search(attribution)
    text = attribution
    if address:
        text = attribution[: address.start()].rstrip("(")
    text = re.sub(r"^(?:Quoting|Excerpts from|\*) |'s message.*| \(\d.*", "", text.strip())
    before, *after = re.split(rf"(?:\b|(?=[写寫]))(?:{WROTE})\b", text, maxsplit=1)
    name = "".join(after).strip(" ,:：.")  # In German and its kin the name follows the verb.
    if not name:
        name = _LEADING_DATE.sub("", before + " ", count=1).strip(" ,:：")
    name = re.sub(r"(?:^| )on \w{3,9},? .*\d.*", "", name).replace("\\", "")
    if not _is_name(name):
        return address[1].replace(" at ", "@") if address else None
    if _LEADING_DATE.match(attribution) and not re.match(r"\W*On ", attribution):
        name = _without_verb(name)
    return without_relay(name)


def _is_name(text: str) -> bool:
    if ATTRIBUTION_OPENER.match(text) or text.lower() in ("you", "am", "pm"):
        return False
    return bool(re.match(r"[\"']?[^\W\d]", text))


def _without_verb(name: str) -> str:
    """Takes the lower-case words of an unknown language off both ends of a full name."""
    words = name.split()
    capitalised = [place for place, word in enumerate(words) if word[0].isupper()]
    if len(capitalised) < 2:
        return name
    return " ".join(words[capitalised[0] : capitalised[-1] + 1])
