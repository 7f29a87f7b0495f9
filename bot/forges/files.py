"""What a forge provides so that a repository's written guides can be found and read."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

LINK_MODE = "120000"  # Git's mode for a symbolic link.


@dataclass(frozen=True)
class Entry:
    """A file or folder, as its folder lists it. Links and submodules are not listed."""

    path: str  # From the repository's root, without a leading slash.
    is_folder: bool = False
    # Anything that changes with the content, such as its hash. Without it the file is read anew.
    version: str | None = None
    size: int | None = None  # In bytes.


@dataclass(frozen=True)
class File:
    """A file's content, with a link to that very version."""

    content: bytes
    url: str
    updated_at: datetime | None = None  # Of its last commit, if the forge tells.


class Files(ABC):
    """Reads the default branch of one repository. Any method may raise RequestError."""

    # What a token needs in order to read files, if reading reviews does not include it.
    permission: str | None = None

    @abstractmethod
    def revision(self, earlier: str | None) -> str | None:
        """Returns a text that changes whenever a file does, or None if there are no files.

        It is called first, and alone if it returns `earlier` again, so it should be cheap.
        """

    @abstractmethod
    def entries(self, folder: Entry | None) -> Iterable[Entry]:
        """Lists the root, or a folder that an earlier call has listed."""

    @abstractmethod
    def read(self, entry: Entry) -> File | None:
        """Returns a listed file, or None if the forge listed it by guess and it is not there."""
