"""Where lessond keeps its files, and the names that users and memories may have there."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import platformdirs

DEFAULT_USER = "default"
NAME_RULE = "up to 200 bytes, with no slash or control character and no dot at the start"

# Lenient, so that any memory file that a person has made by hand is read.
_NAME = re.compile(r"(?![.\s])[^/\\\x00-\x1f\x7f-\x9f\ud800-\udfff]+")
_LONGEST_NAME = 200  # leaves room in a file name for the suffixes of a draft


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
    def environment_file(self) -> Path:
        return self.config / "environment"

    @property
    def database(self) -> Path:
        return self.data / "lessond.db"

    @property
    def daemon_lock(self) -> Path:
        return self.data / "daemon.lock"

    @property
    def write_lock(self) -> Path:
        """The lock that `journal.writing` takes, for when there is no database to open."""
        return self.data / "write.lock"


def home_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def expand(path: str | Path, env: Mapping[str, str]) -> Path:
    """Replace a leading `~` with the home folder that `env` names."""
    parts = Path(path).parts
    return home_of(env).joinpath(*parts[1:]) if parts[:1] == ("~",) else Path(path)


def is_name(name: str) -> bool:
    """Whether a user's name or a memory's key is safe as the name of a folder or a file."""
    return bool(_NAME.fullmatch(name)) and len(name.encode()) <= _LONGEST_NAME
