"""Finds the earlier mail in a reply, and what a mail program adds to it.

Both the mail reader and `segments` use this. Attributions and header blocks
are known by their dates, times and addresses, so that they are found in any language.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

WROTE = (
    r"wrote|writes|said|schrieb|schreef|skrev|a écrit|escribió|ha scritto|escreveu|kirjoitti"
    r"|napisał\S*|pisze|napsal\S*|пишет|写道|寫道"
)
ATTRIBUTION_OPENER = re.compile(
    r"(?:-+ )?(?:On|Am|Le|El|Il|Em|Op|Den|Dne|W dniu|At) .*\d|在 ?\d|\d{4}[-/年]|\* "
    r"|Excerpts from |Quoting |In message"
)
GREETING = re.compile(
    r"(?i:hi|hello|hey|dear|hallo|greetings|good (?:morning|day))\b"
    r"(?:[ ,]+[\w.'@&/-]+){0,4} ?[,!:.]*\Z|[A-Z][a-z]+,\Z"
)

_QUOTE_PREFIX = re.compile(r"(?: {0,2}>)+ ?")
_DIRECTION_CONTROLS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_LONGEST_LINE = 300
_ATTRIBUTION_LINES = 3
_HEADER_LINES = 40
_SIGNATURE_LINES = 15

# GitHub hides an address as ***@***.***, and list archives spell the sign out.
_ADDRESS = re.compile(r"(?<![\w.+*=-])[\w.+*=-]+(?:@[\w*-]*[.>][\w.*-]*| at [\w.-]+>)")
_TIME = re.compile(r"(?<![\d.:])[0-2]?\d ?[:.h时時시] ?[0-5]\d(?!\d|\.\d{4})")
_DATE = re.compile(r"(?<![\d#])(?:(?:19|20|25)\d\d|\d\d?([./-]) ?\d\d?\1 ?\d\d)(?!\d)")
_WORD = re.compile(r"[^\W\d_]{2,}")
_VERB = re.compile(rf"(?:\b|(?=[写寫]))(?:{WROTE})\b", re.IGNORECASE)
_WORDED_ATTRIBUTION = re.compile(
    rf".*(?:\b|(?=[写寫]))(?:{WROTE})(?:\b[^:]{{0,90}}(?::\d\d[^:]{{0,20}}){{0,2}})? ?[:：.]*\Z"
    r"|(?:Quoting|Excerpts from) .*[):]\Z|.*<[^\s<>@]+(?:@| at )[^\s<>]+>.*:\Z",
    re.IGNORECASE,
)
_BETWEEN_DASHES = re.compile(r"[-—–]{2,}+ ?(.*[^-—–])[-—–]{2,}")
_BRACKETED_ADDRESS = re.compile(r"[<(\[] ?[^\s<>()@]+(?:@| at )[^\s<>()]+ ?[>)\]]")
_RUN_ON_ATTRIBUTION = re.compile(rf"(.*?@\S* (?:{WROTE}) ?:) \S")

_FIELD = re.compile(r"\s*\**([^\W\d_]+(?:[ -][^\W\d_]+){0,2})\**\s?[:：](?!//)\**\s*(.*)")
_ENGLISH_HEADERS = re.compile(
    r"\**From:.*\n\**(?:Sent|Date|Subject):|[^<\n]*<\S+@\S+> ?\n\d+/\d+/\d+ \d+:\d\d"
)
_SUBJECT = re.compile(r"\w{1,6} ?[:：] ?\S|\[")
_RULE = re.compile(r"\s*(?:[-_]{8,}|[-‐]{2,}[^-‐]{4,40}[-‐]{2,})\Z")
_ORIGINAL_MESSAGE = re.compile(
    r"-{2,} ?(?:Original Message|Forwarded|Replied Message|Ursprüngliche|Original Nach)", re.I
)
_COMMIT = re.compile(r"(?:From|commit) [0-9a-f]{7,40}\b")
_NOTIFICATION_FOOTER = re.compile(r"Reply to this email directly|You are receiving this because")

_MAIL_APP = (
    r"iPhone|iPad|Android|Outlook|Samsung|Galaxy|BlackBerry|Huawei|Xiaomi|Pixel|Xperia|Yahoo|Gmail"
    r"|Proton|BlueMail|TypeApp|Thunderbird|Superhuman|Windows|Mail\b|phone\b|mobile\b|tablet\b"
)
_SENT = (
    r"sent (?:from|with|via|using)|gesendet|envoyé|enviado|inviato|verzonden|verstuurd|sendt"
    r"|skickat|lähetetty|wysłan[eo]|odesl[aá]n[oé]|trimis|küldve|gönderildi|dikirim|отправлено"
    r"|надіслано|发自|发送|傳送|送信|보냄"
)
_APP_FOOTER = re.compile(
    rf"(?:{_SENT}).{{0,50}}(?:{_MAIL_APP})[^\s,]*(?: [^\s,]+){{0,3}}(?:[.,] .*(?:brevity|typos).*)?"
    rf"|.{{0,20}}(?:{_MAIL_APP}).{{0,25}}(?:{_SENT})\.?"
    r"|(?:\S+ ?)?Outlook (?:\S{1,5} )?(?:iOS|Android|Mac)(?: \S+)?"
    r"|Get (?:BlueMail|TypeApp) .{0,20}",
    re.IGNORECASE,
)
_LINK = re.compile(r" ?[<(]https?://[^\s<>()]*[>)]|[\[\]]")
_APP_NAME = re.compile(_MAIL_APP.lower())
# Every introduction has one of these, and most comments have none. Each is quick to look for.
_HINTS = [
    re.compile(r"@(?<=[\w*]@)"),
    re.compile(r"(?:19|20|25)\d\d\b"),
    re.compile(r"[./-] ?\d\d?[./-] ?\d\d\b"),
    re.compile(r"-- ?[A-Z]"),
]


@dataclass
class ReplyLine:
    """One line of a reply: its depth of quotation, and its text with and without `>`."""

    depth: int
    text: str
    raw: str

    @classmethod
    def parse(cls, raw: str) -> "ReplyLine":
        """Splits the quote prefix off a line."""
        prefix = _QUOTE_PREFIX.match(raw)
        if not prefix:
            return cls(0, raw, raw)
        return cls(prefix[0].count(">"), raw[prefix.end() :], raw)


@dataclass(frozen=True)
class Introduction:
    """The lines that introduce an earlier mail: an attribution or a block of headers."""

    end: int  # The number of the first line below it.
    sender: str  # The text that names the earlier mail's sender.
    is_certain: bool  # False for a bare "Ana wrote:", which people also type themselves.
    is_history_unmarked: bool  # The earlier mail follows without `>`.
    is_header_block: bool = False


def introduction_at(lines: list[ReplyLine], start: int) -> Introduction | None:
    """Returns the introduction that begins at a line, if one does."""
    if not lines[start].text:
        return None
    return _header_block(lines, start) or _attribution(lines, start)


def is_app_footer(text: str) -> bool:
    """Tells whether a line is a mail program's advertisement, such as "Sent from my phone"."""
    if len(text) > _LONGEST_LINE or not _APP_NAME.search(text.lower()):
        return False
    return bool(_APP_FOOTER.fullmatch(_LINK.sub("", text).strip()))


