"""The one object through which the command line, the bot and other programs use Precedent."""

import os
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from bot import ingesting
from bot.answers import answering, exchange
from bot.answers.question import read_question
from bot.errors import NotFoundError, PrecedentError, UsageError
from bot.ingesting import Report
from bot.knowledge import (
    erasure,
    following,
    forgetting,
    overview,
    rebuilding,
    records,
    restrictions,
    undo,
    vectors,
)
from bot.knowledge.catalog import Catalog
from bot.knowledge.database import Database
from bot.knowledge.encoder import Encoder, ModelUnavailableError
from bot.knowledge.projects import Projects
from bot.knowledge.view import View
from bot.models import (
    Answer,
    Comment,
    ForgetTarget,
    ProjectStatus,
    Question,
    Removal,
    SourceStatus,
    Status,
    check_channel,
)
from bot.progress import Progress
from bot.redaction import redact_link
from bot.settings import Settings, load_settings

_MODEL_RETRY_SECONDS = 600


class Precedent:
    """An open knowledge base. Threads may share one to ask; they take turns."""

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        create: bool = False,
        settings: Settings | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.settings = settings or load_settings()
        self.progress = progress or Progress()
        self.db = Database(
            Path(path or self.settings.precedent_db), create=create, warn=self.progress.warn
        )
        self._turn = threading.RLock()
        self._catalog = Catalog()
        self._sketches = vectors.Sketches()
        self._encoder: Encoder | None = None
        self._next_model_attempt = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._turn:
            self.db.close()

    def ingest(
        self,
        *paths: str | os.PathLike[str],
        project: str | None = None,
        channels: str | Sequence[str] = (),
    ) -> Report:
        """Stores files and folders. On return they can be found by words and by meaning.

        `project` is for comments whose link names no repository. With `channels`, every project
        that the files name is restricted to them before any of its comments can be read.
        """
        with self._changing():
            files = map(Path, paths)
            report = ingesting.ingest(self.db, files, project, self.progress, _channels(channels))
        self.embed()
        return report

    def add(
        self,
        comments: Iterable[Comment],
        *,
        project: str | None = None,
        channels: str | Sequence[str] = (),
    ) -> Report:
        """Stores comments that a program made, as `ingest` stores those from files."""
        with self._changing():
            report = ingesting.add(self.db, comments, project, _channels(channels))
        self.embed()
        return report

    def sync(
        self,
        *addresses: str,
        full: bool = False,
        channels: str | Sequence[str] = (),
        everyone: bool = False,
        longest_wait: float | None = None,
        embed: bool = True,
        skip_busy: bool = False,
    ) -> list[Report]:
        """Follows these repositories and fetches what is new; with none, all that are followed.

        Returns a report for each. One that fails has its `error` set, and stops no other.
        `channels` or `everyone` says who may read them in Slack, which a private one needs once.
        `full` fetches all again, and drops what was deleted. A rate limit that holds for more than
        `longest_wait` seconds ends that repository's run. `embed=False` leaves the vectors for
        later, and `skip_busy` passes over a repository that another process is syncing.
        """
        from bot import syncing  # Here, so that other work need not wait for httpx to load.

        audience = None
        if channels or everyone:
            audience = syncing.Audience(_channels(channels))
            if channels and everyone:
                raise UsageError("A repository is for some channels or for everyone, not both.")
            if not addresses:
                raise UsageError("Name the repository that this audience is for.")
        reports = []
        with self._changing():
            for address in addresses or following.followed(self.db):
                try:
                    report = syncing.sync(
                        self.db,
                        address,
                        self.settings,
                        self.progress,
                        full=full,
                        audience=audience,
                        longest_wait=longest_wait,
                    )
                except PrecedentError as error:
                    if isinstance(error, UsageError) and len(addresses) == 1:
                        raise
                    if skip_busy and isinstance(error, syncing.AlreadySyncingError):
                        continue
                    self.db.check_file()
                    self.progress.warn(str(error))
                    report = Report(redact_link(address), error=str(error))
                reports.append(report)
        if embed and not all(report.error for report in reports):
            self.embed()
        return reports

    def sources(self) -> list[SourceStatus]:
        """Returns the followed repositories and the dropped files, with how each one fares."""
        with self._turn, self.db.reading():
            return following.source_statuses(self.db)

    def plan_forget(
        self,
        *,
        project: str | None = None,
        review: str | None = None,
        comment: str | None = None,
        author: str | None = None,
    ) -> Removal:
        """Says what `forget` would remove, and changes nothing."""
        with self._turn:
            return forgetting.plan(self.db, ForgetTarget(project, review, comment, author))

    def forget(
        self,
        *,
        project: str | None = None,
        review: str | None = None,
        comment: str | None = None,
        author: str | None = None,
    ) -> Removal:
        """Removes a project, a review, a comment or a person's comments, and keeps them out.

        Beside a review or a comment, `project` only says which is meant. If it is interrupted,
        calling it again finishes the job.
        """
        with self._turn:
            return forgetting.forget(self.db, ForgetTarget(project, review, comment, author))

    def undo_forget(
        self,
        *,
        project: str | None = None,
        review: str | None = None,
        comment: str | None = None,
        author: str | None = None,
    ) -> None:
        """Lets in again what was forgotten. The next sync or ingest of its source restores it."""
        with self._turn:
            undo.undo(self.db, ForgetTarget(project, review, comment, author))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Takes the writer's turn, and first finishes a `forget` that was interrupted."""
        with self._turn:
            if erasure.try_to_finish(self.db):
                self.progress.warn("Finished erasing what an interrupted run had removed.")
            yield

    def embed(self) -> None:
        """Gives a vector to each remark that still lacks one."""
        with self._turn:
            if not vectors.awaiting(self.db):
                return
            encoder, problem = self.usable_encoder()
            if encoder:
                vectors.embed_awaiting(self.db, encoder, self.progress)
            else:
                reason = problem or "PRECEDENT_MODEL is none."
                self.progress.warn(f"Stored for search by words alone. {reason}")

    def reindex(self) -> None:
        """Rebuilds everything that is derived from the stored comments."""
        with self._turn:
            rebuilding.rebuild(self.db, self.progress, with_vectors=self.encoder() is not None)
            self.embed()

    def ask(
        self,
        question: str,
        limit: int = 5,
        *,
        offset: int = 0,
        projects: Collection[str] | None = None,
        as_of: int | None = None,
    ) -> Answer:
        """`projects` are those that the asker may see. `as_of` repeats an earlier answer's."""
        if limit < 1 or offset < 0:
            raise UsageError("The limit must be at least 1, and the offset at least 0.")
        question = question.encode(errors="replace").decode()
        with self.viewing(projects, as_of) as view:
            encoder, problem = self.usable_encoder()
            if encoder and vectors.are_all_awaited(self.db):
                encoder, problem = None, "Meanings are learnt by the next ingest, sync or serve."
            answer = answering.answer(question, view, encoder, limit, offset)
        if problem and answer.marks:
            answer.notice = f"{answer.notice or ''} Searched by words alone. {problem}".strip()
        return answer

    def thread(
        self, comment: str, project: str | None = None, *, projects: Collection[str] | None = None
    ) -> Answer:
        """The exchange around a comment, named by its id or its link."""
        with self.viewing(projects) as view:
            return exchange.exchange(comment, project, view)

    def understand(self, text: str, projects: Collection[str] | None = None) -> Question:
        with self.viewing(projects) as view:
            return read_question(text, view, self.encoder(), datetime.now(UTC).date())

    def export(self) -> Iterator[Comment]:
        """Yields every comment. A caller may pause, ask or write between two of them."""
        with closing(self.db.reopen()) as db:
            yield from records.every_comment(db)

    def left_out_of_export(self) -> list[str]:
        """Names what the knowledge base holds beside comments, which `export` does not carry."""
        with self._turn, self.db.reading():
            return overview.left_out_of_export(self.db)

    def status(self) -> Status:
        with self.viewing(None) as view:
            return overview.status(self.db, view)

    def holdings(self, projects: Collection[str]) -> list[ProjectStatus]:
        with self.viewing(projects) as view:
            return overview.holdings(self.db, view)

    def audiences(self) -> dict[str, str | None]:
        """Each project, with the Slack channel to whose members it is limited, if any."""
        return {name: next(iter(channels), None) for name, channels in self.restrictions().items()}

    def restrictions(self) -> dict[str, list[str]]:
        """Returns each project's Slack channels. A project with none is open to everyone."""
        with self._turn, self.db.reading():
            return restrictions.restrictions(self.db)

    def check_file(self) -> None:
        """Raises FileReplacedError if the path no longer leads to the file that was opened."""
        self.db.check_file()

    def version(self) -> int:
        """Changes whenever another process writes to the knowledge base."""
        with self._turn:
            return self.db.version()

    def restrict(self, project: str, channel: str | Sequence[str] | None) -> None:
        """Limits a project in Slack to the members of one channel, or of any of several.

        None opens it to everyone. A project may be restricted before it has any comment.
        """
        channels = _channels(channel)
        with self._turn, self.db.writing():
            is_known = bool(Projects(self.db).spellings(project))
            if not is_known and not (channels and project.strip()):
                raise NotFoundError(f"There is no project {project}.")
            restrictions.restrict(self.db, project, channels)
        if not is_known:
            self.progress.warn(
                f"There is no project {project} yet, so check the spelling. "
                "It will be restricted from its first comment."
            )

    @contextmanager
    def viewing(self, projects: Collection[str] | None, as_of: int | None = None) -> Iterator[View]:
        with self._turn, self.db.reading():
            self._catalog.catch_up(self.db)
            yield View(self.db, self._catalog, self._sketches, projects, self.settings.bots, as_of)

    def encoder(self) -> Encoder | None:
        """The model, loaded on first use. None if it is switched off or cannot be had."""
        is_due = self.settings.uses_model and time.monotonic() >= self._next_model_attempt
        if self._encoder is None and is_due:
            try:
                self._encoder = Encoder(self.settings.precedent_model)
            except ModelUnavailableError as error:
                self._next_model_attempt = time.monotonic() + _MODEL_RETRY_SECONDS
                self.progress.warn(str(error))
        return self._encoder

    def usable_encoder(self) -> tuple[Encoder | None, str | None]:
        """The model, if it suits the stored vectors; else why not, unless it is switched off."""
        encoder = self.encoder()
        if encoder and vectors.is_other_model(self.db, encoder):
            return None, "The model has changed: run `precedent reindex`."
        is_missing = encoder is None and self.settings.uses_model
        return encoder, "The model could not be loaded." if is_missing else None


def _channels(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """Returns one channel ID, several or none as a tuple, and refuses any that is malformed."""
    channels = (given,) if isinstance(given, str) else tuple(given or ())
    for channel in channels:
        check_channel(channel)
    return channels
