"""What VS Code and Cursor, which is built on it, keep in the same way."""

import posixpath
from pathlib import Path
from urllib.parse import unquote

from lessond.agents.agent import Env, folder_from, settings_text, user_home
from lessond.agents.fields import mapping, parse, string


def user_folders(env: Env, *editors: str) -> list[Path]:
    linux = folder_from(env, "XDG_CONFIG_HOME", "~/.config")
    macos = user_home(env) / "Library/Application Support"
    return [base / editor / "User" for base in (linux, macos) for editor in editors]


def workspace_of(storage: Path) -> str:
    """The folder that was open, given one of those in `workspaceStorage`."""
    named = mapping(parse(settings_text(storage / "workspace.json")))
    if folder := path_of(named.get("folder")):
        return folder
    # Of several folders, the first is where the agent starts.
    file = path_of(named.get("workspace"))
    listed = mapping(parse(settings_text(Path(file)))).get("folders") if file else None
    first = string(mapping(listed[0]).get("path")) if listed and isinstance(listed, list) else ""
    return file and posixpath.normpath(posixpath.join(posixpath.dirname(file), first))


def path_of(uri: object) -> str:
    """The path in a URI, which is given as text or as an object."""
    if not isinstance(uri, str):
        return string(mapping(uri).get("fsPath") or mapping(uri).get("path"))
    _, is_uri, rest = uri.partition("://")
    return unquote("/" + rest.partition("/")[2]) if is_uri else uri