def may_be_mailed(body: str) -> bool:
    """Tells quickly whether `history_lines` could find anything in a comment."""
    if any(hint.search(body) for hint in _HINTS):
        return True
    return is_app_footer(body.rstrip().rpartition("\n")[2])


def history_lines(raw_lines: list[str], code: Collection[int] = ()) -> set[int]:
    """Returns the numbers of a comment's lines that its author's mail program put there.

    These are introductions, unmarked history, the signature and the program's advertisement.
    Lines with `>` are known as quotations already, and are left out. Lines in `code` start nothing.
    """
    lines = [ReplyLine.parse(raw.rstrip()) for raw in raw_lines]
    found: set[int] = set()
    is_mailed = False
    for number, line in enumerate(lines):
        if number in code or number in found or (line.depth and is_mailed):
            continue
        introduction = introduction_at(lines, number)
        if not introduction or not introduction.is_certain or _is_commit_header(lines, number):
            continue
        if line.depth and introduction.is_header_block:
            continue
        is_mailed = True
        if line.depth:
            continue
        if introduction.is_history_unmarked:
            found.update(range(number, len(lines)))
            break
        found.update(range(number, introduction.end))
    own = []
    for number, line in enumerate(lines):
        if line.text and not line.depth and number not in found and number not in code:
            own.append(number)
    if is_mailed:
        found.update(_signature(lines, own))
    last = max(set(own) - found, default=None)
    if last is not None and is_app_footer(lines[last].text):
        found.add(last)
    return found


def _signature(lines: list[ReplyLine], own: list[int]) -> list[int]:
    """Returns the author's last few lines from a `--` on, if no quotation stands between them."""
    last = own[-_SIGNATURE_LINES:]
    for place, number in enumerate(last):
        if lines[number].text == "--" and not any(line.depth for line in lines[number : last[-1]]):
            return last[place:]
    return []


