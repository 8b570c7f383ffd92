"""The paths of the page's small drawings, in the units of their SVG view boxes."""

from collections.abc import Iterable

from lessond.lessons.effectiveness import Side

MARKS = 30
POINTS = 20

_MARK_PITCH = 8
_LINE_WIDTH = 96
_LINE_HEIGHT = 28


def marks(side: Side, *, repeated: bool) -> str:
    """The latest conversations in order: a stroke for each with a correction, or else a dot."""
    shape = "2v12" if repeated else "8h0"
    return "".join(
        f"M{_MARK_PITCH * position + 2} {shape}"
        for position, conversation in enumerate(side.conversations[-MARKS:])
        if conversation.repeated is repeated
    )


def line(scores: Iterable[float]) -> list[str]:
    """Points on a scale fixed at 0 to 1, so that a wobble does not look like a leap."""
    latest = list(scores)[-POINTS:]
    step = _LINE_WIDTH / max(1, len(latest) - 1)
    return [
        f"{_LINE_WIDTH - step * (len(latest) - position):.0f},{_LINE_HEIGHT * (1 - score):.1f}"
        for position, score in enumerate(latest, 1)
    ]
