"""Trying checks on what the user's agents have done, with the same matcher as the hook's."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache

from pydantic import BaseModel

from lessond.agents.actions import Command
from lessond.app.history import Action
from lessond.guards.drafting import ask
from lessond.guards.drafts import CheckSpec
from lessond.hook.checks import Step, Watch, has_text
from lessond.hook.enforcing import within
from lessond.lessons.prompting import each_valid
from lessond.llm.model import Model
from lessond.store.messages import Message
from lessond.text.display import excerpt
from lessond.text.excerpts import both_ends, quote_around, trimmed
from lessond.text.stance import stance_of

MOST_REVIEWED = 20

_Talk = tuple[str, str]  # an agent, and its name for a conversation


class Label(StrEnum):
    CORRECTED = "corrected"  # the user objected to it
    BROKE = "broke"  # nothing that the user said bears on it
    ASKED = "asked"
    HARMLESS = "harmless"  # the model finds that it does not break the rule


@dataclass(frozen=True)
class Trial:
    """One rule's checks. An action that matches any of them is a hit."""

    rule: str
    checks: Sequence[CheckSpec]
    project: str | None = None  # None for everywhere
    corrections: Collection[tuple[str, str]] = ()  # the agent and id of each message that gave it


@dataclass
class Hit:
    action: Action
    shown: str  # the part of the action that matched, on one line
    before: Message | None  # the user's messages around it
    after: Message | None = None
    label: Label = Label.BROKE


@dataclass
class Backtest:
    trial: Trial
    actions: int = 0  # those in the trial's project, of the sorts that its checks look at
    hits: list[Hit] = field(default_factory=list)  # oldest first
    judged: list[Hit] = field(default_factory=list)  # all the hits, or those that a model has read

    def count(self, *labels: Label) -> int:
        return sum(hit.label in labels for hit in self.judged)

    @property
    def stops_wanted_work(self) -> bool:
        return 2 * self.count(Label.ASKED, Label.HARMLESS) > len(self.judged)


def backtest(history: Iterable[Message | Action], trials: Sequence[Trial]) -> list[Backtest]:
    """Try all the trials in one pass over `app.history.history`."""
    runs = [_Run(trial) for trial in trials]
    latest: dict[_Talk, Message] = {}
    unanswered: dict[_Talk, list[Hit]] = defaultdict(list)
    for entry in history:
        talk = (entry.agent, entry.conversation)
        if isinstance(entry, Message):
            latest[talk] = entry
            for hit in unanswered.pop(talk, ()):
                hit.after = entry
            continue
        effect, folder = entry.effect, entry.project or "/"
        if isinstance(effect, Command):
            step = Step(effect.folder or folder, effect.text)
        else:
            step = Step(folder, path=effect.path, added=effect.added)
        for run in runs:
            if check := run.first_broken_by(entry, step):
                run.found.hits.append(hit := Hit(entry, _shown(check, step), latest.get(talk)))
                unanswered[talk].append(hit)
    for found in (run.found for run in runs):
        found.hits.sort(key=lambda hit: hit.action.at)
        found.judged = found.hits
        for hit in found.hits:
            hit.label = _label(found.trial, hit)
    return [run.found for run in runs]


def review(model: Model, found: Backtest) -> None:
    """Have the model read the messages around the latest hits. Raises `ModelError`.

    It must quote the words by which the user asked for an action or corrected it.
    """
    hits = dict(enumerate(found.hits[-MOST_REVIEWED:], 1))
    shown = {
        number: {"before": _short(hit.before), "action": hit.shown, "after": _short(hit.after)}
        for number, hit in hits.items()
    }
    answers = ask(model, "review", shown, {"rule": found.trial.rule}, "actions") if hits else {}
    for number, given in answers.items():
        hit = hits[number]
        for answer in each_valid(_Answer, [given]):
            said = {Label.ASKED: hit.before, Label.CORRECTED: hit.after}.get(answer.label)
            needs_words = answer.label in (Label.ASKED, Label.CORRECTED)
            if not needs_words or (said and quote_around(said.text, answer.quote)):
                is_known = hit.label is Label.CORRECTED and answer.label is Label.BROKE
                hit.label = hit.label if is_known else answer.label
    found.judged = list(hits.values())


class _Answer(BaseModel):
    label: Label
    quote: str = ""


class _Run:
    """One trial, on its way through the history."""

    def __init__(self, trial: Trial) -> None:
        self.found = Backtest(trial)
        self._project = trial.project or ""
        self._watches = [(spec, Watch(spec.check(), self._within)) for spec in trial.checks]
        self._edited: set[tuple[str, str, int]] = set()
        self._sees_edits = any(check.kind == "edit" for check in trial.checks)
        self._sees_commands = not all(check.texts for check in trial.checks)
        self._cached_within = cache(within)
        self._home: tuple[str, str | None] = ("", None)  # the current action's folder and project

    def first_broken_by(self, action: Action, step: Step) -> CheckSpec | None:
        self._home, broken = (step.folder, action.project), []
        for number, (spec, watch) in enumerate(self._watches):
            key = (action.agent, action.conversation, number)
            watch.edited = key in self._edited
            if watch.is_broken_by(step):
                broken.append(spec)
            elif not action.refused:
                (self._edited.add if watch.edited else self._edited.discard)(key)
        is_seen = self._sees_edits if step.path else self._sees_commands
        self.found.actions += bool(broken or (is_seen and self._project in ("", action.project)))
        return broken[0] if broken else None

    def _within(self, path: str) -> str | None:
        folder, project = self._home
        if path == folder and project == self._project:
            return ""  # which may be a worktree that has since been removed
        return self._cached_within(path, self._project, project or folder)


def _label(trial: Trial, hit: Hit) -> Label:
    """What can be told without a model."""

    def gave_the_rule(message: Message | None) -> bool:
        return bool(message and (message.agent, message.id) in trial.corrections)

    barred = stance_of(trial.rule).rejected & stance_of(hit.shown).terms
    before, after = (stance_of(_short(message)) for message in (hit.before, hit.after))
    if gave_the_rule(hit.after) or (barred and barred <= after.rejected):
        return Label.CORRECTED
    # One asks for a force-push without naming git.
    marks = barred - {c.split()[0] for check in trial.checks for c in check.commands} or barred
    if marks and marks <= before.wanted - before.rejected and not gave_the_rule(hit.before):
        return Label.ASKED
    return Label.BROKE


def _shown(check: CheckSpec, step: Step) -> str:
    if step.path:
        lines = (line for line in step.added.split("\n") for t in check.texts if has_text(line, t))
        return excerpt(": ".join([f"edit {step.path}", *list(lines)[:1]]), 300)
    if len(step.command) > 300:
        for run in step.runs():
            part = " ".join([*run.settings, run.program, *run.arguments])
            if Watch(check.check(), edited=True).is_broken_by(Step(step.folder, part)):
                return excerpt(f"… {part}", 300)
    return excerpt(step.command, 300)


def _short(message: Message | None) -> str:
    return both_ends(trimmed(message.text), 500) if message else ""
