"""Cuts off what a company's mail gateway puts above and below a person's own text.

A forge's mail has its own first and last lines, and needs none of this. In other mail a banner is
known by its marks, its box in the HTML part, its label or rulers, or from other people's mail.
"""

import re
from collections import Counter, defaultdict
from itertools import groupby

from bs4 import Tag

from bot.sources.mail import html_text
from bot.sources.mail.message import Mail
from bot.text.mail_history import GREETING, ReplyLine, introduction_at

_EDGE_LINES = 40
_EDGE_PARAGRAPHS = 4
_LONGEST_BANNER = 1200

# Proofpoint's marks, above which it repeats the start of the mail, and Microsoft's link.
_MARKED_START, _MARKED_END = "ZjQcmQRYFpfptBannerStart", "ZjQcmQRYFpfptBannerEnd"
_MARKED_LINK = "aka.ms/LearnAboutSenderIdentification"
_COLOURED = re.compile(
    r"background(?:-color)?: ?(?!#fff(?:fff)?\b|white|transparent|none|inherit"
    r"|rgba?\((255, ?){2}255)[#\w]|border(?:-left)?:[^;]*solid",
    re.IGNORECASE,
)
_RULER = re.compile(r"[!|+]?([-=*_#~─━])\1{7,}[!|+]?\Z")
_LABEL = re.compile(r"[*_ ]*(?:[\[【⚠❗🚨]|[*!#]{3}|(?:[^\W\d_]+ ){0,3}[^\W\d_]+[* ]*[:：!！])")
_CODE = re.compile(r"`|\w_\w|\w\(|->|[{}]")
# A label alone proves nothing, since reviewers write "NOTE:" too. A banner also speaks of two
# of these: the mail, the outside, and the danger.
_TOPICS = [
    re.compile(topic, re.IGNORECASE)
    for topic in (
        r"m(?:ai|ej)l|messag|mensa[gj]e|courriel|correo|nachricht|bericht|meddel|melding|viesti"
        r"|sender|posti?a?\b|wiadomo|zpráv|письм|сообщен|メール|[邮郵]件|메일",
        r"e[xs]tern|extérieur|outside|außerhalb|ausserhalb|buiten|utanför|utenfor|udefra|ulko|fuera"
        r"|fora d|zewn|spoza|dışı|внешн|извне|[外社]部|社外|외부",
        r"phishing|(?:not|n't|never) (?:click|open) (?:\w+ ){0,2}(?:link|attachment)"
        r"|before you click|links (?:or|and) attachments",
    )
]


def without_banners(mail: Mail) -> Mail:
    """Returns a mail without the banners above its text, and the repeated notices below it."""
    mail = _without_marked(mail)
    lines = _parsed(mail)
    top, bottom = _edges(lines)
    boxed = _boxed_words(mail.html)
    start, end = 0, len(lines)
    for paragraph in top:
        text = _text(lines, paragraph)
        is_boxed = bool(boxed) and boxed.startswith(_letters(text))
        boxed = boxed.removeprefix(_letters(text))
        if _RULER.match(text):
            continue
        is_known = is_boxed or text in mail.repeated
        if not (is_known or _is_set_apart(lines, paragraph, mail.title, is_first=not start)):
            break
        if _has_own_words(lines, paragraph.stop, end):
            start = paragraph.stop
    while start and start < end and (not lines[start].text or _RULER.match(lines[start].text)):
        start += 1
    for paragraph in bottom:
        text = _text(lines, paragraph)
        is_known = text in mail.repeated or bool(_RULER.match(text) and end < len(lines))
        if not is_known or not _has_own_words(lines, start, paragraph.start):
            break
        end = paragraph.start
    return mail.part(start, end) if end - start < len(lines) else mail


def repeated_in(mails: list[Mail]) -> set[str]:
    """Returns the paragraphs with which nearly all the mail of several people begins or ends."""
    sent = Counter(mail.sender for mail in mails)
    holders: defaultdict[str, list[Mail]] = defaultdict(list)
    for mail in mails:
        lines = _parsed(mail)
        top, bottom = _edges(lines)
        for text in {_text(lines, paragraph) for paragraph in [*top, *bottom]}:
            holders[text].append(mail)
    repeated = set()
    for text, found in holders.items():
        senders = {mail.sender for mail in found}
        # The shorter a paragraph, the likelier it is that a few people wrote it alike.
        if (len(senders) - 1) * len(text.encode()) < 80:
            continue
        is_resent = len({mail.title for mail in found}) == 1 and not found[0].has_reply_prefix
        if not is_resent and len(found) >= 0.8 * sum(sent[sender] for sender in senders):
            repeated.add(text)
    return repeated


def _parsed(mail: Mail) -> list[ReplyLine]:
    return [ReplyLine.parse(line) for line in mail.text.split("\n")]


