"""Leads through `precedent init`: asks, proves each answer, and makes the first sync."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import typer

from bot import links
from bot.cli.console import opened, say, with_hint
from bot.errors import PrecedentError, UsageError
from bot.service import setup
from bot.service.doctor import check_language_model
from bot.settings.editing import EnvEditor
from bot.slack import manifest
from bot.slack.connect import checks, client
from bot.text.formatting import counted

# After this long, `serve` goes on with a group's older history or past a rate limit.
_PATIENCE_SECONDS = 60
_CREATE_THE_APP = """\
Create the app from this link, and choose Install to Workspace:
{link}
The bot's token (xoxb-) is then under OAuth & Permissions. Under Basic Information, make an
app-level token (xapp-) with connections:write."""
_WHO_MAY_READ = """\
Name private Slack channels, such as #engineering, whose members may read {what}.
Invite the bot there first. Or type "everyone" for the whole workspace, or "later"."""
_LANGUAGE_MODEL = """\
A capable language model of your own puts the right remark first far more often. It only searches
and picks, so the quotations stay verbatim. It is sent each question, up to 24 excerpts, and for a
check the matching new lines; never who asks, nor the remarks of a restricted project."""
_EXTRAS = {
    "PRECEDENT_MAINTAINERS": "Slack member IDs of those who may mark rules",
    "PRECEDENT_BACKUPS": "A folder for daily backups",
    "PRECEDENT_HEALTH_PORT": "A port for /health and /metrics",
    "PRECEDENT_API_PORT": "A port for terminals and editors, behind a proxy with TLS",
}


@dataclass
class Source:
    """What to follow, and who may read it."""

    address: str
    channels: list[str]
    everyone: bool
    since: date | None
    repositories: int = 0
    private: int = 0


class Interview:
    """One run of `init`. Without a terminal, it only proves what is set."""

    def __init__(self, db: Path | None) -> None:
        self._db = db
        self._env = EnvEditor(db, _warn)
        self._asks = sys.stdin.isatty()
        self._is_first_run = not self._env.settings.precedent_db.exists()
        self._has_slack = False

    def run(self, source: Source, given: dict[str, str]) -> None:
        """Sets up, and says how to go on. What has been proved stays if a later step fails."""
        if self._is_first_run and not (source.address or self._asks):
            raise UsageError("Name a repository or an organisation, as in: precedent init 'acme/*'")
        with self._env.trying(given):
            self._step("Reviews", lambda is_retry: self._forge(source, is_retry))
            self._step("Slack", self._slack)
            if source.channels or (source.private and self._asks and not source.everyone):
                self._step("Who may read", lambda is_retry: self._audience(source, is_retry))
            self._step("A language model (optional)", self._language_model)
        if self._asks and self._is_first_run:
            self._step("Running it (optional)", lambda is_retry: self._extras())
        self._env.keep_environment()
        is_whole = self._sync(source)
        self._finish()
        raise typer.Exit(0 if is_whole else 1)

    def _step(self, heading: str, attempt: Callable[[bool], None]) -> None:
        say(f"\n{heading}", style="bold")
        self._until_it_works(attempt)

    def _until_it_works(self, attempt: Callable[[bool], None]) -> None:
        is_retry = False
        while True:
            try:
                return attempt(is_retry)
            except PrecedentError as error:
                if not self._asks:
                    raise
                say(with_hint(error), style="red", is_error=True)
                is_retry = True

    def _ask(self, question: str, default: str = "", *, is_secret: bool = False) -> str:
        if not self._asks:
            return default
        answer: str = typer.prompt(question, default, is_secret, show_default=bool(default))
        return answer.strip()

    def _forge(self, source: Source, is_retry: bool) -> None:
        if is_retry or not source.address:
            question = "A repository or organisation (a link, OWNER/NAME or 'OWNER/*'; Enter skips)"
            source.address = self._ask(question).strip("'\"")
        if not source.address:
            for address in [] if is_retry or self._is_first_run else self._followed():
                setup.survey(address, self._env.settings)
                _ok(address)
            return
        if re.fullmatch(r"[\w-]+", source.address):
            source.address += "/*"
        account = setup.account_for(source.address, self._env.settings)
        typed: dict[str, str | None] = {}
        if self._asks and not account:
            forge = setup.public_forge(source.address) or setup.forge_called(
                self._ask(f"Which forge is that ({', '.join(setup.FORGES)})")
            )
            account = setup.new_account(forge, source.address, self._env.settings)
            question = f"The server's address ({account.url_setting})"
            typed[account.url_setting] = self._ask(question, account.usual_url or "")
        if account:
            typed.setdefault(account.url_setting)
            if self._asks and (is_retry or not account.has_credentials):
                skipping = "keeps what is set" if account.has_credentials else "does without"
                say(f"It only reads, and needs {account.least_access}. Enter {skipping}.")
                for name, is_secret in account.is_secret.items():
                    typed[name] = self._ask(name, is_secret=is_secret) or None
        with self._env.trying(typed) as settings:
            found = setup.survey(source.address, settings)
        source.repositories, source.private = len(found), sum(each.is_private for each in found)
        _ok(f"{counted(len(found), 'repository', 'repositories')}, {source.private:,} private")

    def _followed(self) -> list[str]:
        """Returns one followed repository on each server."""
        with opened(self._db) as precedent:
            addresses = [source.address for source in precedent.sources() if source.project]
        return list({links.host_of(address): address for address in addresses}.values())

    def _slack(self, is_retry: bool) -> None:
        if is_retry or not self._env.settings.slack_bot_token:
            say(_CREATE_THE_APP.format(link=manifest.creation_link(manifest.manifest())))
        self._until_it_works(self._bot_token)
        if self._has_slack:
            self._until_it_works(self._app_token)

    def _bot_token(self, is_retry: bool) -> None:
        self._has_slack, typed = False, None
        if is_retry or not self._env.settings.slack_bot_token:
            typed = self._ask("SLACK_BOT_TOKEN (Enter leaves Slack for later)", is_secret=True)
            if not typed:
                return
        with self._env.trying({"SLACK_BOT_TOKEN": typed}) as settings:
            installation = client.sign_in_bot(settings)
            checks.check_scopes(installation)
        self._has_slack = True
        _ok(f"signed in to {installation.name}")

    def _app_token(self, is_retry: bool) -> None:
        settings, typed = self._env.settings, None
        if is_retry or not (settings.slack_app_token or settings.slack_signing_secret):
            typed = self._ask("SLACK_APP_TOKEN (Enter leaves it for later)", is_secret=True)
            if not typed:
                self._has_slack = False
                return
        with self._env.trying({"SLACK_APP_TOKEN": typed}) as settings:
            _ok(checks.check_transport(client.sign_in(settings)))

    def _audience(self, source: Source, is_retry: bool) -> None:
        if is_retry or not source.channels:
            what = "it" if source.repositories == 1 else f"all {source.repositories:,} repositories"
            if not is_retry:
                say(_WHO_MAY_READ.format(what=what))
            answer = self._ask("Readers", "" if self._is_first_run else "later")
            if not answer:
                raise UsageError('Name a channel, or type "everyone" or "later".')
            source.everyone = answer.lower() == "everyone"
            is_word = answer.lower() in ("everyone", "later")
            source.channels = [] if is_word else answer.replace(",", " ").split()
        source.channels = checks.resolve_channels(self._env.settings, source.channels)
        warnings = checks.channel_warnings(self._env.settings, source.channels)
        for warning in warnings:
            _warn(warning)
        if warnings and self._asks and not typer.confirm("Use it all the same?"):
            raise UsageError("Name another channel.")

    def _language_model(self, is_retry: bool) -> None:
        typed: dict[str, str | None] = {"PRECEDENT_LLM_URL": None}
        if is_retry or not self._env.settings.uses_llm:
            if not is_retry:
                say(_LANGUAGE_MODEL)
            url = self._ask("Its chat-completions API, as http://localhost:11434/v1 (Enter skips)")
            if not url:
                return
            typed["PRECEDENT_LLM_URL"] = url
            typed["PRECEDENT_LLM_MODEL"] = self._ask("The model's name")
            # Even an empty one is written, so that an earlier server's key never goes to this one.
            typed["PRECEDENT_LLM_KEY"] = self._ask("Its key, if it needs one", is_secret=True)
        with self._env.trying(typed) as settings:
            finding = check_language_model(settings)
            is_poor = finding.startswith("WARNING")
            (_warn if is_poor else _ok)(finding)
            if is_poor and typed["PRECEDENT_LLM_URL"] and not typer.confirm("Use it all the same?"):
                raise UsageError("It is not used.")

    def _extras(self) -> None:
        say("Enter skips each.")
        for name, question in _EXTRAS.items():
            self._extra(name, question)
        if self._env.settings.precedent_api_port:
            self._extra("PRECEDENT_SERVER", "That proxy's https:// address")

    def _extra(self, name: str, question: str) -> None:
        def attempt(is_retry: bool) -> None:
            with self._env.trying({name: self._ask(question) or None}):
                pass

        if not vars(self._env.settings)[name.lower()]:
            self._until_it_works(attempt)

    def _sync(self, source: Source) -> bool:
        """Makes the knowledge base and fills it. Tells whether nothing was left out."""
        with opened(self._db, create=True) as precedent:
            if not source.address:
                return True
            say("\nThe first sync. Ctrl-C leaves the rest to the bot.", style="bold")
            try:
                reports = precedent.sync(
                    source.address,
                    channels=source.channels,
                    everyone=source.everyone,
                    since=source.since,
                    longest_wait=_PATIENCE_SECONDS,
                    history_seconds=_PATIENCE_SECONDS,
                )
            except KeyboardInterrupt:
                say("Stopped. What was stored is kept.")
                return True
            is_waiting = any(group.waiting for group in precedent.status().groups)
        for report in reports:
            if not report.error:
                say(report.summary())
        return not any(report.error for report in reports) and (self._asks or not is_waiting)

    def _finish(self) -> None:
        db = self._env.settings.precedent_db
        if self._env.path.exists():
            say(f"\nThe settings are in {self._env.path}.")
        if not self._has_slack:
            say("For Slack, run this again with its two tokens. `precedent ask` works already.")
        say("\nTo keep the bot running, save this as /etc/systemd/system/precedent.service:\n")
        say(setup.service_unit(db))
        say("\nThen run `systemctl enable --now precedent`, or try it here with `precedent serve`.")
        say(f"In Slack, ask: {manifest.COMMAND} help")


def _ok(finding: str) -> None:
    say(f"ok   {finding}", style="green")


def _warn(message: str) -> None:
    say(message, style="yellow", is_error=True)
