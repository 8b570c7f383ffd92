"""Learning from the waiting messages: with the model while it answers, and offline otherwise."""

import time

from lessond.app import App
from lessond.app.problems import report
from lessond.config.llm import Budget
from lessond.lessons.habits import merge_habits
from lessond.lessons.offline.reading import OFFLINE_BATCH, learn_offline, learn_recurrences
from lessond.lessons.reading import MESSAGES_TO_A_CALL
from lessond.lessons.reading_queue import (
    IS_NEW_FOR,
    HistoryWaitsError,
    ReadingRound,
    learn_with_model,
    note_an_outage,
)
from lessond.llm.errors import (
    BudgetSpentError,
    ModelError,
    ModelInterruptedError,
    ModelUnavailableError,
)
from lessond.store import messages
from lessond.store.database import stamp

_FIRST_PAUSE = 5
_LONGEST_PAUSE = 600
_FEWEST_TO_A_CALL = 10
_LOOK_AGAIN = 30  # seconds, while messages wait for more to be said
# Finding the one message that a provider refuses takes up to so many rounds with no good reply.
_MOST_BAD_ROUNDS = 4
_RESTS_FOR_A_COMPARISON = 200  # times as long as it took, so that it never shows as load


class Learner:
    def __init__(self, app: App) -> None:
        self._app = app
        self._caught_up = False
        self._pause = self._ask_at = 0.0
        self._is_out_of_budget = False
        self._to_a_call = MESSAGES_TO_A_CALL
        self._bad_rounds = 0
        self._may_merge = True
        self._has_new_messages = app.model is None  # a kill may have come before the comparison
        self._compare_at = 0.0

    @property
    def retry_in(self) -> float | None:
        """Seconds until there may be something to do although nothing has been said."""
        if self._pause:
            return max(0, self._ask_at - time.monotonic())
        if self._has_new_messages:
            return max(0, self._compare_at - time.monotonic())
        return _LOOK_AGAIN if self._app.model else None

    def step(self) -> bool:
        """Read a batch or a few. False once nothing more can be read for now."""
        at_once = not self._caught_up
        if self._app.model and time.monotonic() >= self._ask_at:
            try:
                if self._ask_model(at_once):
                    return True
            except ModelError as error:
                self._rest(error)
        if self._read_offline() or self._compare_offline(at_once):
            return True
        self._caught_up = True
        return False

    def _ask_model(self, at_once: bool) -> bool:
        app, problem = self._app, None
        try:
            done = learn_with_model(app, self._to_a_call, at_once=at_once)
        except HistoryWaitsError as error:
            done, problem = ReadingRound(), str(error)
        asked = bool(done.read or done.bad_replies)
        if asked:
            self._bad_rounds = 0 if done.read else self._bad_rounds + 1
            if self._bad_rounds > _MOST_BAD_ROUNDS:
                raise done.bad_replies[0]
            if not done.read:
                problem = f"{done.bad_replies[0]} Offline detection stands in for what it fails on."
        if asked or self._may_merge:
            merged = merge_habits(app, reading_is_over=not asked, everything=at_once)
            self._may_merge = merged or asked
        self._pause = 0
        if problem or not self._bad_rounds:
            report(app, "model", problem)
        return self._may_merge

    def _rest(self, error: ModelError) -> None:
        model = self._app.model
        assert model
        self._pause = min(2 * self._pause or _FIRST_PAUSE, _LONGEST_PAUSE)
        self._ask_at = time.monotonic() + self._pause
        self._may_merge = True
        # A budget that has room for no call at all will have none tomorrow either.
        was_spent = model.remaining(Budget.DAILY) < model.settings.daily_tokens
        self._is_out_of_budget = isinstance(error, BudgetSpentError) and was_spent
        if isinstance(error, ModelInterruptedError):  # a small model may only be slow
            self._to_a_call = max(_FEWEST_TO_A_CALL, self._to_a_call // 3)
        if isinstance(error, ModelUnavailableError):
            note_an_outage(self._app)
        report(self._app, "model", f"{error} Offline detection stands in meanwhile.")

    def _read_offline(self) -> bool:
        """Read a batch offline. Old messages wait for a new budget, since a model reads better."""
        app = self._app
        since = stamp(app.now() - IS_NEW_FOR) if self._is_out_of_budget else ""
        with app.store.read() as tx:
            stands_in = app.model is None or self._pause
            waiting = messages.unread(tx, OFFLINE_BATCH, since=since) if stands_in else {}
            waiting = waiting or messages.unread(tx, OFFLINE_BATCH, messages.GIVEN_UP)
        if waiting:
            learn_offline(app, waiting)
            self._has_new_messages = app.model is None
        return bool(waiting)

    def _compare_offline(self, at_once: bool) -> bool:
        started = time.monotonic()
        if not self._has_new_messages or not (at_once or started >= self._compare_at):
            return False
        self._has_new_messages, spent = False, time.thread_time()
        learn_recurrences(self._app)
        self._compare_at = started + (time.thread_time() - spent) * _RESTS_FOR_A_COMPARISON
        return True
