"""Taking lessond off a machine: the service, the connections, and if asked the rules and data."""

from contextlib import suppress

from lessond.app import App
from lessond.delivery import connecting, deliveries
from lessond.errors import LessondError
from lessond.handlers import backup, cleanup, coordinator
from lessond.hook import prepared
from lessond.lessons import patterns, rules
from lessond.lessons.stages import Stage
from lessond.setup.service import service_for
from lessond.store import restoring
from lessond.store.own_files import is_held
from lessond.text.display import Json

_OURS = (
    *(restoring.DATABASE + ending for ending in ("", "-wal", "-shm")),
    *(f"{name}.lock" for name in ("daemon", "write", "schema", "evolution")),
    *restoring.FOLDERS,
    *restoring.CONFIG_FILES,
    *(prepared.FOLDER, connecting.NOTES, "environment", "report.html"),
)


def rules_in_files(app: App) -> list[patterns.Pattern]:
    with app.store.read() as tx:
        return [p for p in patterns.at_stages(tx, [Stage.CONFIRMED]) if not p.is_own_rule]


def uninstall(app: App, *, remove_rules: bool, delete_data: bool) -> Json:
    service = service_for(app)
    had_service = service.file.exists()
    service.uninstall()
    if delete_data and is_held(app.folders.daemon_lock):
        raise LessondError(
            "lessond is still running, so its connections, rules and data were left alone. "
            "Stop `lessond run` and try again."
        )
    if remove_rules:
        going = rules_in_files(app)
        with coordinator.decide(app) as tx:
            for pattern in going:
                rules.retire(app, tx, patterns.get(tx, pattern.id), "lessond was uninstalled")
    agents = connecting.agents_named(app, ())
    done = [connecting.carry_out(app, connecting.plan(app, a, connect=False)) for a in agents]
    moved = connecting.converge(app)
    described = [connecting.describe(app, plan) for plan in done]
    with app.store.read() as tx:
        stuck = [d for d in deliveries.unfinished(tx) if remove_rules]
    problems = [f"A rule is still in {app.short(d.destination.path)}: {d.problem}." for d in stuck]
    # Without its data, lessond could not finish the job on another try.
    is_deleted = delete_data and not problems and not any(plan.error for plan in done)
    if is_deleted:
        _delete_data(app)
    return {
        "agents": described,
        "moved": moved,
        "service": "removed" if had_service else "absent",
        "rules": "removed" if remove_rules else "kept",
        "data": "deleted" if is_deleted else "kept",
        "problems": problems,
    }


def _delete_data(app: App) -> None:
    app.store.close()
    backup.clear_scratch(app.folders)  # a killed backup leaves a copy of the database there
    for folder in {app.folders.data, app.folders.config}:
        # A folder that the user chose may hold things of theirs as well.
        is_chosen = bool(app.env.get("LESSOND_HOME"))
        ours = [folder / name for name in _OURS] if is_chosen else list(folder.glob("*"))
        for path in (*ours, *restoring.set_aside(app.folders)):
            cleanup.remove(path)
        with suppress(OSError):
            folder.rmdir()
