"""Where lessond keeps its own files."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import platformdirs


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