def _is_commit_header(lines: list[ReplyLine], start: int) -> bool:
    return start > 0 and bool(_COMMIT.match(lines[start - 1].text))


def _header_block(lines: list[ReplyLine], start: int) -> Introduction | None:
    """Finds headers as Outlook writes them, with the rule that may stand above them."""
    depth = lines[start].depth
    is_announced = bool(_ORIGINAL_MESSAGE.match(lines[start].text))
    first = start
    if is_announced or _RULE.match(lines[start].text):
        first += 1
        if first + 1 < len(lines) and not lines[first].text and _FIELD.match(lines[first + 1].text):
            first += 1
    elif not _FIELD.match(lines[start].text[:_LONGEST_LINE]) and "<" not in lines[start].text:
        return None
    block = []
    for line in lines[first : first + _HEADER_LINES]:
        if not line.text or line.depth != depth:
            break
        block.append(_DIRECTION_CONTROLS.sub("", line.text[:_LONGEST_LINE]))
    is_english = bool(_ENGLISH_HEADERS.match("\n".join(block[:2])))
    is_foreign = _are_headers(block, first > start) and not _is_commit_header(lines, start)
    if not (is_announced or is_english or is_foreign):
        return None
    end = first + len(block)
    senders = [text.partition(":")[2] for text in block if text.startswith("From:")]
    if not senders and block and (field := _FIELD.match(block[0])):
        senders = [field[2]]
    is_dated = any(_DATE.search(text) or _ADDRESS.search(text) for text in block)
    is_titled = is_announced and "--" in lines[start].text.lstrip("-")
    return Introduction(
        end,
        sender=next(iter(senders), ""),
        is_certain=is_titled or is_dated,
        is_history_unmarked=not _is_quoted_below(lines, end, depth),
        is_header_block=True,
    )


def _are_headers(block: list[str], is_under_rule: bool) -> bool:
    """Tells whether lines of `label: value` give a sender, a date and a subject or recipient."""
    fields = [_FIELD.match(text) for text in block]
    if len(fields) < 3 or not fields[0] or "-" in fields[0][1]:
        return False
    sender, *values = [field[2] for field in fields if field]
    dates = [value for value in values if _DATE.search(value) and _TIME.search(value)]
    if len(values) < 2 or len(dates) != 1:
        return False
    has_subject = any(_SUBJECT.match(value) for value in values if value not in dates)
    has_recipient = any(_ADDRESS.search(value) for value in values)
    # A remark may end in a line such as "Note: ..." right above the real headers.
    is_below_remark = bool(_ADDRESS.search(values[0])) and values[1] in dates and len(values) > 3
    if _ADDRESS.search(sender):
        return len(values) > 2 or has_subject or has_recipient or is_under_rule
    is_name = 0 < len(sender.split()) <= 4 and not is_below_remark
    return is_name and len(values) > 2 and (has_subject or has_recipient or is_under_rule)


def _attribution(lines: list[ReplyLine], start: int) -> Introduction | None:
    """Finds a sentence such as "On Monday, Ana wrote:", which may be wrapped."""
    depth = lines[start].depth
    run_on = _RUN_ON_ATTRIBUTION.match(lines[start].text[:_LONGEST_LINE])
    if run_on and _has_date_and_sender(run_on[1]):
        return Introduction(start + 1, run_on[1], is_certain=True, is_history_unmarked=False)
    for end, text in enumerate(_unwrapped(lines, start), start + 1):
        if dashed := _BETWEEN_DASHES.fullmatch(text):
            text = f"{dashed[1].rstrip(' :：')}:"  # The dashes stand for the colon.
        if not _WORDED_ATTRIBUTION.match(text) and not _has_date_and_sender(text):
            continue
        is_quoted_below = _is_quoted_below(lines, end, depth)
        has_colon = text.endswith((":", "："))
        has_opener = bool(ATTRIBUTION_OPENER.match(text))
        is_signed = has_opener or bool(_BRACKETED_ADDRESS.search(text))
        is_machine_made = _has_date_and_sender(text) or _is_addressed(text)
        if dashed and _VERB.search(text) and _count_lower_case(_WORD.findall(text)) == 1:
            is_machine_made = True  # Some phones write no more than the name and the verb.
        is_short = has_colon and len(text.split()) <= 5
        if is_quoted_below and (is_machine_made or is_signed or is_short):
            is_dated = has_opener and bool(_DATE.search(text)) and not text.startswith("* ")
            return Introduction(end, text, is_machine_made or is_dated, is_history_unmarked=False)
        if has_colon and is_machine_made:
            return Introduction(end, text, True, _is_history_unmarked(lines, start, end))
        if has_colon and has_opener and _DATE.search(text):
            return Introduction(end, text, is_certain=False, is_history_unmarked=False)
    return None


