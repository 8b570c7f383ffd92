"""How model calls wait: on one shared event loop, for room in the budget, and up to a deadline.

A blocked socket read or a sleep between retries cannot be interrupted, but a task can be
cancelled. That is the only reason why providers are asynchronous inside a synchronous `Model`.
"""

import asyncio
import threading
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import wait
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from lessond.config.llm import Budget
from lessond.llm.errors import BudgetSpentError, ModelInterruptedError

T = TypeVar("T")

_POLL_SECONDS = 0.05
_CLOSING_SECONDS = 2  # a name lookup cannot be cancelled, and must not hold up an exit
_LONGEST_QUEUE = 4  # calls; none waits longer than this many timeouts


class Loop:
    """An event loop on a thread of its own, on which any number of threads can wait."""

    def __init__(
        self, stop: threading.Event, release: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        self._stop = stop
        self._release = release
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name="model calls", daemon=True)
        self._thread.start()

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        future = None
        if not self._stop.is_set():
            with suppress(RuntimeError):  # another thread has just closed the loop
                future = asyncio.run_coroutine_threadsafe(work, self._loop)
        if future is None:
            work.close()
        else:
            try:
                while not self._stop.is_set():
                    if wait([future], _POLL_SECONDS).done and not future.cancelled():
                        return future.result()
            except KeyboardInterrupt:
                future.cancel()
                raise
        self.close()
        raise ModelInterruptedError("lessond is stopping, so the model call was dropped.")

    def close(self) -> None:
        """Cancel all work and wait for it to end. It takes no lock, so a signal handler may."""
        with suppress(RuntimeError):  # closed already
            self._loop.call_soon_threadsafe(self._closing.set)
        # The garbage collector may call this from the loop's own thread.
        if threading.current_thread() is not self._thread:
            self._thread.join(_CLOSING_SECONDS)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._until_closed())

    async def _until_closed(self) -> None:
        await self._closing.wait()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if self._release:
            await self._release()


class Reservations:
    """Makes a call that does not fit the budget wait for the calls in progress.

    They reserve far more than they usually cost, so it may fit once they have ended.
    """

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
