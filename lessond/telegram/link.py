"""The link to Telegram. Whatever goes wrong with it shows in `status` and is tried again.

Receiving and sending each have a thread and a connection, so that neither waits for the other.
It polls through python-telegram-bot's `Bot`, not its `Updater`, which acknowledges an update
before it has been handled and stops silently on a bad token.
"""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import timedelta

from telegram import Update, User
from telegram.error import RetryAfter, TelegramError

from lessond.app import App
from lessond.app.problems import report
from lessond.store import keyvalue
from lessond.telegram import incoming
from lessond.telegram.card import plain
from lessond.telegram.connection import TIMEOUT_SECONDS, Connection
from lessond.telegram.outgoing import FAILURES_TO_SUSPECT, Sender

_RECEIVING, _SENDING = "telegram", "telegram sending"
_LONG_POLL_SECONDS = 50
_OUTBOX_CHECK_SECONDS = 1  # for what other processes queue; this one wakes the sender
_LONGEST_BACKOFF = 60
_TAP_ANSWER_UNITS = 200
# A send that is cut off may arrive all the same, and would be sent again at the next start.
_LAST_SEND_SECONDS = 2


class Link:
    def __init__(self, app: App, on_update: Callable[[], None]) -> None:
        self._on_update = on_update
        self._app = app
        settings = app.settings.telegram
        self._connections = {
            part: Connection(settings.token.get_secret_value(), settings.base_url, app.env)
            for part in (_RECEIVING, _SENDING)
        }
        self._me: User | None = None
        self._queued = threading.Event()
        self._stopping = threading.Event()
        self._sender = Sender(app, self._connections[_SENDING], self._stopping)

    def threads(self) -> list[threading.Thread]:
        """Once started, they run until `stop`."""
        steps = {_RECEIVING: self._poll, _SENDING: self._send_when_queued}
        return [
            threading.Thread(target=self._keep, name=part, args=(part, step), daemon=True)
            for part, step in steps.items()
        ]

    def run_once(self) -> None:
        """Take the answers that have come, and send what waits."""
        with closing(self._connections[_RECEIVING]), closing(self._connections[_SENDING]):
            self._attempt(_RECEIVING, lambda: self._receive(timeout=0))
            # As many times as it takes to tell a job that fails by itself from an outage.
            for _ in range(FAILURES_TO_SUSPECT):
                wait = self._attempt(_SENDING, self._sender.send_waiting)
                if wait is None or wait > 10:
                    return
                self._stopping.wait(wait)

    def wake(self) -> None:
        self._queued.set()

    def stop(self) -> None:
        self._stopping.set()
        self._queued.set()
        self._connections[_RECEIVING].hang_up()
        self._connections[_SENDING].hang_up(_LAST_SEND_SECONDS)

    def _keep(self, part: str, step: Callable[[], None]) -> None:
        backoff = 0.5
        with closing(self._connections[part]):
            while not self._stopping.is_set():
                wait = self._attempt(part, step)
                backoff = 0.5 if wait is None else min(2 * backoff, _LONGEST_BACKOFF)
                if wait is not None:
                    self._stopping.wait(wait or backoff)
        self._app.store.close()

    def _attempt(self, part: str, step: Callable[[], None]) -> float | None:
        """Returns None if the step worked, or else the wait that Telegram asks for, or 0."""
        try:
            step()
        except Exception as error:
            if not self._stopping.is_set():
                cause = self._connections[part].explain(error)
                report(self._app, part, f"{cause} Cards wait; the inbox works.")
            return _asked_to_wait(error)
        report(self._app, part, None)
        return None

    def _poll(self) -> None:
        with self._app.store.read() as tx:
            recovering = _RECEIVING in keyvalue.problems(tx)
        # A short poll, so that `status` need not wait out a long one to show that all is well.
        self._receive(timeout=0 if recovering else _LONG_POLL_SECONDS)
        self._stopping.wait(0.1)  # a proxy may answer a long poll at once

    def _receive(self, timeout: int) -> None:
        ask, kinds = self._connections[_RECEIVING].ask, ("message", "callback_query")
        me = self._me = self._me or ask(lambda bot: bot.get_me())
        offset = incoming.offset(self._app, me)
        for update in ask(
            lambda bot: bot.get_updates(offset, timeout=timeout, allowed_updates=kinds),
            seconds=timeout + TIMEOUT_SECONDS,
        ):
            if not self._stopping.is_set():
                self._take(me, update)

    def _take(self, me: User, update: Update) -> None:
        reply = incoming.handle(self._app, me, update)
        self._queued.set()
        self._on_update()
        if tap := update.callback_query:
            answer = reply and plain(reply, _TAP_ANSWER_UNITS)
            with suppress(TelegramError):  # too late to answer; the decision stands
                self._connections[_RECEIVING].ask(lambda bot: tap.answer(answer))

    def _send_when_queued(self) -> None:
        self._queued.clear()
        self._sender.send_waiting()
        if not self._stopping.is_set():
            self._queued.wait(_OUTBOX_CHECK_SECONDS)


def _asked_to_wait(error: Exception) -> float:
    if not isinstance(error, RetryAfter):
        return 0
    wait = error.retry_after
    return wait.total_seconds() if isinstance(wait, timedelta) else wait
