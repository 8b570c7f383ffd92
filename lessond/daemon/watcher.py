"""File events, as hints of where to look. Whatever they miss, a scan finds."""

import logging
import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from lessond.agents.agent import LogRoot

# Not opens or closes: our own reading causes those.
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


@dataclass
class Hints:
    paths: set[str] = field(default_factory=set)
    scan: bool = False


class Watcher(events.FileSystemEventHandler):
    def __init__(self, wake: Callable[[], None]) -> None:
        self.failure: str | None = None  # why events cannot be relied on, if they cannot
        self._wake = wake
        self._hints = Hints()
        self._lock = threading.Lock()
        self._watches: dict[tuple[str, bool, int], ObservedWatch | None] = {}
        self._lost_roots: set[str] = set()
        self._observer = Observer()
        self._observer.start()
        self._limit_warnings = _OnWarning(self._fail)
        logging.getLogger("watchdog").addHandler(self._limit_warnings)

    def watch(self, roots: Iterable[LogRoot]) -> None:
        """Follow these folders as they are now. One that is new or replaced asks for a scan."""
        wanted = set()
        for root in roots:
            with suppress(OSError):
                inode = root.path.stat().st_ino
                wanted.add((os.path.realpath(root.path), root.recursive, inode))
        with self._lock:
            lost, self._lost_roots = self._lost_roots, set()
        # A folder that is deleted and made again can get its old inode, but not its old watch.
        for key in [key for key in self._watches if key not in wanted or key[0] in lost]:
            if watch := self._watches.pop(key):
                with suppress(KeyError, OSError):
                    self._observer.unschedule(watch)
            self.ask_for_scan()
        for key in wanted - self._watches.keys():
            self._start(key)
            self.ask_for_scan()

    def take(self) -> Hints:
        with self._lock:
            hints, self._hints = self._hints, Hints()
        return hints

    def ask_for_scan(self) -> None:
        with self._lock:
            self._hints.scan = True
        self._wake()

    def close(self) -> None:
        logging.getLogger("watchdog").removeHandler(self._limit_warnings)
        self._observer.stop()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        path = os.fsdecode(event.dest_path or event.src_path)
        with self._lock:
            if isinstance(event, events.DirDeletedEvent):
                self._lost_roots.add(path)
            if event.is_directory or isinstance(event, events.EventsLostEvent):
                self._hints.scan = True
            else:
                self._hints.paths.add(path)
        self._wake()

    def _start(self, key: tuple[str, bool, int]) -> None:
        try:
            self._watches[key] = self._observer.schedule(
                self, key[0], recursive=key[1], event_filter=_EVENTS, follow_symlink=True
            )
        except FileNotFoundError:
            return
        except OSError as error:
            self._watches[key] = None
            self._fail(f"{key[0]}: {error.strerror}")

    def _fail(self, why: str) -> None:
        self.failure = (
            f"File events are unavailable ({why}), so lessond is polling instead. If the inotify "
            "limit is the cause, raise fs.inotify.max_user_watches and restart it."
        )


class _OnWarning(logging.Handler):
    """A log line is watchdog's only sign that it ran out of watches for a new subfolder."""

    def __init__(self, then: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._then = then

    def emit(self, record: logging.LogRecord) -> None:
        if "Unable to watch" in record.getMessage():
            self._then(record.getMessage())
