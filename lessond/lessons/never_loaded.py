"""Rules that the user had to repeat to an agent that had not loaded them, and what to do about it.

Nothing is stored: a cause is looked for in how things stand now, so its warning goes when it does.
"""

import shlex

from lessond.app import App
from lessond.delivery import deliveries
from lessond.delivery.deliveries import ANY_AGENT, DeliveryState
from lessond.delivery.loading import History, LoadRecords
from lessond.lessons import sightings
from lessond.lessons.patterns import Pattern
from lessond.scopes import Scope, Spot
from lessond.store import conversations, loads
from lessond.store.conversations import Opening
from lessond.store.database import ReadTx


def warning(rule: Pattern, found: list[str]) -> str:
    return f"You had to repeat rule {rule.id} where it was never loaded. {' '.join(found)}"


def causes(app: App, tx: ReadTx, rule: Pattern) -> list[str]:
    """Each cause that still holds, with its remedy."""
    history = None if rule.is_own_rule else History.of(LoadRecords(tx), rule.id, rule.reach)
    if history is None:
        return []
    began = history.began
    latest: dict[tuple[str, Spot], Opening] = {}
    for day, at in sorted(sightings.days(tx, rule.id).items(), key=lambda item: item[1]):
        opening = at >= began and conversations.opening(tx, day.agent, day.conversation)
        if not opening or opening.at < began or not history.applies_to(opening):
            continue
        if not history.had_it(day.agent, day.conversation, at):
            latest[day.agent, opening.spot] = opening
    found = (_cause(app, rule, history, agent, opening) for (agent, _), opening in latest.items())
    return list(dict.fromkeys(filter(None, found)))


def _cause(app: App, rule: Pattern, history: History, name: str, missed: Opening) -> str | None:
    from lessond.agents.agent import HookState
    from lessond.agents.registry import AGENTS  # here, so that `status` starts quickly

    tx, now, agent = history.evidence.tx, app.now(), AGENTS.get(name)
    every = deliveries.of_pattern(tx, rule.id)
    files = [d for d in every if name in (d.destination.agents or [name])]
    has_a_file = any(history.in_a_file(each, missed.spot, now) for each in (name, ANY_AGENT))
    deleted = [d.destination.path for d in files if d.state is DeliveryState.DELETED]
    if deleted and not has_a_file and not history.with_the_hook(name, now):
        command = add_again(rule)
        return f"You deleted its line from {app.short(deleted[0])}. `{command}` puts it back."
    # A file that cannot be written has a warning of its own.
    if not agent or rule.reach.scope is Scope.SKILL or any(d.problem for d in files):
        return None
    if not agent.installed(app.env):
        return None
    state, connect = agent.hook_state(app.env), f"`lessond connect {name}`"
    if state is HookState.ON:
        ran = loads.hook_last_ran(tx, name)
        # Once it has run for a later conversation, whatever held it up has gone.
        if history.with_the_hook(name, missed.at) and (ran is None or ran < missed.at):
            return f"{agent.title} did not run lessond's hook. `lessond doctor` looks for why."
        return None
    if has_a_file and _has_arrived_since(history, name, missed):
        return None
    if history.in_a_file(name, missed.spot, missed.at):
        why = f"The log of {agent.title} shows that it did not load the rule's file."
    elif missed.spot.worktree and not rule.shared and history.in_a_file(name, Spot(), missed.at):
        why = f"{agent.title} started in a worktree that did not have the rule's file."
    elif has_a_file:
        return None  # a lost file, which is back
    elif missed.spot.in_subfolder and history.in_a_file(name, Spot(), now):
        why = f"{agent.title} does not load a project's files when it starts in a subfolder."
    elif not history.in_a_file(name, Spot(), now):
        why = f"{agent.title} loads no file that can hold it."
    else:
        return None
    if state is HookState.WAITING:
        return f"{why} Trust lessond's hook in {agent.title}; {connect} says how."
    if not agent.wiring:
        return f"{why} `lessond doctor` checks the files that it loads."
    return f"{why} {connect} has a hook give it instead."


def _has_arrived_since(history: History, agent: str, missed: Opening) -> bool:
    later = conversations.begun_after(history.evidence.tx, agent, missed.at)
    return any(
        (opening.project, opening.spot) == (missed.project, missed.spot)
        and history.had_it(agent, conversation, opening.at)
        for conversation, opening in later.items()
    )


def add_again(rule: Pattern) -> str:
    """The command that writes a rule's line again where the user has deleted it."""
    project = ["--project", rule.reach.place or ""] if rule.reach.scope is Scope.PROJECT else []
    return shlex.join(["lessond", "add", rule.rule, *project])
