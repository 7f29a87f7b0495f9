"""Pull-request mail: GitHub's own notifications, and the copies that a relay posts to a list."""

import html
import re
from collections.abc import Iterator

from bot import links
from bot.models import Comment, Review
from bot.sources.mail.message import Mail
from bot.sources.mail.phabricator import CODE_RULER, SECTION_RULER

_NUMBER = re.compile(r"\s*\((?:PR )?#\d+\)\Z", re.IGNORECASE)
_VERDICT = r"(?:approved|requested changes (?:on|to)|commented on) this pull request\."
_PULL = re.compile(r"https?://\S+/pull/\d+\Z")
_RELAYED_EVENT = re.compile(r"https?://[^/\s]+/(?P<handle>\S+) (?P<event>.+)")
_RELAYED_SPEAKER = re.compile(r"(\S+) wrote:\Z")
_FOOTER = re.compile(
    r"^(?:(?:-- ?|---|—)\n)?(?:You are receiving this because.*\n)?"
    r"Reply to this email directly,? or view it on GitHub:\s*(?P<url>http\S+)",
    re.MULTILINE,
)
_OPENING = "You can view, comment on, or merge this pull request online"
_STATUS = re.compile(
    r"(?:Merged|Closed|Reopened|Assigned) #\d+|@\S+ (?:pushed \d+ commit|requested)"
)
_INLINE_LINK = re.compile(r'\b(In|On) <a href="([^"]+#(?:discussion_)?r\d+)">([^<]+)</a>:')


def _review(mail: Mail, url: str, *, tags: str = "") -> Review:
    title = _NUMBER.sub("", re.sub(tags, "", mail.title))
    link = links.review_in(url)
    name, address = (link.name, link.url) if link else (None, None)
    return Review(review=name, review_url=address, review_title=title or None)


def _comment(mail: Mail, review: Review, author: str | None, body: str, url: str) -> Comment:
    return Comment(
        **review.model_dump(),
        author=author,
        author_name=mail.sender if mail.sender != author else None,
        is_bot=(author or "").endswith("[bot]"),  # GitHub allows this ending to apps alone.
        created_at=mail.date,
        body=body.strip("\n"),
        url=url,
    )


def _says_something(body: str) -> bool:
    return any(line.strip() and not line.startswith(">") for line in body.split("\n"))


def read_relayed(mail: Mail) -> list[Review] | None:
    lines = mail.text.strip().split("\n")
    event = _RELAYED_EVENT.match(lines[0])
    last_word = lines[0].rpartition(" ")[2]
    url = last_word if event and _PULL.match(last_word) else lines[-1]
    if not _PULL.match(url):
        return None
    review = _review(mail, url)
    rest = lines[1 : -1 if lines[-1] == url else None]
    code = None
    if event and not re.match(rf"{_VERDICT}|commented:", event["event"]):
        if event["event"].startswith("created"):
            summary = re.split(r"(?m)^>?From [0-9a-f]{40} ", "\n".join(rest))[0]
            review.review_author = event["handle"]
            review.review_description = summary.strip() or None
        return [review]
    if event:
        author = event["handle"]
    else:
        if lines[0] == SECTION_RULER and CODE_RULER in rest:
            ruler = rest.index(CODE_RULER)
            code, rest = "\n".join(rest[:ruler]).strip("\n") or None, rest[ruler + 1 :]
        else:
            rest = [lines[0], *rest]
        speaker = _RELAYED_SPEAKER.match(rest[0]) if rest else None
        if not speaker or (len(rest) > 1 and rest[1]):
            return None
        author, rest = speaker[1], rest[1:]
    body = "\n".join(rest)
    if not _says_something(body) or re.match(r"\s*<!--[A-Z ]*PR SUMMARY COMMENT-->", body):
        return [review]
    comment = _comment(mail, review, author, body, url)
    comment.code = code
    return [comment]


def read_notification(mail: Mail) -> list[Review] | None:
    footer = _FOOTER.search(mail.text)
    if not footer:
        return None
    text, url = mail.text[: footer.start()].strip("\n"), footer["url"]
    if "/pull/" not in url:
        return None
    review = _review(mail, url, tags=r"^\[[^\]/]+/[^\]]+\] ")
    author = mail.headers.get("x-github-sender")
    if _OPENING in text:
        review.review_author = author
        review.review_description = text.partition(_OPENING)[0].strip() or None
        return [review]
    if "#event-" in url or ("#" not in url and _STATUS.match(text)) or "/files/" in url:
        if ended := re.match(r"(Merged|Closed) #\d+", text):
            review.review_state = "merged" if ended[1] == "Merged" else "closed"
            review.review_closed_at = mail.date
        return [review]
    opening = re.match(rf"@?(\S+) (?:({_VERDICT})|left a comment \(\S+\)) *(?:\n|\Z)", text)
    if opening:
        author, text = author or opening[1], text[opening.end() :]
    has_inlines = bool(opening and opening[2]) or "#discussion_r" in url
    general, *inlines = _inlines(text.split("\n")) if has_inlines else [(None, None, text)]
    places = [
        (html.unescape(link), html.unescape(path))
        for _, link, path in _INLINE_LINK.findall(mail.html)
    ]
    if len(places) != len(inlines):
        places = [(url, path or "") for path, _, _ in inlines]
    records = [review]
    for (_, code, body), (link, path) in zip(
        [general, *inlines], [(url, ""), *places], strict=True
    ):
        if _says_something(body):
            comment = _comment(mail, review, author or mail.sender, body, link)
            comment.path, comment.code = path or None, code
            records.append(comment)
    return records


def _inlines(lines: list[str]) -> Iterator[tuple[str | None, str | None, str]]:
    """Path, code and remark: first of the general comment, then of each inline one."""
    path, code, remark = None, None, list[str]()
    number = 0
    while number < len(lines):
        opens_paragraph = not (number and lines[number - 1].strip())
        whole_file = opens_paragraph and re.fullmatch(r"On (\S*[./]\S+):", lines[number])
        end = _hunk_end(lines, number) if opens_paragraph else number
        if whole_file or end > number:
            yield path, code, "\n".join(remark)
            path, remark = whole_file[1] if whole_file else None, []
            code = "\n".join(lines[number:end])[2:] or None
        else:
            remark.append(lines[number])
        number = max(end, number + 1)
    yield path, code, "\n".join(remark)


def _hunk_end(lines: list[str], start: int) -> int:
    """Where the hunk at `start` ends. Only its first line has "> "; a quotation's all do."""
    if lines[start][:2] not in ("> ", ">") or lines[start][2:3] not in ("", " ", "+", "-", "@"):
        return start
    end = start + 1
    while end < len(lines):
        # A saved copy may have lost the one space of an empty line of context.
        below = lines[end + 1] if end + 1 < len(lines) else ""
        is_inside = not lines[end] and re.match(r"\+(?!1\b)|[ -][ \t]", below)
        if not (lines[end][:1] in (" ", "+", "-") or is_inside):
            break
        end += 1
    stands_alone = re.match(r"> (?:@@ -\d|\+(?!1\b)|-[^ ]|-  )", lines[start])
    is_quotation = end < len(lines) and lines[end].startswith(">")
    return end if (end > start + 1 or stands_alone) and not is_quotation else start