def _text(lines: list[ReplyLine], paragraph: range) -> str:
    return " ".join(" ".join(lines[number].text for number in paragraph).split())


def _letters(text: str) -> str:
    """Returns what a text has in common with its copy in HTML."""
    return re.sub(r"https?://\S+|[\W_]", "", text)


def _edges(lines: list[ReplyLine]) -> tuple[list[range], list[range]]:
    """Returns the outermost paragraphs above and below all quotation, from the outside in."""
    top, bottom = [], []
    for number in range(min(len(lines), _EDGE_LINES)):
        if lines[number].depth or introduction_at(lines, number):
            break
        top.append(number)
    for number in reversed(range(len(lines))[-_EDGE_LINES:]):
        if lines[number].depth:
            break
        bottom.append(number)
    return _paragraphs(lines, top), _paragraphs(lines, bottom)


def _paragraphs(lines: list[ReplyLine], numbers: list[int]) -> list[range]:
    """Groups lines into paragraphs. A ruler is one by itself."""
    runs = groupby(numbers, lambda n: bool(_RULER.match(lines[n].text)) if lines[n].text else None)
    filled = [list(run) for is_ruler, run in runs if is_ruler is not None]
    return [range(min(run), max(run) + 1) for run in filled[:_EDGE_PARAGRAPHS]]


def _has_own_words(lines: list[ReplyLine], start: int, end: int) -> bool:
    """Tells whether the sender says anything between two lines. No mail is all banner."""
    number = start
    while number < end and lines[number].raw != "--":
        line = lines[number]
        introduction = None if line.depth else introduction_at(lines, number)
        if introduction and introduction.is_history_unmarked and introduction.is_header_block:
            break
        is_frame = introduction or line.depth or GREETING.match(line.text)
        if not is_frame and re.search(r"\w", line.text):
            return True
        number = introduction.end if introduction else number + 1
    return False


def _is_set_apart(lines: list[ReplyLine], paragraph: range, title: str, is_first: bool) -> bool:
    """Tells whether a paragraph stands apart from the reply, and is about the mail alone."""
    text = _text(lines, paragraph)
    if len(text) > _LONGEST_BANNER or _CODE.search(re.sub(r"https?://\S+", "", text)):
        return False
    subject = set(re.findall(r"\w{5,}", title.casefold()))
    if len(subject & set(re.findall(r"\w{5,}", text.casefold()))) > 1:
        return False
    topics = [bool(topic.search(text)) for topic in _TOPICS]
    above, below = lines[: paragraph.start][-1:], lines[paragraph.stop :][:_EDGE_LINES]
    words = [number for number, line in enumerate(below) if re.search(r"\w", line.text)]
    if not words:
        return False
    is_ruled_off = any(_RULER.match(line.text) for line in below[: words[0]])
    is_above_reply = bool(GREETING.match(below[words[0]].text) or introduction_at(below, words[0]))
    if is_ruled_off and above and _RULER.match(above[0].text):
        return is_above_reply or any(topics)
    is_apart = is_ruled_off or is_above_reply or (is_first and _LABEL.match(text))
    return (is_first and all(topics)) or (sum(topics) > 1 and bool(is_apart))


def _without_marked(mail: Mail) -> Mail:
    """Cuts out the banners that name their gateway, also from the mail that is quoted."""
    if _MARKED_END not in mail.text and _MARKED_LINK not in mail.text:
        return mail
    kept: list[str] = []
    for _, run in groupby(map(ReplyLine.parse, mail.exact_lines), lambda line: line.depth):
        lines = list(run)
        for number, line in enumerate(lines[:_EDGE_LINES]):
            above = lines[: number + 1]
            if _MARKED_END in line.text and any(_MARKED_START in each.text for each in above):
                lines = lines[number + 1 :]
                break
        for _, paragraph in groupby(lines, lambda line: bool(line.text.strip())):
            raw = [line.raw for line in paragraph]
            marked = [number for number, line in enumerate(raw[:4]) if _MARKED_LINK in line]
            kept += raw[marked[0] + 1 :] if marked else raw
    return mail.with_text("\n".join(kept))


def _boxed_words(html: str) -> str:
    """Returns the letters in the coloured or framed box with which an HTML part opens."""
    if not re.search("background|border|bgcolor", html):
        return ""
    first = html_text.parse(html).find(string=re.compile(r"\w"))
    boxes = [tag for tag in (first.parents if first else []) if _is_box(tag)]
    if not first or not boxes or first.find_parent(["pre", "code", "blockquote"]):
        return ""
    return _letters(boxes[-1].get_text(" "))


def _is_box(tag: Tag) -> bool:
    style = str(tag.get("style", ""))
    if tag.has_attr("bgcolor"):
        style += f";background:{tag['bgcolor']}"
    is_block = tag.name in ("div", "table", "td", "p") and "monospace" not in style
    return is_block and bool(_COLOURED.search(style)) and len(tag.text) < _LONGEST_BANNER
