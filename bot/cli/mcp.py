"""Defines the command that serves editors and coding agents. Only it loads the MCP SDK."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Annotated

import typer

from bot.cli.options import Db, opened
from bot.errors import PrecedentError, UsageError
from bot.logs import start_logging

_LOOPBACK = "127.0.0.1"
# An agent's call times out, so it is answered by words alone while a model still downloads.
_MODEL_WAIT_SECONDS = 10


def mcp(
    project: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Serve only this project, even if it is restricted."),
    ] = None,
    http: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="PORT", help="Serve over HTTP, behind a token."),
    ] = None,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help=f"Listen there, and not on {_LOOPBACK}.")
    ] = None,
    db: Db = None,
) -> None:
    """Serve ask, check, thread and recurring to editors and coding agents."""
    if host and http is None:
        raise UsageError("--host goes with --http PORT.")
    if not find_spec("mcp"):
        raise PrecedentError(
            "This command needs the MCP SDK. In Precedent's folder, run: pip install '.[mcp]'"
        )
    from bot.mcp import server

    start_logging()
    with opened(db) as precedent:
        precedent.model_wait_seconds = _MODEL_WAIT_SECONDS
        if http is None:
            server.serve_stdio(precedent, project or [])
            return
        token = precedent.settings.precedent_mcp_token
        if not token:
            raise UsageError("--http needs PRECEDENT_MCP_TOKEN: a long secret that clients send.")
        server.serve_http(precedent, project or [], host or _LOOPBACK, http, token)


COMMANDS: list[Callable[..., None]] = [mcp]
