"""Opens the files inside archives and compressed files as streams. Nothing is written to disk."""

import bz2
import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from bot import limits
from bot.sources import companions
from bot.sources.results import Unreadable, UnreadableError

_COMPRESSORS: list[tuple[bytes, Callable[[IO[bytes]], Any]]] = [
    (rb"\x1f\x8b", gzip.open),
    (rb"BZh[1-9]1AY&SY", bz2.open),
    (rb"\xfd7zXZ\0", lzma.open),
]
_ZIP = re.compile(rb"PK(?:\x03\x04|\x05\x06)")
_TAR = re.compile(rb".{257}ustar[\0 ]", re.DOTALL)
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)
_DAMAGED = "is cut short or damaged; what was whole is kept"


@dataclass(frozen=True)
class Member:
    """A file's unpacked content. It can be read until the next member is asked for."""

    name: str  # With the archives around it, as in `all.zip/mail/inbox`.
    stream: io.BufferedReader
    is_in_archive: bool


_Found = Iterator[Member | Unreadable]


class BombError(Exception):
    """A file unpacks to too much. None of its further members is read."""


def members_of(path: Path, on_bytes: Callable[[int], None] = lambda _: None) -> _Found:
    """Yields the files in an archive, or else the file itself.

    `on_bytes` is called with the number of its own bytes that have been read so far.
    """
    with path.open("rb", buffering=0) as file:
        unpacker = _Unpacker(on_bytes)
        yield from unpacker.open(printable_name(path), _Packed(file, unpacker.count_packed))


def printable_name(path: Path | str) -> str:
    """Returns a path as text, with an escape for each byte that is not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


class _Stream(io.RawIOBase):
    """Passes on a stream's bytes, shows them to `count`, and words its faults for the user."""

    def __init__(self, stream: IO[bytes], count: Callable[[bytes], None] = lambda _: None) -> None:
        self._stream = stream
        self._count = count
        self._fault: UnreadableError | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """Fills the buffer. A fault is raised only after all that came before it."""
        data = b""
        read = getattr(self._stream, "read1", self._stream.read)
        try:
            while not self._fault and (more := read(len(buffer) - len(data))):
                data += more
                if len(data) >= tarfile.BLOCKSIZE or len(data) == len(buffer):
                    break
        except (*_DAMAGE, OSError, UnreadableError) as error:
            if isinstance(error, OSError) and error.errno:
                raise
            self._fault = UnreadableError(_DAMAGED)
        if self._fault and not data:
            raise self._fault
        self._count(data)
        buffer[: len(data)] = data
        return len(data)


class _Packed(_Stream):
    """The outermost file, in which a zip archive can seek."""

    def seekable(self) -> bool:
        return self._stream.seekable()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._stream.seek(offset, whence)


class _Unpacker:
    """Unpacks one file. All its layers and members count towards the same limits."""

    def __init__(self, on_bytes: Callable[[int], None]) -> None:
        self._on_bytes = on_bytes
        self._packed = self._unpacked = self._lines = 0

    def count_packed(self, data: bytes) -> None:
        """Notes bytes that were read from the file itself."""
        self._packed += len(data)
        self._on_bytes(self._packed)

    def open(self, name: str, raw: _Stream, depth: int = 0, is_in_archive: bool = False) -> _Found:
        """Yields the members of a stream, by what its first bytes say that it is."""
        stream: io.BufferedReader = io.BufferedReader(raw)
        try:
            if depth > limits.ARCHIVE_DEPTH:
                raise UnreadableError(f"is packed over {limits.ARCHIVE_DEPTH} times")
            start = stream.peek()
            unpack = next((each for magic, each in _COMPRESSORS if re.match(magic, start)), None)
            if _TAR.match(start):
                yield from self._tar(name, stream, depth + 1)
            elif _ZIP.match(start):
                yield from self._zip(name, stream, depth + 1)
            elif unpack:
                unpacked = _Stream(unpack(stream), self._count_unpacked)
                yield from self.open(name, unpacked, depth + 1, is_in_archive)
            else:
                yield Member(name, stream, is_in_archive)
        except UnreadableError as error:
            yield Unreadable(name, str(error))
        except _DAMAGE:
            yield Unreadable(name, _DAMAGED)

    def _tar(self, name: str, stream: IO[bytes], depth: int) -> _Found:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=512, tarinfo=_TarEntry) as archive:
            while entry := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                where = f"{name}/{printable_name(entry.name).removeprefix('./')}"
                if not entry.isfile() or companions.is_left_out(entry.name):
                    continue
                if entry.issparse():
                    yield Unreadable(where, "is a sparse file")
                elif content := archive.extractfile(entry):
                    yield from self.open(where, _Stream(content), depth, is_in_archive=True)

    def _zip(self, name: str, stream: IO[bytes], depth: int) -> _Found:
        if not stream.seekable():  # A zip archive's index is at its end.
            stream = io.BytesIO(stream.read(limits.INNER_ZIP_BYTES + 1))
            if stream.seek(0, os.SEEK_END) > limits.INNER_ZIP_BYTES:
                limit = limits.INNER_ZIP_BYTES // limits.MEGABYTE
                raise UnreadableError(f"is a zip archive of over {limit} MB; unpack it first")
        try:
            archive = zipfile.ZipFile(stream)
        except (ValueError, NotImplementedError):
            raise UnreadableError(_DAMAGED) from None
        for entry in archive.infolist():
            inner = entry.filename.replace("\\", "/")
            where = f"{name}/{inner}"
            if inner.endswith("/") or companions.is_left_out(inner):
                continue
            if entry.flag_bits & 1:
                yield Unreadable(where, "is encrypted; unpack it first")
            elif entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # With the other methods `zipfile` unpacks any amount at once.
                yield Unreadable(where, "is not packed with Deflate; unpack it first")
            else:
                try:
                    content = _Stream(archive.open(entry), self._count_unpacked)
                except (*_DAMAGE, ValueError, NotImplementedError, OSError):
                    yield Unreadable(where, _DAMAGED)
                else:
                    yield from self.open(where, content, depth, is_in_archive=True)

    def _count_unpacked(self, data: bytes) -> None:
        self._unpacked += len(data)
        self._lines += max(data.count(b"\n"), data.count(b"\r"))
        if self._unpacked > limits.UNPACKED_BYTES:
            raise BombError(f"unpacks to over {limits.UNPACKED_BYTES >> 30} GB; split it")
        most_bytes = limits.UNPACKED_RATIO * self._packed
        if self._unpacked > max(most_bytes, limits.UNPACKED_RATIO_FROM_BYTES):
            raise BombError(f"unpacks to over {limits.UNPACKED_RATIO} times its size")
        most_lines = limits.UNPACKED_LINES_PER_BYTE * self._packed
        if self._lines > max(most_lines, limits.UNPACKED_RATIO_FROM_LINES):
            raise BombError(f"unpacks to over {limits.UNPACKED_LINES_PER_BYTE} lines a byte")


class _TarEntry(tarfile.TarInfo):
    """Reports a header that is cut or damaged, which `tarfile` takes for the archive's end."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Any:
        try:
            return super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError:
            if buf == bytes(tarfile.BLOCKSIZE):
                raise
            raise UnreadableError(_DAMAGED) from None
