"""The `guard`, `reminder` and `retire-guard` proposals, and the list of those that are approved."""

from collections.abc import Iterator
from datetime import datetime

from lessond.agents.agent import HookState
from lessond.agents.registry import AGENTS
from lessond.app import App
from lessond.app.inbox import Answer, Choice, ProposalKind, Quote, View
from lessond.guards import in_force
from lessond.guards.drafts import CheckSpec
from lessond.guards.in_force import Enforcer, enforcer_of
from lessond.hook.enforcing import REPEATS_OF_A_REMINDER, TAKE_REMINDERS
from lessond.lessons import patterns
from lessond.store import guarding, proposals
from lessond.store.database import ReadTx, Tx
from lessond.store.proposals import Proposal, ProposalState
from lessond.text.display import Json, counted, estimate_tokens

_STEPS_LEFT = {
    HookState.OFF: "connected: lessond connect",
    HookState.WAITING: "you trust or turn on lessond's hook there. `lessond doctor` says how.",
}


class Enforcement:
    """A guard or a reminder holds by its proposal's state, so deciding changes nothing else."""

    accepts: frozenset[str] = frozenset()

    def view(self, app: App, tx: ReadTx, proposal: Proposal) -> View:
        found = enforcer_of(tx, proposal)
        notes = [found.details["reason"]] if proposal.state is ProposalState.OPEN else []
        if proposal.state is ProposalState.APPROVED and found.off_because:
            notes.append(f"It is off, because {found.off_because}")
        notes += _what_it_does(found)
        if proposal.kind == "guard":
            notes += [f"The agent is told: {found.says}", _backtest(found)]
        else:
            notes.append(_cost(app, tx, found))
        reach = found.pattern.reach
        where = f"in {app.short(reach.place)}" if reach.place else "in every project"
        return View(
            heading=f"{proposal.kind.capitalize()} for a rule, {where}",
            text=found.pattern.rule,
            notes=(*filter(None, notes), *_out_of_reach(app, proposal.kind)),
            quotes=tuple(
                Quote(datetime.fromisoformat(row["at"]), row["agent"], row["project"], row["text"])
                for row in guarding.samples(tx, proposal.id)
            ),
            answers=(Answer("Enforce" if proposal.kind == "guard" else "Remind"),),
        )

    def approve(self, app: App, tx: Tx, proposal: Proposal, choice: Choice, cause: str) -> None:
        pass

    def reject(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        # An offer to reword or retire the rule may have waited for this answer.
        patterns.update(tx, proposal.pattern_id or 0, needs_review=True)

    def undo(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        pass


class GuardRetirement(Enforcement):
    def view(self, app: App, tx: ReadTx, proposal: Proposal) -> View:
        guard = enforcer_of(tx, proposals.get(tx, int(str(proposal.details["of"]))))
        stopped, overridden, _ = guarding.record_of(tx, guard.proposal.id)
        record = (
            f"Guard #{guard.proposal.id} has stopped {counted(stopped, 'action')}, and you have "
            f"overridden it {counted(overridden, 'time')}. The rule itself stays."
        )
        return View(
            heading="Retire a guard",
            text=guard.pattern.rule,
            notes=(record, *_what_it_does(guard)),
            answers=(Answer("Retire"),),
            refusal="Keep",
        )


KINDS: dict[str, ProposalKind] = {
    "guard": Enforcement(),
    "reminder": Enforcement(),
    in_force.RETIREMENT: GuardRetirement(),
}


def listed(app: App, tx: ReadTx) -> list[Json]:
    """Every approved guard and reminder that has not been retired."""
    paused = guarding.paused_until(tx, app.now())
    pause = paused and f"paused until {paused.astimezone():%H:%M}"
    found = []
    for each in (each for each in in_force.enforcers(tx) if not each.is_retired):
        stopped, overridden, reminded = guarding.record_of(tx, each.proposal.id)
        off = each.off_because and f"off: {each.off_because.rstrip('.')}"
        found.append(
            {
                "id": each.proposal.id,
                "kind": each.proposal.kind,
                "pattern": each.pattern.id,
                "rule": each.pattern.rule,
                "project": each.pattern.reach.place,
                "state": off or (each.proposal.kind == "guard" and pause) or "on",
                "does": " ".join(_what_it_does(each)),
                "checks": each.details["checks"],
                "stopped": stopped,
                "overridden": overridden,
                "reminded": reminded,
            }
        )
    return found


def can_remind(app: App) -> bool:
    return any(AGENTS[name].installed(app.env) for name in TAKE_REMINDERS)


def _what_it_does(found: Enforcer) -> list[str]:
    actions = [str(CheckSpec.model_construct(**check)) for check in found.details["checks"]]
    if found.proposal.kind == "guard":
        return [f"It stops {action}." for action in actions]
    moments = [f"on {action}" for action in actions]
    if words := found.details["words"]:
        moments.insert(0, f"at a message of yours with {' or '.join(f'“{w}”' for w in words)}")
    return [f"It restates the rule {', and '.join(moments) or 'at your messages'}."]


def _backtest(found: Enforcer) -> str:
    counts = found.details["backtest"]
    if not counts["actions"]:
        return "Your logs had no past action to try it on."
    text = (
        f"It would have stopped {counts['hits']:,} of {counted(counts['actions'], 'past action')}."
    )
    if not counts["hits"]:
        return text
    which = "Of those" if counts["judged"] == counts["hits"] else f"Of the last {counts['judged']}"
    harmless = f", and {counts['harmless']} seem harmless" if counts["harmless"] else ""
    return (
        f"{text} {which}, you corrected {counts['corrected']} and had asked for "
        f"{counts['asked']}{harmless}."
    )


def _cost(app: App, tx: ReadTx, found: Enforcer) -> str:
    tokens = estimate_tokens(found.says)
    if tokens > in_force.room_for_reminders(app, tx, found.pattern):
        return "Your rules fill delivery.token_budget, so it waits until you raise that."
    return f"That takes {tokens} tokens, at most {REPEATS_OF_A_REMINDER} times in a conversation."


def _out_of_reach(app: App, kind: str) -> Iterator[str]:
    installed = [agent for agent in AGENTS.values() if agent.installed(app.env)]
    able = [a for a in installed if a.wiring and (kind == "guard" or a.name in TAKE_REMINDERS)]
    states = {agent.title: agent.hook_state(app.env) for agent in able}
    for wanted, step in _STEPS_LEFT.items():
        if titles := [title for title, state in states.items() if state is wanted]:
            yield f"It has no effect in {', '.join(titles)} until {step}"
    if others := [agent.title for agent in installed if agent not in able]:
        yield f"It cannot reach {', '.join(others)}."
