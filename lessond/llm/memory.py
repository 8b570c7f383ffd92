"""Reviewing notes with a model. What it says is checked against what it was shown."""

import json
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Any

from pydantic import RootModel

from lessond.learning.display import excerpt
from lessond.learning.memory.notes import Note
from lessond.learning.memory.review import Action, Verdict
from lessond.learning.redaction import redact
from lessond.llm.model import Model
from lessond.llm.settings import Role

_NOTES_TO_A_CALL = 20
_EXCERPT = 600
_REFUSALS = ("sensitive", "short-lived", "low-value")
_RELATIONS = {
    "duplicate": (Action.DUPLICATE, "duplicate of"),
    "conflict": (Action.CONFLICT, "conflicts with"),
    "merge": (Action.MERGE, "adds to"),
}


def second_opinions(
    model: Model, notes: Sequence[tuple[Note, Sequence[Note]]]
) -> Iterator[tuple[Note, Verdict]]:
    """Where the model sees more than a new note, given the permanent ones most like each."""
    for start in range(0, len(notes), _NOTES_TO_A_CALL):
        batch = notes[start : start + _NOTES_TO_A_CALL]
        items = [
            {"text": _shown(note), "permanent": {other.name: _shown(other) for other in near}}
            for note, near in batch
        ]
        shape = RootModel[dict[str, dict[str, Any]]]
        said = model.ask(Role.DETECT, _prompt("review_memories"), _numbered(items), shape).root
        for number, (note, near) in enumerate(batch, 1):
            if verdict := _verdict(said.get(str(number), {}), note, near):
                yield note, verdict


def _verdict(said: Mapping[str, Any], note: Note, near: Sequence[Note]) -> Verdict | None:
    word = str(said.get("verdict"))
    if word in _REFUSALS:
        return Verdict(Action.REFUSE, f"{word.replace('low-', 'low ')}, by the model's judgement")
    other = next((other for other in near if other.name == said.get("other")), None)
    if other is None or word not in _RELATIONS:
        return None
    action, relation = _RELATIONS[word]
    if action is Action.MERGE and (other.sub, other.project) != (note.sub, note.project):
        return None  # merging would change what it is, or where it applies
    return Verdict(action, f"{relation} {other.name}", other)


def _shown(note: Note) -> str:
    return excerpt(redact(note.text), _EXCERPT)


def _numbered(items: Sequence[object]) -> str:
    return json.dumps(dict(enumerate(items, 1)), ensure_ascii=False, separators=(",", ":"))


def _prompt(name: str) -> str:
    return (files("lessond.llm") / "prompts" / f"{name}.txt").read_text(encoding="utf-8")
