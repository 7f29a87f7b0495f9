"""Finds who speaks on each line of a reply, and drops greetings, sign-offs, tags and notices."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.sources.mail.message import without_relay
from bot.text import mail_history
from bot.text.mail_history import ATTRIBUTION_OPENER, GREETING, WROTE, ReplyLine, is_app_footer

_LEADING_DATE = re.compile(
    r".*(?:\d:\d\d|\d{4}|\d/\d+|\d\.\d+)(?:\s?[AP]\.?M\.?(?!\w))?(?: ?[+-]\d\d:?\d\d)?"
    r"(?: \(?[A-Z]{1,3}[TC]\)?(?=[ ,]))?[,\s]+(?=\S)",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"[<(\[] ?(?:mailto:)?([^\s<>()@]+(?:@| at )[^\s<>()]+) ?[>)\]]")
_BARE_ADDRESS = re.compile(r"([^\s<>]+@[^\s<>,:]+)")

_TAG = re.compile(
    r"\s*(?:[A-Z][a-zA-Z]+(?:-[a-zA-Z]+)*-[bB]y ?:|Fixes: +[0-9a-f]{7}|(?:C[cC]|Link|Closes): +\S)"
)
_SNIP = re.compile(
    r"\s*(?:[\[<(] ?(?:\.+|…|\.* ?(?:snip|cut|trim)\w* ?\.*)? ?[\]>)]|\.{2,}|…|snip"
    r"|[-8<> ]{3,})\Z",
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
_BANNER = re.compile(
    r"\[(?:\w+ )?(?:Official Use|Public)|To unsubscribe from this list:|(?-i:EXTERNAL EMAIL)",
    re.IGNORECASE,
)
_THIS_MAIL = re.compile(
    r"\b(?:this|diese|cet?|este|questo|dit|deze) (?:\w+ )?(?:(?P<mail>e?-?mail|courriel|correo)"
    r"|message|communication|transmission|nachricht|mensaje|messaggio|bericht)",
    re.IGNORECASE,
)
_LEGAL_PHRASES = [
    re.compile(phrase, re.IGNORECASE)
    for phrase in (
        r"intended recipient|addressee|adressat|empfänger|destinata|geadresseerde",
        r"intended (?:only|solely|exclusively)|sole use|ausschließlich|exclusiv[ea]ment",
        r"confiden[tcz]ial|confidentiel|vertraulich|vertrouwelijk|riservat",
        r"privileged|proprietary|rechtlich|legally",
        r"prohibited|unauthori[sz]ed|unlawful|nicht gestattet|interdit|prohibid|vietat",
        r"(?:notify|contact|inform|recogni[sz]e|know|trust) the sender"
        r"|absender|expéditeur|remitente",
        r"in error|by mistake|irrtümlich|par erreur|por error|per errore",
        r"attachments|anhänge|pièces jointes|adjuntos|allegati",
        r"originated from|external (?:source|sender)",
        r"click(?:ing)? (?:on )?(?:any )?links",
    )
]
_SIGN_OFF_LINES = 6


class Writer(NamedTuple):
    """The writer of the lines at one depth of quotation."""

    depth: int
    name: str | None


@dataclass
class MailReply:
    """A reply's lines, who speaks on them, and which of them a mail program added."""

    lines: list[ReplyLine]
    # Each speaker, by the number of the line that names them.
    speakers: dict[int, Writer] = field(default_factory=dict)
    boilerplate: set[int] = field(default_factory=set)


def read_reply(text: str) -> MailReply:
    """Splits a reply into lines, and finds its attributions and signatures.

    An earlier mail that follows without `>` is cut off.
    """
    lines = [ReplyLine.parse(raw) for raw in text.split("\n")]
    _rejoin_wrapped(lines)
    reply = MailReply(lines)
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
            reply.speakers[number] = Writer(line.depth + 1, name)
        elif not line.depth:
            reply.lines = lines[:number]
            break
        elif mail_history.has_words_above(lines, number):
            reply.boilerplate.update(_rest_of_run(lines, number))
        else:
            reply.speakers[number] = Writer(line.depth, name)
    return reply


