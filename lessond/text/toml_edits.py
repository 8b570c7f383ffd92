"""Adding and removing one table of TOML text, and leaving the rest as it was written.

tomlkit counts the comments above a header as part of the table before, and would move or delete
them with it. So whole sections are added and cut as text, and tomlkit does what is left.
"""

import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

from lessond.errors import InputError

_BEFORE_A_HEADER = re.compile(r"^(?=[ \t]*\[)", re.MULTILINE)
_LAST_BLANK_LINE = re.compile(r"^\r?\n\Z", re.MULTILINE)


def parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"It is not valid TOML: {error}. Correct that.") from None


def get(text: str, keys: Sequence[str]) -> Any:
    """The value at a path of keys, or None."""
    found: Any = parse(text)
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found


def update(text: str, parent: str, name: str, values: Mapping[str, Any]) -> str:
    """Set these values in the table `parent.name`. A new table goes at the end."""
    import tomlkit

    if not isinstance(get(text, [parent]), dict | None):
        raise InputError(f"`{parent}` should be a table, and is not. Correct that.")
    old = get(text, [parent, name])
    if old is None:
        gap = "\n" if text.endswith("\n") else "\n\n" if text else ""
        section = gap + tomlkit.dumps({parent: {name: values}})
        longer = text + (section.replace("\n", "\r\n") if "\r\n" in text else section)
        with suppress(InputError):  # an inline table cannot be continued
            parse(longer)
            return longer
    document: Any = tomlkit.parse(text)
    if old is None:
        document[parent][name] = values
    else:
        document[parent][name].update({k: v for k, v in values.items() if old.get(k) != v})
    edited = tomlkit.dumps(document)
    parse(edited)
    return edited


def remove(text: str, keys: Sequence[str]) -> str:
    """Take out the table at a path, with the tables under it."""
    if get(text, keys) is None:
        return text
    kept = ""
    for section in _BEFORE_A_HEADER.split(text):
        lines = section.splitlines(keepends=True)
        if not _opens(lines[:1], keys):
            kept += section
            continue
        last = max(n for n, line in enumerate(lines) if line.strip()[:1] not in ("", "#"))
        kept = _LAST_BLANK_LINE.sub("", kept) + "".join(lines[last + 1 :])
    with suppress(InputError):
        if get(kept, keys) is None:
            return kept
    import tomlkit

    document: Any = tomlkit.parse(text)
    del reduce(lambda table, key: table[key], keys[:-1], document)[keys[-1]]
    return tomlkit.dumps(document)


def _opens(first_line: list[str], keys: Sequence[str]) -> bool:
    line = "".join(first_line)
    with suppress(InputError):
        return line.lstrip().startswith("[") and get(line, keys) is not None
    return False
