"""The daemon's work, one step after another. `engine` runs the same steps side by side."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from lessond.app import App
from lessond.app.problems import forget_problems
from lessond.daemon import digest, duties, evolution, memory
from lessond.daemon.learner import Learner
from lessond.daemon.log_reader import LogReader
from lessond.daemon.skill_watch import SkillWatch, rescore_skills
from lessond.handlers import coordinator, later_rules
from lessond.lessons.imports import import_watched
from lessond.lessons.policy import create_if_missing, current_policy
from lessond.lessons.reading_queue import welcome_a_new_model
from lessond.log import log
from lessond.store import outbox
from lessond.telegram import pacing

if TYPE_CHECKING:
    from lessond.telegram.link import Link


class Pipeline:
    def __init__(self, app: App, *, hosted: bool = False) -> None:
        """`hosted` in another program, it starts no process, which would run that program again."""
        self.app = app
        self._hosted = hosted
        self.stopping = threading.Event()
        self.logs = LogReader(app, self.stopping)
        self.skills = SkillWatch(app, self.stopping)
        self.learner = Learner(app)

    def run_once(self) -> None:
        app = self.app
        self.catch_up()
        if self.stopping.is_set():
            return
        rescore_skills(app)
        duties.run_due(app)
        for step in (memory.step, evolution.step):
            while not self.stopping.is_set() and step(app) == 0:
                pass
        digest.send_if_due(app)
        if link := self.telegram(on_update=self._follow_up):
            link.run_once()

    def catch_up(self) -> None:
        self.prepare()
        self.read_history()
        while not self.stopping.is_set() and (
            self.logs.read_round() | self.learner.step(at_once=True)
        ):
            pass
        if not self.stopping.is_set():
            pacing.note_history_read(self.app)
            duties.run_now(self.app, duties.UPKEEP)

    def prepare(self) -> None:
        app = self.app
        forget_problems(app)
        welcome_a_new_model(app)
        with app.store.write() as tx:
            outbox.unpark(tx)
        if app.settings.learning.auto_create:
            create_if_missing(app)
        for warning in current_policy(app).warnings:
            log.warning(warning, part="learning rules")
        self.logs.announce()

    def read_history(self) -> None:
        self.logs.catch_up(with_helpers=not self._hosted)
        # After the logs, which name the projects, and before learning, which looks skills up.
        self.skills.sync(announce=True)
        later_rules.look_again(self.app)
        import_watched(self.app)

    def telegram(self, on_update: Callable[[], None]) -> "Link | None":
        if not self.app.settings.telegram.enabled:
            log.info("no Telegram bot is set up; decide with `lessond inbox`")
            return None
        from lessond.telegram.link import Link

        return Link(self.app, on_update)

    def interrupt(self) -> None:
        self.stopping.set()
        if self.app.model:
            self.app.model.close()

    def _follow_up(self) -> None:
        coordinator.settle(self.app)
        memory.step(self.app)
