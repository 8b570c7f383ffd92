"""Trying the daemon's own detection and grouping on a file of examples. No lesson is stored."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from lessond.errors import InputError
from lessond.handlers import grouping, learn, model_reading
from lessond.handlers.app import App
from lessond.learning.display import as_rule
from lessond.learning.excerpts import trimmed
from lessond.learning.redaction import redact
from lessond.learning.signals import Message, Reading
from lessond.lessons.comparing import PAIRS_TO_A_CALL, relations
from lessond.lessons.reading import Context
from lessond.llm.errors import BadReplyError, ModelError
from lessond.log import log
from lessond.store.turns import Detector
from lessond.textfile import read_text

T = TypeVar("T")

_MAX_BYTES = 64 << 20


def detect_file(app: App, path: Path, *, offline: bool) -> list[dict[str, Any]]:
    examples = _examples(path, ("text",), ("previous",))
    messages = [Message(trimmed(text), previous) for text, previous in examples]
    calls = [] if offline else [messages[part] for part in model_reading.in_calls(messages)]
    answers = _from_model(app, calls, lambda some: _read_with_model(app, some))
    results = []
    for message in messages:
        answer = next(answers, None)
        reading = answer or learn.read_offline(app, [message])[0]
        lesson = reading.lesson if reading.durable else None
        results.append(
            {
                "kind": reading.kind,
                "durable": reading.durable,
                "confidence": round(reading.confidence, 3),
                "rule": lesson and as_rule(lesson.rule),
                "type": lesson and lesson.type,
                "scope": lesson and lesson.scope,
                "detector": Detector.MODEL if answer else Detector.OFFLINE,
            }
        )
    return results


def compare_file(app: App, path: Path, *, offline: bool) -> list[dict[str, Any]]:
    pairs = [(as_rule(a), as_rule(b)) for a, b in _examples(path, ("a", "b"), ())]
    starts = () if offline else range(0, len(pairs), PAIRS_TO_A_CALL)
    calls = [pairs[start : start + PAIRS_TO_A_CALL] for start in starts]
    verdicts = _from_model(app, calls, lambda some: relations(app.model, some) if app.model else ())
    return [
        {
            "relation": verdict or grouping.relation_between(a, [b]),
            "detector": Detector.MODEL if verdict else Detector.OFFLINE,
        }
        for a, b in pairs
        for verdict in [next(verdicts, None)]
    ]


def _read_with_model(app: App, messages: list[Message]) -> list[Reading]:
    """Each as a conversation of its own. Of several lessons, the first that lasts is shown."""
    numbered = [(str(number), message) for number, message in enumerate(messages)]
    found = model_reading.understand(app, numbered, Context(guidance=app.policy.guidance))
    return [
        max((r for r, _ in model_reading.readings_of(app, *each)), key=lambda r: r.durable)
        for each in zip(messages, found, strict=True)
    ]


def _from_model(
    app: App, groups: list[list[Any]], ask: Callable[[list[Any]], Sequence[T | None]]
) -> Iterator[T | None]:
    """The model's answers for as long as it gives any. As in the daemon, offline ones stand in."""
    for group in groups if app.model else ():
        try:
            yield from ask(group)
        except ModelError as error:
            log.warning("the offline result stands in", why=str(error))
            if not isinstance(error, BadReplyError):
                return
            yield from [None] * len(group)


def _examples(
    path: Path, required: tuple[str, ...], optional: tuple[str, ...]
) -> Iterator[list[str]]:
    for number, line in enumerate(read_text(path, _MAX_BYTES).split("\n"), 1):
        if not line.strip():
            continue
        try:
            example = json.loads(line)
            texts = [example[key] for key in required] + [example.get(k) or "" for k in optional]
            yield [redact(text.encode(errors="replace").decode()) for text in texts]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            shape = json.dumps(dict.fromkeys(required + optional, "..."))
            raise InputError(f"{path}, line {number}: write one {shape} on each line.") from None
