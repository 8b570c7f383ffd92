"""What the agents' own commands and edits show of each rule: breaches, and occasions kept."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from lessond.agents.actions import Command
from lessond.app.history import Action
from lessond.guards.audit.records import Event, Record, Sort
from lessond.guards.audit.rules import Rule, Witness
from lessond.guards.backtest import Backtest, Label, Trial, backtest
from lessond.guards.drafts import Draft
from lessond.hook.checks import Check, Step, Watch
from lessond.store.messages import Message

Steps = Iterable[Message | Action]
Occasions = dict[Rule, list[tuple[tuple[str, str], datetime]]]

_SAMPLES = 5


def noting_writes(steps: Steps, records: Mapping[Rule, Record]) -> Iterator[Message | Action]:
    """Pass the steps on, and date each rule that an agent wrote into its file."""
    by_file: dict[str, list[Rule]] = defaultdict(list)
    for rule in (rule for rule in records if rule.written):
        by_file[rule.file].append(rule)
    for step in steps:
        yield step
        if isinstance(step, Message) or isinstance(step.effect, Command) or step.refused:
            continue
        path = step.effect.path
        if path.endswith((".md", ".mdc")) and path.isprintable():
            added = " ".join(step.effect.added.split())
            for rule in by_file.get(os.path.realpath(path), ()):
                if rule.written in added:
                    records[rule].added = min(step.at, records[rule].added or step.at)


def try_drafts(
    steps: Steps, drafts: Mapping[Rule, Draft], records: Mapping[Rule, Record]
) -> tuple[dict[Rule, Backtest], Occasions]:
    """In one pass, find the actions that match each draft, and those of the kind it is about."""
    occasions: Occasions = defaultdict(list)
    watches = {rule: Watch(Check("command", _about(draft))) for rule, draft in drafts.items()}

    def watched() -> Iterator[Message | Action]:
        for each in steps:
            yield each
            if isinstance(each, Action) and isinstance(each.effect, Command):
                step = Step("/", each.effect.text)
                for rule, watch in watches.items():
                    if rule.holds_in(each.project) and watch.is_broken_by(step):
                        occasions[rule].append(((each.agent, each.conversation), each.at))

    trials = [
        Trial(
            records[rule].wording or rule.plain,
            draft.checks,
            rule.project,
            {(e.agent, e.message) for e in records[rule].said if e.sort is not Sort.UNRELATED},
        )
        for rule, draft in drafts.items()
    ]
    return dict(zip(drafts, backtest(watched(), trials), strict=True)), occasions


def keep_those_since(
    witness: Witness, rule: Rule, record: Record, test: Backtest, occasions: Occasions
) -> None:
    """Drop what an agent did while it did not have the rule."""
    test.hits = test.judged = [
        hit
        for hit in test.hits
        if rule.holds_in((action := hit.action).project)
        if witness.had(rule, record, (action.agent, action.conversation), action.at)
    ]
    hits = {((hit.action.agent, hit.action.conversation), hit.action.at) for hit in test.hits}
    others = (each for each in occasions[rule] if each not in hits)
    record.kept = sum(witness.had(rule, record, *each) for each in others)
    record.check = ", or ".join(map(str, test.trial.checks))


def note_violations(record: Record, test: Backtest) -> None:
    """Where most hits are harmless, the check is in doubt, so only the user's objections count."""
    is_doubtful = 2 * test.count(Label.HARMLESS) > len(test.judged)
    labels = {Label.CORRECTED} if is_doubtful else {Label.CORRECTED, Label.BROKE}
    broke = [hit for hit in test.judged if hit.label in labels]
    record.violations, record.unread = len(broke), len(test.hits) - len(test.judged)
    record.samples = [
        Event(
            sort=Sort.ACTION,
            at=hit.action.at,
            agent=hit.action.agent,
            conversation=hit.action.conversation,
            text=hit.shown,
        )
        for hit in broke[-_SAMPLES:]
    ]


def _about(draft: Draft) -> Sequence[str]:
    """The commands that a rule allows in some form, or asks for in place of another."""
    allowed = (check for check in draft.checks if check.arguments or check.unless or check.first)
    named = re.findall(r"`([A-Za-z][\w .-]*)`", draft.instead)
    return [*(command for check in allowed for command in check.commands), *named]
