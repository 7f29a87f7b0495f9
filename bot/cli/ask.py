"""The commands that answer."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import bot
from bot import limits, links
from bot.cli.console import (
    AsJson,
    CommentName,
    Db,
    Limit,
    NoLlm,
    Project,
    opened,
    say,
    settings_for,
    write_json,
)
from bot.errors import UsageError
from bot.text.diffs import decode_diff

if TYPE_CHECKING:
    from bot.api.calls import Call, Outcome

_ENTRIES_LISTED, _ENTRIES_ON_A_PAGE = 10, 20
_LONGEST_LINE = 16 * limits.QUESTION_CHARACTERS
_DEMO_QUESTION = "what did reviewers say about retrying requests?"
_GOING_ON = """
That was made-up sample mail. Go on with your own reviews:
  precedent init                follow your forge, and set up the Slack bot
  precedent ingest PATH         read review mail or JSON Lines
  precedent ask "QUESTION"      ask here"""


def show(
    answer: "bot.Answer", as_json: bool, explains: bool = False, examples: Sequence[str] = ()
) -> None:
    """Prints an answer, with the ranking's signals only if it `explains`."""
    for excerpt in [] if explains else answer.excerpts:
        excerpt.signals = None
    if as_json:
        write_json(answer)
    else:
        from bot.cli.terminal import show_answer

        show_answer(answer, examples)


@contextmanager
def _answering(db: Path | None, *, waits: bool = False) -> Iterator[Callable[["Call"], "Outcome"]]:
    """Yields what answers a call: the team's server if one is set and no file is named."""
    from bot.api import calls
    from bot.settings import Settings

    if db is None and Settings().uses_server:
        from bot.api.client import TeamServer

        with closing(TeamServer(settings_for(db), waits=waits)) as server:
            yield server.run
    else:
        with opened(db) as precedent:
            yield lambda call: calls.run(call, precedent, bot.Viewer.operator())


def ask(
    question: Annotated[
        list[str],
        typer.Argument(
            help="Plain words, with any filters such as from:HANDLE. "
            "With -, each line of standard input is a question."
        ),
    ],
    limit: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help='The most excerpts to show: 5, or N for "top N".'),
    ] = None,
    as_json: AsJson = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show why each excerpt ranks where it does.")
    ] = False,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Write quotations to paste into a review.")
    ] = False,
    no_llm: NoLlm = False,
    db: Db = None,
) -> None:
    """Answer a question with what reviewers said."""
    if markdown and as_json:
        raise UsageError("Choose one of --markdown and --json.")
    # A question may begin with a dash, as "-Wshadow" does, so unknown options arrive here.
    for word in question:
        if word.startswith("--") and len(question) > 1:
            raise UsageError(
                f"No such option: {word}. If it is part of the question, quote the whole."
            )
    if not "".join(question).strip():
        raise UsageError('The question is empty. Try: precedent ask "error handling"')
    from bot.api.calls import Ask, Outcome

    is_batch = question == ["-"]
    with _answering(db, waits=is_batch) as answer:
        for text in filter(None, _input_lines()) if is_batch else [" ".join(question)]:
            try:
                limits.check_question(text)  # Before any model is loaded.
                outcome = answer(Ask(question=text, limit=limit, llm=not no_llm))
            except UsageError as error:
                if not is_batch:
                    raise
                outcome = Outcome(answer=bot.Answer(question=text, notice=str(error)))
            if markdown:
                _write_quotations(outcome.answer)
            else:
                show(outcome.answer, as_json, explain, outcome.examples)
            if is_batch and not as_json:
                say()


def _write_quotations(answer: "bot.Answer") -> None:
    """Prints only what is to be pasted. Doubts go to standard error."""
    from bot.layout.labels import notice_text
    from bot.layout.markdown import markdown_quotations

    quotations = markdown_quotations(answer)
    doubts = notice_text(answer) if quotations else answer.notice or answer.summary
    if doubts:
        say(doubts, is_error=True)
    if quotations:
        sys.stdout.buffer.write(f"{quotations}\n".encode())
        sys.stdout.buffer.flush()


def _input_lines() -> Iterator[str]:
    """Yields each line of standard input. Of one far too long for a question, only the start."""
    while line := sys.stdin.buffer.readline(_LONGEST_LINE):
        yield line.decode("utf-8-sig", "replace").strip()
        while len(line) == _LONGEST_LINE and not line.endswith(b"\n"):
            line = sys.stdin.buffer.readline(_LONGEST_LINE)


