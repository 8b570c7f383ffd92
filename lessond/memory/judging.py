"""Working out what a review would do with each note, by rules and a model. Nothing here writes."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
from typing import Any

from pydantic import RootModel

from lessond.app import App
from lessond.app.projects import Projects
from lessond.config.llm import Role
from lessond.lessons.patterns import Pattern
from lessond.lessons.policy import current_policy
from lessond.lessons.stages import Stage
from lessond.llm.model import Model
from lessond.memory import changes, overlap, review_log
from lessond.memory.fitness import Flaw, gives_an_order
from lessond.memory.folder import MemoryFolder
from lessond.memory.notes import Layer, Note, Sub
from lessond.memory.verdicts import NoteVerdict, Permanent, ReviewAction
from lessond.store.database import ReadTx
from lessond.store.proposals import Proposal, ProposalState
from lessond.text.display import excerpt
from lessond.text.redaction import redact

KEEPS = (ReviewAction.PROMOTE, ReviewAction.MERGE)
_NOTES_TO_A_CALL = 20
_EXCERPT = 600
_REFUSALS = ("sensitive", "short-lived", "low-value")
_RELATIONS = {
    "duplicate": (ReviewAction.DUPLICATE, "duplicate of"),
    "conflict": (ReviewAction.CONFLICT, "conflicts with"),
    "merge": (ReviewAction.MERGE, "adds to"),
}


@dataclass(frozen=True)
class Judged:
    note: Note
    verdict: NoteVerdict
    lasting: Note | None = None  # the permanent note that it makes, or would on a yes
    pattern: Pattern | None = None  # the pattern that is asked about in its place


def permanent_layer(folder: MemoryFolder) -> Permanent:
    return Permanent(folder.notes(Layer.PERMANENT), partial(folder.has, Layer.PERMANENT))


def is_rule(note: Note) -> bool:
    """Whether the note tells the agent how to behave, whichever folder it is filed in."""
    return note.sub is Sub.RULES or gives_an_order(note.text)


def judge(
    app: App,
    tx: ReadTx,
    folder: MemoryFolder,
    notes: Sequence[Note],
    opinions: dict[Note, NoteVerdict],
    *,
    rules_need_a_yes: bool,
) -> Iterator[Judged]:
    permanent, asked = permanent_layer(folder), changes.questions(tx, folder)
    for note in notes:
        verdict = permanent.judge(note)
        if current_policy(app).forbids(note.text):
            verdict = NoteVerdict(ReviewAction.REFUSE, Flaw.FORBIDDEN.value)
        elif verdict.action in KEEPS:
            verdict = opinions.get(note, verdict)
        needs_a_yes = rules_need_a_yes and is_rule(note)
        if verdict.action not in KEEPS:
            yield Judged(note, verdict)
        elif settled := _already_asked(tx, note, asked.get(review_log.digest(note)), needs_a_yes):
            yield settled
        elif needs_a_yes:
            # Under a key of its own, so that saying yes later depends on no other change.
            lasting = permanent.outcome(note, replace(verdict, action=ReviewAction.PROMOTE))
            permanent.reserve(lasting)
            yield Judged(
                note, NoteVerdict(ReviewAction.PROPOSE, "a behaviour rule needs your yes"), lasting
            )
        else:
            permanent.put(lasting := permanent.outcome(note, verdict))
            yield Judged(note, verdict, lasting)


def ask_model(app: App, folder: MemoryFolder, notes: Sequence[Note]) -> dict[Note, NoteVerdict]:
    """Get the model's opinion of the notes that the rules would keep. It sees no others."""
    if app.model is None:
        return {}
    permanent, projects = permanent_layer(folder), Projects(app)

    def sendable(some: Sequence[Note]) -> list[Note]:
        return [note for note in some if not projects.is_ignored(note.project)]

    allowed = (note for note in sendable(notes) if not current_policy(app).forbids(note.text))
    kept = [note for note in allowed if permanent.judge(note).action in KEEPS]
    return dict(_second_opinions(app.model, [(n, sendable(permanent.near(n))) for n in kept]))


def _already_asked(tx: ReadTx, note: Note, question: Proposal | None, wait: bool) -> Judged | None:
    if question and question.state is ProposalState.REJECTED:
        return Judged(
            note, NoteVerdict(ReviewAction.REFUSE, f"you rejected it in proposal {question.id}")
        )
    if question and question.state is ProposalState.OPEN and wait:
        return Judged(
            note, NoteVerdict(ReviewAction.PROPOSE, f"it waits as proposal {question.id}")
        )
    pattern = overlap.pattern_for(tx, note)
    if pattern is None:
        return None
    if pattern.declined or pattern.stage is Stage.CONFIRMED:
        action = ReviewAction.REFUSE if pattern.declined else ReviewAction.DUPLICATE
        return Judged(note, NoteVerdict(action, overlap.standing_of(pattern)))
    if is_rule(note):
        reason = f"it is pattern {pattern.id}, so the inbox asks about that"
        return Judged(note, NoteVerdict(ReviewAction.PROPOSE, reason), pattern=pattern)
    return None


def _second_opinions(
    model: Model, notes: Sequence[tuple[Note, Sequence[Note]]]
) -> Iterator[tuple[Note, NoteVerdict]]:
    """Yield a verdict for each note that the model would refuse, or relates to a permanent one."""
    prompt = (files(__package__) / "prompts/review_memories.txt").read_text(encoding="utf-8")
    for start in range(0, len(notes), _NOTES_TO_A_CALL):
        batch = notes[start : start + _NOTES_TO_A_CALL]
        items = [
            {"text": _shown(note), "permanent": {other.name: _shown(other) for other in near}}
            for note, near in batch
        ]
        shape = RootModel[dict[str, dict[str, Any]]]
        numbered = json.dumps(dict(enumerate(items, 1)), ensure_ascii=False, separators=(",", ":"))
        reply = model.ask(Role.DETECT, prompt, numbered, shape).root
        for number, (note, near) in enumerate(batch, 1):
            if verdict := _verdict(reply.get(str(number), {}), note, near):
                yield note, verdict


def _verdict(reply: Mapping[str, Any], note: Note, near: Sequence[Note]) -> NoteVerdict | None:
    """Read the model's answer about a note. It may name only a note that it was shown."""
    word = str(reply.get("verdict"))
    if word in _REFUSALS:
        return NoteVerdict(
            ReviewAction.REFUSE, f"{word.replace('low-', 'low ')}, by the model's judgement"
        )
    other = next((other for other in near if other.name == reply.get("other")), None)
    if other is None or word not in _RELATIONS:
        return None
    action, relation = _RELATIONS[word]
    if action is ReviewAction.MERGE and (other.sub, other.project) != (note.sub, note.project):
        return None  # merging would change what it is, or where it applies
    return NoteVerdict(action, f"{relation} {other.name}", other)


def _shown(note: Note) -> str:
    return excerpt(redact(note.text), _EXCERPT)
