"""How the files of a rule are shown, before a decision and after it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from lessond.app.inbox import FileNote, unified_diff
from lessond.delivery import block, deliveries, git
from lessond.delivery.deliveries import Delivery, DeliveryState, Destination
from lessond.delivery.writing import obstacle, text_of
from lessond.text.display import counted

_STATES = {
    DeliveryState.ADDING: "not yet written",
    DeliveryState.WRITTEN: "written",
    DeliveryState.DELETED: "you deleted its line",
    DeliveryState.REMOVING: "not yet taken out",
}


def to_change(places: Sequence[Destination]) -> tuple[FileNote, ...]:
    """The copies in worktrees are left to `remarks`, since a project may have dozens."""
    files = (place for place in places if not (place.in_worktree or place.via_hook))
    return (*map(_to_change, files), *_hooks(places, ""))


def about_to_change(path: Path) -> FileNote:
    """With what the path alone does not tell of where the change will end up."""
    real = Path(os.path.realpath(path))
    notes = [f"a link to {real}"] if os.path.islink(path) else []
    if git.is_tracked(path):
        notes.append("tracked by git, so it can be committed")
    return FileNote(path, "; ".join(notes) or None)


def outcomes(written: Sequence[Delivery]) -> tuple[FileNote, ...]:
    """Copies in worktrees and for hooks are listed singly only if something is wrong with them."""
    fine = [d.destination for d in written if d.state is DeliveryState.WRITTEN and not d.problem]
    copies = [place for place in fine if place.in_worktree or place.via_hook]
    singly = (outcome(delivery) for delivery in written if delivery.destination not in copies)
    return (*singly, *_hooks(copies, "written, "))


def outcome(delivery: Delivery) -> FileNote:
    note, place = _STATES[delivery.state], delivery.destination
    if delivery.problem:
        state = note if delivery.state is DeliveryState.REMOVING else "undelivered"
        note = f"{state}: {delivery.problem}"
    return FileNote(place.path, note)


def remarks(places: Sequence[Destination], *, for_team: bool) -> Iterator[str]:
    """What the user should know of these files beyond their paths."""
    real = [place for place in places if not obstacle(place)]
    shared = dict.fromkeys(p.path.name for p in real if not (p.is_own or p.is_skill))
    if shared and for_team:
        yield f"Shared with your team in {', '.join(shared)}, once you commit that."
    elif shared:
        yield (
            f"Not lessond's own: {', '.join(shared)}. In a repository, git sees a change. "
            "An agent that you `lessond connect` needs no such file."
        )
    if worktrees := {place.within for place in real if place.in_worktree}:
        yield f"The same goes for {counted(len(worktrees), 'worktree')}, and for any made later."


def preview(
    adding: Iterable[Destination], rule: str, removing: Iterable[Delivery], *, done: bool = False
) -> str:
    """The diff of adding a rule and removing others. If `done`, the rule is there already."""
    removing, tag = list(removing), deliveries.tag_of(rule)
    added = {place.path: place for place in adding if not place.blocked}
    every = [*added.values(), *(delivery.destination for delivery in removing)]
    # Worktrees and hooks only repeat the change, unless a hook is all that there is.
    shown = [place for place in every if not (place.in_worktree or place.via_hook)] or every[:1]
    diff = ""
    for path in dict.fromkeys(place.path for place in shown):
        # The file's own note says what is wrong with it.
        with suppress(OSError, UnicodeError, block.BrokenBlockError):
            before = after = text_of(path)
            for delivery in removing:
                if delivery.destination.path == path:
                    after = block.without_rule(after, delivery.tag)
            if done:
                before = block.without_rule(before, tag)
            elif path in added:
                after = after or added[path].opening
                after = block.with_rule(after, tag, rule, near_top=added[path].is_skill)
            diff += unified_diff(path, before, after)
    return diff


def _hooks(places: Iterable[Destination], state: str) -> list[FileNote]:
    hooks = [place for place in places if place.via_hook]
    agents = ", ".join(hook.agents[0] for hook in hooks)
    return [
        FileNote(hook.path.parents[1], f"{state}for the hook of {agents}") for hook in hooks[:1]
    ]


def _to_change(place: Destination) -> FileNote:
    if problem := obstacle(place):
        return FileNote(place.path, f"undelivered: {problem}")
    return about_to_change(place.path)
