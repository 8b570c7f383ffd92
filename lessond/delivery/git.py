"""What git makes of a file that lessond writes."""

import os
import re
import subprocess
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from lessond.places import git_folder
from lessond.text.files import decode, signature


def is_tracked(path: Path) -> bool:
    return bool(_ask(path, "ls-files", "--", "{}"))


def committed_text(path: Path) -> str:
    """The file as the last commit has it, or "" if it is in none."""
    return decode(_ask(path, "cat-file", "blob", "HEAD:./{}"), "replace")


def changes(path: Path) -> list[tuple[datetime, str, str]]:
    """Each commit to the file, newest first: its time, and the parts it touched, before and after.

    The oldest commit of a shallow clone is left out, since it only seems to add the whole file.
    """
    options = ("--follow", "--patch", "--unified=8", "--no-textconv", "--no-ext-diff", "--no-color")
    log = _ask(path, "log", *options, "--no-show-signature", "--format=%x00%at %P", "--", "{}")
    root, found = _work_tree(Path(os.path.realpath(path))), []
    is_shallow = root and os.path.exists(Path(git_folder(str(root)), "shallow"))
    for commit in decode(log, "replace").split("\0")[1:]:
        (seconds, *parents), lines = commit.partition("\n")[0].split() or [""], commit.split("\n")
        before, after = (
            " ".join(word for line in lines if line[:1] in (" ", side) for word in line[1:].split())
            for side in "-+"
        )
        if seconds.isdecimal() and (parents or not is_shallow):
            found.append((datetime.fromtimestamp(int(seconds), UTC), before, after))
    return found


def exclusion(path: Path) -> tuple[Path, bytes] | None:
    """The local exclude file of the repository around `path`, and the lines that hide it."""
    real = Path(os.path.realpath(path))
    root = _work_tree(real)
    if root is None or not os.path.isdir(repository := git_folder(str(root))):
        return None
    pattern = re.sub(r"[][*?\\ ]", r"\\\g<0>", real.relative_to(root).as_posix())
    return Path(repository, "info/exclude"), os.fsencode(f"# lessond\n/{pattern}\n")


def _ask(path: Path, *arguments: str) -> bytes:
    real = Path(os.path.realpath(path))
    if not os.path.isfile(real) or (root := _work_tree(real)) is None:
        return b""
    repository = Path(git_folder(str(root)))
    indexes = (repository / "index", *repository.glob("worktrees/*/index"))
    named = tuple(argument.format(real.name) for argument in arguments)
    return _run(real.parent, named, tuple(map(signature, indexes)))


@lru_cache(maxsize=256)
def _run(folder: Path, arguments: tuple[str, ...], _version: object) -> bytes:
    """Cached until an index changes, since the daemon asks the same things every minute."""
    # A repository's own config can name a program to run as its file monitor.
    command = ["git", "-c", "core.fsmonitor=false", "--literal-pathspecs", *arguments]
    try:
        return subprocess.run(command, cwd=folder, capture_output=True, timeout=5).stdout
    except (OSError, subprocess.TimeoutExpired):
        return b""


def _work_tree(path: Path) -> Path | None:
    return next((folder for folder in path.parents if os.path.exists(folder / ".git")), None)
