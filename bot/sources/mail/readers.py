"""Hands each mail to the reader that knows its kind."""

from collections.abc import Callable, Iterable, Iterator

from pydantic import ValidationError

from bot import limits
from bot.errors import describe_invalid
from bot.models import Comment, Review
from bot.sources.mail import banners, gerrit, github, gitlab, patch_reply, phabricator
from bot.sources.mail.message import Mail
from bot.sources.results import ReadResult, Skipped, Unreadable, UnreadableError

# Each returns None for mail that is not of its kind.
_READERS: list[Callable[[Mail], list[Review] | None]] = [
    github.read_apache,
    gerrit.read,
    gitlab.read,
    github.read_notification,
    github.read_relayed,
    phabricator.read,
    patch_reply.read,
]
_COMPARED_MAILS = 200
_COMPARED_CHARACTERS = 16 * limits.MEGABYTE


def read_mails(found: Iterable[Mail | ReadResult], project: str | None) -> Iterator[ReadResult]:
    """Replaces each mail with its records. Mails wait for others, to show what they repeat."""
    repeated: set[str] = set()
    for batch in _batches(found):
        mails = [each for each in batch if isinstance(each, Mail)]
        if mails:
            repeated |= banners.repeated_in(mails)
        for each in batch:
            if isinstance(each, Mail):
                each.repeated = repeated
                yield from _read_mail(each, project)
            else:
                yield each


def _batches(found: Iterable[Mail | ReadResult]) -> Iterator[list[Mail | ReadResult]]:
    """Yields runs that begin with a mail, and anything else by itself."""
    batch: list[Mail | ReadResult] = []
    size = 0
    for each in found:
        batch.append(each)
        if isinstance(each, Mail):
            size += len(each.text) + len(each.html)
        is_full = len(batch) >= _COMPARED_MAILS or size >= _COMPARED_CHARACTERS
        if is_full or not isinstance(batch[0], Mail):
            yield batch
            batch, size = [], 0
    yield batch


def _read_mail(mail: Mail, project: str | None) -> list[ReadResult]:
    """Returns the records of the first reader that knows this kind of mail."""
    for read in _READERS:
        try:
            records = read(mail)
        except UnreadableError as error:
            return [Unreadable(mail.where, str(error))]
        except ValidationError as error:
            return [Unreadable(mail.where, describe_invalid(error))]
        except RecursionError:
            return [Unreadable(mail.where, "has parts or HTML nested too deeply")]
        if records is not None:
            found: list[ReadResult] = [
                record.fill_location(project, mail.list_name) for record in records
            ]
            if not any(isinstance(record, Comment) for record in records):
                found.append(Skipped("a patch, a status notice or a bare sign-off"))
            return found
    return [Skipped("mail that is not about a review")]
