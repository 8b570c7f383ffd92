"""The life of the process: one instance, signals, reloading the config, and systemd."""

import gc
import queue
import signal
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

from lessond.app import App
from lessond.app.problems import report
from lessond.config.loading import version_of
from lessond.daemon import jobs
from lessond.daemon.engine import Engine
from lessond.daemon.log_reader import POLL_SECONDS
from lessond.daemon.pipeline import Pipeline
from lessond.errors import InputError, LessondError
from lessond.lessons.reading_queue import welcome_a_new_model
from lessond.log import log
from lessond.store.own_files import held


def notify(env: Mapping[str, str], state: str) -> None:
    """Send a state to systemd, if it started this process."""
    if address := env.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.setblocking(False)
            abstract = address.startswith("@")
            manager.sendto(state.encode(), f"\0{address[1:]}" if abstract else address)


def watchdog_seconds(env: Mapping[str, str]) -> float | None:
    """How often systemd wants to hear from us, with half of its limit to spare."""
    limit = env.get("WATCHDOG_USEC", "")
    return int(limit) / 2e6 if limit.isdecimal() and int(limit) else None


class ConfigWatch:
    """Notices saves of the config since it was read, even those during a start or a reload."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._seen = self._in_use = app.config_version

    def changed(self, *, asked: bool = False) -> App | None:
        """Return a new app if the settings have changed. `asked` rereads even an unchanged file."""
        before, self._seen = self._seen, version_of(self._app.folders.config_file)
        if self._seen == before and not asked:
            return None
        try:
            fresh = self._load()
        except InputError as error:
            report(self._app, "config", f"{error} The previous config stays in use.")
            return None
        if version_of(fresh.folders.config_file) != self._seen:
            return None  # saved again while it was read; the next look gets all of it
        self._in_use = self._seen
        report(self._app, "config", None)
        log.info("config reloaded")
        if (fresh.settings, fresh.env) == (self._app.settings, self._app.env):
            return None
        self._app = fresh
        return fresh

    def _load(self) -> App:
        # Halfway through a save, the defaults would let ignored projects be read.
        if self._in_use and not self._seen:
            file = self._app.folders.config_file
            raise InputError(f"{file} is gone or empty. Restart lessond to run on the defaults.")
        return App.load(clock=self._app.now)


class AlreadyRunningError(LessondError):
    pass


def run_once(app: App) -> None:
    """Catch up, do what is due, and return."""
    with _sole_instance(app):
        app.store.enlarge_cache()
        pipeline = Pipeline(app)
        with _on_signals(lambda number: pipeline.interrupt(), signal.SIGTERM, signal.SIGINT):
            jobs.run_once(pipeline)


def catch_up_unless_running(app: App) -> None:
    """Catch up inside another program: set no signal handlers, and contact only the model."""
    with suppress(AlreadyRunningError), _sole_instance(app):
        jobs.catch_up(Pipeline(app))


def learn_unless_running(app: App) -> None:
    """Read the logs and learn from them, and deliver nothing."""
    with suppress(AlreadyRunningError), _sole_instance(app):
        jobs.catch_up(Pipeline(app), ("reading", "learning"))


def take_in_unless_running(app: App) -> None:
    """Store the messages that the logs hold, and learn from none of them."""
    with suppress(AlreadyRunningError), _sole_instance(app):
        welcome_a_new_model(app)
        Pipeline(app).logs.catch_up()


def serve(app: App) -> None:
    """Run until SIGTERM or SIGINT."""
    # Unlike an Event, a SimpleQueue is safe to use from a signal handler.
    signals: queue.SimpleQueue[int] = queue.SimpleQueue()
    handled = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
    gc.freeze()  # what has been imported is here to stay, and need not be gone through again
    with _sole_instance(app), _on_signals(signals.put, *handled):
        config = ConfigWatch(app)
        current: App | None = app
        while current:
            with Engine(current) as engine:
                notify(app.env, "READY=1")
                current = _supervise(current, engine, config, signals)
    log.info("stopped")


def _supervise(
    app: App, engine: Engine, config: ConfigWatch, signals: "queue.SimpleQueue[int]"
) -> App | None:
    """Wait for a reason to stop. Returns the app to go on with, if the config has changed.

    By then every worker has ended, or the next engine would do the same work beside it.
    """
    reloaded = None
    interval = min(POLL_SECONDS, watchdog_seconds(app.env) or POLL_SECONDS)
    while True:
        if watchdog_seconds(app.env) and engine.is_healthy:
            notify(app.env, "WATCHDOG=1")
        number = None
        with suppress(queue.Empty):
            number = signals.get(timeout=interval)
        if number in (signal.SIGTERM, signal.SIGINT):
            notify(app.env, "STOPPING=1")
            return None
        if reloaded := config.changed(asked=number == signal.SIGHUP) or reloaded:
            if not (busy := engine.stop()):
                return reloaded
            report(app, "reload", f"The new config waits for a step to end: {', '.join(busy)}.")


@contextmanager
def _sole_instance(app: App) -> Iterator[None]:
    database = app.store.path
    with ExitStack() as stack:
        try:
            stack.enter_context(held(app.folders.daemon_lock, wait=False))
        except BlockingIOError:
            raise AlreadyRunningError(
                f"A daemon is already running on {database}. Stop that one first; every other "
                "command works while it runs."
            ) from None
        yield


@contextmanager
def _on_signals(handle: Callable[[int], None], *numbers: signal.Signals) -> Iterator[None]:
    former = {n: signal.signal(n, lambda number, frame: handle(number)) for n in numbers}
    try:
        yield
    finally:
        for number, handler in former.items():
            signal.signal(number, handler)
