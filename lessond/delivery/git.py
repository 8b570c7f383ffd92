"""What git makes of a file that lessond writes."""

import os
import re
import subprocess
from pathlib import Path


def is_tracked(path: Path) -> bool:
    real = Path(os.path.realpath(path))
    if not os.path.isfile(real) or _work_tree(real) is None:
        return False
    # A repository's own config can name a program to run as its file monitor.
    command = ["git", "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files"]
    try:
        listed = subprocess.run(
            [*command, "--", real.name], cwd=real.parent, capture_output=True, timeout=5
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return bool(listed.stdout)


def exclusion(path: Path) -> tuple[Path, bytes] | None:
    """The local exclude file of the repository around `path`, and the lines that hide it."""
    real = Path(os.path.realpath(path))
    root = _work_tree(real)
    if root is None:
        return None
    folder = root / ".git"
    if folder.is_file():
        folder = root / folder.read_text().removeprefix("gitdir:").strip()
        if (folder / "commondir").is_file():
            folder /= (folder / "commondir").read_text().strip()
        if not folder.is_dir():
            return None
    pattern = re.sub(r"[][*?\\ ]", r"\\\g<0>", real.relative_to(root).as_posix())
    return folder.resolve() / "info" / "exclude", os.fsencode(f"# lessond\n/{pattern}\n")


def _work_tree(path: Path) -> Path | None:
    return next((folder for folder in path.parents if os.path.exists(folder / ".git")), None)
