"""From a rule to a proposal: draft, back-test, and offer a guard, or else a reminder.

This reads every log and may ask the model, so it never runs inside a transaction.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from lessond.app import App
from lessond.app.history import history
from lessond.app.problems import report
from lessond.app.projects import Projects
from lessond.errors import InputError
from lessond.guards import in_force
from lessond.guards.backtest import Backtest, Label, Trial, backtest, review
from lessond.guards.drafting import draft
from lessond.guards.drafts import Draft
from lessond.guards.in_force import Details
from lessond.guards.kinds import can_remind
from lessond.guards.usage import Usage
from lessond.lessons import patterns, sightings
from lessond.lessons.patterns import Pattern
from lessond.lessons.rule_review import review_rules
from lessond.lessons.stages import Stage
from lessond.llm.errors import ModelError
from lessond.llm.model import Model
from lessond.scopes import Scope
from lessond.store import guarding, proposals
from lessond.store.database import ReadTx, Tx

_POLL_SECONDS = 5
_RETRY_SECONDS = 1800
_WAITS_FOR_THE_MODEL = timedelta(days=1)
_IGNORED = "An agent had this rule and ignored it."
_CHANGED = "The rule has changed, so this takes the place of its earlier guard."
_REMARKS = {
    Label.CORRECTED: " (you corrected this)",
    Label.ASKED: " (you had asked for this)",
    Label.HARMLESS: " (seems harmless)",
    Label.BROKE: "",
}


@dataclass(frozen=True)
class _Tried:
    pattern: Pattern
    draft: Draft
    backtest: Backtest

    @property
    def why_no_guard(self) -> str | None:
        if not self.draft.checks:
            return f"It cannot have a guard. {self.draft.why_not}"
        if self.backtest.stops_wanted_work:
            wanted = self.backtest.count(Label.ASKED, Label.HARMLESS)
            return (
                f"A guard would mostly stop work that you wanted: {wanted} of "
                f"{len(self.backtest.judged)} past actions that it matches."
            )
        return None


def propose_for(app: App, pattern_id: int, *, offline: bool = False) -> int:
    """Return the proposal of a rule's guard or else its reminder, drafting one if need be."""
    with app.store.read() as tx:
        pattern = in_force.rule_of(tx, pattern_id)
        if known := _standing(tx, pattern_id, "guard"):
            return known
    if pattern.stage is not Stage.CONFIRMED:
        raise InputError(
            f"Pattern {pattern_id} is not a rule in force. Approve it first: `lessond pattern "
            f"reopen {pattern_id}` puts it in the inbox."
        )
    if pattern.reach.scope is Scope.SKILL:
        raise InputError("That rule is for a skill, and the hook cannot tell when one is in use.")
    offline = offline or Projects(app).is_ignored(pattern.reach.place)
    try:
        (tried,) = _try(app, None if offline else app.model, [pattern])
    except ModelError:
        (tried,) = _try(app, None, [pattern])
        if tried.why_no_guard:
            raise
    with app.store.write() as tx:
        number = _propose(app, tx, tried, "")
    if number is None:
        raise InputError(f"Nothing was proposed. {tried.why_no_guard or 'The rule has changed.'}")
    return number


def propose_due(app: App) -> float:
    """Draft for the rules that wait for it. Returns the seconds until the next look."""
    with app.store.read() as tx:
        waiting = guarding.waiting(tx)
        rules = [in_force.rule_of(tx, pattern_id) for pattern_id in waiting]
        due = [rule for rule in rules if _is_to_be_asked(tx, rule)]
    if not waiting:
        return _POLL_SECONDS
    due = [rule for rule in due if not Projects(app).is_ignored(rule.reach.place)]
    problem = None
    try:
        drafted = _try(app, app.model, due)
    except ModelError as error:
        if app.model and app.model.stop.is_set():
            return _RETRY_SECONDS
        problem, drafted = str(error), _try(app, None, due)
    # A reminder is second best, so a rule that may yet get a guard waits a while for the model.
    later = {
        each.pattern.id
        for each in drafted
        if problem and not each.draft.checks
        if app.now() - waiting[each.pattern.id] < _WAITS_FOR_THE_MODEL
    }
    report(app, "guards", problem if later else None)
    with app.store.write() as tx:
        for each in drafted:
            if each.pattern.id not in later:
                changed = any(p.kind == "guard" for p in proposals.enforcing(tx, each.pattern.id))
                _propose(app, tx, each, _CHANGED if changed else _IGNORED)
        for rule in rules:
            if rule.id not in later and guarding.waiting(tx).get(rule.id) == waiting[rule.id]:
                guarding.close_request(tx, rule.id)
                patterns.update(tx, rule.id, needs_review=True)
    review_rules(app, everything=False)
    if not later:
        return _POLL_SECONDS
    # Each try reads every log, so the waits double.
    return max(_RETRY_SECONDS, (app.now() - max(waiting[i] for i in later)).total_seconds())


