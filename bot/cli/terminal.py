"""Draws answers and progress in the terminal. It reads no text as markup."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import rich.progress
from rich.console import Console
from rich.style import Style
from rich.text import Text

from bot.cli.console import say, with_hint
from bot.errors import PrecedentError
from bot.layout.answer import answer_layout
from bot.layout.elements import (
    Code,
    Element,
    InlineQuote,
    Label,
    Layout,
    Line,
    Links,
    Quote,
    Role,
    Section,
)
from bot.layout.labels import SEPARATOR, single_line
from bot.logs import Progress
from bot.models import Answer
from bot.text.spans import Span, printable

_WIDEST, _NARROWEST = 100, 20
_INDENT = "  "
_STYLES = {
    Role.HEADING: "bold",
    Role.SUBHEADING: "bold underline",
    Role.NOTICE: "yellow",
    Role.BACKGROUND: "dim",
    Role.DIAGNOSTIC: "cyan",
    Role.FOOTNOTE: "dim",
}
_LOGGED_STAGES = 10
_STAGE_WITHOUT_TOTAL = 1000


def show_answer(answer: Answer, examples: Sequence[str] = ()) -> None:
    """Prints an answer in full, with any signals that it still has. The help lists `examples`."""
    draw(answer_layout(answer, in_full=True, explains=True, examples=examples))


def draw(layout: Layout) -> None:
    """Prints a layout, with an empty line between its sections."""
    sections = [Section(layout.header), *layout.body, *layout.related, Section(layout.footer)]
    filled = [section for section in sections if section.elements]
    for number, section in enumerate(filled):
        if number:
            say()
        _draw_section(section)


def _draw_section(section: Section) -> None:
    citation = section.citation
    own_url = citation.url if citation else None
    for element in section.elements:
        _draw_element(element, own_url)
    if citation:
        say(single_line(f"{_INDENT}{citation.url}  (id {citation.id})"), style="dim")


def _draw_element(element: Element, own_url: str | None) -> None:
    match element:
        case Line():
            _draw_line(element, own_url)
        case Code():
            _draw_code(element.lines, f"{_INDENT}│ ")
        case Quote():
            for block in element.blocks:
                if block.code:
                    _draw_code(block.code.split("\n"), f"{_INDENT}>     ")
                else:
                    _draw_wrapped(_styled_spans(block.spans), f"{_INDENT}> ")


def _draw_line(line: Line, own_url: str | None) -> None:
    """Prints a line and the addresses of its links, except `own_url`, which ends the section."""
    text = Text(style=_STYLES.get(line.role, ""))
    labels: list[Label] = []
    listed_links: list[Label] = []
    for part in line.parts:
        match part:
            case Label():
                text.append(_styled_label(part))
                labels.append(part)
            case InlineQuote():
                text.append(_styled_spans(part.spans))
            case Links():
                listed_links += part.labels
    for address in _addresses(labels, own_url):
        text.append(SEPARATOR + address)

    margin = _INDENT if line.is_indented else ""
    if any(isinstance(part, InlineQuote) for part in line.parts):
        _draw_wrapped(text, margin)
    elif text:
        say(Text(margin) + text)
    for address in _addresses(listed_links, own_url):
        say(margin + _INDENT + address, style="dim")


def _addresses(labels: list[Label], own_url: str | None) -> list[str]:
    return [single_line(label.url) for label in labels if label.url and label.url != own_url]


def _draw_code(lines: list[str], margin: str) -> None:
    for line in lines:
        say(margin + line, style="green")


def _styled_label(label: Label) -> Text:
    # False would switch off what the line's role has switched on; None leaves it.
    style = Style(bold=label.is_bold or None, italic=label.is_italic or None)
    if label.is_code:
        style += Style(color="cyan")
    return Text(single_line(label.text), style)


def _styled_spans(spans: list[Span]) -> Text:
    """Returns a person's words, with each link's address in place of its label or after it."""
    text = Text()
    for span, following in zip(spans, [*spans[1:], Span("")], strict=False):
        style = Style(bold=span.is_highlighted, italic=span.is_italic, strike=span.is_struck)
        if span.is_code:
            style += Style(color="cyan")
        if span.url and span.url.startswith(span.text.rstrip("…")):
            text.append(printable(span.url), style)
            continue
        text.append(printable(span.text), style)
        if span.url and following.url != span.url:
            text.append(f" ({printable(span.url)})", "dim")
    return text


def _draw_wrapped(text: Text, margin: str) -> None:
    width = max(_NARROWEST, min(Console().width, _WIDEST) - len(margin))
    # Rich's own wrapping would break an address in two, and it could no longer be clicked.
    for paragraph in text.split("\n"):
        for line in paragraph.divide(_line_breaks(paragraph.plain, width)):
            line.rstrip()
            say(Text(margin) + line)


def _line_breaks(text: str, width: int) -> list[int]:
    """Returns where each further line starts. A word longer than `width` stays whole."""
    breaks = []
    start = 0
    while len(text) - start > width:
        space = text.rfind(" ", start, start + width + 1)
        if space <= start:
            space = text.find(" ", start + width)
        if space < 0:
            break
        start = space + 1
        breaks.append(start)
    return breaks


class _ProgressBar(Progress):
    """Draws a bar on a terminal. In a log or a pipe, prints a line for each tenth of long work."""

    def __init__(self) -> None:
        self._bar = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TextColumn("{task.fields[extent]}"),
            rich.progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._tasks: dict[str, rich.progress.TaskID] = {}
        self._logged_stages: dict[str, int] = {}

    def step(self, label: str, done: int, total: int | None = None) -> None:
        """Shows how much of the labelled work is done."""
        if self._bar.console.is_terminal:
            self._draw(label, done, total)
        else:
            self._log(label, done, total)

    def fail(self, error: PrecedentError) -> None:
        """Prints a failure, with what to do about it."""
        self.warn(with_hint(error))

    def warn(self, message: str) -> None:
        """Prints a warning."""
        say(message, style="yellow", is_error=True)

    def close(self) -> None:
        """Takes the bar off the screen."""
        if self._bar.live.is_started:
            self._bar.stop()

    def _draw(self, label: str, done: int, total: int | None) -> None:
        self._bar.start()
        if label not in self._tasks:
            self._tasks[label] = self._bar.add_task(printable(label), total=total, extent="")
        task = self._tasks[label]
        self._bar.update(task, completed=done, total=total, extent=_extent(done, total))

    def _log(self, label: str, done: int, total: int | None) -> None:
        if done == total and label not in self._logged_stages:
            return  # Work that ends within its first step was too short to report.
        stage = _stage(done, total)
        if stage > self._logged_stages.get(label, 0):
            self._logged_stages[label] = stage
            say(f"{label}: {_extent(done, total)}", is_error=True)


def _extent(done: int, total: int | None) -> str:
    if total:
        return f"{done / total:.0%}"
    return f"{done:,}"


def _stage(done: int, total: int | None) -> int:
    if total:
        return _LOGGED_STAGES * done // total
    return done // _STAGE_WITHOUT_TOTAL


@contextmanager
def progress() -> Iterator[Progress]:
    """Yields a `Progress` that shows itself until the block ends."""
    bar = _ProgressBar()
    try:
        yield bar
    finally:
        bar.close()
