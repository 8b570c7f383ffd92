"""Reading the config file and the environment, and explaining what is wrong with them."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from lessond.config.settings import Settings
from lessond.errors import ConfigError, InputError
from lessond.text.files import read_text, signature_of

_PREFIX = "LESSOND_"
MAX_BYTES = 1 << 20

_Key = tuple[str, ...]


def load_settings(
    file: Path, env: Mapping[str, str], values: Mapping[str, Any] | None = None
) -> Settings:
    """Load `file`, or `values` if given. A LESSOND_SECTION__KEY variable overrides either."""
    table = _read_toml(file) if values is None else dict(values)
    variables = {
        tuple(name.removeprefix(_PREFIX).lower().split("__")): name
        for name in env
        if name.startswith(_PREFIX) and "__" in name
    }
    for key, name in variables.items():
        table = _with_value(table, key, env[name])
    try:
        return Settings.model_validate(table, context={"env": env, "folder": file.parent})
    except ValidationError as error:
        origin = str(file) if values is None else "The config"
        faults = (_explain(fault, origin, variables) for fault in error.errors())
        # Not chained: pydantic's own message quotes the values, which may be secret.
        raise ConfigError("\n".join(faults)) from None


def version_of(file: Path) -> str | None:
    """Return a value that differs after each save, or None if the file is gone or empty."""
    try:
        status = file.stat()
    except OSError:
        return None
    return signature_of(status) if status.st_size else None


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(file, MAX_BYTES))
    except InputError as error:
        if isinstance(error.__cause__, FileNotFoundError | NotADirectoryError):
            return {}
        raise ConfigError(str(error)) from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(
            f"{file} is not valid TOML: {error}. Fix that line. Text goes in straight quotes, "
            "and text with backslashes in single quotes."
        ) from None


def _with_value(table: object, key: _Key, value: str) -> dict[str, Any]:
    section = table if isinstance(table, dict) else {}
    name, *rest = key
    return {**section, name: _with_value(section.get(name), tuple(rest), value) if rest else value}


def _explain(fault: ErrorDetails, origin: str, variables: Mapping[_Key, str]) -> str:
    key = tuple(part for part in fault["loc"] if isinstance(part, str))
    if names := [name for setting, name in variables.items() if setting[: len(key)] == key]:
        is_section = key not in variables and fault["type"] != "extra_forbidden"
        origin = " or ".join([origin, *names]) if is_section else ", ".join(names)
    if fault["type"] == "extra_forbidden":
        known = _keys_of(key[:-1])
        close = difflib.get_close_matches(key[-1], known, n=1)
        fix = f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(known)}."
        return f"{origin}: {'.'.join(key)} is not a setting. {fix}"
    if fault["type"] == "model_type":
        return f"{origin}: {'.'.join(key)} is a section. Write it as [{'.'.join(key)}]."
    if fault["type"] == "path_type":
        return f"{origin}: {'.'.join(key)}: it should be a path, in quotes."
    fix = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{origin}: {'.'.join(key)}: {fix.replace('tuple', 'list').rstrip('.')}."


def _keys_of(section: _Key) -> list[str]:
    model: Any = Settings
    for name in section:
        kind = model.model_fields[name].annotation
        model = next(k for k in (*get_args(kind), kind) if issubclass(k, BaseModel))
    return list(model.model_fields)
