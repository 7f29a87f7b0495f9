"""Declares every setting, and takes each from the first place that sets it."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    create_model,
    field_validator,
)
from pydantic_core import from_json, to_json

from bot import links
from bot.errors import PrecedentError
from bot.forges import CONNECTORS
from bot.forges.kind import Connector, Credential, Server
from bot.settings import env_file, origins, servers, spelling
from bot.settings.env_file import EnvFile, Invalid
from bot.settings.origins import Place

DEFAULT_RERANKER = "mixedbread-ai/mxbai-rerank-xsmall-v1"
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

# These stay on this machine. Any other secret goes to the address whose name begins like its own.
_NEVER_SENT = ("SLACK_SIGNING_SECRET",)
# These say what a language model is asked, and in which shape it replies.
_OWN_FIELDS = ("model", "messages", "response_format", "stream", "tools", "functions")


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


def _extra_body(given: object) -> dict[str, object]:
    try:
        fields = from_json(given if isinstance(given, str) else to_json(given), allow_inf_nan=False)
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise ValueError('must be a JSON object, such as {"temperature": 0}')
    for name in fields:
        if name.lower() in _OWN_FIELDS:  # Ollama reads a name in any case.
            raise ValueError(f"cannot set {name}, which Precedent decides")
    return fields


def _location(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError("names a home folder that does not exist") from None


Address = Annotated[str, AfterValidator(_address)]
Token = Annotated[SecretStr, AfterValidator(_token)]
Location = Annotated[Path, AfterValidator(_location)]


@dataclass(frozen=True)
class _Withheld(Invalid):
    """Stands in for a sound token that would go where it was not meant to."""


@dataclass
class _Reading:
    """What was found while the settings were read."""

    given: dict[str, Any] = field(repr=False)
    file: EnvFile
    warnings: list[str]
    connectors: list[Connector]  # The usual server of each kind, and then the further ones.
    # The place of each secret that is sent, and the address that it is sent to.
    routes: dict[str, tuple[str, str]] = field(default_factory=dict)
    is_applied: bool = False


def _validated(name: str, value: object, validate: Callable[[object], object]) -> object:
    if isinstance(value, Invalid):
        return value
    try:
        return validate(value)
    except ValidationError as error:
        # Never the value itself, which may be a token.
        problem = error.errors()[0]["msg"].removeprefix("Value error, ")
        return Invalid(f"Check the setting {name.upper()}: {problem}")


def _fields_of(connector: Connector) -> dict[str, Any]:
    types = {"token": Token, "key": SecretStr, "text": str}
    fields: dict[str, Any] = {connector.url_setting: (Address | None, connector.default_url)}
    fields |= {name: (types[form] | None, None) for name, form in connector.credentials.values()}
    return {name.lower(): declared for name, declared in fields.items()}


_FORGE_FIELDS = dict(pair for each in CONNECTORS for pair in _fields_of(each).items())
if TYPE_CHECKING:
    _ForgeSettings = BaseModel
else:
    _ForgeSettings = create_model("_ForgeSettings", **_FORGE_FIELDS)


class Settings(_ForgeSettings):
    """The settings. One that cannot be used raises PrecedentError when it is read, not before.

    Other programs use names such as PORT too, and their values must not stop a command that never
    reads them. Falling back to the default instead could send a token to the wrong server.
    Each forge adds its own, such as `github_token`, and `github_2_token` for a further server.
    """

    model_config = ConfigDict(str_strip_whitespace=True)

    slack_bot_token: Token | None = None
    slack_app_token: Token | None = None
    slack_signing_secret: Token | None = None
    slack_api_url: Address = "https://slack.com/api"
    port: int = Field(default=3000, ge=1, le=65535)

    precedent_db: Location = env_file.DEFAULT_DB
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
    precedent_api_port: int | None = Field(default=None, ge=1, le=65535)
    precedent_server: Address | None = None
    precedent_token: Token | None = None
    precedent_mcp_token: Token | None = None
    precedent_backups: Location | None = None
    precedent_queue: int = Field(default=200, ge=1)

    precedent_llm_url: Address | None = None
    precedent_llm_model: str | None = None
    precedent_llm_key: Token | None = None
    precedent_llm_workspace: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_-]+$")
    precedent_llm_extra_body: Annotated[dict[str, object], BeforeValidator(_extra_body)] = Field(
        default={}, repr=False
    )
    precedent_llm_seconds: float = Field(default=8, gt=0, le=600)
    precedent_llm_restricted: bool = False

    _reading: _Reading

    def __init__(self, **given: Any) -> None:
        """Takes what is not given from the environment, and then from the knowledge base's .env."""
        code = Place(origins.CODE, {name.upper(): value for name, value in given.items()})
        environment = origins.environment()
        db = given.get("precedent_db") or environment.values.get("PRECEDENT_DB")
        file = env_file.find(Path(str(db)) if db else None, _NAMES)
        warnings = [*file.warnings, *_limit_to_harmless(file, environment)]
        places = [code, environment, Place(str(file.path), dict(file.values))]
        values = places[2].values | environment.values | code.values
        super().__init__(**{name.lower(): values[name] for name in _NAMES if name in values})
        further = servers.further_connectors(values)
        self._reading = _Reading(given, file, warnings, [*CONNECTORS, *further])
        for connector in further:
            for name, (form, _) in _fields_of(connector).items():
                validate = TypeAdapter(form, config=self.model_config).validate_python
                vars(self)[name] = _validated(name, values.get(name.upper()), validate)
        self._note_unused_servers(further)
        self._pair_secrets(places, self._note_misspelt(places))

    @field_validator("*", mode="wrap")
    @classmethod
    def _defer_error(
        cls, value: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> object:
        return _validated(str(info.field_name), value, validate)

    if not TYPE_CHECKING:  # Or a type checker would accept any misspelt setting.

        def __getattribute__(self, name):
            value = super().__getattribute__(name)
            if isinstance(value, Invalid):
                raise PrecedentError(value.message)
            return value

        def __setattr__(self, name, value):
            super().__setattr__(name, value)
            if name.upper() in _NAMES:
                self._reading.given[name] = value

    @property
    def env_file(self) -> Path:
        """Returns the path of the .env that counts, whether or not it exists."""
        return self._reading.file.path

    @property
    def warnings(self) -> list[str]:
        """Returns a line for each variable or file that looks like a setting, but has no effect."""
        return self._reading.warnings

    @property
    def connectors(self) -> list[Connector]:
        """Returns the connector of each server that may be set, those with credentials first."""
        return sorted(self._reading.connectors, key=lambda each: not self._credentials_set(each))

    def server(self, connector: Connector) -> Server | None:
        """Returns a connector's server, if its address is set or has a default."""
        url = self._text_of(connector.url_setting)
        if not url:
            return None
        credentials = {
            role: Credential(setting.name, partial(self._text_of, setting.name))
            for role, setting in connector.credentials.items()
        }
        return Server(connector, url, credentials)

    def has_credentials(self, connector: Connector) -> bool:
        """Tells whether any of a server's credentials is set, even if it cannot be used."""
        return bool(self._credentials_set(connector))

    def is_in_use(self, connector: Connector) -> bool:
        """Tells whether a server is set. A knowledge base may rely on a default one too."""
        unused = [None] if self.precedent_db.exists() else [None, connector.default_url]
        url = vars(self).get(connector.url_setting.lower())
        return self.has_credentials(connector) or url not in unused

    def _credentials_set(self, connector: Connector) -> list[str]:
        return [name for name, _ in connector.credentials.values() if vars(self).get(name.lower())]

    def _text_of(self, name: str) -> str | None:
        value: SecretStr | str | None = getattr(self, name.lower())
        return value.get_secret_value() if isinstance(value, SecretStr) else value

    def problems(self) -> dict[str, str]:
        """Returns the error message of each invalid setting, by the name of its variable."""
        values = vars(self).items()
        return {name.upper(): value.message for name, value in values if type(value) is Invalid}

    def withheld(self) -> dict[str, str]:
        """Returns why each token that is set will not be sent, by the name of its variable."""
        values = vars(self).items()
        return {name.upper(): value.message for name, value in values if type(value) is _Withheld}

    def destinations(self) -> dict[str, str]:
        """Returns the address that each token is for, by the name of its variable."""
        return {secret: url for secret, (_, url) in self._reading.routes.items()}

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
    def uses_server(self) -> bool:
        """Tells whether commands ask the team's server. That server's own machine asks its file."""
        given = vars(self)
        is_server = given["precedent_api_port"] is not None
        return bool(given["precedent_token"] or (given["precedent_server"] and not is_server))

    @property
    def bots(self) -> list[str]:
        """Returns the handles that PRECEDENT_BOTS lists."""
        return [handle.strip() for handle in self.precedent_bots.split(",") if handle.strip()]

    def _note_unused_servers(self, further: list[Connector]) -> None:
        """Warns of credentials that have no address, or one that others are used for."""
        first_at: dict[tuple[str, object], Connector] = {}
        for connector in filter(self._credentials_set, self._reading.connectors):
            url = vars(self)[connector.url_setting.lower()]
            first = first_at.setdefault((connector.forge, url), connector)
            unused = (
                f"{self._credentials_set(connector)[0]} is not used, as {connector.url_setting}"
            )
            if connector in further and not url:
                self.warnings.append(f"{unused} is not set.")
            elif first is not connector:
                self.warnings.append(f"{unused} names the same server as {first.url_setting}.")

    def _note_misspelt(self, places: list[Place]) -> dict[str, str]:
        """Warns of each misspelt variable, and returns them by the settings that they leave out."""
        misspelt, names = {}, [name.upper() for name in vars(self)]
        for place in places:
            for name, value in place.values.items():
                meant = name not in names and spelling.meant_by(name, str(value), names)
                if not meant or _is_on_default_server(meant, str(value)):
                    continue
                if not name.startswith("PRECEDENT_") and meant in place.values:
                    continue
                misspelt[meant] = f"{name} in {place.name}"
                if place.name != origins.ENVIRONMENT or not spelling.is_usual_elsewhere(name):
                    self.warnings.append(f"{misspelt[meant]} is no setting. Did you mean {meant}?")
        return misspelt

    def _pair_secrets(self, places: list[Place], misspelt: dict[str, str]) -> None:
        """Withholds each secret whose own place would not send it to the address in force."""

        def place_of(name: str) -> Place | None:
            return next((place for place in places if name in place.values), None)

        for secret, address in _address_of_each_secret(self).items():
            url, default = vars(self)[address.lower()], _default(address)
            own, other = place_of(secret), place_of(address)
            if not (own and isinstance(url, str)):
                continue
            if other and url != str(own.values.get(address) or default).strip().rstrip("/"):
                self._withhold(
                    secret,
                    f"it is set in {own.name}, but {address} in {other.name}. "
                    "Set both in one place.",
                )
            elif address in misspelt and address not in own.values:
                self._withhold(
                    secret,
                    f"{misspelt[address]} names a server, but the setting for that is {address}. "
                    "Set it in the same place as the token.",
                )
            else:
                self._reading.routes[secret] = own.name, url

    def _withhold(self, secret: str, reason: str) -> None:
        vars(self)[secret.lower()] = _Withheld(f"{secret} is not sent: {reason}")

    def _apply(self, warn: Callable[[str], None]) -> None:
        if self._reading.is_applied:
            return
        origins.export(self._reading.file)
        for secret, (place, url) in self._reading.routes.items():
            proxy = origins.foreign_proxy(url, place)
            if proxy:
                reason = f"it is set in {place}, but would pass {proxy}. Set both in one place."
                self._withhold(secret, reason)
        self._reading.is_applied = True
        for warning in self.warnings:
            warn(warning)


_NAMES = [name.upper() for name in Settings.model_fields]


def load_settings(
    db: str | os.PathLike[str] | None = None,
    settings: Settings | None = None,
    warn: Callable[[str], None] = lambda message: None,
) -> Settings:
    """Returns the settings of the knowledge base at `db`, with its network variables in force.

    Of `settings` that were read for another knowledge base, only what code gave them is kept.
    """
    if settings is None:
        settings = Settings(precedent_db=Path(db)) if db else Settings()
    elif db and Path(db) != vars(settings)["precedent_db"]:
        settings = Settings(**settings._reading.given | {"precedent_db": Path(db)})
    settings._apply(warn)
    return settings


def _default(name: str) -> object:
    declared = Settings.model_fields.get(name.lower())
    return declared.default if declared else None


def _address_of_each_secret(settings: Settings) -> dict[str, str]:
    own = [name for name in _NAMES if name.lower() not in _FORGE_FIELDS]
    addresses = {"PRECEDENT_TOKEN": "PRECEDENT_SERVER"} | {
        name: address
        for address in own
        if address.endswith("_URL")
        for name in own
        if name.startswith(f"{spelling.service_of(address)}_") and name not in _NEVER_SENT
    }
    addresses |= {name: each.url_setting for each in settings.connectors for name in each.settings}
    return {
        name: address
        for name, address in addresses.items()
        if isinstance(vars(settings)[name.lower()], SecretStr)
    }


def _is_on_default_server(setting: str, value: str) -> bool:
    """Tells whether a value names the public server, where it would go with no setting too."""
    if not setting.endswith("_URL") or not _default(setting):
        return False
    domain = str(links.host_of(str(_default(setting)))).removeprefix("api.")
    return f".{links.host_of(value) or value}".endswith(f".{domain}")


def _limit_to_harmless(file: EnvFile, environment: Place) -> list[str]:
    """Disarms a .env that names a knowledge base outside its folder, and returns the warnings.

    Any checkout could bring such a file. So it does not say where stored remarks are sent, which
    models read them, or who may ask the bot of a token that is not its own.
    """
    if not file.home_of_db:
        return []
    limited = ["PRECEDENT_LLM_", "PRECEDENT_MODEL", "PRECEDENT_RERANKER", "PRECEDENT_BACKUPS"]
    if "SLACK_BOT_TOKEN" in environment.values:
        limited += ["PRECEDENT_ALLOW_", "PRECEDENT_MAINTAINERS", "PRECEDENT_API_PORT"]
    unused = [
        name
        for name, value in file.values.items()
        if name not in environment.values
        and (name.startswith(tuple(limited)) or origins.NETWORK_VARIABLE.fullmatch(name))
        and not (name in _NAMES and str(value).lower() in ("none", str(_default(name)).lower()))
    ]
    for name in unused:
        del file.values[name]
    warning = (
        f"Not taken from {file.path}, as the knowledge base lies elsewhere: {', '.join(unused)}. "
        f"If that file is yours, move it to {file.home_of_db}, or link to it from there."
    )
    return [warning] if unused else []
