"""Checks an installation, and says how to mend what is wrong."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from slack_sdk import WebClient

from bot.answers.wording import ago, counted, in_words
from bot.errors import PrecedentError
from bot.knowledge import overview, vectors
from bot.knowledge.encoder import Encoder, ModelUnavailableError
from bot.models import SourceStatus
from bot.precedent import Precedent
from bot.settings import Settings
from bot.slack.client import FAILURES, Identity, cause_of, sign_in
from bot.slack.manifest import SCOPES
from bot.sources.forges import forge_for

_ADD_SCOPES = "Add under OAuth & Permissions, then reinstall the app."


@dataclass
class Check:
    subject: str
    is_well: bool
    finding: str


def _check(subject: str, examine: Callable[[], str]) -> Check:
    try:
        return Check(subject, True, examine())
    except PrecedentError as error:
        return Check(subject, False, str(error))


def checks(settings: Settings) -> Iterator[Check]:
    client = precedent = None
    try:
        client, identity = sign_in(settings)
        mode = (
            "Socket Mode"
            if settings.slack_app_token
            else "HTTP mode; only a request can prove the signing secret"
        )
        yield Check("Slack tokens", True, f"signed in to {identity.team_name} ({mode})")
        yield _check("Slack scopes", partial(_scopes, client, identity))
    except PrecedentError as error:
        yield Check("Slack tokens", False, str(error))
    try:
        precedent = Precedent(settings=settings)
    except PrecedentError as error:
        yield Check("Database", False, str(error))
    yield _check("Model", partial(_model, settings, precedent))
    if precedent is None:
        return
    with precedent:
        database = _check("Database", partial(_database, precedent))
        yield database
        if not database.is_well:
            return
        for source in precedent.status().sources:
            yield _check(source.address, partial(_source, source, settings))
        for project, channel in precedent.audiences().items():
            if client and channel:
                yield _check(f"Readers of {project}", partial(_channel, client, channel))


def _scopes(client: WebClient, identity: Identity) -> str:
    if identity.scopes is not None:
        if missing := [scope for scope in SCOPES if scope not in identity.scopes]:
            raise PrecedentError(f"{in_words(missing)} missing. {_ADD_SCOPES}")
        return "all granted"
    try:
        client.users_info(user=identity.bot_user)
    except FAILURES as error:
        if cause_of(error) == "missing_scope":
            raise PrecedentError(f"users:read missing. {_ADD_SCOPES}") from None
    return f"Slack does not list them here; the app needs {', '.join(SCOPES)}"


def _database(precedent: Precedent) -> str:
    with precedent.db.reading():
        verdict = overview.soundness(precedent.db)
    if verdict != "ok":
        raise PrecedentError(f"damaged ({verdict}). Restore it from a backup.")
    return f"{precedent.db.path} is sound, with {counted(precedent.status().comments, 'comment')}"


def _model(settings: Settings, precedent: Precedent | None) -> str:
    if not settings.uses_model:
        return "switched off, so search is by words alone"
    try:
        encoder = Encoder(settings.precedent_model)
    except ModelUnavailableError as error:
        raise PrecedentError(
            f"{error}. Check the network, or set PRECEDENT_MODEL to a folder or none."
        ) from None
    if precedent and vectors.is_other_model(precedent.db, encoder):
        raise PrecedentError("the stored vectors are another model's. Run `precedent reindex`.")
    waiting = vectors.awaiting(precedent.db) if precedent else 0
    return encoder.name + (
        f"; {waiting:,} remarks await it, and `serve` sees to them" if waiting else ""
    )


def _source(source: SourceStatus, settings: Settings) -> str:
    if source.project:
        forge = forge_for(source.address, settings)

        def refuse_to_wait(seconds: float) -> None:
            raise PrecedentError(
                f"rate limited for {seconds:.0f} s more. A token raises the limit."
            )

        forge.api.wait = refuse_to_wait
        with closing(forge.api):
            forge.describe()
    if source.last_error:
        remedy = (
            "Run `precedent sync` to try again." if source.project else "Mend or remove the file."
        )
        raise PrecedentError(f"last failed with: {source.last_error} {remedy}")
    return (
        f"last success {ago(source.last_success)}"
        if source.last_success
        else "first sync unfinished"
    )


def _channel(client: WebClient, channel: str) -> str:
    try:
        client.conversations_members(channel=channel, limit=1)
    except FAILURES as error:
        raise PrecedentError(
            f"the members of {channel} cannot be listed ({cause_of(error)}), so nobody sees the "
            "project. Check the ID, and invite the bot there."
        ) from None
    return f"the members of {channel}"
