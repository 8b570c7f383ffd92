"""The user's learning rules file. lessond reads it, again after each save, and never edits it."""

from pathlib import Path

from lessond.config.settings import LearningSettings
from lessond.errors import InputError
from lessond.learning.neighbours.policy import STARTER, Policy, parse_policy
from lessond.store.private import write_privately
from lessond.textfile import read_text, signature

_MAX_BYTES = 256 << 10


class PolicyFile:
    def __init__(self, candidates: list[Path], *, required: bool) -> None:
        self._candidates = candidates
        self._required = required
        self._loaded: tuple[object, Policy] = (None, Policy())

    @classmethod
    def chosen(cls, settings: LearningSettings, home: Path, own_folder: Path) -> "PolicyFile":
        if settings.learning_rules_file and not settings.auto_create:
            return cls([settings.learning_rules_file], required=True)
        preferred = settings.learning_rules_file or home / "self-improving" / "learning.md"
        return cls([preferred, own_folder / "learning.md"], required=False)

    @property
    def path(self) -> Path | None:
        fallback = self._candidates[0] if self._required else None
        return next((path for path in self._candidates if signature(path)), fallback)

    def current(self) -> Policy:
        path = self.path
        version = path and (path, signature(path))
        if version != self._loaded[0]:
            self._loaded = (version, _read(path) if path else Policy())
        return self._loaded[1]

    def create_if_missing(self) -> None:
        if self.path is None:
            own = self._candidates[-1]
            own.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_privately(own, STARTER.encode())


def _read(path: Path) -> Policy:
    try:
        return parse_policy(read_text(path, _MAX_BYTES))
    except InputError as error:
        return Policy(warnings=(f"{error} The default learning rules apply meanwhile.",))
