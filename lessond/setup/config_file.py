"""Changing the config file while keeping all else in it, comments included."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from lessond.config.folders import Folders
from lessond.config.loading import MAX_BYTES, load_settings
from lessond.errors import ConfigError
from lessond.store.own_files import write_privately
from lessond.text.files import read_text


class ConfigFile:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.path = Folders.of(env).config_file
        self._env = env
        example = files("lessond.config").joinpath("config.example.toml")
        self._saved = read_text(self.path, MAX_BYTES) if self.path.exists() else None
        try:
            self._document = tomlkit.parse(self._saved or example.read_text("utf-8"))
        except TOMLKitError as error:
            raise ConfigError(f"{self.path} is not valid TOML: {error}. Fix that line.") from None

    def get(self, section: str, key: str) -> Any:
        """Return the value in effect, for which a variable overrides the file."""
        table = self._document.unwrap().get(section)
        written = table.get(key) if isinstance(table, dict) else None
        return self._env.get(f"LESSOND_{section}__{key}".upper()) or written

    @property
    def has_model(self) -> bool:
        return "llm" in self._document or any(n.startswith("LESSOND_LLM__") for n in self._env)

    def set(self, section: str, **values: object) -> None:
        for key, value in values.items():
            if value is not None:
                self._document.setdefault(section, tomlkit.table())[key] = value

    def save(self) -> None:
        """Write the file. Raises ConfigError, with nothing written, if it would not load."""
        load_settings(self.path, self._env, self._document.unwrap())
        if (text := self._document.as_string()) != self._saved:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_privately(self.path, text.encode())
            self._saved = text
        self.path.chmod(0o600)
