"""Variables that are kept in files, which is how a service gets its secrets."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from lessond.errors import ConfigError
from lessond.text.files import read_text


@dataclass(frozen=True)
class Folders:
    config: Path
    data: Path

    @classmethod
    def of(cls, env: Mapping[str, str]) -> "Folders":
        if chosen := env.get("LESSOND_HOME"):
            folder = expand(chosen, env).absolute()
            return cls(folder, folder)
        return cls(platformdirs.user_config_path("lessond"), platformdirs.user_data_path("lessond"))

    @property
    def config_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def database(self) -> Path:
        return self.data / "lessond.db"

    @property
    def daemon_lock(self) -> Path:
        return self.data / "daemon.lock"

    @property
    def write_lock(self) -> Path:
        """The one that `journal.writing` takes, for when there is no database to open."""
        return self.data / "write.lock"


def home_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def expand(path: str | Path, env: Mapping[str, str]) -> Path:
    parts = Path(path).parts
    return home_of(env).joinpath(*parts[1:]) if parts[:1] == ("~",) else Path(path)


_MAX_BYTES = 64 << 10
_ASSIGNMENT = re.compile(r"""(?:export\s+)?(\w+)\s*=\s*(["']?)(.*)\2""")


def with_stored(env: Mapping[str, str]) -> dict[str, str]:
    """The variables in effect. The process's own go first, however a proxy's name is spelled."""
    stored = stored_variables(env)
    overruled = {name.lower() for name in env if name.lower().endswith("_proxy") and env[name]}
    return {name: stored[name] for name in stored if name.lower() not in overruled} | dict(env)


def stored_variables(env: Mapping[str, str]) -> dict[str, str]:
    """Those in the `environment` file, and systemd's credentials, each under its own name."""
    file, credentials = _file(env), env.get("CREDENTIALS_DIRECTORY")
    found = _assignments(file) if os.path.exists(file) else {}
    for credential in Path(credentials).glob("*") if credentials else ():
        found[credential.name] = read_text(credential, _MAX_BYTES).strip()
    return found


def file_with(env: Mapping[str, str], values: Mapping[str, str]) -> tuple[Path, str]:
    """The `environment` file, and its text with these set and all else as it is."""
    file = _file(env)
    lines = read_text(file, _MAX_BYTES).splitlines() if os.path.exists(file) else []
    kept = (x for x in lines if not ((m := _ASSIGNMENT.fullmatch(x.strip())) and m[1] in values))
    return file, "".join(f"{line}\n" for line in [*kept, *map("=".join, values.items())])


def _file(env: Mapping[str, str]) -> Path:
    return Folders.of(env).config / "environment"


def _assignments(file: Path) -> dict[str, str]:
    found = {}
    for number, line in enumerate(map(str.strip, read_text(file, _MAX_BYTES).split("\n")), 1):
        if assignment := _ASSIGNMENT.fullmatch(line):
            found[assignment[1]] = assignment[3]
        elif line and not line.startswith("#"):
            raise ConfigError(f"{file}, line {number}: write it as NAME=value.")
    return found


DEFAULT_USER = "default"
NAME_RULE = "up to 200 bytes, with no slash or control character and no dot at the start"

# Any file that a person has made is read, but the keys that lessond makes need no quoting.
_NAME = re.compile(r"(?![.\s])[^/\\\x00-\x1f\x7f-\x9f\ud800-\udfff]+")
_LONGEST_NAME = 200  # leaves room in a file name for the suffixes of a draft


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and len(name.encode()) <= _LONGEST_NAME
