"""Working out what a review would do. Nothing here writes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from lessond.handlers.app import App
from lessond.handlers.memory import changes, lessons
from lessond.handlers.model_reading import in_calls, understand
from lessond.handlers.projects import Projects
from lessond.learning.detect import detect
from lessond.learning.memory.extraction import Finding, findings_in, own_words, with_rule
from lessond.learning.memory.fitness import Flaw
from lessond.learning.memory.keys import key_for
from lessond.learning.memory.notes import Layer, Note, Sub
from lessond.learning.memory.orders import gives_an_order
from lessond.learning.memory.review import Action, Permanent, Verdict
from lessond.learning.redaction import redact
from lessond.learning.signals import Message
from lessond.learning.stages import Stage
from lessond.lessons.reading import Context, Understood
from lessond.llm.errors import ModelError
from lessond.llm.memory import second_opinions
from lessond.store.database import Tx
from lessond.store.memory import review_log
from lessond.store.memory.shelf import Shelf
from lessond.store.patterns import Pattern
from lessond.store.proposals import Proposal, State

KEEPS = (Action.PROMOTE, Action.MERGE)

_SPEAKER = re.compile(r"^(user|human|用户|用戶|assistant|agent|ai|助手) ?[:：]", re.I | re.M)
_USERS = ("user", "human", "用户", "用戶")


@dataclass(frozen=True)
class Judged:
    note: Note
    verdict: Verdict
    lasting: Note | None = None  # the permanent note that it makes, or would on a yes
    pattern: Pattern | None = None  # the pattern that is asked about in its place


def permanent_layer(shelf: Shelf) -> Permanent:
    return Permanent(shelf.notes(Layer.PERMANENT), partial(shelf.has, Layer.PERMANENT))


def is_rule(note: Note) -> bool:
    """Whatever folder it is filed in."""
    return note.sub is Sub.RULES or gives_an_order(note.text)


def judge(
    app: App,
    tx: Tx,
    shelf: Shelf,
    notes: Sequence[Note],
    opinions: dict[Note, Verdict],
    *,
    rules_need_a_yes: bool,
) -> Iterator[Judged]:
    permanent, asked = permanent_layer(shelf), changes.questions(tx, shelf)
    for note in notes:
        verdict = permanent.judge(note)
        if app.policy.forbids(note.text):
            verdict = Verdict(Action.REFUSE, Flaw.FORBIDDEN.value)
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
            yield Judged(note, Verdict(Action.PROPOSE, "a behaviour rule needs your yes"), lasting)
        else:
            permanent.put(lasting := permanent.outcome(note, verdict))
            yield Judged(note, verdict, lasting)


def ask_model(app: App, shelf: Shelf, notes: Sequence[Note]) -> dict[Note, Verdict]:
    """On the notes that the rules would keep, so the model never sees one that they refuse."""
    if app.model is None:
        return {}
    permanent, projects = permanent_layer(shelf), Projects(app)

    def sendable(some: Sequence[Note]) -> list[Note]:
        return [note for note in some if not projects.is_ignored(note.project)]

    allowed = (note for note in sendable(notes) if not app.policy.forbids(note.text))
    kept = [note for note in allowed if permanent.judge(note).action in KEEPS]
    return dict(second_opinions(app.model, [(n, sendable(permanent.near(n))) for n in kept]))


def notes_in_conversation(app: App, conversation: str) -> list[Note]:
    """From the user's side of it. Text with no speakers' names is all theirs."""
    unnamed, *parts = _SPEAKER.split(redact(conversation.encode(errors="replace").decode()))
    spoken = zip(parts[::2], parts[1::2], strict=True)
    theirs = [*unnamed.split("\n\n"), *(text for who, text in spoken if who.lower() in _USERS)]
    messages = [own for text in theirs if (own := own_words(text)) and not app.policy.forbids(*own)]
    return [Note(found.sub, found.key, found.text) for found in _findings(app, messages)]


def _findings(app: App, messages: list[list[str]]) -> list[Finding]:
    if app.model and messages:
        newest_first = [Message(" ".join(sentences)) for sentences in reversed(messages)]
        latest = [("", message) for message in newest_first[next(in_calls(newest_first))]][::-1]
        with suppress(ModelError):
            read = understand(app, latest, Context(guidance=app.policy.guidance))
            return [finding for found in read for finding in _as_findings(found)]
    found: list[Finding] = []
    for sentences in messages:
        lesson = detect(Message(" ".join(sentences))).lesson
        standing = lesson.rule if lesson and lesson.standing else None
        found += with_rule(list(findings_in(sentences)), standing)
    return found


def _as_findings(found: Understood) -> list[Finding]:
    rules = (cited.lesson.rule for cited in found.citations if cited.durable)
    return [*found.memories, *(Finding(Sub.RULES, key_for(rule), rule, True) for rule in rules)]


def _already_asked(tx: Tx, note: Note, question: Proposal | None, wait: bool) -> Judged | None:
    if question and question.state is State.REJECTED:
        return Judged(note, Verdict(Action.REFUSE, f"you rejected it in proposal {question.id}"))
    if question and question.state is State.OPEN and wait:
        return Judged(note, Verdict(Action.PROPOSE, f"it waits as proposal {question.id}"))
    pattern = lessons.pattern_for(tx, note)
    if pattern is None:
        return None
    if pattern.declined or pattern.stage is Stage.CONFIRMED:
        action = Action.REFUSE if pattern.declined else Action.DUPLICATE
        return Judged(note, Verdict(action, lessons.standing_of(pattern)))
    if is_rule(note):
        reason = f"it is pattern {pattern.id}, so the inbox asks about that"
        return Judged(note, Verdict(Action.PROPOSE, reason), pattern=pattern)
    return None
