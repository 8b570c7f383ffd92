"""Checking each agent's connection, from its settings to the conversations that it has had."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from lessond.agents.agent import Agent, HookState
from lessond.agents.wiring import HOOK_SECONDS
from lessond.app import App
from lessond.delivery import connecting, hook_starts, loading
from lessond.guards import in_force
from lessond.hook import prepared
from lessond.setup.diagnosis import Diagnosis
from lessond.store import conversations, guarding, journal, loads
from lessond.text.display import counted
from lessond.text.files import decode

_LOOKS_BACK = timedelta(days=7)
_FAULT_SHOWN = timedelta(days=1)  # one that has not been mended recurs


def connections(app: App) -> Iterator[Diagnosis]:
    yield from _last_fault(app)
    yield from _guards(app)
    hook_starts.take_in(app)
    for agent in connecting.agents_named(app, ()):
        yield _connection(app, agent)
    hook_starts.take_in(app)  # which drops the trials' own lines


def _last_fault(app: App) -> Iterator[Diagnosis]:
    file = app.folders.data / prepared.FOLDER / prepared.FAULT
    with suppress(OSError):
        at = datetime.fromtimestamp(file.stat().st_mtime, UTC)
        if app.now() - at < _FAULT_SHOWN:
            what = decode(file.read_bytes()[:200], "replace").strip()
            detail = f"It failed on {at.astimezone():%Y-%m-%d %H:%M} ({what}). The agent went on."
            fix = "If it recurs, run `lessond run --once`. This clears after a day without it."
            yield Diagnosis("hook", "warn", detail, fix)


def _guards(app: App) -> Iterator[Diagnosis]:
    if not in_force.is_prepared(app):
        file = app.short(app.folders.data / prepared.FOLDER / prepared.GUARDS)
        detail = f"{file} is damaged or out of date, so guards let agents go on."
        yield Diagnosis("guards", "fail", detail, "Run `lessond run --once`, which writes it anew.")
    with app.store.read() as tx:
        until = guarding.paused_until(tx, app.now())
    if until:
        detail = f"They are paused until {until.astimezone():%Y-%m-%d %H:%M}."
        yield Diagnosis("guards", "warn", detail, "To end that now: `lessond guards resume`.")


def _connection(app: App, agent: Agent) -> Diagnosis:
    name, state = agent.name, agent.hook_state(app.env)
    connect = f"`lessond connect {name}`"
    if state is HookState.OFF:
        detail = f"Not connected, so it gets no memories, and rules only from files: {connect}."
        return Diagnosis(name, "ok", detail)
    plan = connecting.plan(app, agent, connect=True)
    if plan.error:
        return Diagnosis(name, "fail", plan.error, f"Correct that, and run {connect}.")
    if plan.writes:
        # Its command is then not this lessond's, and doctor runs no other.
        file = app.short(plan.writes[0].path)
        detail = f"{file} is out of date, as when lessond has been moved, upgraded or reinstalled."
        return Diagnosis(
            name, "warn" if state is HookState.ON else "fail", detail, f"Run {connect}."
        )
    if state is HookState.WAITING:
        step = connecting.describe(app, plan)["next_step"] or f"Run {connect}."
        return Diagnosis(name, "warn", "Connected, but it will not run the hook yet.", step)
    if trouble := _trial(app, agent):
        fix = (
            f"Run `lessond run --once`. If that is not enough, reinstall lessond and run {connect}."
        )
        return Diagnosis(name, "fail", f"Connected, but the hook {trouble}.", fix)
    return _in_conversations(app, agent)


def _trial(app: App, agent: Agent) -> str | None:
    """Run the hook as the agent would. With nothing to say, it still has to note the start."""
    event = {"hook_event_name": "SessionStart", "session_id": hook_starts.PROBE, "watched": False}
    folder = app.folders.data / prepared.FOLDER
    with journal.writing(app.store):  # so that the daemon does not take that note away first
        before = _trials_noted(app)
        try:
            done = subprocess.run(
                connecting.launcher_of(app).hook(agent.name),
                input=json.dumps(event).encode(),
                capture_output=True,
                cwd="/",
                env=app.env,
                timeout=HOOK_SECONDS,
            )
        except OSError as error:
            return f"cannot be started: {error.strerror}"
        except subprocess.TimeoutExpired:
            return f"gave no answer in {HOOK_SECONDS} seconds"
        if done.returncode:
            return f"stops with: {decode(done.stderr, 'replace').strip().rpartition(chr(10))[2]}"
        if _trials_noted(app) == before:
            return f"cannot use its files in {app.short(folder)}"
    return None


def _trials_noted(app: App) -> int:
    with suppress(OSError):
        starts = (app.folders.data / prepared.FOLDER / prepared.STARTS).read_bytes()
        return starts.count(hook_starts.PROBE.encode())
    return 0


def _in_conversations(app: App, agent: Agent) -> Diagnosis:
    now, name = app.now(), agent.name
    with app.store.read() as tx:
        since = loading.hooked_since(tx, name) or now
        recent = sorted(
            (opening.at, loads.HOOK in loads.tags_by_file(tx, name, talk, now))
            for talk, opening in conversations.begun_after(tx, name, now - _LOOKS_BACK).items()
        )
    # The user may have trusted the hook well before lessond noticed.
    ran = [has_run for at, has_run in recent if has_run or at > since]
    share = f"{sum(ran)} of its {counted(len(ran), 'recent conversation')}"
    if ran and not ran[-1]:
        detail = f"The hook answers, but ran for only {share}, and not for the latest."
        fix = (
            f"Restart {agent.title}. If this stays, see whether an option that it is started with, "
            "or a project's settings, turn hooks or plugins off."
        )
        return Diagnosis(name, "warn", detail, fix)
    seen = f"ran for {share}" if ran else "awaits its first conversation"
    return Diagnosis(name, "ok", f"Connected. The hook answers, and {seen}.")
