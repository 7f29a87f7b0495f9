"""Stores a written guide from a file."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bot import limits, links
from bot.errors import PrecedentError, UsageError
from bot.jobs.ingest import Report
from bot.knowledge.session import Session
from bot.text.guides import decode_guide, passages_of
from bot.text.spans import printable

_PAGES = (".html", ".htm")


def ingest_guide(
    session: Session,
    paths: Sequence[str | os.PathLike[str]],
    url: str,
    project: str | None,
    channels: tuple[str, ...],
) -> Report:
    """Stores one file under its link. It gets no date: a file's own is only that of a copy."""
    if len(paths) != 1:
        raise UsageError("A link belongs to one guide. Name one file.")
    path, url = Path(paths[0]), url.strip()
    if not (links.host_of(url) and links.is_linkable(url) and printable(url) == url):
        raise UsageError("A guide's link must be a web address, with its https://.")
    text = _read(path)
    with session.transaction():
        home = session.guides.project_for(url, project, channels)
        outcome = session.guides.put(home, printable(path.name), url, text)
    return Report(
        source=home.name,
        guides=Counter([outcome]),
        restricted=[home.name] if home.channels else [],
        hidden=[home.name] if home.is_hidden else [],
    )


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            text = decode_guide(file.read(limits.GUIDE_BYTES + 1))
    except OSError as error:
        raise PrecedentError(f"{path}: {(error.strerror or str(error)).lower()}.") from None
    except UsageError as error:
        raise PrecedentError(f"{path} {error}.") from None
    if path.suffix.lower() in _PAGES or not passages_of(path.name, text):
        raise PrecedentError(f"{path} has no Markdown or plain text to quote.")
    return text
