"""The command that checks a change against earlier reviews."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from bot import limits, links
from bot.cli.ask import show
from bot.cli.options import AsJson, Db, Limit, NoLlm, Project, opened
from bot.errors import UsageError
from bot.text.diffs import decode_diff

Change = Annotated[
    str | None,
    typer.Argument(
        metavar="[DIFF|-|LINK]",
        help="A diff or patch file, - for standard input, or a review's link. "
        "Default: this git branch against its base, with uncommitted work.",
    ),
]


def check(
    change: Change = None,
    project: Project = None,
    limit: Limit = 5,
    as_json: AsJson = False,
    no_llm: NoLlm = False,
    db: Db = None,
) -> None:
    """Show what reviewers said before about the lines that a change touches."""
    with opened(db) as precedent:
        if change is None:
            answer = precedent.check_branch(project=project, limit=limit, llm=not no_llm)
        elif links.host_of(change):
            answer = precedent.check(change, project=project, limit=limit, llm=not no_llm)
        else:
            project = project or precedent.project_of_checkout()
            answer = precedent.check(
                _read_diff(change), project=project, limit=limit, llm=not no_llm
            )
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


COMMANDS: list[Callable[..., None]] = [check]
