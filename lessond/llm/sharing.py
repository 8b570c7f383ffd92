"""What calls that run side by side share: a budget, and a server that may take them in turn."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from lessond.llm.errors import BudgetSpentError
from lessond.llm.settings import Budget

_LONGEST_QUEUE = 4  # calls; none waits longer than this many timeouts


class Reservations:
    """A reservation is far above a call's usual cost, so one that does not fit may fit soon."""

    def __init__(self) -> None:
        self._open: Counter[Budget] = Counter()
        self._changed = asyncio.Condition()

    @asynccontextmanager
    async def held(self, budget: Budget, reserve: Callable[[], int]) -> AsyncIterator[int]:
        async with self._changed:
            while True:
                try:
                    # The ledger may wait for a lock, and other calls share this loop.
                    entry = await asyncio.to_thread(reserve)
                    break
                except BudgetSpentError:
                    if not self._open[budget]:
                        raise
                await self._changed.wait()
            self._open[budget] += 1
        try:
            yield entry
        finally:
            async with self._changed:
                self._open[budget] -= 1
                self._changed.notify_all()


class Deadlines:
    """A local server answers one call at a time, so each answer restarts the others' clocks."""

    def __init__(self) -> None:
        self._waiting: dict[asyncio.Timeout, tuple[float, float]] = {}

    @asynccontextmanager
    async def within(self, seconds: float) -> AsyncIterator[None]:
        now = asyncio.get_running_loop().time
        async with asyncio.timeout(seconds) as own:
            self._waiting[own] = (seconds, now() + seconds * _LONGEST_QUEUE)
            try:
                yield
            finally:
                del self._waiting[own]
        for other, (allowed, latest) in self._waiting.items():
            if not other.expired():
                other.reschedule(min(now() + allowed, latest))
