"""Writes settings into a knowledge base's .env, and takes them out again if they do not work."""

import io
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from dotenv import set_key
from dotenv.parser import parse_stream

from bot.errors import PrecedentError, UsageError
from bot.settings import env_file, servers
from bot.settings.values import Settings, load_settings

_PLAIN = re.compile(r"[\w./:@,+=~-]*")
_SERVICES = ("SLACK_", "PRECEDENT_LLM_")
_OWN = re.compile(r"PRECEDENT_(?!DB|TOKEN|LLM_)\w+|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_\w+")


class EnvEditor:
    """Edits the .env that counts for one knowledge base. Its other lines stay as they are."""

    def __init__(self, db: Path | None, warn: Callable[[str], None]) -> None:
        self._db = db
        self._warn = warn
        file = (Settings(precedent_db=db) if db else Settings()).env_file
        if file.exists() and (reason := env_file.why_distrusted(file)):
            raise PrecedentError(reason)
        self.settings = load_settings(db, warn=warn)
        self.path = self.settings.env_file.resolve()

    @contextmanager
    def trying(self, typed: Mapping[str, str | None]) -> Iterator[Settings]:
        """Writes settings, which stay unless the block fails. None leaves one as it is.

        A service has no shell, so what the environment sets for the same servers is written too.
        """
        given = {name: value for name, value in typed.items() if value is not None}
        related = {other for name in typed for other in self._of_same_server(name)}
        for name, reason in self.settings.withheld().items():
            if name in related and name not in given:
                raise PrecedentError(reason)
        exported = {name: os.environ[name] for name in related if os.environ.get(name, "").strip()}
        before = self.path.read_bytes() if self.path.exists() else None
        # The environment would override what was typed, and so be proved in its place.
        overridden = {name: os.environ.pop(name) for name in given if name in os.environ}
        meant_for = self.settings.destinations()
        try:
            self._write(exported | given)
            for name, url in meant_for.items():
                if name not in given and self.settings.destinations().get(name) != url:
                    raise PrecedentError(
                        f"{name} is for {url}. To change that address, set the token anew with it."
                    )
            for name, problem in self.settings.problems().items():
                if name in related:
                    raise PrecedentError(problem)
            yield self.settings
        except (PrecedentError, KeyboardInterrupt):
            os.environ.update(overridden)
            if typed:
                self._put_back(before)
            raise
        for name, value in overridden.items():
            if value.strip() not in ("", given[name]):
                self._warn(f"This shell sets another {name}, which overrides .env. Unset it.")

    def keep_environment(self) -> None:
        """Writes the environment's other settings, proxies and certificates."""
        known = {name.upper() for name in Settings.model_fields}
        self._write(
            {
                name.upper(): value
                for name, value in os.environ.items()
                if _OWN.fullmatch(name.upper()) and value.strip()
                if name in known or not name.startswith("PRECEDENT_")
            }
        )

    def _of_same_server(self, name: str) -> list[str]:
        known = [each.upper() for each in Settings.model_fields]
        if servers.usual_name(name) not in known:
            raise UsageError(f"{name} is no setting. The file .env.example lists them all.")
        for connector in [*self.settings.connectors, *servers.further_connectors([name])]:
            if name in connector.settings:
                return connector.settings
        service = next((each for each in _SERVICES if name.startswith(each)), None)
        return [each for each in known if each.startswith(service)] if service else [name]

    def _write(self, values: Mapping[str, str]) -> None:
        for name, value in values.items():
            self.path.touch(0o600)
            self.path.chmod(self.path.stat().st_mode & 0o770)
            quoting = "never" if _PLAIN.fullmatch(value) else "always"
            for spelling, is_exported in (self._spellings(name) or {name: False}).items():
                set_key(self.path, spelling, value, quoting, export=is_exported)
        self.settings = load_settings(self._db)

    def _spellings(self, name: str) -> dict[str, bool]:
        """Returns each letter case in which the file has a name, and whether it exports that."""
        lines = parse_stream(io.StringIO(self.path.read_text(encoding="utf-8-sig")))
        return {
            each.key: each.original.string.split()[0] == "export"
            for each in lines
            if each.key and each.key.upper() == name
        }

    def _put_back(self, content: bytes | None) -> None:
        if content is None:
            self.path.unlink(missing_ok=True)
        else:
            self.path.write_bytes(content)
        self.settings = load_settings(self._db)
