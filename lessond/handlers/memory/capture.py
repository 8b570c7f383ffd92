"""Passive capture: from the user's own words to the temporary layer, and nowhere else."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from lessond.handlers.app import App
from lessond.learning.memory.comparison import repeats
from lessond.learning.memory.extraction import Finding, findings_in, own_words, with_rule
from lessond.learning.memory.fitness import tells_feelings
from lessond.learning.memory.keys import free_key
from lessond.learning.memory.notes import Note, Source, Sub
from lessond.store.database import Tx, stamp
from lessond.store.memory.shelf import File
from lessond.store.memory.waiting import Turn
from lessond.store.memory.writing import TemporaryLayer

Found = list[tuple[Turn, Finding]]


def findings(app: App, turns: Sequence[Turn]) -> Found:
    """Those of the model's one reading, where it has read the turn. It never reads one again."""
    found: Found = [(turn, finding) for turn in turns for finding in turn.memories or ()]
    for turn, sentences in _readable(app, [turn for turn in turns if turn.memories is None]):
        stated = list(findings_in(sentences))
        has_a_fact = any(finding.sub is not Sub.RULES for finding in stated)
        if turn.standing or (turn.asks_in_so_many_words and not has_a_fact):
            stated = with_rule(stated, turn.rule)
        found += [(turn, finding) for finding in stated]
    return sorted(found, key=lambda each: each[0].said.at)


def keep(
    app: App,
    tx: Tx,
    layer: TemporaryLayer,
    heard: Sequence[tuple[Turn, Note]],
    around: Iterable[File],
    is_reserved: Callable[[Note], bool],
) -> list[tuple[Turn, Note]]:
    """Add notes to the layer, and return each as it is filed there.

    No note's text is ever changed. Which of two is right is for a review to show the user.
    """
    before = {note.name: note for note in layer.notes_among(around)}
    held, filed = dict(before), []

    def is_taken(note: Note) -> bool:
        return note.name in held or layer.has(note) or is_reserved(note)

    for turn, note in heard:
        if not (tells_feelings(note.text) or app.policy.forbids(note.text)):
            note = _heard_again(note, held.values()) or _under_a_free_key(note, is_taken)
            held[note.name] = note
            filed.append((turn, note))
    for note in held.values():
        if note != before.get(note.name):
            layer.put(tx, note)
    return filed


def _readable(app: App, turns: Sequence[Turn]) -> Iterator[tuple[Turn, list[str]]]:
    policy = app.policy
    for turn in turns:
        message = turn.said.message
        # Words copied from the agent's reply may be what it had recalled.
        sentences = [own for own in own_words(message.text) if own not in message.previous]
        if sentences and not policy.forbids(*sentences):
            yield turn, sentences


def note_of(turn: Turn, finding: Finding) -> Note:
    said = turn.said
    source = Source(said.agent, said.id, said.conversation, stamp(said.at))
    project = said.origin.project if finding.local else None
    return Note(finding.sub, finding.key, finding.text, project, (source,))


def _heard_again(note: Note, held: Iterable[Note]) -> Note | None:
    """The note that already says it, with one more source unless it was written by hand."""
    for old in held:
        if (old.sub, old.project) == (note.sub, note.project) and repeats(note.text, old.text):
            return old.restated(old.text, by=note) if old.sources else old
    return None


def _under_a_free_key(note: Note, is_taken: Callable[[Note], bool]) -> Note:
    return replace(note, key=free_key(note.key, lambda key: is_taken(replace(note, key=key))))
