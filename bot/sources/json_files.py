"""Reads a JSON file record by record, and reports a fault that fills the file only once."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from pydantic import ValidationError

from bot.errors import describe_invalid
from bot.models import Review
from bot.sources import json_stream, jsonl
from bot.sources.exports import shapes
from bot.sources.results import JsonObject, ReadResult, Skipped, Unreadable, UnreadableError

_ExportReader = Callable[[JsonObject], list[ReadResult] | None]

_MOST_HELD = 1000


def read_lines(lines: Iterable[bytes], name: str, project: str | None) -> Iterator[ReadResult]:
    """Yields what a file of one object a line holds."""
    values = ((f"line {number}", value) for number, value in jsonl.values(lines))
    return _File(name, project).read(values)


def read_stream(pieces: Iterable[bytes], name: str, project: str | None) -> Iterator[ReadResult]:
    """Yields what a file of arrays or indented objects holds."""
    numbered = enumerate(json_stream.values(pieces), 1)
    return _File(name, project).read((f"item {number}", value) for number, value in numbered)


class _File:
    """Reads one file. Its problems are held back until a record shows that its shape is known."""

    def __init__(self, name: str, project: str | None) -> None:
        self._name = name
        self._project = project
        self._is_known = False
        self._is_export = False
        self._other_shape: str | None = None
        self._held: list[Unreadable] = []
        self._not_held = 0
        self._export_problems: dict[str, tuple[str, int]] = {}  # By reason: first place, count.

    def read(self, values: Iterable[tuple[str, object]]) -> Iterator[ReadResult]:
        """Yields what the values hold. Each comes with its place in the file."""
        place, fault = "", None
        try:
            for place, value in values:
                yield from self._results(f"{self._name}, {place}", value)
                if self._is_known:
                    yield from self._release()
        except UnreadableError as error:
            fault = Unreadable(f"{self._name}, after {place}" if place else self._name, str(error))
        for reason, (where, count) in self._export_problems.items():
            more = f" (and {count - 1:,} more like it)" if count > 1 else ""
            yield Unreadable(where, reason + more)
        if self._other_shape and not self._is_known:
            yield Unreadable(self._name, self._other_shape)
            return
        yield from self._release()
        if fault:
            yield fault
        elif not place:
            yield Skipped("an empty list")

    def _results(self, where: str, value: object) -> list[ReadResult]:
        if isinstance(value, Skipped):
            return [value]
        if isinstance(value, UnreadableError):
            self._hold(where, value)
            return []
        if isinstance(value, dict) and not jsonl.is_plainly_ours(value):
            found = self._exported(where, value)
            if found is not None:
                self._is_known = self._is_export = True
                return found
        try:
            comment = jsonl.to_comment(value)
        except UnreadableError as error:
            self._refuse(where, value, error)
            return []
        self._is_known = True
        return [*self._release(), comment.fill_location(self._project)]

    def _refuse(self, where: str, value: object, error: UnreadableError) -> None:
        """Notes why a value is no comment, and what that says of the file's shape."""
        if self._is_export:
            self._note_export_problem(where, UnreadableError("is no comment or review"))
            return
        self._hold(where, error)
        # One record that only lacks a field is better told so. Many are another shape.
        is_slip = len(self._held) == 1 and jsonl.has_only_our_fields(value)
        if jsonl.has_our_shape(value):
            self._is_known = True
        elif not is_slip:
            self._other_shape = self._other_shape or shapes.describe(value)

    def _exported(self, where: str, record: JsonObject) -> list[ReadResult] | None:
        """Returns what a forge's record holds, or None if it is no forge's."""
        for read in self._export_readers:
            try:
                found = read(record)
            except (ValidationError, UnreadableError, OverflowError) as error:
                self._note_export_problem(where, error)
                return []
            if found is None:
                continue
            for result in found:
                if isinstance(result, Review):
                    result.fill_location(self._project)
            return found
        return None

    @cached_property
    def _export_readers(self) -> list[_ExportReader]:
        # Imported late, so that other files are read without loading the forges.
        from bot.sources.exports import gerrit, gh_cli, github

        return [github.Reader().read, gh_cli.read, gerrit.read]

    def _note_export_problem(self, where: str, error: Exception) -> None:
        reason = describe_invalid(error) if isinstance(error, ValidationError) else str(error)
        first, count = self._export_problems.get(reason, (where, 0))
        self._export_problems[reason] = (first, count + 1)

    def _hold(self, where: str, error: UnreadableError) -> None:
        if len(self._held) < _MOST_HELD:
            self._held.append(Unreadable(where, str(error)))
        else:
            self._not_held += 1

    def _release(self) -> list[Unreadable]:
        problems = self._held
        if self._not_held:
            problems.append(Unreadable(self._name, f"{self._not_held:,} more are no records"))
        self._held, self._not_held = [], 0
        return problems
