"""The installed Hermes, and its scanner, which drops a whole file that looks like an attack.

An honest rule can look like one, and the patterns change with each release, so no copy would do.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from lessond.agents.agent import (
    Env,
    UncheckedError,
    folder_from,
    settings_text,
    subfolders,
    user_home,
)
from lessond.text.files import signature

_HOME_CHANNEL = re.compile(r"^(?:export )?(\w+)_HOME_CHANNEL *= *['\"]?([^\s'\"]+)", re.MULTILINE)

_SCANNER = "tools/threat_patterns.py"
_RUN_BY_A_SHIM = re.compile(rb"""(/[^"'\n=]+/bin/(?:hermes|python[\d.]*))["'\s]""")


def home(env: Env) -> Path:
    return folder_from(env, "HERMES_HOME", "~/.hermes")


def profiles(env: Env) -> list[Path]:
    return [home(env), *subfolders(home(env) / "profiles")]


def source(env: Env) -> Path | None:
    """The folder that holds Hermes's packages."""
    return next((place for place in _places(env) if os.path.isdir(place / "hermes_cli")), None)


def objects_to(env: Env, rule: str) -> str | None:
    folder = source(env)
    version = folder and signature(folder / _SCANNER)
    found = _findings(folder / _SCANNER, version, rule) if folder and version else None
    if found is None:
        raise UncheckedError(
            "Hermes drops a whole file for some wordings, and its scanner was not found to ask"
        )
    return f"Hermes would drop the whole file for it (`{found[0]}`)" if found else None


def _places(env: Env) -> Iterator[Path]:
    # A service's PATH often lacks the folder that installers use.
    folders = [*env.get("PATH", "").split(os.pathsep), str(user_home(env) / ".local/bin")]
    if command := shutil.which("hermes", path=os.pathsep.join(filter(os.path.isabs, folders))):
        programs = [os.path.realpath(command)]
        with suppress(OSError), Path(command).open("rb") as file:
            programs += map(os.fsdecode, _RUN_BY_A_SHIM.findall(file.read(4096)))
        for environment in (Path(program).parent.parent for program in programs):
            yield environment.parent  # a checkout with its virtual environment inside
            yield from sorted(environment.glob("lib/python*/*-packages"))
    yield home(env) / "hermes-agent"


@lru_cache(maxsize=4096)
def _findings(scanner: Path, version: str, rule: str) -> tuple[str, ...] | None:
    # As it will stand in a file, since some patterns need what follows the last word.
    line = f"- {rule} <!-- lessond:000000 -->\n"
    try:
        return tuple(map(str, _loaded(scanner, version)["scan_for_threats"](line, scope="context")))
    except (Exception, SystemExit):  # another program's code may fail in any way
        return None


@lru_cache(maxsize=1)
def _loaded(scanner: Path, version: str) -> dict[str, Any]:
    """It needs only the standard library. An import would leave bytecode in Hermes's folder."""
    names: dict[str, Any] = {}
    exec(compile(scanner.read_bytes(), scanner, "exec", dont_inherit=True), names)
    return names


def home_channels(profile: Path) -> dict[str, str]:
    """The chat that is each platform's home channel, by the platform's name in capitals."""
    return dict(_HOME_CHANNEL.findall(settings_text(profile / ".env")))
