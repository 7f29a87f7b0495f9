"""Reads GitLab's mail about a merge request: one note, or a whole review."""

import re
from functools import partial
from itertools import takewhile

from bot import links
from bot.models import Comment, Review
from bot.sources.mail import banners, html_text, wrapped_links
from bot.sources.mail.github import has_own_words
from bot.sources.mail.message import Mail

_FOOTER = re.compile(
    r"^(?:-{2,3}\n{1,3})?(?:(?:Reply to this email directly or v|V)iew it on GitLab: "
    r"(?P<url>http\S+)(?:\s*You're receiving)?|You're receiving this email because)",
    re.MULTILINE,
)
_HTML_FOOTER = re.compile(
    r"^(?:—\s+)?(?:Reply to this email directly or\s+)?\[[vV]iew it on GitLab\]\((\S+?)\)(?s:.*)",
    re.MULTILINE,
)
_MESSAGE_ID = re.compile(r"<(?:(?P<note>note_\d+)|[^@]*)@(?P<host>[\w.-]+)>")
_HEADING = re.compile(
    r"(?P<name>[^>\n].{0,200}?) (?:commented on a discussion|commented|started a new discussion)"
    r"(?: on (?P<path>.{1,500}?))?:(?: (?P<url>http\S+))?$",
    re.MULTILINE,
)
_REVIEWED = re.compile(r"Merge request (?P<url>http\S+) was reviewed by .*", re.IGNORECASE)
_ENDED = re.compile(r"Merge request !\d+ was (merged|closed)", re.IGNORECASE)
_MEMBERS_ONLY = re.compile(r"\[(?:Internal note|Confidential[^\]\n]*)\]")
_SEPARATOR = re.compile(r"^ *--$", re.MULTILINE)
_DIFF_LINE = re.compile(r" +>(?: |\Z)|> [ +@-]|>\Z")
_NOTE_ANCHOR = re.compile(r"#note_\d+\Z")
_SENDER = re.compile(r"(?P<name>.*?) ?\(@(?P<handle>[\w.-]+)\)")
_TITLE = re.compile(r".*? \| (.+) \([!#]\d+\)\Z")


def read(mail: Mail) -> list[Review] | None:
    """Reads a notification that GitLab sent. Returns None for other mail."""
    if mail.is_html_only and "it on GitLab" in mail.html:
        mail = mail.with_text(_text_of(mail.html))
    is_gitlabs = any(name.startswith("x-gitlab-") for name in mail.headers)
    if not is_gitlabs and "it on GitLab: " not in mail.text:
        return None
    footers = list(_FOOTER.finditer(mail.text))
    url = ""
    if footers:
        url = footers[-1]["url"] or ""
        mail = mail.part(0, mail.text.count("\n", 0, footers[-1].start()))
    mail = mail.from_line(partial(_is_first, mail, url)) or banners.without_banners(mail)
    text = mail.text.strip()
    opening = _REVIEWED.match(text) or _HEADING.match(text)
    if not is_gitlabs and not (footers and opening):
        return None
    if opening:
        url = opening["url"] or url
    url = _link_of(mail, url)
    link = links.review_in(url)
    if not link:
        return []  # It is about an issue, a commit or a pipeline.
    title = _TITLE.match(mail.title)
    # Links from before 2020 lack the "/-" that a sync's links have.
    review_url = re.sub(r"(?:/-)?(/merge_requests/\d+)\Z", r"/-\1", link.url)
    review = Review(review_url=review_url, review_title=title[1] if title else None)
    review.project = mail.headers.get("x-gitlab-project-path")
    notes = []
    if opening and opening.re is _REVIEWED:
        notes = _split_review(text[opening.end() :])
    elif _NOTE_ANCHOR.search(url):
        notes = [text]
    elif ended := _ENDED.match(text):
        review.review_state = "merged" if ended[1] == "merged" else "closed"
        review.review_closed_at = mail.date
    comments = [_comment(mail, review, note, url) for note in notes]
    return [review, *filter(None, comments)]


