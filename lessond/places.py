"""Which project a folder belongs to. The hook runs this, so it imports almost nothing."""

import os
import re
from contextlib import suppress
from os.path import basename, dirname, exists, join, normpath, realpath

# Agents' commands run in a folder named like this, so that their logs can be told from the user's.
SCRATCH_PREFIX = "lessond-model-"

_WORKTREE = re.compile(r"[/\\](?:\.claude[/\\]worktrees|\.worktrees)[/\\].*", re.DOTALL)

# A folder's inode, with the name and time of an entry in it that rarely changes. The inode alone
# would not do, since a new folder often gets that of one just deleted. Last is its remote.
Identity = tuple[int, str, int, str | None]
IN_GIT = ".git/description"  # the entry that is taken in a repository


def project_of(cwd: str, home: "os.PathLike[str] | str") -> str:
    """The root of the repository that holds `cwd`, or else `cwd` itself."""
    if cwd == "~" or cwd.startswith("~/"):
        cwd = f"{home}{cwd[1:]}"
    cwd = _WORKTREE.sub("", cwd) or "/"
    if not cwd.startswith("/"):
        return cwd  # a bare name, or a path from Windows
    folder = realpath(cwd) if exists(cwd) else normpath(cwd)
    checkout = checkout_of(folder, home)
    return _main_checkout(checkout) if checkout else folder


def scopes_at(cwd: str, home: "os.PathLike[str] | str") -> list[str]:
    """The projects that hold in a folder: its repository, or else it and the folders above."""
    project = project_of(cwd, home)
    return [project] if checkout_of(project, home) else with_parents(project)


def checkout_of(folder: str, home: "os.PathLike[str] | str") -> str | None:
    """The root of the main checkout or the worktree that holds a folder."""
    # A repository of dotfiles at home, or above it, is not the project of all that lies under it.
    too_high = {os.fspath(home), *with_parents(realpath(home))}
    for candidate in with_parents(folder):
        if candidate in too_high:
            break
        if exists(join(candidate, ".git")):
            return candidate
    return None


def worktree_of(folder: str, project: str, home: "os.PathLike[str] | str") -> str | None:
    """The linked worktree that holds a project's folder. If it is gone, that may be the folder."""
    if named := _WORKTREE.search(folder):
        inside = checkout_of(folder, home) or ""
        return inside if len(inside) > named.start() else folder
    checkout = checkout_of(folder, home) or folder
    return None if checkout == project else checkout


def with_parents(folder: str) -> list[str]:
    found = [folder]
    while (parent := dirname(found[-1])) != found[-1]:
        found.append(parent)
    return found


def git_folder(checkout: str) -> str:
    """Where a checkout's repository is. A linked worktree shares that of the main checkout."""
    folder = _pointed_to(join(checkout, ".git"))
    return dirname(dirname(folder)) if basename(dirname(folder)) == "worktrees" else folder


def worktrees(project: str) -> list[str]:
    """The linked worktrees of a project that are still there."""
    repository = git_folder(project) if exists(join(project, ".git")) else project
    try:
        entries = sorted(entry.path for entry in os.scandir(join(repository, "worktrees")))
    except OSError:
        return []
    # A copy of a repository lists the original's worktrees, which do not point back to the copy.
    listed = {entry: _pointed_to(join(entry, "gitdir")) for entry in entries}
    return [dirname(link) for entry, link in listed.items() if _pointed_to(link) == realpath(entry)]


def identity_of(folder: str) -> Identity | None:
    """What a folder is known by after it has been renamed or moved within its disk."""
    with suppress(OSError, ValueError):
        names = [IN_GIT] if exists(join(folder, IN_GIT)) else []
        oldest = min((_time_of(folder, name), name) for name in names or os.listdir(folder))
        return os.stat(folder).st_ino, oldest[1], oldest[0], remote_of(folder)
    return None


def has_identity(folder: str, identity: Identity) -> bool:
    inode, name, time, _ = identity
    with suppress(OSError):
        return os.stat(folder).st_ino == inode and _time_of(folder, name) == time
    return False


def is_replaced(folder: str, identity: Identity) -> bool:
    """Whether another project stands where a repository was. A copy or a new clone is no other."""
    _, name, time, remote = identity
    with suppress(OSError):
        # Some copies keep only the whole seconds.
        if name != IN_GIT or _time_of(folder, name) in (time, time - time % 10**9):
            return False
    with suppress(OSError):
        # An empty folder may be where a disk is mounted.
        return bool(os.listdir(folder)) and not (remote and remote == remote_of(folder))
    return False


def remote_of(checkout: str) -> str | None:
    """The digest of a repository's origin, or else of its first remote."""
    with suppress(OSError, ValueError):
        config = join(git_folder(checkout), "config")
        if os.path.isfile(config):
            with open(config, "rb") as file:
                text = os.fsdecode(file.read(1 << 20))
            urls = dict(re.findall(r'\[remote "(.*)"\][^[]*?\burl\s*=\s*"?([^"\n]+)', text))
            return remote_digest(urls.get("origin") or next(iter(urls.values()), ""))
    return None


def remote_digest(url: str) -> str | None:
    """The same for every way to write a repository's address, and free of its credentials."""
    import hashlib

    address = re.sub(r"^([\w+]+://)?(.*@)?", "", url.strip().lower())
    address = re.sub(r":(\d+/|/?)", "/", address, count=1).rstrip("/").removesuffix(".git")
    return hashlib.sha256(address.encode(errors="replace")).hexdigest() if address else None


def _time_of(folder: str, name: str) -> int:
    return os.lstat(join(folder, name)).st_mtime_ns


def _main_checkout(checkout: str) -> str:
    repository = git_folder(checkout)
    if repository == _pointed_to(join(checkout, ".git")):
        return checkout  # not a worktree, and a submodule is a project of its own
    return dirname(repository) if basename(repository) in (".git", ".bare") else repository


def _pointed_to(path: str) -> str:
    """The path that one of git's pointer files holds. Anything else stands for itself."""
    try:
        with open(path, "rb") as file:
            pointer = os.fsdecode(file.read(4096)).removeprefix("gitdir:").strip()
        return realpath(join(dirname(path), pointer))
    except (OSError, ValueError):
        return path
