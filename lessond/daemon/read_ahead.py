"""Reading a large backlog in helper processes, since parsing is most of a first catch-up.

They only compute. What they return is stored in the order in which one process would have read it,
and whatever they leave, or fail on, is read as if they had never been there.
"""

import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress

from lessond.agents.records import FoundLog
from lessond.handlers.slices import Slice, Slicer
from lessond.processes import HELPERS, NO_HELP, has_cores_for_helpers, helper_pool
from lessond.store.logs import Progress

WORTH_HELPERS_FROM = 100 << 20  # bytes; less is read before they would have started

_BYTES_TO_A_TASK = 4 << 20
# A task has to end soon, and its result to fit in memory.
_MOST_BYTES = 128 << 20
_MOST_MESSAGES = 2000

Unread = tuple[FoundLog, Progress]


def read_ahead(slicer: Slicer, unread: Sequence[Unread]) -> Generator[list[Slice], None, None]:
    """Yield the first slices of each log in order, for as many logs as the helpers reach."""
    sizes = [0 if progress.cursor else _size(log) for log, progress in unread]
    if sum(sizes) < WORTH_HELPERS_FROM or not has_cores_for_helpers():
        return
    with suppress(*NO_HELP), helper_pool() as helpers:
        running: deque[Future[list[list[Slice]]]] = deque()
        for task in _tasks(unread, sizes):
            running.append(helpers.submit(_read, slicer, task))
            if len(running) > HELPERS + 1:
                yield from running.popleft().result()
        for future in running:
            yield from future.result()


def _size(log: FoundLog) -> int:
    try:
        return os.stat(log.path).st_size  # noqa: PTH116 (once for each of many files)
    except OSError:
        return 0


def _tasks(unread: Sequence[Unread], sizes: list[int]) -> Iterator[Sequence[Unread]]:
    start = filled = 0
    for end, size in enumerate(sizes, 1):
        filled += size
        if filled >= _BYTES_TO_A_TASK or end == len(sizes):
            yield unread[start:end]
            start, filled = end, 0


def _read(slicer: Slicer, task: Sequence[Unread]) -> list[list[Slice]]:
    found: list[list[Slice]] = [[] for _ in task]
    bytes_read = messages = 0
    for slices, (log, progress) in zip(found, task, strict=True):
        more = True
        while more and bytes_read < _MOST_BYTES and messages < _MOST_MESSAGES:
            slices.append(piece := slicer.next_slice(log, progress))
            more, progress = piece.more, piece.progress
            bytes_read, messages = bytes_read + piece.bytes_read, messages + len(piece.taken)
    return found
