"""Trying the daemon's own detection and grouping on a file of examples. No lesson is stored."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import RootModel

from lessond.app import App
from lessond.config.llm import Role
from lessond.errors import InputError
from lessond.lessons import filing, reading_queue
from lessond.lessons.lesson import Reading
from lessond.lessons.offline import reading as learn
from lessond.lessons.policy import current_policy
from lessond.lessons.prompting import compact, instructions
from lessond.lessons.reading import Context
from lessond.llm.errors import BadReplyError, ModelError
from lessond.llm.model import Model
from lessond.llm.replies import parse_json, unusable
from lessond.log import log
from lessond.store.messages import Detector
from lessond.text.cues import Exchange
from lessond.text.display import as_rule
from lessond.text.excerpts import both_ends, trimmed
from lessond.text.files import read_text
from lessond.text.redaction import redact
from lessond.text.similarity import Relation

PAIRS_TO_A_CALL = 40

_LONGEST = 1000


def relations(model: Model, pairs: Sequence[tuple[str, str]]) -> list[Relation | None]:
    """One call. None stands for a pair that the reply left out or got wrong."""
    # By number, not by position, so that one missing answer cannot shift the others.
    numbered = {
        str(number): {"a": both_ends(a, _LONGEST), "b": both_ends(b, _LONGEST)}
        for number, (a, b) in enumerate(pairs, 1)
    }

    def parse(answer: str) -> list[Relation | None]:
        said = parse_json(answer, RootModel[dict[str, Any]]).root
        named = {relation.value: relation for relation in Relation}
        found = [named.get(str(said.get(number)).lower()) for number in numbered]
        if not any(found):
            raise unusable("it answers none of the items")
        return found

    return model.ask_parsed(Role.DETECT, instructions("compare"), compact(numbered), parse)


T = TypeVar("T")

_MAX_BYTES = 64 << 20


def detect_file(app: App, path: Path, *, offline: bool) -> list[dict[str, Any]]:
    examples = _examples(path, ("text",), ("previous",))
    messages = [Exchange(trimmed(text), previous) for text, previous in examples]
    calls = [] if offline else [messages[part] for part in reading_queue.in_calls(messages)]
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
            "relation": verdict or filing.relation_between(a, [b]),
            "detector": Detector.MODEL if verdict else Detector.OFFLINE,
        }
        for a, b in pairs
        for verdict in [next(verdicts, None)]
    ]


def _read_with_model(app: App, messages: list[Exchange]) -> list[Reading]:
    """Each as a conversation of its own. Of several lessons, the first that lasts is shown."""
    numbered = [(str(number), message) for number, message in enumerate(messages)]
    found = reading_queue.understand(app, numbered, Context(guidance=current_policy(app).guidance))
    return [
        max((r for r, _ in reading_queue.readings_of(app, *each)), key=lambda r: r.durable)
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
