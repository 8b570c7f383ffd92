"""One event loop on a thread of its own, on which any number of threads can wait.

A blocked socket read or a sleep between retries cannot be interrupted, but a task can be
cancelled. That is the only reason why providers are asynchronous inside a synchronous `Model`.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import wait
from contextlib import suppress
from typing import Any, TypeVar

from lessond.llm.errors import ModelInterruptedError

T = TypeVar("T")

_POLL_SECONDS = 0.05
_CLOSING_SECONDS = 2  # a name lookup cannot be cancelled, and must not hold up an exit


class Loop:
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
