"""Reading the logs: first all that is there, then whatever is added."""

import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator

from lessond.agents.records import FoundLog
from lessond.agents.registry import AGENTS
from lessond.app import App
from lessond.app.history import log_finder
from lessond.app.problems import report
from lessond.daemon.watcher import Watcher
from lessond.handlers import ingest
from lessond.log import log

POLL_SECONDS = 2
# Scans come as often as is cheap: each may take this share of the time until the next.
_SCAN_SHARE, _SCAN_SHARE_WITHOUT_EVENTS = 0.001, 0.02
_SECONDS_BETWEEN_SCANS = (10, 600)


class LogReader:
    def __init__(self, app: App, stopping: threading.Event) -> None:
        self._app = app
        self._stopping = stopping
        self._finder = log_finder(app)
        self._unfinished: dict[str, FoundLog] = {}
        self._roots_checked = self._scanned = float("-inf")
        self._scan_cost = 0.0

    def announce(self) -> None:
        env, short = self._app.env, self._app.short
        places = [
            (agent.title, root.path)
            for agent in AGENTS.values()
            for root in agent.log_roots(env)
            if os.path.exists(root.path)
        ] + [("logs.paths", path) for path in self._app.settings.logs.paths]
        for source, path in places:
            log.info("watching logs", source=source, path=short(path))
        if not places:
            log.info("no agent's logs are here yet; they are picked up when they appear")

    def catch_up(self) -> None:
        """Read every changed log in a fixed order, so that a restart goes on as this run would."""
        ingest.reread_if_less_is_ignored(self._app)
        changed = ingest.changed_logs(self._app, self._finder)
        intake = ingest.Intake(self._app, changed)
        for found in _with_progress(changed):
            while not self._stopping.is_set() and intake.read(found):
                if self._finder.at(found.path) not in (found, None):
                    # It is being written to, and may not hold up the rest.
                    self._unfinished[found.path] = found
                    break
        intake.commit()
        if not self._stopping.is_set() and self._finder.has_more_exports():
            self.catch_up()

    def watch(self, watcher: Watcher) -> None:
        if time.monotonic() - self._roots_checked >= POLL_SECONDS:
            self._roots_checked = time.monotonic()
            watcher.watch(self._finder.roots())
            if watcher.failure:
                report(self._app, "watching", watcher.failure)

    def follow(self, watcher: Watcher) -> bool:
        """Read one slice of each log that has changed. True if there was any."""
        self.watch(watcher)
        hints = watcher.take()
        if hints.scan or self._is_time_to_scan(watcher):
            started = time.thread_time()
            changed = ingest.changed_logs(self._app, self._finder)
            self._scanned, self._scan_cost = time.monotonic(), time.thread_time() - started
        else:
            changed = ingest.changed_among(
                self._app, filter(None, map(self._finder.at, hints.paths))
            )
        self._unfinished.update((found.path, found) for found in changed)
        return self.read_round()

    def read_round(self) -> bool:
        if not self._unfinished:
            return False
        intake, unfinished = ingest.Intake(self._app), {}
        for path, found in self._unfinished.items():
            if not self._stopping.is_set() and intake.read(found):
                unfinished[path] = found
        intake.commit()
        self._unfinished = unfinished
        return True

    def _is_time_to_scan(self, watcher: Watcher) -> bool:
        shortest, longest = _SECONDS_BETWEEN_SCANS
        pause = max(shortest, self._scan_cost / _SCAN_SHARE)
        if watcher.failure:
            pause = max(POLL_SECONDS, self._scan_cost / _SCAN_SHARE_WITHOUT_EVENTS)
        return time.monotonic() - self._scanned >= min(pause, longest)


def _with_progress(logs: list[FoundLog]) -> Iterator[FoundLog]:
    shown: Iterable[FoundLog] = logs
    if logs:
        log.info("catching up", files=len(logs))
    if logs and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        shown = track(logs, "Reading logs", console=Console(stderr=True), transient=True)
    yield from shown
