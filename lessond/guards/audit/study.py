"""The slow part of an audit. It reads every log and may ask the model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta

from lessond.agents.records import Batch, FoundLog, UnreadableLogError
from lessond.app import App
from lessond.app.history import history
from lessond.app.projects import Projects
from lessond.guards.audit import actions, records, relating, verdicts
from lessond.guards.audit.records import Event, Record
from lessond.guards.audit.relating import Relations
from lessond.guards.audit.rules import Rule, Witness, all_rules, last_changed
from lessond.guards.audit.verdicts import AuditVerdict, Finding
from lessond.guards.backtest import review
from lessond.guards.drafting import draft
from lessond.guards.drafts import Draft
from lessond.guards.plain_forms import plain_draft
from lessond.guards.usage import Usage
from lessond.lessons import patterns, sightings
from lessond.lessons.own_rules import still_stands, unreadable
from lessond.lessons.patterns import OwnLine
from lessond.lessons.stages import Stage
from lessond.llm.errors import BadReplyError, ModelError
from lessond.llm.model import Model
from lessond.scopes import EVERYWHERE, Reach, Scope
from lessond.store import erasure, guarding, messages, proposals
from lessond.store.database import ReadTx, Tx, rows
from lessond.store.messages import Message
from lessond.text.display import counted
from lessond.text.similarity import Relation

_CALLS_ON_RULES = 6
_MOST_DRAFTED = 24
_MESSAGES_READ_FOR_A_RULE = 12
_MOST_MESSAGES_READ = 3 * relating.MESSAGES_TO_A_CALL
_GUARDS_OFFERED = 3
_OFFLINE = (
    "Without a model, a repeat, conflict or duplicate shows only in nearly the rule's own words, "
    "and actions are checked only against “use X, not Y”, “never run X” and “never edit PATH”."
)


def audit(
    app: App, model: Model | None, project: str | None = None, here: str | None = None
) -> tuple[list[Finding], list[str]]:
    """Return the findings for a project or for all, worst first, and what was left undone.

    `here` is a project to take in even if no log names it.
    """
    also = [place for place in (project, here) if place]
    with app.store.read() as tx:
        rules, earlier = all_rules(app, tx, also), records.load(tx)
        forgotten, unread = erasure.tombstones(tx), messages.count_unread_by_model(tx)
        places = [None, project] if project else [None, *also, *messages.projects(tx)]
    study = _Study(app, model, [r for r in rules if not project or r.holds_in(project)], earlier)
    study.run()
    for place in (place for place in places if not Projects(app).is_ignored(place)):
        study.left += [f"A file was left out: {why}" for why in unreadable(app.env, place)]
    if model and unread:
        study.left.append(f"The model has yet to read {counted(unread, 'message')} of yours.")
    made = {rule.key: record for rule, record in study.records.items()}
    with app.store.read() as tx:
        findings = verdicts.judge(app, tx, list(study.records), made)
    for event in (event for found in findings for event in found.evidence):
        event.log = study.logs.get((event.agent, event.conversation))
    with app.store.write() as tx:
        if erasure.tombstones(tx) == forgotten:  # or else it may quote what has just been erased
            # What a model found is not given up for the little that shows without one.
            richer = {key for key, each in earlier.items() if each.by_model and app.model}
            known = {rule.key: earlier[rule.key] for rule in rules if rule.key in earlier}
            known |= {key: each for key, each in made.items() if each.by_model or key not in richer}
            records.save(tx, known, app.now())
            _number(app, tx, findings)
    return findings, list(dict.fromkeys(study.left))


def audit_if_due(app: App) -> None:
    """Audit once a week, and have guards drafted for the worst rules.

    The first audit asks no model, whose budget then belongs to the reading of the history.
    """
    with app.store.read() as tx:
        last = records.last_made(tx)
    if last is None:
        audit(app, None)
    elif app.now() - last >= timedelta(weeks=1):
        ignored = (f for f in audit(app, app.model)[0] if f.verdict is AuditVerdict.IGNORED)
        with app.store.write() as tx:
            new = [f for f in ignored if not guarding.was_requested(tx, f.pattern or 0, f.wording)]
            for found in new[:_GUARDS_OFFERED]:
                if found.pattern and patterns.exists(tx, found.pattern):
                    guarding.request(tx, found.pattern, found.wording, app.now())


def _number(app: App, tx: Tx, findings: Sequence[Finding]) -> None:
    """Give each ignored line a pattern for `lessond guard`, and drop those of deleted lines."""
    for old in filter(verdicts.is_a_stand_in, patterns.at_stages(tx, [Stage.UNSURE])):
        is_used = proposals.first_made(tx, old.id) or sightings.last_seen(tx, old.id)
        if old.own_line and not (is_used or still_stands(app, tx, old.own_line)):
            patterns.remove(tx, old.id)
    for found in (f for f in findings if f.verdict is AuditVerdict.IGNORED and not f.pattern):
        rule, found.pattern = found.rule, patterns.add(tx, found.wording)
        place = rule.places[0]
        reach = Reach(Scope.PROJECT, place) if place else EVERYWHERE
        line = OwnLine(rule.file, rule.text, place, Relation.SAME)
        patterns.update(tx, found.pattern, own_line=line, **asdict(reach))
        patterns.keep_as_is(tx, found.pattern)


class _Study:
    def __init__(
        self, app: App, model: Model | None, rules: list[Rule], earlier: dict[records.Key, Record]
    ) -> None:
        self._app, self._model, self._projects = app, model, Projects(app)
        self.left = [] if model or not rules else [_OFFLINE]
        self.records = {rule: Record() for rule in rules}
        self.logs: dict[tuple[str, str], str] = {}  # by agent and conversation
        files = {file for file, _ in earlier}
        for rule, record in self.records.items():
            if rule.key in earlier:
                record.added = earlier[rule.key].added
            elif rule.file in files:
                record.added = last_changed(rule.file)

    def run(self) -> None:
        if not self.records:
            return
        places = {place for rule in self.records for place in rule.places}
        steps = actions.noting_writes(history(self._app, on_read=self._note_log), self.records)
        usage = Usage(steps, None if None in places else places)
        found = self._relate()
        self._read_repeats(found)
        self._try_on_actions(self._drafts(found, usage))

    def _note_log(self, log: FoundLog, batch: Batch | UnreadableLogError) -> None:
        if isinstance(batch, Batch):
            names = {m.conversation for m in batch.messages}
            for name in names.union(action.conversation for action in batch.actions or ()):
                self.logs.setdefault((batch.agent or "", name), str(log.path))

    @contextmanager
    def _asking(self, undone: str) -> Iterator[None]:
        """A bad reply costs only its own call. After any other failure the model is left alone."""
        try:
            yield
        except ModelError as error:
            if self._model and self._model.stop.is_set():
                raise
            self.left.append(f"The model could not {undone}: {error}")
            if not isinstance(error, BadReplyError):
                self._model = None
                self.left.append(_OFFLINE)

    def _relate(self) -> Relations:
        loaded = [rule for rule in self.records if not rule.is_unloaded]
        is_ignored = self._projects.is_ignored
        with self._app.store.read() as tx:
            seen = {
                p: [place for place in sightings.projects(tx, p.id) if not is_ignored(place)]
                for p in patterns.at_stages(tx, Stage)
                if p.rule
            }
        found = relating.by_terms(list(self.records), list(seen))
        for number, (place, batch) in enumerate(_batches(loaded)):
            if self._model and number == _CALLS_ON_RULES:
                self.left.append(
                    "The model read only the rules of your latest projects. "
                    "`lessond audit --project PATH` has it read another's."
                )
            if not self._model or number == _CALLS_ON_RULES:
                break
            lessons = [p for p, places in seen.items() if places and place in (None, *places)]
            with self._asking("compare the rules"):
                self._add(found, relating.by_model(self._model, batch, lessons), batch)
        for first, second in (pair for pair in found.conflicts if pair[0].meets(pair[1])):
            self.records[first].conflict, self.records[second].conflict = second.key, first.key
        for pair in (pair for pair in found.duplicates if pair[0].meets(pair[1])):
            # The narrower of the two is the one that can go.
            kept, needless = sorted(pair, key=lambda rule: None not in rule.places)
            if self.records[kept].duplicate != needless.key:
                self.records[needless].duplicate = kept.key
        return found

    def _add(self, found: Relations, read: Relations, batch: list[Rule]) -> None:
        """Of two rules that it has seen together, the model is the better judge."""
        shown = set(batch)
        found.conflicts = [p for p in found.conflicts if not shown.issuperset(p)] + read.conflicts
        found.duplicates = read.duplicates + [
            (a, b) for a, b in found.duplicates if a.plain == b.plain or not shown >= {a, b}
        ]
        found.lessons += read.lessons
        found.checkable |= read.checkable
        for rule in batch:
            self.records[rule].by_model = True

    def _read_repeats(self, found: Relations) -> None:
        asking: list[tuple[int, Rule, Event, Message]] = []
        with self._app.store.read() as tx:
            witness, linked = Witness(tx), verdicts.patterns_by_line(tx)
            for rule, record in ((r, each) for r, each in self.records.items() if not r.pattern):
                numbers = [number for each, number in found.lessons if each is rule]
                numbers += [pattern.id for pattern in linked[rule.key]]
                said = verdicts.sayings(tx, rule, numbers)
                said = [each for each in said if not self._projects.ignores(each[1])]
                record.said = [event for event, _ in said]
                latest = [
                    (rule, event, _whole(tx, source))
                    for event, source in reversed(said)
                    if witness.is_since(rule, record, (event.agent, event.conversation), event.at)
                ][:_MESSAGES_READ_FOR_A_RULE]
                asking += [(rank, *item) for rank, item in enumerate(latest)]
        # Each rule's latest come first, so that a cut costs no rule all of its evidence.
        asking = sorted(asking, key=lambda item: item[0])[:_MOST_MESSAGES_READ]
        for start in range(0, len(asking), relating.MESSAGES_TO_A_CALL):
            batch = asking[start : start + relating.MESSAGES_TO_A_CALL]
            with self._asking("read your repeats"):
                if self._model:
                    relating.read_beside(self._model, {n: i[1:] for n, i in enumerate(batch, 1)})

    def _drafts(self, found: Relations, usage: Usage) -> dict[Rule, Draft]:
        loaded = (rule for rule in self.records if not rule.is_unloaded)
        drafts = {rule: plain for rule in loaded if (plain := plain_draft(rule.plain, usage))}
        for rule, wording in found.checkable.items():
            if rule not in drafts and not rule.pattern:
                self.records[rule].wording = wording
        if not any(usage.sample_for([]).values()):
            self.left.append("The logs hold no command or edit of an agent's to check.")
            return {}
        asked = [rule for rule in found.checkable if rule not in drafts]
        if more := asked[_MOST_DRAFTED:]:
            self.left.append(f"Actions were not checked against {counted(len(more), 'rule')}.")
        if self._model and (asked := asked[:_MOST_DRAFTED]):
            with self._asking("draft checks"):
                wordings = [found.checkable[rule] for rule in asked]
                drafts |= zip(asked, draft(self._model, wordings, usage), strict=True)
        return {rule: each for rule, each in drafts.items() if each.checks}

    def _try_on_actions(self, drafts: dict[Rule, Draft]) -> None:
        if not drafts:
            return
        tests, occasions = actions.try_drafts(history(self._app), drafts, self.records)
        with self._app.store.read() as tx:
            witness = Witness(tx)
            for rule, test in tests.items():
                actions.keep_those_since(witness, rule, self.records[rule], test, occasions)
        for rule, test in tests.items():
            record, is_sure = self.records[rule], plain_draft(rule.plain, Usage()) is not None
            with self._asking("read the agents' actions"):
                if self._model:
                    review(self._model, test)
                    is_sure = True
            if is_sure or not (test.hits and (record.wording or rule.pattern)):
                actions.note_violations(record, test)
            else:
                record.kept = 0  # a model's check is trusted neither way until its hits are read


def _batches(rules: list[Rule]) -> Iterator[tuple[str | None, list[Rule]]]:
    """The rules of each place. A project's go with the global ones, which they may contradict."""
    most = relating.RULES_TO_A_CALL
    everywhere = [rule for rule in rules if None in rule.places]
    for place in dict.fromkeys(rule.places[0] for rule in rules):
        own = [rule for rule in rules if rule.places[0] == place]
        for start in range(0, len(own), most):
            yield place, [*(everywhere[: most // 2] if place else ()), *own[start : start + most]]


def _whole(tx: ReadTx, source: Message) -> Message:
    """The message of which a sighting quotes a part, unless its text has expired."""
    sql = "SELECT * FROM turns WHERE (agent, conversation, message) = (?, ?, ?) AND text != ''"
    found = rows(tx, sql, source.agent, source.conversation, source.id)
    return Message.of(found[0], found[0]["text"]) if found else source