def thread(
    comment: CommentName,
    project: Project = None,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """Show the exchange around one comment."""
    from bot.api.calls import Thread

    with _answering(db) as answer:
        show(answer(Thread(comment=comment, project=project)).answer, as_json)


def recurring(
    subject: Annotated[
        list[str] | None, typer.Argument(help="Only advice on this subject.")
    ] = None,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this project's advice.")
    ] = None,
    path: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="Only remarks on files in this folder.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only remarks from then on, such as 2024-03.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="The most entries. Default: 10, or 20 with --markdown."
        ),
    ] = None,
    markdown: Annotated[
        bool,
        typer.Option(
            "--markdown",
            help="Write a page to publish as a style guide. "
            "It leaves out restricted projects, unless --project names one.",
        ),
    ] = False,
    as_json: AsJson = False,
    db: Db = None,
) -> None:
    """List the advice that recurs across reviews and people."""
    if markdown and as_json:
        raise UsageError("Choose one of --markdown and --json.")
    from bot.api.calls import Recurring

    call = Recurring(
        subject=" ".join(subject or []),
        project=project,
        path=path,
        since=since,
        limit=limit or (_ENTRIES_ON_A_PAGE if markdown else _ENTRIES_LISTED),
        is_to_publish=markdown,
    )
    with _answering(db) as answer_call:
        answer = answer_call(call).answer
    if markdown:
        from bot.layout.style_guide import style_guide

        # As bytes, so that a redirected page is UTF-8 on every system.
        sys.stdout.buffer.write(style_guide(answer, date.today()).encode())
    else:
        show(answer, as_json)


def demo(
    question: Annotated[
        list[str] | None, typer.Argument(help="Default: one about retries.")
    ] = None,
    db: Db = None,
) -> None:
    """Answer from made-up sample mail.

    This needs no token, and leaves your knowledge base alone.
    """
    from bot.cli.terminal import progress

    package = Path(bot.__file__).parent
    sample = (
        package / "sample" if (package / "sample").is_dir() else package.parent / "seeds/sample"
    )
    text = " ".join(question or [_DEMO_QUESTION])
    settings = settings_for(db)
    with tempfile.TemporaryDirectory() as folder, progress() as shown:
        settings.precedent_db = Path(folder, "demo.db")
        with bot.Precedent(create=True, settings=settings, progress=shown) as precedent:
            precedent.ingest(sample)
            answer = precedent.ask(text, 3, llm=False)
    say(f'$ precedent ask "{text}"\n', style="dim")
    show(answer, as_json=False)
    say(_GOING_ON)


Change = Annotated[
    str | None,
    typer.Argument(
        metavar="DIFF|-|LINK",
        help="A diff or patch file, - for standard input, or a review's link. "
        "Default: this git branch against its base, with uncommitted work.",
    ),
]


def check(
    change: Change = None,
    project: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The change's project. Default: that of its link or checkout."
        ),
    ] = None,
    limit: Limit = 5,
    as_json: AsJson = False,
    no_llm: NoLlm = False,
    db: Db = None,
) -> None:
    """Show what reviewers said about the lines that a change touches."""
    from bot.api.calls import Check, check_here

    with _answering(db) as answer_call:
        if change and links.host_of(change):
            call = Check(change=change, project=project, limit=limit, llm=not no_llm)
            answer = answer_call(call).answer
        else:
            diff = None if change is None else _read_diff(change)
            answer = check_here(answer_call, diff, project, limit, llm=not no_llm)
    show(answer, as_json)


def _read_diff(name: str) -> str:
    if name == "-":
        content = sys.stdin.buffer.read(limits.DIFF_BYTES + 1)
    elif Path(name).is_dir():
        raise UsageError(f"{name} is a folder. To check its branch, run the command there.")
    elif not Path(name).exists():
        raise UsageError(f"There is no file {name}. Give a diff, or a link with its https://.")
    else:
        with Path(name).open("rb") as file:
            content = file.read(limits.DIFF_BYTES + 1)
    return decode_diff(content)


COMMANDS: list[Callable[..., None]] = [demo, ask, thread, recurring, check]
