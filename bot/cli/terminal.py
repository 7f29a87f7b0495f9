"""Draws answers, the status and progress in the terminal. No text here is read as markup."""

from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console
from rich.style import Style
from rich.text import Text

from bot.answers import wording
from bot.models import Answer, Excerpt
from bot.progress import Progress
from bot.text.spans import Span, blocks_of, one_line, printable, tidy_code

_WIDEST = 100
_LOGGED_STEPS = 10


def say(text: str | Text = "", *, style: str = "", is_error: bool = False) -> None:
    line = Text(printable(text), style) if isinstance(text, str) else text
    Console(stderr=is_error, highlight=False, soft_wrap=True, emoji=False).print(line)


def show_answer(answer: Answer) -> None:
    if answer.notice:
        say(answer.notice, style="yellow")
    if answer.subject and answer.excerpts:
        say(answer.subject, style="bold")
    say(answer.summary)
    for excerpt in answer.excerpts:
        say()
        _show_excerpt(excerpt, answer)
        if excerpt.signals:
            say("  " + ", ".join(f"{k} {v:.2f}" for k, v in excerpt.signals.items()), style="cyan")
    if answer.changes:
        say(f"\n{wording.changes_heading(answer.changes)}", style="bold")
        for change in answer.changes:
            label = wording.review_label(change.review, change.title, 90)
            say("  " + " · ".join(filter(None, [label, wording.outcome(change), change.url])))
    if answer.people and answer.kind != "who":
        say("\nWho reviews it now:", style="bold")
        for person in answer.people:
            say(f"  {person.author}: {wording.activity(person)}")
    if answer.synced_at:
        say(f"\nSynced {wording.ago(answer.synced_at)}", style="dim")


def _show_excerpt(excerpt: Excerpt, answer: Answer) -> None:
    if excerpt.theme:
        say(excerpt.theme, style="bold underline")
    notes = wording.about(excerpt) + (["newest"] if excerpt.newest else [])
    if answer.kind == "who":
        notes = [wording.activity(p) for p in answer.people if p.author == excerpt.author]
    say(Text.assemble((printable(wording.speaker(excerpt)), "bold"), *(f" · {n}" for n in notes)))
    if answered := excerpt.in_reply_to:
        lead = Span(f"Answering {wording.speaker(answered)}: ")
        _wrapped([lead, *one_line(answered.text)], "  ", "dim")
    for block in blocks_of(excerpt.text, answer.marks):
        if block.code:
            _code(block.code, "  >     ")
        else:
            _wrapped(block.spans, "  > ")
    if excerpt.code:
        _code(tidy_code(excerpt.code, 12), "  │ ")
    for lead_in, reply in wording.voices(excerpt):
        _wrapped([Span(lead_in), *one_line(reply.text)], "  ")
    if repeats := wording.repeats(excerpt):
        say(f"  {repeats}")
        for cited in wording.repeat_links(excerpt, 3):
            say(f"    {cited.url}", style="dim")
    is_thread = answer.kind == "thread"
    if not is_thread or excerpt.code:
        label = wording.review_label(excerpt.review, excerpt.review_title)
        say("  " + " · ".join([label, *wording.source_notes(excerpt, answer)]), style="dim")
    say(f"  {excerpt.url}  (id {excerpt.id})", style="dim")


def _code(code: str, margin: str) -> None:
    for line in code.split("\n"):
        say(margin + line, style="green")


def _wrapped(spans: list[Span], margin: str, style: str = "") -> None:
    console = Console()
    text = Text(style=style)
    for span, following in zip(spans, [*spans[1:], Span("")], strict=True):
        look = Style(
            bold=span.is_marked,
            italic=span.is_italic,
            strike=span.is_struck,
            color="cyan" if span.is_code else None,
        )
        is_address = span.url and span.url.startswith(span.text.rstrip("…"))
        text.append(printable(span.url if span.url and is_address else span.text), look)
        if span.url and not is_address and following.url != span.url:
            text.append(f" ({printable(span.url)})", "dim")
    width = max(20, min(console.width, _WIDEST) - len(margin))
    # Rich would break an address in two, and it could no longer be clicked.
    for paragraph in text.split("\n"):
        for line in paragraph.divide(_breaks(paragraph.plain, width)):
            line.rstrip()
            say(Text(margin) + line)


def _breaks(text: str, width: int) -> list[int]:
    breaks, start = [], 0
    while len(text) - start > width:
        space = text.rfind(" ", start, start + width + 1)
        start = (space if space > start else text.find(" ", start + width)) + 1
        if not start:
            break
        breaks.append(start)
    return breaks


class _TerminalProgress(Progress):
    """A bar on a terminal. In a log or a pipe, a line for each tenth of long work."""

    def __init__(self) -> None:
        self.bar = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TextColumn("{task.fields[extent]}"),
            rich.progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._tasks: dict[str, rich.progress.TaskID] = {}
        self._logged: dict[str, int] = {}

    def step(self, label: str, done: int, total: int | None = None) -> None:
        extent = f"{done / total:.0%}" if total else f"{done:,}"
        if self.bar.console.is_terminal:
            self.bar.start()
            if label not in self._tasks:
                self._tasks[label] = self.bar.add_task(printable(label), total=total, extent="")
            self.bar.update(self._tasks[label], completed=done, total=total, extent=extent)
            return
        stage = _LOGGED_STEPS * done // total if total else done // 1000
        if stage > self._logged.get(label, 0) and (label in self._logged or done != total):
            self._logged[label] = stage
            say(f"{label}: {extent}", is_error=True)

    def warn(self, message: str) -> None:
        say(message, style="yellow", is_error=True)


@contextmanager
def progress() -> Iterator[Progress]:
    shown = _TerminalProgress()
    try:
        yield shown
    finally:
        if shown.bar.live.is_started:
            shown.bar.stop()
