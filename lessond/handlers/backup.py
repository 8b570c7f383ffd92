"""Backing up all that lessond keeps to one zip file, even while it runs, and restoring it."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from lessond.app import App, Clock
from lessond.app.announcing import prepare_notice
from lessond.config.folders import Folders
from lessond.config.settings import Settings
from lessond.delivery.converging import deliver
from lessond.errors import ConfigError, InputError, LessondError
from lessond.guards.in_force import prepare_guards
from lessond.handlers import later_rules, tracking
from lessond.hook import prepared
from lessond.memory.arrival import prepare_memory
from lessond.store import journal
from lessond.store.database import Store, StoreError, scalar
from lessond.store.own_files import held, replacing
from lessond.store.restoring import CONFIG_FILES, DATABASE, FOLDERS, finish_restore, swap_in

_SCRATCH = ".scratch"


@dataclass(frozen=True)
class Restored:
    previous: Path | None  # the folder to which the data that was there has been moved
    rules_to_write: int
    later_rules: int
    later_guards: list[str]  # which no longer hold


def back_up(app: App, target: Path) -> None:
    if target.exists():
        raise InputError(f"{target} exists, and was left alone. Choose another name.")
    if not target.parent.is_dir():
        raise InputError(f"There is no folder {target.parent}. Make it, or choose another.")
    data = app.folders.data
    with (
        journal.writing(app.store),
        _scratch(app.folders) as scratch,
        replacing(target) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        # Planned writes name this machine's paths, so none is left for a restore to make.
        journal.carry_out(app.store)
        snapshot = scratch / DATABASE
        app.store.copy_to(snapshot)
        archive.write(snapshot, DATABASE)
        files = {name: app.folders.config / name for name in CONFIG_FILES}
        files |= {str(p.relative_to(data)): p for f in FOLDERS for p in (data / f).rglob("*")}
        for name, path in files.items():
            if path.is_file():
                archive.write(path, name)


def restore(env: Mapping[str, str], source: Path, clock: Clock) -> Restored:
    """Restore a backup. A bad config or database cannot stop it."""
    folders = Folders.of(env)
    for folder in (folders.data, folders.config):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    finish_restore(folders)
    with ExitStack() as stack:
        try:
            stack.enter_context(held(folders.daemon_lock, wait=False))
        except BlockingIOError:
            raise LessondError(
                "lessond is running, so nothing was restored. Stop it first."
            ) from None
        with held(folders.write_lock), _scratch(folders) as unpacked:
            _unpack(source, unpacked)
            app = App(Settings(), folders, env, clock, None)
            app.store = Store(unpacked / DATABASE)
            with closing(app.store) as store, store.write() as tx:
                guards = later_rules.later_guards(app, tx)
                missing, later = later_rules.reconcile(app, tx)
            for name in (prepared.GUARDS, prepared.MEMORY, prepared.NOTICE, prepared.SEEN):
                (folders.data / prepared.FOLDER / name).unlink(missing_ok=True)
            previous = swap_in(folders, unpacked, clock())
        with suppress(ConfigError):  # then the first run with a good config does this
            app = App.load(env, clock=clock)
            with closing(app.store):
                _prepare_hook(app)
        return Restored(previous, missing, later, guards)


def _prepare_hook(app: App) -> None:
    """Have the hook give what was restored. The user's own files wait for the next run."""
    tracking.follow(app)
    deliver(app, recheck=True, only_hooks=True)
    with journal.writing(app.store):
        prepare_memory(app)
        prepare_guards(app)
    prepare_notice(app)


def clear_scratch(folders: Folders) -> None:
    """Delete the database copy that a killed backup or restore left. Needs the write lock."""
    # Version 0.1 gave each such folder a name of its own.
    older = [database.parent for database in folders.data.glob(f"tmp????????/{DATABASE}")]
    for folder in filter(os.path.isdir, [folders.data / _SCRATCH, *older]):
        shutil.rmtree(folder)


@contextmanager
def _scratch(folders: Folders) -> Iterator[Path]:
    clear_scratch(folders)
    try:
        (folders.data / _SCRATCH).mkdir(mode=0o700)
        yield folders.data / _SCRATCH
    finally:
        clear_scratch(folders)


def _unpack(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            archive.getinfo(DATABASE)
            for member in archive.infolist():
                top, _, below = member.filename.partition("/")
                if top not in (FOLDERS if below else (DATABASE, *CONFIG_FILES)):
                    continue
                path = Path(archive.extract(member, folder))
                # A temporary memory's age is its file's.
                saved = datetime(*member.date_time).astimezone().timestamp()
                os.utime(path, (saved, saved))
        for path in folder.rglob("*"):
            path.chmod(0o700 if path.is_dir() else 0o600)
        with closing(Store(folder / DATABASE)) as store, store.read() as tx:
            if (verdict := scalar(tx, "PRAGMA quick_check(1)")) != "ok":
                raise StoreError(verdict)
    except (zipfile.BadZipFile, zlib.error, KeyError, FileNotFoundError, StoreError) as error:
        raise InputError(
            f"{source} is not a usable backup ({error}). Nothing was changed. "
            "Give a file that `lessond backup` wrote."
        ) from error
