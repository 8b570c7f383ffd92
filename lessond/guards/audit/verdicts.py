"""A verdict for each rule, counted from its record, the files and the database."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property

from lessond.app import App
from lessond.guards import in_force
from lessond.guards.audit import records
from lessond.guards.audit.records import Event, Key, Record, Sort
from lessond.guards.audit.rules import Rule, Witness, all_rules
from lessond.lessons import patterns, sightings
from lessond.lessons.assessment import Assessor
from lessond.lessons.effectiveness import ENOUGH_CONVERSATIONS
from lessond.lessons.lesson import subject_of
from lessond.lessons.patterns import Pattern, PatternVerdict
from lessond.lessons.sightings import Finder
from lessond.lessons.stages import Stage
from lessond.store import conversations, proposals
from lessond.store.database import ReadTx, local_day, stamp
from lessond.store.messages import Message
from lessond.store.proposals import ADOPTING, ProposalState
from lessond.text.display import Json, counted, estimate_tokens
from lessond.text.words import words

_RESTATEMENTS_THAT_COUNT = 2  # once may be mere habit


class AuditVerdict(StrEnum):
    """Worst first."""

    IGNORED = "ignored"
    CONFLICT = "conflict"
    NEVER_LOADED = "never-loaded"
    DUPLICATE = "duplicate"
    HOLDING = "holding"
    NO_EVIDENCE = "no-evidence"


_PHRASES = {
    AuditVerdict.CONFLICT: "in conflict",
    AuditVerdict.NEVER_LOADED: "never loaded",
    AuditVerdict.DUPLICATE: "said twice",
    AuditVerdict.NO_EVIDENCE: "with no evidence",
}


@dataclass
class Finding:
    rule: Rule
    wording: str  # what a guard would enforce
    verdict: AuditVerdict = AuditVerdict.NO_EVIDENCE
    why: str = ""
    repeats: int = 0
    violations: int = 0
    evidence: list[Event] = field(default_factory=list)  # newest first
    since: datetime | None = None
    pattern: int | None = None
    other: Rule | None = None  # the one that it contradicts or repeats
    command: str | None = None

    @property
    def next(self) -> str | None:
        if self.verdict is AuditVerdict.IGNORED and not self.command:
            return f"lessond guard {self.pattern}" if self.pattern else "lessond audit"
        return self.command

    def as_json(self) -> Json:
        rule, other = self.rule, self.other
        return {
            "file": rule.file or None,
            "line": rule.line,
            "rule": rule.text,
            "tokens": estimate_tokens(rule.written or rule.text),
            "verdict": self.verdict,
            "repeats": self.repeats,
            "violations": self.violations,
            "why": self.why,
            "evidence": [
                e.model_dump(exclude={"message", "durable"}) | {"at": stamp(e.at)}
                for e in self.evidence
            ],
            "since": self.since and stamp(self.since),
            "other": other and {"file": other.file or None, "line": other.line, "rule": other.text},
            "project": rule.project,
            "pattern": self.pattern,
            "next": self.next,
        }


def standing(app: App, tx: ReadTx) -> list[Finding]:
    """The findings as they stand now, with no model and no look at the logs."""
    return judge(app, tx, all_rules(app, tx), records.load(tx))


def judge(
    app: App, tx: ReadTx, rules: Sequence[Rule], known: Mapping[Key, Record]
) -> list[Finding]:
    bench = _Bench(app, tx, rules)
    found = {rule: bench.by_evidence(rule, known.get(rule.key) or Record()) for rule in rules}
    for rule in (rule for rule in rules if rule.key in known):
        bench.by_other_rules(found[rule], known[rule.key], found)
    order = list(AuditVerdict)
    return sorted(found.values(), key=lambda f: (order.index(f.verdict), -f.repeats - f.violations))


def summary(rows: Sequence[Json]) -> str:
    counts = Counter(row["verdict"] for row in rows)
    parts = ", ".join(f"{counts[v]:,} {_PHRASES.get(v, v)}" for v in AuditVerdict if counts[v])
    files = counted(len({row["file"] for row in rows if row["file"]}), "file")
    tokens = counted(sum(row["tokens"] for row in rows), "token")
    return f"{counted(len(rows), 'rule')} in {files}, about {tokens}: {parts}."


def patterns_by_line(tx: ReadTx) -> dict[Key, list[Pattern]]:
    found: dict[Key, list[Pattern]] = defaultdict(list)
    for pattern in patterns.at_stages(tx, Stage):
        if pattern.is_own_rule and pattern.own_line:
            found[pattern.own_line.path, pattern.own_line.text].append(pattern)
    return found


def is_a_stand_in(pattern: Pattern) -> bool:
    """Whether it is only there to give a line a number. It is hidden, and never delivered."""
    is_settled = pattern.verdict is PatternVerdict.SETTLED
    return pattern.is_own_rule and is_settled and pattern.stage is Stage.UNSURE


def sayings(tx: ReadTx, rule: Rule, numbers: Iterable[int]) -> list[tuple[Event, Message]]:
    """The typed messages behind these patterns, wherever the rule holds, oldest first."""
    seen = (s for number in set(numbers) for s in sightings.of_pattern(tx, number).values())
    typed = sorted(seen, key=lambda s: (s.source.at, s.source.id, s.durable))
    found = {
        (each.source.agent, each.source.id): (_event(each.source, each.durable), each.source)
        for each in typed
        if each.found_by is not Finder.GIVEN and rule.holds_in(each.source.origin.project)
    }
    return list(found.values())


def _event(said: Message, durable: bool) -> Event:
    where = {"agent": said.agent, "conversation": said.conversation, "message": said.id}
    return Event(sort=Sort.SAID, at=said.at, text=said.text, durable=durable, **where)


def _is_a_correction(event: Event) -> bool:
    return event.sort is Sort.CORRECTED or (event.sort is Sort.SAID and event.durable)


class _Bench:
    def __init__(self, app: App, tx: ReadTx, rules: Sequence[Rule]) -> None:
        self._app, self._tx = app, tx
        self._rules = {rule.key: rule for rule in rules}
        self._witness, self._assessor = Witness(tx), Assessor(app, tx)
        self._linked = patterns_by_line(tx)

    def by_evidence(self, rule: Rule, record: Record) -> Finding:
        found = Finding(rule, record.wording or rule.plain, violations=record.violations)
        if rule.pattern:
            self._judge_ours(found, rule.pattern)
        else:
            self._judge_theirs(found, record)
        found.evidence = sorted(found.evidence + record.samples, key=lambda e: e.at, reverse=True)
        if record.violations:
            more = f" {record.unread:,} older actions match too." if record.unread else ""
            broke = f"Agents broke it {counted(record.violations, 'time')}, by {record.check}."
            found.why = f"{found.why if found.repeats else ''} {broke}{more}".strip()
            found.verdict = AuditVerdict.IGNORED
        elif record.kept and found.verdict is AuditVerdict.NO_EVIDENCE and not found.repeats:
            found.verdict = AuditVerdict.HOLDING
            found.why = f"It came up in {counted(record.kept, 'command')}, and was kept."
        if found.verdict is not AuditVerdict.NO_EVIDENCE:
            found.since = self._witness.since(rule, record)
        if found.verdict is AuditVerdict.IGNORED:
            found.command = self._enforcement(found)
        return found

    def by_other_rules(self, found: Finding, record: Record, every: Mapping[Rule, Finding]) -> None:
        rival, twin = (key and self._rules.get(key) for key in (record.conflict, record.duplicate))
        is_ignored = found.verdict is AuditVerdict.IGNORED
        # One ignored rule that is written twice is told once, where it first stands.
        is_told = twin and every[twin].verdict is AuditVerdict.IGNORED and not found.rule.pattern
        if found.verdict is AuditVerdict.NEVER_LOADED:
            return
        if is_ignored and not is_told:
            if rival:
                found.other, found.why = rival, f"{found.why} Another rule says otherwise."
        elif other := rival or twin:
            found.other, found.command = other, self._removal(found.rule)
            found.verdict = AuditVerdict.CONFLICT if rival else AuditVerdict.DUPLICATE
            found.why = f"Another rule says {'otherwise' if rival else 'the same'}."

    def _judge_ours(self, found: Finding, pattern: Pattern) -> None:
        assessed, rule = self._assessor.assess(pattern), found.rule
        found.pattern, found.wording = pattern.id, pattern.rule
        found.verdict = AuditVerdict(assessed.verdict or AuditVerdict.NO_EVIDENCE)
        found.why = assessed.headline() or ""
        found.repeats = assessed.comparison.ignored if assessed.comparison else 0
        said = (event for event, _ in sayings(self._tx, rule, [pattern.id]))
        found.evidence = [e for e in said if self._had(rule, Record(), e)]
        if found.verdict is AuditVerdict.NEVER_LOADED:
            found.why, found.command = f"{found.why} {assessed.remedy}".strip(), "lessond doctor"

    def _judge_theirs(self, found: Finding, record: Record) -> None:
        rule, linked = found.rule, self._linked[found.rule.key]
        found.pattern = self._pattern_for(linked)
        recent = (event for event, _ in sayings(self._tx, rule, (p.id for p in linked)))
        said = {(e.agent, e.message): e for e in (*recent, *record.said)}.values()
        # Once the model has found some of them beside the point, the unread prove nothing.
        is_doubtful = any(event.sort is Sort.UNRELATED for event in said)
        void = (Sort.UNRELATED, Sort.SAID) if is_doubtful else (Sort.UNRELATED,)
        counting = sorted((e for e in said if e.sort not in void), key=_is_a_correction)
        days = {(e.agent, e.conversation, local_day(e.at)): e for e in counting}.values()
        is_since = self._witness.is_since
        since = [e for e in days if is_since(rule, record, (e.agent, e.conversation), e.at)]
        found.evidence = [event for event in since if self._had(rule, record, event)]
        found.repeats = len(found.evidence)
        missed = [e for e in since if e.agent in rule.kept_from and not self._has_a_copy(rule, e)]
        is_sure = any(map(_is_a_correction, found.evidence))
        if is_sure or found.repeats >= _RESTATEMENTS_THAT_COUNT:
            found.verdict = AuditVerdict.IGNORED
            found.why = f"You had to say it again {counted(found.repeats, 'time')}."
        elif missed or rule.is_unloaded:
            agents = {event.agent for event in missed} or rule.kept_from.keys()
            found.verdict, found.evidence = AuditVerdict.NEVER_LOADED, missed
            found.why = " ".join(f"{rule.kept_from[agent]}." for agent in sorted(agents))
            where = ["--project", rule.places[0]] if rule.places[0] else []
            found.command = shlex.join(["lessond", "add", found.wording, *where])
        elif found.repeats:
            found.why = "You said it once more, though nothing shows that it was broken."
        elif days and not since and (quiet := self._talks(rule, record)) >= ENOUGH_CONVERSATIONS:
            found.verdict = AuditVerdict.HOLDING
            found.why = (
                f"You said it {counted(len(days), 'time')} before it was written, and no repeat "
                f"was detected in {quiet:,} relevant conversations since."
            )

    def _had(self, rule: Rule, record: Record, event: Event) -> bool:
        return self._witness.had(rule, record, (event.agent, event.conversation), event.at)

    def _has_a_copy(self, rule: Rule, event: Event) -> bool:
        """People keep the same rule in each agent's own file."""
        copies = (other for other in self._rules.values() if other.text == rule.text)
        return any(event.agent in other.readers for other in copies)

    def _talks(self, rule: Rule, record: Record) -> int:
        """In how many conversations its subject has come up while the agent had it."""
        mentions = conversations.mentions(self._tx, words(" ".join(subject_of(rule.plain))))
        return sum(
            any(rule.holds_in(origin.project) for origin in summary.origins)
            and self._witness.had(rule, record, (day.agent, day.conversation), summary.started)
            for day in (set().union(*mentions.values()) if mentions else self._days)
            if (summary := self._days.get(day))
        )

    @cached_property
    def _days(self) -> dict[conversations.Day, conversations.Summary]:
        return conversations.summaries(self._tx)

    def _pattern_for(self, linked: Sequence[Pattern]) -> int | None:
        """The one that has a guard already, or else the one that an audit made for the line."""
        guarded = (p for p in linked if proposals.enforcing(self._tx, p.id))
        return next((p.id for p in (*guarded, *filter(is_a_stand_in, linked))), None)

    def _enforcement(self, found: Finding) -> str | None:
        """The command that shows its guard or reminder, if it has one."""
        if not (live := in_force.live_for(self._tx, found.pattern or 0)):
            return None
        latest = live[-1]
        waits = latest.state is ProposalState.OPEN
        found.why += f" A {latest.kind} {'waits for your answer' if waits else 'is on'}."
        return f"lessond show {latest.id}"

    def _removal(self, rule: Rule) -> str:
        if not rule.pattern:
            return f"${{EDITOR:-vi}} +{rule.line} {shlex.quote(rule.file)}"
        approved = proposals.about(self._tx, rule.pattern.id, ProposalState.APPROVED)
        undoing = (f"lessond undo {each.id}" for each in approved if each.kind in ADOPTING)
        return next(undoing, f"lessond pattern show {rule.pattern.id}")
