"""What a rule's proposal shows: the user's words, a note on each file, and the diff."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from lessond.app.inbox import FileNote, Quote, unified_diff
from lessond.delivery import block, deliveries, git
from lessond.delivery.deliveries import Delivery, DeliveryState, Destination
from lessond.delivery.writing import obstacle, text_of
from lessond.lessons import sightings
from lessond.store.database import ReadTx
from lessond.text.display import excerpt

_QUOTES = 50
_QUOTE_CHARS = 1000

_STATES = {
    DeliveryState.ADDING: "not yet written",
    DeliveryState.WRITTEN: "written",
    DeliveryState.DELETED: "you deleted its line",
    DeliveryState.REMOVING: "not yet taken out",
}


def to_change(destination: Destination, rule: str) -> FileNote:
    """Describe a file that a rule is to go into, or say why it cannot."""
    if problem := obstacle(destination, rule):
        return FileNote(destination.path, f"undelivered: {problem}")
    return about_to_change(destination.path)


def about_to_change(path: Path) -> FileNote:
    """Describe a file, noting if it is a link or is tracked by git."""
    real = Path(os.path.realpath(path))
    notes = [f"a link to {real}"] if os.path.islink(path) else []
    if git.is_tracked(path):
        notes.append("tracked by git, so it can be committed")
    return FileNote(path, "; ".join(notes) or None)


def outcome(delivery: Delivery) -> FileNote:
    """Describe how far a delivery has got."""
    note = _STATES[delivery.state]
    if delivery.problem:
        state = note if delivery.state is DeliveryState.REMOVING else "undelivered"
        note = f"{state}: {delivery.problem}"
    return FileNote(delivery.destination.path, note)


def quotes(tx: ReadTx, pattern_id: int) -> tuple[Quote, ...]:
    return tuple(
        Quote(
            source.at,
            source.agent,
            source.origin.project,
            excerpt(source.message.text, _QUOTE_CHARS),
        )
        for source in (
            seen.source for seen in sightings.of_pattern(tx, pattern_id, _QUOTES).values()
        )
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
