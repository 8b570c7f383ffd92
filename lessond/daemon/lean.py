"""Keeping out of the daemon's memory what its libraries load only because it is installed."""

import sys
from importlib import import_module


def import_without(module: str, *extras: str) -> None:
    """Import a module as if its optional extras were absent. Call this before threads start."""
    hidden = [name for name in extras if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module(module)
    finally:
        for name in hidden:
            del sys.modules[name]
