"""A review reads the temporary notes, and saves those that last in the permanent layer."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from lessond.app import App
from lessond.lessons.offline.detect import detect
from lessond.lessons.policy import current_policy
from lessond.lessons.reading import Context, Understood
from lessond.lessons.reading_queue import in_calls, understand
from lessond.llm.errors import ModelError
from lessond.memory import changes, judging, overlap, review_log
from lessond.memory.extraction import FoundMemory, findings_in, own_words, with_rule
from lessond.memory.folder import MemoryFolder
from lessond.memory.judging import KEEPS, Judged
from lessond.memory.notes import Layer, Note, Sub, key_for
from lessond.memory.verdicts import NoteVerdict, ReviewAction
from lessond.memory.writing import changing
from lessond.store import proposals
from lessond.store.database import ReadTx, Tx, stamp
from lessond.store.proposals import ProposalState
from lessond.text.cues import Exchange
from lessond.text.display import Json, counted
from lessond.text.redaction import redact

_DONE = {
    ReviewAction.PROMOTE: "promoted",
    ReviewAction.MERGE: "merged",
    ReviewAction.PROPOSE: "put in the inbox",
    ReviewAction.DUPLICATE: "already known",
    ReviewAction.CONFLICT: "in conflict",
    ReviewAction.REFUSE: "refused",
}
_SPEAKER = re.compile(r"^(user|human|用户|用戶|assistant|agent|ai|助手) ?[:：]", re.I | re.M)
_USERS = ("user", "human", "用户", "用戶")


@dataclass(frozen=True)
class Review:
    """The notes that were read and the model's opinions. It is previewed, then applied as shown."""

    app: App
    folder: MemoryFolder
    filed: list[Note]
    spoken: list[Note]
    opinions: dict[Note, NoteVerdict]
    warning: str | None
    rules_need_a_yes: bool

    @classmethod
    def prepare(
        cls,
        app: App,
        folder: MemoryFolder,
        conversation: str | None,
        project: str | None,
        *,
        rules_need_a_yes: bool,
        wanted: Callable[[Note], bool] = lambda note: True,
    ) -> "Review":
        """`project` is where the conversation took place."""
        filed = list(filter(wanted, folder.notes(Layer.TEMPORARY)))
        done = review_log.absorbed(app, folder, filed)
        filed = [note for note in filed if note not in done]
        spoken = _notes_in_conversation(app, conversation, project) if conversation else []
        try:
            opinions, warning = judging.ask_model(app, folder, spoken + filed), None
        except ModelError as error:
            opinions, warning = {}, f"{error} The offline rules judged alone."
        return cls(app, folder, filed, spoken, opinions, warning, rules_need_a_yes)

    def preview(self) -> Json:
        with self.app.store.read() as tx:
            return self._report(self._judged(tx), applied=False)

    def apply(self, by: str) -> Json:
        with changing(self.app) as tx:
            return self.plan(tx, by)

    def plan(self, tx: Tx, by: str) -> Json:
        app, folder, judged = self.app, self.folder, self._judged(tx)
        kept = [j for j in judged if j.verdict.action in KEEPS]
        lasting = {j.lasting.name: j.lasting for j in kept if j.lasting}
        edits = [changes.saving(app, folder, note) for note in lasting.values()]
        title = f"Review of memory: {counted(len(kept), 'note')} kept"
        proposal_id = changes.make(app, tx, folder, title, edits, by) if edits else None
        waiting = changes.questions(tx, folder, ProposalState.OPEN)
        for question in filter(None, (waiting.get(review_log.digest(j.note)) for j in kept)):
            proposals.withdraw(tx, question.id, "a review has kept it.")
        asked = self._ask_about_rules(tx, judged)
        operations = [
            {"action": "append" if edit["before"] else "create", "sub": note.sub}
            | {"filename": f"{note.key}.md"}
            for edit, note in zip(edits, lasting.values(), strict=True)
        ]
        review_log.append(tx, folder, self._entry(judged, operations, proposal_id, by))
        return self._report(judged, applied=True) | {"proposal": proposal_id, "asked": asked}

    def _judged(self, tx: ReadTx) -> list[Judged]:
        # Of two notes that disagree the first is kept: one written by hand, or else the newer.
        now = self.app.now()
        filed = sorted(self.filed, key=lambda note: note.last_said or stamp(now), reverse=True)
        notes, wait = self.spoken[::-1] + filed, self.rules_need_a_yes
        return list(
            judging.judge(self.app, tx, self.folder, notes, self.opinions, rules_need_a_yes=wait)
        )

    def _ask_about_rules(self, tx: Tx, judged: list[Judged]) -> list[int]:
        app, rules = self.app, [j for j in judged if j.verdict.action is ReviewAction.PROPOSE]
        cause = "a review of memory found it worth keeping"
        asked = [overlap.ask_about(app, tx, j.pattern, cause) for j in rules if j.pattern]
        if edits := [changes.saving(app, self.folder, j.lasting) for j in rules if j.lasting]:
            digests = [review_log.digest(j.note) for j in rules if j.lasting]
            title = f"Keep {counted(len(edits), 'behaviour rule')} from a review of memory"
            asked.append(changes.ask(app, tx, self.folder, title, edits, asks_about=digests))
        return [number for number in dict.fromkeys(asked) if number]

    def _entry(
        self, judged: list[Judged], operations: list[Json], proposal_id: int | None, by: str
    ) -> Json:
        filed = set(self.filed)
        seen = [j for j in judged if j.note in filed]
        taken = (*KEEPS, ReviewAction.DUPLICATE)
        return {
            "ts": stamp(self.app.now()),
            "ops_count": len(operations),
            "ops_summary": operations,
            "files_absorbed": [j.note.name for j in seen if j.verdict.action in taken],
            "errors": [self.warning] if self.warning else [],
            "by": by,
            "proposal": proposal_id,
            "left": {j.note.name: j.verdict.reason for j in seen if j.verdict.action not in taken},
            "digests": {j.note.name: review_log.digest(j.note) for j in seen},
        }

    def _report(self, judged: list[Judged], *, applied: bool) -> Json:
        counts = Counter(j.verdict.action for j in judged)
        summary = ", ".join(f"{counts[a]} {done}" for a, done in _DONE.items() if counts[a])
        return {
            "applied": applied,
            "summary": summary or "nothing to review",
            "items": list(map(_item, judged)),
            "proposal": None,
            "asked": [],
            "warning": self.warning,
        }


