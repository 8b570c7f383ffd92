"""Which guards and reminders hold now, and the file from which the hook learns of them.

One holds while its proposal is approved and its rule is in force, so it goes and comes back with
the rule, and nothing else has to be kept in step.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, NotRequired, TypedDict

from lessond.app import App
from lessond.app.for_hook import prepare
from lessond.errors import InputError
from lessond.hook import prepared
from lessond.lessons import patterns
from lessond.lessons.own_rules import still_stands
from lessond.lessons.patterns import Pattern, PatternVerdict
from lessond.lessons.stages import Stage
from lessond.scopes import EVERYWHERE, Reach, Scope
from lessond.store import guarding, journal, keyvalue, proposals
from lessond.store.database import ReadTx, Tx, moment, stamp
from lessond.store.proposals import Proposal, ProposalState
from lessond.text.display import counted, estimate_tokens
from lessond.text.similarity import Relation, compare
from lessond.text.words import words

RETIREMENT = "retire-guard"
PASS_MINUTES = 30
PAUSE_MINUTES = 30
LONGEST_PAUSE_MINUTES = 24 * 60

_PASS = "guards_pass_until"
_ABSENT = "guarded_lines_absent"
_OVERRIDES_THAT_ASK = 3
_TOKENS_FOR_A_TAG = 7  # which ends each rule's line in a file
_REMINDER = "<lessond-rules>\nA rule that the user has approved applies now: {}\n</lessond-rules>\n"


class Details(TypedDict):
    """What a `guard` or `reminder` proposal holds."""

    rule: str  # as it read when this was drafted
    scope: str
    checks: list[dict[str, Any]]  # what a guard stops, or the actions at which a reminder is given
    instead: str
    words: list[str]  # a reminder is also given at a prompt that has one of these
    reason: str  # why it is proposed
    backtest: dict[str, int]
    withdrawn_because: NotRequired[str]


@dataclass(frozen=True)
class Enforcer:
    """A guard or a reminder in any state, with its rule."""

    proposal: Proposal
    pattern: Pattern
    is_retired: bool

    @property
    def details(self) -> Details:
        return self.proposal.details_as(Details)

    @property
    def fits_its_rule(self) -> bool:
        """A guard outlasts a rewording only if the rule still bars what the guard names."""
        old, new = self.details["rule"], self.pattern.rule
        if self.proposal.kind == "reminder":
            return True
        if self.details["scope"] != self.pattern.reach.scope:
            return False
        if old == new or (relation := compare(old, new)) is Relation.SAME:
            return True
        lists = (v for check in self.details["checks"] for k, v in check.items() if k != "kind")
        named = words(old) & words(" ".join(term for terms in lists for term in terms))
        return relation is not Relation.OPPOSITE and bool(named) and named <= words(new)

    @property
    def off_because(self) -> str | None:
        """Why it does not hold, or would not once approved."""
        if self.is_retired:
            return "it was retired."
        if self.pattern.stage is not Stage.CONFIRMED:
            return "its rule is not in force."
        return None if self.fits_its_rule else "its rule has changed."

    @property
    def says(self) -> str:
        """What the agent is told."""
        rule = self.pattern.rule
        if self.proposal.kind == "reminder":
            return _REMINDER.format(rule.replace("</lessond", "&lt;/lessond"))
        return f"“{rule}” {self.details['instead'] if rule == self.details['rule'] else ''}".strip()


def rule_of(tx: ReadTx, pattern_id: int) -> Pattern:
    """The pattern as it is enforced. A line of the user's own is in force wherever its file is."""
    pattern = patterns.get(tx, pattern_id)
    if pattern.stage is Stage.CONFIRMED or not (pattern.is_own_rule and (line := pattern.own_line)):
        return pattern
    if pattern_id in (keyvalue.get(tx, _ABSENT) or ()):
        return pattern
    rule = pattern.rule if pattern.verdict is PatternVerdict.SETTLED else line.text
    reach = Reach(Scope.PROJECT, line.project) if line.project else EVERYWHERE
    return replace(pattern, rule=rule, reach=reach, stage=Stage.CONFIRMED)


def enforcer_of(tx: ReadTx, proposal: Proposal) -> Enforcer:
    assert proposal.pattern_id is not None
    retirements = proposals.of_kind(tx, RETIREMENT, ProposalState.APPROVED)
    is_retired = any(each.details["of"] == proposal.id for each in retirements)
    return Enforcer(proposal, rule_of(tx, proposal.pattern_id), is_retired)


def enforcers(tx: ReadTx, state: ProposalState = ProposalState.APPROVED) -> list[Enforcer]:
    found = (p for kind in ("guard", "reminder") for p in proposals.of_kind(tx, kind, state))
    return [enforcer_of(tx, proposal) for proposal in found]


def live_for(tx: ReadTx, pattern_id: int) -> list[Proposal]:
    """A rule's guards and reminders that hold, or that wait for an answer, oldest first."""
    return [
        each
        for each in proposals.enforcing(tx, pattern_id)
        if each.state is not ProposalState.REJECTED and not enforcer_of(tx, each).off_because
    ]


def room_for_reminders(app: App, tx: ReadTx, pattern: Pattern) -> int:
    """The tokens that the rules of the same scope leave of the budget, for each conversation."""
    rules = (p.rule for p in patterns.at_stages(tx, [Stage.CONFIRMED]) if p.reach == pattern.reach)
    used = sum(estimate_tokens(rule) + _TOKENS_FOR_A_TAG for rule in rules)
    return app.settings.delivery.token_budget - used


