"""lessond: correct your agent once. These names are the Python API; all else is internal."""

from lessond.errors import ConfigError, LessondError, MissingDependencyError

TYPE_CHECKING = False  # the hook passes through here, and `typing` is slow to import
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


def __getattr__(name: str) -> object:
    # Imported on first use: the command line passes through here, and has to start quickly.
    if name not in __all__:
        raise AttributeError(f"module 'lessond' has no attribute {name!r}")
    import lessond.api

    return getattr(lessond.api, name)
