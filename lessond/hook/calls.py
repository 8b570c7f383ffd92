"""What a tool call does, in terms that are the same for every agent: a command, or edits.

The hook and the readers of logs both translate here, so a back-test sees what a guard would.
"""

import posixpath
import re

from lessond.hook.checks import Step

TYPE_CHECKING = False  # `typing` would add a third to the hook's time
if TYPE_CHECKING:
    from typing import Any

_SHELL_TOOLS = frozenset(
    {"bash", "exec", "exec_command", "run_shell_command", "shell", "shell_command", "terminal"}
    | {"run_in_terminal"}
)
_EDIT_TOOLS = frozenset(
    {"apply_patch", "edit", "multiedit", "notebookedit", "patch", "replace", "strreplace"}
    | {"create", "write", "write_file"}
    | {"create_file", "insert_edit_into_file", "replace_string_in_file"}
    | {"multi_replace_string_in_file"}
)
_FOLDER_KEYS = ("workdir", "working_directory", "dir_path", "directory", "cwd")
_PATCH_KEYS = ("patch", "patchText", "input", "command")
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path")
_OLD_KEYS = ("old_string", "oldString", "oldText", "old_str")
_WHOLE_KEYS = ("content", "contents", "file_text")
_NEW_KEYS = ("new_string", "newString", "newText", "new_str", "new_source", "code", *_WHOLE_KEYS)
_SHELL_FLAGS = ("-c", "-lc", "-Command")
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"


def can_act(tool: str) -> bool:
    """Most tools neither run a command nor edit a file."""
    return tool.lower() in _SHELL_TOOLS or tool.lower() in _EDIT_TOOLS


def steps_of(tool: str, given: "dict[str, Any]", cwd: str) -> list[Step]:
    """For a tool that `can_act`."""
    if tool.lower() in _SHELL_TOOLS:
        folder = resolved(_first(given, _FOLDER_KEYS), cwd)
        text = command_line(given.get("command") or given.get("cmd"))
        is_patch = text.lstrip().startswith(("apply_patch", "applypatch"))
        if is_patch and (edits := _edits_in(text, folder)):
            return edits
        return [Step(folder, text)] if text.strip() else []
    if patch := _first(given, _PATCH_KEYS):
        return _edits_in(patch, cwd)
    if isinstance(several := given.get("replacements"), list):
        return [s for one in several if isinstance(one, dict) for s in steps_of("edit", one, cwd)]
    if not (path := _first(given, _PATH_KEYS)):
        return []
    changes = given["edits"] if isinstance(given.get("edits"), list) else [given]
    added = "\n".join(filter(None, map(_added_by, changes)))
    is_whole = bool(_first(given, _WHOLE_KEYS))
    return [Step(cwd, path=resolved(path, cwd), added=added, is_whole_file=is_whole)]


def command_line(command: object) -> str:
    """A command as the agent wrote it, without the shell that its harness starts for it."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [str(word) for word in command]
    is_shell = words and words[0].removesuffix(".exe").endswith(("sh", "powershell"))
    if is_shell and len(words) == 3 and words[1] in _SHELL_FLAGS:
        return words[2]
    import shlex

    return shlex.join(words)


def resolved(path: str, folder: str) -> str:
    """Join by spelling alone, as a log may come from another machine."""
    if not path or not folder or path.startswith("~") or path[1:2] == ":":
        return path or folder
    return posixpath.normpath(posixpath.join(folder, path))


def added_in_diff(diff: str) -> str:
    return "\n".join(line[1:] for line in diff.split("\n") if line.startswith("+"))


def new_lines(old: str, new: str) -> str:
    kept = set(old.split("\n")) if old else set()
    return "\n".join(line for line in new.split("\n") if line not in kept)


def _edits_in(patch: str, folder: str) -> list[Step]:
    _, *parts = re.split(_PATCHED_FILE, patch)
    return [
        Step(folder, path=resolved(path.strip(), folder), added=added_in_diff(diff))
        for path, diff in zip(parts[::2], parts[1::2], strict=True)
    ]


def _added_by(change: object) -> str:
    given = change if isinstance(change, dict) else {}
    return new_lines(_first(given, _OLD_KEYS), _first(given, _NEW_KEYS))


def _first(given: "dict[str, Any]", keys: tuple[str, ...]) -> str:
    return next((value for key in keys if (value := given.get(key)) and isinstance(value, str)), "")