def _unwrapped(lines: list[ReplyLine], start: int) -> list[str]:
    """Returns a line alone, and then joined with each further line that may continue it."""
    if len(lines[start].text) > _LONGEST_LINE:
        return []
    depth = lines[start].depth
    text = _DIRECTION_CONTROLS.sub("", lines[start].text).strip()
    joined = [text]
    if not (ATTRIBUTION_OPENER.match(text) or _DATE.search(text) or _ADDRESS.search(text)):
        return joined
    for line in lines[start + 1 : start + _ATTRIBUTION_LINES]:
        more = _DIRECTION_CONTROLS.sub("", line.text).strip()
        if len(more) > _LONGEST_LINE:
            break
        if line.depth == depth + 1 and re.search(r"(?:<[^<>]*|@\*{3}\.\*{3})\Z", text):
            text = f"{text}> {more}".strip()  # The address's closing bracket was wrapped.
        elif line.depth == depth and more and not _begins_anew(text, more):
            text = f"{text} {more}"
        else:
            break
        joined.append(text)
    return joined


def _begins_anew(text: str, more: str) -> bool:
    """Tells whether `more` is an attribution of its own, below a last line of the remark."""
    if not _DATE.search(more):
        return False
    return bool(_DATE.search(text) or ATTRIBUTION_OPENER.match(more) or _ADDRESS.search(more))


def _has_date_and_sender(text: str) -> bool:
    """Tells whether a sentence holds a date, a time and a person, and little else."""
    if not text.endswith((":", "：")):
        return False
    date = _DATE.search(text)
    if not date:
        return False
    time = _TIME.search(text[: date.start()] + " " * len(date[0]) + text[date.end() :])
    address = _ADDRESS.search(text)
    facts = [fact for fact in (date, time, address) if fact]
    before = _WORD.findall(text[: min(fact.start() for fact in facts)])
    after = _WORD.findall(text[max(fact.end() for fact in facts) :])
    if time and address:
        return len(before) <= 7 and len(after) <= 5
    if not (time or address) or _count_lower_case(before) > 4:
        return False
    if address:
        return _count_lower_case(after) <= 2 and _has_day(text)
    if _VERB.search(text):
        return _count_lower_case(after) <= 4 and _count_lower_case(before) <= 3
    # With neither an address nor a known verb, it takes a full name beside a verb.
    names = [word for word in after if word.istitle()]
    return len(names) >= 2 and 1 <= _count_lower_case(after) <= 2 and len(before) <= 3


def _is_addressed(text: str) -> bool:
    """Tells whether a sentence is no more than "Ana <address> wrote:"."""
    address = _ADDRESS.search(text)
    if not address:
        return False
    rest = text[address.end() :].strip(" >)]:：")
    before = _WORD.findall(text[: address.start()])
    return bool(_VERB.fullmatch(rest)) and _count_lower_case(before) <= 3


def _has_day(text: str) -> bool:
    return bool(re.search(r"(?<!\d)[0-3]?\d(?!\d)", _ADDRESS.sub("", text)))


def _count_lower_case(words: list[str]) -> int:
    return sum(word.islower() for word in words)


def _is_quoted_below(lines: list[ReplyLine], start: int, depth: int) -> bool:
    for line in lines[start : start + _HEADER_LINES]:
        if line.text:
            return line.depth > depth
    return False


def _is_history_unmarked(lines: list[ReplyLine], start: int, end: int) -> bool:
    """Tells whether the text under an attribution is the earlier mail, and not the reply.

    People also write below an attribution: above the first quotation, or with all of it trimmed.
    """
    depth = lines[start].depth
    has_quotation = False
    is_introduced = False
    for line in lines[end : end + 200]:
        if line.depth < depth:
            break
        if line.depth == depth and _NOTIFICATION_FOOTER.match(line.text):
            return True
        if line.depth > depth and not is_introduced:
            has_quotation = True
        if line.depth == depth and _ADDRESS.search(line.text[:_LONGEST_LINE]):
            is_introduced = is_introduced or bool(_DATE.search(line.text[:_LONGEST_LINE]))
    return not has_quotation and has_words_above(lines, start)


def has_words_above(lines: list[ReplyLine], start: int) -> bool:
    """Tells whether more than a greeting stands right above a line, at its own depth."""
    for line in reversed(lines[max(0, start - _HEADER_LINES) : start]):
        if line.depth != lines[start].depth:
            return False
        text = line.text[:_LONGEST_LINE].strip()
        if text and not GREETING.match(text) and not _RULE.match(text):
            return True
    return False
