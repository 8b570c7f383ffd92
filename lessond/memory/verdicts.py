"""How a note stands to the permanent ones: new, a duplicate, an addition or a conflict."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

from lessond.memory.comparison import clashes, repeats
from lessond.memory.fitness import flaw_in
from lessond.memory.notes import Note, free_key, headings_of, lines_of, terms

_MOST_ALIKE = 8


class ReviewAction(StrEnum):
    PROMOTE = "promote"
    MERGE = "merge"
    PROPOSE = "propose"  # a behaviour rule, which waits for the user's yes
    DUPLICATE = "duplicate"
    CONFLICT = "conflict"
    REFUSE = "refuse"


@dataclass(frozen=True)
class NoteVerdict:
    action: ReviewAction
    reason: str
    other: Note | None = None  # the permanent note that it joins, repeats or contradicts


class Permanent:
    """The permanent layer as it will be, so that each note is judged against those before it."""

    def __init__(
        self, notes: Iterable[Note], is_filed: Callable[[Note], bool] = lambda note: False
    ) -> None:
        """`is_filed` says whether a file has a note's name, be it one of `notes` or not."""
        self._is_filed = is_filed
        self._names: set[str] = set()
        self._notes: dict[str, Note] = {}
        self._by_term: dict[str, list[str]] = defaultdict(list)
        for note in notes:
            self.put(note)

    def near(self, note: Note) -> list[Note]:
        """List what it could repeat or contradict: the note with its key, then the most alike."""
        shared = Counter[str]()
        for term in sorted(terms(note.text)):
            postings = self._by_term.get(term, ())
            shared.update(dict.fromkeys(postings, 1 + 100 // (len(postings) or 1)))
        names = dict.fromkeys([note.name, *(name for name, _ in shared.most_common())])
        found = (self._notes[name] for name in names if name in self._notes)
        return [other for other in found if other.shares_scope(note)][:_MOST_ALIKE]

    def judge(self, note: Note) -> NoteVerdict:
        flaw = flaw_in(note.text)
        return NoteVerdict(ReviewAction.REFUSE, flaw.value) if flaw else self.place(note)

    def place(self, note: Note) -> NoteVerdict:
        """Compare the note with those that are kept, without asking whether it is fit to keep."""
        near = self.near(note)
        for other in near:
            if _says_it_all(other, note):
                return NoteVerdict(ReviewAction.DUPLICATE, f"duplicate of {other.name}", other)
        for other in near:
            if clashes(note.text, other.text) or _are_rival_values(note, other):
                return NoteVerdict(ReviewAction.CONFLICT, f"conflicts with {other.name}", other)
        if near and _are_namesakes(note, near[0]):
            return NoteVerdict(ReviewAction.MERGE, f"adds to {near[0].name}", near[0])
        return NoteVerdict(ReviewAction.PROMOTE, "lasting and new")

    def outcome(self, note: Note, verdict: NoteVerdict) -> Note:
        """The permanent note that promoting or merging this one gives."""
        if verdict.action is ReviewAction.MERGE and verdict.other:
            known = self._notes[verdict.other.name]
            fresh = (line for line in lines_of(note.text) if not repeats(line, known.text))
            added = "\n".join(f"- {line}" for line in fresh)
            return known.restated(f"{known.text}\n{added}".strip(), by=note)
        return replace(note, key=free_key(note.key, lambda key: self.has(replace(note, key=key))))

    def has(self, note: Note) -> bool:
        """Whether its name is taken."""
        return note.name in self._names or self._is_filed(note)

    def reserve(self, note: Note) -> None:
        self._names.add(note.name)

    def put(self, note: Note) -> None:
        self._notes[note.name] = note
        self.reserve(note)
        for term in terms(note.text):
            self._by_term[term].append(note.name)


def _are_namesakes(note: Note, other: Note) -> bool:
    return (note.name, note.project) == (other.name, other.project)


def _says_it_all(known: Note, note: Note) -> bool:
    # "Role: designer" under "# Bob" is not the same fact as under "# Alice".
    same_topic = set(headings_of(note.text)) <= set(headings_of(known.text))
    return (same_topic or _are_namesakes(note, known)) and repeats(note.text, known.text)


def _are_rival_values(note: Note, other: Note) -> bool:
    """Single lines under one key are two values for it, unless each is a statement about it."""
    texts = (note.text, other.text)
    if not _are_namesakes(note, other) or any(len(lines_of(text)) != 1 for text in texts):
        return False
    return not all(terms(note.key) <= terms(text) for text in texts)
