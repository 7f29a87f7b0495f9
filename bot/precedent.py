"""The one object through which the command line, the bot and other programs use Precedent."""

import os
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from bot.answers import answering, exchange
from bot.answers.question import read_question
from bot.errors import UsageError
from bot.ingesting import Report, ingest
from bot.knowledge import overview, rebuilding, records, restrictions, vectors
from bot.knowledge.catalog import Catalog
from bot.knowledge.database import Database
from bot.knowledge.encoder import Encoder, ModelUnavailableError
from bot.knowledge.view import View
from bot.models import Answer, Comment, ProjectStatus, Question, Status
from bot.progress import Progress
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
        self.db = Database(Path(path or self.settings.precedent_db), create=create)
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

    def ingest(self, *paths: str | os.PathLike[str], project: str | None = None) -> Report:
        """Stores files and folders. On return they can be found by words and by meaning."""
        with self._turn:
            report = ingest(self.db, map(Path, paths), project, self.progress)
        self.embed()
        return report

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
        with self._turn, self.db.reading():
            yield from records.every_comment(self.db)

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

    def restrict(self, project: str, channel: str | None) -> None:
        with self._turn, self.db.writing():
            restrictions.restrict(self.db, project, [] if channel is None else [channel])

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