def _is_first(mail: Mail, url: str, line: str) -> bool:
    """Tells whether a line is one with which GitLab begins a mail from this sender."""
    if heading := _HEADING.match(line):
        return not mail.sender or heading["name"] in mail.sender or "#note_" in line
    is_status = _ENDED.match(line) and not _NOTE_ANCHOR.search(url)
    return bool(is_status or _MEMBERS_ONLY.match(line) or _REVIEWED.match(line))


def _link_of(mail: Mail, url: str) -> str:
    """Returns the mail's link. Where a gateway has replaced it, the headers give it."""
    project = mail.headers.get("x-gitlab-project-path")
    number = mail.headers.get("x-gitlab-mergerequest-iid")
    named = _MESSAGE_ID.match(mail.headers.get("message-id", ""))
    if links.review_in(url) or not (url and project and number and named):
        wrapped_links.check_is_plain(url)
        return url
    anchor = f"#{named['note']}" if named["note"] else ""
    return f"https://{named['host']}/{project}/-/merge_requests/{number}{anchor}"


def _text_of(html: str) -> str:
    """Returns what the text part would have been, for a copy that has only HTML."""
    soup = html_text.parse(html)
    for table in soup.find_all("table"):
        if not table.table and (cells := table.find_all(class_="line_content")):
            table.name = "pre"
            table.string = "\n".join(f" > {cell.get_text().strip(chr(10))}" for cell in cells)
    is_review = bool(re.search(r"was\s+reviewed\s+by", html))
    for paragraph in soup.find_all("p"):
        words = html_text.words_of(paragraph).rstrip(": ")
        urls = [str(link["href"]) for link in paragraph.find_all("a", href=True)]
        if urls and _HEADING.match(f"{words}:"):
            url = urls[-1] if "#note_" in urls[-1] else ""
            paragraph.string = ("--\n" if is_review else "") + f"{words}: {url}"
    text = html_text.to_markdown(soup)
    text = re.sub(r"(?m)^\W*(Internal note|Confidential \w+(?: item)?)\W*$", r"[\1]", text)
    text = re.sub(r"(?m)^(Merge request)\s+\[!\d+\]\((\S+)\)\s+", r"\1 \2 ", text)
    return _HTML_FOOTER.sub(r"--\nView it on GitLab: \1\n", text)


def _split_review(text: str) -> list[str]:
    """Returns a review's notes. Its summary has no heading, and a remark may hold a `--` too."""
    notes: list[list[str]] = []
    for piece in _SEPARATOR.split(text):
        start = piece.lstrip()
        has_heading = _HEADING.match(start) or _MEMBERS_ONLY.match(start)
        if has_heading or not notes or notes[-1][-1].endswith("\n\n"):
            notes.append([])
        notes[-1].append(piece)
    return ["--".join(pieces).strip() for pieces in notes]


def _comment(mail: Mail, review: Review, note: str, url: str) -> Comment | None:
    """Converts a note, unless it is blank or for members only."""
    if _MEMBERS_ONLY.match(note) or (mail.is_html_only and _MEMBERS_ONLY.search(mail.text)):
        return None
    name, path, code = mail.sender, None, None
    heading = _HEADING.match(note)
    if heading:
        name, path = heading["name"], heading["path"]
        url = heading["url"] if links.review_in(heading["url"] or "") else url
        note = note[heading.end() :].strip("\n")
    if path:
        lines = note.split("\n")
        diff = list(takewhile(_DIFF_LINE.match, lines))
        code = "\n".join(line.lstrip()[2:] for line in diff) or None
        note = "\n".join(lines[len(diff) :])
    if not has_own_words(note.strip()):
        return None
    comment = Comment(
        **review.model_dump(),
        author=name,
        created_at=mail.date,
        path=path,
        code=code,
        body=note.strip(),
        url=url,
    )
    sender = _SENDER.fullmatch(mail.sender or "")
    if sender:
        # Imported late, so that other mail is read without loading the forges.
        from bot.forges.gitlab.payloads import User

        comment.author, comment.author_name = sender["handle"], sender["name"] or None
        comment.is_bot = User(username=sender["handle"]).is_bot
    return comment