def _item(judged: Judged) -> Json:
    note, verdict = judged.note, judged.verdict
    clash = verdict.other if verdict.action is ReviewAction.CONFLICT else None
    return {
        "key": note.key,
        "sub": note.sub.value,
        "content": redact(note.text),
        "project": note.project,
        "action": verdict.action.value,
        "reason": verdict.reason,
        "into": judged.lasting and judged.lasting.name,
        "conflicts_with": clash and redact(clash.text),
    }


def _notes_in_conversation(app: App, conversation: str, project: str | None) -> list[Note]:
    """Find notes in the user's side of a conversation. Text with no speaker's name is theirs."""
    unnamed, *parts = _SPEAKER.split(redact(conversation.encode(errors="replace").decode()))
    spoken = zip(parts[::2], parts[1::2], strict=True)
    theirs = [*unnamed.split("\n\n"), *(text for who, text in spoken if who.lower() in _USERS)]
    messages = [
        own for text in theirs if (own := own_words(text)) and not current_policy(app).forbids(*own)
    ]
    return [
        Note(f.sub, f.key, f.text, project if f.local else None) for f in _findings(app, messages)
    ]


def _findings(app: App, messages: list[list[str]]) -> list[FoundMemory]:
    if app.model and messages:
        newest_first = [Exchange(" ".join(sentences)) for sentences in reversed(messages)]
        latest = [("", message) for message in newest_first[next(in_calls(newest_first))]][::-1]
        with suppress(ModelError):
            read = understand(app, latest, Context(guidance=current_policy(app).guidance))
            return [finding for found in read for finding in _as_findings(found)]
    found: list[FoundMemory] = []
    for sentences in messages:
        lesson = detect(Exchange(" ".join(sentences))).lesson
        standing = lesson.rule if lesson and lesson.standing else None
        found += with_rule(list(findings_in(sentences)), standing)
    return found


def _as_findings(found: Understood) -> list[FoundMemory]:
    rules = (cited.lesson.rule for cited in found.citations if cited.durable)
    return [
        *(FoundMemory.cited(*memory) for memory in found.memories),
        *(FoundMemory(Sub.RULES, key_for(rule), rule, True) for rule in rules),
    ]
