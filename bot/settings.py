"""Reads every setting from the environment or from .env."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import (
    AfterValidator,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)
from pydantic_settings import BaseSettings, DotEnvSettingsSource, SettingsConfigDict

from bot import links
from bot.errors import PrecedentError

DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

# Libraries look for these in the process's environment, and know nothing of .env.
_NETWORK_VARIABLE = re.compile(
    r"(HTTP|HTTPS|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|HF_\w+"
)


def _address(url: str) -> str:
    if not (links.host_of(url) and links.is_linkable(url)) or "@" in url:
        raise ValueError("must be an http(s) address, without a user or password in it")
    return url.rstrip("/")


def _token(token: SecretStr) -> SecretStr:
    # HTTP libraries quote a malformed header in their errors, which would show the token.
    text = token.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()):
        raise ValueError("holds a character that no token has; paste it again")
    return SecretStr(text)


def _member_ids(listed: str) -> str:
    # Not names, which anybody can change to a maintainer's.
    if not all(re.fullmatch(r"[UW][A-Z0-9]+", each) for each in listed.replace(",", " ").split()):
        raise ValueError("must list Slack member IDs, such as U012AB3CD, with commas between them")
    return listed


def _location(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError("names a home folder that does not exist") from None


Address = Annotated[str, AfterValidator(_address)]
Token = Annotated[SecretStr, AfterValidator(_token)]
Location = Annotated[Path, AfterValidator(_location)]


@dataclass(frozen=True)
class _Invalid:
    """Stands in for a value that failed validation."""

    message: str


class Settings(BaseSettings):
    """Holds the settings. An invalid one raises PrecedentError when it is read, and not before.

    Other programs use names such as PORT too, and their values must not stop a command that never
    reads them. Falling back to the default instead could send a token to the wrong server.
    """

    model_config = SettingsConfigDict(
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        str_strip_whitespace=True,
    )

    slack_bot_token: Token | None = None
    slack_app_token: Token | None = None
    slack_signing_secret: Token | None = None
    slack_api_url: Address = "https://slack.com/api"
    port: int = Field(default=3000, ge=1, le=65535)

    github_token: Token | None = None
    github_app_id: str | None = None
    github_app_key: SecretStr | None = None
    github_api_url: Address = "https://api.github.com"
    gitlab_token: Token | None = None
    gitlab_url: Address = "https://gitlab.com"
    gerrit_url: Address | None = None
    gerrit_user: str | None = None
    gerrit_password: Token | None = None

    precedent_db: Location = Path("precedent.db")
    precedent_seeds: Location = Path("seeds")
    precedent_model: str = DEFAULT_MODEL
    precedent_reranker: str = DEFAULT_RERANKER
    precedent_bots: str = ""
    precedent_sync_minutes: float = Field(default=5, gt=0, le=10_000)
    precedent_allow_guests: bool = False
    precedent_allow_organisation: bool = False
    precedent_allow_outsiders: bool = False
    precedent_maintainers: Annotated[str, AfterValidator(_member_ids)] = ""
    precedent_host: str = "0.0.0.0"
    precedent_health_port: int | None = Field(default=None, ge=1, le=65535)
    precedent_mcp_token: Token | None = None
    precedent_queue: int = Field(default=200, ge=1)

    precedent_llm_url: Address | None = None
    precedent_llm_model: str | None = None
    precedent_llm_key: Token | None = None
    precedent_llm_seconds: float = Field(default=8, gt=0, le=600)
    precedent_llm_restricted: bool = False

    @field_validator("*", mode="wrap")
    @classmethod
    def _defer_error(
        cls, value: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> object:
        try:
            return validate(value)
        except ValidationError as error:
            # Never the value itself, which may be a token.
            problem = error.errors()[0]["msg"].removeprefix("Value error, ")
            return _Invalid(f"Check the setting {str(info.field_name).upper()}: {problem}")

    if not TYPE_CHECKING:  # Or a type checker would accept any misspelt setting.

        def __getattribute__(self, name):
            value = super().__getattribute__(name)
            if isinstance(value, _Invalid):
                raise PrecedentError(value.message)
            return value

    def problems(self) -> dict[str, str]:
        """Returns the error message of each invalid setting, by the name of its variable."""
        problems = {}
        for name, value in vars(self).items():
            if isinstance(value, _Invalid):
                problems[name.upper()] = value.message
        return problems

    @property
    def uses_model(self) -> bool:
        """Tells whether search by meaning is switched on."""
        return self.precedent_model.lower() != "none"

    @property
    def uses_reranker(self) -> bool:
        """Tells whether the cross-encoder is switched on."""
        return self.uses_model and self.precedent_reranker.lower() != "none"

    @property
    def maintainers(self) -> list[str]:
        """Returns the Slack member IDs that PRECEDENT_MAINTAINERS lists."""
        return self.precedent_maintainers.replace(",", " ").split()

    @property
    def uses_llm(self) -> bool:
        """Tells whether a language model's address is set, even if it is invalid."""
        return vars(self)["precedent_llm_url"] is not None

    @property
    def bots(self) -> list[str]:
        """Returns the handles that PRECEDENT_BOTS lists."""
        return [handle.strip() for handle in self.precedent_bots.split(",") if handle.strip()]


def load_settings(db: Path | None = None) -> Settings:
    """Reads the settings, and exports the certificate, proxy and hub variables of .env.

    `db` takes the place of PRECEDENT_DB.
    """
    try:
        settings = Settings()
        _export_network_variables()
    except UnicodeError:
        raise PrecedentError(".env is not UTF-8 text. Save it again as UTF-8.") from None
    if db:
        settings.precedent_db = db
    return settings


def _export_network_variables() -> None:
    # Proxy variables count in either case, so the environment wins in either case.
    already_set = {name.upper() for name in os.environ}
    for written_name, value in DotEnvSettingsSource(Settings).env_vars.items():
        name = written_name.upper()
        if not value or name in already_set or not _NETWORK_VARIABLE.fullmatch(name):
            continue
        if "\0" in value:
            raise PrecedentError(f"Check {name} in .env: it holds a NUL character.")
        os.environ[name] = value.strip()
