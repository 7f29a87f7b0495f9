"""Finds and reads the .env that belongs to a knowledge base."""

import io
import os
import re
import subprocess
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from dotenv.parser import parse_stream

from bot.errors import PrecedentError
from bot.forges import CONNECTORS
from bot.settings.servers import usual_name

DEFAULT_DB = Path("precedent.db")

# The variables that may name a file or a folder.
_PATH_VARIABLE = re.compile(
    r"PRECEDENT_(DB|SEEDS|BACKUPS|MODEL|RERANKER)|SSL_CERT_\w+|HF_(HOME|\w+_CACHE)"
)
_KEYS = {name for each in CONNECTORS for name, form in each.credentials.values() if form == "key"}
_FIRST_NAME = re.compile(r"\s*(?:export\s+)?(\w*)")


@dataclass(frozen=True)
class Invalid:
    """Stands in for a setting that cannot be used, and says why."""

    message: str


@dataclass
class EnvFile:
    """The variables of one .env, by their names in upper case."""

    path: Path
    values: dict[str, str | Invalid] = field(default_factory=dict, repr=False)
    warnings: list[str] = field(default_factory=list)
    # Set if the file leads to a knowledge base outside its folder, as a stranger's could.
    home_of_db: Path | None = None


def find(db: Path | None, settings: Collection[str]) -> EnvFile:
    """Reads the .env beside `db`. With no `db`, the current folder's says which one is meant."""
    near = _read(real_path((db or DEFAULT_DB).parent) / ".env")
    if db is None:
        named = near.values.get("PRECEDENT_DB", str(DEFAULT_DB))
        if isinstance(named, Invalid):
            raise PrecedentError(named.message)
        db = Path(named)
    home = real_path(db).parent
    beside = home / ".env"
    if real_path(beside) == real_path(near.path):
        return near
    if not os.path.lexists(beside) or os.path.isdir(beside):
        if not home.is_relative_to(near.path.parent):
            near.home_of_db = home
        return near
    own = _read(beside)
    if any(usual_name(name) in settings and name != "PRECEDENT_DB" for name in near.values):
        own.warnings.append(f"The settings come from {beside}, and not from {near.path}.")
    own.values["PRECEDENT_DB"] = str(db)
    return own


def real_path(path: Path) -> Path:
    """Returns where a path leads, past `~` and every link."""
    return Path(os.path.realpath(os.path.expanduser(path)))


def why_distrusted(path: Path) -> str | None:
    """Says why a .env that exists is not read, if it is not."""
    if not _has_trusted_owner(path):
        return f"{path} is not read, since it belongs to another user."
    if _is_under_version_control(path):
        return (
            f"{path} is not read, since git tracks it, so anybody may have written it. "
            "If it is yours, run `git rm --cached .env`."
        )
    return None


def _read(path: Path) -> EnvFile:
    file = EnvFile(path)
    try:
        if reason := why_distrusted(path):
            file.warnings.append(reason)
            return file
        text = path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return file
    except OSError as error:
        file.warnings.append(f"{path} is not read: {error.strerror}.")
        return file
    except UnicodeError:
        text = "\0"
    if "\0" in text:  # As in the UTF-16 that PowerShell's >> appends.
        raise PrecedentError(f"{path} is not UTF-8 text throughout. Save it again as UTF-8.")
    for binding in parse_stream(io.StringIO(text)):
        line = binding.original.string
        if binding.error and (first := _FIRST_NAME.match(line)):
            name = first[1].upper()
            file.values[name] = Invalid(f"Check {name} in {path}: write it as {name}=value.")
        elif binding.key and binding.value and binding.value.strip():
            name = binding.key.upper()
            file.values[name] = _value(name, binding.value.strip(), line, path)
    return file


def _has_trusted_owner(path: Path) -> bool:
    """Tells a folder's own .env from one that somebody else has left in a folder like /tmp."""
    return not hasattr(os, "getuid") or path.lstat().st_uid in (
        os.getuid(),
        0,
        path.parent.stat().st_uid,
    )


def _is_under_version_control(path: Path) -> bool:
    """Tells a .env that came with a checkout from one that its user has put there."""
    if not any((folder / ".git").exists() for folder in path.parents):
        return False
    # A checkout's own configuration can name a program to run.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "--", path.name]
    try:
        return bool(subprocess.run(command, cwd=path.parent, capture_output=True).stdout)
    except OSError:
        return False  # Without git, no checkout was made here.


def _value(name: str, value: str, line: str, path: Path) -> str | Invalid:
    if "${" in value:  # Expanding it would let a file take the environment's tokens as its own.
        return Invalid(f"Check {name} in {path}: ${{…}} is not expanded, so write it out.")
    if not (usual_name(name) in _KEYS or _PATH_VARIABLE.fullmatch(name)) or "-----BEGIN" in value:
        return value
    if value.count("\\") != line.partition(" #")[0].count("\\"):
        return Invalid(
            f"Check {name} in {path}: inside quotes, a backslash is an escape. "
            "Leave out the quotes, or write / for each backslash."
        )
    # A relative path starts at the file, wherever the command is run.
    located = path.parent / value
    is_on_hub = name in ("PRECEDENT_MODEL", "PRECEDENT_RERANKER") and not os.path.isdir(located)
    if is_on_hub or value.startswith("~") or path.parent == real_path(Path()):
        return value
    return str(located)