def _is_to_be_asked(tx: ReadTx, rule: Pattern) -> bool:
    """Not if the user has had their say on a draft for this very rule."""
    earlier = (in_force.enforcer_of(tx, each) for each in proposals.enforcing(tx, rule.id))
    return rule.stage is Stage.CONFIRMED and not any(each.fits_its_rule for each in earlier)


def _standing(tx: ReadTx, pattern_id: int, kind: str) -> int | None:
    return next((p.id for p in in_force.live_for(tx, pattern_id) if p.kind == kind), None)


def _try(app: App, model: Model | None, rules: Sequence[Pattern]) -> list[_Tried]:
    if not rules:
        return []
    places = {rule.reach.place for rule in rules}
    usage = Usage(history(app), None if None in places else places)
    drafts = draft(model, [rule.rule for rule in rules], usage)
    with app.store.read() as tx:
        trials = [
            Trial(rule.rule, drafted.checks, rule.reach.place, _messages_that_gave(tx, rule))
            for rule, drafted in zip(rules, drafts, strict=True)
        ]
    tests = backtest(history(app) if any(trial.checks for trial in trials) else (), trials)
    for test in tests:
        if model:
            review(model, test)
    return [_Tried(*each) for each in zip(rules, drafts, tests, strict=True)]


def _messages_that_gave(tx: ReadTx, rule: Pattern) -> set[tuple[str, str]]:
    return {(s.source.agent, s.source.id) for s in sightings.of_pattern(tx, rule.id).values()}


def _propose(app: App, tx: Tx, tried: _Tried, reason: str) -> int | None:
    rule, drafted, test = tried.pattern, tried.draft, tried.backtest
    now = in_force.rule_of(tx, rule.id) if patterns.exists(tx, rule.id) else None
    if not now or (now.rule, now.reach, now.stage) != (rule.rule, rule.reach, rule.stage):
        guarding.forget_request(tx, rule.id)  # it changed while this was being drafted
        return None
    kind = "reminder" if tried.why_no_guard else "guard"
    if known := _standing(tx, rule.id, kind):
        return known
    if kind == "reminder" and not can_remind(app):
        return None
    counts = {"actions": test.actions, "hits": len(test.hits), "judged": len(test.judged)}
    details = Details(
        rule=rule.rule,
        scope=rule.reach.scope,
        checks=[c.data() for c in (drafted.checks if kind == "guard" else drafted.moments)],
        instead=drafted.instead,
        words=list(drafted.words),
        reason=f"{reason} {tried.why_no_guard or ''}".strip(),
        backtest=counts | {label.value: test.count(label) for label in Label},
    )
    title = f"{'Enforce' if kind == 'guard' else 'Remind agents'}: {rule.rule}"
    number = proposals.add(tx, kind, title, app.now(), details=details, pattern_id=rule.id)
    assert number
    # The latest of each sort first, so that the card shows what speaks against it too.
    shown = list({hit.label: hit for hit in test.judged}.values())
    shown += [hit for hit in reversed(test.judged) if hit not in shown][: max(0, 3 - len(shown))]
    for hit in shown:
        action, text = hit.action, hit.shown + _REMARKS[hit.label]
        talk = (action.agent, action.conversation)
        guarding.add_sample(tx, number, talk, action.at, action.project, text)
    return number
