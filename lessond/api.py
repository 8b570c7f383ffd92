"""The Python API. It uses the daemon's files and database, with the daemon up or down."""

import os
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lessond.app import App
from lessond.errors import ConfigError, InputError
from lessond.handlers import adding, coordinator, reports, status
from lessond.lessons import assessment, curation, imports, patterns
from lessond.lessons.stages import LADDER, Stage
from lessond.memory.operations import Operations
from lessond.text.display import Json

Config = str | os.PathLike[str] | Mapping[str, Any] | None


class LearningCoordinator:
    def __init__(self, config: Config = None) -> None:
        self._app = _app_from(config)

    def log_correction(
        self, text: str, *, conversation: str | None = None, project: str | Path | None = None
    ) -> Json:
        """Record a lesson that the user gave, and return its pattern.

        One conversation counts once a day. Without an id, each call is a conversation of its own.
        """
        if not isinstance(text, str):
            raise InputError("text is the lesson, as a string.")
        conversation, folder = str(conversation or uuid.uuid4().hex), str(project or "")
        if os.path.isdir(folder):
            folder = str(Path(folder).absolute())
        pattern_id = imports.log_correction(self._app, text, conversation, folder)
        coordinator.settle(self._app)
        return reports.describe_pattern(self._app, pattern_id)

    def record_feedback(self, pattern_id: int, helped: bool) -> Json:
        if helped not in (True, False):
            raise InputError("helped is True or False.")
        with coordinator.decide(self._app) as tx:
            curation.vote(self._app, tx, _number(pattern_id), helped=bool(helped))
        return reports.describe_pattern(self._app, _number(pattern_id))

    def promote_pattern(self, correction_ids: Iterable[int] | int, new_status: str) -> list[Json]:
        """Raise patterns, by the ids that this class gives, as far as pending.

        Only a person confirms, so "confirmed" puts them in the inbox and they come back pending.
        """
        if new_status not in (*LADDER, Stage.CONFIRMED):
            raise InputError(f"new_status is one of {', '.join(LADDER)} or confirmed.")
        stage = Stage.PENDING if new_status == Stage.CONFIRMED else Stage(new_status)
        given = [correction_ids] if isinstance(correction_ids, int | str) else correction_ids
        ids = list(map(_number, given))
        with coordinator.decide(self._app) as tx:
            for pattern_id in ids:
                curation.promote(self._app, tx, pattern_id, stage)
        return [reports.describe_pattern(self._app, pattern_id) for pattern_id in ids]

    def get_stage_counts(self) -> dict[str, int]:
        with self._app.store.read() as tx:
            return patterns.stage_counts(tx)

    def get_emerging_patterns(self, threshold: int = 2) -> list[Json]:
        """Undecided patterns with at least so many sightings, the most repeated first."""
        if not isinstance(threshold, int | float):
            raise InputError("threshold is a number of sightings.")
        found = [p for p in reports.list_patterns(self._app, LADDER) if p["sightings"] >= threshold]
        return sorted(found, key=lambda pattern: -pattern["sightings"])

    def get_learning_stats(self) -> Json:
        return assessment.learning_stats(self._app)

    def get_effectiveness_report(self) -> list[Json]:
        """Each confirmed rule, with its conversations before and after, its votes and its trend."""
        return reports.describe_patterns(self._app, [Stage.CONFIRMED])

    def health_check(self) -> Json:
        return status.health(self._app)


class LearningCoordinatorAdapter(LearningCoordinator):
    """Adds the three methods that hosts expect of a memory source."""

    def get_stats(self) -> Json:
        return self.get_learning_stats()

    def search(self, query: str, limit: int = 10) -> list[Json]:
        """Rules and patterns that are not archived, the best match first."""
        if not isinstance(query, str) or not isinstance(limit, int):
            raise InputError("query is a string, and limit a whole number.")
        return reports.search_patterns(self._app, query, limit)

    def sync(self) -> Json:
        """Catch up with the logs and the watched journals, unless the daemon is doing so."""
        from lessond.daemon.process import catch_up_unless_running

        catch_up_unless_running(self._app)
        return status.status(self._app)


class Memory(Operations):
    """One user's memory. A call counts as the user's own word, as a command in their terminal does.

    `get` and `delete` raise LessondError for a key that is not there.
    """

    def __init__(
        self, config: Config = None, user: str | None = None, project: str | Path | None = None
    ) -> None:
        app = _app_from(config)
        root = adding.project_at(app, Path(project)) if project else None
        super().__init__(app, user, "Python", root)


def _app_from(config: Config) -> App:
    """Load the usual config for None, or else the given file or mapping of its tables."""
    if config is None or isinstance(config, Mapping):
        return App.load(config=config)
    if not isinstance(config, str | os.PathLike):
        raise ConfigError("config is a config file's path, a mapping of its tables, or None.")
    file = Path(config).expanduser().absolute()
    if not file.is_file():
        raise ConfigError(f"{file} is not a file. Give a config.toml, or None for the usual one.")
    return App.load(config=file)


def _number(pattern_id: object) -> int:
    text = str(pattern_id)
    if not text.isdecimal() or len(text) > 15:
        raise InputError(f"{text[:40]!r} is not a pattern's id. Use the `id` of a pattern.")
    return int(text)
