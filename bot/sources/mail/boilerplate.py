"""Takes what is no remark out of a mail's text: greeting, sign-off, tags and legal notices."""

import re

from bot.text.mail_history import GREETING, is_app_footer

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


def strip_boilerplate(lines: list[str], speaker: str | None) -> str:
    """Joins the lines without greeting, sign-off, tags, "[snip]", advertisements and notices."""
    kept = []
    for line in lines:
        if not (_TAG.match(line) or _SNIP.match(line.strip()) or is_app_footer(line)):
            kept.append(line)
    paragraphs = re.split(r"\n{2,}", "\n".join(kept).strip("\n"))
    if len(paragraphs) > 1 and _is_short_notice(paragraphs[-1]):
        paragraphs.pop()
    paragraphs = [paragraph for paragraph in paragraphs if not _is_small_print(paragraph)]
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


def _is_small_print(paragraph: str) -> bool:
    """Tells a legal notice from a remark that shares a phrase with one: a notice has several."""
    text = " ".join(paragraph.split())
    if _BANNER.match(text):
        return True
    if not _THIS_MAIL.search(text):
        return "recipient" in text and _count_legal_phrases(text) >= 4
    is_labelled = bool(re.match(r"\W*(?:CAUTION|NOTICE|DISCLAIMER|CONFIDENTIAL)", text, re.I))
    return _count_legal_phrases(text) + is_labelled >= 3


def _is_short_notice(paragraph: str) -> bool:
    """Tells whether a paragraph is one plain legal sentence about the mail itself."""
    text = " ".join(paragraph.split())
    subject = _THIS_MAIL.match(text)
    return bool(subject and subject["mail"] and "," not in text and _count_legal_phrases(text))


def _is_signed_name(line: str, speaker: str, stands_apart: bool) -> bool:
    """Tells whether a line is the speaker's name. One apart may be "-ana", "Dave" or initials."""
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
