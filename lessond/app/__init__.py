"""`App`, which every handler is given: the settings, the database, the clock and the model."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lessond.config.folders import Folders, home_of
from lessond.config.loading import load_settings, version_of
from lessond.config.settings import Settings
from lessond.config.variables import with_stored
from lessond.store.database import Store
from lessond.store.restoring import finish_restore

if TYPE_CHECKING:
    from lessond.llm.model import Model

Clock = Callable[[], datetime]


def wall_clock() -> datetime:
    return datetime.now(UTC)


@dataclass
class App:
    settings: Settings
    folders: Folders
    env: Mapping[str, str]
    now: Clock
    config_version: str | None  # of the file, just before the settings were read

    @classmethod
    def load(
        cls,
        env: Mapping[str, str] | None = None,
        *,
        clock: Clock = wall_clock,
        config: Path | Mapping[str, Any] | None = None,
    ) -> "App":
        """Read the settings. Nothing is created until the store is first used."""
        env = os.environ if env is None else env
        folders = Folders.of(env)
        finish_restore(folders)
        env = {**with_stored(env), "HOME": str(home_of(env))}
        file = config if isinstance(config, Path) else folders.config_file
        values = None if isinstance(config, Path) else config
        version = version_of(file)
        return cls(load_settings(file, env, values), folders, env, clock, version)

    @property
    def home(self) -> Path:
        return home_of(self.env)

    @cached_property
    def store(self) -> Store:
        return Store(self.folders.database)

    @cached_property
    def model(self) -> "Model | None":
        if self.settings.llm is None:
            return None
        from lessond.llm.model import Model
        from lessond.store.model_calls import StoredLedger, StoredReplies

        ledger, cache = StoredLedger(self.store), StoredReplies(self.store)
        return Model(self.settings.llm, self.env, ledger, cache, self.now)

    def short(self, path: str | Path) -> str:
        """Return a path as a person would write it, with `~` for the home folder."""
        text, home = str(path), f"{self.home}/"
        return f"~/{text.removeprefix(home)}" if text.startswith(home) else text
