"""Before a tool or a prompt: stop what breaks a guard, and restate the rules that apply now."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os.path import isfile, join, realpath

from lessond import places
from lessond.hook import calls, prepared
from lessond.hook.checks import LONGEST_COMMAND, Check, Step, Watch, has_text

TYPE_CHECKING = False  # `typing` would add a third to the hook's time
if TYPE_CHECKING:
    from typing import Any

    Entry = dict[str, Any]  # a guard or a reminder, as `prepared.GUARDS` has it

# Only these pass on what the hook adds at a prompt or beside a tool.
TAKE_REMINDERS = ("claude-code", "codex")
REPEATS_OF_A_REMINDER = 3  # in one conversation
_REMINDERS_IN_ALL = 10
_SECONDS_BETWEEN_REPEATS = 600
_LONGEST_FILE = 8 << 20


class _Occasion:
    """One event of one conversation."""

    def __init__(self, agent: str, event: "Entry", folder: str) -> None:
        self.agent, self.event, self.folder = agent, event, folder
        self.cwd, self.now = realpath(event.get("cwd") or os.getcwd()), time.time()

    def within(self, entry: "Entry", path: str) -> str | None:
        return within(path, entry["project"], self.cwd, self.folder)

    def note(self, entry: "Entry", outcome: str) -> None:
        """Nothing of the action itself is kept."""
        from lessond.hook.start import append

        who = {"agent": self.agent, "conversation": self.event.get("session_id")}
        what = {"at": self.now, "cwd": self.cwd, "guard": entry["id"], "outcome": outcome}
        append(join(self.folder, prepared.STOPS), who | what)


def answer(agent: str, event: "Entry", folder: str) -> "Entry":
    occasion, name = _Occasion(agent, event, folder), event["hook_event_name"]
    if places.SCRATCH_PREFIX in occasion.cwd:
        return {}  # one of lessond's own model calls
    is_prompt = name == "UserPromptSubmit"
    steps = [] if is_prompt else _steps(event, occasion.cwd)
    if not (steps or is_prompt) or not (in_force := read(folder)):
        return {}
    guards = [] if is_prompt else in_force["guards"]
    reminders = in_force["reminders"] if agent in TAKE_REMINDERS else []
    if is_prompt:
        reminders = [each for each in reminders if _is_due_at_prompt(occasion, each)]
    checks = [check for each in (*guards, *reminders) for check in each["checks"]]
    if checks and any(len(step.command) > LONGEST_COMMAND for step in steps):
        raise prepared.FaultError("a command was too long to check")
    for step in steps if any(check.get("texts") for check in checks) else ():
        _drop_lines_already_there(step)

    has_state = bool(reminders) or any(check["kind"] == "order" for check in checks)
    with _state_of(occasion, is_needed=has_state) as state:
        edited = set(state.get("edited", ()))
        broken = [each for each in guards if _is_broken(occasion, each, steps, edited)]
        if broken and _is_stopped(occasion, broken, in_force):
            return _refusal(agent, broken)  # it will not happen, so the state stays as it was
        due = [each for each in reminders if is_prompt or _is_broken(occasion, each, steps, edited)]
        state["edited"] = sorted(edited)
        context = "".join(_reminders(occasion, due, state.setdefault("reminded", [])))
    output = {"hookEventName": name, "additionalContext": context}
    return {"hookSpecificOutput": output} if context else {}


def read(folder: str) -> "Entry | None":
    """None if the file is missing or damaged. `doctor` looks for that itself."""
    path = join(folder, prepared.GUARDS)
    if isfile(path):  # a pipe would never end
        with suppress(OSError, ValueError, RecursionError), open(path, "rb") as file:
            found = json.load(file)
            if isinstance(found, dict) and found.keys() >= {"guards", "reminders"}:
                return found
    return None


def within(path: str, project: str, cwd: str, folder: str | None = None) -> str | None:
    """A path as counted from its checkout, or None if it is outside the project.

    `folder` is the hook's own, which tells of projects that have been moved.
    """
    if not path.startswith("/") or "\0" in path:  # from another machine's log
        return path if project in places.with_parents(path) or not project else None
    from lessond.hook import start

    above, name = os.path.split(path)
    real = realpath(path) if os.path.isdir(path) else join(realpath(above), name)
    if project:
        known = start.load(folder, prepared.PROJECTS) if folder else {}
        root = start.roots_at(real, known).get(project)
    else:
        root = places.checkout_of(real, os.path.expanduser("~")) or cwd
    return None if root is None else f"{real}/".removeprefix(f"{root}/").rstrip("/")


def _steps(event: "Entry", cwd: str) -> list[Step]:
    tool, given = event["tool_name"], event.get("tool_input")
    if not calls.can_act(tool):
        return []
    given = {"patch": given} if isinstance(given, str) else given
    if not isinstance(given, dict):
        raise prepared.FaultError("a tool's input was not understood")
    return calls.steps_of(tool, given, cwd)


def _drop_lines_already_there(step: Step) -> None:
    """Rewriting a file adds only what it did not have."""
    if step.is_whole_file and isfile(step.path):
        with suppress(OSError), open(step.path, "rb") as file:
            old = file.read(_LONGEST_FILE).decode(errors="replace").replace("\r\n", "\n")
            step.added = calls.new_lines(old, step.added.replace("\r\n", "\n"))


def _is_broken(occasion: _Occasion, entry: "Entry", steps: list[Step], edited: set[str]) -> bool:
    """`edited` names the checks of order that have seen an edit, and is brought up to date."""
    is_broken = False
    for number, check in enumerate(entry["checks"]):
        key = f"{entry['id']}.{number}"
        watch = Watch(Check(**check), lambda path: occasion.within(entry, path), key in edited)
        is_broken |= any(map(watch.is_broken_by, steps))
        (edited.add if watch.edited else edited.discard)(key)
    return is_broken


def _is_stopped(occasion: _Occasion, broken: "list[Entry]", in_force: "Entry") -> bool:
    outcome = "stopped"
    if occasion.now < in_force["paused_until"]:
        outcome = "paused"
    elif occasion.now < (until := in_force["pass_until"]):
        # Of several hooks at once, only one can make this file.
        used = join(occasion.folder, prepared.STATES, prepared.pass_name(until))
        os.makedirs(os.path.dirname(used), 0o700, exist_ok=True)
        with suppress(FileExistsError), open(used, "x"):
            outcome = "allowed"
    for guard in broken:
        occasion.note(guard, outcome)
    return outcome == "stopped"


def _refusal(agent: str, broken: "list[Entry]") -> "Entry":
    reason = (
        "lessond stopped this, because it breaks a rule that the user has approved: "
        f"{' '.join(guard['says'] for guard in broken)} Do not work around this. If the user wants "
        "this very action, ask them to run `lessond guards allow` in a terminal of their own."
    )
    if agent == "gemini-cli":
        return {"decision": "deny", "reason": reason}
    output = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **output}}


def _is_due_at_prompt(occasion: _Occasion, reminder: "Entry") -> bool:
    """One that names neither words nor actions applies at any prompt."""
    prompt, words = occasion.event["prompt"].casefold(), reminder["words"]
    applies = any(has_text(prompt, f"{w}*") for w in words) if words else not reminder["checks"]
    return applies and occasion.within(reminder, occasion.cwd) is not None


def _reminders(occasion: _Occasion, due: "list[Entry]", given: "list[Any]") -> Iterator[str]:
    """`given` has the id, time and tokens of each reminder so far, and gains those that fit."""
    for reminder in due:
        times = [at for number, at, _ in given if number == reminder["id"]]
        if (
            len(given) < _REMINDERS_IN_ALL
            and len(times) < REPEATS_OF_A_REMINDER
            and all(abs(occasion.now - at) >= _SECONDS_BETWEEN_REPEATS for at in times)
            and sum(tokens for *_, tokens in given) + reminder["tokens"] <= reminder["room"]
        ):
            given.append([reminder["id"], occasion.now, reminder["tokens"]])
            occasion.note(reminder, "reminded")
            yield reminder["says"]


@contextmanager
def _state_of(occasion: _Occasion, *, is_needed: bool) -> "Iterator[Entry]":
    """What is kept between a conversation's events. It is locked, as tools may run side by side."""
    state: Entry = {}
    if not is_needed:
        yield state
        return
    import fcntl
    from binascii import crc32

    # A checksum, so that no conversation's name is kept here.
    name = f"{crc32(ascii(occasion.event.get('session_id')).encode()):08x}"
    os.makedirs(folder := join(occasion.folder, prepared.STATES), 0o700, exist_ok=True)
    with open(join(folder, name), "a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        before = file.read()
        if occasion.now - os.fstat(file.fileno()).st_mtime < prepared.STATE_SECONDS:
            with suppress(ValueError, TypeError):
                state |= json.loads(before)
        yield state
        if (after := json.dumps(state).encode()) != before:
            file.truncate(0)
            file.write(after)
