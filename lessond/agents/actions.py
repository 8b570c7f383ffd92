"""What a tool call does, in terms that are the same for every agent: a command, or edits."""

import posixpath
import re
import shlex
from dataclasses import dataclass

from lessond.agents.fields import Record, mapping, parse, string

_SHELL_TOOLS = frozenset(
    {"bash", "exec", "exec_command", "run_shell_command", "shell", "shell_command", "terminal"}
)
_EDIT_TOOLS = frozenset(
    {"apply_patch", "edit", "multiedit", "notebookedit", "patch", "replace", "write", "write_file"}
)
_FOLDER_KEYS = ("workdir", "working_directory", "dir_path", "directory", "cwd")
_PATH_KEYS = ("file_path", "path", "notebook_path")
_OLD_KEYS = ("old_string", "oldText")
_NEW_KEYS = ("new_string", "newText", "new_source", "content")
_SHELL_FLAGS = ("-c", "-lc", "-Command")
_PATCH_COMMAND = re.compile(r"\s*apply_?patch\s")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Command:
    text: str
    folder: str | None


@dataclass(frozen=True, slots=True)
class Edit:
    path: str  # absolute, if the log says where the agent ran
    added: str  # the lines that were not there before


def effects_of(tool: str, arguments: object, cwd: str) -> list[Command | Edit]:
    """The command that a call runs or the edits that it makes. Most tools do neither."""
    tool = tool.lower()
    if tool not in _SHELL_TOOLS and tool not in _EDIT_TOOLS:
        return []
    if isinstance(arguments, str):
        arguments = parse(arguments) if arguments.startswith("{") else {"patch": arguments}
    given = mapping(arguments)
    if tool in _SHELL_TOOLS:
        folder = resolved(_first(given, _FOLDER_KEYS), cwd)
        text = command_line(given.get("command") or given.get("cmd"))
        if _PATCH_COMMAND.match(text) and (edits := _edits_in(text, folder)):
            return edits
        return [Command(text, folder or None)] if text.strip() else []
    if patch := _first(given, ("patch", "input", "command")):
        return _edits_in(patch, cwd)
    if not (path := _first(given, _PATH_KEYS)):
        return []
    changes = given["edits"] if isinstance(given.get("edits"), list) else [given]
    return [Edit(resolved(path, cwd), "\n".join(filter(None, map(_added_by, changes))))]


def command_line(command: object) -> str:
    """A command as the agent wrote it, without the shell that its harness starts for it."""
    if not isinstance(command, list):
        return string(command)
    words = [str(word) for word in command]
    is_shell = words and words[0].removesuffix(".exe").endswith(("sh", "powershell"))
    if is_shell and len(words) == 3 and words[1] in _SHELL_FLAGS:
        return words[2]
    return shlex.join(words)


def resolved(path: str, folder: str) -> str:
    """Join by spelling alone, as the log may come from another machine."""
    if not path or not folder or path.startswith("~") or path[1:2] == ":":
        return path or folder
    return posixpath.normpath(posixpath.join(folder, path))


def added_in_diff(diff: str) -> str:
    return "\n".join(line[1:] for line in diff.split("\n") if line.startswith("+"))


def _edits_in(patch: str, folder: str) -> list[Command | Edit]:
    _, *parts = _PATCHED_FILE.split(patch)
    return [
        Edit(resolved(path.strip(), folder), added_in_diff(diff))
        for path, diff in zip(parts[::2], parts[1::2], strict=True)
    ]


def _added_by(change: object) -> str:
    old, new = (_first(mapping(change), keys) for keys in (_OLD_KEYS, _NEW_KEYS))
    kept = set(old.split("\n")) if old else set()
    return "\n".join(line for line in new.split("\n") if line not in kept)


def _first(given: Record, keys: tuple[str, ...]) -> str:
    return next((value for key in keys if (value := string(given.get(key)))), "")
