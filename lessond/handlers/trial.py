"""`turns`, `detect` and `compare`: trying the daemon's own reading on files, storing nothing."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import RootModel

from lessond.agents.discovery import logs_under
from lessond.agents.records import Batch, FoundLog, UnreadableLogError
from lessond.app import App
from lessond.app.history import Action, history
from lessond.config.llm import Role
from lessond.errors import InputError
from lessond.lessons import filing, reading_queue
from lessond.lessons.lesson import Reading
from lessond.lessons.offline.reading import read_offline
from lessond.lessons.policy import current_policy
from lessond.lessons.prompting import compact, instructions
from lessond.lessons.reading import Context
from lessond.llm.errors import BadReplyError, ModelError
from lessond.llm.model import Model
from lessond.llm.replies import parse_json, unusable
from lessond.log import log
from lessond.store.messages import Detector, Message
from lessond.text.cues import Exchange
from lessond.text.display import as_rule, by_reason, counted
from lessond.text.excerpts import both_ends, trimmed
from lessond.text.files import read_text
from lessond.text.redaction import redact
from lessond.text.similarity import Relation

PAIRS_TO_A_CALL = 40

_LONGEST = 1000
_MAX_BYTES = 64 << 20

T = TypeVar("T")


def preview(app: App, paths: Sequence[Path], *, with_actions: bool) -> Iterator[Message | Action]:
    """Yield what would be taken from these logs or folders, and log what would not."""
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a log, or a folder of logs.")
    passed_over = Counter[str]()

    def on_read(found: FoundLog, outcome: Batch | UnreadableLogError) -> None:
        if isinstance(outcome, Batch):
            passed_over.update(outcome.passed_over)
            _warn_of_faults(found.path, outcome)
        elif len(paths) == 1 and paths[0].is_file():
            raise outcome
        else:
            log.warning(str(outcome))

    yield from history(app, logs_under(paths), with_actions=with_actions, on_read=on_read)
    if +passed_over:
        log.warning(f"Passed over: {by_reason(+passed_over)}.")


def detect_file(app: App, path: Path, *, offline: bool) -> list[dict[str, Any]]:
    examples = _examples(path, ("text",), ("previous",))
    messages = [Exchange(trimmed(text), previous) for text, previous in examples]
    calls = [] if offline else [messages[part] for part in reading_queue.in_calls(messages)]
    answers = _from_model(app, calls, lambda some: _read_with_model(app, some))
    results = []
    for message in messages:
        answer = next(answers, None)
        reading = answer or read_offline(app, [message])[0]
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


def relations(model: Model, pairs: Sequence[tuple[str, str]]) -> list[Relation | None]:
    """Compare pairs in one model call. None stands for a pair with no usable answer."""
    # By number, not by position, so that one missing answer cannot shift the others.
    numbered = {
        str(number): {"a": both_ends(a, _LONGEST), "b": both_ends(b, _LONGEST)}
        for number, (a, b) in enumerate(pairs, 1)
    }

    def parse(answer: str) -> list[Relation | None]:
        answers = parse_json(answer, RootModel[dict[str, Any]]).root
        named = {relation.value: relation for relation in Relation}
        found = [named.get(str(answers.get(number)).lower()) for number in numbered]
        if not any(found):
            raise unusable("it answers none of the items")
        return found

    return model.ask_parsed(Role.DETECT, instructions("compare"), compact(numbered), parse)


def _warn_of_faults(path: str, batch: Batch) -> None:
    if batch.doubt:
        log.warning(batch.doubt)
    if batch.skipped_lines:
        log.warning(f"Skipped {counted(batch.skipped_lines, 'damaged line')} of {path}.")
    elif not batch.bytes_read and Path(path).stat().st_size:
        log.warning(f"{path} holds no whole record. Each goes on a line of its own.")


def _read_with_model(app: App, messages: list[Exchange]) -> list[Reading]:
    """Read each message as a conversation of its own, and keep its first lasting lesson."""
    numbered = [(str(number), message) for number, message in enumerate(messages)]
    found = reading_queue.understand(app, numbered, Context(guidance=current_policy(app).guidance))
    return [
        max((r for r, _ in reading_queue.readings_of(app, *each)), key=lambda r: r.durable)
        for each in zip(messages, found, strict=True)
    ]


def _from_model(
    app: App, groups: list[list[Any]], ask: Callable[[list[Any]], Sequence[T | None]]
) -> Iterator[T | None]:
    """Yield the model's answers until it fails. The caller falls back on offline ones."""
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
