"""lessond: correct your agent once. These names are the Python API; all else is internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lessond.errors import ConfigError, LessondError, MissingDependencyError

if TYPE_CHECKING:
    from lessond.api import LearningCoordinator, LearningCoordinatorAdapter, Memory

__version__ = "0.1.0"

__all__ = [
    "ConfigError",
    "LearningCoordinator",
    "LearningCoordinatorAdapter",
    "LessondError",
    "Memory",
    "MissingDependencyError",
]


def __getattr__(name: str) -> Any:
    # Imported on first use: the command line passes through here, and has to start quickly.
    if name not in __all__:
        raise AttributeError(f"module 'lessond' has no attribute {name!r}")
    return getattr(import_module("lessond.api"), name)
