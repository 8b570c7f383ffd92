"""Checking everything that lessond depends on. Each fault comes with its fix."""

import os
from collections.abc import Iterator
from pathlib import Path

from lessond.app import App
from lessond.app.history import log_finder
from lessond.config.folders import NAME_RULE, is_name
from lessond.config.llm import Role
from lessond.errors import ConfigError, LessondError
from lessond.handlers import status
from lessond.lessons.policy import current_policy, policy_file
from lessond.llm.errors import BadReplyError, BudgetSpentError, ModelError
from lessond.setup.arrival_check import arrivals
from lessond.setup.diagnosis import Diagnosis
from lessond.setup.hook_check import connections
from lessond.store import database
from lessond.store.database import StoreError, scalar
from lessond.text.display import counted

_WATCH_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")


def examine() -> Iterator[Diagnosis]:
    try:
        app = App.load()
    except ConfigError as error:
        yield Diagnosis("config", "fail", str(error), "Correct that, and run doctor again.")
        return
    yield _config(app)
    yield _learning_rules(app)
    yield from _misnamed_notes(app)
    yield _inotify(app)
    yield _bot(app)
    if lack := database.shortcoming():
        yield Diagnosis("database", "fail", lack, database.FIX)
        return
    try:
        yield _database(app)
        yield _logs(app)
        yield from connections(app)
        yield from (delivery := list(arrivals(app)))
        yield _model(app)
        with app.store.read() as tx:
            found = list(status.warnings(app, tx))
        for warning in found:
            why = warning.partition(" is undelivered: ")[2]
            if not (why and any(why in said.detail for said in delivery)):
                yield Diagnosis("status", "warn", warning)
    except StoreError as error:
        fix = "If it is damaged, `lessond restore FILE` brings a backup back."
        yield Diagnosis("database", "fail", str(error), fix)


def _config(app: App) -> Diagnosis:
    file = app.folders.config_file
    if not file.exists():
        return Diagnosis("config", "ok", f"No {file}, so the defaults apply.")
    if app.settings.telegram.enabled and file.stat().st_mode & 0o077:
        return Diagnosis("config", "warn", f"Others can read {file}.", f"chmod 600 '{file}'")
    return Diagnosis("config", "ok", str(file))


def _logs(app: App) -> Diagnosis:
    found = log_finder(app).all()
    if not found:
        return Diagnosis("logs", "warn", "None found.", "Use an agent once, or set logs.paths.")
    if locked := [log.path for log in found if not os.access(log.path, os.R_OK)]:
        return Diagnosis("logs", "fail", f"Cannot read {locked[0]}.", "Give this user read access.")
    sources = ", ".join(sorted({log.agent or "logs.paths" for log in found}))
    return Diagnosis("logs", "ok", f"{counted(len(found), 'file')} from {sources}.")


def _learning_rules(app: App) -> Diagnosis:
    policy, source = current_policy(app), str(policy_file(app) or "No file, so the defaults apply.")
    if policy.warnings:
        detail, fix = f"{source}: {' '.join(policy.warnings)}", "Edit the file; saving reloads it."
        return Diagnosis("learning rules", "warn", detail, fix, policy.understood())
    return Diagnosis("learning rules", "ok", source, understood=policy.understood())


def _misnamed_notes(app: App) -> Iterator[Diagnosis]:
    for note in sorted(app.folders.data.glob("users/*/improve/*/*/*.md")):
        if not is_name(note.stem):
            fix = f"Rename it, using {NAME_RULE}."
            yield Diagnosis("memory", "warn", f"{note} is not read as a memory.", fix)


def _inotify(app: App) -> Diagnosis:
    try:
        limit = int(_WATCH_LIMIT.read_text())
    except OSError:
        return Diagnosis("inotify", "ok", "This system shows no limit on watches.")
    roots = log_finder(app).roots()
    needed = sum(sum(1 for _ in os.walk(r.path)) if r.recursive else 1 for r in roots)
    detail = f"The logs need {needed:,} of {limit:,} watches."
    # Editors and sync tools draw on the same allowance.
    if needed > limit / 2:
        fix = f"sudo sysctl fs.inotify.max_user_watches={max(4 * needed, 524288)}"
        return Diagnosis("inotify", "warn", detail, fix)
    return Diagnosis("inotify", "ok", detail)


def _bot(app: App) -> Diagnosis:
    settings = app.settings.telegram
    if not settings.enabled:
        return Diagnosis("telegram", "ok", "Off, so you decide with `lessond inbox`.")
    from lessond.telegram.pairing import try_chat

    try:
        name, chat_id = try_chat(settings, app.env)
    except LessondError as error:
        fix = "Check [telegram], the network and the proxy variables."
        return Diagnosis("telegram", "fail", str(error), fix)
    return Diagnosis("telegram", "ok", f"@{name} answers, and may write to chat {chat_id}.")


def _database(app: App) -> Diagnosis:
    with app.store.read() as tx:
        verdict = scalar(tx, "PRAGMA quick_check(1)")
    if verdict != "ok":
        raise StoreError(f"{app.store.path} is damaged: {verdict}. It was left as it is.")
    return Diagnosis(
        "database", "ok", f"{app.store.path}, {app.store.path.stat().st_size / 1e6:.1f} MB."
    )


def _model(app: App) -> Diagnosis:
    if app.model is None:
        return Diagnosis("model", "ok", "None, so detection is offline and no skill is evolved.")
    try:
        app.model.ask_text(Role.DETECT, "Answer in one word.", "Say OK.", fresh=True)
    except ModelError as error:
        reached = isinstance(error, BadReplyError | BudgetSpentError)
        return Diagnosis("model", "warn" if reached else "fail", str(error), "Check [llm].")
    return Diagnosis("model", "ok", f"{app.model.settings.provider} answers.")
