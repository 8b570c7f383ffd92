"""Working out what a review would do. Nothing here writes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from lessond.app import App
from lessond.app.projects import Projects
from lessond.lessons.offline.detect import detect
from lessond.lessons.patterns import Pattern
from lessond.lessons.policy import current_policy
from lessond.lessons.reading import Context, Understood
from lessond.lessons.reading_queue import in_calls, understand
from lessond.lessons.stages import Stage
from lessond.llm.errors import ModelError
from lessond.memory import changes, overlap, review_log
from lessond.memory.extraction import FoundMemory, findings_in, own_words, with_rule
from lessond.memory.fitness import Flaw, gives_an_order
from lessond.memory.folder import MemoryFolder
from lessond.memory.notes import Layer, Note, Sub, key_for
from lessond.memory.verdicts import Action, NoteVerdict, Permanent, second_opinions
from lessond.store.database import ReadTx
from lessond.store.proposals import Proposal, ProposalState
from lessond.text.cues import Exchange
from lessond.text.redaction import redact

KEEPS = (Action.PROMOTE, Action.MERGE)

_SPEAKER = re.compile(r"^(user|human|用户|用戶|assistant|agent|ai|助手) ?[:：]", re.I | re.M)
_USERS = ("user", "human", "用户", "用戶")


@dataclass(frozen=True)
class Judged:
    note: Note
    verdict: NoteVerdict
    lasting: Note | None = None  # the permanent note that it makes, or would on a yes
    pattern: Pattern | None = None  # the pattern that is asked about in its place


def permanent_layer(shelf: MemoryFolder) -> Permanent:
    return Permanent(shelf.notes(Layer.PERMANENT), partial(shelf.has, Layer.PERMANENT))


def is_rule(note: Note) -> bool:
    """Whatever folder it is filed in."""
    return note.sub is Sub.RULES or gives_an_order(note.text)


def judge(
    app: App,
    tx: ReadTx,
    shelf: MemoryFolder,
    notes: Sequence[Note],
    opinions: dict[Note, NoteVerdict],
    *,
    rules_need_a_yes: bool,
) -> Iterator[Judged]:
    permanent, asked = permanent_layer(shelf), changes.questions(tx, shelf)
    for note in notes:
        verdict = permanent.judge(note)
        if current_policy(app).forbids(note.text):
            verdict = NoteVerdict(Action.REFUSE, Flaw.FORBIDDEN.value)
        elif verdict.action in KEEPS:
            verdict = opinions.get(note, verdict)
        needs_a_yes = rules_need_a_yes and is_rule(note)
        if verdict.action not in KEEPS:
            yield Judged(note, verdict)
        elif settled := _already_asked(tx, note, asked.get(review_log.digest(note)), needs_a_yes):
            yield settled
        elif needs_a_yes:
            # Under a key of its own, so that saying yes later depends on no other change.
            lasting = permanent.outcome(note, replace(verdict, action=Action.PROMOTE))
            permanent.reserve(lasting)
            yield Judged(
                note, NoteVerdict(Action.PROPOSE, "a behaviour rule needs your yes"), lasting
            )
        else:
            permanent.put(lasting := permanent.outcome(note, verdict))
            yield Judged(note, verdict, lasting)


def ask_model(app: App, shelf: MemoryFolder, notes: Sequence[Note]) -> dict[Note, NoteVerdict]:
    """On the notes that the rules would keep, so the model never sees one that they refuse."""
    if app.model is None:
        return {}
    permanent, projects = permanent_layer(shelf), Projects(app)

    def sendable(some: Sequence[Note]) -> list[Note]:
        return [note for note in some if not projects.is_ignored(note.project)]

    allowed = (note for note in sendable(notes) if not current_policy(app).forbids(note.text))
    kept = [note for note in allowed if permanent.judge(note).action in KEEPS]
    return dict(second_opinions(app.model, [(n, sendable(permanent.near(n))) for n in kept]))


def notes_in_conversation(app: App, conversation: str) -> list[Note]:
    """From the user's side of it. Text with no speakers' names is all theirs."""
    unnamed, *parts = _SPEAKER.split(redact(conversation.encode(errors="replace").decode()))
    spoken = zip(parts[::2], parts[1::2], strict=True)
    theirs = [*unnamed.split("\n\n"), *(text for who, text in spoken if who.lower() in _USERS)]
    messages = [
        own for text in theirs if (own := own_words(text)) and not current_policy(app).forbids(*own)
    ]
    return [Note(found.sub, found.key, found.text) for found in _findings(app, messages)]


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


def _already_asked(tx: ReadTx, note: Note, question: Proposal | None, wait: bool) -> Judged | None:
    if question and question.state is ProposalState.REJECTED:
        return Judged(
            note, NoteVerdict(Action.REFUSE, f"you rejected it in proposal {question.id}")
        )
    if question and question.state is ProposalState.OPEN and wait:
        return Judged(note, NoteVerdict(Action.PROPOSE, f"it waits as proposal {question.id}"))
    pattern = overlap.pattern_for(tx, note)
    if pattern is None:
        return None
    if pattern.declined or pattern.stage is Stage.CONFIRMED:
        action = Action.REFUSE if pattern.declined else Action.DUPLICATE
        return Judged(note, NoteVerdict(action, overlap.standing_of(pattern)))
    if is_rule(note):
        reason = f"it is pattern {pattern.id}, so the inbox asks about that"
        return Judged(note, NoteVerdict(Action.PROPOSE, reason), pattern=pattern)
    return None
