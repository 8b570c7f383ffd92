"""The steps from a log to a lesson, and the state that they share. `jobs` says when each runs."""

import threading
from collections.abc import Callable
from enum import IntEnum
from typing import TYPE_CHECKING

from lessond.app import App
from lessond.app.problems import forget_problems
from lessond.daemon.learner import Learner
from lessond.daemon.log_reader import POLL_SECONDS, LogReader
from lessond.daemon.skill_watch import SkillWatch, rescore_skills
from lessond.daemon.watcher import Watcher
from lessond.handlers import coordinator, later_rules, tracking
from lessond.lessons.imports import import_watched
from lessond.lessons.policy import create_if_missing, current_policy
from lessond.lessons.reading_queue import welcome_a_new_model
from lessond.log import log
from lessond.memory.capture import capture_due
from lessond.memory.delegated import review_if_requested
from lessond.memory.operations import folder_of
from lessond.store import outbox
from lessond.telegram import pacing

if TYPE_CHECKING:
    from lessond.telegram.link import Link

_CAPTURE_SECONDS = 60  # no event says that a conversation has gone quiet


class Phase(IntEnum):
    """How far a start has got with the logs that were already there."""

    STARTED = 0
    LOGS_READ = 1
    HISTORY_LEARNED = 2


class Pipeline:
    def __init__(
        self,
        app: App,
        *,
        on_phase: Callable[[Phase], None] = lambda phase: None,
    ) -> None:
        self.app = app
        self.stopping = threading.Event()
        self.logs = LogReader(app, self.stopping)
        self.link: Link | None = None
        # Only the daemon follows file events, and it sets these.
        self.log_events: Watcher | None = None
        self.skill_events: Watcher | None = None
        self._on_phase = on_phase
        self._phase = Phase.STARTED
        self._skills = SkillWatch(app, self.stopping)
        self._learner = Learner(app)
        self._policy: object = None

    def prepare(self) -> None:
        """Clear what the last run left behind, and log what this one will read."""
        app = self.app
        forget_problems(app)
        welcome_a_new_model(app)
        with app.store.write() as tx:
            outbox.unpark(tx)
        if app.settings.learning.auto_create:
            create_if_missing(app)
        self._policy = policy = current_policy(app)
        for warning in policy.warnings:
            log.warning(warning, part="learning rules")
        self.logs.announce()

    def connect(self, on_update: Callable[[], None]) -> "Link | None":
        """Make the link to Telegram, if a bot is set up."""
        if self.app.settings.telegram.enabled:
            from lessond.telegram.link import Link

            self.link = Link(self.app, on_update)
        else:
            log.info("no Telegram bot is set up; decide with `lessond inbox`")
        return self.link

    def interrupt(self) -> None:
        self.stopping.set()
        if self.app.model:
            self.app.model.close()

    def is_ready_for(self, phase: Phase) -> bool:
        """Whether a job that waits for this phase may run."""
        return self._phase >= phase and not self.stopping.is_set()

    def read(self) -> float:
        """Store the logs' new messages: the whole history at first, and then a slice at a time."""
        if self._phase < Phase.LOGS_READ:
            if self.log_events:
                self.logs.watch(self.log_events)
            # Before, so that old logs go to a moved project. After, for folders that they name.
            tracking.follow(self.app)
            self.logs.catch_up()
            tracking.follow(self.app)
            # After the logs, which name the projects, and before learning, which looks skills up.
            self._skills.sync(announce=True)
            later_rules.look_again(self.app)
            import_watched(self.app)
            self._reach(Phase.LOGS_READ)
        found = self.logs.follow(self.log_events) if self.log_events else self.logs.read_round()
        return 0 if found else POLL_SECONDS

    def learn(self) -> float | None:
        if self._learner.step():
            return 0
        if self._phase < Phase.HISTORY_LEARNED and not self.stopping.is_set():
            pacing.note_history_read(self.app)
            self._reach(Phase.HISTORY_LEARNED)
        return self._learner.retry_in

    def coordinate(self) -> float:
        """Follow up on new evidence, on decisions, and on edits to the user's rule files."""
        import_watched(self.app)
        if (policy := current_policy(self.app)) is not self._policy:
            self._policy = policy
            log.info("learning rules reloaded", warnings="; ".join(policy.warnings) or None)
        coordinator.settle(self.app)
        if self.link:
            self.link.wake()
        return POLL_SECONDS

    def score_skills(self) -> float:
        if self.skill_events:
            self._skills.follow(self.skill_events)
        else:
            rescore_skills(self.app)
        return POLL_SECONDS

    def capture(self) -> float:
        """Do a review that was asked for on Telegram, and capture one batch of memories."""
        app = self.app
        review_if_requested(app)
        captured = app.settings.memory.capture and capture_due(app, folder_of(app, None))
        return 0 if captured else _CAPTURE_SECONDS

    def _reach(self, phase: Phase) -> None:
        self._phase = phase
        self._on_phase(phase)
