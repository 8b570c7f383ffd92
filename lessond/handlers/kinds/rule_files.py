"""How the files of a rule are shown, before a decision and after it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from lessond.handlers.delivery import obstacle, text_of
from lessond.handlers.kinds.view import FileNote, Quote, unified_diff
from lessond.learning.display import excerpt
from lessond.skills import block
from lessond.store import deliveries, git, sightings
from lessond.store.database import Tx
from lessond.store.deliveries import Delivery, Destination, State

_QUOTES = 50
_QUOTE_CHARS = 1000

_STATES = {
    State.ADDING: "not yet written",
    State.WRITTEN: "written",
    State.DELETED: "you deleted its line",
    State.REMOVING: "not yet taken out",
}


def to_change(destination: Destination, rule: str) -> FileNote:
    if problem := obstacle(destination, rule):
        return FileNote(destination.path, f"undelivered: {problem}")
    return about_to_change(destination.path)


def about_to_change(path: Path) -> FileNote:
    """With what the path alone does not tell of where the change will end up."""
    real = Path(os.path.realpath(path))
    notes = [f"a link to {real}"] if os.path.islink(path) else []
    if git.is_tracked(path):
        notes.append("tracked by git, so it can be committed")
    return FileNote(path, "; ".join(notes) or None)


def outcome(delivery: Delivery) -> FileNote:
    note = _STATES[delivery.state]
    if delivery.problem:
        note = f"{note if delivery.state is State.REMOVING else 'undelivered'}: {delivery.problem}"
    return FileNote(delivery.destination.path, note)


def quotes(tx: Tx, pattern_id: int) -> tuple[Quote, ...]:
    return tuple(
        Quote(said.at, said.agent, said.origin.project, excerpt(said.message.text, _QUOTE_CHARS))
        for said in (seen.said for seen in sightings.of_pattern(tx, pattern_id, _QUOTES).values())
    )


def preview(
    adding: Iterable[Destination], rule: str, removing: Iterable[Delivery], *, done: bool = False
) -> str:
    """The diff of adding a rule and removing others. If `done`, the rule is there already."""
    return "".join(_diffs(list(adding), rule, list(removing), done))


def _diffs(
    adding: list[Destination], rule: str, removing: list[Delivery], done: bool
) -> Iterator[str]:
    tag = deliveries.tag_of(rule)
    places = {place.path: place for place in adding}
    for path in dict.fromkeys([*places, *(delivery.destination.path for delivery in removing)]):
        # The file's own note says what is wrong with it.
        with suppress(OSError, UnicodeError, block.BrokenBlockError):
            before = after = text_of(path)
            for delivery in removing:
                if delivery.destination.path == path:
                    after = block.without_rule(after, delivery.tag)
            if done:
                before = block.without_rule(before, tag)
            elif path in places:
                after = block.with_rule(after, tag, rule, near_top=places[path].is_skill)
            yield unified_diff(path, before, after)
