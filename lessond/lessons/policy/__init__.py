"""The user's learning rules file. lessond reads it, again after each save, and never edits it."""

from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from lessond.app import App
from lessond.errors import InputError
from lessond.lessons.stages import StageRules
from lessond.store.own_files import write_privately
from lessond.text.files import read_text, signature

if TYPE_CHECKING:
    from lessond.lessons.policy.steering import Policy

STARTER = Path(__file__).with_name("starter.md").read_text("utf-8")

_MAX_BYTES = 256 << 10


def policy_file(app: App) -> Path | None:
    """Return the file in use. A file that the config requires is returned even if missing."""
    settings = app.settings.learning
    if settings.learning_rules_file and not settings.auto_create:
        return settings.learning_rules_file
    preferred = settings.learning_rules_file or app.home / "self-improving" / "learning.md"
    return next((path for path in (preferred, _own_file(app)) if signature(path)), None)


def current_policy(app: App) -> "Policy":
    path = policy_file(app)
    return _read(path, path and signature(path))


def stage_rules(app: App) -> StageRules:
    policy = current_policy(app)
    archive_after = timedelta(days=policy.archive_after_days)
    return StageRules(policy.emerging_at, policy.pending_at, archive_after)


def create_if_missing(app: App) -> None:
    if policy_file(app) is None:
        app.folders.config.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_privately(_own_file(app), STARTER.encode())


def _own_file(app: App) -> Path:
    return app.folders.config / "learning.md"


@lru_cache(maxsize=8)
def _read(path: Path | None, _version: object) -> "Policy":
    # Imported here because they are slow to load, and `status` needs them only for a file.
    from lessond.lessons.policy.parsing import parse_policy
    from lessond.lessons.policy.steering import Policy

    try:
        return parse_policy(read_text(path, _MAX_BYTES)) if path else Policy()
    except InputError as error:
        return Policy(warnings=(f"{error} The default learning rules apply meanwhile.",))
