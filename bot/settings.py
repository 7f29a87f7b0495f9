"""Every setting, read from the environment or from .env."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot import links
from bot.errors import PrecedentError, describe_invalid

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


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


Address = Annotated[str, AfterValidator(_address)]
Token = Annotated[SecretStr, AfterValidator(_token)]
Location = Annotated[Path, AfterValidator(Path.expanduser)]


class Settings(BaseSettings):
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
    github_api_url: Address = "https://api.github.com"
    gitlab_token: Token | None = None
    gitlab_url: Address = "https://gitlab.com"
    gerrit_url: Address | None = None
    gerrit_user: str | None = None
    gerrit_password: Token | None = None

    precedent_db: Location = Path("precedent.db")
    precedent_seeds: Location = Path("seeds")
    precedent_model: str = DEFAULT_MODEL
    precedent_bots: str = ""
    precedent_sync_minutes: float = Field(default=5, gt=0, le=10_000)
    precedent_allow_guests: bool = False
    precedent_allow_outsiders: bool = False
    precedent_host: str = "0.0.0.0"
    precedent_queue: int = Field(default=200, ge=1)

    @property
    def uses_model(self) -> bool:
        return self.precedent_model.lower() != "none"

    @property
    def bots(self) -> list[str]:
        return [handle.strip() for handle in self.precedent_bots.split(",") if handle.strip()]


def load_settings(db: Path | None = None) -> Settings:
    try:
        settings = Settings()
    except ValidationError as error:
        name, _, problem = describe_invalid(error).partition(":")
        raise PrecedentError(f"Check the setting {name.upper()}:{problem}") from None
    except UnicodeError:
        raise PrecedentError(".env is not UTF-8 text. Save it again as UTF-8.") from None
    if db:
        settings.precedent_db = db
    return settings
