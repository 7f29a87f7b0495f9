"""Decodes the text of a message: its parts, charsets, flowed lines and HTML."""

import re
from email.message import Message

from bs4 import BeautifulSoup, UnicodeDammit
from markdownify import MarkdownConverter


def decode(raw: bytes, charset: str | None = None) -> str:
    """Returns bytes as text, in the stated charset if that works, else UTF-8 or Windows-1252."""
    if not raw:
        return ""
    stated = [charset] if charset else []
    text = UnicodeDammit(raw, stated, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    # Some codecs, such as UTF-7, can yield halves of surrogate pairs, which nothing can store.
    return (text or "").encode(errors="replace").decode()


def text_part(message: Message, content_type: str) -> str:
    """Returns the first part of a type that holds text and is no attachment, or ""."""
    if message.get_content_disposition() == "attachment":
        return ""
    if message.get_content_maintype() == "multipart" and message.is_multipart():
        for part in message.get_payload():
            if isinstance(part, Message):
                text = text_part(part, content_type)
                if text.strip():
                    return text
        return ""
    payload = message.get_payload(decode=True)
    if not isinstance(payload, bytes) or _content_type(message, payload) != content_type:
        return ""
    parameters = str(message.get("content-type", "")).lower().replace('"', "")
    charset = re.search(r"charset=([\w-]+)", parameters)
    text = decode(payload, charset[1] if charset else None)
    if "format=flowed" in parameters:
        return _unflow(text, deletes_space="delsp=yes" in parameters)
    return text


def _content_type(message: Message, payload: bytes) -> str:
    """Returns the type of a part. A saved copy may say "multipart" and hold one text alone."""
    if message.get_content_maintype() != "multipart":
        return message.get_content_type()
    if re.match(rb"\s*<(?:!doctype|html|body|div|p)[\s>]", payload, re.IGNORECASE):
        return "text/html"
    return "text/plain"


def _unflow(text: str, deletes_space: bool) -> str:
    """Joins each line that ends in a space to the next of the same depth, as RFC 3676 says."""
    lines: list[list[str]] = []
    open_depth = None
    for line in text.replace("\r\n", "\n").split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        content = line[depth:].removeprefix(" ")
        if depth != open_depth:
            lines.append([f"{'>' * depth} ".lstrip()])
        runs_on = content.endswith(" ") and content.strip(" >+-") != ""
        if runs_on and deletes_space:
            content = content[:-1]
        lines[-1].append(content)
        open_depth = depth if runs_on else None
    return "\n".join(map("".join, lines))


def html_to_text(html: str) -> str:
    """Returns an HTML part as Markdown, with `>` for each `<blockquote>`."""
    if not html:
        return ""
    converter = MarkdownConverter(escape_asterisks=False, escape_underscores=False)
    soup = BeautifulSoup(html, "html.parser")
    for tag in soup.find_all(["head", "style", "script"]):
        tag.decompose()
    for tag in soup.find_all(["pre", "a"]):
        if tag.name == "pre":
            tag.name = "div"  # Mail programs wrap whole messages in it.
        elif tag.get_text().strip() in str(tag.get("href")):
            tag.unwrap()
    return re.sub(r"(?m)  $", "", converter.convert_soup(soup).replace("\xa0", " "))