def for_hook(app: App, tx: ReadTx) -> dict[str, Any]:
    content: dict[str, Any] = {"guards": [], "reminders": []}
    for each in (each for each in enforcers(tx) if not each.off_because):
        entry = {
            "id": each.proposal.id,
            "project": each.pattern.reach.place or prepared.EVERYWHERE,
            "checks": each.details["checks"],
            "says": each.says,
        }
        if each.proposal.kind == "reminder":
            room, tokens = room_for_reminders(app, tx, each.pattern), estimate_tokens(each.says)
            entry |= {"words": each.details["words"], "tokens": tokens, "room": room}
        content[f"{each.proposal.kind}s"].append(entry)
    for name, key in (("paused_until", guarding.PAUSED), ("pass_until", _PASS)):
        content[name] = until.timestamp() if (until := moment(keyvalue.get(tx, key))) else 0
    return content


def prepare_guards(app: App) -> None:
    """Call it under the write lock, so that an older reading cannot replace a newer."""
    with app.store.read() as tx:
        content = for_hook(app, tx)
    prepare(app, prepared.GUARDS, content)


def is_prepared(app: App) -> bool:
    """Whether the hook's file has the guards that are in force."""
    with app.store.read() as tx:
        due = for_hook(app, tx)
    try:
        found = json.loads((app.folders.data / prepared.FOLDER / prepared.GUARDS).read_bytes())
        return bool(found["guards"] == due["guards"] and found.keys() == due.keys())
    except FileNotFoundError:
        return not (due["guards"] or due["reminders"])
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False


def follow_rules(app: App) -> None:
    """Tell the hook what holds now, and open or withdraw the questions that follow from that."""
    _note_absent_lines(app)
    with journal.writing(app.store):
        prepare_guards(app)
    with app.store.read() as tx:
        if not any(_due(tx)):
            return
    with app.store.write() as tx:
        needless, changed, overridden = _due(tx)
        for proposal, because in needless:
            proposals.withdraw(tx, proposal.id, because)
            guarding.forget_request(tx, proposal.pattern_id or 0)
        for rule in changed:
            guarding.request(tx, rule.id, rule.rule, app.now())
        for guard in overridden:
            number, rule = guard.proposal.id, guard.pattern
            title, key = f"Retire the guard on: {rule.rule}", f"{RETIREMENT}:{number}"
            details = {"of": number}
            proposals.add(
                tx, RETIREMENT, title, app.now(), details=details, pattern_id=rule.id, key=key
            )


def _note_absent_lines(app: App) -> None:
    """A guard on a line of the user's own goes and comes back with it, as on changing branch."""
    with app.store.read() as tx:
        every = (*enforcers(tx), *enforcers(tx, ProposalState.OPEN))
        lines = {each.pattern.id: each.pattern.own_line for each in every}
        absent = sorted(i for i, line in lines.items() if line and not still_stands(app, tx, line))
        if absent == (keyvalue.get(tx, _ABSENT) or []):
            return
    with app.store.write() as tx:
        keyvalue.put(tx, _ABSENT, absent or None)


def _due(tx: ReadTx) -> tuple[list[tuple[Proposal, str]], list[Pattern], list[Enforcer]]:
    """Questions to withdraw, rules whose guard needs a new draft, and guards to ask about."""
    opened, approved = enforcers(tx, ProposalState.OPEN), enforcers(tx)
    holding = {each.proposal.id: each for each in approved if not each.off_because}
    needless = [(each.proposal, why) for each in opened if (why := each.off_because)]
    for asked in proposals.of_kind(tx, RETIREMENT, ProposalState.OPEN):
        if asked.details["of"] not in holding:
            needless.append((asked, "the guard is off already."))
    changed = [
        each.pattern
        for each in approved
        if each.pattern.stage is Stage.CONFIRMED and not (each.is_retired or each.fits_its_rule)
        if not guarding.was_requested(tx, each.pattern.id, each.pattern.rule)
    ]
    overridden = []
    for number, guard in holding.items():
        stopped, overrides, _ = guarding.record_of(tx, number)
        is_often = overrides >= _OVERRIDES_THAT_ASK and 3 * overrides >= stopped
        if is_often and not proposals.was_asked(tx, f"{RETIREMENT}:{number}"):
            overridden.append(guard)
    return needless, changed, overridden


def allow_once(app: App, tx: Tx) -> str:
    keyvalue.put(tx, _PASS, stamp(app.now() + timedelta(minutes=PASS_MINUTES)))
    return (
        f"The next action that a guard would stop in the coming {PASS_MINUTES} minutes goes "
        "through, once. Tell the agent to try again."
    )


def pause(app: App, tx: Tx, minutes: int) -> str:
    if not 0 < minutes <= LONGEST_PAUSE_MINUTES:
        raise InputError(
            f"Give 1 to {LONGEST_PAUSE_MINUTES} minutes. To turn a guard off for good, undo it."
        )
    keyvalue.put(tx, guarding.PAUSED, stamp(app.now() + timedelta(minutes=minutes)))
    return f"Guards are paused for {counted(minutes, 'minute')}, and then hold again by themselves."


def resume(app: App, tx: Tx) -> str:
    """End a pause, and take back a pass that has not been used."""
    for key in (guarding.PAUSED, _PASS):
        keyvalue.put(tx, key, None)
    return "Guards are in force."


def clear_old_states(app: App) -> None:
    for file in (app.folders.data / prepared.FOLDER / prepared.STATES).glob("*"):
        with suppress(OSError):
            if app.now().timestamp() - file.stat().st_mtime > prepared.STATE_SECONDS:
                file.unlink()
