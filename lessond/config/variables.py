"""Environment variables that are kept in files, which is how a service gets its secrets."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from lessond.config.folders import Folders
from lessond.errors import ConfigError
from lessond.text.files import read_text

_MAX_BYTES = 64 << 10
_ASSIGNMENT = re.compile(r"""(?:export\s+)?(\w+)\s*=\s*(["']?)(.*)\2""")


def with_stored(env: Mapping[str, str]) -> dict[str, str]:
    """Add the stored variables to `env`, whose own win however a proxy's name is spelled."""
    stored = stored_variables(env)
    overruled = {name.lower() for name in env if name.lower().endswith("_proxy") and env[name]}
    return {name: stored[name] for name in stored if name.lower() not in overruled} | dict(env)


def stored_variables(env: Mapping[str, str]) -> dict[str, str]:
    """Read the `environment` file, and systemd's credentials, each under its own name."""
    file, credentials = Folders.of(env).environment_file, env.get("CREDENTIALS_DIRECTORY")
    found = _assignments(file) if os.path.exists(file) else {}
    for credential in Path(credentials).glob("*") if credentials else ():
        found[credential.name] = read_text(credential, _MAX_BYTES).strip()
    return found


def file_with(env: Mapping[str, str], values: Mapping[str, str]) -> tuple[Path, str]:
    """Return the `environment` file, and its text with these values set and the rest unchanged."""
    file = Folders.of(env).environment_file
    lines = read_text(file, _MAX_BYTES).splitlines() if os.path.exists(file) else []
    kept = (x for x in lines if not ((m := _ASSIGNMENT.fullmatch(x.strip())) and m[1] in values))
    return file, "".join(f"{line}\n" for line in [*kept, *map("=".join, values.items())])


def _assignments(file: Path) -> dict[str, str]:
    found = {}
    for number, line in enumerate(map(str.strip, read_text(file, _MAX_BYTES).split("\n")), 1):
        if assignment := _ASSIGNMENT.fullmatch(line):
            found[assignment[1]] = assignment[3]
        elif line and not line.startswith("#"):
            raise ConfigError(f"{file}, line {number}: write it as NAME=value.")
    return found
