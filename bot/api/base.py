"""Opens and closes a knowledge base, and holds what all of the facade's methods share."""

import os
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Self

from bot.knowledge import erasure
from bot.knowledge.file.database import Database
from bot.knowledge.index.models import Models
from bot.knowledge.read.snapshot import Readers, Snapshot
from bot.knowledge.state.file import StateFile
from bot.logs import Progress
from bot.models import check_channel
from bot.settings import Settings, load_settings


class Base:
    """Holds one connection to write with, a pool to read with, the models and the state."""

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        create: bool = False,
        settings: Settings | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Opens the file at `path`, by default PRECEDENT_DB. `create` makes it if it is absent."""
        self.settings = settings or load_settings()
        self.progress = progress or Progress()
        # How long a question waits for a model that is loading. None waits until it has loaded.
        self.model_wait_seconds: float | None = None
        self.db = Database(
            Path(path or self.settings.precedent_db), create=create, progress=self.progress
        )
        self._write_lock = threading.RLock()
        self._readers = Readers(self.db)
        self._models = Models(self.settings, self.progress.warn)
        self._state = StateFile(self.db)
        if create:
            self._state.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the file, once any write under way has ended."""
        self._readers.close()
        self._state.close()
        with self._write_lock:
            self.db.close()

    def check_file(self) -> None:
        """Raises FileReplacedError if the path no longer leads to the file that was opened."""
        self.db.check_file()

    def _snapshot(
        self, projects: Collection[str] | None = None, as_of: int | None = None
    ) -> AbstractContextManager[Snapshot]:
        return self._readers.snapshot(projects, self.settings.bots, as_of)

    @contextmanager
    def _reading(self) -> Iterator[Database]:
        with self._readers.connection() as db, db.reading():
            yield db

    @contextmanager
    def _storing(self) -> Iterator[Database]:
        """Lends a connection for long work, having finished any `forget` that was interrupted."""
        with closing(self.db.reopen()) as db:
            if erasure.try_to_finish(db):
                self.progress.warn("Finished erasing what an interrupted run had removed.")
            yield db


def channel_ids(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """Returns one channel ID, several or none as a tuple, and refuses any that is malformed."""
    channels = (given,) if isinstance(given, str) else tuple(given or ())
    for channel in channels:
        check_channel(channel)
    return channels