def _rejoin_wrapped(lines: list[ReplyLine]) -> None:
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


def _rest_of_run(lines: list[ReplyLine], start: int) -> range:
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


def strip_boilerplate(lines: list[str], speaker: str | None, is_answer: bool = False) -> str:
    """Joins the lines without greeting, sign-off, tags, "[snip]", advertisements and notices.

    `is_answer` says that they answer a quotation, so that the first paragraph is no notice.
    """
    kept = []
    for line in lines:
        if not (_TAG.match(line) or _SNIP.match(line.strip()) or is_app_footer(line)):
            kept.append(line)
    paragraphs = re.split(r"\n{2,}", "\n".join(kept).strip("\n"))
    if len(paragraphs) > 1 and _is_short_notice(paragraphs[-1]):
        paragraphs.pop()
    is_answer = is_answer and "\n".join(lines).lstrip("\n").startswith(paragraphs[0])
    answer = [_without_run_on_notice(paragraphs.pop(0))] if is_answer else []
    paragraphs = answer + [paragraph for paragraph in paragraphs if not _is_legal_notice(paragraph)]
    lines = "\n\n".join(paragraphs).strip("\n").split("\n")
    if GREETING.match(lines[0].strip()):
        lines = lines[1:]
    end = _sign_off_start(lines, speaker or "")
    return "\n".join(lines[:end]).strip("\n")


def _sign_off_start(lines: list[str], speaker: str) -> int:
    """Returns the number of the sign-off's first line, or the number of lines if there is none."""
    filled = [number for number, line in enumerate(lines) if line.strip()]
    start = len(lines)
    for number in reversed(filled[-_SIGN_OFF_LINES:]):
        line = lines[number].strip()
        stands_apart = number > filled[0] and not lines[number - 1].strip()
        if _CLOSING.match(line) or _is_signed_name(line, speaker, stands_apart):
            start = number
        elif len(line.split()) > 4 and not re.search(r"https?://|@|\|", line):
            break
    return start


def _count_legal_phrases(text: str) -> int:
    return sum(bool(phrase.search(text)) for phrase in _LEGAL_PHRASES)


def _is_legal_notice(paragraph: str) -> bool:
    """Tells a legal notice from a remark that shares a phrase with one: a notice has several."""
    text = " ".join(paragraph.split())
    if _BANNER.match(text):
        return True
    if not _THIS_MAIL.search(text):
        return "recipient" in text and _count_legal_phrases(text) >= 4
    is_labelled = bool(re.match(r"\W*(?:CAUTION|NOTICE|DISCLAIMER|CONFIDENTIAL)", text, re.I))
    return _count_legal_phrases(text) + is_labelled >= 3


def _without_run_on_notice(paragraph: str) -> str:
    """Cuts off a notice, under a label or a ruler, that stands right below a remark."""
    label = re.search(r"\n(?:[A-Z][A-Z ]{4,40}:|\S{0,2}[*=_-]{5})", paragraph)
    if label and _is_legal_notice(paragraph[label.start() :]):
        return paragraph[: label.start()]
    return paragraph


def _is_short_notice(paragraph: str) -> bool:
    """Tells whether a paragraph is one plain legal sentence about the mail itself."""
    text = " ".join(paragraph.split())
    subject = _THIS_MAIL.match(text)
    return bool(subject and subject["mail"] and "," not in text and _count_legal_phrases(text))


def _is_signed_name(line: str, speaker: str, stands_apart: bool) -> bool:
    """Tells whether a line is the speaker's name: after a gap, also "-ana" or initials."""
    names = re.findall(r"\w+", speaker.casefold())
    words = re.findall(r"\w+", line.casefold())
    if not 0 < len(words) <= 4:
        return False
    if words[0] in names and all(word in names or len(word) < 3 for word in words):
        return True
    if not stands_apart:
        return False
    initials = "".join(name[0] for name in names)
    is_nickname = line.isalpha() and any(name[:3] == words[0][:3] for name in names)
    is_initials = line.isupper() and initials.startswith(line.casefold())
    is_dashed = bool(re.fullmatch(r"[-~/]+[A-Za-z]+", line))
    return is_nickname or is_initials or is_dashed
